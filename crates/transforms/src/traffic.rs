//! What the accesses to a buffer in shared memory cost, and the layouts that make them cheaper.

use crate::small_dots::VECTOR_BYTES;
use crate::small_dots::buffer::Buffer;
use dotile_ir::Kind;
use dotile_layout::{Distributed, Encoding, Shared, Span, Swizzled, apply};
use dotile_target::{LdsOp, Target};
use std::rc::Rc;

/// The accesses to one buffer.
pub struct Traffic {
    target: Target,
    current: Rc<Shared>,
    element_bytes: u32,
    accesses: Vec<(LdsOp, Rc<Distributed>)>,
    /// The shapes to which it is cut.
    parts: Vec<Vec<i64>>,
    /// How many neighbours along which dimension the dot takes as one register.
    words: Option<(u32, usize)>,
    /// A copy from global memory cannot transpose.
    keeps_order: bool,
}

impl Traffic {
    pub fn of(buffer: &Buffer, target: Target, words: Option<(u32, usize)>) -> Option<Self> {
        let copies = buffer.writes.iter().any(|(op, _)| op.kind() != Kind::LocalStore);
        // AMD's copies fill consecutive addresses, which leaves no choice.
        if copies && target.is_amd() {
            return None;
        }
        let written = buffer.writes.iter().map(|(op, _)| op.operand(0)).chain(buffer.alloc.src());
        let read = buffer.loads.iter().map(|load| (LdsOp::Read, load.result()));
        let mut accesses = vec![];
        for (op, tensor) in written.map(|tensor| (LdsOp::Write, tensor)).chain(read) {
            let access = (op, tensor.ty().layout().ok()?);
            accesses.extend((!accesses.contains(&access)).then_some(access));
        }
        let ty = buffer.alloc.result().ty();
        let current = ty.shared_layout().ok()?;
        (current.shape.rank() >= 2).then(|| Self {
            target,
            current,
            element_bytes: ty.element_bytes(),
            accesses,
            parts: buffer.parts.iter().map(|part| part.ty().shape()).collect(),
            words,
            keeps_order: copies,
        })
    }

    /// A swizzle that costs less than the present layout.
    pub fn better_layout(&self) -> Option<Encoding> {
        let (shape, mut best) = (&self.current.shape, (self.cost(&self.current), None));
        let rank = shape.rank();
        for [row, column] in [[rank - 2, rank - 1], [rank - 1, rank - 2]] {
            if self.keeps_order && self.current.offset.first() != Some(&shape.along(column, 1)) {
                continue;
            }
            let order: Vec<usize> = [column, row].into_iter().chain((0..rank - 2).rev()).collect();
            let [rows, columns] = [row, column].map(|dim| shape.extents()[dim]);
            let vec = (VECTOR_BYTES / self.element_bytes).min(columns);
            let max_phase = (columns / vec).min(self.target.lds_banks() * 4 / VECTOR_BYTES);
            let swizzles = (0..rows.ilog2().min(5)).filter(|_| max_phase > 1).map(|bits| (vec, 1 << bits, max_phase));
            for (vec, per_phase, max_phase) in [(1, 1, 1)].into_iter().chain(swizzles) {
                let encoding = Encoding::Swizzled(Swizzled { vec, per_phase, max_phase, order: order.clone() });
                let cost = self.cost(&encoding.shared(shape).ok()?);
                if cost < best.0 {
                    best = (cost, Some(encoding));
                }
            }
        }
        best.1
    }

    /// The best layout found among all linear ones, if it costs less than the present one. Unlike a plain swizzle, it
    /// can keep clear of conflicts a buffer that is written along one dimension and read along the other.
    pub fn better_linear_layout(&self) -> Option<Encoding> {
        let (shape, rank) = (&self.current.shape, self.current.shape.rank());
        let keeps_parts = |shared: &Shared| {
            let extents = |part: &Vec<i64>| part[part.len() - rank..].iter().map(|&n| n as u32).collect::<Vec<_>>();
            self.parts.iter().all(|part| shared.can_cut_to(&extents(part)))
        };
        let cost = |shared: &Shared| if keeps_parts(shared) { self.cost(shared) } else { u32::MAX };
        let candidates = [[rank - 1, rank - 2], [rank - 2, rank - 1]].into_iter().filter_map(|fastest| {
            let order = fastest.into_iter().chain((0..rank - 2).rev()).collect();
            let plain =
                Encoding::Swizzled(Swizzled { vec: 1, per_phase: 1, max_phase: 1, order }).shared(shape).ok()?;
            let widths = self
                .accesses
                .iter()
                .map(|(_, layout)| plain.access(layout, VECTOR_BYTES / self.element_bytes, 0).vector.len());
            let banks = widths.max()?..(self.target.lds_banks() * 4 / self.element_bytes).ilog2() as usize;
            let rows = banks.end..plain.offset.len();
            Some(plain.twisted(banks, rows, cost))
        });
        let best = candidates.min_by_key(cost).filter(|best| cost(best) < self.cost(&self.current))?;
        Some(Encoding::SharedLinear {
            offset: best.offset.iter().map(|&basis| shape.coordinates(basis)).collect(),
            alignment: 16,
        })
    }

    /// In eighths of an instruction: each access, the words it keeps the banks busy for, and the work round it.
    fn cost(&self, shared: &Shared) -> u32 {
        let cost = |(op, layout): &(LdsOp, Rc<Distributed>)| {
            let access = shared.access(layout, VECTOR_BYTES / self.element_bytes, 0);
            // A load of a part stands for those of the other parts.
            let elements = (shared.shape.elements() / layout.shape.elements()) << Span::of(&access.register).rank();
            let (width, low) = (access.width() as u32, access.width() as u32 - 1);
            let bytes = width * self.element_bytes;
            let address =
                |lane| shared.padded((apply(&access.thread, lane) & !low).into()) * u64::from(self.element_bytes);
            let ways = if shared.padding.is_empty() {
                access.conflict_ways(
                    self.element_bytes,
                    &self.target.lds_lane_group(*op, bytes),
                    self.target.lds_banks(),
                )
            } else {
                self.target.lds_conflict_ways(*op, bytes, address)
            };
            let busy = ways * bytes.div_ceil(4);
            // Where a register's offset and the thread's share bits, each combination needs an address of its own.
            let moving = access.thread.iter().fold(0, |bits, offset| bits | offset);
            let addresses =
                1 << Span::of(&access.register.iter().map(|offset| offset & moving).collect::<Vec<_>>()).rank();
            let packing = self.words.filter(|&(step, dim)| {
                *op == LdsOp::Read && (width < step || shared.offset.first() != Some(&shared.shape.along(dim, 1)))
            });
            elements / width * (8 + 2 * busy)
                + 4 * addresses
                // A store can pick either half of a register, but every other byte needs a shift.
                + if *op == LdsOp::Write && bytes == 1 { 4 * elements } else { 0 }
                + packing.map_or(0, |(step, _)| 8 * elements / step * (step - 1))
        };
        self.accesses.iter().map(cost).sum()
    }
}
