//! What one K tile costs a thread under each plan, in instructions weighted by the time that they keep memory busy.

use super::plan::Axis::{self, Batch, K, M, N};
use super::plan::{Counts, Plan};
use super::source::{Memory, Source};
use crate::small_dots::VECTOR_BYTES;
use dotile_analysis::Alignment;
use dotile_ir::{CheckedDot, DotPath, ModuleInfo, Type};

const CACHE_LINE_BYTES: u32 = 128;
/// The two barriers round a tile in shared memory, with their waits.
const BARRIERS: f32 = 12.0;
/// The iterations over which work that leaves a loop is assumed to be spread.
const TRIPS: f32 = 16.0;
/// The registers that a plan may take without charge, beyond those that fetching the tiles takes in any case.
const FREE_REGISTERS: f32 = 96.0;
/// The registers of a staged operand that are live at once, when refinement can cut it along K.
const CHUNK_REGISTERS: f32 = 32.0;
/// The share of the present cost that a plan must get below.
const WORTHWHILE: f32 = 0.9;

/// All that the choice of a plan depends on.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub extents: Counts,
    pub sources: [Source; 2],
    pub info: ModuleInfo,
    types: [Type; 3],
    present: Plan,
    input_bytes: u32,
    sum_bytes: u32,
    /// The k that one instruction takes.
    step: u32,
    /// Whether one instruction updates two sums.
    is_paired: bool,
}

impl Problem {
    pub fn of(dot: &CheckedDot, info: ModuleInfo, alignment: &Alignment) -> Option<Self> {
        let DotPath::Fma(layout) = &dot.path else { return None };
        // Partial sums of a narrower type than the dot computes in would round more often than it does.
        let (input, sum) = dot.fma_types(info.target).ok().filter(|&(_, sum)| sum == dot.c.scalar)?;
        let source =
            |operand: usize| Source::of(dot.op.operand(operand), &Axis::OPERANDS[operand][3 - dot.rank()..], alignment);
        let sources = [source(0)?, source(1)?];
        let step = dot.packed_dot(info.target).map_or(1, |packed| packed.step);
        let present = Plan {
            lanes: Counts::of_result(&layout.threads_per_warp, 1),
            warps: Counts::of_result(&layout.warps_per_cta, 1),
            runs: Counts::of_result(&layout.size_per_thread, dot.k),
            fastest: [Batch, M, N][layout.order[0] + 3 - dot.rank()],
            pairs_k: false,
            is_direct: sources.map(|source| !source.is_staged),
            keeps_layout: true,
        };
        Some(Self {
            extents: Counts([dot.batch, dot.m, dot.n, dot.k]),
            sources,
            info,
            types: [&dot.a, &dot.b, &dot.c].map(|tensor| tensor.value.ty()),
            present,
            input_bytes: input.bytes(),
            sum_bytes: sum.bytes(),
            step,
            is_paired: step == 1 && info.target.has_packed_fma(sum),
        })
    }

    /// The cheapest plan, if it is worth a change; or the cheapest with K split over `slices` threads.
    pub fn best_plan(&self, is_in_loop: bool, slices: Option<u32>) -> Option<Plan> {
        let streamed = self.streamed_operand();
        let must_change = slices.is_some() || streamed.is_some_and(|operand| self.sources[operand].is_staged);
        let mut best =
            (if must_change { f32::INFINITY } else { WORTHWHILE * self.cost(&self.present, is_in_loop) }, None);
        let mut consider = |plan: Plan| {
            let cost = self.cost(&plan, is_in_loop);
            if cost < best.0 && slices.map_or_else(|| self.sum_fits(&plan), |slices| slices == plan.threads(K)) {
                best = (cost, Some(plan));
            }
        };
        let ways = [[true, true], [false, true], [true, false], [false, false]].into_iter().filter(|is_direct| {
            self.sources
                .iter()
                .zip(is_direct)
                .all(|(it, &direct)| if direct { it.memory.is_some() } else { it.is_staged })
        });
        let ways: Vec<[bool; 2]> = ways.filter(|is_direct| streamed.is_none_or(|operand| is_direct[operand])).collect();
        ways.iter().for_each(|&is_direct| consider(Plan { is_direct, ..self.present }));

        let mut room = self.extents;
        room[K] = slices.unwrap_or(u32::MAX).min(room[K] / self.step);
        let work = Axis::ALL.iter().fold(1, |work: u32, &axis| work.saturating_mul(room[axis]));
        // Copies are wasted work, but up to half the threads may idle if that makes the others' loads wider.
        let spare = 2 * (self.info.threads() / work).max(1);
        for lanes in Counts::spreads(self.info.target.wave_size(), room, spare) {
            let left = Counts::from_fn(|axis| (room[axis] / lanes[axis]).max(1));
            // Slices are the low part of the batch dimension, so no lane may step through the batch before them.
            let is_expressible = |warps: &Counts| warps[K] == 1 || lanes[Batch] == 1;
            for warps in Counts::spreads(self.info.warps, left, spare).into_iter().filter(is_expressible) {
                for &is_direct in &ways {
                    let plan = self.plan(lanes, warps, is_direct);
                    consider(plan);
                    if self.is_paired && plan.runs[K] > 1 {
                        consider(Plan { pairs_k: true, fastest: K, ..plan });
                    }
                }
            }
        }
        best.1.filter(|&plan| plan != self.present)
    }

    /// The big operand of a skinny dot, which is used too few times for staging to pay, and would fill LDS.
    fn streamed_operand(&self) -> Option<usize> {
        let is_skinny =
            |thin: Axis, wide: Axis| self.extents[thin] <= 8 && self.extents[wide] >= 8 * self.extents[thin];
        [is_skinny(N, M), is_skinny(M, N)]
            .iter()
            .position(|&is_big| is_big)
            .filter(|&it| self.sources[it].memory.is_some())
    }

    /// Gives threads runs as long as one access, in the order of the larger operand that they load themselves.
    fn plan(&self, lanes: Counts, warps: Counts, is_direct: [bool; 2]) -> Plan {
        let mut plan = Plan { lanes, warps, is_direct, fastest: N, keeps_layout: false, ..self.present };
        let mut widths = Counts([VECTOR_BYTES / self.input_bytes; 4]);
        for operand in if self.extents[M] <= self.extents[N] { [0, 1] } else { [1, 0] } {
            if let Some(memory) = self.sources[operand].memory.filter(|_| is_direct[operand]) {
                widths[memory.contiguous] = memory.width;
                plan.fastest = memory.contiguous;
            }
        }
        let share = self.share(&plan);
        plan.runs = Counts::from_fn(|axis| if axis == Batch { 1 } else { widths[axis].min(share[axis]) });
        plan
    }

    /// How much of each axis a thread has.
    fn share(&self, plan: &Plan) -> Counts {
        let run = |axis| if plan.keeps_layout { plan.runs[axis].min(self.extents[axis]) } else { 1 };
        Counts::from_fn(|axis| (self.extents[axis] / plan.threads(axis)).max(run(axis)))
    }

    /// Whether gathering the result takes no more shared memory than an operand does.
    fn sum_fits(&self, plan: &Plan) -> bool {
        let bytes = |axes: &[Axis], element: u32| u64::from(self.extents.product(axes)) * u64::from(element);
        let largest = [0, 1].map(|operand| bytes(&Axis::OPERANDS[operand], self.sources[operand].staged_bytes));
        let needed = bytes(&[Batch, M, N], self.sum_bytes * plan.warps[K]);
        plan.keeps_layout || self.info.warps == 1 || needed <= largest[0].max(largest[1])
    }

    fn cost(&self, plan: &Plan, is_in_loop: bool) -> f32 {
        let share = self.share(plan);
        let sums = (share.product(&[Batch, M, N]) * plan.slices_in_thread()) as f32;
        // The axis along which neighbours must share a register or a pair of them, and how many.
        let grouping = if self.step > 1 {
            Some((K, self.step))
        } else if plan.pairs_k {
            Some((K, 2))
        } else {
            let has_pairs =
                |counts: Counts| [plan.fastest, N, M, Batch].into_iter().find(|&it| it != K && counts[it] > 1);
            has_pairs(plan.runs).or(has_pairs(share)).filter(|_| self.is_paired).map(|axis| (axis, 2))
        };
        let products = share.product(&[Batch, M, N]) as f32 * share[K] as f32;
        let mut cost = products / grouping.map_or(1, |(_, count)| count) as f32;
        let mut registers = sums * self.sum_bytes as f32 / 4.0;
        for operand in [0, 1] {
            let (axes, source) = (&Axis::OPERANDS[operand], &self.sources[operand]);
            let grouping = grouping.filter(|(axis, _)| axes.contains(axis));
            let elements = share.product(axes) as f32;
            let fetched =
                source.memory.map_or((self.extents.product(axes) / self.info.threads()).max(1), |it| it.fetched);
            let held = elements * source.staged_bytes as f32 / 4.0;
            match source.memory.filter(|_| plan.is_direct[operand]) {
                Some(memory) => {
                    cost += self.direct(plan, axes, memory, grouping) * elements;
                    registers += held - (fetched * source.staged_bytes) as f32 / 4.0;
                }
                None => {
                    cost += self.staged(plan, axes, source, grouping, fetched, elements);
                    registers += if plan.slices() > 1 { held } else { held.min(CHUNK_REGISTERS) };
                }
            }
        }
        if plan.is_direct != [true, true] {
            cost += if self.info.warps > 1 { BARRIERS } else { BARRIERS / 3.0 };
        }
        if !plan.keeps_layout {
            let exchanges = 1 + plan.lanes[K].ilog2() + plan.warps[K].ilog2();
            let once = 3.0 * sums * exchanges as f32 + if self.info.warps > 1 { BARRIERS } else { 0.0 };
            cost += if is_in_loop { once / TRIPS } else { once };
        }
        cost + registers / 16.0 + 2.0 * (registers - FREE_REGISTERS).max(0.0)
    }

    /// For each element that a thread loads for itself.
    fn direct(&self, plan: &Plan, axes: &[Axis; 3], memory: Memory, grouping: Option<(Axis, u32)>) -> f32 {
        let along = memory.contiguous;
        let run =
            if plan.threads(along) == 1 { self.extents[along] } else { plan.runs[along].min(self.extents[along]) };
        let width = memory.width.min(run);
        let spread = Counts::from_fn(|axis| plan.lanes[axis].min(self.extents[axis]));
        let row_bytes = ((spread[along] - 1) * run + width).saturating_mul(memory.element_bytes);
        let lines = row_bytes.div_ceil(CACHE_LINE_BYTES).min(spread[along]) * spread.product(axes) / spread[along];
        let load = global_access(width * memory.element_bytes).max(1.0 + lines as f32 / 4.0);
        load / width as f32 + memory.arithmetic as f32 + self.regrouping(grouping, along, width)
    }

    /// For an operand of which a thread writes `fetched` elements to shared memory, and reads `elements`.
    fn staged(
        &self,
        plan: &Plan,
        axes: &[Axis; 3],
        source: &Source,
        grouping: Option<(Axis, u32)>,
        fetched: u32,
        elements: f32,
    ) -> f32 {
        let bytes = source.staged_bytes;
        let (contiguous, written) = source.memory.map_or((axes[2], fetched), |it| (it.contiguous, it.fetched_width));
        let each = |width: u32| {
            let width = width.min(VECTOR_BYTES / bytes);
            (1.0 + (width * bytes) as f32 / 16.0) / width as f32
        };
        let through = |rows: Axis| {
            let read = plan.runs[rows].min(self.extents[rows]);
            let writes = fetched as f32 * each(if rows == contiguous { written } else { 1 });
            writes + elements * (each(read) + self.regrouping(grouping, rows, read))
        };
        let fetch = source
            .memory
            .map_or(0.0, |it| global_access(written * it.element_bytes) / written as f32 + it.arithmetic as f32);
        fetched as f32 * fetch + through(axes[1]).min(through(axes[2]))
    }

    /// For each element that arrives in vectors of `width` along `along`, and must be moved into groups.
    fn regrouping(&self, grouping: Option<(Axis, u32)>, along: Axis, width: u32) -> f32 {
        match grouping {
            Some((axis, count)) if (axis != along || width < count) && (width > 1 || self.input_bytes < 4) => {
                if width > 1 { 0.5 } else { (count - 1) as f32 / count as f32 }
            }
            _ => 0.0,
        }
    }
}

/// A coalesced load of `bytes` a lane, with its address.
fn global_access(bytes: u32) -> f32 {
    2.0 + bytes as f32 / 8.0
}
