//! Conversions to and from floats. Each rounds once.

use super::formula::Num;
use super::fp8;
use super::numbers::Numbers;
use crate::emit::{Emitter, Register};
use dotile_target::Scalar::{self, *};
use dotile_target::Target;

/// In the order of `arith`'s rounding modes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rounding {
    NearestEven,
    Down,
    Up,
    TowardZero,
    NearestAway,
}

/// What becomes of a number that is too large for an 8-bit float.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Overflow {
    Saturates,
    /// Infinity if the format has one, and otherwise NaN.
    IsNotFinite,
}

impl Numbers {
    /// Floats in another format, rounded to nearest even.
    pub fn to(&self, emit: &mut Emitter, to: Scalar) -> Self {
        self.rounded(emit, to, Rounding::NearestEven, Overflow::IsNotFinite)
    }

    /// An 8-bit float is rounded only to nearest even or toward zero.
    pub fn rounded(&self, emit: &mut Emitter, to: Scalar, rounding: Rounding, overflow: Overflow) -> Self {
        let (from, target) = (self.scalar, emit.info.target);
        let is_nearest = rounding == Rounding::NearestEven;
        let on_the_way = match (from, to) {
            _ if from == to => return self.clone(),
            (_, F16 | BF16 | F32) if from.is_fp8() => return self.map(emit, to, 4, |x| fp8::widen(x, from, to)),
            (F32, _) if to.is_fp8() => return self.map(emit, to, 4, |x| fp8::narrow(x, to, rounding, overflow)),
            // LLVM would move the upper of a pair down for NVIDIA, and then up again.
            (BF16, F32) if !target.is_amd() && self.are_pairs() => return self.map(emit, to, 2, widened_pair),
            (F16 | BF16, F32) | (F32, F64) => return self.map(emit, to, 1, |x| x.cast("llvm.fpext", to)),
            (F32, BF16) if is_nearest && lacks_bf16(target) => return self.map(emit, to, 2, nearest_bf16),
            (F32, _) if is_nearest => return self.map(emit, to, 2, |x| x.cast("llvm.fptrunc", to)),
            (F32, _) | (F64, F32) => return self.map(emit, to, 1, |x| narrowed(x, to, rounding)),
            (F64, _) => self.map(emit, F32, 1, odd_f32),
            _ => self.to(emit, F32),
        };
        on_the_way.rounded(emit, to, rounding, overflow)
    }

    /// Whether each two registers are the halves of one word.
    fn are_pairs(&self) -> bool {
        let is_pair = |pair: &[Register]| matches!(*pair, [Register::Lane(a, low), Register::Lane(b, high)] if a == b && low % 2 == 0 && high == low + 1);
        self.registers.chunks(2).all(is_pair)
    }

    /// Integers as floats.
    pub fn to_floats(&self, emit: &mut Emitter, to: Scalar, is_signed: bool) -> Self {
        let name = if is_signed { "llvm.sitofp" } else { "llvm.uitofp" };
        match (self.scalar, to) {
            // Bytes that were read one by one would first have to be packed.
            (I8, F16) if self.registers.iter().all(|byte| matches!(byte, Register::Value(_))) => {
                self.map(emit, to, 1, |x| x.cast(name, F16))
            }
            (I8, F16) => self.map(emit, to, 4, |bytes| bytes_to_f16(bytes, is_signed)),
            (I1 | I8, BF16) => self.map(emit, F32, 1, |x| x.cast(name, F32)).map(emit, to, 2, upper_halves),
            (I32, BF16) => self.map(emit, F32, 1, |x| shortened(x, 24, is_signed).cast(name, F32)).to(emit, to),
            (I64, BF16) => self.map(emit, F64, 1, |x| shortened(x, 53, is_signed).cast(name, F64)).to(emit, to),
            (_, F64) => self.map(emit, to, 1, |x| x.cast(name, F64)),
            // What an f32 has to round is too large for the narrower formats anyway.
            _ => self.map(emit, F32, 1, |x| x.cast(name, F32)).to(emit, to),
        }
    }

    /// Floats rounded toward zero. The hardware converts to 32 or 64 bits.
    pub fn to_integers(&self, emit: &mut Emitter, to: Scalar, is_signed: bool) -> Self {
        let name = if is_signed { "llvm.fptosi" } else { "llvm.fptoui" };
        let wide = self.to(emit, if self.scalar == F64 { F64 } else { F32 });
        wide.map(emit, to, 1, |x| x.cast(name, if to == I64 { I64 } else { I32 }).cast("llvm.trunc", to))
    }
}

pub(super) fn lacks_bf16(target: Target) -> bool {
    matches!(target, Target::Gfx90a | Target::Gfx942)
}

/// The bf16 in the upper half of each 32 bits.
pub(super) fn upper_halves(x: Num) -> Num {
    x.reread(I16).pick((0..x.length()).map(|lane| 2 * lane + 1)).reread(BF16)
}

fn widened_pair(pair: Num) -> Num {
    let word = pair.reread(I32);
    Num::join(&[word << 16, word & 0xFFFF_0000].map(|bits| bits.reread(F32)))
}

fn nearest_bf16(x: Num) -> Num {
    let rounded = x.lanes().into_iter().map(|x| {
        let bits = x.bits();
        (bits + ((bits >> 16) & 1) + 0x7FFF).unless(x.is_nan(), -1)
    });
    upper_halves(Num::join(&rounded.collect::<Vec<_>>()))
}

/// Rounds to nearest even, and steps to the neighbour where `rounding` wants that one.
fn narrowed(x: Num, to: Scalar, rounding: Rounding) -> Num {
    let nearest = x.cast("llvm.fptrunc", to);
    if rounding == Rounding::NearestEven {
        return nearest;
    }
    let (bits, wide) = (nearest.bits(), x.by_precision(F32, F64));
    let (size, nearest_size) = (x.abs(), nearest.cast("llvm.fpext", wide).abs());
    let inner = bits.unless(nearest_size.gt(size), bits - 1);
    let outer = || bits.unless(nearest_size.lt(size), bits + 1);
    let chosen = match rounding {
        Rounding::Down => inner.unless(x.lt(0.0), outer()),
        Rounding::Up => inner.unless(x.gt(0.0), outer()),
        Rounding::NearestAway => {
            let outer = outer();
            bits.unless((outer.reread(to).cast("llvm.fpext", wide).abs() - size).eq(size - nearest_size), outer)
        }
        _ => inner,
    };
    chosen.reread(to)
}

/// An f64 cut to an f32 whose last bit tells whether anything was cut. That rounds to a shorter format as the f64 would.
fn odd_f32(x: Num) -> Num {
    let cut = narrowed(x, F32, Rounding::TowardZero);
    (cut.bits() | cut.cast("llvm.fpext", F64).ne(x).cast("llvm.zext", I32)).reread(F32)
}

/// Likewise, an integer with at most `precision` significant bits.
fn shortened(x: Num, precision: i64, is_signed: bool) -> Num {
    let dropped = (1i64 << (8 * i64::from(x.value.ty().element_bytes()) - precision)) - 1;
    let size = if is_signed { x.max(x.like(0) - x) } else { x };
    x.unless(size.ge(1i64 << precision), (x | ((x & dropped) + dropped)) & !dropped)
}

/// A byte under the exponent of 1024 reads as 1024 more than itself.
fn bytes_to_f16(bytes: Num, is_signed: bool) -> Num {
    let word = bytes.reread(I32);
    let (word, excess) = if is_signed { (word ^ 0x8080_8080, 1152.0) } else { (word, 1024.0) };
    Num::join(&[[0, 4, 1, 4], [2, 4, 3, 4]].map(|picks| permuted(word, word.like(0x64), picks).reread(F16) - excess))
}

/// A word of four of the bytes of `low`, numbered from 0, and of `high`, numbered from 4.
pub(super) fn permuted<'a>(low: Num<'a>, high: Num<'a>, picks: [i64; 4]) -> Num<'a> {
    let selector = |bits: i64| low.like(picks.iter().rfold(0, |all, pick| all << bits | pick));
    if low.target().is_amd() {
        low.call("llvm.amdgcn.perm", &[high, low, selector(8)], low.value.ty())
    } else {
        low.call("llvm.nvvm.prmt", &[low, high, selector(4)], low.value.ty())
    }
}
