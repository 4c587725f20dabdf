//! What the lowering needs to know beforehand.
