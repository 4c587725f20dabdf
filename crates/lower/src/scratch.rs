//! The shared memory that ops need for exchanging values between warps.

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

pub fn scratch_need(op: Op) -> Result<Option<ScratchNeed>> {
    Ok(match op.kind() {
        Kind::ConvertLayout => {
            let (source, destination) = (op.operand(0).ty().layout()?, op.result(0).ty().layout()?);
            let bytes = op.result(0).ty().element_bytes();
            (source.route_to(&destination) == Route::SharedMemory).then(|| Exchange::need(&source, &destination, bytes))
        }
        _ => None,
    })
}
