//! Buffers in shared memory, and views of them.

use super::types::{box_within, has_shape, permutation, spelled};
use crate::kind::OpKind;
use crate::types::TypeLayouts;
use crate::{Attr, Error, Kind, MemDescType, Result, Type, ops, require};
use crate::{LocalAccess, LocalAccessKind};
use dotile_layout::Shared;
use std::rc::Rc;

/// A checked memdesc type.
struct CheckedView {
    ty: Type,
    parts: MemDescType,
    layout: Rc<Shared>,
}

impl CheckedView {
    fn new(ty: Type) -> Result<Self> {
        let parts = ty.as_memdesc().ok_or_else(|| Error::invalid(format!("needs a memdesc, not {ty}")))?;
        Ok(Self { ty, parts, layout: ty.shared_layout()? })
    }

    /// 1 if the first dimension counts the buffers of a ring, or else 0.
    fn leading(&self) -> usize {
        self.parts.shape.len() - self.layout.shape.rank()
    }

    fn buffers(&self) -> u64 {
        self.parts.shape[..self.leading()].iter().product::<i64>() as u64
    }

    /// The extents within one buffer.
    fn extents(&self) -> Vec<u32> {
        self.parts.shape[self.leading()..].iter().map(|&extent| extent as u32).collect()
    }

    fn has_whole_buffers(&self) -> bool {
        self.extents() == self.layout.shape.extents()
    }

    /// The bytes from its first element to its last, if no element of another view lies between.
    fn contiguous_bytes(&self) -> Option<u64> {
        let last = self.layout.shape.element(&self.extents().iter().map(|extent| extent - 1).collect::<Vec<_>>());
        let offsets = self.layout.inverse().into_iter().enumerate().filter(|&(bit, _)| last.has_bit(bit));
        let count = 1u64 << last.count_ones();
        let is_dense = offsets.map(|(_, offset)| u64::from(offset.0)).all(|offset| offset < count);
        (is_dense && (self.buffers() == 1 || self.has_whole_buffers()))
            .then(|| (self.layout.padded(self.buffers() * count - 1) + 1) * u64::from(self.ty.element_bytes()))
    }
}

pub(super) fn access(access: &LocalAccess) -> Result<()> {
    let check = if access.kind == LocalAccessKind::Read { holds } else { takes };
    access.tensor.map_or(Ok(()), |tensor| check(access.view.ty(), tensor.ty()))
}

/// The view has the tensor's shape and elements.
fn holds(view: Type, tensor: Type) -> Result<()> {
    let view = CheckedView::new(view)?;
    let (shape, element) = (&view.parts.shape, view.parts.element);
    require!(
        *shape == tensor.shape() && element == tensor.element(),
        "pairs a {}x{element} view with a {}x{} tensor",
        spelled(shape),
        spelled(&tensor.shape()),
        tensor.element()
    );
    if view.leading() > 0 {
        return Err(Error::unsupported("accesses a ring of buffers at once; take one with ttg.memdesc_index"));
    }
    Ok(())
}

/// The tensor may be written into the view.
pub(super) fn takes(view: Type, tensor: Type) -> Result<()> {
    require!(CheckedView::new(view)?.parts.is_mutable, "writes a view that is not mutable");
    holds(view, tensor)
}

pub(super) fn alloc(op: ops::LocalAlloc) -> Result<()> {
    let CheckedView { ty, parts, .. } = CheckedView::new(op.result().ty())?;
    require!(parts.shape == parts.alloc_shape, "makes a whole buffer, not a view of {}", spelled(&parts.alloc_shape));
    let alignment = op.alignment().and_then(Attr::as_int).unwrap_or(1);
    require!(alignment > 0 && alignment.count_ones() == 1, "has alignment = {alignment}, which must be a power of two");
    require!(parts.is_mutable || op.src().is_some(), "has no contents, so its result must be mutable");
    op.src().map_or(Ok(()), |source| holds(ty, source.ty()))
}

pub(super) fn view(view: ops::MemDescView) -> Result<()> {
    let (op, from, to) = (view.0, CheckedView::new(view.src().ty())?, CheckedView::new(view.result().ty())?);
    require!(from.parts.is_mutable || !to.parts.is_mutable, "cannot make a mutable view of one that is not");
    if op.kind() == Kind::MemDescReinterpret {
        return reinterpret(&from, &to);
    }
    let (old, new) = (from.parts.element, to.parts.element);
    require!(old == new, "cannot change the element type from {old} to {new}");
    match op.kind() {
        Kind::MemDescIndex => index(&from, &to),
        Kind::MemDescPart => part(&from, &to, ops::MemDescPart(op)),
        Kind::MemDescSubslice => subslice(&from, &to, &ops::MemDescSubslice(op).offsets()),
        Kind::MemDescTrans => trans(&from, &to, &ops::MemDescTrans(op).order()),
        _ => reshape(&from, &to),
    }
}

fn keeps_places(wanted: &Shared, to: &CheckedView) -> Result<()> {
    require!(
        *wanted == *to.layout,
        "moves no data, so its result needs a {} buffer whose layout keeps each element where it is",
        wanted.shape
    );
    Ok(())
}

fn index(from: &CheckedView, to: &CheckedView) -> Result<()> {
    has_shape(to.ty, &from.parts.shape[1..])?;
    require!(to.leading() == 0, "takes one buffer, but its result's layout leaves out a dimension");
    if from.leading() > 0 {
        return keeps_places(&from.layout, to);
    }
    // The layout covers the first dimension too, which must then be the slowest, and unswizzled.
    let (bits, whole) = (to.layout.shape.bits(), &from.layout);
    let (inner, outer) = whole.offset.split_at((bits as usize).min(whole.offset.len()));
    let is_stacked = outer.iter().zip(bits..).all(|(&basis, bit)| basis.0 == 1 << bit);
    if !is_stacked || !from.has_whole_buffers() || !to.has_whole_buffers() {
        return Err(Error::unsupported("indexes a dimension whose entries are not buffers that follow one another"));
    }
    keeps_places(&Shared { shape: to.layout.shape.clone(), offset: inner.into(), padding: whole.padding.clone() }, to)
}

fn part(from: &CheckedView, to: &CheckedView, op: ops::MemDescPart) -> Result<()> {
    let is_plain = |view: &CheckedView| view.parts.shape == view.parts.alloc_shape && view.layout.padding.is_empty();
    require!(
        (from.leading(), to.leading()) == (1, 0)
            && is_plain(from)
            && is_plain(to)
            && from.parts.encoding == to.parts.encoding,
        "takes a whole buffer from a whole ring, which have the same layout and no padding"
    );
    let (entries, stages, offset) = (from.parts.shape[0], op.stages(), op.offset());
    let taken = i64::from(to.layout.shape.elements().div_ceil(from.layout.shape.elements()));
    require!(
        stages > 0 && entries % stages == 0 && offset >= 0 && offset + taken <= entries / stages,
        "takes {taken} entries from {offset} on, which are not within one of {stages} equal runs of {entries}"
    );
    Ok(())
}

fn subslice(from: &CheckedView, to: &CheckedView, offsets: &[i64]) -> Result<()> {
    let shape = &to.parts.shape;
    box_within(&from.parts.shape, shape, offsets)?;
    keeps_places(&from.layout, to)?;
    require!(
        offsets.iter().zip(shape).skip(to.leading()).all(|(offset, extent)| offset % extent == 0),
        "needs offsets that are multiples of the result's extents {}, not {offsets:?}",
        spelled(shape)
    );
    require!(
        from.layout.can_cut_to(&to.extents()) || !from.layout.can_cut_to(&from.extents()),
        "cuts the buffer's swizzle pattern with a {} view",
        spelled(shape)
    );
    Ok(())
}

fn trans(from: &CheckedView, to: &CheckedView, order: &[i64]) -> Result<()> {
    let (shape, leading) = (&from.parts.shape, from.leading());
    let order = permutation(order, shape.len())?;
    has_shape(to.ty, &order.iter().map(|&dim| shape[dim]).collect::<Vec<_>>())?;
    require!(leading == 0 || order[0] == 0, "cannot move the dimension that counts buffers");
    keeps_places(&from.layout.transposed(&order[leading..].iter().map(|dim| dim - leading).collect::<Vec<_>>()), to)
}

fn reshape(from: &CheckedView, to: &CheckedView) -> Result<()> {
    let [old, new] = [from, to].map(|view| view.parts.shape.iter().product::<i64>());
    require!(old == new, "cannot change the number of elements from {old} to {new}");
    if !from.has_whole_buffers() || !to.has_whole_buffers() {
        return Err(Error::unsupported("reshapes part of a buffer; only whole ones are lowered"));
    }
    keeps_places(&Shared { shape: to.layout.shape.clone(), ..Shared::clone(&from.layout) }, to)
}

fn reinterpret(from: &CheckedView, to: &CheckedView) -> Result<()> {
    let Some((old, new)) = from.contiguous_bytes().zip(to.contiguous_bytes()) else {
        return Err(Error::unsupported("has a view whose elements do not follow one another"));
    };
    require!(new <= old, "makes a view of {new} bytes from one of {old}");
    Ok(())
}
