//! Spreads a small dot over threads anew, with K split into slices where the results alone cannot occupy them.
//!
//! A 4x256 by 256x16 dot has 64 results, so 192 of 256 threads would only repeat the work of others. With 4 slices it
//! becomes a batch of 4 dots over a K of 64, and a sum over the batch. Each thread then needs so little of an operand
//! that it can load its part from global memory itself.
//!
//! `--assign-layouts` makes this choice for TTIR, and `--split-k-over-lanes` revises the layouts that TTGIR came with.

mod cost;
mod pass;
mod plan;
mod rewrite;
mod source;
mod spread;

pub use cost::{SmallDot, accumulates_in_loop};
pub use pass::SPLIT_K_OVER_LANES;
pub use source::OperandSource;
pub use spread::SpreadDot;
