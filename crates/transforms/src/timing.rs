//! The hardware's figures that refinement and ordering plan by, in cycles. They are those of gfx942.

/// Issuing any instruction for a wave.
pub(crate) const ISSUE: i64 = 4;
/// From an LDS read to its data, under load.
pub(crate) const LDS_LATENCY: i64 = 128;
/// How often one wave can read 128 bits a lane from LDS, while the other three of its compute unit do the same.
pub(crate) const WIDE_LDS_READ: i64 = 32;
/// The same for a write.
pub(crate) const WIDE_LDS_WRITE: i64 = 64;
/// The same for a read of global memory.
pub(crate) const WIDE_GLOBAL_READ: i64 = 64;
/// From a global read to its data, when it hits L2 and when it misses. Round estimates.
pub(crate) const HIT_LATENCY: i64 = 320;
pub(crate) const MISS_LATENCY: i64 = 768;
/// The bytes a lane of one such access.
pub(crate) const WIDE_BYTES: i64 = 16;
