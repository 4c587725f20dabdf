//! Compiles matrix-multiply kernels for GPUs, and runs them on a CPU.

mod compile;
pub mod contraction;
pub mod layout;
mod markup;
mod metadata;
pub mod opt;
mod options;
mod pipeline;
pub mod report;
pub mod run;

pub use compile::{Compiled, Emit, Error, Refusal, Stages, compile, compile_stages, compile_to_run};
pub use dotile_ir::Shortage;
pub use metadata::{KernelArgument, Metadata};
pub use options::Options;
