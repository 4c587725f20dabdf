//! What one K tile costs a thread under each plan, in instructions weighted by the time that they keep memory busy.

use super::plan::DotAxis::{self, Batch, K, M, N};
use super::plan::{Counts, Distribution};
use super::source::{GlobalSource, OperandSource};
use dotile_ir::ops::{self, AnyDot};
use dotile_ir::prelude::*;
use dotile_ir::{Kind, ModuleInfo, Slot, Type, Value};
use dotile_layout::Blocked;
use dotile_target::{CACHE_LINE_BYTES, WIDEST_ACCESS_BYTES};

/// The two barriers round a tile in shared memory, with their waits.
const BARRIERS: f32 = 12.0;
/// The iterations over which work that leaves a loop is assumed to be spread.
const TYPICAL_ITERATIONS: f32 = 16.0;
/// The registers that a plan may take without charge, beyond those that fetching the tiles takes in any case.
const FREE_REGISTERS: f32 = 96.0;
/// The registers of a staged operand that are live at once, when refinement can cut it along K.
const CHUNK_REGISTERS: f32 = 32.0;
/// The share of the present cost that a plan must get below.
const WORTHWHILE: f32 = 0.9;

/// A dot is skinny if one side is at most this long, and the other is at least this many times longer.
const SKINNY: u32 = 8;
/// One warp's barriers only wait for LDS, and cost this many times less.
const ONE_WARP_DISCOUNT: f32 = 3.0;
/// Each step of the final sum takes a shuffle or an LDS access, its wait, and an addition.
const EXCHANGE: f32 = 3.0;
/// Every register costs a little, which settles ties. One past the free ones may spill, with a store and a load.
const REGISTER: f32 = 1.0 / 16.0;
const EXCESS_REGISTER: f32 = 2.0;
/// A global access costs its address and its issue, and more for each byte of a lane and each cache line of a wave.
const GLOBAL_ACCESS: f32 = 2.0;
const GLOBAL_BYTE: f32 = 1.0 / 8.0;
const CACHE_LINE: f32 = 1.0 / 4.0;
/// An LDS access costs its issue, and as much again at the widest.
const LDS_BYTE: f32 = 1.0 / WIDEST_ACCESS_BYTES as f32;

/// All that the choice of a plan depends on.
#[derive(Clone, Debug, PartialEq)]
pub struct SmallDot {
    pub extents: Counts,
    pub sources: [OperandSource; 2],
    pub info: ModuleInfo,
    /// Of A, B and C.
    pub types: [Type; 3],
    pub layout: Blocked,
    present: Distribution,
    input_bytes: u32,
    sum_bytes: u32,
    /// The k that one instruction takes.
    step: u32,
    /// Whether one instruction updates two sums.
    is_paired: bool,
}

impl SmallDot {
    /// `layout` is that of the result if no plan is cheaper. `source` gets each factor with its axes.
    pub fn of(
        dot: AnyDot,
        layout: &Blocked,
        info: ModuleInfo,
        source: impl Fn(Value, &[DotAxis]) -> Option<OperandSource>,
    ) -> Option<Self> {
        // Partial sums of a narrower type than the dot computes in would round more often than it does.
        let (input, sum) = dot.fma_types(info.target).ok().filter(|&(_, sum)| Some(sum) == dot.c().ty().scalar())?;
        let extents = Vec::from_iter(dot.c().ty().shape().into_iter().map(|extent| extent as u32));
        let (rank, k) = (extents.len(), *dot.a().ty().shape().last()? as u32);
        let source = |operand: usize| source(dot.factors()[operand], &DotAxis::OPERANDS[operand][3 - rank..]);
        let sources = [source(0)?, source(1)?];
        let step = dot.packed_dot(info.target).map_or(1, |packed| packed.step);
        let present = Distribution {
            lanes: Counts::of_result(&layout.threads_per_warp, 1),
            warps: Counts::of_result(&layout.warps_per_cta, 1),
            runs: Counts::of_result(&layout.size_per_thread, k),
            fastest: [Batch, M, N][layout.order[0] + 3 - rank],
            pairs_k: false,
            is_direct: sources.map(|source| !source.is_staged),
            keeps_layout: true,
        };
        Some(Self {
            extents: Counts::of_result(&extents, k),
            sources,
            info,
            types: [dot.a(), dot.b(), dot.c()].map(Value::ty),
            layout: layout.clone(),
            present,
            input_bytes: input.bytes(),
            sum_bytes: sum.bytes(),
            step,
            is_paired: step == 1 && info.target.has_packed_fma(sum),
        })
    }

    /// The cheapest plan, if it is worth a change; or the cheapest with K split over `slices` threads.
    pub fn best_plan(&self, is_in_loop: bool, slices: Option<u32>) -> Option<Distribution> {
        let streamed = self.streamed_operand();
        let must_change = slices.is_some() || streamed.is_some_and(|operand| self.sources[operand].is_staged);
        let mut best =
            (if must_change { f32::INFINITY } else { WORTHWHILE * self.cost(&self.present, is_in_loop) }, None);
        let mut consider = |plan: Distribution| {
            let cost = self.cost(&plan, is_in_loop);
            if cost < best.0 && slices.map_or_else(|| self.sum_fits(&plan), |slices| slices == plan.threads(K)) {
                best = (cost, Some(plan));
            }
        };
        let ways = [[true, true], [false, true], [true, false], [false, false]].into_iter().filter(|is_direct| {
            self.sources
                .iter()
                .zip(is_direct)
                .all(|(it, &direct)| if direct { it.may_be_direct() } else { it.is_staged })
        });
        let ways: Vec<[bool; 2]> = ways.filter(|is_direct| streamed.is_none_or(|operand| is_direct[operand])).collect();
        ways.iter().for_each(|&is_direct| consider(Distribution { is_direct, ..self.present }));

        let mut room = self.extents;
        room[K] = slices.unwrap_or(u32::MAX).min(room[K] / self.step);
        let work = DotAxis::ALL.iter().fold(1, |work: u32, &axis| work.saturating_mul(room[axis]));
        // Copies are wasted work, but up to half the threads may idle if that makes the others' loads wider.
        let spare = 2 * (self.info.threads() / work).max(1);
        for lanes in Counts::spreads(self.info.target.wave_size, room, spare) {
            let left = Counts::from_fn(|axis| (room[axis] / lanes[axis]).max(1));
            // Slices are the low part of the batch dimension, so no lane may step through the batch before them.
            let is_expressible = |warps: &Counts| warps[K] == 1 || lanes[Batch] == 1;
            for warps in Counts::spreads(self.info.warps, left, spare).into_iter().filter(is_expressible) {
                for &is_direct in &ways {
                    let plan = self.plan(lanes, warps, is_direct);
                    consider(plan);
                    if self.is_paired && plan.runs[K] > 1 {
                        consider(Distribution { pairs_k: true, fastest: K, ..plan });
                    }
                }
            }
        }
        best.1.filter(|&plan| plan != self.present)
    }

    /// The big operand of a skinny dot, which is used too few times for staging to pay, and would fill LDS.
    fn streamed_operand(&self) -> Option<usize> {
        let is_skinny = |thin: DotAxis, wide: DotAxis| {
            self.extents[thin] <= SKINNY && self.extents[wide] >= SKINNY * self.extents[thin]
        };
        [is_skinny(N, M), is_skinny(M, N)]
            .iter()
            .position(|&is_big| is_big)
            .filter(|&it| self.sources[it].may_be_direct())
    }

    /// Gives threads runs as long as one access, in the order of the larger operand that they load themselves.
    fn plan(&self, lanes: Counts, warps: Counts, is_direct: [bool; 2]) -> Distribution {
        let mut plan = Distribution { lanes, warps, is_direct, fastest: N, keeps_layout: false, ..self.present };
        let mut widths = Counts([WIDEST_ACCESS_BYTES / self.input_bytes; 4]);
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
    fn share(&self, plan: &Distribution) -> Counts {
        let run = |axis| if plan.keeps_layout { plan.runs[axis].min(self.extents[axis]) } else { 1 };
        Counts::from_fn(|axis| (self.extents[axis] / plan.threads(axis)).max(run(axis)))
    }

    /// Whether gathering the result takes no more shared memory than an operand does.
    fn sum_fits(&self, plan: &Distribution) -> bool {
        let bytes = |axes: &[DotAxis], element: u32| u64::from(self.extents.product(axes)) * u64::from(element);
        let largest = [0, 1].map(|operand| bytes(&DotAxis::OPERANDS[operand], self.sources[operand].staged_bytes));
        let needed = bytes(&[Batch, M, N], self.sum_bytes * plan.warps[K]);
        plan.keeps_layout || self.info.warps == 1 || needed <= largest[0].max(largest[1])
    }

    fn cost(&self, plan: &Distribution, is_in_loop: bool) -> f32 {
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
            let (axes, source) = (&DotAxis::OPERANDS[operand], &self.sources[operand]);
            let grouping = grouping.filter(|(axis, _)| axes.contains(axis));
            let elements = share.product(axes) as f32;
            let fetched =
                source.memory.map_or((self.extents.product(axes) / self.info.threads()).max(1), |it| it.fetched);
            let held = elements * source.staged_bytes as f32 / 4.0;
            match source.memory.filter(|_| plan.is_direct[operand]) {
                Some(memory) => {
                    cost += (self.direct(plan, axes, memory, grouping)
                        + self.widening(self.types[operand].element_bytes()))
                        * elements;
                    registers += held - (fetched * source.staged_bytes) as f32 / 4.0;
                }
                None => {
                    cost += self.staged(plan, axes, source, grouping, fetched, elements);
                    registers += if plan.slices() > 1 { held } else { held.min(CHUNK_REGISTERS) };
                }
            }
        }
        if plan.is_direct != [true, true] {
            cost += if self.info.warps > 1 { BARRIERS } else { BARRIERS / ONE_WARP_DISCOUNT };
        }
        if !plan.keeps_layout {
            let exchanges = 1 + plan.lanes[K].ilog2() + plan.warps[K].ilog2();
            let once = EXCHANGE * sums * exchanges as f32 + if self.info.warps > 1 { BARRIERS } else { 0.0 };
            cost += if is_in_loop { once / TYPICAL_ITERATIONS } else { once };
        }
        cost + registers * REGISTER + EXCESS_REGISTER * (registers - FREE_REGISTERS).max(0.0)
    }

    /// For each element that a thread loads for itself.
    fn direct(
        &self,
        plan: &Distribution,
        axes: &[DotAxis; 3],
        memory: GlobalSource,
        grouping: Option<(DotAxis, u32)>,
    ) -> f32 {
        let along = memory.contiguous;
        let run =
            if plan.threads(along) == 1 { self.extents[along] } else { plan.runs[along].min(self.extents[along]) };
        let width = memory.width.min(run);
        let spread = Counts::from_fn(|axis| plan.lanes[axis].min(self.extents[axis]));
        let row_bytes = ((spread[along] - 1) * run + width).saturating_mul(memory.element_bytes);
        let lines = row_bytes.div_ceil(CACHE_LINE_BYTES).min(spread[along]) * spread.product(axes) / spread[along];
        let load = global_access(width * memory.element_bytes).max(1.0 + lines as f32 * CACHE_LINE);
        load / width as f32 + memory.arithmetic as f32 + self.regrouping(grouping, along, width)
    }

    /// For an operand of which a thread writes `fetched` elements to shared memory, and reads `elements`.
    fn staged(
        &self,
        plan: &Distribution,
        axes: &[DotAxis; 3],
        source: &OperandSource,
        grouping: Option<(DotAxis, u32)>,
        fetched: u32,
        elements: f32,
    ) -> f32 {
        let bytes = source.staged_bytes;
        let (contiguous, written) = source.memory.map_or((axes[2], fetched), |it| (it.contiguous, it.fetched_width));
        let each = |width: u32| {
            let width = width.min(WIDEST_ACCESS_BYTES / bytes);
            (1.0 + (width * bytes) as f32 * LDS_BYTE) / width as f32
        };
        let through = |rows: DotAxis| {
            let read = plan.runs[rows].min(self.extents[rows]);
            let writes = fetched as f32 * each(if rows == contiguous { written } else { 1 });
            writes + elements * (each(read) + self.regrouping(grouping, rows, read) + self.widening(bytes))
        };
        let fetch = source
            .memory
            .map_or(0.0, |it| global_access(written * it.element_bytes) / written as f32 + it.arithmetic as f32);
        // A copy cannot transpose.
        fetched as f32 * fetch
            + if source.is_copied { through(contiguous) } else { through(axes[1]).min(through(axes[2])) }
    }

    /// For each element of `bytes` that a thread holds, if the instruction takes wider ones.
    fn widening(&self, bytes: u32) -> f32 {
        f32::from(bytes < self.input_bytes)
    }

    /// For each element that arrives in vectors of `width` along `along`, and must be moved into groups.
    fn regrouping(&self, grouping: Option<(DotAxis, u32)>, along: DotAxis, width: u32) -> f32 {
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
    GLOBAL_ACCESS + bytes as f32 * GLOBAL_BYTE
}

/// Whether a loop only carries the sum from one dot to the next, so that the sum over slices can leave it.
pub fn accumulates_in_loop(dot: AnyDot) -> bool {
    let (mut start, mut sum) = (dot.c(), dot.result());
    if let Some(add) = sum.only_user().and_then(ops::Binary::of).filter(|add| add.is_add() && start.is_constant_zero())
    {
        (start, sum) = (add.0.operand(add.other_than(sum)), add.result());
    }
    while let Some(next) = sum.only_user().and_then(ops::Dot::of).filter(|next| next.c() == sum) {
        sum = next.result();
    }
    let slot = Slot::of(start).filter(|slot| slot.op.kind() == Kind::For && start.only_user().is_some());
    slot.is_some() && sum.uses().all(|place| Slot::fed_by(place) == slot)
}
