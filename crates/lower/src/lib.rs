//! Analyses, and the lowering of TTGIR to the LLVM dialect.

pub mod analysis;
mod axis_plan;
mod dot;
mod emit;
pub mod exchange;
pub mod global_plan;
mod line_tables;
pub mod scratch;
pub mod shared_plan;
mod to_llvm;
pub mod transfers;

pub use dot::fma::LOWER_DOT_TO_FMA;
pub use dot::mfma::LOWER_DOT_TO_MFMA;
pub use line_tables::add_line_tables;
pub use to_llvm::{Kernel, LOWER_TO_LLVM, is_kernel, lower_to_llvm};

use dotile_ir::PassInfo;

/// This crate's passes, in the order in which `--help` lists them.
pub static PASSES: &[&PassInfo] = &[&LOWER_DOT_TO_FMA, &LOWER_DOT_TO_MFMA, &analysis::INSERT_BARRIERS, &LOWER_TO_LLVM];
