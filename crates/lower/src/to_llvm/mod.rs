//! `--convert-to-llvm`: everything but dots.
//!
//! Each function is walked once, in program order, with a map from its values to what one thread holds of them. If a
//! thread has four elements of `%x` and `%y`, then `arith.addf %x, %y` becomes four additions, and `tt.trans %x` only
//! gives the four another order.

mod assumptions;
mod async_copy;
mod atomics;
mod bulk_copy;
mod carried;
mod cluster;
mod collective;
mod control;
mod convert;
mod dispatch;
mod dot_chains;
mod fix_up;
mod floats;
mod function;
mod global;
mod group_dot;
mod integers;
mod lowering;
mod messages;
mod module;
mod packs;
mod partitions;
mod shapes;
mod shared;
mod synchronize;
mod warp_matrices;
mod wide_access;

pub use floats::has_math_function;
use lowering::{Lowered, Lowering, SharedView, register_count};
pub use module::CONVERT_TO_LLVM;
