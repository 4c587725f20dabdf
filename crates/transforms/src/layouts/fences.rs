//! Keeps the loads that go straight to a dot in order with the kernel's own writes.
//!
//! A kernel may store its result over an operand. Triton passes operands through shared memory, and the barrier there has
//! every warp finish loading before any can store.

use dotile_ir::prelude::*;
use dotile_ir::{
    Builder, Effects, GlobalAccess, Kind, ModuleInfo, Op, PassInfo, PassOption, PassOptions, Result, Slot, Value, ops,
};
use dotile_layout::Route;
use rustc_hash::{FxHashMap, FxHashSet};

pub static FENCE_OPERAND_LOADS: PassInfo = PassInfo {
    name: "fence-operand-loads",
    summary: "Put a barrier between a load that reaches a dot without shared memory and the kernel's stores",
    options: &[PassOption::TARGET],
    run,
};

fn run(root: Op, options: &PassOptions) -> Result<()> {
    for function in root.all(Kind::Func) {
        let loads = direct_loads(function);
        if !loads.is_empty() && ModuleInfo::of(function, options)?.warps > 1 {
            fence(function, &loads);
        }
    }
    Ok(())
}

/// The loads whose elements become a factor without leaving their warp.
fn direct_loads(function: Op) -> Vec<Op> {
    let factors = |dot: Op| dot.operands().take(ops::AnyDot::ACCUMULATOR_OPERAND);
    let mut pending: Vec<Value> =
        function.walk().into_iter().filter(|op| op.kind().multiplies_matrices()).flat_map(factors).collect();
    let (mut seen, mut loads) = (FxHashSet::default(), vec![]);
    let crosses_warps =
        |op| ops::ConvertLayout::of(op).and_then(ops::ConvertLayout::route) == Some(Route::SharedMemory);
    while let Some(value) = pending.pop() {
        match (Slot::of(value), value.defining_op()) {
            _ if !value.ty().is_tensor() || !seen.insert(value) => {}
            (Some(slot), _) => pending.extend(slot.input_values()),
            (_, Some(op)) if GlobalAccess::load(op).is_some() => loads.push(op),
            (_, Some(op)) if !crosses_warps(op) => pending.extend(op.operands()),
            _ => {}
        }
    }
    loads
}

/// Puts a barrier between each of `loads` and the nearest write to global memory on either side of it.
pub fn fence(function: Op, loads: &[Op]) {
    let ops = function.walk();
    let writers: FxHashSet<Op> =
        ops.iter().filter(|&&op| writes_global_memory(op)).flat_map(|op| op.ancestors()).collect();
    // The nearest write or fence before each op in its block, and the nearest after it.
    let (mut before, mut after) = (FxHashMap::default(), FxHashMap::default());
    for block in ops.into_iter().flat_map(Op::blocks) {
        let (mut last, mut waiting) = (None, vec![]);
        for op in block.ops() {
            before.extend(last.map(|stop| (op, stop)));
            if is_fence(op) || writers.contains(&op) {
                after.extend(waiting.drain(..).map(|earlier| (earlier, op)));
                last = Some(op);
            }
            waiting.push(op);
        }
    }
    let mut fenced = FxHashSet::default();
    for &load in loads {
        let places = || load.ancestors().take_while(|&op| op != function);
        // A write in the next iteration, or in another block, is stopped at the end of this one.
        let later = places().find(|op| op.parent().is_some_and(|parent| writers.contains(&parent))).and_then(|place| {
            after.get(&place).copied().or(place.block()?.terminator().filter(|end| end.kind() != Kind::Return))
        });
        let earlier =
            places().find_map(|place| before.get(&place)).filter(|&&op| !is_fence(op)).and_then(|write| write.next());
        for anchor in earlier.into_iter().chain(later).filter(|&op| !is_fence(op) && fenced.insert(op)) {
            Builder::before(anchor).create(ops::Barrier::spec(ops::Barrier::ALL_MEMORY));
        }
    }
}

fn writes_global_memory(op: Op) -> bool {
    op.region_count() == 0 && op.own_effects().contains(Effects::GLOBAL_WRITE)
}

fn is_fence(op: Op) -> bool {
    op.kind() == Kind::GpuBarrier
        || ops::Barrier::of(op).is_some_and(|barrier| barrier.spaces() == ops::Barrier::ALL_MEMORY)
}
