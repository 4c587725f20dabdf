//! Analyses, and the lowering of TTGIR to the LLVM dialect.
