//! Lays out the buffers that feed blocked dots so that accesses are wide and free of bank conflicts.

use super::buffer::Buffer;
use crate::traffic::Traffic;
use dotile_ir::{Builder, Kind, MemDescType, ModuleInfo, Op, PassInfo, PassOption, PassOptions, Result, Value, ops};
use dotile_layout::{Encoding, Route, Swizzled};
use rustc_hash::FxHashSet;

pub static VECTORIZE_DOT_OPERANDS: PassInfo = PassInfo {
    name: "vectorize-dot-operands",
    summary: "Choose the order and swizzle of the buffers that blocked dots read, for wide accesses without conflicts",
    options: &[PassOption::TARGET],
    run,
};

/// The most shuffles that beat a trip through shared memory.
const MAX_SHUFFLES: usize = 4;
/// An operand that takes more registers than this is read only when the dot needs it.
const MAX_OPERAND_REGISTERS: u32 = 128;

fn run(root: Op, options: &PassOptions) -> Result<()> {
    let mut done = FxHashSet::default();
    let mut allocated: u64 = root.walk().into_iter().filter(|op| op.kind() == Kind::LocalAlloc).map(tile_bytes).sum();
    for dot in super::fma_dots(root) {
        let target = ModuleInfo::of(dot.op, options)?.target;
        let moved = |operand: usize| origin(dot.op.operand(operand));
        let conversions = || [0, 1].into_iter().filter_map(moved).filter_map(ops::ConvertLayout::of);
        // A conversion can go in rounds and a buffer cannot, so all buffers must fit even if they are live at once.
        let needed = allocated + conversions().map(|conversion| tile_bytes(conversion.0)).sum::<u64>();
        if needed <= target.lds_bytes().into() {
            allocated = needed;
            conversions().for_each(stage);
            [0, 1].into_iter().filter_map(moved).filter_map(ops::LocalLoad::of).for_each(read_late_if_long);
        }
        for (operand, load) in [0, 1].map(moved).into_iter().enumerate() {
            let Some(load) = load.and_then(ops::LocalLoad::of) else { continue };
            let Some(buffer) = Buffer::behind(load.src()).filter(|buffer| done.insert(buffer.alloc)) else { continue };
            let k_dim = load.result().ty().shape().len().checked_sub(1 + operand);
            let words = dot.packed_dot(target).map(|packed| packed.step).zip(k_dim);
            if let Some(encoding) = Traffic::of(&buffer, target, words).and_then(|traffic| traffic.better_layout()) {
                buffer.set_encoding(&encoding);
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
            return matches!(op.kind(), Kind::ConvertLayout | Kind::LocalLoad).then_some(op);
        }
        operand = op.operand(0);
    }
}

fn route(conversion: Op) -> Option<Route> {
    Some(conversion.operand(0).ty().layout().ok()?.route_to(&*conversion.result(0).ty().layout().ok()?))
}

/// Gives a conversion a buffer, whose layout can be chosen and from which K can be read a chunk at a time.
fn stage(conversion: ops::ConvertLayout) {
    if matches!(route(conversion.0), Some(Route::Shuffle(plan)) if plan.rounds.len() <= MAX_SHUFFLES) {
        return;
    }
    let (ty, builder) = (conversion.result().ty(), &mut Builder::before(conversion.0));
    let order = (0..ty.shape().len()).rev().collect();
    let plain = Encoding::Swizzled(Swizzled { vec: 1, per_phase: 1, max_phase: 1, order });
    let view = MemDescType::new(&ty.shape(), ty.element(), &plain, false).ty();
    let buffer = builder.value(ops::LocalAlloc::spec(Some(conversion.src())).result(view));
    let loaded = builder.value(ops::LocalLoad::spec(buffer, None).result(ty));
    builder.replace(conversion.0, &[loaded]);
}

/// Reading an operand at once frees its buffer for the other, but holds it in registers across the other's barrier.
fn read_late_if_long(load: ops::LocalLoad) {
    let ty = load.result().ty();
    let is_long = ty.layout().is_ok_and(|it| it.registers() as u32 * ty.element_bytes() / 4 > MAX_OPERAND_REGISTERS);
    let is_constant = ops::LocalAlloc::defining(load.src()).is_some() && load.src().only_user().is_some();
    if let Some(user) = load.result().only_user().filter(|&user| is_long && is_constant && load.0.is_before(user)) {
        Builder::before(user).move_before(load.0, user);
    }
}

fn tile_bytes(op: Op) -> u64 {
    let ty = op.result(0).ty();
    ty.shape().iter().product::<i64>() as u64 * u64::from(ty.element_bytes())
}
