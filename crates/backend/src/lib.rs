//! LLVM IR to assembly, code object and PTX.
