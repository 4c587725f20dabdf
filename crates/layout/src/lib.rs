//! Linear layouts over GF(2), and each TritonGPU layout as bases.
