//! Reads a dot's factors from their buffers in *fragments*, each a part of K.

use dotile_analysis::shared::widest_elements;
use dotile_ir::prelude::*;
use dotile_ir::{Builder, Op, OpSpec, Type, Value, ops, transposed_from};
use dotile_layout::{Element, Offset};

/// A factor that a dot takes straight from a buffer.
#[derive(Clone, Copy)]
pub struct Factor {
    pub read: ops::LocalLoad,
    turn: Option<ops::Trans>,
    /// As the dot takes it.
    pub ty: Type,
    k_dim: usize,
}

/// A loop's only dot, which does nothing but add to a sum.
#[derive(Clone, Copy)]
pub struct BufferedDot {
    pub dot: ops::Dot,
    pub factors: [Factor; 2],
}

impl Factor {
    fn of(dot: ops::Dot, index: usize) -> Option<Self> {
        let factor = dot.0.operand(index);
        let turn = ops::Trans::defining(factor);
        let read = ops::LocalLoad::defining(turn.map_or(factor, ops::Trans::src))?;
        let is_own = |value: Value| value.uses().count() == 1 && Some(value.block()) == dot.0.block();
        let k_dim = factor.ty().shape().len() - 1 - index;
        (is_own(factor) && is_own(read.result()) && read.token().is_none()).then_some(Self {
            read,
            turn,
            ty: factor.ty(),
            k_dim,
        })
    }

    fn k_in_buffer(self) -> usize {
        self.turn.map_or(self.k_dim, |turn| turn.order()[self.k_dim] as usize)
    }

    /// The least of K to which the buffer's layout can be cut, at `least` or above.
    pub fn cuttable_depth(self, least: u32) -> Option<u32> {
        let (buffer, dim) = (self.read.src().ty().shared_layout().ok()?, self.k_in_buffer());
        let mut extents = buffer.shape.extents().to_vec();
        extents[dim] = least;
        while !buffer.can_cut_to(&extents) && extents[dim] < buffer.shape.extents()[dim] {
            extents[dim] *= 2;
        }
        Some(extents[dim])
    }

    /// The least of K that can be read as wide as the whole.
    pub fn least_depth(self) -> Option<u32> {
        let (buffer, layout) = (self.read.src().ty().shared_layout().ok()?, self.read.result().ty().layout().ok()?);
        let access = buffer.access(&layout, widest_elements(self.ty.element_bytes()), Offset::ZERO);
        let vector = access.vector.iter().fold(Element::ZERO, |bits, &bit| bits | layout.register[bit]);
        self.cuttable_depth((layout.shape.coordinate(vector, self.k_in_buffer()) + 1).next_power_of_two())
    }

    /// `depth` of K from `k` on. `view` is like the factor's own buffer.
    pub fn fragment(self, builder: &mut Builder, view: Value, k: u32, depth: u32) -> Value {
        let (ty, _) = along(self.ty, self.k_dim, k, depth);
        let (part, offsets) = along(view.ty(), self.k_in_buffer(), k, depth);
        builder.loc = self.read.0.loc();
        let view = if part.shape() == view.ty().shape() {
            view
        } else {
            builder.value(ops::MemDescSubslice::spec(view, &offsets).result(part))
        };
        let loaded = self.turn.and_then(|turn| transposed_from(ty, &turn.order())).unwrap_or(ty);
        let loaded = builder.value(ops::LocalLoad::spec(view, None).result(loaded));
        self.turn.map_or(loaded, |turn| builder.value(ops::Trans::spec(loaded, &turn.order()).result(ty)))
    }

    /// `depth` of a fragment's own K from `k` on.
    pub fn narrowed(self, builder: &mut Builder, fragment: Value, k: u32, depth: u32) -> Value {
        let (ty, offsets) = along(fragment.ty(), self.k_dim, k, depth);
        if ty == fragment.ty() {
            fragment
        } else {
            builder.value(ops::ExtractSlice::spec(fragment, &offsets).result(ty))
        }
    }
}

/// The type and the offsets of a part along `dim`.
fn along(whole: Type, dim: usize, start: u32, extent: u32) -> (Type, Vec<i64>) {
    let mut shape = whole.shape();
    let mut offsets = vec![0; shape.len()];
    (shape[dim], offsets[dim]) = (extent.into(), start.into());
    (whole.with_shape(&shape), offsets)
}

impl BufferedDot {
    pub fn of(looped: ops::For) -> Option<Self> {
        let dots = Vec::from_iter(looped.0.walk().into_iter().filter(|op| op.kind().multiplies_matrices()));
        let dot = ops::Dot::of(<[Op; 1]>::try_from(dots).ok()?[0])?;
        (dot.result().only_user() == looped.body().terminator()).then_some(())?;
        Some(Self { dot, factors: [Factor::of(dot, 0)?, Factor::of(dot, 1)?] })
    }

    pub fn k(self) -> u32 {
        self.factors[0].ty.shape()[self.factors[0].k_dim] as u32
    }

    pub fn multiply(self, builder: &mut Builder, [a, b]: [Value; 2], sum: Value) -> Op {
        builder.loc = self.dot.0.loc();
        builder.create(OpSpec::like(self.dot.0).operands(&[a, b, sum]).result(sum.ty()))
    }
}
