//! Which buffer of a ring an index picks, relative to a loop's iteration.
//!
//! A pipelined loop reads slot `t` and writes slot `t + 1` in iteration `t`, modulo the ring's size. Neither index is a
//! constant, but they differ.

use crate::dataflow::{Domain, Facts, solve};
use crate::{Program, Ranges};
use dotile_ir::ops::{self, IntPredicate};
use dotile_ir::prelude::*;
use dotile_ir::{Edge, Kind, Op, Value};
use rustc_hash::FxHashMap;
use std::cell::RefCell;

/// A number modulo the ring's size: `offset`, plus the iterations that the loop `counted_by` has finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RingSlot {
    pub offset: u32,
    pub counted_by: Option<Op>,
}

impl RingSlot {
    /// Whether they are different slots whenever both are seen in one iteration.
    pub fn differs_from(self, other: Self) -> bool {
        self.counted_by == other.counted_by && self.offset != other.offset
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Index {
    slot: Option<RingSlot>,
    /// An upper bound, which shows that a counter that is reset at the ring's size never passes it.
    most: Option<i64>,
}

const UNKNOWN: Index = Index { slot: None, most: None };

/// The slots of one function, worked out for each size of ring when it is first asked about.
#[derive(Default)]
pub struct RingSlots(RefCell<FxHashMap<u32, Facts<Index>>>);

impl RingSlots {
    /// The slot of a ring of `size` that an index picks, or that a memdesc views.
    pub fn of(&self, value: Value, size: u32, program: &Program, ranges: &Ranges) -> Option<RingSlot> {
        let solved = || solve(program, &SlotRules { ranges, size: size.into() });
        self.0.borrow_mut().entry(size).or_insert_with(solved).get(&value)?.slot
    }
}

struct SlotRules<'a> {
    ranges: &'a Ranges,
    size: i64,
}

impl SlotRules<'_> {
    fn slot(&self, offset: i64, counted_by: Option<Op>) -> RingSlot {
        RingSlot { offset: offset.rem_euclid(self.size) as u32, counted_by }
    }

    fn plus(&self, index: Index, term: i64) -> Index {
        let slot = index.slot.map(|slot| self.slot(i64::from(slot.offset) + term % self.size, slot.counted_by));
        Index {
            slot,
            most: index.most.filter(|_| (0..=self.size).contains(&term)).and_then(|most| most.checked_add(term)),
        }
    }

    /// For `x < size ? x : 0` and its variants, the `x`, and whether it is reset only when it equals the size.
    fn wrapped(&self, select: ops::Select) -> Option<(Value, bool)> {
        let test = ops::CmpI::defining(select.condition())?;
        let (kept, reset) = match test.predicate() {
            IntPredicate::Slt | IntPredicate::Ne => (select.true_value(), select.false_value()),
            IntPredicate::Sge | IntPredicate::Eq => (select.false_value(), select.true_value()),
            _ => return None,
        };
        let wraps =
            test.lhs() == kept && test.rhs().constant_int() == Some(self.size) && reset.constant_int() == Some(0);
        wraps.then_some((kept, matches!(test.predicate(), IntPredicate::Eq | IntPredicate::Ne)))
    }
}

impl Domain for SlotRules<'_> {
    type Fact = Index;

    fn argument(&self, value: Value, _: &Facts<Index>) -> Option<Index> {
        let counted = || {
            let looped = ops::For::of(value.block().parent())?;
            let (lower, step) = (looped.lower().constant_int()?, looped.step().constant_int()?);
            (step % self.size == 1).then(|| self.slot(lower, Some(looped.0)))
        };
        Some(Index { slot: counted(), most: None })
    }

    fn result(&self, op: Op, index: usize, facts: &Facts<Index>) -> Option<Index> {
        let input = |operand: usize| facts.get(&op.operand(operand)).copied();
        // Wrapping moves the slot unless the size is a power of two. Small terms wrap only to a negative index.
        let wraps_evenly = self.size.count_ones() == 1;
        let number = |value: Value| value.constant_int().filter(|&n| wraps_evenly || i16::try_from(n).is_ok());
        let constant = |operand: usize| number(op.operand(operand));
        let ty = op.result(index).ty();
        if ty.is_tensor() || ty.int_bits().is_some_and(|bits| bits < 32) {
            return Some(UNKNOWN);
        }
        Some(match op.kind() {
            Kind::Constant => {
                let value = number(op.result(index));
                Index { slot: value.map(|value| self.slot(value, None)), most: value }
            }
            Kind::AddI => match (constant(0), constant(1)) {
                (_, Some(term)) => self.plus(input(0)?, term),
                (Some(term), _) => self.plus(input(1)?, term),
                _ => UNKNOWN,
            },
            Kind::SubI => match (constant(0), constant(1)) {
                (_, Some(term)) => self.plus(input(0)?, -(term % self.size)),
                (Some(term), _) if self.size == 2 => self.plus(input(1)?, term),
                _ => UNKNOWN,
            }
            .unbounded(),
            Kind::XOrI if self.size == 2 && constant(1) == Some(1) => self.plus(input(0)?, 1).unbounded(),
            Kind::RemUI if !wraps_evenly && !self.ranges.is_non_negative(ops::Binary(op).lhs()) => UNKNOWN,
            Kind::RemSI | Kind::RemUI if constant(1) == Some(self.size) => {
                Index { most: Some(self.size - 1), ..input(0)? }
            }
            Kind::AndI if wraps_evenly && constant(1) == Some(self.size - 1) => {
                Index { most: Some(self.size - 1), ..input(0)? }
            }
            Kind::Select => match self.wrapped(ops::Select(op)) {
                Some((kept, is_exact)) => match *facts.get(&kept)? {
                    Index { slot, most: Some(most) } if most <= self.size => Index { slot, most: Some(self.size - 1) },
                    index if is_exact => index.unbounded(),
                    _ => UNKNOWN,
                },
                None => self.join(&input(1)?, &input(2)?),
            },
            Kind::MemDescIndex => input(1)?,
            Kind::MemDescPart => UNKNOWN,
            kind if kind.is_memdesc_view() => input(0)?,
            _ => UNKNOWN,
        })
    }

    fn join(&self, a: &Index, b: &Index) -> Index {
        let most = a.most.zip(b.most).filter(|&(a, b)| a.max(b) < self.size).map(|_| self.size - 1);
        Index { slot: a.slot.filter(|_| a.slot == b.slot), most }
    }

    fn cross(&self, index: &Index, edge: Edge, _: Value) -> Index {
        let slot = index.slot.and_then(|slot| match edge {
            Edge::JumpBack { .. } => None,
            Edge::Forward => Some(slot),
            Edge::Enter(owner) => slot.counted_by.is_none().then_some(RingSlot { counted_by: Some(owner), ..slot }),
            Edge::Back(owner) => {
                (slot.counted_by == Some(owner)).then(|| self.slot(i64::from(slot.offset) - 1, slot.counted_by))
            }
        });
        Index { slot, ..*index }
    }
}

impl Index {
    fn unbounded(self) -> Self {
        Self { most: None, ..self }
    }
}
