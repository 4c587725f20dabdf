//! Dots to instructions on one thread's registers.

pub mod fma;
pub mod mfma;
pub(crate) mod registers;
