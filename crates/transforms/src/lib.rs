//! Passes from TTGIR to TTGIR.

mod refine;
mod timing;

pub use refine::REFINE_DOTS;

use dotile_ir::PassInfo;

/// This crate's passes, in the order in which `--help` lists them.
pub static PASSES: &[&PassInfo] = &[&REFINE_DOTS];
