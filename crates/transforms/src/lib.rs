//! Passes from TTGIR to TTGIR.

mod inline;
mod order;
mod refine;
mod timing;

pub use inline::{INLINE_CALLS, inline_calls};
pub use order::ORDER_OPS;
pub use refine::REFINE_DOTS;

use dotile_ir::PassInfo;

/// This crate's passes, in the order in which `--help` lists them.
pub static PASSES: &[&PassInfo] = &[&INLINE_CALLS, &REFINE_DOTS, &ORDER_OPS];
