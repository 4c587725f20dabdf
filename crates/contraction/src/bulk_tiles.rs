//! The tiles of a contraction whose operands come by bulk copies, and go to the dots of warp groups.

use super::blocking::Blocking;
use super::bulk_time::BulkModel;
use super::options::{LEAST_MATRIX_SIDE, Overrides, Path, Staging};
use super::problem::{Problem, Tensor};
use super::tiling::{BAND, Tiling};
use dotile_analysis::shared::MOST_STAGES;
use dotile_ir::{GroupDotPlan, Result, Role, require};
use dotile_layout::NvmmaShared;

/// The rows of the dots. One instruction has the first.
const ROWS: [u32; 3] = [GroupDotPlan::ROWS, 128, 256];
/// What the registers of one warp group hold of a tile of several instructions' rows, and what those of two do.
const MOST_FOR_ONE_GROUP: u32 = 128 * 128;
const MOST_RESULTS: u32 = 256 * 160;
/// A step takes this many lines of each row. More than one pays only in a small tile, which has this many bytes in a stage.
const STEP_LINES: [u32; 3] = [1, 2, 4];
const MOST_LONG_STAGE_BYTES: u32 = 48 << 10;
/// Larger clusters gain little, and leave more compute units idle.
const CLUSTERS: [[u32; 2]; 6] = [[1, 1], [2, 1], [1, 2], [2, 2], [4, 1], [1, 4]];
/// The simulator can check no larger cluster. The producers count too.
const MOST_CLUSTER_WARPS: u32 = 32;
/// What each part of a split keeps of K.
const LEAST_PART: u64 = 512;

impl Tiling {
    /// The fastest that keeps to the user's choices. `None` if the operands cannot come so.
    pub(super) fn for_bulk_copies(problem: &Problem, overrides: &Overrides) -> Option<Self> {
        // Only 16-bit elements can be transposed as they are read.
        let is_readable = |tensor| problem.contraction.input.bytes() == 2 || problem.order(tensor)[0] == Role::K;
        (problem.has_tensor_maps && problem.is_static() && Tensor::OPERANDS.into_iter().all(is_readable))
            .then_some(())?;
        let model = BulkModel::new(problem)?;
        let tiles = overrides.tile.map_or_else(|| tiles(problem), |given| vec![given]);
        let mut timed = vec![];
        for alone in tiles.into_iter().map(|tile| Self::of_tile(problem, tile)) {
            let fits = |cluster: &[u32; 2]| {
                cluster[0] * cluster[1] * (alone.warps + GroupDotPlan::WARPS) <= MOST_CLUSTER_WARPS
                    && [Role::M, Role::N]
                        .iter()
                        .zip(cluster)
                        .all(|(&role, &peers)| alone.tiles_along(problem, role, 1) >= peers.into())
            };
            for cluster in
                overrides.cluster.map_or_else(|| CLUSTERS.into_iter().filter(fits).collect(), |given| vec![given])
            {
                let whole = Self { cluster, ..alone };
                // Clusters do best if their neighbours share what their own workgroups do.
                let along_cluster = [Role::M, Role::N]
                    .into_iter()
                    .find(|&role| whole.cluster_size() > 1 && whole.peers_along(role) == whole.cluster_size());
                for split_k in
                    overrides.split_k.map_or_else(|| vec![1, whole.parts_to_fill(problem)], |given| vec![given])
                {
                    let orders = [Role::M, Role::N]
                        .into_iter()
                        .filter(|&own| overrides.band_of.or(along_cluster).is_none_or(|given| given == own));
                    timed.extend(
                        orders.map(|band_of| Self { split_k, band_of, ..whole }).map(|own| (model.cycles(&own), own)),
                    );
                }
            }
        }
        timed.sort_by(|own, other| own.0.total_cmp(&other.0));
        let is_possible =
            |tiling: &Self| tiling.has_bulk_loads(problem) && (!tiling.has_strips() || tiling.can_have_strips(problem));
        timed.into_iter().map(|(_, tiling)| tiling).find(is_possible)
    }

    fn can_have_strips(&self, problem: &Problem) -> bool {
        Tensor::ALL.into_iter().all(|tensor| !Blocking::of(problem, self, tensor).is_empty())
    }

    pub(super) fn check_strips(&self, problem: &Problem) -> Result<()> {
        require!(
            !self.has_strips() || self.can_have_strips(problem),
            "can have a tile of {}x{} only with dot=mma, tensor-maps=true, static sizes and aligned rows; use powers of two",
            self.m,
            self.n
        );
        Ok(())
    }

    /// Only the hardware's masking lets a cluster reach past the last tile.
    pub(super) fn check_cluster(&self, problem: &Problem) -> Result<()> {
        let ([rows, columns], most) =
            (self.cluster, 1 << problem.target.features.units_in_clusters.len().saturating_sub(1));
        require!(
            self.cluster_size() <= most,
            "cannot have cluster={rows}x{columns}, since {} allows a size of {most}",
            problem.target
        );
        require!(
            self.cluster_size() == 1 || self.has_bulk_loads(problem),
            "can have cluster={rows}x{columns} only with dot=mma, tensor-maps=true, static sizes and aligned rows"
        );
        Ok(())
    }

    pub(super) fn has_bulk_loads(&self, problem: &Problem) -> bool {
        Tensor::OPERANDS.into_iter().all(|tensor| !Blocking::of(problem, self, tensor).is_empty())
    }

    fn of_tile(problem: &Problem, [m, n, k]: [u32; 3]) -> Self {
        let is_transposed = !m.is_power_of_two() || m < ROWS[0] && n >= ROWS[0] && n.is_power_of_two();
        // Partial sums of 8-bit floats take twice the registers.
        let results = m.saturating_mul(n).saturating_mul(1 + u32::from(problem.contraction.input.is_fp8()));
        let groups = if results > MOST_FOR_ONE_GROUP && [m, n][usize::from(is_transposed)] > ROWS[0] { 2 } else { 1 };
        let (path, warps, staging) = (Path::Mma, groups * GroupDotPlan::WARPS, Staging::Async);
        Self {
            path,
            batch: 1,
            m,
            n,
            k,
            is_transposed,
            slices: 1,
            split_k: 1,
            band: BAND,
            band_of: Role::M,
            cluster: [1, 1],
            warps,
            staging,
            // The middle end takes as many as fit.
            stages: MOST_STAGES,
        }
    }

    fn parts_to_fill(&self, problem: &Problem) -> u32 {
        let possible = self.steps(problem).map_or(1, |steps| steps * u64::from(self.k) / LEAST_PART);
        let wanted = u128::from(self.compute_units(problem)) / self.tiles(problem, 1);
        if problem.contraction.stored == problem.contraction.output {
            wanted.min(possible.into()).max(1) as u32
        } else {
            1
        }
    }
}

/// M, N and K of each tile that is worth a look.
fn tiles(problem: &Problem) -> Vec<[u32; 3]> {
    let (input, extent) = (problem.contraction.input, |role| problem.extent(role).unwrap_or(1));
    let covers_less = |side: u32, step: u32, role| side == step || u64::from(side - step) < extent(role);
    let mut all = vec![];
    for [along_rows, along_columns] in [[Role::M, Role::N], [Role::N, Role::M]] {
        let rows = ROWS.into_iter().filter(|&rows| rows == ROWS[0] || covers_less(rows, rows / 2, along_rows));
        let columns = (LEAST_MATRIX_SIDE..=GroupDotPlan::MOST_COLUMNS).step_by(LEAST_MATRIX_SIDE as usize);
        for (rows, columns) in rows.flat_map(|rows| columns.clone().map(move |columns| (rows, columns))) {
            let is_whole = columns.is_power_of_two();
            let is_useful = covers_less(columns, if is_whole { columns / 2 } else { LEAST_MATRIX_SIDE }, along_columns)
                || columns == LEAST_MATRIX_SIDE;
            // The narrowest strip costs more than it saves in a tall tile, and where its rows lie along it.
            let right = if along_columns == Role::N { Tensor::B } else { Tensor::A };
            let is_coarse = rows == ROWS[2] || problem.order(right)[0] != Role::K;
            let is_useful = is_useful && (is_whole || !is_coarse || columns.is_multiple_of(2 * LEAST_MATRIX_SIDE));
            // The dots of strips cannot share partial sums.
            let fits = if input.is_fp8() {
                is_whole && rows * columns <= MOST_FOR_ONE_GROUP
            } else {
                rows * columns <= MOST_RESULTS
            };
            let is_new = along_rows == Role::M || !is_whole || extent(Role::M) < ROWS[0].into() && columns < ROWS[0];
            let steps = STEP_LINES.into_iter().map(|lines| (lines, lines * NvmmaShared::LINE_BYTES)).filter(
                |&(lines, bytes)| {
                    lines == 1
                        || (rows + columns) * bytes <= MOST_LONG_STAGE_BYTES
                            && u64::from(bytes / input.bytes() / 2) < extent(Role::K)
                },
            );
            let [m, n] = if along_rows == Role::M { [rows, columns] } else { [columns, rows] };
            all.extend(steps.filter(|_| is_useful && fits && is_new).map(|(_, bytes)| [m, n, bytes / input.bytes()]));
        }
    }
    all
}
