//! Passes from TTIR to TTGIR, and from TTGIR to better TTGIR.

#![forbid(unsafe_code)]

mod clusters;
mod configure;
mod descriptors;
mod inline;
mod layouts;
mod low_programs;
mod memory;
mod pipelining;
mod prepare;
mod schedule;

pub use clusters::SPLIT_CLUSTERS;
pub use configure::SET_CODE_OPTIONS;
pub use descriptors::LOWER_DESCRIPTORS;
pub use inline::INLINE_CALLS;
pub use layouts::{
    ASSIGN_LAYOUTS, CAST_DOT_TYPES, FENCE_OPERAND_LOADS, HOIST_DOT_SUMS, HOIST_REDUCTIONS, SKIP_SHARED_MEMORY,
    SPLIT_K_OVER_LANES, STAGE_OPERANDS, VECTORIZE_DOT_OPERANDS, WIDEN_MFMA_OPERANDS,
};
pub use low_programs::SPECIALIZE_LOW_PROGRAMS;
pub use memory::INSERT_BARRIERS;
pub use pipelining::{FLATTEN_LOOPS, PING_PONG, PIPELINE_LOOPS, SPECIALIZE_WARPS};
pub use prepare::{CARRY_OFFSETS, CUT_LARGE_DOTS, EXPAND_DOTS, HOIST_SCALES, PEEL_MASKED_STEPS, USE_BUFFER_OPS};
pub use schedule::{
    MERGE_SUM_SELECTS, ORDER_OPS, REFINE_DOTS, REFINE_HOT_BLOCKS, TIGHTEN_EPILOGUES, UNROLL_SHORT_LOOPS,
};
