//! The cheapest ways for the lanes of a warp to pair up.

use super::Table;
use crate::emit::Emitter;
use crate::to_llvm::Lowering;
use dotile_expr::BinaryOp;
use dotile_ir::Value;
use dotile_layout::Distributed;
use dotile_target::Target;

/// The XOR masks that AMD's data-parallel operands can apply to the lane number, with their controls: three
/// permutations of a quad, the mirrors of half a row and of a row, and a row's rotation by 8.
const DPP_CONTROLS: [(u32, i64); 6] = [(1, 0xB1), (2, 0x4E), (3, 0x1B), (8, 0x128), (7, 0x141), (15, 0x140)];

/// What `word` holds in the lane whose number differs in `bit`, and perhaps in some of the bits `alike`.
fn from_partner(emit: &mut Emitter, word: Value, bit: u32, alike: u32) -> Value {
    let ty = word.ty();
    if !emit.info.target.is_amd() {
        let arguments = [emit.i32(-1), word, emit.i32(bit.into()), emit.i32(31)];
        return emit.call("llvm.nvvm.shfl.sync.bfly.i32", &arguments, ty);
    }
    if let Some(&(_, control)) = DPP_CONTROLS.iter().find(|&&(mask, _)| mask & !alike == bit) {
        let (all, zero_outside) = (emit.i32(15), emit.number(emit.context.int_type(1), -1));
        let arguments = [emit.poison(ty), word, emit.i32(control), all, all, zero_outside];
        return emit.call("llvm.amdgcn.update.dpp", &arguments, ty);
    }
    if bit < 32 {
        let pattern = emit.i32((bit << 10 | 31).into());
        return emit.call("llvm.amdgcn.ds.swizzle", &[word, pattern], ty);
    }
    let lane = emit.lane_xor(bit);
    let address = emit.exprs.scale(lane, 4);
    let address = emit.integer(address);
    emit.call("llvm.amdgcn.ds.bpermute", &[address, word], ty)
}

impl Lowering<'_> {
    /// The bits of the lane number that make no difference to what a lane holds.
    pub(super) fn lanes_with_copies(&self, layout: &Distributed) -> u32 {
        layout.copy_bits().1 & (self.emit.info.target.wave_size() - 1)
    }

    fn map_words(&mut self, table: &Table, mut each: impl FnMut(&mut Emitter, Value) -> Value) -> Table {
        Table(table.0.iter().map(|(column, ty)| (self.emit.through_words(column, *ty, &mut each), *ty)).collect())
    }

    /// The tables of the two lanes whose numbers differ in `bit`; the lower lane's first if `is_ordered`.
    /// Lanes that differ only in the bits `alike` hold the same.
    pub(super) fn pair_up(&mut self, table: &Table, bit: u32, alike: u32, is_ordered: bool) -> [Table; 2] {
        if self.emit.info.target == Target::Gfx950 && bit >= 16 {
            let mut uppers = std::collections::VecDeque::new();
            let lower = self.map_words(table, |emit, word| {
                let (off, pair) =
                    (emit.number(emit.context.int_type(1), 0), emit.context.llvm_struct_type(&[word.ty(); 2]));
                let pair = emit.call(&format!("llvm.amdgcn.permlane{bit}.swap"), &[word, word, off, off], pair);
                uppers.push_back(emit.extract_field(pair, 1, word.ty()));
                emit.extract_field(pair, 0, word.ty())
            });
            return [lower, self.map_words(table, |_, word| uppers.pop_front().unwrap_or(word))];
        }
        let other = self.map_words(table, |emit, word| from_partner(emit, word, bit, alike));
        if !is_ordered {
            return [table.clone(), other];
        }
        let is_lower = self.emit.thread_bits_clear(bit);
        [self.select_rows(|_| is_lower, table, &other), self.select_rows(|_| is_lower, &other, table)]
    }

    /// The table of the first of the lanes whose numbers differ only in `bits`.
    pub(in crate::to_llvm) fn of_first_lane(&mut self, table: &Table, bits: u32) -> Table {
        if bits == 0 {
            return table.clone();
        }
        if self.emit.info.target.is_amd() && bits == 63 {
            return self.map_words(table, |emit, word| emit.call("llvm.amdgcn.readfirstlane", &[word], word.ty()));
        }
        let own = self.emit.lane_xor(0);
        let first = self.emit.exprs.with_constant(BinaryOp::And, own, !i64::from(bits));
        Table(table.0.iter().map(|(column, ty)| (self.emit.shuffle(column, *ty, first), *ty)).collect())
    }
}
