//! How long a contraction takes with a tiling, by the model that estimates every kernel. No code exists yet, so the work of a
//! step is written down from the tile's sizes.

use super::options::{Path, Staging};
use super::problem::{Problem, Tensor};
use super::tiling::{TYPICAL_EXTENT, Tiling};
use dotile_estimate::{Pipes, Stretch, Work};
use dotile_ir::Role;
use dotile_target::{MatrixFamily, WIDEST_ACCESS_BYTES};

/// The instructions that come with each access to global memory.
const ACCESS_INSTRUCTIONS: f64 = 4.0;
/// What a thread needs beside its sums.
const OTHER_REGISTERS: u32 = 56;
/// A split makes float results vary from run to run, so it must save this much.
pub const SPLIT_MARGIN: f64 = 1.02;
/// What a kernel that follows another at once takes, as a share of a launch on its own.
const FOLLOWING_LAUNCH: f64 = 0.5;

impl Tiling {
    pub(super) fn fastest(problem: &Problem, candidates: impl Iterator<Item = Self>) -> Self {
        Self::fastest_by(candidates, |tiling| tiling.seconds(problem)).expect("there are candidates")
    }

    /// The first of the fastest.
    pub(super) fn fastest_by(candidates: impl Iterator<Item = Self>, time: impl Fn(&Self) -> f64) -> Option<Self> {
        let timed = candidates.map(|tiling| (time(&tiling), tiling));
        Some(timed.min_by(|own, other| own.0.total_cmp(&other.0))?.1)
    }

    fn seconds(&self, problem: &Problem) -> f64 {
        let (target, parts) = (problem.target, f64::from(self.split_k));
        let workgroups = self.tiles(problem, TYPICAL_EXTENT) as u64 * u64::from(self.split_k);
        let steps = self.steps_in_part(problem);
        let written = f64::from(self.m * self.n * problem.contraction.stored.bytes());
        let traffic = written * if self.split_k > 1 { Pipes::ATOMIC_COST } else { 1.0 };
        let ending = Pipes { cache_bytes: traffic, memory_bytes: written / parts, ..Pipes::default() };
        let stretch =
            |runs, pipes, loads_ahead| Stretch { runs, pipes, warps: self.warps, loads_ahead, ..Stretch::default() };
        let (step, ahead) = (self.step(problem), Some(self.stages - 1));
        let (workgroups, resident, looping) = match self.persistence(problem) {
            // The next tile's loads run during this one's stores.
            Some([workgroups, tiles]) => {
                let own = f64::from(tiles.div_ceil(workgroups));
                (workgroups.into(), 1, stretch(steps * own, step + ending * ((own - 1.0) / own / steps), ahead))
            }
            None => (workgroups, self.resident(problem), stretch(steps, step, ahead)),
        };
        let stretches = vec![looping, stretch(1.0, ending, None)];
        let seconds = Work { workgroups, resident, imbalance: 1.0, contention: 0.0, stretches }.time(target).seconds;
        // Another kernel zeroes the output first, and a third rounds the sums of narrow floats.
        let others =
            if problem.contraction.input.bytes() <= 2 && problem.contraction.output.is_float() { 2.0 } else { 1.0 };
        if self.split_k > 1 {
            (seconds + others * FOLLOWING_LAUNCH * target.rates.launch_seconds) * SPLIT_MARGIN
        } else {
            seconds
        }
    }

    pub(super) fn steps_in_part(&self, problem: &Problem) -> f64 {
        let steps = self.steps(problem).unwrap_or(TYPICAL_EXTENT / u64::from(self.k));
        steps.div_ceil(self.split_k.into()).max(1) as f64
    }

    /// Of one thread.
    pub(super) fn registers(&self, problem: &Problem) -> u32 {
        self.results_per_thread(problem.target) as u32 * problem.contraction.output.bytes().div_ceil(4)
            + OTHER_REGISTERS
    }

    pub(super) fn resident(&self, problem: &Problem) -> u32 {
        let (target, contraction) = (problem.target, &problem.contraction);
        let waves = target.registers.waves_per_simd(self.registers(problem)).min(target.registers.wave_slots);
        let buffers = if self.staging == Staging::Async { self.stages } else { 2 };
        let lds = buffers * (self.m + self.n) * self.k * contraction.input.bytes();
        (waves * target.registers.simds / self.warps).min(target.lds.bytes / lds).max(1)
    }

    fn step(&self, problem: &Problem) -> Pipes {
        let (target, input, output) = (problem.target, problem.contraction.input, problem.contraction.output);
        let [m, n, k, bytes, wave, simds, warps] =
            [self.m, self.n, self.k, input.bytes(), target.wave_size, target.registers.simds, self.warps]
                .map(f64::from);
        let (mut pipes, mut accesses) = (Pipes { meetings: 1.0, ..Pipes::default() }, 0.0);
        for (tensor, side, across) in [(Tensor::A, m, Role::N), (Tensor::B, n, Role::M)] {
            accesses += side * k / wave / f64::from(problem.vector(tensor));
            let readers = problem.extent(across).unwrap_or(TYPICAL_EXTENT).div_ceil(self.extent(across).into()).max(1);
            pipes.cache_bytes += side * k * bytes;
            pipes.memory_bytes += side * k * bytes / readers as f64;
        }
        // Whoever computes a share of the tile, which is about square, reads its rows and its columns.
        let read_by = |readers: f64| 2.0 * (m * n * readers).sqrt() * k * bytes;
        let (read, arithmetic) = match problem.products_per_cycle().filter(|_| self.path != Path::Fma) {
            Some(rate) => {
                pipes.matrix = m * n * k / rate;
                (read_by(warps), 0.0)
            }
            None => {
                let packed = target.products_per_fma(input, output);
                let (read, passes) = (read_by(warps * wave), f64::from(output.bytes().div_ceil(4)));
                (read, (m * n * k * passes / f64::from(packed) + read / f64::from(WIDEST_ACCESS_BYTES)) / wave)
            }
        };
        let cycles = |instructions: f64| instructions * target.rates.vector_cycles / simds;
        (pipes.fma, pipes.vector) = (cycles(arithmetic), cycles(arithmetic + accesses * ACCESS_INSTRUCTIONS));
        pipes.lds = (pipes.cache_bytes + read) / f64::from(target.lds.row_bytes());
        pipes
    }
}

impl Problem {
    /// Of a compute unit's matrix instructions, if it has any for these operands.
    pub(super) fn products_per_cycle(&self) -> Option<f64> {
        let (target, inputs) = (self.target, [self.contraction.input; 2]);
        let rows = MatrixFamily::ALL.into_iter().flat_map(|family| target.matrix_instructions(family, inputs, false));
        let rates = rows.map(|row| {
            let products = row.shape.iter().product::<u32>() * row.blocks * target.wave_size / row.lanes;
            f64::from(products * target.registers.simds) / f64::from(row.cycles(target.matrix_unit))
        });
        rates.reduce(f64::max)
    }
}
