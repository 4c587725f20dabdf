//! Loads and stores in global memory, through pointers or buffer descriptors.

use super::strays::{Mend, Vector};
use super::{Lowering, register_count};
use crate::emit::{Emitter, Place, Register};
use crate::global_plan::GlobalOp;
use dotile_expr::{BinaryOp, Expr};
use dotile_ir::{Error, Op, Result, Type, Value};
use rustc_hash::FxHashMap;

/// An access with this many elements in a thread computes its own offsets and masks. Shared with another access, they
/// would stay in registers until then.
const MOST_SHARED_PLACES: usize = 256;

impl Lowering<'_> {
    /// Where each register of an access goes.
    pub(super) fn places(&mut self, access: &GlobalOp) -> Result<Vec<Place>> {
        let target = self.emit.info.target;
        if access.base.is_some() && !target.is_amd() {
            return Err(Error::unsupported(format!("needs AMD's buffer instructions, which {target} lacks")));
        }
        let bytes = access.base.and_then(|base| base.ty().pointee()).map_or(1, |pointee| pointee.element_bytes());
        let (buffer, addresses) = (access.base.map(|base| self.expr(base)), self.exprs(access.addresses));
        let masks = access.mask.map_or(vec![self.emit.exprs.boolean(true); addresses.len()], |mask| self.exprs(mask));
        let place = |(address, mask)| Place { buffer, address: self.emit.exprs.scale(address, bytes.into()), mask };
        let mut places: Vec<Place> = addresses.into_iter().zip(masks).map(place).collect();
        if target.is_amd() && places.len() >= MOST_SHARED_PLACES {
            let (thread, hidden) = (self.emit.thread_id(), self.emit.hidden_thread_id());
            for expr in places.iter_mut().flat_map(|place| [&mut place.address, &mut place.mask]) {
                *expr = self.emit.exprs.substitute(*expr, |part| (part == thread).then_some(hidden));
            }
        }
        Ok(places)
    }

    pub(super) fn load(&mut self, op: Op) -> Result<()> {
        let (access, result) = (GlobalOp::new(op), op.result(0));
        let (registers, vectors) = self.read_vectors(&access, result.ty())?;
        if !result.ty().is_tensor() && result.ty().scalar().is_none_or(|scalar| !scalar.is_float()) {
            let value = self.emit.scalar(registers[0], self.type_of(result));
            return self.receive(result, &[value]);
        }
        self.define(result, registers);
        self.mend_later(Mend::Registers(result), access, vectors);
        Ok(())
    }

    /// The registers of the tensor, or scalar, of type `ty` that `access` reads. Strays have yet to be mended in them.
    pub(super) fn read_vectors(&mut self, access: &GlobalOp, ty: Type) -> Result<(Vec<Register>, Vec<Vector>)> {
        let vectors = self.vectors(access, GlobalOp::WIDEST_BYTES)?;
        let (own, others) = (self.emit.register_type(ty), self.others(access));
        let (mut registers, mut done) = (vec![None; register_count(ty)?], FxHashMap::default());
        for Vector { group, place, .. } in &vectors {
            let other = others.as_ref().map(|others| pack(&mut self.emit, others, group, own));
            let carrier = self.emit.carrier(self.emit.stored_type(own), group.len());
            // Elements with one address, such as a bias for each channel, are read once.
            let value = *done
                .entry((*place, other))
                .or_insert_with(|| self.emit.read_global(*place, carrier, other, access.cache));
            let loaded = unpack(&mut self.emit, value, own, group.len());
            group.iter().zip(loaded).for_each(|(&register, loaded)| registers[register] = Some(loaded));
            self.emit.step(group.len());
        }
        Ok((with_copies(ty, &registers)?, vectors))
    }

    /// What the masked-off elements read as, unless that is zero.
    pub(super) fn others(&mut self, access: &GlobalOp) -> Option<Vec<Register>> {
        let zero = self.emit.zero(self.type_of(access.other?));
        Some(self.registers(access.other?).to_vec()).filter(|others| others.iter().any(|&other| other != zero))
    }

    pub(super) fn store(&mut self, op: Op) -> Result<()> {
        let access = GlobalOp::new(op);
        let value = access.value.unwrap_or(access.addresses);
        let (vectors, is_first) = (self.vectors(&access, GlobalOp::WIDEST_BYTES)?, self.holds_first_copy(value)?);
        let (own, registers, strays) = (self.type_of(value), self.registers(value), self.any_strays(&vectors));
        let write = |emit: &mut Emitter, stores: Vec<(Place, &[usize])>, condition: Expr| {
            let limited = |&(place, _): &(Place, _)| Place {
                mask: emit.exprs.binary(BinaryOp::And, place.mask, condition),
                ..place
            };
            let places: Vec<Place> = stores.iter().map(limited).collect();
            emit.write_global(&places, access.cache, |emit, index| pack(emit, &registers, stores[index].1, own));
        };
        let is_whole = self.emit.exprs.not(strays);
        let writes_vectors = self.emit.exprs.binary(BinaryOp::And, is_first, is_whole);
        write(&mut self.emit, vectors.iter().map(|vector| (vector.place, &*vector.group)).collect(), writes_vectors);
        if self.emit.exprs.as_constant(strays) == Some(0) {
            return Ok(());
        }
        let places = self.places(&access)?;
        let elements = vectors.iter().flat_map(|vector| vector.group.chunks(1)).map(|one| (places[one[0]], one));
        self.emit.only_if(strays, |emit| write(emit, elements.collect(), is_first));
        Ok(())
    }

    /// Whether this thread is the first of those that hold the same elements of `value`.
    pub(super) fn holds_first_copy(&mut self, value: Value) -> Result<Expr> {
        let copies =
            if value.ty().is_tensor() { value.ty().layout()?.copy_bits().1 } else { self.emit.info.threads() - 1 };
        Ok(self.emit.thread_bits_clear(copies))
    }
}

/// The chosen registers, of type `ty`, as the one value that they make in memory.
pub(super) fn pack(emit: &mut Emitter, registers: &[Register], chosen: &[usize], ty: Type) -> Value {
    let (stored, chosen) = (emit.stored_type(ty), chosen.iter().map(|&register| registers[register]));
    let chosen = emit.stored_from(&chosen.collect::<Vec<_>>(), ty);
    emit.packed(&chosen, stored, emit.carrier(stored, chosen.len()))
}

/// The `count` registers of type `ty` in a value from memory.
pub(super) fn unpack(emit: &mut Emitter, value: Value, ty: Type, count: usize) -> Vec<Register> {
    let stored = emit.unpacked(value, emit.stored_type(ty), count);
    emit.stored_as(&stored, ty)
}

/// All registers of a tensor or scalar, given those that do not copy another.
pub(super) fn with_copies(ty: Type, registers: &[Option<Register>]) -> Result<Vec<Register>> {
    let copies = if ty.is_tensor() { ty.layout()?.copy_bits().0 as usize } else { 0 };
    Ok((0..registers.len()).filter_map(|register| registers[register & !copies]).collect())
}
