//! What both the transforms and the lowering ask about a function: dataflow, the ranges of integers, and the alignment
//! of global accesses.

mod alignment;
pub mod dataflow;
pub mod integer_ops;
pub mod program;
mod ranges;

pub use alignment::{AccessPlan, Alignment, GlobalAccess, WidthLimit};
pub use ranges::Ranges;
