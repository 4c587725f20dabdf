//! The shared memory that ops need for exchanging values between warps.

use dotile_ir::{Op, Result};

/// An op can work in `most` bytes, or in any half of that down to `least`, at the price of more rounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScratchNeed {
    /// Any less than this takes rounds in which some threads idle.
    pub comfortable: u32,
    pub least: u32,
    pub most: u32,
}

pub fn scratch_need(_op: Op) -> Result<Option<ScratchNeed>> {
    Ok(None)
}
