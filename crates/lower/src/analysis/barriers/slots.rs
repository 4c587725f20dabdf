//! Which buffer of a ring an index picks, relative to a loop's iteration.
//!
//! A pipelined loop reads slot `t` and writes slot `t + 1` in iteration `t`, modulo the ring's size. Neither index is a
//! constant, but they differ.

use crate::analysis::dataflow::{Domain, Edge, Facts, solve};
use crate::analysis::program::Program;
use dotile_analysis::Ranges;
use dotile_ir::{Attr, Kind, Op, Value, ops};

/// A number modulo the ring's size: `offset`, plus the iterations that the loop `clock` has finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slot {
    pub offset: u32,
    pub clock: Option<Op>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Index {
    pub slot: Option<Slot>,
    /// An upper bound, which shows that a counter that is reset at the ring's size never passes it.
    most: Option<i64>,
}

const UNKNOWN: Index = Index { slot: None, most: None };

/// For each value, the slot of a ring of `size` that it picks or, as a memdesc, views.
pub fn find_slots(program: &Program, ranges: &Ranges, size: u32) -> Facts<Index> {
    solve(program, &Rules { ranges, size: size.into() })
}

struct Rules<'a> {
    ranges: &'a Ranges,
    size: i64,
}

impl Rules<'_> {
    fn slot(&self, offset: i64, clock: Option<Op>) -> Slot {
        Slot { offset: offset.rem_euclid(self.size) as u32, clock }
    }

    fn plus(&self, index: Index, term: i64) -> Index {
        let slot = index.slot.map(|slot| self.slot(i64::from(slot.offset) + term % self.size, slot.clock));
        Index {
            slot,
            most: index.most.filter(|_| (0..=self.size).contains(&term)).and_then(|most| most.checked_add(term)),
        }
    }

    /// For `x < size ? x : 0` and its variants, the `x`, and whether it is reset only when it equals the size.
    fn wrapped(&self, select: Op) -> Option<(Value, bool)> {
        const EQ: i64 = 0;
        const NE: i64 = 1;
        const SLT: i64 = 2;
        const SGE: i64 = 5;
        let test = select.operand(0).defining_op().filter(|test| test.kind() == Kind::CmpI)?;
        let predicate = test.attr("predicate").and_then(Attr::as_int)?;
        let (kept, reset) = match predicate {
            SLT | NE => (select.operand(1), select.operand(2)),
            SGE | EQ => (select.operand(2), select.operand(1)),
            _ => return None,
        };
        let wraps = test.operand(0) == kept
            && test.operand(1).constant_int() == Some(self.size)
            && reset.constant_int() == Some(0);
        wraps.then_some((kept, matches!(predicate, EQ | NE)))
    }
}

impl Domain for Rules<'_> {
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
                let value = number(op.result(0));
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
            Kind::RemUI if !wraps_evenly && !self.ranges.is_non_negative(op.operand(0)) => UNKNOWN,
            Kind::RemSI | Kind::RemUI if constant(1) == Some(self.size) => {
                Index { most: Some(self.size - 1), ..input(0)? }
            }
            Kind::AndI if wraps_evenly && constant(1) == Some(self.size - 1) => {
                Index { most: Some(self.size - 1), ..input(0)? }
            }
            Kind::Select => match self.wrapped(op) {
                Some((kept, is_exact)) => match *facts.get(&kept)? {
                    Index { slot, most: Some(most) } if most <= self.size => Index { slot, most: Some(self.size - 1) },
                    index if is_exact => index.unbounded(),
                    _ => UNKNOWN,
                },
                None => self.join(&input(1)?, &input(2)?),
            },
            Kind::MemDescIndex => input(1)?,
            kind if kind.is_memdesc_view() => input(0)?,
            _ => UNKNOWN,
        })
    }

    fn join(&self, a: &Index, b: &Index) -> Index {
        let most = a.most.zip(b.most).filter(|&(a, b)| a.max(b) < self.size).map(|_| self.size - 1);
        Index { slot: a.slot.filter(|_| a.slot == b.slot), most }
    }

    fn cross(&self, index: &Index, edge: &Edge, _: Value) -> Index {
        let slot = index.slot.and_then(|slot| match *edge {
            Edge::Forward => Some(slot),
            Edge::Enter(owner) => slot.clock.is_none().then_some(Slot { clock: Some(owner), ..slot }),
            Edge::Back { owner, .. } => {
                (slot.clock == Some(owner)).then(|| self.slot(i64::from(slot.offset) - 1, slot.clock))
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
