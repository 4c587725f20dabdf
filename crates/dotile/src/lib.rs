//! Compiles matrix-multiply kernels for GPUs, and runs them on a CPU.

pub mod opt;
pub mod run;
