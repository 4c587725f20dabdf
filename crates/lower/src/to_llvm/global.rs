//! Loads and stores in global memory, through pointers or buffer descriptors.

use super::{Lowering, register_count};
use crate::emit::{Emitter, MemoryFlags, Register};
use crate::global_plan::{Cache, GlobalOp};
use dotile_expr::{BinaryOp, Expr};
use dotile_ir::{Error, Op, Result, Value};

/// A buffer offset that is out of range, so that nothing is read or written.
const NOWHERE: i64 = i32::MIN as i64;

/// Where each register of an access goes, and whether it does.
pub(super) struct Places {
    /// The buffer's address, if `addresses` are byte offsets from it.
    pub buffer: Option<Expr>,
    pub addresses: Vec<Expr>,
    pub masks: Vec<Expr>,
}

impl Lowering<'_> {
    pub(super) fn places(&mut self, access: &GlobalOp) -> Result<Places> {
        let target = self.emit.info.target;
        if access.base.is_some() && !target.is_amd() {
            return Err(Error::unsupported(format!("needs AMD's buffer instructions, which {target} lacks")));
        }
        let bytes = access.base.and_then(|base| base.ty().pointee()).map_or(1, |pointee| pointee.element_bytes());
        let addresses = self.exprs(access.addresses);
        let addresses: Vec<Expr> =
            addresses.into_iter().map(|address| self.emit.exprs.scale(address, bytes.into())).collect();
        let masks = access.mask.map_or(vec![self.emit.exprs.boolean(true); addresses.len()], |mask| self.exprs(mask));
        Ok(Places { buffer: access.base.map(|base| self.expr(base)), addresses, masks })
    }

    /// The descriptor, the thread's offset and the scalar offset for one register's buffer access.
    pub(super) fn buffer_operands(&mut self, buffer: Expr, offset: Expr, mask: Expr) -> [Value; 3] {
        let (rest, constant) = self.emit.exprs.split_constant(offset);
        // The range check sees the sum with the instruction's offset field, which leaves NOWHERE out of range too.
        let field = constant & 0xFFF & ((1i64 << self.emit.exprs.facts(rest).trailing_zeros().min(12)) - 1);
        let (offset, nowhere) = (self.emit.exprs.add_constant(offset, -field), self.emit.exprs.constant(32, NOWHERE));
        let offset = self.masked(mask, offset, nowhere);
        let offset = self.emit.ahead(offset);
        let operands = [self.emit.integer(offset), self.emit.i32(field)];
        let offset = if field == 0 { operands[0] } else { self.emit.arithmetic("llvm.add", &operands) };
        [self.emit.buffer_resource(buffer), offset, self.emit.i32(0)]
    }

    /// `mask ? offset : nowhere`, with a part of the mask that is as steady as the offset applied outside the loop.
    fn masked(&mut self, mask: Expr, offset: Expr, nowhere: Expr) -> Expr {
        let exprs = &mut self.emit.exprs;
        let scope = |expr: Expr| exprs.facts(expr).variance.scope;
        if let dotile_expr::Node::Binary(BinaryOp::And, x, y) = *exprs.node(mask) {
            let (steady, changing) = if scope(x) < scope(y) { (x, y) } else { (y, x) };
            if scope(steady).max(scope(offset)) < scope(changing) {
                let offset = exprs.select(steady, offset, nowhere);
                return exprs.select(changing, offset, nowhere);
            }
        }
        exprs.select(mask, offset, nowhere)
    }

    /// A pointer to `address` where the mask is set, and elsewhere to zeros, so that no branch is needed.
    pub(super) fn pointer_or_zeros(&mut self, address: Expr, mask: Expr) -> Value {
        if self.emit.exprs.as_constant(mask) == Some(-1) {
            return self.emit.address(address);
        }
        // Accesses that differ by a small constant share the selection. The constant must keep the zeros aligned.
        let constant = self.emit.exprs.split_constant(address).1;
        let field = constant.max(0) & i64::from(Emitter::ZEROS_BYTES - GlobalOp::WIDEST_BYTES);
        let rest = self.emit.exprs.add_constant(address, -field);
        let operands = [self.emit.integer(mask), self.emit.address(rest), self.emit.zeros()];
        let pointer = self.emit.arithmetic("llvm.select", &operands);
        if field == 0 { pointer } else { self.emit.offset_pointer(pointer, Err(field as i32)) }
    }

    pub(super) fn load(&mut self, op: Op) -> Result<()> {
        let (access, result) = (GlobalOp::new(op), op.result(0));
        let registers = self.read_global(&access, result.ty())?;
        if !result.ty().is_tensor() && result.ty().scalar().is_none_or(|scalar| !scalar.is_float()) {
            let value = self.emit.scalar(registers[0], self.type_of(result));
            return self.receive(result, &[value]);
        }
        self.define(result, registers);
        Ok(())
    }

    /// The registers of the tensor, or scalar, of type `ty` that `access` reads.
    pub(super) fn read_global(&mut self, access: &GlobalOp, ty: dotile_ir::Type) -> Result<Vec<Register>> {
        let (plan, places) = (access.plan(self.alignment, GlobalOp::WIDEST_BYTES)?, self.places(access)?);
        let own = self.emit.register_type(ty);
        let stored = self.emit.stored_type(own);
        let zero = self.emit.zero(own);
        let others =
            access.other.map(|other| self.registers(other)).filter(|others| others.iter().any(|&other| other != zero));
        let mut registers = vec![None; register_count(ty)?];
        for group in &plan.groups {
            let (address, mask) = (places.addresses[group[0]], places.masks[group[0]]);
            let carrier = self.emit.carrier(stored, group.len());
            let value = match places.buffer {
                Some(buffer) => {
                    let operands =
                        [&self.buffer_operands(buffer, address, mask)[..], &[self.cache_bits(access)]].concat();
                    let words = self.emit.words(stored.element_bytes() * group.len() as u32);
                    let loaded = self.emit.call("llvm.amdgcn.raw.ptr.buffer.load", &operands, words);
                    self.emit.load_in_flight(loaded);
                    self.emit.bitcast(loaded, carrier)
                }
                None => {
                    let pointer = self.pointer_or_zeros(address, mask);
                    self.emit.load(pointer, carrier, flags(access))
                }
            };
            let value = others.as_ref().map_or(value, |others| {
                let others =
                    self.emit.stored_from(&group.iter().map(|&register| others[register]).collect::<Vec<_>>(), own);
                let operands = [self.emit.integer(mask), value, self.emit.packed(&others, stored, carrier)];
                self.emit.arithmetic("llvm.select", &operands)
            });
            let loaded = self.emit.unpacked(value, stored, group.len());
            group
                .iter()
                .zip(self.emit.stored_as(&loaded, own))
                .for_each(|(&register, loaded)| registers[register] = Some(loaded));
        }
        let copies = if ty.is_tensor() { ty.layout()?.copy_bits().0 as usize } else { 0 };
        Ok((0..registers.len()).filter_map(|register| registers[register & !copies]).collect())
    }

    pub(super) fn store(&mut self, op: Op) -> Result<()> {
        let access = GlobalOp::new(op);
        let value = access.value.unwrap_or(access.addresses);
        let (plan, places) = (access.plan(self.alignment, GlobalOp::WIDEST_BYTES)?, self.places(&access)?);
        let (own, is_first) = (self.type_of(value), self.holds_first_copy(value)?);
        let (stored, registers) = (self.emit.stored_type(own), self.emit.stored_from(&self.registers(value), own));
        let pick = |group: &[usize]| group.iter().map(|&register| registers[register]).collect::<Vec<_>>();
        // Neighbouring accesses under one mask share a branch.
        for run in plan.groups.chunk_by(|a, b| places.masks[a[0]] == places.masks[b[0]]) {
            let mask = self.emit.exprs.binary(BinaryOp::And, places.masks[run[0][0]], is_first);
            let Some(buffer) = places.buffer else {
                let carrier = self.emit.carrier(stored, run[0].len());
                // Made outside the branch, so that the next ones can share their parts.
                let pointers: Vec<Value> =
                    run.iter().map(|group| self.emit.address(places.addresses[group[0]])).collect();
                self.emit.only_if(mask, |emit| {
                    for (group, pointer) in run.iter().zip(pointers) {
                        let value = emit.packed(&pick(group), stored, carrier);
                        emit.store(pointer, value, flags(&access));
                    }
                });
                continue;
            };
            for group in run {
                let words = self.emit.words(stored.element_bytes() * group.len() as u32);
                let value = self.emit.packed(&pick(group), stored, words);
                let place = self.buffer_operands(buffer, places.addresses[group[0]], mask);
                let operands = [&[value][..], &place, &[self.cache_bits(&access)]].concat();
                self.emit.call_void("llvm.amdgcn.raw.ptr.buffer.store", &operands);
            }
        }
        Ok(())
    }

    /// Whether this thread is the first of those that hold the same elements of `value`.
    pub(super) fn holds_first_copy(&mut self, value: Value) -> Result<Expr> {
        let copies =
            if value.ty().is_tensor() { value.ty().layout()?.copy_bits().1 } else { self.emit.info.threads() - 1 };
        Ok(self.emit.thread_bits_clear(copies))
    }

    /// The last operand of a buffer instruction: `sc0` (`glc`) is 1, `nt` (`slc`) is 2, and `sc1`, which gfx90a lacks, 16.
    pub(super) fn cache_bits(&mut self, access: &GlobalOp) -> Value {
        let coherent = if self.emit.info.target == dotile_target::Target::Gfx90a { 1 } else { 17 };
        self.emit.i32(match access.cache {
            Cache::Normal => 0,
            Cache::Streaming => 2,
            Cache::Bypass => coherent,
        })
    }
}

fn flags(access: &GlobalOp) -> MemoryFlags {
    MemoryFlags { volatile: access.cache == Cache::Bypass, nontemporal: access.cache == Cache::Streaming }
}
