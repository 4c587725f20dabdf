//! Passes from TTGIR to TTGIR.
