//! The tiles of a contraction whose FMA dots read 4-byte elements from a ring of copies.
//!
//! Such a kernel is bound by issuing instructions, so its time follows from the warps on the busiest SIMD and from what each of
//! them issues. The weights are in cycles, and `docs/performance.md` says how they were fitted.

use super::options::Path;
use super::problem::{Problem, Tensor};
use super::tile_time::SPLIT_MARGIN;
use super::tiling::{LEAST_FMA_RESULTS, MOST_RESULTS, TYPICAL_EXTENT, Tiling, clipped};
use dotile_ir::Role;
use dotile_target::WIDEST_ACCESS_BYTES;

const ELEMENT_BYTES: u32 = 4;
/// M, N and the warps, from the largest.
const TILES: [[u32; 3]; 10] = [
    [128, 128, 8],
    [64, 128, 4],
    [128, 64, 4],
    [64, 64, 2],
    [32, 128, 2],
    [128, 32, 2],
    [32, 128, 4],
    [32, 64, 4],
    [64, 32, 4],
    [32, 32, 2],
];
/// The longest step that fits in the registers which the model counts on.
const LONGEST_STEP: u32 = 16;

/// For each instruction of a warp. A product and a read come in a nearly fixed ratio, so only their sum means much.
const PRODUCT: f64 = 0.63;
const READ: f64 = 5.05;
/// For each copy: if its lanes lie along M or N, and if they lie along K, and so in several rows.
const COPY: [f64; 2] = [2.38, 7.73];
/// For each store, and what each element adds to that if the store is atomic.
const STORE: [f64; 2] = [12.8, 9.87];
/// The time in which a SIMD idles, as a share of one warp's.
const IDLE: f64 = 0.193;
/// Workgroups that share a compute unit drift apart, which fills this much of the last round's gaps.
const DRIFT: f64 = 0.192;
/// What a byte of the output costs of its time at the memory's rate: to write it, and to zero it first.
const OUTPUT: [f64; 2] = [0.421, 0.637];
/// In seconds: a launch, and what the kernel that zeroes the output adds to it.
const LAUNCH: [f64; 2] = [5.42e-6, 0.581e-6];

impl Tiling {
    /// `None` if the target does not copy the problem's elements ahead.
    pub(super) fn for_copied_fma(problem: &Problem, split_k: Option<u32>) -> Option<Self> {
        let candidates = TILES.into_iter().map(|[m, n, warps]| {
            let [m, n] = [(Role::M, m), (Role::N, n)].map(|(role, side)| clipped(problem, role, side));
            let warps = (m * n / (LEAST_FMA_RESULTS * problem.target.wave_size)).clamp(1, warps);
            Self::plain(problem, Path::Fma, [m, n], warps).with_best_step(problem)
        });
        let candidates = candidates
            .filter(|tiling| tiling.is_copied_fma(problem))
            .flat_map(|tiling| tiling.splits(problem, split_k));
        Self::fastest_by(candidates, |tiling| tiling.fma_seconds(problem))
    }

    /// The registers with which as many workgroups fit as the model expects. Left alone, `ptxas` may take one too many, or so few
    /// that it must read its factors late.
    pub fn expected_registers(&self, problem: &Problem) -> Option<u32> {
        let (target, file) = (problem.target, &problem.target.registers);
        let fits =
            self.results_per_thread(target) <= MOST_RESULTS.into() && self.k <= LONGEST_STEP && problem.is_static();
        let waves = || file.waves_per_simd(self.registers(problem)).max(self.warps.div_ceil(file.simds));
        (self.is_copied_fma(problem) && self.is_compute_bound(target) && fits).then(|| file.for_waves(waves()))
    }

    fn is_copied_fma(&self, problem: &Problem) -> bool {
        let is_plain = self.path == Path::Fma && self.batch == 1 && self.slices == 1;
        is_plain && self.copy_pipeline(problem).is_some() && problem.contraction.input.bytes() == ELEMENT_BYTES
    }

    /// Half the step takes half the addresses, which leaves the most sums their registers. The largest tile has so few
    /// copies in a thread that it needs this only if they are narrow.
    fn with_best_step(self, problem: &Problem) -> Self {
        let has_many_copies =
            self.warps < TILES[0][2] || Tensor::OPERANDS.into_iter().any(|tensor| problem.is_narrow(tensor));
        let is_full = self.results_per_thread(problem.target) == MOST_RESULTS.into() && self.k == LONGEST_STEP;
        if is_full && has_many_copies && problem.is_static() {
            Self { k: self.k / 2, stages: self.stages + 1, ..self }
        } else {
            self
        }
    }

    fn fma_seconds(&self, problem: &Problem) -> f64 {
        let (target, rates) = (problem.target, &problem.target.rates);
        let [units, simds, warps] = [target.compute_units, target.registers.simds, self.warps].map(f64::from);
        let workgroups = self.tiles(problem, TYPICAL_EXTENT) as f64 * f64::from(self.split_k);
        let together = f64::from(self.resident(problem)) * units;
        let (rounds, left) = ((workgroups / together).floor(), workgroups % together);
        let [full, last] = [together, left]
            .map(|count| if count > 0.0 { ((count / units).ceil() * warps / simds).ceil() + IDLE } else { 0.0 });
        let drift = if rounds > 0.0 { DRIFT } else { 0.0 };
        let in_turn = rounds * full + (1.0 - drift) * last + drift * full * left / together;

        let [a, b, out] = Tensor::ALL.map(|tensor| {
            let elements = problem.size(&problem.stored(tensor)).unwrap_or(0);
            elements as f64 * f64::from(ELEMENT_BYTES) / rates.memory_bandwidth
        });
        let seconds = in_turn * self.warp_cycles(problem) / rates.clock + a + b + OUTPUT[0] * out + LAUNCH[0];
        if self.split_k > 1 { (seconds + OUTPUT[1] * out + LAUNCH[1]) * SPLIT_MARGIN } else { seconds }
    }

    /// For how long one warp occupies its SIMD.
    fn warp_cycles(&self, problem: &Problem) -> f64 {
        let (target, threads) = (problem.target, f64::from(self.warps * problem.target.wave_size));
        let (results, k) = (f64::from(self.m * self.n) / threads, f64::from(self.k));
        let copies = |(tensor, side): (Tensor, u32)| {
            let is_along_k = problem.order(tensor)[0] == Role::K;
            let vector = if is_along_k && self.is_compute_bound(target) { 1 } else { problem.vector(tensor) };
            COPY[usize::from(is_along_k)] * f64::from(side) * k / threads / f64::from(vector)
        };
        // A thread's results are about square.
        let reads = 2.0 * results.sqrt() * k * f64::from(ELEMENT_BYTES) / f64::from(WIDEST_ACCESS_BYTES);
        let step = PRODUCT * results * k + READ * reads + copies((Tensor::A, self.m)) + copies((Tensor::B, self.n));
        let store = STORE[0] / f64::from(problem.vector(Tensor::Out)) + STORE[1] * f64::from(self.split_k > 1);
        (self.steps_in_part(problem) * step + results * store) * target.rates.vector_cycles
    }
}
