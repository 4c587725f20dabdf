//! How much shared memory a loop's buffers must leave to others.

use super::mapping::inputs;
use dotile_analysis::shared::{buffer_bytes, scratch_need};
use dotile_ir::prelude::*;
use dotile_ir::{BlockAccess, Kind, Op, Value, ops};
use rustc_hash::FxHashSet;

/// At least as much as `scope` needs beside the buffers that it is about to replace.
pub fn other_bytes(scope: Op, replaced: impl IntoIterator<Item = ops::LocalAlloc>) -> u64 {
    let replaced = FxHashSet::from_iter(replaced.into_iter().map(|alloc| alloc.0));
    let (within, mut live) = (scope.walk(), FxHashSet::<Op>::default());
    live.extend(within.iter().copied().chain(inputs(scope).into_iter().filter_map(root)));
    // What was allocated before, and is used afterwards or by the next iteration of an outer loop.
    for outer in scope.ancestors().take_while(|op| op.kind() != Kind::Func) {
        let later = outer.following().chain(Some(outer).filter(|op| op.kind().is_loop()));
        let used = later.flat_map(inputs).filter_map(root);
        live.extend(used.filter(|op| op.block() != outer.block() || op.is_before(outer)));
    }
    let buffers = live.into_iter().filter(|op| !replaced.contains(op)).filter_map(|op| match op.kind() {
        Kind::LocalAlloc => Some(op.result(0).ty()),
        Kind::DescriptorStore | Kind::DescriptorReduce => BlockAccess::of(op)?.buffer().ok(),
        _ => None,
    });
    let scratch = within.iter().filter_map(|&op| scratch_need(op).ok()?).map(|need| u64::from(need.comfortable)).max();
    buffers.map(buffer_bytes).sum::<u64>() + scratch.unwrap_or(0)
}

fn root(mut view: Value) -> Option<Op> {
    while let Some(inner) = ops::MemDescView::defining(view) {
        view = inner.src();
    }
    ops::LocalAlloc::defining(view).map(|alloc| alloc.0)
}
