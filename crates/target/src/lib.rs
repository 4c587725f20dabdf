//! Facts of each GPU, as tables.
