//! Compiles matrix-multiply kernels for GPUs, and runs them on a CPU.

mod compile;
pub mod contraction;
pub mod layout;
mod markup;
mod metadata;
pub mod opt;
mod pipeline;
pub mod report;
pub mod run;

pub use compile::{Compiled, Emit, Error, Options, compile, compile_to_run};
pub use metadata::{KernelArgument, Metadata};
