//! How well the lanes of a warp keep together in one access to global memory.

use super::steps::Steps;
use dotile_layout::{Distributed, Span};
use dotile_target::{CACHE_LINE_BYTES, SECTOR_BYTES};

#[derive(Clone, Copy)]
pub struct Coalescing {
    /// The instructions of one thread.
    pub count: u32,
    /// The lines of the cache that a warp touches with each, if every unknown stride is large.
    pub lines: u32,
    /// How many more sectors it touches than its bytes would fill.
    pub wasted_sectors: u32,
}

impl Coalescing {
    /// Each instruction takes `width` elements of `bytes`.
    pub(super) fn new(layout: &Distributed, addresses: &Steps, width: u32, bytes: u32) -> Self {
        let lanes = || layout.lane.iter().filter(|basis| !basis.is_zero());
        let steps = || lanes().map(|basis| addresses.step(basis.0.ilog2() as usize));
        let touched = |unit: u32| {
            let (mut scattered, mut reach) = (1, width * bytes);
            for step in steps() {
                match step.filter(|&step| step < unit) {
                    Some(step) => reach += step,
                    None => scattered *= 2,
                }
            }
            scattered * reach.div_ceil(unit)
        };
        let filled = ((width * bytes) << lanes().count()).div_ceil(SECTOR_BYTES);
        Self {
            count: (1 << Span::of(&layout.register).rank()) / width,
            lines: touched(CACHE_LINE_BYTES),
            wasted_sectors: touched(SECTOR_BYTES).saturating_sub(filled),
        }
    }
}
