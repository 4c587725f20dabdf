//! Buffers in shared memory: views of them, loads and stores.

use super::{Lowered, Lowering, SharedView};
use crate::emit::{MemoryFlags, ThreadValue};
use dotile_analysis::shared::{LdsInstruction, local_access};
use dotile_analysis::shared::{buffer_bytes, scratch_need};
use dotile_expr::{BinaryOp, Expr};
use dotile_ir::attributes::LdsRange;
use dotile_ir::prelude::*;
use dotile_ir::require;
use dotile_ir::{Error, Kind, Op, Result, Type, Value, ops};
use dotile_layout::{Offset, Register};
use dotile_layout::{Padding, SharedAccess};
use dotile_target::{LdsOp, WIDEST_ACCESS_BYTES};

/// Turns the offsets of one thread's accesses into addresses.
pub(super) struct Addresses<'a> {
    base: Expr,
    /// In bytes, before padding.
    thread: Expr,
    bytes: u32,
    padding: &'a [Padding],
}

impl Lowering<'_> {
    /// The start of the shared memory that was set aside for `op`.
    pub(super) fn allocated(&mut self, op: Op) -> Result<SharedView> {
        let (range, start) = (self.lds_range(op)?, self.emit.shared_memory());
        Ok(SharedView {
            base: self.emit.exprs.add_constant(start, range.offset.into()),
            origin: self.emit.exprs.constant(32, 0),
        })
    }

    /// The input may have been written by hand, so the range is checked.
    pub(super) fn lds_range(&self, op: Op) -> Result<LdsRange> {
        require!(
            op.attr(LdsRange::NAME).is_some() == LdsRange::of(op).is_some(),
            "has a {} that is no offset and size",
            LdsRange::NAME
        );
        let range = LdsRange::of(op)
            .ok_or_else(|| Error::invalid("has no place in shared memory; run --insert-barriers first"))?;
        let (LdsRange { offset, size }, name, target) = (range, LdsRange::NAME, self.emit.info.target);
        let is_usable = match ops::LocalAlloc::of(op) {
            Some(allocation) => u64::from(size) >= buffer_bytes(allocation.result().ty()),
            None => scratch_need(op)?.is_none_or(|need| need.sizes().any(|usable| usable == size)),
        };
        require!(is_usable, "cannot work in the {size} bytes that {name} gives it");
        let layout = ops::LocalAlloc::of(op).and_then(|allocation| allocation.result().ty().encoding());
        let alignment = layout.map_or(1, |layout| layout.alignment()).max(WIDEST_ACCESS_BYTES);
        require!(offset % alignment == 0, "has a {name} whose offset is no multiple of {alignment}");
        require!(
            offset.saturating_add(size) <= target.lds.bytes,
            "has a {name} that ends past the shared memory of {target}"
        );
        Ok(range)
    }

    pub(super) fn local_alloc(&mut self, op: ops::LocalAlloc) -> Result<()> {
        let view = self.allocated(op.0)?;
        self.lowered.insert(op.result(), Lowered::View(view));
        op.src().map_or(Ok(()), |source| self.write_view(source, op.result()))
    }

    pub(super) fn view_of_view(&mut self, op: ops::MemDescView) -> Result<()> {
        let (source, result) = (op.src().ty(), op.result().ty());
        let (SharedView { mut base, mut origin }, bytes) = (self.view(op.src()), source.element_bytes());
        match op.0.kind() {
            Kind::MemDescIndex if source.shape()[0] > 1 => {
                let index = self.expr(ops::MemDescIndex(op.0).index());
                base = self.nth_buffer(base, index, source)?;
            }
            Kind::MemDescPart => {
                let (part, index) = (ops::MemDescPart(op.0), self.expr(ops::MemDescPart(op.0).index()));
                let run = self.emit.exprs.scale(index, source.shape()[0] / part.stages());
                let (first, offset) =
                    (self.nth_buffer(base, run, source)?, self.emit.exprs.constant(32, part.offset()));
                base = self.nth_buffer(first, offset, source)?;
            }
            Kind::MemDescSubslice => {
                let (buffer, offsets) = (source.shared_layout()?, ops::MemDescSubslice(op.0).offsets());
                let (leading, own) = offsets.split_at(offsets.len() - buffer.shape.rank());
                if let Some(&first) = leading.first() {
                    let skipped = first * i64::from(buffer.shape.elements());
                    if buffer.padding.iter().any(|pair| skipped % i64::from(pair.interval) != 0) {
                        return Err(Error::unsupported("starts a ring between two gaps of its padding"));
                    }
                    let index = self.emit.exprs.constant(32, first);
                    base = self.nth_buffer(base, index, source)?;
                }
                let corner = buffer.shape.element(&own.iter().map(|&offset| offset as u32).collect::<Vec<_>>());
                origin = self.emit.exprs.with_constant(BinaryOp::Xor, origin, buffer.offset_of(corner).into());
            }
            Kind::MemDescReinterpret => {
                let start = self.emit.exprs.scale(origin, bytes.into());
                let start = self.padded(start, bytes, &source.shared_layout()?.padding);
                (base, origin) = (self.emit.exprs.add(base, start), self.emit.exprs.constant(32, 0));
            }
            _ => {}
        }
        result.shared_layout()?;
        let view = SharedView { base: self.emit.bounded(base), origin: self.emit.bounded(origin) };
        self.lowered.insert(op.result(), Lowered::View(view));
        Ok(())
    }

    /// The address of one entry along the first dimension of `ring`.
    fn nth_buffer(&mut self, base: Expr, index: Expr, ring: Type) -> Result<Expr> {
        let (layout, bytes) = (ring.shared_layout()?, ring.element_bytes());
        let elements: i64 = ring
            .as_memdesc()
            .map_or(1, |view| view.alloc_shape[view.alloc_shape.len() + 1 - view.shape.len()..].iter().product());
        let distance = if layout.padding.iter().all(|pair| i64::from(pair.interval) <= elements) {
            self.emit.exprs.scale(index, layout.padded(elements as u64) as i64 * i64::from(bytes))
        } else {
            let plain = self.emit.exprs.scale(index, elements * i64::from(bytes));
            self.padded(plain, bytes, &layout.padding)
        };
        Ok(self.emit.exprs.add(base, distance))
    }

    pub(super) fn local_load(&mut self, op: ops::LocalLoad) -> Result<()> {
        self.read_view(op.src(), op.result().ty()).map(|registers| self.define(op.result(), registers))
    }

    pub(super) fn read_view(&mut self, source: Value, tensor: Type) -> Result<Vec<ThreadValue>> {
        let (ty, buffer) = (self.emit.register_type(tensor), source.ty().shared_layout()?);
        let (instruction, access) = local_access(LdsOp::Read, tensor, source.ty(), self.emit.info.target)?;
        let addresses = self.addresses(self.view(source), &access.thread, tensor.element_bytes(), &buffer.padding);
        let mut registers = vec![None; 1 << access.register.len()];
        for (offset, group) in access.accesses() {
            let loaded = match instruction {
                LdsInstruction::Plain => self.read(&addresses, offset, ty, group.len()),
                LdsInstruction::Transposing => self.read_transposed(&addresses, offset, ty)?,
                LdsInstruction::Matrices { is_transposed } => {
                    self.read_matrices(&addresses, offset, ty, group.len(), is_transposed)?
                }
            };
            group.into_iter().zip(loaded).for_each(|(register, loaded)| registers[register] = Some(loaded));
        }
        Ok(with_copies(&access, &registers))
    }

    pub(super) fn write_view(&mut self, source: Value, destination: Value) -> Result<()> {
        self.write_registers(&self.registers(source), source.ty(), destination)
    }

    /// Threads that hold copies all write them, which is cheaper than a branch.
    pub(super) fn write_registers(
        &mut self,
        registers: &[ThreadValue],
        tensor: Type,
        destination: Value,
    ) -> Result<()> {
        let (instruction, access) = local_access(LdsOp::Write, tensor, destination.ty(), self.emit.info.target)?;
        let buffer = destination.ty().shared_layout()?;
        let addresses = self.addresses(self.view(destination), &access.thread, tensor.element_bytes(), &buffer.padding);
        for (offset, group) in access.accesses() {
            let (pointer, value) =
                self.prepare_write(&addresses, offset, &group, registers, self.emit.register_type(tensor));
            let LdsInstruction::Matrices { is_transposed } = instruction else {
                self.emit.store(pointer, value, MemoryFlags::default());
                continue;
            };
            let (word, count) = (self.emit.context.int_type(32), group.len() * addresses.bytes as usize / 4);
            let words: Vec<Value> =
                self.emit.unpacked(value, word, count).into_iter().map(|one| self.emit.scalar(one, word)).collect();
            self.tensor_cores()?.write_matrices(&mut self.emit, pointer, &words, is_transposed);
        }
        Ok(())
    }

    /// `thread` has the offset, in elements of `bytes` each, that each bit of the thread's number contributes.
    pub(super) fn addresses<'a>(
        &mut self,
        view: SharedView,
        thread: &[Offset],
        bytes: u32,
        padding: &'a [Padding],
    ) -> Addresses<'a> {
        let thread = self.emit.thread_term(&thread.iter().map(|offset| offset.in_bytes(bytes)).collect::<Vec<_>>());
        let origin = self.emit.exprs.scale(view.origin, bytes.into());
        Addresses { base: view.base, thread: self.emit.exprs.binary(BinaryOp::Xor, thread, origin), bytes, padding }
    }

    /// The address of the access that thread 0 makes at `offset`.
    pub(super) fn address_at(&mut self, addresses: &Addresses, offset: Offset) -> Expr {
        let Addresses { base, thread, bytes, padding } = *addresses;
        // The constant that the origin added has no bit in common with the rest, so it can join the XOR again.
        let (moving, corner) = self.emit.exprs.split_constant(thread);
        let is_disjoint = self.emit.exprs.facts(moving).ones & corner as u64 == 0;
        let (moving, corner) = if is_disjoint { (moving, corner) } else { (thread, 0) };
        let flips = corner ^ i64::from(offset.in_bytes(bytes));
        let added = flips & !(self.emit.exprs.facts(moving).ones as i64);
        let parts =
            [self.emit.exprs.with_constant(BinaryOp::Xor, moving, flips ^ added), self.emit.exprs.constant(32, added)];
        // Padding distributes over parts with no bit in common.
        parts.into_iter().fold(base, |address, part| {
            let padded = self.padded(part, bytes, padding);
            self.emit.exprs.add(address, padded)
        })
    }

    fn padded(&mut self, byte_offset: Expr, bytes: u32, padding: &[Padding]) -> Expr {
        let exprs = &mut self.emit.exprs;
        padding.iter().fold(byte_offset, |total, pair| {
            let intervals =
                exprs.with_constant(BinaryOp::ShiftRightUnsigned, byte_offset, (pair.interval * bytes).ilog2().into());
            let skipped = exprs.scale(intervals, (pair.padding * bytes).into());
            exprs.add(total, skipped)
        })
    }

    pub(super) fn read(&mut self, addresses: &Addresses, offset: Offset, ty: Type, count: usize) -> Vec<ThreadValue> {
        let (stored, address) = (self.emit.stored_type(ty), self.address_at(addresses, offset));
        let pointer = self.emit.address(address);
        let value = self.emit.load(pointer, self.emit.carrier(stored, count), MemoryFlags::default());
        let loaded = self.emit.unpacked(value, stored, count);
        self.emit.stored_as(&loaded, ty)
    }

    /// The pointer and the value for storing the `group` of `registers`.
    pub(super) fn prepare_write(
        &mut self,
        addresses: &Addresses,
        offset: Offset,
        group: &[Register],
        registers: &[ThreadValue],
        ty: Type,
    ) -> (Value, Value) {
        let (stored, address) = (self.emit.stored_type(ty), self.address_at(addresses, offset));
        let picked = self.emit.stored_from(&group.iter().map(|&register| registers[register]).collect::<Vec<_>>(), ty);
        (self.emit.address(address), self.emit.packed(&picked, stored, self.emit.carrier(stored, group.len())))
    }

    fn read_matrices(
        &mut self,
        addresses: &Addresses,
        offset: Offset,
        ty: Type,
        count: usize,
        is_transposed: bool,
    ) -> Result<Vec<ThreadValue>> {
        let (stored, address, per_word) =
            (self.emit.stored_type(ty), self.address_at(addresses, offset), 4 / addresses.bytes as usize);
        let row = self.emit.address(address);
        let words = self.tensor_cores()?.read_matrices(&mut self.emit, row, count / per_word, is_transposed);
        let loaded: Vec<ThreadValue> =
            words.into_iter().flat_map(|word| self.emit.unpacked(word, stored, per_word)).collect();
        Ok(self.emit.stored_as(&loaded, ty))
    }

    fn read_transposed(&mut self, addresses: &Addresses, offset: Offset, ty: Type) -> Result<Vec<ThreadValue>> {
        let (stored, address) = (self.emit.stored_type(ty), self.address_at(addresses, offset));
        let count = 8 / addresses.bytes as usize;
        let intrinsic = self.emit.isa.transposing_read(addresses.bytes)?;
        let pointer = self.emit.address(address);
        let value = self.emit.call(intrinsic, &[pointer], self.emit.carrier(stored, count));
        let loaded = self.emit.unpacked(value, stored, count);
        Ok(self.emit.stored_as(&loaded, ty))
    }
}

/// Fills in the registers that only copy others, and so were not read.
pub(super) fn with_copies(access: &SharedAccess, read: &[Option<ThreadValue>]) -> Vec<ThreadValue> {
    let copies = access.copy_bits();
    Register::all(read.len()).filter_map(|register| read[register & !copies]).collect()
}
