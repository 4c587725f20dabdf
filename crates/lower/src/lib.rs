//! Analyses, and the lowering of TTGIR to the LLVM dialect.

pub mod analysis;
mod dot;
pub mod scratch;

pub use dot::fma::LOWER_DOT_TO_FMA;
pub use dot::mfma::LOWER_DOT_TO_MFMA;

use dotile_ir::PassInfo;

/// This crate's passes, in the order in which `--help` lists them.
pub static PASSES: &[&PassInfo] = &[&LOWER_DOT_TO_FMA, &LOWER_DOT_TO_MFMA];
