//! `--refine-hot-blocks`: refines and orders only where that pays for the time it takes to compile.

use crate::occupancy::Budgets;
use crate::order::{self, Orderer};
use crate::refine::{self, Choices, Glue};
use crate::timing::{HIT_LATENCY, LDS_LATENCY, MISS_LATENCY};
use dotile_ir::{
    Block, CheckedDot, DotPath, Kind, Label, ModuleInfo, Op, PassInfo, PassOption, PassOptions, Region, Result,
};
use rustc_hash::FxHashSet;

pub static REFINE_HOT_BLOCKS: PassInfo = PassInfo {
    name: "refine-hot-blocks",
    summary: "Refine, cancel the glue and order, in loops and wherever a dot's operands would not fit in registers",
    options: &[PassOption::TARGET],
    run,
};

/// Outside a loop, a dot is cut only if its operands take more than this share of a thread's registers.
const CROWDING_SHARE: i64 = 4;
/// A loop whose results make more trips through LDS is one chain from barrier to barrier, and pins only hinder LLVM.
const MOST_TRIPS: usize = 2;

fn run(root: Op, options: &PassOptions) -> Result<()> {
    for function in root.all(Kind::Func) {
        refine_function(function, ModuleInfo::of(function, options)?);
    }
    Ok(())
}

fn blocks(function: Op) -> impl Iterator<Item = Block> {
    function.walk().into_iter().flat_map(Op::regions).flat_map(Region::blocks)
}

/// Whether it is a loop body whose order has some freedom.
fn is_hot(block: Block) -> bool {
    matches!(block.parent().kind(), Kind::For | Kind::While) && trips_through_lds(block) <= MOST_TRIPS
}

/// How often the block passes something made from a dot's result between waves.
fn trips_through_lds(block: Block) -> usize {
    let mut derived = FxHashSet::default();
    let follows_a_dot = |&op: &Op| {
        let follows = CheckedDot::is_dot(op) || op.operands().any(|operand| derived.contains(&operand));
        derived.extend(op.results().filter(|_| follows));
        follows
    };
    let is_trip =
        |&op: &Op| op.kind() == Kind::LocalAlloc || op.kind() == Kind::ConvertLayout && order::uses_scratch(op);
    block.ops().filter(follows_a_dot).filter(is_trip).count()
}

fn refine_function(function: Op, module: ModuleInfo) {
    let loops: Vec<Block> = blocks(function).filter(|&block| is_hot(block) && !order::is_scheduled(block)).collect();
    let (budgets, mut chosen) = (Budgets::new(function, module, &loops), FxHashSet::default());
    for block in blocks(function).filter(|&block| !order::is_scheduled(block) && !only_streams(block)) {
        let dots: Vec<Op> = block.ops().filter(|&op| CheckedDot::is_dot(op)).collect();
        let busy: i64 = dots.iter().map(|&dot| order::dot_cycles(dot, module.target)).sum();
        let is_hot = is_hot(block);
        // A shorter loop has every LDS read in flight before its first dot ends.
        chosen.extend(dots.into_iter().filter(|&dot| is_hot && busy > 2 * LDS_LATENCY || is_crowding(dot, module)));
        if is_hot {
            chosen.extend(block.ops().filter(|&op| least_cycles_to_spread(op).is_some_and(|least| busy > least)));
        }
    }
    if !chosen.is_empty() {
        let choices =
            Choices { target: Some(module.target), glue: Glue::Cancelled, between_dots: true, ..Choices::default() };
        refine::refine(function, choices, |op| chosen.contains(&op));
    }
    let is_worth_ordering =
        |block: Block| block.ops().any(Label::is_on) || block.ops().any(CheckedDot::is_dot) && is_hot(block);
    let (mut orderer, headrooms) = (Orderer::new(function, module), budgets.headrooms(function));
    blocks(function)
        .filter(|&block| is_worth_ordering(block) && !only_streams(block))
        .for_each(|block| orderer.order(block, headrooms.get(&block)));
}

/// Whether the block only has FMA dots fed from global memory. It has no LDS reads to spread out, and a load moved
/// above the dot that frees its registers costs a copy of each.
fn only_streams(block: Block) -> bool {
    let is_fma = |op: Op| CheckedDot::new(op).is_ok_and(|dot| matches!(dot.path, DotPath::Fma(_)));
    block.ops().any(CheckedDot::is_dot)
        && block.ops().any(|op| matches!(op.kind(), Kind::Load | Kind::BufferLoad))
        && block.ops().all(|op| op.kind() != Kind::LocalLoad && (!CheckedDot::is_dot(op) || is_fma(op)))
}

fn is_crowding(dot: Op, module: ModuleInfo) -> bool {
    let operands: i64 = dot.operands().take(2).map(|operand| order::registers(operand.ty())).sum();
    operands * CROWDING_SHARE > module.target.registers_per_thread(module.threads()).min(256).into()
}

/// For a step on the way from global memory to LDS, how long a loop must be before its pieces can go among the dots.
fn least_cycles_to_spread(op: Op) -> Option<i64> {
    let is_stored = || {
        op.result(0).only_user().is_some_and(|user| matches!(user.kind(), Kind::LocalStore | Kind::InThreadTranspose))
    };
    match op.kind() {
        Kind::LocalStore | Kind::InThreadTranspose => Some(HIT_LATENCY),
        Kind::Load | Kind::BufferLoad if is_stored() => Some(MISS_LATENCY),
        _ => None,
    }
}
