//! The shared memory that ops need for exchanging values between warps.

use crate::axis_plan::{between_warps, gathers_by_shuffles};
use crate::exchange::Exchange;
use dotile_ir::{Kind, Op, Result};
use dotile_layout::Route;

/// An op can work in `most` bytes, or in any half of that down to `least`, at the price of more rounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScratchNeed {
    /// Any less than this takes rounds in which some threads idle.
    pub comfortable: u32,
    pub least: u32,
    pub most: u32,
}

impl ScratchNeed {
    fn exactly(bytes: u32) -> Self {
        Self { comfortable: bytes, least: bytes, most: bytes }
    }
}

pub fn scratch_need(op: Op) -> Result<Option<ScratchNeed>> {
    Ok(match op.kind() {
        Kind::ConvertLayout => {
            let (source, destination) = (op.operand(0).ty().layout()?, op.result(0).ty().layout()?);
            let bytes = op.result(0).ty().element_bytes();
            (source.route_to(&destination) == Route::SharedMemory).then(|| Exchange::need(&source, &destination, bytes))
        }
        Kind::Reduce | Kind::Scan => between_warps(op)?.map(|[from, to]| {
            let bytes: u32 = op.operands().map(|operand| operand.ty().element_bytes()).sum();
            match op.operand_count() {
                1 => Exchange::need(&from, &to, bytes),
                _ => ScratchNeed::exactly(from.shape.elements().saturating_mul(bytes)),
            }
        }),
        Kind::Gather if !gathers_by_shuffles(op)? => {
            let source = op.operand(0).ty();
            Some(ScratchNeed::exactly(source.layout()?.shape.elements() * source.element_bytes()))
        }
        Kind::Histogram => Some(ScratchNeed::exactly(op.result(0).ty().layout()?.shape.elements() * 4)),
        Kind::AtomicRmw | Kind::AtomicCas | Kind::AtomicLoad | Kind::BufferAtomicRmw | Kind::BufferAtomicCas
            if !op.result(0).is_unused() =>
        {
            // Other warps that hold copies must learn what the first one found.
            let ty = op.result(0).ty();
            let layout = ty.is_tensor().then(|| ty.layout()).transpose()?;
            let elements = layout.map_or(Some(1), |layout| layout.warp.contains(&0).then(|| layout.shape.elements()));
            elements.map(|elements| ScratchNeed::exactly(elements * ty.element_bytes()))
        }
        _ => None,
    })
}
