//! How a layout passes through an op that moves no data between threads.
//!
//! `tt.trans` of a 2x4 tensor whose registers run along its rows gives a 4x2 tensor whose registers run down its
//! columns. The verifier checks that the result has that layout, the lowering finds which register goes where, and a
//! pass that wants another layout for the result asks what the operand then needs.

use crate::error::Result;
use crate::kind::{Kind, OpKind};
use crate::ops;
use crate::types::TypeLayouts;
use dotile_layout::{Distributed, Encoding, Route, Shape, inverse_order};
use dotile_mlir::{Op, Type, Value};

/// What the threads hold before and after `op`, as two layouts over one shape. The registers of several operands, or
/// of several results, follow one another. `None` for an op whose result has no fixed place for each element.
pub fn renamed_layouts(op: ops::Movement) -> Result<Option<[Distributed; 2]>> {
    let (from, to) = (op.src().ty().layout()?, op.result().ty().layout()?);
    let (from, to) = (Distributed::clone(&from), Distributed::clone(&to));
    Ok(Some(match op.0.kind() {
        Kind::Broadcast => [from.clone(), to.resized(&from.shape)],
        Kind::ExpandDims | Kind::Reshape | Kind::InThreadTranspose => [from.reshaped(to.shape.clone()), to],
        Kind::Trans => {
            let order: Vec<usize> = ops::Trans(op.0).order().iter().map(|&dim| dim as usize).collect();
            [from.transposed(&order), to]
        }
        Kind::Join => [from.paired(to.shape.clone()), to],
        Kind::Split => [from.clone(), to.paired(from.shape)],
        Kind::Concat => [tiled(&from, &to.shape), to],
        _ => return Ok(None),
    }))
}

/// The layout of copies of `part` that fill `shape`, with their registers one after another in row-major order.
fn tiled(part: &Distributed, shape: &Shape) -> Distributed {
    let mut whole = part.resized(shape);
    for dim in (0..shape.rank()).rev() {
        let (own, all) = (part.shape.extents()[dim].ilog2(), shape.extents()[dim].ilog2());
        whole.register.extend((own..all).map(|bit| shape.along(dim, 1 << bit)));
    }
    whole
}

/// The type that the tensor `operand` must have for the only result of `op` to have the type `result`. `None` if
/// there is no rule for the op.
pub fn operand_type(op: Op, operand: Value, result: Type) -> Option<Type> {
    let encoding = result.encoding().filter(|_| op.result_count() == 1)?;
    let follows_result = op.kind().is_elementwise() || super::global::GlobalAccess::load(op).is_some();
    match op.kind() {
        Kind::Trans => transposed_from(result, &ops::Trans(op).order()),
        Kind::ExpandDims => {
            let (dim, parent) = (ops::ExpandDims(op).axis() as usize, Box::new(Encoding::clone(&encoding)));
            Some(operand.ty().with_encoding(&Encoding::Slice { dim, parent }))
        }
        kind => (follows_result || kind == Kind::Broadcast).then(|| operand.ty().with_encoding(&encoding)),
    }
}

/// The tensor type that a transposition by `order` turns into `ty` with no data moved.
pub fn transposed_from(ty: Type, order: &[i64]) -> Option<Type> {
    let back = inverse_order(&Vec::from_iter(order.iter().map(|&dim| dim as usize)));
    let shape: Vec<i64> = back.iter().map(|&dim| ty.shape()[dim]).collect();
    Some(ty.element().tensor(&shape, &Encoding::from(&ty.layout().ok()?.transposed(&back))))
}

/// How a tensor's elements get to the layout of another type. `None` if either has no layout.
pub fn conversion_route(from: Type, to: Type) -> Option<Route> {
    Some(from.layout().ok()?.route_to(&*to.layout().ok()?))
}

/// Whether that takes more than renaming registers, or cannot be told.
pub fn moves_between_threads(from: Type, to: Type) -> bool {
    !matches!(conversion_route(from, to), Some(Route::Rename(_)))
}

impl ops::ConvertLayout {
    pub fn route(self) -> Option<Route> {
        conversion_route(self.src().ty(), self.result().ty())
    }

    pub fn only_renames(self) -> bool {
        !moves_between_threads(self.src().ty(), self.result().ty())
    }
}
