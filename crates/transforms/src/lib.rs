//! Passes from TTGIR to TTGIR.

pub mod contraction;
mod epilogue;
mod hot_blocks;
mod inline;
mod low_programs;
mod occupancy;
mod order;
mod refine;
mod small_dots;
mod timing;
mod traffic;
mod unroll;
mod widen;

pub use epilogue::TIGHTEN_EPILOGUES;
pub use hot_blocks::REFINE_HOT_BLOCKS;
pub use inline::{INLINE_CALLS, inline_calls};
pub use low_programs::SPECIALIZE_LOW_PROGRAMS;
pub use order::ORDER_OPS;
pub use refine::REFINE_DOTS;
pub use small_dots::{
    CAST_DOT_TYPES, HOIST_DOT_SUMS, SKIP_SHARED_MEMORY, SMALL_DOT_STEPS, SPLIT_K_OVER_LANES, VECTORIZE_DOT_OPERANDS,
};
pub use unroll::UNROLL_SHORT_LOOPS;
pub use widen::WIDEN_MFMA_OPERANDS;

use dotile_ir::PassInfo;

/// This crate's passes, in the order in which `--help` lists them.
pub static PASSES: &[&PassInfo] = &[
    &contraction::SCHEDULE_CONTRACTION,
    &INLINE_CALLS,
    &SKIP_SHARED_MEMORY,
    &CAST_DOT_TYPES,
    &SPLIT_K_OVER_LANES,
    &HOIST_DOT_SUMS,
    &VECTORIZE_DOT_OPERANDS,
    &WIDEN_MFMA_OPERANDS,
    &TIGHTEN_EPILOGUES,
    &UNROLL_SHORT_LOOPS,
    &REFINE_DOTS,
    &ORDER_OPS,
    &REFINE_HOT_BLOCKS,
    &SPECIALIZE_LOW_PROGRAMS,
];
