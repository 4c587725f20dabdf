//! The steps and signs of elementwise ops.

use super::fact::{Fact, Sign, unit_step};
use super::steps::{Bits, Steps};
use dotile_ir::{Attr, Kind, Op, Value};

/// Whether `op` rounds towards zero, and so breaks the runs of a negative dividend.
pub fn is_signed_division(op: Op) -> bool {
    matches!(op.kind(), Kind::DivSI | Kind::RemSI)
}

/// The steps of an elementwise op. A signed division keeps runs only if told that its dividend `is_natural`.
pub fn steps(op: Op, inputs: &[Fact], is_natural: bool) -> Steps {
    let varying = inputs.iter().fold(0, |bits, input| bits | input.steps.varying());
    let with_zeros = |zeros| Steps::new(varying, zeros);
    let width = op.operands().next_back().and_then(|last| last.ty().element().int_bits()).unwrap_or(64);
    let factor = |fact: &Fact| fact.constant.and_then(|value| u32::try_from(value).ok());
    match (op.kind(), inputs) {
        (Kind::Bitcast | Kind::IntToPtr | Kind::PtrToInt, [x])
            if !is_float(op.operand(0)) && !is_float(op.result(0)) =>
        {
            x.steps
        }
        (Kind::ExtSI | Kind::ExtUI | Kind::IndexCast | Kind::IndexCastUI | Kind::TruncI, [x]) => {
            x.steps.within(width.min(op.result(0).ty().element().int_bits().unwrap_or(32)))
        }
        (Kind::AddI, [x, y]) => x.steps.plus(&y.steps),
        (Kind::SubI, [x, y]) => x.steps.plus(&y.steps.flattened()),
        (Kind::AddPtr, [x, y]) => x.steps.plus(&y.steps.within(width).times(unit_step(op.result(0).ty()))),
        (Kind::MulI, [x, y]) => match (factor(x), factor(y)) {
            (_, Some(factor)) => x.steps.times(factor),
            (Some(factor), _) => y.steps.times(factor),
            _ => with_zeros(x.steps.common_zeros() + y.steps.common_zeros()),
        },
        (Kind::ShLI, [x, y]) => match factor(y).and_then(|shift| 1u32.checked_shl(shift)) {
            Some(factor) => x.steps.times(factor),
            None => with_zeros(x.steps.common_zeros()),
        },
        (Kind::ShRSI | Kind::ShRUI, [x, y]) => {
            factor(y).map_or(with_zeros(0), |shift| x.steps.within(width).shifted_right(shift))
        }
        (Kind::FloorDivSI, [x, y]) => match factor(y).filter(|divisor| divisor.is_power_of_two()) {
            Some(divisor) => x.steps.within(width).shifted_right(divisor.ilog2()),
            None => with_zeros(0),
        },
        (Kind::DivSI | Kind::DivUI, [x, y]) => {
            let dividend = x.steps.within(width);
            let rounds_down = is_natural || op.kind() == Kind::DivUI;
            match factor(y).filter(|divisor| divisor.is_power_of_two()).map(u32::ilog2) {
                Some(shift) if rounds_down || dividend.common_zeros() >= shift => dividend.shifted_right(shift),
                _ if rounds_down => Steps::new(varying & !run_below(&dividend, &y.steps), 0),
                _ => with_zeros(0),
            }
        }
        (Kind::RemSI | Kind::RemUI, [x, y]) => {
            let keeps_runs = is_natural || op.kind() == Kind::RemUI;
            remainder(&x.steps.within(width), &y.steps, keeps_runs)
        }
        (Kind::AndI, [x, y]) => match [(x, y), (y, x)].into_iter().find_map(|(x, y)| Some((x, y.constant?))) {
            Some((x, mask)) if mask > 0 && mask & mask.wrapping_add(1) == 0 => {
                remainder(&x.steps.within(width), &Steps::new(0, mask.trailing_ones()), true)
            }
            Some((x, mask)) => {
                let cleared = x.steps.within(width).runs(mask.trailing_zeros()).0;
                Steps::new(varying & !cleared, x.steps.common_zeros().max(mask.trailing_zeros()))
            }
            None => with_zeros(x.steps.common_zeros().max(y.steps.common_zeros())),
        },
        (Kind::OrI | Kind::XOrI | Kind::MinSI | Kind::MaxSI | Kind::MinUI | Kind::MaxUI, [x, y]) => {
            with_zeros(x.steps.common_zeros().min(y.steps.common_zeros()))
        }
        (Kind::CmpI, [x, y]) => {
            // A run lies wholly below a multiple of its length, or wholly at and above it.
            let (run, bound) = match op.attr("predicate").and_then(Attr::as_int) {
                Some(SLT | SGE | ULT | UGE) => (x, y),
                Some(SLE | SGT | ULE | UGT) => (y, x),
                _ => return with_zeros(0),
            };
            Steps::new(varying & !run_below(&run.steps.within(width), &bound.steps), 0)
        }
        (Kind::Select, [condition, x, y]) => match condition.constant {
            Some(0) => y.steps,
            Some(_) => x.steps,
            None => x.steps.join(&y.steps).forget(condition.steps.varying()),
        },
        _ => with_zeros(0),
    }
}

pub const SLT: i64 = 2;
pub const SLE: i64 = 3;
pub const SGT: i64 = 4;
pub const SGE: i64 = 5;
const ULT: i64 = 6;
const ULE: i64 = 7;
const UGT: i64 = 8;
const UGE: i64 = 9;

fn is_float(value: Value) -> bool {
    value.ty().scalar().is_some_and(|scalar| scalar.is_float())
}

/// The bits that move `x` without passing a multiple of `bound`, and leave `bound` as it is.
pub fn run_below(x: &Steps, bound: &Steps) -> Bits {
    x.runs(bound.common_zeros()).0 & !bound.varying()
}

fn remainder(x: &Steps, divisor: &Steps, keeps_runs: bool) -> Steps {
    let run = if keeps_runs { run_below(x, divisor) } else { 0 };
    let mut steps = x.forget((x.varying() | divisor.varying()) & !run);
    steps.zeros = steps.zeros.min(divisor.common_zeros());
    steps
}

pub fn sign(op: Op, inputs: &[Fact]) -> Sign {
    // A tile coordinate stays one when it is scaled or limited by a size, about which nothing else is known.
    let sized = |x: &Fact, y: &Fact| x.sign == Sign::Coordinate && y.constant.is_none_or(|value| value >= 0);
    // Narrow integers are meant to wrap.
    let is_wide = || op.result(0).ty().element().int_bits() >= Some(32);
    match (op.kind(), inputs) {
        (Kind::ExtUI, _) => Sign::Proven,
        (Kind::ExtSI, [x]) | (Kind::RemSI | Kind::ShRSI | Kind::ShRUI, [x, _]) => x.sign,
        (Kind::RemUI, [x, y]) | (Kind::AndI | Kind::MaxSI | Kind::MinUI, [x, y]) => match x.sign.max(y.sign) {
            Sign::Coordinate => Sign::Coordinate,
            _ => x.sign.min(y.sign),
        },
        (Kind::MulI | Kind::MinSI, [x, y]) if sized(x, y) || sized(y, x) => Sign::Coordinate,
        (Kind::DivSI | Kind::DivUI | Kind::FloorDivSI | Kind::CeilDivSI, [x, y]) if sized(x, y) => Sign::Coordinate,
        (Kind::DivSI | Kind::DivUI | Kind::MinSI | Kind::OrI | Kind::XOrI, [x, y]) | (Kind::Select, [_, x, y]) => {
            x.sign.max(y.sign)
        }
        (Kind::AddI | Kind::MulI | Kind::ShLI, [x, y]) if is_wide() => x.sign.max(y.sign).max(Sign::Presumed),
        (Kind::TruncI, [x]) if is_wide() => x.sign.max(Sign::Presumed),
        (Kind::SubI, [x, _]) if is_remainder(op) => x.sign,
        _ => Sign::Unknown,
    }
}

/// Whether the subtraction is `p - (p / q) * q`.
fn is_remainder(subtraction: Op) -> bool {
    let operands = |value: Value, kind| {
        value.defining_op().filter(|op| op.kind() == kind).map(|op| (op.operand(0), op.operand(1)))
    };
    operands(subtraction.operand(1), Kind::MulI).is_some_and(|(a, b)| {
        [(a, b), (b, a)]
            .into_iter()
            .any(|(quotient, q)| operands(quotient, Kind::DivSI) == Some((subtraction.operand(0), q)))
    })
}
