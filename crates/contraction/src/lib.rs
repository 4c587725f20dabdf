//! Turns a `dotile.mma` into an ordinary kernel.
//!
//! `bmk,kn->bmn` is one product whose M is `b` and `m` merged. With a 128x64x32 tile, each workgroup takes 128 rows and
//! 64 columns of it, and loops along K in steps of 32.
//!
//! The axes are grouped by role (`problem`), a tile and a pipeline are chosen (`tiling`), the axes are split to match
//! (`schedule`), and the kernel is written as TTIR (`kernel`), which the middle end takes on. Unless the path is `dot=mma`, its
//! ops say which layouts they want (`layouts`).

#![forbid(unsafe_code)]

mod addresses;
mod blocking;
mod blocks;
mod bulk_tiles;
mod bulk_time;
mod domain;
mod fma_tiles;
mod kernel;
mod layouts;
mod options;
mod pass;
mod plan;
mod problem;
mod schedule;
mod shared;
mod signature;
mod skinny_tiles;
mod splits;
mod steps;
mod strips;
mod tensor_core_tiles;
mod tile_time;
mod tiling;
mod writer;

pub use pass::{Scheduled, TILE_CONTRACTION, describe};
pub use signature::{Extent, Signature};
