//! The registers that hold addresses. The lowering computes them before a loop, so they are live throughout it.

use super::tensor_registers;
use crate::Alignment;
use dotile_ir::{Block, Kind, Op, Type, Value};
use dotile_layout::Span;
use dotile_target::Target;
use rustc_hash::FxHashSet;

const WIDEST_BYTES: u32 = 16;

pub(super) fn of(block: Block, alignment: &Alignment, target: Target) -> u32 {
    // Accesses with the same layouts differ by a constant, which the instruction holds.
    let mut seen = FxHashSet::default();
    let registers = |op: Op| {
        let lds = lds_types(op).filter(|&types| seen.insert(types)).and_then(|_| lds_access(op, target));
        lds.map_or(0, |access| access.addresses) + global_addresses(op, alignment).unwrap_or(0)
    };
    block.ops().map(registers).sum()
}

pub(super) struct LdsAccess {
    pub instructions: u32,
    addresses: u32,
}

/// The tensor and the view of a read or write of LDS.
fn lds_types(op: Op) -> Option<(Type, Type)> {
    let (tensor, view) = match op.kind() {
        Kind::LocalLoad => (op.result(0), op.operand(0)),
        Kind::LocalStore => (op.operand(0), op.operand(1)),
        Kind::LocalAlloc => (op.operands().next()?, op.result(0)),
        _ => return None,
    };
    Some((tensor.ty(), view.ty()))
}

pub(super) fn lds_access(op: Op, target: Target) -> Option<LdsAccess> {
    let (tensor, view) = lds_types(op)?;
    let access = view.shared_layout().ok()?.access(&*tensor.layout().ok()?, WIDEST_BYTES / tensor.element_bytes(), 0);
    // A swizzle XORs a register's offset into the thread's, which no offset field can do.
    let moving = access.thread.iter().fold(0, |bits, offset| bits | offset);
    let swizzled: Vec<u32> = access.register.iter().map(|offset| offset & moving).collect();
    let instructions = 1 << (Span::of(&access.register).rank() - access.vector.len());
    // gfx950's transposing reads gather narrow elements into whole registers.
    let instructions = if target == Target::Gfx950 { tensor_registers(tensor).min(instructions) } else { instructions };
    Some(LdsAccess { instructions, addresses: 1 << Span::of(&swizzled).rank() })
}

/// For an access to global memory: its addresses, and what its loads take beyond their packed result.
fn global_addresses(op: Op, alignment: &Alignment) -> Option<u32> {
    use Kind::*;
    let words = match op.kind() {
        Load | Store | AsyncCopy | AtomicRmw => 2,
        BufferLoad | BufferStore | BufferLoadToLocal | BufferAtomicRmw => 1,
        _ => return None,
    };
    let layout = op.operands().map(Value::ty).find(|ty| ty.is_tensor())?.layout().ok()?;
    let run = alignment.widest_run(op);
    let width = run.map_or(1, |(dim, run)| layout.run_along(dim).min(run));
    let instructions = (1 << Span::of(&layout.register).rank()) / width.max(1);
    let result = op.results().next().map(Value::ty).filter(|ty| ty.is_tensor());
    let unpacked = result.map_or(0, |ty| u32::saturating_sub(instructions, tensor_registers(ty)));
    Some(instructions * words + unpacked)
}
