//! The tile of a product with few rows or columns.
//!
//! It has too few results to occupy the threads, so K is spread over them, and each element of the large operand goes to one thread.

use super::options::{Path, Staging};
use super::problem::Problem;
use super::tiling::{SKINNY, Tiling, clipped, large_operand};
use dotile_ir::Role;
use dotile_target::WIDEST_ACCESS_BYTES;

const THREADS: u32 = 256;
/// The most of K, and of the long side, that one tile covers.
const MOST_K: u32 = 1 << 12;
const MOST_SIDE: u32 = 1 << 10;
/// What a thread's registers hold comfortably: sums, and elements of the small operand.
const MOST_SUMS: u32 = 32;
const MOST_SMALL_ELEMENTS: u32 = 64;
/// A thread's run along K: the least that is worth a load, and twice that while it has few sums.
const LEAST_DEPTH: u32 = 4;
/// The rows that share one load of the small operand, where the large one lies along K.
const ROWS_IN_THREAD: u32 = 4;
/// The threads along the long side. Half as many give more compute units work without a split, which pays until
/// each has this many threads' worth of the side.
const THREADS_ACROSS: u32 = 16;
const ENOUGH_PER_UNIT: u32 = 12;

impl Tiling {
    pub(super) fn skinny(problem: &Problem) -> Self {
        let (large, long) = large_operand(problem);
        let short = clipped(problem, if long == Role::M { Role::N } else { Role::M }, SKINNY as u32);
        let (wave, widest) = (problem.target.wave_size, WIDEST_ACCESS_BYTES / problem.contraction.input.bytes());
        let (mut threads, k) = (THREADS, clipped(problem, Role::K, MOST_K));
        // What a thread takes along the long side and along K, and how many threads lie along the long side.
        let (each, depth, across) = if problem.order(large)[0] == long {
            let each = widest.min(MOST_SUMS / short);
            let enough = u64::from(ENOUGH_PER_UNIT * each * problem.target.compute_units);
            let across = if problem.extent(long).is_some_and(|extent| extent < enough) {
                THREADS_ACROSS / 2
            } else {
                THREADS_ACROSS
            };
            (
                each,
                if short * each > MOST_SUMS / 2 { LEAST_DEPTH } else { 2 * LEAST_DEPTH },
                clipped(problem, long, across * each).div_ceil(each),
            )
        } else {
            let depth = widest.clamp(LEAST_DEPTH, MOST_SMALL_ELEMENTS / short);
            let each = clipped(problem, long, ROWS_IN_THREAD);
            (each, depth, (clipped(problem, long, MOST_SIDE) / each).min(threads / (k / depth).min(wave)))
        };
        let slices = (threads / across).min(k / depth);
        threads = (slices * across).max(wave);
        let side = clipped(problem, long, each * across);
        let sides = if long == Role::M { [side, short] } else { [short, side] };
        let plain = Self::plain(problem, Path::Fma, sides, threads / wave);
        if let Some(copies) = plain.copy_pipeline(problem).filter(|_| problem.order(large)[0] == long) {
            return Self { k: slices * depth.min(copies.skinny_depth), slices, stages: copies.skinny_stages, ..plain };
        }
        Self { k: slices * depth, slices, staging: Staging::Direct, stages: 2, ..plain }
    }
}
