//! `tt.gather` and `tt.histogram`, which index a row-major table in shared memory.

use crate::emit::{MemoryFlags, Register};
use crate::to_llvm::Lowering;
use crate::to_llvm::shared::with_copies;
use dotile_expr::{BinaryOp, Predicate};
use dotile_ir::{Op, Result, Value, ops};
use dotile_layout::{Distributed, Shared, SharedAccess};

fn row_major(layout: &Distributed, bytes: u32) -> SharedAccess {
    let offset = (0..layout.shape.bits()).map(|bit| 1 << bit).collect();
    Shared { shape: layout.shape.clone(), offset, padding: vec![] }.access(
        layout,
        crate::exchange::WIDEST_BYTES / bytes,
        0,
    )
}

impl Lowering<'_> {
    /// An index out of range wraps around.
    pub(in crate::to_llvm) fn gather(&mut self, op: Op) -> Result<()> {
        let (source, indices, axis) = (op.operand(0), op.operand(1), ops::Gather(op).axis() as usize);
        let (from, to, ty) = (source.ty().layout()?, indices.ty().layout()?, self.type_of(source));
        let (scratch, bytes, registers) = (self.allocated(op)?, ty.element_bytes(), self.registers(source));
        let access = row_major(&from, bytes);
        let addresses = self.addresses(scratch, &access.thread, bytes, &[]);
        for (offset, group) in access.accesses() {
            let (pointer, value) = self.prepare_write(&addresses, offset, &group, &registers, ty);
            self.emit.store(pointer, value, MemoryFlags::default());
        }
        self.emit.barrier(false);

        let starts = to.mapped(to.shape.clone(), |element| element & !to.shape.mask(axis)).resized(&from.shape);
        let (addresses, stored) = (self.addresses(scratch, &starts.thread(), bytes, &[]), self.emit.stored_type(ty));
        let mut picked = vec![];
        for (start, index) in starts.register_elements().into_iter().zip(self.exprs(indices)) {
            let (start, exprs) = (self.address_at(&addresses, start), &mut self.emit.exprs);
            let index = exprs.cast_unsigned(index, 32);
            let index = exprs.with_constant(BinaryOp::And, index, i64::from(from.shape.extents()[axis]) - 1);
            let distance = exprs.scale(index, i64::from(bytes) << from.shape.shift(axis));
            let address = exprs.add(start, distance);
            let pointer = self.emit.address(address);
            picked.push(Register::Value(self.emit.load(pointer, stored, MemoryFlags::default())));
        }
        let picked = self.emit.stored_as(&picked, ty);
        self.define(op.result(0), picked);
        Ok(())
    }

    /// Values out of range are not counted.
    pub(in crate::to_llvm) fn histogram(&mut self, op: Op) -> Result<()> {
        let (source, result, word) = (op.operand(0), op.result(0), self.emit.context.int_type(32));
        let (bins, scratch) = (result.ty().layout()?, self.allocated(op)?);
        let (access, zeros) = (row_major(&bins, 4), vec![self.emit.zero(word); bins.registers()]);
        let addresses = self.addresses(scratch, &access.thread, 4, &[]);
        for (offset, group) in access.accesses() {
            let (pointer, value) = self.prepare_write(&addresses, offset, &group, &zeros, word);
            self.emit.store(pointer, value, MemoryFlags::default());
        }
        self.emit.barrier(false);
        self.count(source, ops::Histogram(op).mask(), scratch.base, bins.shape.elements())?;
        self.emit.barrier(false);
        let mut counts = vec![None; bins.registers()];
        for (offset, group) in access.accesses() {
            let loaded = self.read(&addresses, offset, word, group.len());
            group.into_iter().zip(loaded).for_each(|(register, count)| counts[register] = Some(count));
        }
        let bits = self.type_of(result).int_bits().unwrap_or(32);
        let resize = |count: Register| {
            let count = self.emit.expr(count, word);
            self.emit.exprs.cast_unsigned(count, bits)
        };
        let counts: Vec<_> = with_copies(&access, &counts).into_iter().map(resize).collect();
        self.define_exprs(result, counts);
        Ok(())
    }

    fn count(&mut self, source: Value, mask: Option<Value>, table: dotile_expr::Expr, bins: u32) -> Result<()> {
        let (copies, is_first) = (source.ty().layout()?.copy_bits().0 as usize, self.holds_first_copy(source)?);
        let masks = mask.map(|mask| self.exprs(mask));
        for (register, value) in
            self.exprs(source).into_iter().enumerate().filter(|(register, _)| register & copies == 0)
        {
            let exprs = &mut self.emit.exprs;
            let bits = exprs.bits(value).max(32);
            let (value, end) = (exprs.cast_unsigned(value, bits), exprs.constant(bits, bins.into()));
            let is_in_range = exprs.compare(Predicate::LessUnsigned, value, end);
            let conditions = masks.iter().map(|masks| masks[register]).chain([is_first]);
            let counts = conditions.fold(is_in_range, |all, one| exprs.binary(BinaryOp::And, all, one));
            let bin = exprs.cast(value, 32);
            let distance = exprs.scale(bin, 4);
            let address = exprs.add(table, distance);
            self.emit.only_if(counts, |emit| {
                let (pointer, one) = (emit.address(address), emit.i32(1));
                emit.atomic_update(ops::RmwKind::Add, pointer, one, ops::MemoryScope::Cta);
            });
        }
        Ok(())
    }
}
