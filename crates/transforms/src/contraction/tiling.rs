//! Choosing the instructions, the tile, the warps and the pipeline from the target and the sizes.
//!
//! A dynamic extent is taken to be large.

use super::options::{Overrides, Path, Staging};
use super::problem::{Problem, ROLES, Tensor, VECTOR_BYTES};
use dotile_ir::{Error, Result, Role, require};
use dotile_layout::Encoding;
use dotile_target::Target;

/// Up to this M or N, a matrix instruction would mostly multiply padding.
const SKINNY: u64 = 8;
/// From this K on, it pays to spread K over threads.
const LONG_K: u64 = 64;
/// Up to this M and N, one product cannot fill a workgroup.
const SMALL: u64 = 32;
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
    /// The parts of a tile's K that different threads sum. They are the dot's batch dimension, if above 1.
    pub slices: u32,
    pub split_k: u32,
    pub band: u32,
    pub warps: u32,
    pub staging: Staging,
    pub stages: u32,
}

impl Tiling {
    pub fn choose(problem: &Problem, overrides: &Overrides) -> Result<Self> {
        let at_most = |role, limit| problem.extent(role).is_some_and(|extent| extent <= limit);
        let is_skinny = at_most(Role::M, SKINNY) || at_most(Role::N, SKINNY);
        let path = match (&overrides.accumulator, overrides.path) {
            (_, Some(path)) => path,
            (Some(Encoding::Mfma(_)), _) => Path::Mfma,
            (None, _) if problem.target.is_amd() && !is_skinny && overrides.slices.is_none() => Path::Mfma,
            _ => Path::Fma,
        };
        require!(path == Path::Fma || problem.target.is_amd(), "cannot use MFMA, which {} lacks", problem.target);
        let may_slice = path == Path::Fma && overrides.slices != Some(1) && overrides.batch.is_none_or(|n| n == 1);
        let mut tiling = if may_slice && is_skinny && !at_most(Role::K, LONG_K - 1) {
            Self::skinny(problem)
        } else if at_most(Role::M, SMALL) && at_most(Role::N, SMALL) && !at_most(Role::Batch, 1) {
            Self::small_batches(problem, path)
        } else {
            Self::general(problem, path, overrides.split_k)
        };
        tiling.apply(problem, overrides);
        tiling.check(problem.target)?;
        tiling.split_k = overrides.split_k.unwrap_or_else(|| tiling.splits_to_fill(problem));
        Ok(tiling)
    }

    /// The tile's extent in the contraction's terms.
    pub fn extent(&self, role: Role) -> u32 {
        [self.batch, self.m, self.n, self.k][role as usize]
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
    pub fn has_large_shares(&self, target: Target) -> bool {
        self.results_per_thread(target) >= 32
    }

    pub fn results_per_thread(&self, target: Target) -> i64 {
        self.shape(Tensor::Out).iter().product::<i64>() / i64::from(self.warps * target.wave_size())
    }

    fn plain(problem: &Problem, path: Path, [m, n]: [u32; 2], warps: u32) -> Self {
        let input = problem.contraction.input;
        // cp.async moves at least four bytes, and cannot widen them.
        let copies = problem.target == Target::Sm90 && input.bytes() >= 4;
        let (staging, stages) = if copies { (Staging::Async, 3) } else { (Staging::Registers, 2) };
        let k = match path {
            Path::Fma if problem.target.packed_dot(input, problem.contraction.output).is_none() => {
                clipped(problem, Role::K, 64 / input.bytes().max(4))
            }
            Path::Fma => clipped(problem, Role::K, 64 / input.bytes()),
            // No MFMA of 16x16 or 32x32 takes more than 64 bytes of K.
            Path::Mfma if m * n > 64 * 64 => 64 / input.bytes(),
            Path::Mfma => clipped(problem, Role::K, 128 / input.bytes()).max(64 / input.bytes()),
        };
        Self { path, batch: 1, m, n, k, slices: 1, split_k: 1, band: 8, warps, staging, stages }
    }

    /// The tile that takes least time if every compute unit works through its share of them.
    fn general(problem: &Problem, path: Path, split_k: Option<u32>) -> Self {
        let is_wide = problem.contraction.output.bytes() == 8;
        let largest = if is_wide || !problem.target.is_amd() { 64 * 128 } else { 128 * 128 };
        let sides = [[128, 128], [64, 128], [128, 64], [64, 64], [32, 64], [64, 32], [32, 32]];
        let (least, per_warp) = match path {
            Path::Mfma => (16, 16 * 16),
            Path::Fma => (1, 8 * problem.target.wave_size()),
        };
        let candidates = sides.into_iter().filter(|[m, n]| m * n <= largest).map(|[m, n]| {
            let sides = [clipped(problem, Role::M, m).max(least), clipped(problem, Role::N, n).max(least)];
            Self::plain(problem, path, sides, (sides[0] * sides[1] / per_warp).clamp(1, 4))
        });
        let time = |tiling: &Self| {
            let parts = u128::from(split_k.unwrap_or_else(|| tiling.splits_to_fill(problem)));
            let rounds = (tiling.tiles(problem, 1 << 14) * parts).div_ceil(problem.target.compute_units().into());
            // Products grow with the tile's area, and the traffic that feeds them with its sides.
            // An operand that lies along K costs more, since it is transposed on the way.
            let weight =
                |tensor| if tiling.staging == Staging::Async && problem.order(tensor)[0] == Role::K { 40 } else { 32 };
            let work = tiling.m * tiling.n + weight(Tensor::A) * tiling.m + weight(Tensor::B) * tiling.n;
            // A split must gain an eighth, since it makes float results vary from run to run.
            rounds * u128::from(work) * if parts > 1 { 9 } else { 8 } / parts
        };
        let best = candidates.min_by_key(time).expect("there are candidates");
        let is_plenty = best.tiles(problem, 1 << 14) >= u128::from(3 * problem.target.compute_units());
        if best.staging == Staging::Async && !is_wide && is_plenty && best.m * best.n == largest {
            // Half the warps still fill the GPU, and read a quarter less from LDS. A short step keeps the loop in the
            // instruction cache.
            return Self { warps: 2, k: best.k.min(8), stages: 4, ..best };
        }
        best
    }

    /// Whole products, several to a workgroup.
    fn small_batches(problem: &Problem, path: Path) -> Self {
        let least = if path == Path::Mfma { 16 } else { 1 };
        let [m, n] = [Role::M, Role::N].map(|role| clipped(problem, role, SMALL as u32).max(least));
        let warps = if problem.target.is_amd() { 4 } else { 2 };
        let mut tiling = Self::plain(problem, path, [m, n], warps);
        let wave = problem.target.wave_size();
        let threads_each = if path == Path::Mfma { wave } else { (m * n / 16).clamp(1, wave) };
        tiling.batch = clipped(problem, Role::Batch, warps * wave / threads_each);
        while tiling.batch * (m + n) * tiling.k * problem.contraction.input.bytes().max(4) > 32 << 10
            && tiling.batch > 4
        {
            tiling.batch /= 2;
        }
        tiling.warps = (tiling.batch * threads_each / wave).max(1);
        tiling.stages = 2;
        tiling
    }

    /// Too few results to occupy the threads, so K is spread over them, and each element of the large operand goes
    /// to one thread.
    fn skinny(problem: &Problem) -> Self {
        let (large, long) = large_operand(problem);
        let short = clipped(problem, if long == Role::M { Role::N } else { Role::M }, SKINNY as u32);
        let (wave, widest) = (problem.target.wave_size(), VECTOR_BYTES / problem.contraction.input.bytes());
        let (mut threads, k) = (256, clipped(problem, Role::K, 1 << 12));
        // What a thread takes along the long side and along K, and how many threads lie along the long side.
        let (each, depth, across) = if problem.order(large)[0] == long {
            let each = widest.min(32 / short);
            // Narrower tiles give more compute units work without a split.
            let enough = u64::from(12 * each * problem.target.compute_units());
            let across = if problem.extent(long).is_some_and(|extent| extent < enough) { 8 } else { 16 };
            (each, if short * each > 16 { 4 } else { 8 }, clipped(problem, long, across * each).div_ceil(each))
        } else {
            let depth = widest.clamp(4, 64 / short);
            let each = clipped(problem, long, 4);
            (each, depth, (clipped(problem, long, 1 << 10) / each).min(threads / (k / depth).min(wave)))
        };
        let slices = (threads / across).min(k / depth);
        threads = (slices * across).max(wave);
        let side = clipped(problem, long, each * across);
        let sides = if long == Role::M { [side, short] } else { [short, side] };
        let plain = Self::plain(problem, Path::Fma, sides, threads / wave);
        if plain.staging == Staging::Async && problem.order(large)[0] == long {
            // Copies in flight take no registers, so there can be more of them, and shorter.
            return Self { k: slices * depth.min(4), slices, stages: 6, ..plain };
        }
        Self { k: slices * depth, slices, staging: Staging::Direct, stages: 2, ..plain }
    }

    fn apply(&mut self, problem: &Problem, overrides: &Overrides) {
        if let Some([m, n, k]) = overrides.tile {
            (self.m, self.n, self.k, self.slices) = (m, n, k, self.slices.min(k));
        }
        if let Some(slices) = overrides.slices {
            self.slices = slices;
            self.batch = if slices > 1 { 1 } else { self.batch };
            self.k = if overrides.tile.is_none() { self.k.max(slices) } else { self.k };
        }
        self.batch = overrides.batch.unwrap_or(self.batch);
        self.band = overrides.band.unwrap_or(self.band);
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
        if let Some(steps) = self.steps(problem) {
            self.stages = steps.min(self.stages.into()) as u32;
        }
    }

    fn check(&self, target: Target) -> Result<()> {
        let Self { batch, k, slices, warps, stages, .. } = *self;
        require!(batch == 1 || slices == 1, "cannot have both batch={batch} and slices={slices}; one must be 1");
        require!(slices <= k, "cannot cut a tile's K of {k} into {slices} slices");
        require!(slices == 1 || self.path == Path::Fma, "can have slices={slices} only with dot=fma");
        require!(self.staging != Staging::Async || target == Target::Sm90, "can have staging=async only on sm_90");
        let most = if self.staging == Staging::Async { MAX_STAGES } else { 2 };
        require!(stages <= most, "can have at most {most} stages with this staging, not {stages}");
        let threads = warps * target.wave_size();
        if threads > Target::MAX_THREADS {
            let most = Target::MAX_THREADS / target.wave_size();
            return Err(Error::limit(format!("was given {warps} warps, but {target} allows {most}")));
        }
        let elements = |tensor| self.shape(tensor).iter().product::<i64>() as u64;
        let largest = [Tensor::A, Tensor::B, Tensor::Out].map(elements).into_iter().max().unwrap_or(0);
        if largest > MAX_ELEMENTS_PER_THREAD * u64::from(threads) {
            return Err(Error::limit(format!(
                "has a tile of {largest} elements on {threads} threads, and a thread takes at most \
                 {MAX_ELEMENTS_PER_THREAD}; use a smaller tile or more warps"
            )));
        }
        Ok(())
    }

    /// The tiles of the output, with `guess` for each dynamic extent.
    fn tiles(&self, problem: &Problem, guess: u64) -> u128 {
        let count = |role: Role| {
            let tiles = problem.extent(role).unwrap_or(guess).div_ceil(self.extent(role).into());
            u128::from(tiles) * u128::from(problem.size(&problem.group(role).outer).unwrap_or(guess))
        };
        ROLES[..3].iter().fold(1, |tiles, &role| (tiles * count(role)).min(u32::MAX.into()))
    }

    fn steps(&self, problem: &Problem) -> Option<u64> {
        Some(problem.extent(Role::K)?.div_ceil(self.k.into()) * problem.size(&problem.group(Role::K).outer)?)
    }

    /// Into how many parts to cut K. Zeroing the output and adding into it pay only if each part stays long.
    fn splits_to_fill(&self, problem: &Problem) -> u32 {
        let parts = |workgroups_each: u32, least_k: u32| {
            let wanted = u128::from(workgroups_each * problem.target.compute_units()) / self.tiles(problem, 1 << 30);
            let possible = self.steps(problem).map_or(1, |steps| steps / u64::from((least_k / self.k).max(4)));
            wanted.min(possible.into()).max(1) as u32
        };
        // Several workgroups on a compute unit hide each other's latency. A sliced one has enough loads in flight alone.
        parts(1, 512).max(if self.slices == 1 { parts(4, 2048) } else { 1 })
    }
}

/// The operand with more rows or columns, and that role.
pub fn large_operand(problem: &Problem) -> (Tensor, Role) {
    let extent = |role| problem.extent(role).unwrap_or(u64::MAX);
    if extent(Role::M) > extent(Role::N) { (Tensor::A, Role::M) } else { (Tensor::B, Role::N) }
}

/// `wanted`, or the least power of two that covers the role.
fn clipped(problem: &Problem, role: Role, wanted: u32) -> u32 {
    problem.extent(role).map_or(wanted, |extent| extent.next_power_of_two().min(wanted.into()) as u32)
}

impl std::fmt::Display for Tiling {
    /// As the flags that would choose it.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { batch, m, n, k, slices, split_k, band, warps, stages, .. } = *self;
        let [path, staging] = [format!("{:?}", self.path), format!("{:?}", self.staging)].map(|w| w.to_lowercase());
        write!(
            f,
            "--dot {path} --tile {m}x{n}x{k} --batch {batch} --slices {slices} --split-k {split_k} --band {band} \
             --warps {warps} --staging {staging} --stages {stages}"
        )
    }
}
