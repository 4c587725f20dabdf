//! `--specialize-warps`.

use super::channels::{Channel, count_positions};
use super::consumer::consume;
use super::plan::Plan;
use super::producer::Producer;
use super::resources::Resources;
use crate::layouts::{assign_layouts, erase_dead_code};
use crate::pipelining::budget::other_bytes;
use crate::pipelining::mapping::{Mapping, types};
use dotile_analysis::shared::{stages_that_fit, uses_scratch};
use dotile_ir::attributes::{FOR_MBARRIERS, PIECES};
use dotile_ir::prelude::*;
use dotile_ir::{
    Block, Builder, CodeOptions, Effects, Error, Kind, ModuleInfo, Op, PassInfo, PassOption, PassOptions, Result,
    Value, ops,
};

pub static SPECIALIZE_WARPS: PassInfo = PassInfo {
    name: "specialize-warps",
    summary: "Give the loads before a warp group's dots, and the loads of descriptors, to producer warps",
    options: &[PassOption::TARGET],
    run,
};

fn run(root: Op, options: &PassOptions) -> Result<()> {
    for function in root.all(Kind::Func) {
        let (info, mut passed_over, mut limits) = (ModuleInfo::settled(function, options)?, vec![], vec![]);
        while let Some((looped, plans)) =
            info.target.features.async_units.then(|| Plan::candidates(function, &passed_over, info.target)).flatten()
        {
            match plans.into_iter().find_map(|plan| Resources::new(&plan, info).zip(Some(plan))) {
                Some((resources, plan)) => {
                    specialize(function, plan, &resources, info)?;
                    limits.push(resources.maxnreg.unwrap_or(u32::MAX));
                }
                None => passed_over.push(looped),
            }
        }
        // Other kernels of the module have not been sized for the limit.
        let module = ModuleInfo::module_around(function);
        if let Some(limit) =
            limits.iter().copied().max().filter(|&limit| limit < u32::MAX && module.all(Kind::Func).len() == 1)
        {
            Builder::before(function).set_attr(module, CodeOptions::MAXNREG, root.context().i32(limit.into()));
        }
        if !limits.is_empty() {
            erase_dead_code(function);
        }
    }
    Ok(())
}

fn specialize(function: Op, mut plan: Plan, resources: &Resources, info: ModuleInfo) -> Result<()> {
    let builder = &mut Builder::before(plan.nest[0]);
    for &(store, pieces) in &resources.cut_stores {
        builder.set_attr(store, PIECES, store.context().i32(pieces.into()));
    }
    let (turns, ends) = count_positions(builder, &mut plan, resources.stages);
    let root = plan.nest[0];
    let positions: Vec<Value> =
        turns.iter().flatten().flat_map(|turn| [turn.stage, turn.parity]).chain(ends.iter().copied()).collect();
    let slice = plan.slice(&positions).ok_or_else(|| Error::invalid("has loads that no producer can make").at(root))?;
    let before = Vec::from_iter(root.block().into_iter().flat_map(Block::ops).take_while(|&op| op != root));
    builder.set_before(root);
    let channels: Vec<Channel> =
        plan.channels.iter().map(|group| Channel::open(builder, group, resources, info)).collect();
    let captures = Vec::from_iter(
        slice.inputs.iter().copied().chain(channels.iter().flat_map(Channel::rings).map(|ring| ring.whole)),
    );
    let (whole, partition) = enclose(builder, root, &captures, resources);
    // A peer may signal these mbarriers only once they are set up.
    if channels.iter().any(|channel| channel.peers != 0) {
        builder.set_before(whole).create(FOR_MBARRIERS.added_to(ops::ClusterBarrier::spec()));
    }
    builder.set_after(whole);
    let runs_once = whole.block() == Some(function.body(0)) && !ops::Func(function).is_private();
    channels.iter().for_each(|channel| channel.close(builder, runs_once));

    let mut mapping = Mapping::default();
    mapping.bind(captures, partition.arguments());
    Producer { plan: &plan, slice: &slice, channels: &channels, turns: &turns, mapping }
        .build(builder, function, partition, &ends);
    for ((looped, groups), turns) in plan.loops.iter().zip(&turns) {
        consume(builder, *looped, groups, turns, &channels, resources.can_defer);
    }
    start_early(builder, whole, &before, info);
    let made: Vec<Op> = partition.ops().flat_map(Op::walk).collect();
    assign_layouts(function, &made, false, ModuleInfo { warps: resources.producer_warps, ..info })
}

/// Puts `root` into the default region of a new `ttg.warp_specialize`. Returns that, and the block of its partition.
fn enclose(builder: &mut Builder, root: Op, captures: &[Value], resources: &Resources) -> (Op, Block) {
    let results: Vec<Value> = root.results().filter(|result| !result.is_unused()).collect();
    let registers = builder.context().i32s(&[resources.producer_registers.into()]);
    let spec = ops::WarpSpecialize::spec(&[resources.producer_warps.into()])
        .attr(ops::WarpSpecialize::REQUESTED_REGISTERS, registers);
    builder.set_before(root).loc = root.loc();
    let whole = builder.create(spec.results(&types(&results)).regions(2));
    results.iter().zip(whole.results()).for_each(|(&old, new)| builder.replace_uses(old, new));
    let [default, holder] = [0, 1].map(|region| builder.add_block(whole.region(region), &[]));
    let end = builder.set_end(default).create(ops::WarpYield::spec(&results));
    builder.move_before(root, end);
    let partitions = builder.set_end(holder).create(ops::Partitions::spec(captures).regions(1));
    (whole, builder.add_block(partitions.region(0), &types(captures)))
}

/// Moves what only the consumers need into their region, so that the producer does not wait for it. What takes shared memory
/// there must fit beside the rings.
fn start_early(builder: &mut Builder, whole: Op, before: &[Op], info: ModuleInfo) {
    let default = whole.body(0);
    let is_consumer = |user: Op| user.ancestors().any(|op| op.block() == Some(default));
    for &op in before.iter().rev() {
        let effects = if op.kind() == Kind::ProxyFence { Effects::empty() } else { op.effects() };
        let is_needed_outside = op.results().flat_map(Value::users).any(|user| !is_consumer(user));
        let is_fill = op.kind() == Kind::LocalAlloc && !is_needed_outside;
        if !is_fill && !effects.are_within(Effects::GLOBAL_READ | Effects::SHARED_READ) {
            return;
        }
        let Some((first, next)) = default.first_op().zip(op.next()).filter(|_| !is_needed_outside) else { continue };
        let has_view = op.operands().any(|operand| operand.ty().as_memdesc().is_some());
        let taken = (is_fill || has_view || uses_scratch(op)).then(|| other_bytes(whole, []));
        builder.move_before(op, first);
        let Some(taken) = taken else { continue };
        let needed = other_bytes(whole, []);
        if needed > taken && stages_that_fit(1, needed, 1, info.target) == 0 {
            return builder.move_before(op, next);
        }
    }
}
