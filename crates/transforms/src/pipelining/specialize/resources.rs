//! How a specialized kernel shares out a compute unit's registers and shared memory.

use super::plan::Plan;
use crate::pipelining::budget::other_bytes;
use dotile_analysis::registers::tensor_registers;
use dotile_analysis::shared::{most_store_bytes, stages, stages_that_fit};
use dotile_ir::prelude::*;
use dotile_ir::{BlockAccess, GroupDotPlan, Kind, ModuleInfo, Op, Value, ops};

/// Registers are shared out by whole warp groups.
const GROUP: u32 = GroupDotPlan::WARPS;
/// What a producer needs in each thread: for bulk copies, and at least and at most for the addresses of its own.
const BULK_REGISTERS: u32 = 24;
const COPY_REGISTERS: [u32; 2] = [40, 104];
/// What a consumer needs for addresses and counters, and for the work between two dots.
const BASE_REGISTERS: u32 = 40;
const BETWEEN_DOTS_REGISTERS: u32 = 32;
/// Whatever a consumer takes later, `ptxas` refuses a limit at launch that is not this far above one instruction's sums.
const INSTRUCTION_REGISTERS: u32 = 32;
/// A producer is worth a stage or two more than its author asked for, since it cannot hide a late tile by other work.
const PLENTIFUL_STAGES: u32 = 5;
const MOST_WORKGROUPS: u32 = 3;

pub struct Resources {
    pub stages: u32,
    pub producer_warps: u32,
    pub producer_registers: u32,
    /// The limit for each thread at launch, if that lets several workgroups share a compute unit.
    pub maxnreg: Option<u32>,
    /// Whether the consumers have the registers to keep two dots in flight.
    pub can_defer: bool,
    /// The stores of descriptors that go in pieces, to leave room for more stages, and the pieces of each.
    pub cut_stores: Vec<(Op, u32)>,
}

fn consumer_registers(looped: ops::For) -> u32 {
    let dots: Vec<Op> = looped.body().ops().filter(|op| matches!(op.kind(), Kind::Dot | Kind::GroupDot)).collect();
    let tensors = dots.iter().flat_map(|dot| [dot.operand(0), dot.operand(1), dot.result(0)]);
    let is_chained = dots.iter().any(|dot| dot.result(0).users().any(|user| user.kind() != Kind::Yield));
    tensors.map(|value| tensor_registers(value.ty())).sum::<u32>()
        + BASE_REGISTERS
        + u32::from(is_chained) * BETWEEN_DOTS_REGISTERS
}

/// The least limit at launch.
fn instruction_registers(looped: ops::For) -> u32 {
    let sums = Vec::from_iter(looped.body().ops().filter(|op| op.kind() == Kind::GroupDot).map(|dot| dot.result(0)));
    // A thread has two rows of every fourth column.
    let of_one = |sum: &Value| tensor_registers(sum.ty()).min(sum.ty().shape().last().map_or(0, |&n| n as u32 / 2));
    // Dots that only accumulate may become one instruction.
    let joined = sums.iter().filter(|sum| sum.users().all(|user| user.kind() == Kind::Yield)).map(of_one).sum();
    sums.iter().map(of_one).fold(joined, u32::max).min(GroupDotPlan::MOST_COLUMNS / 2) + INSTRUCTION_REGISTERS
}

/// The stores in `nest` whose buffers can be cut down to `most` bytes, the pieces of each, and the bytes that this saves.
fn cut_stores(nest: Op, most: u64) -> (Vec<(Op, u32)>, u64) {
    let (mut cut, mut saved) = (vec![], 0);
    for store in nest.walk().into_iter().filter(|op| op.kind() != Kind::DescriptorLoad) {
        let Some(access) = BlockAccess::of(store) else { continue };
        let bytes = access.tensor.ty().dense_bytes();
        if bytes > most && access.piece_types((bytes / most) as u32).is_ok() {
            cut.push((store, (bytes / most) as u32));
            saved += bytes - most;
        }
    }
    (cut, saved)
}

impl Resources {
    /// `None` if a producer does not fit, or would take the place of warps that do more good.
    pub fn new(plan: &Plan, info: ModuleInfo) -> Option<Self> {
        let (target, file, is_bulk) =
            (info.target, &info.target.registers, plan.streams().all(|stream| stream.is_bulk()));
        let stage = plan.channels.iter().flat_map(|group| &group.streams).map(|stream| stream.fill.bytes()).sum();
        let other = other_bytes(plan.nest[0], plan.streams().map(|stream| stream.fill.alloc));
        let asked = plan.loops.iter().map(|&(looped, _)| stages(looped, target)).max()?;
        let need =
            plan.loops.iter().map(|&(looped, _)| consumer_registers(looped)).max()?.next_multiple_of(file.granule);
        let (groups, least) = (info.warps.div_ceil(GROUP), if is_bulk { BULK_REGISTERS } else { COPY_REGISTERS[0] });
        let at_launch =
            |workgroups: u32| file.for_waves(workgroups * (groups + 1)).min(info.options.maxnreg.unwrap_or(u32::MAX));
        let floor = plan.loops.iter().map(|&(looped, _)| instruction_registers(looped)).max()?;
        let spare = |workgroups: u32| match at_launch(workgroups) {
            each if each < floor => None,
            each if info.warps < GROUP => each.checked_sub(need).map(|_| each),
            each => (each * (groups + 1)).checked_sub(need * groups).filter(|&spare| spare >= least),
        };

        let most = most_store_bytes(|most| stages_that_fit(stage, other - cut_stores(plan.nest[0], most).1, 1, target));
        let (cut_stores, saved) = cut_stores(plan.nest[0], most);
        let other = other - saved;
        let fitting = |workgroups| stages_that_fit(stage, other, workgroups, target);
        let shared =
            (2..=MOST_WORKGROUPS).rev().find(|&workgroups| spare(workgroups).is_some() && fitting(workgroups) >= asked);
        let workgroups = shared.unwrap_or(1);
        let has_bulk = plan.streams().any(|stream| stream.is_bulk());
        // Without a producer, threads that share the work of copying might fit more workgroups.
        let displaces_warps =
            workgroups == 1 && fitting(2) >= asked && need <= file.for_waves(2 * groups) + BETWEEN_DOTS_REGISTERS;
        let is_possible = fitting(workgroups) > 1
            && at_launch(1) >= floor
            && (groups + 1) * GROUP * target.wave_size <= dotile_target::MAX_THREADS;
        (is_possible && (has_bulk || spare(workgroups).is_some() && !displaces_warps)).then(|| Self {
            stages: fitting(workgroups).min(asked.max(PLENTIFUL_STAGES)),
            cut_stores,
            producer_warps: if is_bulk { 1 } else { GROUP },
            producer_registers: spare(workgroups)
                .unwrap_or(0)
                .clamp(least, if is_bulk { COPY_REGISTERS[0] } else { COPY_REGISTERS[1] }),
            maxnreg: shared.map(at_launch),
            can_defer: spare(workgroups).is_some() && need <= file.most_per_thread,
        })
    }
}
