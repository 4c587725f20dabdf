//! Ops that make a tensor, or give its elements other coordinates.

use super::types::{axis, has_shape, layouts, permutation, same_element, spelled, stays_in_thread};
use crate::{Kind, Op, Result, Type, ops, require};
use dotile_layout::Distributed;

fn count(ty: Type) -> i64 {
    ty.shape().iter().product()
}

/// The types of the first operand and the first result, which have the same elements.
fn ends(op: Op) -> Result<(Type, Type)> {
    let (from, to) = (op.operand(0).ty(), op.result(0).ty());
    same_element(from, to).map(|()| (from, to))
}

/// `moved` makes of the source's layout one for the result's shape.
fn renames(from: Type, to: Type, moved: impl Fn(&Distributed, &Distributed) -> Distributed) -> Result<()> {
    layouts(from, to)?.map_or(Ok(()), |(from, to)| stays_in_thread(&moved(&from, &to), &to))
}

pub(super) fn make_range(op: ops::MakeRange) -> Result<()> {
    let (start, end) = (op.start(), op.end());
    require!(start < end, "needs start < end, but has {start} and {end}");
    has_shape(op.result().ty(), &[end - start])
}

pub(super) fn unsplat(op: Op) -> Result<()> {
    let source = op.operand(0).ty();
    require!(count(source) == 1, "needs a tensor of one element, not {}", spelled(&source.shape()));
    Ok(())
}

pub(super) fn broadcast(op: Op) -> Result<()> {
    let (from, to) = ends(op)?;
    let (small, large) = (from.shape(), to.shape());
    require!(
        small.len() == large.len() && small.iter().zip(&large).all(|(&small, &large)| small == 1 || small == large),
        "stretches only extents of 1, so {} cannot become {}",
        spelled(&small),
        spelled(&large)
    );
    layouts(from, to)?.map_or(Ok(()), |(from, to)| stays_in_thread(&from, &to.resized(&from.shape)))
}

pub(super) fn expand_dims(op: ops::ExpandDims) -> Result<()> {
    let (from, to) = ends(op.0)?;
    let mut shape = from.shape();
    shape.insert(axis(op.axis(), shape.len() + 1)?, 1);
    has_shape(to, &shape)?;
    renames(from, to, |from, to| from.reshaped(to.shape.clone()))
}

pub(super) fn trans(op: ops::Trans) -> Result<()> {
    let (from, to) = ends(op.0)?;
    let shape = from.shape();
    let order = permutation(&op.order(), shape.len())?;
    has_shape(to, &order.iter().map(|&dim| shape[dim]).collect::<Vec<_>>())?;
    renames(from, to, |from, _| from.transposed(&order))
}

pub(super) fn reshape(op: ops::Reshape) -> Result<()> {
    let (from, to) = ends(op.0)?;
    require!(count(from) == count(to), "cannot change the number of elements from {} to {}", count(from), count(to));
    if op.allow_reorder() {
        return layouts(from, to).map(drop);
    }
    renames(from, to, |from, to| from.reshaped(to.shape.clone()))
}

/// `tt.join` and `tt.split`.
pub(super) fn pairs(op: Op) -> Result<()> {
    let (from, to) = ends(op)?;
    let (half, whole) = if op.kind() == Kind::Join { (from, to) } else { (to, from) };
    let (shape, found) = ([half.shape(), vec![2]].concat(), whole.shape());
    require!(found == shape, "needs the pairs in a {} tensor, not {}", spelled(&shape), spelled(&found));
    let Some((half, whole)) = layouts(half, whole)? else { return Ok(()) };
    let mut paired = half.mapped(whole.shape.clone(), |element| element << 1);
    paired.register.push(1);
    if op.kind() == Kind::Join { stays_in_thread(&paired, &whole) } else { stays_in_thread(&whole, &paired) }
}

pub(super) fn cat(op: Op) -> Result<()> {
    let (from, to) = ends(op)?;
    require!(from.shape().len() == 1, "needs operands of rank 1, not {}", spelled(&from.shape()));
    has_shape(to, &[2 * count(from)])?;
    layouts(from, to).map(drop)
}

/// `ttg.convert_layout` and `amdg.in_thread_transpose`.
pub(super) fn conversion(op: Op) -> Result<()> {
    let (from, to) = ends(op)?;
    has_shape(to, &from.shape())?;
    if op.kind() == Kind::InThreadTranspose { renames(from, to, |from, _| from.clone()) } else { Ok(()) }
}
