//! Runs LLVM IR as a GPU would.
