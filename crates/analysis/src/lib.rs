//! What both the transforms and the lowering ask about a function: dataflow, and the alignment of global accesses.

mod alignment;
pub mod dataflow;
pub mod program;

pub use alignment::{AccessPlan, Alignment, GlobalAccess, WidthLimit};
