//! Which buffers a memdesc may view, and which part of them.

use super::dataflow::{Domain, Edge, Facts, solve};
use super::program::Program;
use dotile_ir::{Kind, Op, Type, Value, ops};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    /// A whole ring of this many buffers.
    Ring(u32),
    /// A box whose first element is at `origin`, before padding, in one buffer of a ring of `slots`.
    Box {
        origin: u32,
        slots: u32,
    },
    Anywhere,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct View {
    /// The result of a `local_alloc`, or an argument of the function.
    pub root: Value,
    pub part: Part,
    /// Whether an earlier iteration of a loop may have allocated it.
    pub is_from_earlier_iteration: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Touch {
    Read,
    Write,
    /// Starts an asynchronous copy into it.
    Copy,
}

/// The memdesc whose contents `op` touches, and the tensor whose layout says which thread touches what.
pub fn touched(op: Op) -> Option<(Touch, Value, Option<Value>)> {
    Some(match op.kind() {
        Kind::LocalAlloc => (Touch::Write, op.result(0), Some(ops::LocalAlloc(op).src()?)),
        Kind::LocalStore => (Touch::Write, op.operand(1), Some(op.operand(0))),
        Kind::LocalLoad => (Touch::Read, op.operand(0), Some(op.result(0))),
        Kind::AsyncCopy => (Touch::Copy, ops::AsyncCopy(op).dst(), None),
        Kind::BufferLoadToLocal => (Touch::Copy, ops::BufferLoadToLocal(op).dst(), None),
        _ => return None,
    })
}

/// For each memdesc, at most one entry for each root.
pub fn find_views(program: &Program) -> Facts<Vec<View>> {
    solve(program, &Rules(program))
}

struct Rules<'a>(&'a Program);

fn whole(root: Value) -> Option<Vec<View>> {
    let memdesc = root.ty().as_memdesc()?;
    let leading = root.ty().encoding().and_then(|encoding| memdesc.shape.len().checked_sub(encoding.rank()));
    let part = match leading {
        _ if memdesc.shape != memdesc.alloc_shape && root.defining_op().is_some() => Part::Anywhere,
        Some(0) => Part::Box { origin: 0, slots: 1 },
        Some(1) => u32::try_from(memdesc.shape[0]).map_or(Part::Anywhere, Part::Ring),
        _ => Part::Anywhere,
    };
    Some(vec![View { root, part, is_from_earlier_iteration: false }])
}

/// Where a subslice starts within its source, unless adding its offsets can carry.
fn subslice_origin(op: Op) -> Option<u32> {
    let (offsets, ty) = (ops::MemDescSubslice(op).offsets(), op.result(0).ty());
    let layout = ty.shared_layout().ok()?;
    let is_aligned = offsets.iter().zip(ty.shape()).all(|(offset, extent)| offset.checked_rem(extent) == Some(0));
    let coordinates: Vec<u32> = offsets.iter().map(|&offset| offset as u32).collect();
    (is_aligned && offsets.len() == layout.shape.rank()).then(|| layout.offset_of(layout.shape.element(&coordinates)))
}

fn buffer_bits(ty: Type) -> Option<u32> {
    ty.shared_layout().ok().map(|layout| layout.shape.bits())
}

impl Domain for Rules<'_> {
    type Fact = Vec<View>;

    fn argument(&self, value: Value, _: &Facts<Vec<View>>) -> Option<Vec<View>> {
        whole(value)
    }

    fn result(&self, op: Op, index: usize, facts: &Facts<Vec<View>>) -> Option<Vec<View>> {
        let kind = op.kind();
        match kind {
            Kind::LocalAlloc => return whole(op.result(index)),
            Kind::Select => {
                return op.operands().filter_map(|x| facts.get(&x).cloned()).reduce(|a, b| self.join(&a, &b));
            }
            _ if !kind.is_memdesc_view() => return None,
            _ => {}
        }
        let keeps_buffer = buffer_bits(op.operand(0).ty()) == buffer_bits(op.result(0).ty());
        let narrowed = |part| match (kind, part) {
            _ if !keeps_buffer => Part::Anywhere,
            (Kind::MemDescIndex, Part::Ring(slots)) => Part::Box { origin: 0, slots },
            (Kind::MemDescSubslice, Part::Box { origin, slots }) => {
                subslice_origin(op).map_or(Part::Anywhere, |offset| Part::Box { origin: origin ^ offset, slots })
            }
            (Kind::MemDescTrans | Kind::MemDescReshape, Part::Box { .. }) => part,
            _ => Part::Anywhere,
        };
        Some(facts.get(&op.operand(0))?.iter().map(|&view| View { part: narrowed(view.part), ..view }).collect())
    }

    fn join(&self, a: &Vec<View>, b: &Vec<View>) -> Vec<View> {
        let mut joined = a.clone();
        for view in b {
            match joined.iter_mut().find(|other| other.root == view.root) {
                Some(other) => {
                    other.part = if other.part == view.part { view.part } else { Part::Anywhere };
                    other.is_from_earlier_iteration |= view.is_from_earlier_iteration;
                }
                None => joined.push(*view),
            }
        }
        joined
    }

    fn cross(&self, views: &Vec<View>, edge: &Edge, _: Value) -> Vec<View> {
        let mut views = views.clone();
        if let Edge::Back { repeats, .. } = edge {
            for view in &mut views {
                let alloc = view.root.defining_op();
                view.is_from_earlier_iteration |= alloc.is_some_and(|op| repeats.contains(&self.0.number(op)));
            }
        }
        views
    }
}
