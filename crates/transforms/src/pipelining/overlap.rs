//! Lets a warp group's dots run while its threads do other work.

use super::mapping::{inputs, is_within};
use super::rotate::{Cut, rotate};
use super::streams::Stream;
use dotile_analysis::shared::uses_scratch;
use dotile_ir::attributes::JOINS_NEXT;
use dotile_ir::prelude::*;
use dotile_ir::{Builder, GroupDotPlan, Kind, Op, Type, Value, ops};
use rustc_hash::FxHashSet;

fn dots(looped: ops::For) -> Vec<ops::GroupDot> {
    ops::GroupDot::within(looped.0)
}

/// Whether the dot can be left running: no iteration writes its buffers but through a ring, and it needs no partial sums.
fn can_run_on(dot: ops::GroupDot, looped: ops::For, streams: &[Stream]) -> bool {
    let is_steady = |view: Value| {
        let root = ops::MemDescTrans::defining(view).map_or(view, ops::MemDescTrans::src);
        view.ty().is_tensor()
            || !is_within(root, looped.0)
            || streams.iter().any(|stream| stream.fill.alloc.result() == root)
    };
    let is_whole = GroupDotPlan::new(dot).is_ok_and(|plan| plan.steps_per_partial_sum().is_none());
    dot.0.block() == Some(looped.body()) && !dot.is_async() && is_whole && is_steady(dot.a()) && is_steady(dot.b())
}

/// The slot that takes the dot's result, if nothing else does.
fn slot_of(dot: ops::GroupDot, looped: ops::For) -> Option<usize> {
    let mut uses = dot.result().uses();
    uses.next()
        .filter(|&(user, _)| Some(user) == looped.body().terminator() && uses.next().is_none())
        .map(|(_, index)| index)
}

/// Waits at the insertion point, and has the users of `sums` take them from the wait. `held` stay untouched until then.
fn wait_for(builder: &mut Builder, sums: &[Value], held: &[Value], pending: usize) -> Op {
    let (all, uses) = ([sums, held].concat(), Vec::from_iter(sums.iter().map(|sum| Vec::from_iter(sum.uses()))));
    let wait = builder.create(
        ops::GroupDotWait::spec(&all, pending as i64)
            .results(&Vec::<Type>::from_iter(all.iter().map(|value| value.ty()))),
    );
    for (uses, sum) in uses.into_iter().zip(wait.results()) {
        uses.into_iter().for_each(|(user, operand)| builder.set_operand(user, operand, sum));
    }
    wait
}

fn start(builder: &mut Builder, dot: ops::GroupDot) {
    builder.set_attr(dot.0, ops::GroupDot::IS_ASYNC, builder.context().bool(true));
}

/// Makes one group of two dots, if only views and the like stand between them. Neither needs the other's result.
fn join(builder: &mut Builder, first: ops::GroupDot, second: ops::GroupDot) -> bool {
    let between = Vec::from_iter(first.0.following().take_while(|&op| op != second.0));
    let can_join = between.iter().all(|op| op.is_effect_free());
    if can_join {
        between.into_iter().for_each(|op| builder.move_before(op, first.0));
        JOINS_NEXT.put_on(first.0, builder);
    }
    can_join
}

/// A loop whose dots only add to their own sums. An iteration's dots can then start before those of the last have ended.
pub struct Accumulation {
    looped: ops::For,
    dots: Vec<(ops::GroupDot, usize)>,
}

impl Accumulation {
    pub fn of(looped: ops::For, streams: &[Stream]) -> Option<Self> {
        let accumulates = |dot: ops::GroupDot| {
            // The next iteration would overwrite a factor in registers.
            let is_safe =
                can_run_on(dot, looped, streams) && !(dot.a().ty().is_tensor() && is_within(dot.a(), looped.0));
            let slot = slot_of(dot, looped).filter(|&slot| is_safe && looped.carried()[slot] == dot.c())?;
            (dot.c().uses().count() == 1).then_some((dot, slot))
        };
        let dots: Vec<_> = dots(looped).into_iter().map(accumulates).collect::<Option<_>>()?;
        (!dots.is_empty()).then_some(Self { looped, dots })
    }

    /// Returns the op after which the previous iteration's dots have ended. The op after the loop waits for all.
    pub fn overlap(&self, builder: &mut Builder) -> Op {
        self.dots.iter().for_each(|&(dot, _)| start(builder, dot));
        let joined = self.dots.windows(2).rev().filter(|pair| join(builder, pair[0].0, pair[1].0)).count();
        let (last, count) = (self.dots[self.dots.len() - 1].0, self.dots.len() - joined);
        let factors = self.dots.iter().flat_map(|(dot, _)| [dot.a(), dot.b()]);
        let steady: Vec<Value> = factors
            .map(|view| ops::MemDescTrans::defining(view).map_or(view, ops::MemDescTrans::src))
            .filter(|&view| !is_within(view, self.looped.0))
            .collect();
        let (sums, results): (Vec<Value>, Vec<Value>) =
            self.dots.iter().map(|&(dot, slot)| (dot.result(), self.looped.0.result(slot))).unzip();
        builder.loc = last.0.loc();
        wait_for(builder.set_after(self.looped.0), &results, &steady, 0);
        wait_for(builder.set_after(last.0), &sums, &[], count)
    }
}

/// A loop like attention's, whose second dot only adds to a sum that the first does not need. It can then run in the next
/// iteration, while the threads work on that iteration's first result:
///
/// ```text
/// s = q k(i);  o += p(i - 1) v(i - 1);  wait for s;  p(i) = softmax(s);  wait for o
/// ```
pub struct Deferral {
    looped: ops::For,
    dots: [ops::GroupDot; 2],
    /// The second dot, and what it does to its sum.
    late: FxHashSet<Op>,
}

impl Deferral {
    pub fn of(looped: ops::For, streams: &[Stream]) -> Option<Self> {
        let dots @ [first, second] = <[ops::GroupDot; 2]>::try_from(dots(looped)).ok()?;
        let slot = slot_of(second, looped).filter(|_| dots.iter().all(|&dot| can_run_on(dot, looped, streams)))?;
        let (mut derived, mut late) = (FxHashSet::from_iter([looped.carried()[slot]]), FxHashSet::default());
        for op in looped.body().ops() {
            let used = inputs(op).into_iter().filter(|input| derived.contains(input)).count();
            match op.kind() {
                _ if used == 0 => {}
                Kind::Yield => (used == 1).then_some(())?,
                _ => {
                    (op == second.0 || op.is_effect_free() && !uses_scratch(op)).then_some(())?;
                    derived.extend(op.results());
                    late.insert(op);
                }
            }
        }
        let is_shared = |stream: &Stream| stream.fill.readers.contains(&second.0) && stream.fill.readers.len() > 1;
        (late.contains(&second.0) && !late.contains(&first.0) && !streams.iter().any(is_shared)).then_some(Self {
            looped,
            dots,
            late,
        })
    }

    /// `acquire` and `release` are the ops that do so for the second dot's buffers.
    pub fn overlap(mut self, builder: &mut Builder, acquire: &[Op], release: &[Op]) {
        let [first_dot, second_dot] = self.dots;
        self.late.extend(acquire.iter().chain(release));
        let early = self.looped.body().ops().filter(|op| !self.late.contains(op) && op.kind() != Kind::Yield);
        let (first, rest) = early.partition(|&op| op == first_dot.0 || op.is_before(first_dot.0));
        let repeats = |op: Op| op.kind().is_renaming() || op.kind().is_memdesc_view() || op.kind() == Kind::Constant;
        let steady = rotate(builder, self.looped, &Cut { first, rest, repeats });
        let [first, second] = [first_dot, second_dot].map(|dot| ops::GroupDot(steady[&dot.0]));
        [first, second].into_iter().for_each(|dot| start(builder, dot));
        let factors = |dot: ops::GroupDot| [dot.a(), dot.b()];
        wait_for(builder.set_after(second.0), &[first.result()], &factors(first), 1);
        let end = second.0.following().last().unwrap_or(second.0);
        // `ptxas` would hoist the wait for the sum above all the work that is to overlap it. It hoists nothing over a loop,
        // such as a wait for an mbarrier whose phase has long ended.
        acquire.iter().for_each(|op| _ = builder.set_before(end).copy(steady[op]));
        let done = wait_for(builder.set_before(end), &[second.result()], &factors(second), 0);
        release.iter().for_each(|op| builder.move_before(steady[op], end));
        // The next factor may then take the registers of this one.
        let carried =
            Some(second.a()).filter(|a| a.defining_op().is_none() && a.block() == end.block().unwrap_or(a.block()));
        let mut next = carried.map(|a| end.operand(a.index() - 1));
        let mut anchor = end;
        while let Some(op) =
            next.and_then(Value::defining_op).filter(|op| is_last_touch(*op, anchor) && op.is_before(done))
        {
            builder.move_before(op, anchor);
            (anchor, next) = (op, Some(op.operand(0)));
        }
    }
}

fn is_last_touch(op: Op, user: Op) -> bool {
    matches!(op.kind(), Kind::TruncF | Kind::FpToFp | Kind::ConvertLayout)
        && op.block() == user.block()
        && op.result(0).only_user() == Some(user)
}
