//! Lays out the buffers that feed blocked dots so that accesses are wide and free of bank conflicts.

use super::VECTOR_BYTES;
use super::buffer::Buffer;
use dotile_ir::{
    Builder, CheckedDot, Kind, MemDescType, ModuleInfo, Op, PassInfo, PassOption, PassOptions, Result, Value, ops,
};
use dotile_layout::{Distributed, Encoding, Route, Shared, Span, Swizzled, apply};
use dotile_target::{LdsOp, Target};
use rustc_hash::FxHashSet;
use std::rc::Rc;

pub static VECTORIZE_DOT_OPERANDS: PassInfo = PassInfo {
    name: "vectorize-dot-operands",
    summary: "Choose the order and swizzle of the buffers that blocked dots read, for wide accesses without conflicts",
    options: &[PassOption::TARGET],
    run,
};

/// Operands that take more registers than this together are read from a buffer, where they can be cut along K.
const MAX_OPERAND_REGISTERS: u32 = 128;

fn run(root: Op, options: &PassOptions) -> Result<()> {
    let mut done = FxHashSet::default();
    for dot in super::fma_dots(root) {
        let target = ModuleInfo::of(dot.op, options)?.target;
        let origins = |dot: &CheckedDot| [0, 1].map(|operand| origin(dot.op.operand(operand)));
        stage_long_operands(origins(&dot).into_iter().flatten().filter_map(ops::ConvertLayout::of).collect(), target);
        for (operand, load) in origins(&dot).into_iter().enumerate() {
            let Some(load) = load.and_then(ops::LocalLoad::of) else { continue };
            let Some(buffer) = Buffer::behind(load.src()).filter(|buffer| done.insert(buffer.alloc)) else { continue };
            let k_dim = load.result().ty().shape().len().checked_sub(1 + operand);
            let words = dot.packed_dot(target).map(|packed| packed.step).zip(k_dim);
            if let Some(encoding) = Traffic::of(&buffer, target, words).and_then(|traffic| traffic.better_layout()) {
                let builder = &mut Builder::before(dot.op);
                buffer.views.iter().for_each(|&view| builder.set_type(view, view.ty().with_encoding(&encoding)));
            }
        }
    }
    Ok(())
}

/// The op that moves `operand` between threads, behind any that only work on each thread's registers.
fn origin(mut operand: Value) -> Option<Op> {
    loop {
        let op = operand.defining_op()?;
        let is_local = match op.kind() {
            Kind::ConvertLayout => matches!(route(op)?, Route::Rename(_)),
            Kind::Reshape | Kind::Trans => true,
            kind => kind.is_elementwise() && op.operand_count() == 1,
        };
        if !is_local {
            return Some(op);
        }
        operand = op.operand(0);
    }
}

fn route(conversion: Op) -> Option<Route> {
    Some(conversion.operand(0).ty().layout().ok()?.route_to(&*conversion.result(0).ty().layout().ok()?))
}

/// A conversion delivers all of K at once. Through a buffer, each part can be read when it is needed.
fn stage_long_operands(mut conversions: Vec<ops::ConvertLayout>, target: Target) {
    conversions.dedup();
    let sizes = conversions.iter().filter_map(|conversion| {
        let ty = conversion.result().ty();
        let layout = ty.layout().ok()?;
        Some([layout.registers() as u32, layout.shape.elements()].map(|count| count * ty.element_bytes()))
    });
    let [thread_bytes, bytes] = sizes.fold([0, 0], |sum, size| [sum[0] + size[0], sum[1] + size[1]]);
    if thread_bytes / 4 <= MAX_OPERAND_REGISTERS || bytes > target.lds_bytes() {
        return;
    }
    for conversion in conversions {
        let (ty, builder) = (conversion.result().ty(), &mut Builder::before(conversion.0));
        let order = (0..ty.shape().len()).rev().collect();
        let plain = Encoding::Swizzled(Swizzled { vec: 1, per_phase: 1, max_phase: 1, order });
        let view = MemDescType::new(&ty.shape(), ty.element(), &plain, false).ty();
        let buffer = builder.value(ops::LocalAlloc::spec(Some(conversion.src())).result(view));
        // Read after both buffers are filled: all that is read before a barrier stays in registers across it.
        builder.set_before(
            conversion.result().only_user().filter(|&user| conversion.0.is_before(user)).unwrap_or(conversion.0),
        );
        let loaded = builder.value(ops::LocalLoad::spec(buffer, None).result(ty));
        builder.replace(conversion.0, &[loaded]);
    }
}

/// The accesses to one buffer.
struct Traffic {
    target: Target,
    current: Rc<Shared>,
    element_bytes: u32,
    accesses: Vec<(LdsOp, Rc<Distributed>)>,
    /// How many neighbours along which dimension the dot takes as one register.
    words: Option<(u32, usize)>,
    /// A copy from global memory cannot transpose.
    keeps_order: bool,
}

impl Traffic {
    fn of(buffer: &Buffer, target: Target, words: Option<(u32, usize)>) -> Option<Self> {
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
        let is_whole = current.shape.rank() >= 2 && accesses.iter().all(|(_, layout)| layout.shape == current.shape);
        is_whole.then(|| Self {
            target,
            current,
            element_bytes: ty.element_bytes(),
            accesses,
            words,
            keeps_order: copies,
        })
    }

    fn better_layout(&self) -> Option<Encoding> {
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

    /// In eighths of an instruction: each access, the words it keeps the banks busy for, and the work round it.
    fn cost(&self, shared: &Shared) -> u32 {
        let cost = |(op, layout): &(LdsOp, Rc<Distributed>)| {
            let access = shared.access(layout, VECTOR_BYTES / self.element_bytes, 0);
            let elements = 1 << Span::of(&access.register).rank();
            let (width, low) = (access.width() as u32, access.width() as u32 - 1);
            let bytes = width * self.element_bytes;
            let address =
                |lane| shared.padded((apply(&access.thread, lane) & !low).into()) * u64::from(self.element_bytes);
            let busy = self.target.lds_conflict_ways(*op, bytes, address) * bytes.div_ceil(4);
            // Where a register's offset and the thread's share bits, each combination needs an address of its own.
            let moving = access.thread.iter().fold(0, |bits, offset| bits | offset);
            let addresses =
                1 << Span::of(&access.register.iter().map(|offset| offset & moving).collect::<Vec<_>>()).rank();
            let packing = self.words.filter(|&(step, dim)| {
                *op == LdsOp::Read && (width < step || shared.offset.first() != Some(&shared.shape.along(dim, 1)))
            });
            elements / width * (8 + 2 * busy)
                + 4 * addresses
                + packing.map_or(0, |(step, _)| 8 * elements / step * (step - 1))
        };
        self.accesses.iter().map(cost).sum()
    }
}
