//! The fact for each kind of value, given those of its operands.

use super::arithmetic::{self, SGE, SGT, SLE, SLT};
use super::fact::{Fact, Sign, all_bits};
use super::steps::{Steps, each};
use super::{hints, shapes};
use crate::dataflow::{Domain, Edge, Facts};
use crate::program::Program;
use dotile_ir::{Attr, Kind, Op, Value, ops};
use rustc_hash::FxHashSet;

pub struct Rules<'a> {
    program: &'a Program,
    /// Values that an `llvm.intr.assume` says are not negative.
    assumed: FxHashSet<Value>,
    /// The weakest reason for which a dividend is taken not to be negative.
    pub trusted: Sign,
}

impl<'a> Rules<'a> {
    pub fn new(program: &'a Program, trusted: Sign) -> Self {
        let assumed = program.ops.iter().filter_map(|&op| assumed_natural(op)).collect();
        Self { program, assumed, trusted }
    }

    fn with_promises(&self, mut fact: Fact, value: Value) -> Fact {
        if self.assumed.contains(&value) {
            fact.sign = fact.sign.min(Sign::Coordinate);
        }
        hints::apply(fact, value)
    }

    fn elementwise(&self, op: Op, inputs: &[Fact]) -> Fact {
        let is_natural = inputs.first().is_some_and(|dividend| dividend.sign <= self.trusted);
        let mut fact = Fact::of(arithmetic::steps(op, inputs, is_natural));
        fact.sign = arithmetic::sign(op, inputs);
        fact.presumptions = inputs.iter().fold(0, |all, input| all | input.presumptions);
        fact.is_doubtful = inputs.iter().any(|input| input.is_doubtful);
        if let [x] = inputs
            && op.kind() == Kind::ExtSI
        {
            fact.constant = x.constant;
        }
        if let [x, y] = inputs
            && arithmetic::is_signed_division(op)
            && x.sign != Sign::Proven
            && arithmetic::run_below(&x.steps, &y.steps) != 0
        {
            fact.presumptions |= u64::from(is_natural) << (self.program.number(op) % 64);
            fact.is_doubtful |= !is_natural;
        }
        fact
    }
}

impl Domain for Rules<'_> {
    type Fact = Fact;

    fn argument(&self, value: Value, facts: &Facts<Fact>) -> Option<Fact> {
        let fact = match ops::For::of(value.block().parent()) {
            Some(looped) => {
                let (lower, step) = (facts.get(&looped.lower())?, facts.get(&looped.step())?);
                let sign = if looped.is_unsigned() { Sign::Unknown } else { lower.sign };
                Fact { sign, constant: None, ..lower.join(step) }
            }
            None => Fact::unknown(value.ty()),
        };
        Some(self.with_promises(fact, value))
    }

    fn result(&self, op: Op, index: usize, facts: &Facts<Fact>) -> Option<Fact> {
        let (value, kind) = (op.result(index), op.kind());
        let inputs = || op.operands().map(|operand| facts.get(&operand).copied()).collect::<Option<Vec<_>>>();
        let fact = match kind {
            Kind::Constant => match value.constant_int() {
                Some(number) => Fact::constant(number),
                None if value.constant().and_then(Attr::splat_value).is_some() => Fact::of(Steps::new(0, 0)),
                None => Fact::unknown(value.ty()),
            },
            Kind::MakeRange => {
                let mut range = Fact { constant: None, ..Fact::constant(ops::MakeRange(op).start()) };
                each(all_bits(value.ty())).for_each(|bit| range.steps.set(bit, 1 << bit));
                range
            }
            Kind::ProgramId | Kind::NumPrograms => Fact { sign: Sign::Coordinate, ..Fact::unknown(value.ty()) },
            Kind::Load if ops::Load(op).is_volatile() => Fact::unknown(value.ty()),
            Kind::Load | Kind::BufferLoad => self.elementwise(op, &inputs()?),
            _ if kind.is_elementwise() => self.elementwise(op, &inputs()?),
            _ => shapes::moved(op, index, &inputs()?).unwrap_or_else(|| Fact::unknown(value.ty())),
        };
        Some(self.with_promises(fact, value))
    }

    fn join(&self, a: &Fact, b: &Fact) -> Fact {
        a.join(b)
    }

    fn cross(&self, fact: &Fact, _: &Edge, to: Value) -> Fact {
        self.with_promises(*fact, to)
    }
}

/// The value that `op` assumes not to be negative wherever it is defined.
fn assumed_natural(op: Op) -> Option<Value> {
    let assumption = (op.kind() == Kind::Assume).then(|| op.operand(0))?;
    let comparison = assumption.defining_op().filter(|op| op.kind() == Kind::CmpI)?;
    let (value, bound, is_strict) = match comparison.attr("predicate")?.as_int()? {
        predicate @ (SGE | SGT) => (comparison.operand(0), comparison.operand(1), predicate == SGT),
        predicate @ (SLE | SLT) => (comparison.operand(1), comparison.operand(0), predicate == SLT),
        _ => return None,
    };
    (bound.constant_int()? >= -i64::from(is_strict) && Some(value.block()) == op.block()).then_some(value)
}
