//! What both the transforms and the lowering ask about a function: dataflow, the ranges of integers, the alignment of
//! global accesses, and register pressure.

mod alignment;
pub mod dataflow;
pub mod integer_ops;
mod magnitude;
pub mod program;
mod ranges;
mod registers;

pub use alignment::{AccessPlan, Alignment, GlobalAccess, WidthLimit};
pub use ranges::Ranges;
pub use registers::{Pressure, RegisterUse, tensor_registers};
