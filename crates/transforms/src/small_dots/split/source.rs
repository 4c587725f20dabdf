//! Where an operand of a dot comes from.

use super::plan::Axis;
use crate::small_dots::VECTOR_BYTES;
use crate::small_dots::buffer::Buffer;
use crate::small_dots::flow::Slot;
use crate::small_dots::relayout::Relayout;
use dotile_analysis::Alignment;
use dotile_ir::{Kind, Op, Value, ops};
use dotile_layout::{Distributed, Route, Span};
use rustc_hash::FxHashSet;
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Source {
    /// Whether it now passes between threads, at an op that can as well deliver another layout.
    pub is_staged: bool,
    pub staged_bytes: u32,
    /// Present if threads can load it from global memory in any layout.
    pub memory: Option<Memory>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Memory {
    /// The axis along which addresses are consecutive, and how many elements one load can take along it.
    pub contiguous: Axis,
    pub width: u32,
    pub element_bytes: u32,
    /// How many elements a thread loads now, and how many at once.
    pub fetched: u32,
    pub fetched_width: u32,
    /// The ops that each element passes through on its way, which every copy of it would repeat.
    pub arithmetic: u32,
}

impl Source {
    /// `axes` are the operand's dimensions.
    pub fn of(operand: Value, axes: &[Axis], alignment: &Alignment) -> Option<Self> {
        let stage = staging(operand).map(|(stage, _)| stage);
        let is_staged = match stage.and_then(ops::ConvertLayout::of) {
            Some(conversion) => {
                let [from, to] = [conversion.src(), conversion.result()].map(|tensor| tensor.ty().layout().ok());
                !matches!(from?.route_to(&*to?), Route::Rename(_))
            }
            None => stage.is_some(),
        };
        let staged_bytes = stage.map_or(operand, |stage| stage.result(0)).ty().element_bytes();
        let can_be_remade = || Relayout::default().request(operand, &*operand.ty().encoding()?);
        let memory = memory(operand, axes, alignment).filter(|_| can_be_remade().is_some());
        (is_staged || memory.is_some()).then_some(Self { is_staged, staged_bytes, memory })
    }
}

/// The `local_load` or conversion that delivers `operand`, and the casts that follow it, last first.
pub fn staging(operand: Value) -> Option<(Op, Vec<Op>)> {
    let (mut op, mut casts) = (operand.defining_op()?, vec![]);
    while op.kind().is_elementwise() && op.operand_count() == 1 {
        casts.push(op);
        op = op.operand(0).defining_op()?;
    }
    matches!(op.kind(), Kind::LocalLoad | Kind::ConvertLayout).then_some((op, casts))
}

/// Follows the data back to its loads. `None` if one of them has other users, for whom it would stay.
fn memory(operand: Value, axes: &[Axis], alignment: &Alignment) -> Option<Memory> {
    let (mut pending, mut seen) = (vec![(operand, axes.to_vec(), true)], FxHashSet::default());
    let (mut found, mut arithmetic) = (None, 0);
    while let Some((value, axes, is_exclusive)) = pending.pop() {
        if !seen.insert(value) {
            continue;
        }
        let is_view = !value.ty().is_tensor();
        let is_exclusive = is_exclusive && (is_view || value.only_user().is_some());
        let mut follow = |value: Value| pending.push((value, axes.clone(), is_exclusive));
        if let Some(slot) = Slot::of(value) {
            slot.inputs().into_iter().for_each(|(user, operand)| follow(user.operand(operand)));
            continue;
        }
        let op = if is_view { Buffer::behind(value)?.writer(value)? } else { value.defining_op()? };
        match op.kind() {
            Kind::Load | Kind::BufferLoad | Kind::AsyncCopy | Kind::BufferLoadToLocal if is_exclusive => {
                let element_bytes = value.ty().element_bytes();
                let (dim, width) = alignment.widest_run(op).or_else(|| run_in_layout(op, element_bytes))?;
                let layout = addresses(op)?;
                let (fetched, fetched_width) =
                    (1 << Span::of(&layout.register).rank(), width.min(layout.run_along(dim)));
                found = found.or(Some(Memory {
                    contiguous: axes[dim],
                    width,
                    element_bytes,
                    fetched,
                    fetched_width,
                    arithmetic: 0,
                }));
            }
            Kind::LocalLoad | Kind::LocalAlloc | Kind::LocalStore | Kind::ConvertLayout | Kind::InThreadTranspose => {
                follow(op.operand(0));
            }
            Kind::Trans => {
                let mut before = axes.clone();
                ops::Trans(op).order().iter().zip(&axes).for_each(|(&dim, &axis)| before[dim as usize] = axis);
                pending.push((op.operand(0), before, is_exclusive));
            }
            Kind::Constant | Kind::Splat | Kind::Broadcast | Kind::ExpandDims => {}
            kind if kind.is_elementwise() => {
                arithmetic += 1;
                op.operands().filter(|operand| operand.ty().is_tensor()).for_each(follow);
            }
            _ => return None,
        }
    }
    found.map(|memory| Memory { arithmetic, ..memory })
}

fn addresses(load: Op) -> Option<Rc<Distributed>> {
    load.operands().find(|operand| operand.ty().is_tensor())?.ty().layout().ok()
}

/// The run that a load's layout was chosen for.
fn run_in_layout(load: Op, element_bytes: u32) -> Option<(usize, u32)> {
    let layout = addresses(load)?;
    let dims = (0..layout.shape.rank()).rev();
    let is_first_lane = |dim: usize| layout.lane.first().is_some_and(|basis| basis & layout.shape.mask(dim) != 0);
    let dim = dims.clone().find(|&dim| layout.run_along(dim) > 1).or(dims.clone().find(|&dim| is_first_lane(dim)));
    let dim = dim.unwrap_or(layout.shape.rank() - 1);
    Some((dim, layout.run_along(dim).min(VECTOR_BYTES / element_bytes)))
}
