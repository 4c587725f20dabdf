//! How long a contraction takes with a producer of bulk copies beside the dots of warp groups.
//!
//! Hundreds of such tilings lie within a few percent of each other, which is closer than the model of all kernels can tell. A step
//! takes as long as the slowest of its dots, its copies, and its share of a copy's latency. The weights are in cycles, and
//! `docs/performance.md` says how they were fitted.

use super::problem::{Problem, Tensor};
use super::strips::Strip;
use super::tiling::Tiling;
use dotile_analysis::shared::{most_store_bytes, stages_that_fit};
use dotile_ir::{GroupDotPlan, Role};
use dotile_layout::NvmmaShared;
use dotile_target::SECTOR_BYTES;

/// For each cycle of the tensor cores at their peak, and for each of shared memory in which a dot reads it.
const DOT: f64 = 0.784;
const READ: f64 = 0.784;
const INSTRUCTION: f64 = 7.73;
/// The GPU lacks the power for its peak. Dots take this much longer while all compute units are busy, this much more for each
/// cycle in a long kernel, and a kernel is long from this many cycles on.
const POWER: [f64; 3] = [0.163, 0.359, 720000.0];
/// For each line that a workgroup receives.
const RECEIVED_LINE: f64 = 0.936;
/// For each row of a box that it asks for, while all compute units do: if rows start on lines, on sectors, and within sectors.
const REQUESTED_ROW: [f64; 3] = [0.889, 1.95, 2.61];
/// What it saves for a row that its neighbours ask for too, and what an operand that they do not share adds to memory's work.
const NEIGHBOURS: [f64; 2] = [0.177, 0.172];
/// For each line outside the tensor: in the last tile of several, and more if that is the only one.
const MISSING_LINE: [f64; 2] = [0.775, 1.14];
/// From the release of a stage until it is full again, and the share of a step for which it stays in use.
const LATENCY: f64 = 2100.0;
const HELD_SHARE: f64 = 0.15;
/// For each KiB of a tile's result: always, if rows straddle lines, if it is transposed, if it waits for a buffer, and at the end.
const STORE: [f64; 5] = [34.0, 16.1, 16.8, 18.7, 53.0];
/// What a cluster adds to the kernel, and to each step.
const CLUSTER: [f64; 2] = [1300.0, 47.0];
/// What the kernels that zero and round the output add to a split, in all and for each of its elements.
const SPLIT: [f64; 2] = [6500.0, 0.0042];
/// What a byte costs of its time at the memory's rate, if it is read and if it is written, and the cycles until memory is busy.
const MEMORY: [f64; 3] = [0.982, 0.665, 1500.0];
/// The exponents of the norms that join the times within a step, and the workgroups' time with memory's.
const OVERLAP: [f64; 2] = [12.0, 2.5];

const LINE: u32 = NvmmaShared::LINE_BYTES;

pub struct BulkModel<'p> {
    problem: &'p Problem,
    products_per_cycle: f64,
    /// Of each tensor: the role along its rows, and a power of two, up to a line, that divides their bytes.
    rows: [(Role, u32); 3],
    /// The elements of each tensor.
    sizes: [f64; 3],
}

impl<'p> BulkModel<'p> {
    /// The problem must be static.
    pub fn new(problem: &'p Problem) -> Option<Self> {
        let row = |tensor| {
            let role = problem.order(tensor)[0];
            (role, grain(problem.extent(role).unwrap_or(1) * u64::from(problem.element(tensor).bytes())))
        };
        let size = |tensor| problem.size(&problem.stored(tensor)).unwrap_or(1) as f64;
        let products_per_cycle = problem.products_per_cycle()?;
        Some(Self { problem, products_per_cycle, rows: Tensor::ALL.map(row), sizes: Tensor::ALL.map(size) })
    }

    /// Without what every launch takes.
    pub fn cycles(&self, tiling: &Tiling) -> f64 {
        let (problem, is_cluster) = (self.problem, f64::from(tiling.cluster_size() > 1));
        let (tiles, units) =
            (tiling.tiles(problem, 1) as f64 * f64::from(tiling.split_k), f64::from(problem.target.compute_units));
        let together = tiles.min(tiling.compute_units(problem).into());
        let (rounds, steps) =
            ((tiles / together).ceil(), tiling.steps(problem).unwrap_or(1).div_ceil(tiling.split_k.into()) as f64);
        let ((stages, waiting_bytes), dots, [receiving, asking]) =
            (self.stages(tiling, rounds > 1.0), self.dots(tiling), self.copies(tiling, rounds));

        let (stored, (role, pitch)) = (problem.element(Tensor::Out).bytes(), self.rows[Tensor::Out as usize]);
        let straddled = 1.0 - f64::from(pitch.min(grain(u64::from(tiling.extent(role) * stored)))) / f64::from(LINE);
        let result = f64::from(tiling.m) * f64::from(tiling.n) * f64::from(stored) / 1024.0;
        let store = result * (STORE[0] + STORE[1] * straddled + STORE[2] * f64::from(tiling.is_transposed))
            + STORE[3] * waiting_bytes as f64 / 1024.0;
        let round = |workgroups: f64| {
            let dots = dots * (1.0 + POWER[0] * workgroups / units);
            let refill = (LATENCY + HELD_SHARE * dots) / (f64::from(stages) - 1.0).max(0.5);
            steps
                * (norm(OVERLAP[0], [dots, receiving + asking * workgroups / units, refill]) + is_cluster * CLUSTER[1])
                + store
        };
        let own = (rounds - 1.0) * round(together) + round(tiles - (rounds - 1.0) * together);
        let running = norm(OVERLAP[1], [own, self.memory(tiling)]) + result * STORE[4];
        let throttled = (running / POWER[2]).min(1.0) * POWER[1] * tiles / units * steps * self.peak(tiling);
        let split = if tiling.split_k > 1 { SPLIT[0] + SPLIT[1] * self.sizes[Tensor::Out as usize] } else { 0.0 };
        running + throttled + is_cluster * CLUSTER[0] + split
    }

    /// Of the whole kernel.
    fn memory(&self, tiling: &Tiling) -> f64 {
        let bytes = |tensor: Tensor| self.sizes[tensor as usize] * f64::from(self.problem.element(tensor).bytes());
        let read = |tensor: Tensor| {
            let (peers, readers, are_neighbours) = self.readers(tiling, tensor);
            bytes(tensor) * (1.0 + NEIGHBOURS[1] * f64::from(!are_neighbours) * (1.0 - peers / readers))
        };
        let (all, rates) = (
            MEMORY[0] * (read(Tensor::A) + read(Tensor::B)) + MEMORY[1] * bytes(Tensor::Out),
            &self.problem.target.rates,
        );
        all * rates.clock / rates.memory_bandwidth + MEMORY[2]
    }

    /// The workgroups that read one tile of an operand: in a cluster, in all, and whether they follow one another.
    fn readers(&self, tiling: &Tiling, operand: Tensor) -> (f64, f64, bool) {
        let [along, across] = if operand == Tensor::A { [Role::M, Role::N] } else { [Role::N, Role::M] };
        let ([others, readers], peers) =
            ([along, across].map(|role| tiling.tiles_along(self.problem, role, 1)), tiling.peers_along(across));
        (peers.into(), readers as f64, tiling.band_of == across || others == tiling.peers_along(along).into())
    }

    /// Of one step, at the tensor cores' peak.
    fn peak(&self, tiling: &Tiling) -> f64 {
        f64::from(tiling.m) * f64::from(tiling.n) * f64::from(tiling.k) / self.products_per_cycle
    }

    /// Of one step. Each instruction reads its part of both factors, so a wide one is the cheapest.
    fn dots(&self, tiling: &Tiling) -> f64 {
        let ([along_rows, along_columns], bytes) = (tiling.result_roles(), self.problem.contraction.input.bytes());
        let [rows, columns, k] = [along_rows, along_columns, Role::K].map(|role| f64::from(tiling.extent(role)));
        let right = if tiling.is_transposed { Tensor::A } else { Tensor::B };
        // Strips make one instruction if their buffers have the same pattern.
        let strips = tiling.strips(right);
        let wide = match self.rows[right as usize].0 {
            Role::K if tiling.k.saturating_mul(bytes) <= LINE => strips.len(),
            Role::K => 0,
            _ => strips.iter().filter(|strip| strip.extent * bytes >= LINE).count(),
        };
        let [instruction_rows, depth] = [GroupDotPlan::ROWS, GroupDotPlan::DEPTH_BYTES].map(f64::from);
        let chains = (rows / instruction_rows).max(1.0) * k * f64::from(bytes) / depth;
        let each = (strips.len() - wide.saturating_sub(1)) as f64;
        let reads =
            chains * (each * instruction_rows + columns) * depth / f64::from(self.problem.target.lds.row_bytes());
        (DOT * self.peak(tiling)).max(READ * reads) + INSTRUCTION * chains * each
    }

    /// Of one step: to take the tiles in, and to ask for them while all compute units do. Peers share the asking.
    fn copies(&self, tiling: &Tiling, rounds: f64) -> [f64; 2] {
        let (problem, bytes, k) = (self.problem, self.problem.contraction.input.bytes(), f64::from(tiling.k));
        let (lines, mut receiving, mut asking) = (k * f64::from(bytes) / f64::from(LINE), 0.0, 0.0);
        for (tensor, role) in [(Tensor::A, Role::M), (Tensor::B, Role::N)] {
            let ((along, pitch), side) = (self.rows[tensor as usize], f64::from(tiling.extent(role)));
            let (extent, (peers, readers, are_neighbours)) =
                (problem.extent(role).unwrap_or(1) as f64, self.readers(tiling, tensor));
            let (rows, grain) = if along == Role::K {
                (side.min(extent) * lines, pitch)
            } else {
                let boxes: u32 = tiling.strips(tensor).iter().map(|strip| (strip.extent * bytes).div_ceil(LINE)).sum();
                (k * f64::from(boxes), pitch.min(grain(u64::from(tiling.extent(role) * bytes))))
            };
            let shared = f64::from(are_neighbours) * (1.0 - peers / readers.min(tiling.band.into())).max(0.0);
            let each =
                REQUESTED_ROW[usize::from(grain < LINE) + usize::from(grain < SECTOR_BYTES)] - NEIGHBOURS[0] * shared;
            let spanned = f64::from(tiling.peers_along(role));
            let tiles = (extent / side / spanned).ceil() * spanned;
            let in_last = (tiles * side - extent).min(side) / tiles.min(rounds);
            let in_only = if along == Role::K { (side - extent).max(0.0) } else { 0.0 };
            receiving +=
                lines * (RECEIVED_LINE * side + (MISSING_LINE[0] * in_last + MISSING_LINE[1] * in_only) / peers);
            asking += rows * each / peers;
        }
        [receiving, asking]
    }

    /// The stages, and the bytes of a result that must wait for a buffer. A kernel that goes on to another tile keeps such buffers.
    fn stages(&self, tiling: &Tiling, has_store_buffers: bool) -> (u32, u64) {
        let [input, stored] = [Tensor::A, Tensor::Out].map(|tensor| u64::from(self.problem.element(tensor).bytes()));
        let (stage, rows) =
            (u64::from(tiling.m + tiling.n) * u64::from(tiling.k) * input, tiling.extent(tiling.result_roles()[0]));
        let kept = |most: u64| {
            let buffer = |strip: Strip| (u64::from(rows) * u64::from(strip.extent) * stored).min(most);
            tiling.strips(Tensor::Out).into_iter().filter(|_| has_store_buffers).map(buffer).sum::<u64>()
        };
        let stages = |most| stages_that_fit(stage, kept(most), 1, self.problem.target).min(tiling.stages);
        let most = most_store_bytes(stages);
        (stages(most), kept(u64::MAX) - kept(most))
    }
}

/// The largest power of two, up to a line, that divides `bytes`.
fn grain(bytes: u64) -> u32 {
    1 << bytes.trailing_zeros().min(LINE.ilog2())
}

fn norm<const N: usize>(exponent: f64, times: [f64; N]) -> f64 {
    times.iter().map(|time| time.powf(exponent)).sum::<f64>().powf(exponent.recip())
}
