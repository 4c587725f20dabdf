//! Floats that share bytes and scales, as in the MX formats and NVFP4.
//!
//! A 64x32 tensor of bytes in the format `e2m1`, with 64x2 scales, stands for a 64x64 matrix. Each byte holds two neighbours,
//! and each scale multiplies 32 of them.

use crate::kind::OpKind;
use crate::ops::{self, ScaledFormat};
use crate::types::TypeLayouts;
use crate::{Error, Kind, Op, Result, Type, Value, require};
use dotile_layout::{Distributed, DotOperand, Element, Encoding, Register, Route};
use dotile_target::Scalar;

/// A or B of a `tt.dot_scaled`.
#[derive(Clone, Copy, Debug)]
pub struct ScaledFactor {
    pub data: Value,
    pub format: ScaledFormat,
    /// E8M0 exponents as i8, or floats. Its last dimension is along K, for B too.
    pub scale: Option<Value>,
    pub k_dim: usize,
    /// The dimension along which each byte holds two elements.
    pub packed_dim: Option<usize>,
}

impl ScaledFactor {
    /// The elements along K that share a scale, where a matrix instruction applies it.
    pub const BLOCK: u32 = 32;
    /// With this `kWidth`, a thread's bytes are in the order in which that instruction takes them.
    pub const K_WIDTH: u32 = 16;
    /// The E8M0 bits of 1.
    pub const UNIT_SCALE: i64 = 127;

    pub fn both(dot: ops::DotScaled) -> Result<[Self; 2]> {
        let result = dot.c().ty().shape();
        let rank = result.len();
        require!(matches!(rank, 2 | 3), "needs a result of rank 2 or 3");
        let factor = |data, format, scale, is_along_k: bool, [k_dim, other]: [usize; 2]| {
            let packed_dim = (format == ScaledFormat::E2m1).then_some(if is_along_k { k_dim } else { other });
            Self { data, format, scale, k_dim, packed_dim }
        };
        let both @ [a, b] = [
            factor(dot.a(), dot.a_elem_type(), dot.a_scale(), dot.lhs_k_pack(), [rank - 1, rank - 2]),
            factor(dot.b(), dot.b_elem_type(), dot.b_scale(), dot.rhs_k_pack(), [rank - 2, rank - 1]),
        ];
        let k = a.shape().last().copied().unwrap_or(0);
        for (own, name) in both.iter().zip(["A", "B"]) {
            own.check_type()?;
            let mut wanted = result.clone();
            wanted[own.k_dim] = k;
            require!(own.shape() == wanted, "needs {wanted:?} elements in {name}, and has {:?}", own.shape());
            let Some(scale) = own.scale.map(Value::ty) else { continue };
            wanted.remove(own.k_dim);
            let is_usable = scale.scalar().is_some_and(|scalar| scalar == Scalar::I8 || scalar.is_float());
            let fits = scale.shape().split_last().is_some_and(|(&blocks, rows)| rows == wanted && blocks <= k);
            require!(
                is_usable && fits,
                "needs a row of i8 or float scales for each of {wanted:?} in {name}, and has {scale}"
            );
        }
        Ok([a, b])
    }

    fn check_type(&self) -> Result<()> {
        use {Scalar::*, ScaledFormat::*};
        match (self.format, self.data.ty().scalar()) {
            (E4m3, Some(F8E4M3FN))
            | (E5m2, Some(F8E5M2))
            | (Bf16, Some(BF16))
            | (Fp16, Some(F16))
            | (E2m1, Some(I8)) => Ok(()),
            (format, _) => Err(Error::unsupported(format!(
                "reads {} as {format:?}; only a float's own format, and bytes as E2m1, are lowered",
                self.data.ty().element()
            ))),
        }
    }

    /// In elements.
    pub fn shape(&self) -> Vec<i64> {
        self.data
            .ty()
            .shape()
            .into_iter()
            .enumerate()
            .map(|(dim, extent)| extent << u32::from(Some(dim) == self.packed_dim))
            .collect()
    }

    /// Whether it is more than a tensor of floats.
    pub fn is_microscaled(&self) -> bool {
        self.scale.is_some() || self.packed_dim.is_some()
    }

    /// Whether a scaled matrix instruction takes it as it is.
    pub fn suits_instruction(&self) -> bool {
        let k = self.shape()[self.k_dim];
        let is_block = |scale: Type| {
            scale.scalar() == Some(Scalar::I8) && scale.shape().last() == Some(&(k / i64::from(Self::BLOCK)))
        };
        self.data.ty().element_bytes() == 1
            && self.packed_dim.is_none_or(|dim| dim == self.k_dim)
            && self.scale.is_none_or(|scale| is_block(scale.ty()))
    }

    /// `scale` in the layout in which that instruction takes those of A (0) or B (1), if its result has the layout `parent`.
    pub fn scale_type(scale: Type, op_idx: usize, parent: &Encoding) -> Option<Type> {
        let operand = Encoding::DotOperand(DotOperand { op_idx, parent: Box::new(parent.clone()), k_width: 1 });
        if op_idx == 0 {
            return Some(scale.with_encoding(&operand));
        }
        let mut order = Vec::from_iter(0..scale.shape().len());
        order[scale.shape().len().checked_sub(2)?..].reverse();
        let turned = scale.element().tensor(&Vec::from_iter(order.iter().map(|&dim| scale.shape()[dim])), &operand);
        Some(scale.with_encoding(&Encoding::from(&turned.layout().ok()?.transposed(&order))))
    }
}

/// A `ttg.fp4_to_fp` or an `amdg.scaled_upcast_fp4`.
#[derive(Clone, Copy)]
pub struct Fp4Upcast {
    pub src: Value,
    pub scale: Option<Value>,
    pub result: Value,
    pub axis: i64,
}

impl Fp4Upcast {
    pub fn of(op: Op) -> Option<Self> {
        let (scale, axis) = match op.kind() {
            Kind::Fp4ToFp => (None, ops::Fp4ToFp(op).axis()),
            Kind::ScaledUpcastFp4 => (Some(ops::ScaledUpcastFp4(op).scale()), ops::ScaledUpcastFp4(op).axis()),
            _ => return None,
        };
        Some(Self { src: op.operand(0), scale, result: op.result(0), axis })
    }

    /// For each register of the result, twice the register of its byte, plus one if it is the high half.
    pub fn nibbles(&self) -> Result<Vec<Register>> {
        let (from, to, axis) = (self.src.ty().layout()?, self.result.ty().layout()?, self.axis as usize);
        let doubled = from.shape.extents().iter().enumerate().map(|(dim, &extent)| extent << u32::from(dim == axis));
        require!(
            axis < to.shape.rank() && doubled.eq(to.shape.extents().iter().copied()),
            "must double its operand along `axis`"
        );
        match from.doubled(to.shape.clone(), axis).route_to(&to) {
            Route::Rename(registers) => Ok(registers),
            _ => Err(Error::invalid("needs a result layout in which each thread has the two halves of its own bytes")),
        }
    }
}

impl ops::PackedLocalLoad {
    /// The dimension along which the view's bytes are packed, and the layout of the bytes that each thread needs. Registers
    /// `2i` and `2i + 1` of that hold the two halves of the result's register `i`.
    pub fn bytes_needed(self) -> Result<(usize, Distributed)> {
        let (to, view) = (self.result().ty().layout()?, dotile_layout::Shape::new(&self.src().ty().shape())?);
        let dims = match (view.extents(), to.shape.extents()) {
            (&[rows, columns], own) if own == [2 * rows, columns / 2] => Some((0, 1)),
            (&[rows, columns], own) if own == [rows / 2, 2 * columns] => Some((1, 0)),
            _ => None,
        };
        let dims = dims.filter(|_| self.src().ty().scalar() == Some(Scalar::I8));
        let (packed, k) =
            dims.ok_or_else(|| Error::invalid("must double one side of a matrix of i8, and halve the other"))?;
        let moved = |byte: Element| {
            view.along(packed, to.shape.coordinate(byte, packed) / 2) ^ view.along(k, 2 * to.shape.coordinate(byte, k))
        };
        let mut needed = to.mapped(view.clone(), moved);
        needed.register.insert(0, view.along(k, 1));
        Ok((packed, needed))
    }
}
