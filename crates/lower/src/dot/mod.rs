//! Dots to instructions on one thread's registers.

pub mod fma;
mod registers;
