//! Accesses to global memory. ODS has all the rules of `tt.load` and `tt.store`.

use super::buffers;
use super::types::aligned;
use crate::ops::{self, RmwKind};
use crate::{Attr, Error, Kind, Op, Result, Type, require};

fn points_to(pointer: Type, data: Type) -> Result<()> {
    let (pointer, data) = (pointer.element(), data.element());
    require!(pointer.pointee() == Some(data), "cannot access {data} through {pointer}");
    Ok(())
}

fn contiguity(op: Op) -> Result<()> {
    let run = op.attr("contiguity").and_then(Attr::as_int).unwrap_or(1);
    require!(run > 0 && run.count_ones() == 1, "has contiguity = {run}, which must be a power of two");
    Ok(())
}

fn updates(kind: RmwKind, data: Type) -> Result<()> {
    let element = data.element();
    let (is_integer, is_float) = (element.int_bits().is_some(), data.scalar().is_some_and(|scalar| scalar.is_float()));
    match kind {
        RmwKind::Exch => {}
        RmwKind::Fadd => require!(is_float, "has fadd, which takes floats, not {element}"),
        RmwKind::Max | RmwKind::Min if is_float => {
            return Err(Error::unsupported(format!("takes the max or min of {element}; only integers are lowered")));
        }
        _ => require!(is_integer, "has an update that takes integers, not {element}"),
    }
    Ok(())
}

pub(super) fn atomic(op: Op) -> Result<()> {
    let data = op.result(0).ty();
    op.operands().try_for_each(|operand| aligned(operand.ty(), data))?;
    points_to(op.operand(0).ty(), data)?;
    let values = match op.kind() {
        Kind::AtomicCas => 2,
        Kind::AtomicRmw => 1,
        _ => 0,
    };
    op.operands().skip(1).take(values).try_for_each(|value| points_to(op.operand(0).ty(), value.ty()))?;
    ops::AtomicRmw::of(op).map_or(Ok(()), |op| updates(op.atomic_rmw_op(), data))
}

pub(super) fn buffer_access(op: Op) -> Result<()> {
    let data = op.results().next().unwrap_or(op.operand(0)).ty();
    let follows_value = matches!(op.kind(), Kind::BufferStore | Kind::BufferAtomicRmw);
    points_to(op.operand(usize::from(follows_value)).ty(), data)?;
    contiguity(op)?;
    ops::BufferAtomicRmw::of(op).map_or(Ok(()), |op| updates(op.atomic_rmw_op(), data))
}

/// A copy into shared memory.
pub(super) fn copy(op: Op) -> Result<()> {
    let (pointer, places, destination, other) = match ops::BufferLoadToLocal::of(op) {
        Some(op) => (op.ptr(), op.offsets(), op.dst(), op.other()),
        None => (op.operand(0), op.operand(0), op.operand(1), ops::AsyncCopy(op).other()),
    };
    let element = pointer.ty().element();
    let data = places.ty().with_element(element.pointee().unwrap_or(element));
    require!(other.is_none_or(|other| other.ty() == data), "needs `other` of type {data}");
    contiguity(op)?;
    buffers::takes(destination.ty(), data)
}
