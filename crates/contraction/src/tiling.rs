//! Choosing the instructions, the tile, the warps and the pipeline from the target and the sizes.
//!
//! A dynamic extent is taken to be large.

use super::options::{LEAST_MATRIX_SIDE, Overrides, Path, Staging};
use super::problem::{Problem, ROLES, Tensor};
use dotile_ir::{Error, Result, Role, require};
use dotile_layout::Encoding;
use dotile_target::{CopyPipeline, MAX_THREADS, Target};

/// Up to this M or N, a matrix instruction would mostly multiply padding.
pub const SKINNY: u64 = 8;
/// From this K on, it pays to spread K over threads.
const LONG_K: u64 = 64;
/// Up to this M and N, one product cannot fill a workgroup.
const SMALL: u64 = 32;
/// The bytes of K in a step of a large tile. No square matrix instruction takes more. A small tile takes twice as many.
const STEP_BYTES: u32 = 64;
const SMALL_TILE: u32 = 64 * 64;
/// The sides that are tried for a general product, from the largest.
const TILE_SIDES: [[u32; 2]; 8] = [[128, 128], [64, 128], [128, 64], [64, 64], [32, 128], [32, 64], [64, 32], [32, 32]];
/// 8-byte results take twice the registers.
const LARGEST_WIDE_TILE: u32 = 64 * 128;
/// A workgroup has a warp for each SIMD, unless that leaves a thread fewer results than this on the FMA path.
pub const LEAST_FMA_RESULTS: u32 = 8;
/// It has more warps where a thread would have more results than this.
pub const MOST_RESULTS: u32 = 64;
/// From this many results in a thread, its products set the pace, and not its loads.
const COMPUTE_BOUND_RESULTS: i64 = 32;
/// The rows of tiles that are visited together. Their part of A then stays in the L2 cache.
pub const BAND: u32 = 8;
/// What a dynamic extent is taken to be in choosing a tile.
pub const TYPICAL_EXTENT: u64 = 1 << 14;
/// Of small batches: the results that a thread takes, and the LDS that a workgroup may fill, down to this many batches.
const SMALL_BATCH_RESULTS: u32 = 16;
const SMALL_BATCH_LDS_BYTES: u32 = 32 << 10;
const LEAST_BATCHES: u32 = 4;
const MAX_STAGES: u32 = 16;
/// More than the registers of any target hold.
const MAX_ELEMENTS_PER_THREAD: u64 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tiling {
    pub path: Path,
    pub batch: u32,
    pub m: u32,
    pub n: u32,
    /// All slices together.
    pub k: u32,
    /// Whether the dots compute B's transpose times A's.
    pub is_transposed: bool,
    /// The parts of a tile's K that different threads sum. They are the dot's batch dimension, if above 1.
    pub slices: u32,
    pub split_k: u32,
    pub band: u32,
    /// M if a band is rows of tiles, so that neighbours share B, and N if it is columns.
    pub band_of: Role,
    /// The workgroups of a cluster along M and along N.
    pub cluster: [u32; 2],
    pub warps: u32,
    pub staging: Staging,
    pub stages: u32,
}

impl Tiling {
    pub fn choose(problem: &Problem, overrides: &Overrides) -> Result<Self> {
        let at_most = |role, limit| problem.extent(role).is_some_and(|extent| extent <= limit);
        let is_skinny = Self::is_skinny(problem);
        let path = match (&overrides.accumulator, overrides.path) {
            (_, Some(path)) => path,
            _ if problem.contraction.input.is_fp8() => Path::Mma,
            (Some(Encoding::Mfma(_)), _) => Path::Mfma,
            (None, _) if problem.target.mfma_version().is_some() && !is_skinny && overrides.slices.is_none() => {
                Path::Mfma
            }
            _ => Path::Fma,
        };
        require!(
            path != Path::Mfma || problem.target.mfma_version().is_some(),
            "cannot use MFMA, which {} lacks",
            problem.target
        );
        require!(
            path == Path::Mma || !problem.contraction.input.is_fp8(),
            "can multiply 8-bit floats only with dot=mma"
        );
        require!(
            path != Path::Mma || !overrides.fixes_layouts(),
            "cannot take layouts, staging or slices with dot=mma, which leaves them to the middle end"
        );
        let may_slice = path == Path::Fma && overrides.slices != Some(1) && overrides.batch.is_none_or(|n| n == 1);
        let is_small = at_most(Role::M, SMALL) && at_most(Role::N, SMALL) && !at_most(Role::Batch, 1);
        let may_copy = path == Path::Mma && !is_small && overrides.batch.is_none_or(|n| n == 1);
        let by_bulk_copies = may_copy.then(|| Self::for_bulk_copies(problem, overrides)).flatten();
        let mut tiling = if may_slice && is_skinny && !at_most(Role::K, LONG_K - 1) {
            Self::skinny(problem)
        } else if is_small {
            Self::small_batches(problem, path)
        } else if let Some(tiling) = by_bulk_copies {
            tiling
        } else if path == Path::Mma && problem.target.mfma_version().is_none() {
            Self::for_tensor_cores(problem, overrides.split_k)
        } else {
            // A given tile or layout takes its warps from the general rule.
            let is_open = path == Path::Fma && overrides.leaves_copied_tile_open();
            let by_copies = is_open.then(|| Self::for_copied_fma(problem, overrides.split_k)).flatten();
            by_copies.unwrap_or_else(|| Self::general(problem, path, overrides.split_k))
        };
        let chosen = tiling;
        tiling.apply(problem, overrides);
        tiling.check(problem.target)?;
        let is_as_timed = tiling == chosen && !is_skinny && !is_small;
        let is_settled = by_bulk_copies.is_some() || is_as_timed || path == Path::Mma && overrides.tile.is_none();
        tiling.split_k = overrides
            .split_k
            .unwrap_or_else(|| if is_settled { tiling.split_k } else { tiling.splits_to_fill(problem) });
        let (stored, parts) = (problem.contraction.stored, tiling.split_k);
        require!(
            parts == 1 || stored == problem.contraction.output,
            "cannot have split-k={parts}, since each part would be rounded to {stored}"
        );
        tiling.check_strips(problem)?;
        tiling.check_cluster(problem)?;
        Ok(tiling)
    }

    pub(super) fn is_skinny(problem: &Problem) -> bool {
        [Role::M, Role::N].into_iter().any(|role| problem.extent(role).is_some_and(|extent| extent <= SKINNY))
    }

    /// The tile's extent in the contraction's terms.
    pub fn extent(&self, role: Role) -> u32 {
        [self.batch, self.m, self.n, self.k][role as usize]
    }

    /// The workgroups of a cluster that lie side by side along `role`.
    pub fn peers_along(&self, role: Role) -> u32 {
        [1, self.cluster[0], self.cluster[1], 1][role as usize]
    }

    pub fn cluster_size(&self) -> u32 {
        self.cluster[0].saturating_mul(self.cluster[1])
    }

    /// The extent of the dot's dimension for `role`.
    pub fn dot_extent(&self, role: Role) -> u32 {
        [self.batch * self.slices, self.m, self.n, self.k / self.slices][role as usize]
    }

    /// The role of each dimension of the dot's tensor. The batch dimension is there only if it is above 1.
    pub fn roles(&self, tensor: Tensor) -> Vec<Role> {
        tensor.roles()[usize::from(self.dot_extent(Role::Batch) == 1)..].to_vec()
    }

    pub fn shape(&self, tensor: Tensor) -> Vec<i64> {
        self.roles(tensor).into_iter().map(|role| self.dot_extent(role).into()).collect()
    }

    /// Whether a thread has so many results that its products, and not its loads, set the pace.
    pub fn is_compute_bound(&self, target: Target) -> bool {
        self.results_per_thread(target) >= COMPUTE_BOUND_RESULTS
    }

    pub fn results_per_thread(&self, target: Target) -> i64 {
        self.shape(Tensor::Out).iter().product::<i64>() / i64::from(self.warps * target.wave_size)
    }

    pub(super) fn plain(problem: &Problem, path: Path, [m, n]: [u32; 2], warps: u32) -> Self {
        let input = problem.contraction.input;
        let copies =
            problem.target.tuning.copy_pipeline.as_ref().filter(|copies| input.bytes() >= copies.least_element_bytes);
        let (staging, stages) = copies.map_or((Staging::Registers, 2), |copies| (Staging::Async, copies.stages));
        let step = STEP_BYTES / input.bytes();
        let k = match path {
            // Narrow elements are widened to four bytes first.
            Path::Fma if problem.target.packed_dot(input, problem.contraction.output).is_none() => {
                clipped(problem, Role::K, step.min(STEP_BYTES / 4))
            }
            Path::Fma => clipped(problem, Role::K, step),
            _ if m * n > SMALL_TILE => step,
            _ => clipped(problem, Role::K, 2 * step).max(step),
        };
        Self {
            path,
            batch: 1,
            m,
            n,
            k,
            is_transposed: false,
            slices: 1,
            split_k: 1,
            band: BAND,
            band_of: Role::M,
            cluster: [1, 1],
            warps,
            staging,
            stages,
        }
    }

    fn general(problem: &Problem, path: Path, split_k: Option<u32>) -> Self {
        let target = problem.target;
        let largest = if problem.contraction.output.bytes() == 8 { LARGEST_WIDE_TILE } else { u32::MAX };
        let (least, per_warp) = match path {
            Path::Mfma | Path::Mma => (LEAST_MATRIX_SIDE, LEAST_MATRIX_SIDE * LEAST_MATRIX_SIDE),
            Path::Fma => (1, LEAST_FMA_RESULTS * target.wave_size),
        };
        let candidates = TILE_SIDES.into_iter().filter(|[m, n]| m * n <= largest).map(|[m, n]| {
            let [m, n] = [clipped(problem, Role::M, m).max(least), clipped(problem, Role::N, n).max(least)];
            let warps =
                (m * n / per_warp).clamp(1, target.registers.simds).max(m * n / (MOST_RESULTS * target.wave_size));
            Self::plain(problem, path, [m, n], warps)
        });
        Self::fastest(problem, candidates.flat_map(|tiling| tiling.splits(problem, split_k)))
    }

    /// The target's figures for asynchronous copies, if this tiling makes them.
    pub(super) fn copy_pipeline<'p>(&self, problem: &'p Problem) -> Option<&'p CopyPipeline> {
        problem.target.tuning.copy_pipeline.as_ref().filter(|_| self.staging == Staging::Async)
    }

    /// Whole products, several to a workgroup.
    fn small_batches(problem: &Problem, path: Path) -> Self {
        let least = if path != Path::Fma { LEAST_MATRIX_SIDE } else { 1 };
        let [m, n] = [Role::M, Role::N].map(|role| clipped(problem, role, SMALL as u32).max(least));
        let warps = problem.target.tuning.small_batch_warps;
        let mut tiling = Self::plain(problem, path, [m, n], warps);
        let wave = problem.target.wave_size;
        let threads_each = if path != Path::Fma { wave } else { (m * n / SMALL_BATCH_RESULTS).clamp(1, wave) };
        tiling.batch = clipped(problem, Role::Batch, warps * wave / threads_each);
        while tiling.batch * (m + n) * tiling.k * problem.contraction.input.bytes().max(4) > SMALL_BATCH_LDS_BYTES
            && tiling.batch > LEAST_BATCHES
        {
            tiling.batch /= 2;
        }
        tiling.warps = (tiling.batch * threads_each / wave).max(1);
        tiling.stages = 2;
        tiling
    }

    fn apply(&mut self, problem: &Problem, overrides: &Overrides) {
        if let Some([m, n, k]) = overrides.tile {
            (self.m, self.n, self.k, self.slices) = (m, n, k, self.slices.min(k));
            self.is_transposed |= !m.is_power_of_two();
        }
        if let Some(slices) = overrides.slices {
            self.slices = slices;
            self.batch = if slices > 1 { 1 } else { self.batch };
            self.k = if overrides.tile.is_none() { self.k.max(slices) } else { self.k };
        }
        self.batch = overrides.batch.unwrap_or(self.batch);
        self.band = overrides.band.unwrap_or(self.band);
        self.band_of = overrides.band_of.unwrap_or(self.band_of);
        self.cluster = overrides.cluster.unwrap_or(self.cluster);
        let laid_out = match &overrides.accumulator {
            Some(Encoding::Blocked(blocked)) => Some(blocked.warps_per_cta.iter().product()),
            Some(Encoding::Mfma(mfma)) => Some(mfma.warps_per_cta.iter().product()),
            _ => None,
        };
        self.warps = overrides.warps.or(laid_out).unwrap_or(self.warps);
        if let Some(staging) = overrides.staging.filter(|&staging| staging != self.staging) {
            (self.staging, self.stages) = (staging, 2);
        }
        if overrides.staging.is_none() && self.staging == Staging::Async && self.steps(problem) == Some(1) {
            // There is no later step to overlap a copy with.
            self.staging = Staging::Registers;
        }
        self.stages = overrides.stages.unwrap_or(self.stages);
        // A persistent workgroup's steps run on into its next tile.
        if let Some(steps) = self.steps(problem).filter(|_| self.persistence(problem).is_none()) {
            self.stages = steps.min(self.stages.into()) as u32;
        }
    }

    fn check(&self, target: Target) -> Result<()> {
        let Self { batch, k, slices, warps, stages, .. } = *self;
        require!(batch == 1 || slices == 1, "cannot have both batch={batch} and slices={slices}; one must be 1");
        require!(slices <= k, "cannot cut a tile's K of {k} into {slices} slices");
        require!(slices == 1 || self.path == Path::Fma, "can have slices={slices} only with dot=fma");
        if self.path != Path::Mma && self.staging == Staging::Async && target.tuning.copy_pipeline.is_none() {
            let able =
                Target::ALL.into_iter().filter(|other| other.tuning.copy_pipeline.is_some()).map(|other| other.name);
            return Err(Error::invalid(format!(
                "can have staging=async only on {}",
                able.collect::<Vec<_>>().join(", ")
            )));
        }
        let most = if self.staging == Staging::Async || self.path == Path::Mma { MAX_STAGES } else { 2 };
        require!(stages <= most, "can have at most {most} stages with this staging, not {stages}");
        let threads = warps * target.wave_size;
        if threads > MAX_THREADS {
            let most = MAX_THREADS / target.wave_size;
            return Err(Error::limit(format!("was given {warps} warps, but {target} allows {most}")));
        }
        let elements = |tensor| self.shape(tensor).iter().product::<i64>() as u64;
        let largest = Tensor::ALL.map(elements).into_iter().max().unwrap_or(0);
        if largest > MAX_ELEMENTS_PER_THREAD * u64::from(threads) {
            return Err(Error::limit(format!(
                "has a tile of {largest} elements on {threads} threads, and a thread takes at most \
                 {MAX_ELEMENTS_PER_THREAD}; use a smaller tile or more warps"
            )));
        }
        Ok(())
    }

    /// The tiles of the output, with `guess` for each dynamic extent.
    pub(super) fn tiles(&self, problem: &Problem, guess: u64) -> u128 {
        ROLES[..3].iter().fold(1, |tiles, &role| (tiles * self.tiles_along(problem, role, guess)).min(u32::MAX.into()))
    }

    pub(super) fn tiles_along(&self, problem: &Problem, role: Role, guess: u64) -> u128 {
        let tiles = problem.extent(role).unwrap_or(guess).div_ceil(self.extent(role).into());
        let tiles = tiles.next_multiple_of(self.peers_along(role).into());
        u128::from(tiles) * u128::from(problem.size(&problem.group(role).outer).unwrap_or(guess))
    }

    pub(super) fn steps(&self, problem: &Problem) -> Option<u64> {
        Some(problem.extent(Role::K)?.div_ceil(self.k.into()) * problem.size(&problem.group(Role::K).outer)?)
    }
}

/// The operand with more rows or columns, and that role.
pub fn large_operand(problem: &Problem) -> (Tensor, Role) {
    let extent = |role| problem.extent(role).unwrap_or(u64::MAX);
    if extent(Role::M) > extent(Role::N) { (Tensor::A, Role::M) } else { (Tensor::B, Role::N) }
}

/// `wanted`, or the least power of two that covers the role.
pub fn clipped(problem: &Problem, role: Role, wanted: u32) -> u32 {
    problem.extent(role).map_or(wanted, |extent| extent.next_power_of_two().min(wanted.into()) as u32)
}

impl std::fmt::Display for Tiling {
    /// As the flags that would choose it.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { batch, m, n, k, slices, split_k, band, warps, stages, .. } = *self;
        let [path, staging] = [format!("{:?}", self.path), format!("{:?}", self.staging)].map(|w| w.to_lowercase());
        let staging = if self.path == Path::Mma { String::new() } else { format!(" --staging {staging}") };
        let band_of = if self.band_of == Role::N { " --band-of columns" } else { "" };
        let [rows, columns] = self.cluster;
        let cluster = if self.cluster_size() > 1 { format!(" --cluster {rows}x{columns}") } else { String::new() };
        write!(
            f,
            "--dot {path} --tile {m}x{n}x{k} --batch {batch} --slices {slices} --split-k {split_k} --band {band}{band_of}{cluster} \
             --warps {warps}{staging} --stages {stages}"
        )
    }
}
