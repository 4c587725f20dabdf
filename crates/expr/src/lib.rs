//! The simplifying builder for extents and index arithmetic.
