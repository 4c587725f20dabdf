//! The tensors of integers that addresses and masks are made of: a sum of one vector for each dimension.
//!
//! `a + rows[:, None] * K + ks[None, :]` is the base `a`, with the terms `rows * K` and `ks`. A mask is held the same way, as
//! the number of its conditions that fail, so `&` is a sum too.

use dotile_analysis::integer_ops::{binary_op, comparison};
use dotile_expr::BinaryOp;
use dotile_ir::prelude::*;
use dotile_ir::{Kind, Op, Value, ops};
use std::rc::Rc;

#[derive(Clone, Default)]
pub struct Separable {
    pub base: i64,
    /// Each with its dimension, which no other has.
    pub terms: Vec<(usize, Rc<[i64]>)>,
}

impl Separable {
    pub fn uniform(base: i64) -> Self {
        Self { base, terms: vec![] }
    }

    /// A number, or an `i1` as the count of failed conditions.
    pub fn literal(number: i64, bits: u32) -> Self {
        Self::uniform(if bits == 1 { (number == 0).into() } else { number })
    }

    pub fn as_uniform(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.base)
    }

    pub fn first(&self) -> i64 {
        self.terms.iter().fold(self.base, |sum, (_, values)| sum.wrapping_add(values[0]))
    }

    pub fn plus(&self, other: &Self, factor: i64) -> Self {
        let mut sum = Self { base: self.base.wrapping_add(other.base.wrapping_mul(factor)), terms: self.terms.clone() };
        for (dim, values) in &other.terms {
            let scaled = values.iter().map(|value| value.wrapping_mul(factor));
            match sum.terms.iter_mut().find(|(own, _)| own == dim) {
                Some((_, own)) => *own = own.iter().zip(scaled).map(|(x, y)| x.wrapping_add(y)).collect(),
                None => sum.terms.push((*dim, if factor == 1 { values.clone() } else { scaled.collect() })),
            }
        }
        sum
    }

    /// Any function of two tensors that vary along one dimension at most.
    fn zip(&self, other: &Self, apply: impl Fn(i64, i64) -> Option<i64>) -> Option<Self> {
        let mut terms = self.terms.iter().chain(&other.terms);
        let Some((dim, values)) = terms.next() else { return apply(self.base, other.base).map(Self::uniform) };
        if terms.any(|(own, _)| own != dim) {
            return None;
        }
        let at = |tensor: &Self, index: usize| {
            tensor.base.wrapping_add(tensor.terms.first().map_or(0, |(_, own)| own[index]))
        };
        let results =
            (0..values.len()).map(|index| apply(at(self, index), at(other, index))).collect::<Option<Rc<[i64]>>>()?;
        let is_uniform = results.iter().all(|&result| result == results[0]);
        Some(if is_uniform { Self::uniform(results[0]) } else { Self { base: 0, terms: vec![(*dim, results)] } })
    }

    fn moved(&self, to: impl Fn(usize) -> Option<usize>) -> Option<Self> {
        let terms = self.terms.iter().map(|(dim, values)| Some((to(*dim)?, values.clone())));
        Some(Self { base: self.base, terms: terms.collect::<Option<_>>()? })
    }
}

/// The result of an op without regions. `None` if it depends on data, or is not such a sum.
pub fn evaluate<'v>(op: Op, known: impl Fn(Value) -> Option<&'v Separable>) -> Option<Separable> {
    use Kind::*;
    let (kind, element) = (op.kind(), op.result(0).ty().element());
    let (operand, bits) = (|index| known(op.operand(index)), element.int_bits().unwrap_or(64));
    let signed = |x: &Separable, y: &Separable, op: BinaryOp| x.zip(y, |x, y| op.apply(bits, x, y));
    match kind {
        Constant => Some(Separable::literal(op.result(0).constant_int()?, bits)),
        MakeRange => {
            let range = ops::MakeRange(op).start()..ops::MakeRange(op).end();
            Some(Separable {
                base: range.start,
                terms: (range.end - range.start > 1)
                    .then(|| (0, (0..range.end - range.start).collect()))
                    .into_iter()
                    .collect(),
            })
        }
        ExtUI | ExtSI if op.operand(0).ty().element().int_bits() == Some(1) => operand(0)?
            .zip(&Separable::default(), |failed, _| Some(i64::from(failed == 0) * if kind == ExtUI { 1 } else { -1 })),
        Splat | Broadcast | ConvertLayout | ExtSI | ExtUI | TruncI | IndexCast | IntToPtr | PtrToInt | Bitcast
        | AsDescriptor | Reblock => operand(0).cloned(),
        ExpandDims => operand(0)?.moved(|dim| Some(dim + usize::from(dim as i64 >= ops::ExpandDims(op).axis()))),
        Trans => operand(0)?.moved(|dim| ops::Trans(op).order().iter().position(|&from| from == dim as i64)),
        ExtractSlice => {
            let (whole, offsets, shape) =
                (operand(0)?, ops::ExtractSlice(op).static_offsets(), op.result(0).ty().shape());
            let cut = |(dim, values): &(usize, Rc<[i64]>)| {
                Some((*dim, values.get(offsets[*dim] as usize..)?.get(..shape[*dim] as usize)?.into()))
            };
            let mut part = Separable { base: whole.base, terms: whole.terms.iter().map(cut).collect::<Option<_>>()? };
            // An extent of 1 may be broadcast later.
            part.base = part
                .terms
                .iter()
                .filter(|(_, values)| values.len() == 1)
                .fold(part.base, |sum, (_, values)| sum.wrapping_add(values[0]));
            part.terms.retain(|(_, values)| values.len() > 1);
            Some(part)
        }
        AddPtr => Some(operand(0)?.plus(operand(1)?, element.pointee()?.element_bytes().into())),
        Select => match operand(0)?.as_uniform() {
            Some(failed) => operand(1 + usize::from(failed != 0)).cloned(),
            None => {
                let (no, difference) = (operand(2)?, operand(1)?.plus(operand(2)?, -1));
                Some(
                    no.plus(&operand(0)?.zip(&difference, |failed, more| Some(if failed == 0 { more } else { 0 }))?, 1),
                )
            }
        },
        CmpI => {
            let (predicate, x, y) = comparison(ops::CmpI(op));
            let bits = x.ty().element().int_bits().filter(|bits| (2..=64).contains(bits))?;
            known(x)?.zip(known(y)?, |x, y| Some((!predicate.apply(bits, x, y)).into()))
        }
        // A condition that is not known is taken to hold, beside one that is.
        AndI if bits == 1 && op.result(0).ty().is_tensor() => match (operand(0), operand(1)) {
            (Some(x), Some(y)) => Some(x.plus(y, 1)),
            (x, y) => x.or(y).cloned(),
        },
        AndI if bits == 1 => Some(operand(0)?.plus(operand(1)?, 1)),
        OrI if bits == 1 => operand(0)?.zip(operand(1)?, |x, y| Some(x.min(y))),
        XOrI if bits == 1 => operand(0)?.zip(operand(1)?, |x, y| Some(((x == 0) == (y == 0)).into())),
        _ if !(2..=64).contains(&bits) => None,
        AddI => Some(operand(0)?.plus(operand(1)?, 1)),
        SubI => Some(operand(0)?.plus(operand(1)?, -1)),
        MulI => match (operand(0)?, operand(1)?) {
            (x, factor) | (factor, x) if factor.terms.is_empty() => Some(Separable::default().plus(x, factor.base)),
            (x, y) => signed(x, y, BinaryOp::Mul),
        },
        CeilDivSI | CeilDivUI => signed(operand(0)?, operand(1)?, BinaryOp::CeilDiv),
        _ => binary_op(kind).and_then(|op| signed(operand(0)?, operand(1)?, op)),
    }
}
