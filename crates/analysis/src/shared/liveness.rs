//! The stretch of the program in which each `local_alloc` holds data.

use super::views::{BufferView, Views};
use crate::Program;
use dotile_ir::prelude::*;
use dotile_ir::{Error, Kind, LocalAccess, LocalAccessKind, Op, Result, UnitAccess, UnitAccessKind, Value, ops};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// From the first to the last op that touches the buffer. A buffer that nothing touches has no entry.
pub fn live_ranges(program: &Program, views: &Views) -> Result<FxHashMap<Op, Range<usize>>> {
    let cycles = program.branch_cycles();
    let ends = Ends::new(program, views);
    let mut ranges = FxHashMap::<Op, Range<usize>>::default();
    let mut refilled = FxHashMap::<Op, Op>::default();
    for (number, &op) in program.ops.iter().enumerate() {
        let local = LocalAccess::possible(op).into_iter().map(|access| {
            let end = if access.kind == LocalAccessKind::Copy { ends.landing(None, op) } else { number };
            (access.kind != LocalAccessKind::Read, access.view, end)
        });
        let by_units = UnitAccess::of(op).into_iter().map(|access| {
            (
                matches!(access.kind, UnitAccessKind::CopyWrite | UnitAccessKind::SetUp),
                access.view,
                ends.of_unit(op, access.kind),
            )
        });
        let returned = op.operands().filter(|_| op.kind() == Kind::Return).map(|value| (false, value, number));
        for (is_write, memdesc, last) in local.chain(by_units).chain(returned) {
            for view in views.of(memdesc) {
                let Some(alloc) = view.root.defining_op() else { continue };
                check_single_instance(program, view, op, refilled.get(&alloc).copied())?;
                if !view.is_from_earlier_iteration && is_write {
                    refilled.entry(alloc).or_insert(op);
                }
                let end = last + 1;
                let mut range = number..end;
                // Data lasts through every loop that does not allocate it anew, or that it outlives.
                let own = program.number(alloc);
                // It also lasts through all partitions, since they run at the same time.
                let crossed = op
                    .ancestors()
                    .skip(1)
                    .filter(|outer| outer.kind().is_loop() || outer.kind() == Kind::WarpSpecialize)
                    .map(|outer| program.extent(outer))
                    .filter(|outer| !outer.contains(&own));
                let own_loops = alloc.loops_around().into_iter().map(|outer| program.extent(outer));
                let outlived = own_loops.filter(|outer| view.is_from_earlier_iteration || outer.end < end);
                crossed.chain(outlived).for_each(|outer| cover(&mut range, &outer));
                ranges.entry(alloc).and_modify(|live| cover(live, &range)).or_insert(range);
            }
        }
    }
    // An mbarrier's memory is good for nothing else until it is invalidated.
    let roots = |kind: Kind| {
        let barriers = program.ops.iter().filter(move |op| op.kind() == kind).flat_map(|&op| UnitAccess::of(op));
        barriers.flat_map(|access| views.of(access.view)).filter_map(|view| view.root.defining_op())
    };
    let invalidated = FxHashSet::from_iter(roots(Kind::InvalBarrier));
    for alloc in roots(Kind::InitBarrier).filter(|alloc| !invalidated.contains(alloc)) {
        ranges.entry(alloc).and_modify(|live| live.end = program.ops.len());
    }
    for range in ranges.values_mut() {
        for number in [range.start, range.end - 1] {
            let cycle = cycles.get(cycles.partition_point(|cycle| cycle.end <= number));
            cycle.filter(|cycle| cycle.contains(&number)).into_iter().for_each(|cycle| cover(range, cycle));
        }
    }
    Ok(ranges)
}

fn cover(range: &mut Range<usize>, other: &Range<usize>) {
    *range = range.start.min(other.start)..range.end.max(other.end);
}

/// Where asynchronous accesses end.
struct Ends<'a> {
    program: &'a Program,
    views: &'a Views,
    /// The ops that wait for all accesses of one kind. `None` stands for the threads' own copies.
    drains: FxHashMap<Option<UnitAccessKind>, Vec<usize>>,
    /// The last wait on each buffer of mbarriers, or the end of the loops around that.
    last_awaits: FxHashMap<Value, usize>,
}

impl<'a> Ends<'a> {
    fn new(program: &'a Program, views: &'a Views) -> Self {
        let (mut drains, mut last_awaits) =
            (FxHashMap::<_, Vec<usize>>::default(), FxHashMap::<Value, usize>::default());
        for (number, &op) in program.ops.iter().enumerate() {
            let awaited = ops::AsyncWait::of(op).map(|wait| (None, wait.num()));
            if let Some((kind, 0)) = awaited.or(UnitAccess::awaited_by(op).map(|(kind, left)| (Some(kind), left))) {
                drains.entry(kind).or_default().push(number);
            }
            for root in
                ops::WaitBarrier::of(op).into_iter().flat_map(|wait| views.of(wait.barrier())).map(|view| view.root)
            {
                let is_outside = |outer: &Op| {
                    !root.defining_op().is_some_and(|alloc| program.extent(*outer).contains(&program.number(alloc)))
                };
                let end = op
                    .loops_around()
                    .into_iter()
                    .rfind(is_outside)
                    .map_or(number, |outer| program.extent(outer).end - 1);
                last_awaits.insert(root, end);
            }
        }
        Self { program, views, drains, last_awaits }
    }

    /// The first op by which an access has surely ended: a wait for all of its kind that no path from it avoids.
    fn landing(&self, kind: Option<UnitAccessKind>, start: Op) -> usize {
        let (program, drains) = (self.program, self.drains.get(&kind).map_or(&[][..], Vec::as_slice));
        let later = &drains[drains.partition_point(|&drain| drain < program.number(start))..];
        let is_certain = |&&drain: &&usize| start.ancestors().any(|outer| outer.block() == program.ops[drain].block());
        later.iter().find(is_certain).copied().unwrap_or(program.ops.len() - 1)
    }

    fn of_unit(&self, op: Op, kind: UnitAccessKind) -> usize {
        match (kind, ops::TensorLoad::of(op)) {
            (UnitAccessKind::DotRead | UnitAccessKind::CopyRead, _) => self.landing(Some(kind), op),
            (_, Some(load)) => {
                let awaits = self.views.of(load.barrier()).iter().map(|view| self.last_awaits.get(&view.root).copied());
                awaits.map(|last| last.unwrap_or(self.program.ops.len() - 1)).fold(self.program.number(op), usize::max)
            }
            _ => self.program.number(op),
        }
    }
}

/// An allocation has one place in memory, so last iteration's buffer is gone once this iteration has filled its own.
fn check_single_instance(program: &Program, view: &BufferView, user: Op, refill: Option<Op>) -> Result<()> {
    let Some((refill, alloc)) = refill.zip(view.root.defining_op()).filter(|_| view.is_from_earlier_iteration) else {
        return Ok(());
    };
    if !alloc.loops_around().first().is_some_and(|&inner| program.extent(inner).contains(&program.number(user))) {
        return Ok(());
    }
    let message = "uses a buffer that an earlier iteration allocated, after this iteration has filled it again; \
                   allocate a ring of two before the loop, and pick from it with ttg.memdesc_index";
    Err(Error::unsupported(message).at(user).note(refill.loc(), "it is filled again here"))
}
