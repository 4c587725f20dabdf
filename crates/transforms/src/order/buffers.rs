//! Which allocations a view may name.

use dotile_ir::{Kind, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// A set of a function's allocations. Past the 64th they share bits, which only makes more of them overlap.
#[derive(Clone, Copy, Default)]
pub(super) struct BufferSet(u64);

impl BufferSet {
    const ANY: Self = Self(u64::MAX);

    pub(super) fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(super) fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

pub(super) struct Buffers {
    allocations: FxHashMap<Op, BufferSet>,
    known: FxHashMap<Value, BufferSet>,
    /// What the allocations take if none reuses another's place.
    pub total_bytes: u64,
}

impl Buffers {
    /// `ops` are all those of one function.
    pub(super) fn new(ops: &[Op]) -> Self {
        let allocs = ops.iter().copied().filter(|op| op.kind() == Kind::LocalAlloc);
        let size = |op: Op| {
            let ty = op.result(0).ty();
            let elements = ty.shape().iter().fold(1u64, |count, &extent| count.saturating_mul(extent as u64));
            let padded = ty.shared_layout().map_or(elements, |layout| layout.size(elements >> layout.shape.bits()));
            padded.saturating_mul(ty.element_bytes().into())
        };
        Self {
            total_bytes: allocs.clone().map(size).fold(0, u64::saturating_add),
            allocations: allocs.enumerate().map(|(number, op)| (op, BufferSet(1 << (number % 64)))).collect(),
            known: FxHashMap::default(),
        }
    }

    /// The buffers that `op` reads or writes through its operands and results.
    pub(super) fn touched_by(&mut self, op: Op) -> BufferSet {
        let views = op.operands().chain(op.results()).filter(|value| value.ty().as_memdesc().is_some());
        views.fold(BufferSet::default(), |set, view| set.with(self.named_by(view)))
    }

    fn named_by(&mut self, view: Value) -> BufferSet {
        let (mut pending, mut seen, mut set) = (vec![view], FxHashSet::default(), BufferSet::default());
        while let Some(value) = pending.pop() {
            let op = value.defining_op();
            if let Some(&found) = self.known.get(&value).or_else(|| self.allocations.get(&op?)) {
                set = set.with(found);
            } else if seen.insert(value) {
                let sources = op
                    .filter(|op| op.kind().is_memdesc_view())
                    .map_or_else(|| value.incoming(), |op| vec![op.operand(0)]);
                if sources.is_empty() {
                    set = BufferSet::ANY;
                }
                pending.extend(sources);
            }
        }
        self.known.insert(view, set);
        set
    }
}
