//! Passes that choose layouts for tensors and buffers, and what those passes have in common.

mod assign;
mod buffer_layout;
mod buffers;
mod dead_code;
mod fences;
mod fma_budget;
mod reductions;
mod remat;
mod small_dots;
mod widen;

pub use assign::{ASSIGN_LAYOUTS, assign_layouts, retype};
pub use buffers::{STAGE_OPERANDS, buffer_of_block};
pub use dead_code::erase_dead_code;
pub use fences::FENCE_OPERAND_LOADS;
pub use fma_budget::FmaBudget;
pub use reductions::HOIST_REDUCTIONS;
pub use remat::repeat;
pub use small_dots::{
    CAST_DOT_TYPES, HOIST_DOT_SUMS, SKIP_SHARED_MEMORY, SPLIT_K_OVER_LANES, VECTORIZE_DOT_OPERANDS, skip_shared_memory,
};
pub use widen::WIDEN_MFMA_OPERANDS;
