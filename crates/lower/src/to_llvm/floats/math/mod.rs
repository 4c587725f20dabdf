//! The `math` dialect, and the vendors' math libraries by name. Formats narrower than f32 go through f32.

mod coefficients;
mod error_function;
mod exponential;
mod gamma;
mod logarithm;
mod precision;
mod trigonometric;

use super::formula::Num;
use super::numbers::Numbers;
use crate::emit::Emitter;
use dotile_ir::{Error, Kind, Op, Result, ops};
use dotile_target::Scalar::{self, F32, F64, I32, I64};
use exponential::{exp, exp2};
use logarithm::{log, log2};
use precision::{normalizer, reciprocal};
use rustc_hash::FxHashSet;
use std::f64::consts::LOG2_E;

type Formula = for<'a> fn(&[Num<'a>]) -> Num<'a>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Signature {
    /// This many floats of one type, to that type.
    Floats(usize),
    /// A float, to a truth value in any integer type.
    Test,
    /// A float, to this integer type.
    ToInteger(Scalar),
    /// A float and an i32, to that float type.
    Scaling,
    /// An integer, to any integer type.
    Bits,
}

pub(super) struct Function {
    signature: Signature,
    formula: Formula,
    grouping: Grouping,
}

/// How many f32 elements a formula is best given at once.
#[derive(Clone, Copy)]
enum Grouping {
    Single,
    /// Two, where one instruction takes both.
    Packed,
    /// Several, which then share one branch for rare cases.
    Branching,
}

/// The function that `op` calls, if it has these types.
pub(super) fn function(op: Op, operands: &[Numbers], result: Scalar) -> Result<Function> {
    let name = match op.kind() {
        // A root is never so large or so small that it must be scaled first.
        Kind::DivF if op.operand(1).defining_op().is_some_and(is_root) => "div_by_root".into(),
        Kind::DivF => "div_full".into(),
        Kind::Exp => "triton_exp".into(),
        Kind::PreciseDivF => "div_rn".into(),
        Kind::ApproxDivF => "fast_fdivide".into(),
        Kind::PreciseSqrt => "sqrt_rn".into(),
        Kind::RemF => "fmod".into(),
        Kind::ExternElementwise => ops::ExternElementwise(op).symbol(),
        _ => op.name().strip_prefix("math.").ok_or_else(super::not_lowered)?.into(),
    };
    let function = if op.kind() == Kind::ExternElementwise {
        let lacks = || Error::unsupported(format!("calls {name}, which Dotile's math library lacks"));
        by_symbol(&name).ok_or_else(lacks)?
    } else {
        by_name(&name).ok_or_else(super::not_lowered)?
    };
    let types: Vec<Scalar> = operands.iter().map(|operand| operand.scalar).collect();
    let fits = match (function.signature, &types[..]) {
        (Signature::Floats(count), _) => result.is_float() && types == vec![result; count],
        (Signature::Test, [x]) => x.is_float() && !result.is_float(),
        (Signature::ToInteger(own), [x]) => x.is_float() && result == own,
        (Signature::Scaling, &[x, I32]) => x.is_float() && x == result,
        (Signature::Bits, [x]) => !x.is_float() && !result.is_float(),
        _ => false,
    };
    if !fits || operands.iter().any(|operand| operand.registers.len() != operands[0].registers.len()) {
        let types = types.iter().map(|scalar| scalar.name()).collect::<Vec<_>>().join(", ");
        return Err(Error::unsupported(format!("calls {name} as ({types}) -> {result}, which it is not")));
    }
    Ok(function)
}

fn is_root(op: Op) -> bool {
    matches!(op.kind(), Kind::Sqrt | Kind::PreciseSqrt)
}

fn by_symbol(symbol: &str) -> Option<Function> {
    let name = ["__ocml_", "__nv_", "__triton_hip_"].iter().find_map(|prefix| symbol.strip_prefix(prefix))?;
    // A suffix names the type, which the operands tell too.
    ["", "f", "d", "ll", "_f16", "_f32", "_f64"].iter().find_map(|suffix| by_name(name.strip_suffix(suffix)?))
}

fn by_name(name: &str) -> Option<Function> {
    use Signature::*;
    let (signature, formula): (Signature, Formula) = match name {
        "fabs" => (Floats(1), |x| x[0].abs()),
        "ceil" => (Floats(1), |x| x[0].unary("llvm.intr.ceil")),
        "floor" => (Floats(1), |x| x[0].unary("llvm.intr.floor")),
        "trunc" => (Floats(1), |x| x[0].trunc()),
        "rint" | "nearbyint" | "roundeven" => (Floats(1), |x| x[0].rint()),
        "round" => (Floats(1), |x| round(x[0])),
        "saturate" => (Floats(1), |x| x[0].max(0.0).min(1.0)),
        "copysign" => (Floats(2), |x| x[0].copysign(x[1])),
        "fmin" => (Floats(2), |x| x[0].min(x[1])),
        "fmax" => (Floats(2), |x| x[0].max(x[1])),
        "fmod" => (Floats(2), |x| remainder(x[0], x[1])),
        "fma" | "fma_rn" | "fmaf_rn" => (Floats(3), |x| x[0].fma(x[1], x[2])),
        "div_rn" | "fdiv_rn" | "ddiv_rn" => (Floats(2), |x| x[0] / x[1]),
        "div_full" => (Floats(2), |x| divide(x[0], x[1])),
        "div_by_root" => (Floats(2), |x| if divides_exactly(x[0]) { x[0] / x[1] } else { x[0] * reciprocal(x[1]) }),
        "fadd_rn" | "dadd_rn" => (Floats(2), |x| x[0] + x[1]),
        "fsub_rn" | "dsub_rn" => (Floats(2), |x| x[0] - x[1]),
        "fmul_rn" | "dmul_rn" => (Floats(2), |x| x[0] * x[1]),
        "hypot" => (Floats(2), |x| hypot(x[0], x[1])),
        "nextafter" => (Floats(2), |x| next_after(x[0], x[1])),
        "frcp_rn" | "drcp_rn" => (Floats(1), |x| x[0].like(1.0) / x[0]),
        "fast_fdivide" => (Floats(2), |x| if x[0].is(F32) { x[0] * reciprocal(x[1]) } else { x[0] / x[1] }),
        "sqrt_rn" | "fsqrt_rn" | "dsqrt_rn" => (Floats(1), |x| precise_sqrt(x[0])),
        "sqrt" => (Floats(1), |x| sqrt(x[0])),
        "rsqrt" => (Floats(1), |x| rsqrt(x[0])),
        "cbrt" => (Floats(1), |x| cbrt(x[0])),
        "exp" => (Floats(1), |x| exp(x[0])),
        "triton_exp" => (Floats(1), |x| exponential::fast_exp(x[0])),
        "fast_exp" => (Floats(1), |x| exp2(x[0] * LOG2_E)),
        "exp2" => (Floats(1), |x| exp2(x[0])),
        "exp10" | "fast_exp10" => (Floats(1), |x| exponential::exp10(x[0])),
        "expm1" => (Floats(1), |x| exponential::expm1(x[0])),
        "sinh" => (Floats(1), |x| exponential::sinh(x[0])),
        "cosh" => (Floats(1), |x| exponential::cosh(x[0])),
        "tanh" | "fast_tanh" => (Floats(1), |x| exponential::tanh(x[0])),
        "log" | "fast_log" => (Floats(1), |x| log(x[0])),
        "log2" | "fast_log2" => (Floats(1), |x| log2(x[0])),
        "log10" | "fast_log10" => (Floats(1), |x| logarithm::log10(x[0])),
        "log1p" => (Floats(1), |x| logarithm::log1p(x[0])),
        "asinh" => (Floats(1), |x| logarithm::asinh(x[0])),
        "acosh" => (Floats(1), |x| logarithm::acosh(x[0])),
        "atanh" => (Floats(1), |x| logarithm::atanh(x[0])),
        "pow" | "powf" | "fast_pow" => (Floats(2), |x| logarithm::pow(x[0], x[1])),
        "sin" | "fast_sin" => (Floats(1), |x| trigonometric::sin(x[0])),
        "cos" | "fast_cos" => (Floats(1), |x| trigonometric::cos(x[0])),
        "tan" | "fast_tan" => (Floats(1), |x| trigonometric::tan(x[0])),
        "asin" => (Floats(1), |x| trigonometric::asin(x[0])),
        "acos" => (Floats(1), |x| trigonometric::acos(x[0])),
        "atan" => (Floats(1), |x| trigonometric::atan(x[0])),
        "atan2" => (Floats(2), |x| trigonometric::atan2(x[0], x[1])),
        "erf" => (Floats(1), |x| error_function::erf(x[0])),
        "erfc" => (Floats(1), |x| error_function::erfc(x[0])),
        "erfinv" => (Floats(1), |x| error_function::erfinv(x[0])),
        "lgamma" => (Floats(1), |x| gamma::lgamma(x[0])),
        "ilogb" => (ToInteger(I32), |x| exponent(x[0])),
        "llrint" => (ToInteger(I64), |x| x[0].rint().cast("llvm.fptosi", I64)),
        "llround" => (ToInteger(I64), |x| round(x[0]).cast("llvm.fptosi", I64)),
        "isnan" => (Test, |x| x[0].is_nan()),
        "isinf" => (Test, |x| x[0].abs().eq(f64::INFINITY)),
        "isfinite" | "finite" => (Test, |x| x[0].abs().lt(f64::INFINITY)),
        "signbit" => (Test, |x| x[0].is_negative()),
        "ldexp" | "scalbn" => (Scaling, |x| x[0].ldexp(x[1])),
        "fpowi" | "powi" | "pown" => (Scaling, |x| logarithm::whole_power(x[0], x[1])),
        "ctpop" | "popc" => (Bits, |x| x[0].unary("llvm.intr.ctpop")),
        "ctlz" | "clz" => (Bits, |x| count_zeros("llvm.ctlz", x[0])),
        "cttz" => (Bits, |x| count_zeros("llvm.cttz", x[0])),
        "abs" | "llabs" | "iabs" => (Bits, |x| x[0].max(x[0].like(0) - x[0])),
        _ => return None,
    };
    let grouping = match name {
        "exp" | "triton_exp" | "fast_exp" | "erf" => Grouping::Packed,
        "sqrt_rn" | "fsqrt_rn" => Grouping::Branching,
        _ => Grouping::Single,
    };
    Some(Function { signature, formula, grouping })
}

impl Function {
    pub fn apply(&self, emit: &mut Emitter, operands: &[Numbers], result: Scalar) -> Numbers {
        let own = if operands[0].scalar == F64 { F64 } else { F32 };
        let widen = |x: &Numbers| if x.scalar.is_float() { x.to(emit, own) } else { x.clone() };
        let operands: Vec<Numbers> = operands.iter().map(widen).collect();
        if !result.is_float() {
            let resize = if self.signature == Signature::Bits && result.bits() < operands[0].scalar.bits() {
                "llvm.trunc"
            } else {
                "llvm.zext"
            };
            return Numbers::zip(emit, &operands, result, 1, |x| (self.formula)(x).cast(resize, result));
        }
        let width = match self.grouping {
            Grouping::Packed if emit.info.target.has_packed_fma(own) => 2,
            Grouping::Branching if own == F32 && !emit.info.target.is_amd() => {
                operands[0].registers.iter().collect::<FxHashSet<_>>().len().min(4)
            }
            _ => 1,
        };
        Numbers::zip(emit, &operands, own, width, self.formula).to(emit, result)
    }
}

fn in_f64<'a>(x: Num<'a>, formula: impl FnOnce(Num<'a>) -> Num<'a>) -> Num<'a> {
    formula(x.cast("llvm.fpext", F64)).cast("llvm.fptrunc", x.by_precision(F32, F64))
}

/// `1 / n!`.
fn inverse_factorial(n: i32) -> f64 {
    (1..=n).map(f64::from).product::<f64>().recip()
}

fn polynomial<'a>(x: Num<'a>, coefficients: &[f64]) -> Num<'a> {
    x.polynomial(coefficients.iter().copied())
}

/// Whether Triton's `/` is correctly rounded. For an f32 on NVIDIA, it is within 2 units in the last place.
fn divides_exactly(x: Num) -> bool {
    !x.is(F32) || x.target().is_amd()
}

fn divide<'a>(x: Num<'a>, y: Num<'a>) -> Num<'a> {
    if divides_exactly(x) {
        return x / y;
    }
    x.call(if x.flushes() { "llvm.nvvm.div.full.ftz" } else { "llvm.nvvm.div.full" }, &[x, y], x.value.ty())
}

fn hypot<'a>(x: Num<'a>, y: Num<'a>) -> Num<'a> {
    let (width, height) = (x.abs(), y.abs());
    let scale = normalizer(width.max(height));
    let (a, b) = (width * scale, height * scale);
    let unscale = precision::from_bits(x.like(1.0).bits() * 2 - scale.bits(), x);
    (sqrt(a.fma(a, b * b)) * unscale).unless(width.max(height).eq(f64::INFINITY), f64::INFINITY)
}

fn next_after<'a>(x: Num<'a>, toward: Num<'a>) -> Num<'a> {
    let grows = toward.gt(x) ^ x.is_negative();
    let next = precision::from_bits((x.bits() - 1).unless(grows, x.bits() + 1), x);
    let least = precision::from_bits(x.bits().like(1), x).copysign(toward);
    next.unless(x.eq(0.0), least).unless(x.eq(toward), toward).or_nan_of(x).or_nan_of(toward)
}

/// C's `ilogb`, which gives the least integer for zero and for NaN, and the greatest for an infinity.
fn exponent(x: Num) -> Num {
    let plain = (x.frexp()[1] - 1).unless(x.abs().eq(f64::INFINITY), i64::from(i32::MAX));
    plain.unless(x.eq(0.0) | x.is_nan(), i64::from(i32::MIN))
}

fn count_zeros<'a>(intrinsic: &str, x: Num<'a>) -> Num<'a> {
    x.call(intrinsic, &[x, x.literal(Scalar::I1, 0)], x.value.ty())
}

fn round(x: Num) -> Num {
    let whole = x.trunc();
    whole + x.like(0.0).unless((x - whole).abs().ge(0.5), 1.0).copysign(x)
}

/// AMD's instructions take a subnormal f32 for zero, so it goes in times 2^32, and `undo` corrects the result.
fn with_subnormals<'a>(x: Num<'a>, amd: &str, nvidia: &str, undo: impl FnOnce(Num<'a>) -> Num<'a>) -> Num<'a> {
    if !x.target().is_amd() || x.flushes() {
        return x.hardware(amd, nvidia);
    }
    let is_tiny = x.lt(f64::from(f32::MIN_POSITIVE));
    let result = x.unless(is_tiny, x * 2f64.powi(32)).hardware(amd, nvidia);
    result.unless(is_tiny, undo(result))
}

fn sqrt(x: Num) -> Num {
    if x.is(F64) {
        return x.sqrt();
    }
    with_subnormals(x, "llvm.amdgcn.sqrt", "llvm.nvvm.sqrt.approx.f", |root| root * 2f64.powi(-16))
}

/// The root of an f32, by the instruction's estimate for `nearby` and one step of Newton's method.
fn refined_sqrt<'a>(x: Num<'a>, nearby: Num<'a>) -> Num<'a> {
    let inverse = nearby.hardware("llvm.amdgcn.rsq", "llvm.nvvm.rsqrt.approx.ftz.f");
    let root = x * inverse;
    (-root).fma(root, x).fma(inverse * 0.5, root)
}

/// NVIDIA's own has a branch and a call for each element, which keep the elements from overlapping.
fn precise_sqrt(x: Num) -> Num {
    if !x.is(F32) || x.target().is_amd() {
        return x.sqrt();
    }
    // Below this, the error of the estimate is subnormal.
    let least = 2f64.powi(-100);
    let distance = x.bits() - x.like(least).bits();
    let span = i64::from(f32::INFINITY.to_bits() - (least as f32).to_bits());
    refined_sqrt(x, x).unless_rarely(distance.ge(span).any(), || {
        let is_tiny = x.lt(least);
        let scaled = x.unless(is_tiny, x * 2f64.powi(64));
        let root = refined_sqrt(scaled, scaled);
        root.unless(is_tiny, root * 2f64.powi(-32)).unless(x.eq(0.0) | x.eq(f64::INFINITY), x)
    })
}

fn rsqrt(x: Num) -> Num {
    if x.is(F64) {
        return x.like(1.0) / x.sqrt();
    }
    with_subnormals(x, "llvm.amdgcn.rsq", "llvm.nvvm.rsqrt.approx.f", |root| root * 2f64.powi(16))
}

/// An estimate, and one step of Newton's method.
fn cbrt(x: Num) -> Num {
    let size = x.abs();
    let estimate = exp2(log2(size) * (1.0 / 3.0));
    let root = (size / (estimate * estimate) - estimate).fma(1.0 / 3.0, estimate);
    root.copysign(x).unless(size.eq(0.0) | size.eq(f64::INFINITY), x)
}

/// Long division, with as many bits of the quotient at a time as keep every step exact.
fn remainder<'a>(x: Num<'a>, y: Num<'a>) -> Num<'a> {
    let (size, divisor) = (x.abs(), y.abs());
    let is_defined = size.lt(f64::INFINITY) & divisor.gt(0.0);
    // A short quotient, rounded to nearest, is the right one or one more, and both leave an exact rest.
    let quotient = (size * reciprocal(divisor)).rint();
    let is_short = quotient.lt(2f64.powi(20)) & divisor.lt(1e30) & size.ge(divisor);
    let rest = (-quotient).fma(divisor, size);
    let rest = size.unless(is_short, rest.unless(rest.lt(0.0), rest + divisor));
    let rest = rest.repeat_while(is_defined & rest.ge(divisor), |rest| {
        let step = divisor.ldexp((rest.frexp()[1] - divisor.frexp()[1] - x.by_precision(22i64, 51)).max(0));
        let rest = (-(rest / step).trunc()).fma(step, rest);
        let rest = rest.unless(rest.lt(0.0), rest + step);
        (rest, rest.ge(divisor))
    });
    x.like(f64::NAN).unless(is_defined, rest.copysign(x))
}
