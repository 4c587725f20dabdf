//! Where an operand of a dot comes from.

use super::plan::DotAxis;
use crate::layouts::remat::Remat;
use dotile_analysis::Alignment;
use dotile_analysis::shared::{Buffers, widest_elements};
use dotile_ir::prelude::*;
use dotile_ir::{GlobalAccess, Kind, LocalAccess, Op, Slot, Type, Value, ops};
use dotile_layout::{Distributed, Route, Span};
use rustc_hash::FxHashSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OperandSource {
    /// Whether it now passes between threads, at an op that can as well deliver another layout.
    pub is_staged: bool,
    pub staged_bytes: u32,
    /// Present if threads can load it from global memory in any layout.
    pub memory: Option<GlobalSource>,
    /// Whether copies bring it into a ring of buffers, which keeps more tiles on their way than registers could.
    pub is_copied: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GlobalSource {
    /// The axis along which addresses are consecutive, and how many elements one load can take along it.
    pub contiguous: DotAxis,
    pub width: u32,
    pub element_bytes: u32,
    /// How many elements a thread loads now, and how many at once.
    pub fetched: u32,
    pub fetched_width: u32,
    /// The ops that each element passes through on its way, which every copy of it would repeat.
    pub arithmetic: u32,
}

impl OperandSource {
    /// `axes` are the operand's dimensions.
    pub fn of(operand: Value, axes: &[DotAxis], alignment: &Alignment, buffers: &Buffers) -> Option<Self> {
        let stage = staging(operand).map(|(stage, _)| stage);
        let is_staged = match stage.and_then(ops::ConvertLayout::of) {
            Some(conversion) => !matches!(conversion.route()?, Route::Rename(_)),
            None => stage.is_some(),
        };
        let staged_bytes = stage.and_then(|stage| stage.results().next()).unwrap_or(operand).ty().element_bytes();
        let can_be_remade = || Remat::new(buffers).request(operand, &*operand.ty().encoding()?);
        let present = |access: &GlobalAccess| Some(access.addresses.ty());
        let memory = memory(operand, axes, alignment, buffers, &present).filter(|_| can_be_remade().is_some());
        (is_staged || memory.is_some()).then_some(Self { is_staged, staged_bytes, memory, is_copied: false })
    }

    /// The same for an operand that has no layout yet. `coalesced` gives the type in which a load would fill a buffer,
    /// and `copy_bytes` the widths in which copies could.
    pub fn in_ttir(
        operand: Value,
        axes: &[DotAxis],
        alignment: &Alignment,
        buffers: &Buffers,
        coalesced: &dyn Fn(&GlobalAccess) -> Option<Type>,
        copy_bytes: &[u32],
    ) -> Option<Self> {
        let before_casts =
            std::iter::successors(Some(operand), |&value| ops::Unary::defining(value).map(ops::Unary::src));
        let staged_bytes = before_casts.map(|value| value.ty().element_bytes()).min()?;
        let memory = memory(operand, axes, alignment, buffers, coalesced);
        let is_copied = memory.is_some_and(|it| copy_bytes.contains(&(it.fetched_width * it.element_bytes)));
        Some(Self { is_staged: true, staged_bytes, memory, is_copied })
    }

    pub fn may_be_direct(&self) -> bool {
        self.memory.is_some() && !self.is_copied
    }
}

/// The `local_load` or conversion that delivers `operand`, and the casts that follow it, last first.
pub fn staging(operand: Value) -> Option<(Op, Vec<Op>)> {
    let (mut op, mut casts) = (operand.defining_op()?, vec![]);
    while let Some(cast) = ops::Unary::of(op) {
        casts.push(op);
        op = cast.src().defining_op()?;
    }
    matches!(op.kind(), Kind::LocalLoad | Kind::ConvertLayout).then_some((op, casts))
}

/// Follows the data back to its loads. `None` if one of them has other users, for whom it would stay.
fn memory(
    operand: Value,
    axes: &[DotAxis],
    alignment: &Alignment,
    buffers: &Buffers,
    fetched_as: &dyn Fn(&GlobalAccess) -> Option<Type>,
) -> Option<GlobalSource> {
    let (mut pending, mut seen) = (vec![(operand, axes.to_vec(), true)], FxHashSet::default());
    let (mut found, mut arithmetic) = (None, 0);
    while let Some((value, axes, is_exclusive)) = pending.pop() {
        if !seen.insert(value) {
            continue;
        }
        let is_view = !value.ty().is_tensor();
        let is_exclusive = is_exclusive && (is_view || value.only_user().is_some());
        let mut follow = |value: Value| pending.push((value, axes.clone(), is_exclusive));
        if let Some(slot) = Slot::of(value).filter(Slot::is_rewritable) {
            slot.input_values().into_iter().for_each(follow);
            continue;
        }
        let op = if is_view { buffers.behind(value)?.writer(value)?.op } else { value.defining_op()? };
        match op.kind() {
            _ if let Some(access) = GlobalAccess::load(op).or(GlobalAccess::copy(op)).filter(|_| is_exclusive) => {
                let (element_bytes, layout) = (value.ty().element_bytes(), fetched_as(&access)?.layout().ok()?);
                let (dim, width) =
                    alignment.widest_run(&access).unwrap_or_else(|| run_in_layout(&layout, element_bytes));
                let (fetched, fetched_width) =
                    (1 << Span::of(&layout.register).rank(), width.min(layout.run_along(dim)));
                found = found.or(Some(GlobalSource {
                    contiguous: axes[dim],
                    width,
                    element_bytes,
                    fetched,
                    fetched_width,
                    arithmetic: 0,
                }));
            }
            Kind::LocalLoad => follow(ops::LocalLoad(op).src()),
            Kind::LocalAlloc | Kind::LocalStore => follow(LocalAccess::of(op)?.tensor?),
            Kind::ConvertLayout | Kind::InThreadTranspose => follow(ops::Movement(op).src()),
            Kind::Trans => {
                let mut before = axes.clone();
                ops::Trans(op).order().iter().zip(&axes).for_each(|(&dim, &axis)| before[dim as usize] = axis);
                pending.push((ops::Trans(op).src(), before, is_exclusive));
            }
            Kind::Constant | Kind::Splat | Kind::Broadcast | Kind::ExpandDims => {}
            kind if kind.is_elementwise() => {
                arithmetic += 1;
                op.operands().filter(|operand| operand.ty().is_tensor()).for_each(follow);
            }
            _ => return None,
        }
    }
    found.map(|memory| GlobalSource { arithmetic, ..memory })
}

/// The run that a load's layout was chosen for.
fn run_in_layout(layout: &Distributed, element_bytes: u32) -> (usize, u32) {
    let dims = (0..layout.shape.rank()).rev();
    let is_first_lane = |dim: usize| layout.lane.first().is_some_and(|basis| basis.overlaps(layout.shape.mask(dim)));
    let dim = dims.clone().find(|&dim| layout.run_along(dim) > 1).or(dims.clone().find(|&dim| is_first_lane(dim)));
    let dim = dim.unwrap_or(layout.shape.rank() - 1);
    (dim, layout.run_along(dim).min(widest_elements(element_bytes)))
}
