//! Passes for dots on the FMA path, where moving operands costs more than multiplying them.

mod cast;
mod dots;
mod hoist;
mod skip;
mod split;
mod vectorize;

pub use cast::CAST_DOT_TYPES;
pub use dots::{fma_dots, origin};
pub use hoist::HOIST_DOT_SUMS;
pub use skip::{SKIP_SHARED_MEMORY, skip_shared_memory};
pub use split::{OperandSource, SPLIT_K_OVER_LANES, SmallDot, SpreadDot, accumulates_in_loop};
pub use vectorize::VECTORIZE_DOT_OPERANDS;
