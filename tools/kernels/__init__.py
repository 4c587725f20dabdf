"""Triton and Gluon kernels with their right answers, for tests and benchmarks."""
