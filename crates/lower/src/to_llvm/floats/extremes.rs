//! The maximum and minimum with a constant, as torch.compile spells them: `where((x > c) | (x != x), x, c)`.

use super::numbers::Numbers;
use crate::to_llvm::Lowering;
use dotile_analysis::Ranges;
use dotile_ir::{Kind, Op, Result, Value};
use dotile_target::Scalar::{F32, I1};
use dotile_target::Target;

/// The predicates of `arith.cmpf`.
const GREATER: i64 = 2;
const LESS: i64 = 4;
const NOT_EQUAL_OR_NAN: i64 = 13;
/// What turns an ordered predicate into the one that also holds for a NaN.
const OR_NAN: i64 = 7;

/// `x > bound` or `x < bound`, or `x` is a NaN.
pub(in crate::to_llvm) struct BeyondOrNan {
    x: Value,
    bound: Value,
    number: f64,
    predicate: i64,
}

impl BeyondOrNan {
    pub fn of(either: Op) -> Option<Self> {
        let comparison = |index: usize| {
            let op = either.operand(index).defining_op().filter(|op| op.kind() == Kind::CmpF)?;
            Some((op.attr("predicate")?.as_int()?, op.operand(0), op.operand(1)))
        };
        let (predicate, x, bound) = (either.kind() == Kind::OrI).then(|| comparison(0))??;
        let number = bound.constant_float()?;
        let fits = matches!(predicate, GREATER | LESS) && !number.is_nan() && x.ty().scalar() == Some(F32);
        (fits && comparison(1)? == (NOT_EQUAL_OR_NAN, x, x)).then_some(Self { x, bound, number, predicate })
    }

    /// That of a select which is exactly a maximum or a minimum: the select gives the constant's zero for either zero.
    /// The target must have an instruction for it.
    pub fn choosing(select: Op, target: Target, ranges: &Ranges) -> Option<Self> {
        let test = Self::of(select.operand(0).defining_op()?)
            .filter(|test| target.has_nan_maximum() || ranges.greatest_magnitude(test.x).is_some())?;
        let zeros_agree = test.number != 0.0 || test.number.is_sign_positive() == (test.predicate == GREATER);
        ((select.operand(1), select.operand(2)) == (test.x, test.bound) && zeros_agree).then_some(test)
    }
}

impl Lowering<'_> {
    /// One comparison in place of two.
    pub(in crate::to_llvm) fn beyond_or_nan(&mut self, op: Op, test: &BeyondOrNan) -> Result<()> {
        let operands = [self.numbers(test.x)?, self.numbers(test.bound)?];
        let truths = Numbers::zip(&mut self.emit, &operands, I1, 1, |x| x[0].compare(test.predicate + OR_NAN, x[1]));
        self.define(op.result(0), truths.registers.iter().copied());
        Ok(())
    }

    pub(in crate::to_llvm) fn extreme(&mut self, op: Op, test: &BeyondOrNan) -> Result<()> {
        let operands = [self.numbers(test.x)?, self.numbers(test.bound)?];
        // The forms that ignore a NaN are cheaper, and a pair of them can fold into the instruction before.
        let names = if self.alignment.ranges().greatest_magnitude(test.x).is_some() {
            ["llvm.intr.maxnum", "llvm.intr.minnum"]
        } else {
            ["llvm.intr.maximum", "llvm.intr.minimum"]
        };
        let name = names[usize::from(test.predicate == LESS)];
        let chosen = Numbers::zip(&mut self.emit, &operands, F32, 1, |x| x[0].binary(name, x[1]));
        self.define(op.result(0), chosen.registers.iter().copied());
        Ok(())
    }
}
