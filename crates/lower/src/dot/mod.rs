//! Dots to instructions on one thread's registers.
