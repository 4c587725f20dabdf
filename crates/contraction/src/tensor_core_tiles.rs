//! The tiles of a contraction on tensor cores, or with WMMA.

use super::options::{LEAST_MATRIX_SIDE, Overrides, Path, Staging};
use super::problem::Problem;
use super::tiling::{BAND, Tiling, clipped, large_operand};
use dotile_ir::{GroupDotPlan, Role};

/// M, N, the bytes of K in a step and the warps, from the largest. 128 bytes are one row of the widest swizzle.
const TILES: [[u32; 4]; 9] = [
    [128, 256, 128, 8],
    [256, 128, 128, 8],
    [128, 128, 128, 8],
    [64, 128, 128, 4],
    [128, 64, 128, 4],
    [64, 64, 128, 4],
    [64, 64, 256, 4],
    [64, 32, 128, 4],
    [64, 32, 256, 4],
];
/// A tile with few rows or columns streams, and always takes the longer step.
const STREAMING_STEP_BYTES: u32 = 256;
/// The middle end takes fewer if they do not fit.
const STAGES: u32 = 4;
/// From this size on, a tile has a compute unit to itself, so only a producer that runs on can hide the start of the next.
const PERSISTENT_TILE: u32 = 128 * 128;

impl Tiling {
    /// Whether the target has matrix instructions for the product, and the user has left their choice to the middle end.
    pub fn suits_tensor_cores(problem: &Problem, overrides: &Overrides) -> bool {
        let is_open = overrides.path.is_none() && !overrides.fixes_layouts();
        let has_instructions = match problem.target.mfma_version() {
            Some(_) => overrides.slices.is_none(),
            None => problem.target.matrix_unit.is_some() && problem.contraction.input.bytes() <= 2,
        };
        // Bulk copies stream a large operand faster than threads do, however little of the dots is of use.
        let streams = || {
            problem.extent(large_operand(problem).1) >= Some(GroupDotPlan::ROWS.into())
                && Self::for_bulk_copies(problem, overrides).is_some()
        };
        is_open && has_instructions && (!Self::is_skinny(problem) || streams())
    }

    pub(super) fn for_tensor_cores(problem: &Problem, split_k: Option<u32>) -> Self {
        let (target, contraction) = (problem.target, &problem.contraction);
        // Partial sums of 8-bit floats, and 8-byte sums, take twice the registers.
        let largest =
            if contraction.input.is_fp8() || contraction.output.bytes() == 8 { PERSISTENT_TILE } else { u32::MAX };
        let (staging, stages) =
            if target.tuning.copy_pipeline.is_some() { (Staging::Async, STAGES) } else { (Staging::Registers, 2) };
        let candidates = TILES.into_iter().filter(|[m, n, ..]| m * n <= largest).map(|[rows, columns, step, warps]| {
            let [m, n] = [(Role::M, rows), (Role::N, columns)]
                .map(|(role, side)| clipped(problem, role, side).max(LEAST_MATRIX_SIDE));
            let step =
                if m.min(n) == LEAST_MATRIX_SIDE { STREAMING_STEP_BYTES } else { step } / contraction.input.bytes();
            let (k, warps) = (
                clipped(problem, Role::K, step).max(2 * LEAST_MATRIX_SIDE / contraction.input.bytes()),
                if m * n < PERSISTENT_TILE { target.registers.simds } else { warps },
            );
            Self {
                path: Path::Mma,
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
        });
        Self::fastest(problem, candidates.flat_map(|tiling| tiling.splits(problem, split_k)))
    }

    /// The workgroups and the tiles, if each workgroup takes tiles until none is left.
    pub fn persistence(&self, problem: &Problem) -> Option<[u32; 2]> {
        let has_producer = self.path == Path::Mma && problem.target.features.async_units && self.batch == 1;
        let is_alone = self.m.saturating_mul(self.n) >= PERSISTENT_TILE || self.has_bulk_loads(problem);
        let tiles =
            u32::try_from(self.tiles(problem, 1) * u128::from(self.split_k)).ok().filter(|&tiles| tiles < 1 << 30)?;
        (problem.is_static() && has_producer && is_alone).then(|| [tiles.min(self.compute_units(problem)), tiles])
    }

    /// Those that its clusters can fill at once.
    pub(super) fn compute_units(&self, problem: &Problem) -> u32 {
        let units = problem.target.features.units_in_clusters.get(self.cluster_size().ilog2() as usize);
        units.copied().unwrap_or(self.cluster_size())
    }
}
