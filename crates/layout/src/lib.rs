//! Linear layouts over GF(2), and each TritonGPU layout as bases.
//!
//! A layout says which tensor element a hardware position holds. Each bit of the position has a *basis*, an element,
//! and the position holds the XOR of the bases of its set bits. With registers along a row and lanes down a column:
//!
//! ```
//! use dotile_layout::{Blocked, Encoding, Register, Shape, Thread};
//!
//! let blocked = Encoding::Blocked(Blocked {
//!     size_per_thread: vec![1, 4],
//!     threads_per_warp: vec![4, 1],
//!     warps_per_cta: vec![1, 1],
//!     order: vec![1, 0],
//! });
//! let layout = blocked.distributed(&Shape::new(&[4, 4])?)?;
//! // Register 3 of lane 2 holds [0, 1] ^ [0, 2] ^ [2, 0].
//! assert_eq!(layout.shape.coordinates(layout.element(Register(3), Thread(2))), [2, 3]);
//! # Ok::<(), dotile_layout::LayoutError>(())
//! ```
//!
//! Extents are powers of two, so an element is stored as its row-major index: the bits of its coordinates side by side.

mod distributed;
mod encoding;
mod error;
mod fields;
mod gf2;
mod index;
mod recipes;
mod route;
mod shape;
mod shared;
mod tensor_cores;
mod wmma;

pub use distributed::Distributed;
pub use encoding::{Blocked, DotOperand, Encoding, Linear, Mfma, Padded, Swizzled};
use error::require;
pub use error::{LayoutError, Result};
pub use gf2::{Span, apply, dependent_bits, union};
pub use index::{BitVector, ByteOffset, Element, Lane, Offset, Register, Thread};
pub use route::{Route, ShufflePlan, ShuffleRound};
pub use shape::{Shape, inverse_order};
pub use shared::{Padding, Shared, SharedAccess, padded};
pub use tensor_cores::{NvidiaMma, NvmmaShared};
pub use wmma::Wmma;
