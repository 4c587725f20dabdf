//! A buffer in shared memory with everything that touches it.

use super::flow::Slot;
use dotile_ir::{Builder, Kind, Op, Value, ops};
use rustc_hash::FxHashSet;

pub struct Buffer {
    pub alloc: ops::LocalAlloc,
    /// The allocation, and every value that is it or one stage of it.
    pub views: Vec<Value>,
    /// Those of the views that are subslices.
    pub parts: Vec<Value>,
    pub loads: Vec<ops::LocalLoad>,
    /// Stores and asynchronous copies, each with the view that it fills.
    pub writes: Vec<(Op, Value)>,
    deallocs: Vec<Op>,
}

/// Marks an allocation whose layout the user chose, and that no pass may change.
pub const FIXED_LAYOUT: &str = "dotile.fixed_layout";
/// The most stages in a ring whose indices are followed.
const MAX_STAGES: usize = 16;

impl Buffer {
    /// The buffer behind `view`, unless it is fixed, escapes, is cut up, or shares a variable with another.
    pub fn behind(view: Value) -> Option<Self> {
        Self::behind_part(view).filter(|buffer| buffer.parts.is_empty())
    }

    /// The same, but it may be cut up.
    pub fn behind_part(view: Value) -> Option<Self> {
        let mut parts = vec![];
        let (mut allocs, mut views, mut loads, mut writes, mut deallocs) = (vec![], vec![], vec![], vec![], vec![]);
        let (mut seen, mut pending) = (FxHashSet::default(), vec![view]);
        while let Some(view) = pending.pop() {
            if !seen.insert(view) {
                continue;
            }
            views.push(view);
            if let Some(slot) = Slot::of(view) {
                pending.extend(slot.inputs().into_iter().map(|(user, operand)| user.operand(operand)));
            } else if let Some(stage) = ops::MemDescIndex::defining(view) {
                pending.push(stage.src());
            } else if let Some(part) = ops::MemDescSubslice::defining(view) {
                parts.push(view);
                pending.push(part.src());
            } else {
                allocs.push(ops::LocalAlloc::defining(view)?);
            }
            for (user, operand) in view.uses() {
                match user.kind() {
                    Kind::LocalLoad => loads.push(ops::LocalLoad(user)),
                    Kind::LocalStore | Kind::AsyncCopy | Kind::BufferLoadToLocal => writes.push((user, view)),
                    Kind::LocalDealloc => deallocs.push(user),
                    Kind::MemDescIndex | Kind::MemDescSubslice => pending.push(user.result(0)),
                    _ => pending.extend(Slot::fed_by((user, operand))?.outputs()),
                }
            }
        }
        let [alloc] = allocs[..] else { return None };
        alloc.0.attr(FIXED_LAYOUT).is_none().then_some(Self { alloc, views, parts, loads, writes, deallocs })
    }

    pub fn set_encoding(&self, encoding: &dotile_layout::Encoding) {
        let builder = &mut Builder::before(self.alloc.0);
        self.views.iter().for_each(|&view| builder.set_type(view, view.ty().with_encoding(encoding)));
    }

    /// The op that filled `view`.
    pub fn writer(&self, view: Value) -> Option<Op> {
        let write = self.writes.iter().find(|(_, written)| *written == view).map(|(op, _)| *op);
        write.or_else(|| (view == self.alloc.result() && self.alloc.src().is_some()).then_some(self.alloc.0))
    }

    /// Whether every load gets what was written through the very view that it is handed, so that the view can be
    /// thought of as a tensor. That is so if nothing overwrites the buffer, and in a loop that fetches one tile ahead.
    pub fn holds_values(&self) -> bool {
        match (self.alloc.src(), &self.writes[..]) {
            (Some(_), []) => self.views.len() == 1,
            (None, &[first, second]) => self.fetches_ahead(first, second) || self.fetches_ahead(second, first),
            _ => false,
        }
    }

    /// `prologue` fills the view that a loop starts with, and `refill` the one that it carries on.
    fn fetches_ahead(&self, (prologue, first): (Op, Value), (refill, next): (Op, Value)) -> bool {
        let Some(repeat) = refill.parent().and_then(ops::For::of) else { return false };
        let Some(index) = repeat.yielded().iter().position(|&value| value == next) else { return false };
        let (current, last) = (repeat.carried()[index], repeat.0.result(index));
        let is_read_in_time = |load: &ops::LocalLoad| {
            let is_early = load.0.ancestors().any(|op| op.is_before(refill));
            load.src() == last || load.src() == current && (is_early || stages_alternate(repeat, first, next))
        };
        let is_only_committed =
            |write: Op| write.results().flat_map(Value::users).all(|user| user.kind() == Kind::AsyncCommit);
        let are_own_stages =
            first != next && [first, next].iter().all(|&view| ops::MemDescIndex::defining(view).is_some());
        are_own_stages
            && repeat.inits()[index] == first
            && prologue.is_before(repeat.0)
            && self.loads.iter().all(is_read_in_time)
            && is_only_committed(prologue)
            && is_only_committed(refill)
    }

    /// Whether it would outlive its loads.
    pub fn has_effects(&self) -> bool {
        !(self.writes.is_empty() && self.deallocs.is_empty())
    }

    /// Erases the writes of a buffer that nothing reads. Its views are left without effect.
    pub fn abandon(self) {
        for op in self.writes.into_iter().map(|(op, _)| op).chain(self.deallocs) {
            let builder = &mut Builder::before(op);
            for token in op.results() {
                for commit in token.users().collect::<Vec<_>>() {
                    builder
                        .set_operands(commit, &commit.operands().filter(|&other| other != token).collect::<Vec<_>>());
                }
            }
            builder.erase(op);
        }
    }
}

/// Whether each iteration writes another stage than the one before it did.
fn stages_alternate(repeat: ops::For, first: Value, next: Value) -> bool {
    let check = || {
        let [first, next] = [first, next].map(ops::MemDescIndex::defining);
        let (first, next) = (first?, next?);
        let index = repeat.yielded().iter().position(|&value| value == next.index())?;
        let start =
            first.index().constant_int().filter(|&start| repeat.inits()[index].constant_int() == Some(start))?;
        let (counter, mut stages) = (repeat.carried()[index], vec![start]);
        while stages.len() <= MAX_STAGES && first.src() == next.src() {
            let stage = stages[stages.len() - 1];
            let following = evaluate(next.index(), (counter, stage), 4).filter(|&following| following != stage)?;
            if stages.contains(&following) {
                return Some(());
            }
            stages.push(following);
        }
        None
    };
    check().is_some()
}

/// The arithmetic with which pipelined loops step round a ring, on small numbers.
fn evaluate(value: Value, known: (Value, i64), depth: u32) -> Option<i64> {
    const LESS: i64 = 2;
    const AT_LEAST: i64 = 5;
    let number = if value == known.0 { Some(known.1) } else { value.constant_int() };
    if let Some(number) = number {
        return (0..=MAX_STAGES as i64).contains(&number).then_some(number);
    }
    let (op, depth) = (value.defining_op()?, depth.checked_sub(1)?);
    let operand = |index| evaluate(op.operand(index), known, depth);
    match (op.kind(), op.attr("predicate").and_then(|predicate| predicate.as_int())) {
        (Kind::AddI, _) if value.ty().int_bits() == Some(32) => Some(operand(0)? + operand(1)?),
        (Kind::CmpI, Some(LESS)) => Some((operand(0)? < operand(1)?).into()),
        (Kind::CmpI, Some(AT_LEAST)) => Some((operand(0)? >= operand(1)?).into()),
        (Kind::Select, _) => operand(if operand(0)? != 0 { 1 } else { 2 }),
        _ => None,
    }
}
