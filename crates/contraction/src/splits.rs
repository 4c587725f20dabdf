//! Over how many workgroups K is spread.

use super::options::{Path, Staging};
use super::problem::Problem;
use super::tiling::Tiling;

/// What a dynamic extent is taken to be.
const HUGE_EXTENT: u64 = 1 << 30;
/// K is split to give each compute unit this many workgroups, as long as each keeps this much of K: first to fill the
/// GPU, and then so that workgroups hide each other's latency.
const FILLING_SPLIT: (u32, u32) = (1, 512);
const HIDING_SPLIT: (u32, u32) = (4, 2048);
/// Where the model chooses, it tries up to this many workgroups for each compute unit, with this much of K in each.
const MOST_ROUNDS_OF_PARTS: u32 = 16;
const LEAST_K_IN_PART: u32 = 64;
const LEAST_STEPS_IN_PART: u32 = 4;

impl Tiling {
    /// The tiling with each split that is worth a look, or with the one that is given.
    pub(super) fn splits(self, problem: &Problem, given: Option<u32>) -> impl Iterator<Item = Self> {
        let all = match given {
            Some(given) => vec![given],
            None if self.path == Path::Mma && problem.target.mfma_version().is_none() => {
                vec![1, self.splits_to_fill(problem)]
            }
            // The model's estimates of splits have been compared with timings only for FMA with a ring of copies.
            None if self.copy_pipeline(problem).is_none() => vec![self.splits_to_fill(problem)],
            None => (0..=MOST_ROUNDS_OF_PARTS).map(|each| self.parts(problem, (each, LEAST_K_IN_PART))).collect(),
        };
        all.into_iter().map(move |split_k| Self { split_k, ..self })
    }

    /// Into how many parts to cut K. Zeroing the output and adding into it pay only if each part stays long.
    pub(super) fn splits_to_fill(&self, problem: &Problem) -> u32 {
        // A sliced workgroup has enough loads in flight alone, and so has a ring of stages.
        let hides_latency = self.slices > 1 || self.path == Path::Mma && self.staging == Staging::Async;
        self.parts(problem, FILLING_SPLIT).max(if hides_latency { 1 } else { self.parts(problem, HIDING_SPLIT) })
    }

    fn parts(&self, problem: &Problem, (workgroups_each, least_k): (u32, u32)) -> u32 {
        let wanted = u128::from(workgroups_each * problem.target.compute_units) / self.tiles(problem, HUGE_EXTENT);
        let possible =
            self.steps(problem).map_or(1, |steps| steps / u64::from((least_k / self.k).max(LEAST_STEPS_IN_PART)));
        let can_add = problem.contraction.stored == problem.contraction.output;
        if can_add { wanted.min(possible.into()).max(1) as u32 } else { 1 }
    }
}
