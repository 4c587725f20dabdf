//! Lays out the buffers that feed blocked dots so that accesses are wide and free of bank conflicts.

use super::dots::{fma_dots, origin};
use crate::layouts::buffer_layout::set_buffer_layout;
use dotile_analysis::registers::tensor_registers;
use dotile_analysis::shared::{BufferUses, Buffers, Packing, better_swizzle, unswizzled};
use dotile_ir::prelude::*;
use dotile_ir::{Builder, ModuleInfo, Op, PassInfo, PassOption, PassOptions, Result, ops};
use dotile_layout::Route;
use dotile_target::{CopyEngine, Target};
use rustc_hash::FxHashSet;

pub static VECTORIZE_DOT_OPERANDS: PassInfo = PassInfo {
    name: "vectorize-dot-operands",
    summary: "Choose the order and swizzle of the buffers that blocked dots read, for wide accesses without conflicts",
    options: &[PassOption::TARGET],
    run,
};

/// The most shuffles that beat going through shared memory.
const MAX_SHUFFLES: usize = 4;
/// An operand that takes more registers than this is read only when the dot needs it.
const MAX_OPERAND_REGISTERS: u32 = 128;

fn run(root: Op, options: &PassOptions) -> Result<()> {
    let dots = fma_dots(root);
    let Some(first) = dots.first() else { return Ok(()) };
    let target = ModuleInfo::of(first.op, options)?.target;
    let mut allocated: u64 = ops::LocalAlloc::within(root).iter().map(|alloc| alloc.result().ty().dense_bytes()).sum();
    for dot in &dots {
        let origins = || dot.view().factors().into_iter().filter_map(origin);
        let conversions = || origins().filter_map(ops::ConvertLayout::of);
        // A conversion can go in rounds and a buffer cannot, so all buffers must fit even if they are live at once.
        let needed = allocated + conversions().map(|conversion| conversion.result().ty().dense_bytes()).sum::<u64>();
        if needed <= target.lds.bytes.into() {
            allocated = needed;
            [0, 1]
                .into_iter()
                .filter_map(|index| ops::ConvertLayout::of(origin(dot.view().factors()[index])?))
                .for_each(stage);
            origins().filter_map(ops::LocalLoad::of).for_each(read_late_if_long);
        }
    }
    let (buffers, mut done) = (Buffers::analyze(root), FxHashSet::default());
    for (dot, index) in dots.iter().flat_map(|dot| [(dot, 0), (dot, 1)]) {
        let Some(load) = origin(dot.view().factors()[index]).and_then(ops::LocalLoad::of) else { continue };
        let Some(buffer) = buffers.behind(load.src()).filter(|buffer| done.insert(buffer.alloc)) else { continue };
        let k_dim = load.result().ty().shape().len().checked_sub(1 + index);
        lay_out(
            &buffer,
            target,
            dot.view().packed_dot(target).zip(k_dim).map(|(packed, dim)| Packing { count: packed.step, dim }),
        );
    }
    Ok(())
}

fn lay_out(buffer: &BufferUses, target: Target, packing: Option<Packing>) -> Option<()> {
    // A copy cannot transpose, and one that fills consecutive addresses leaves no choice at all.
    let is_copied = buffer.has_copies();
    (!is_copied || target.features.copy_engine == CopyEngine::PerThread).then_some(())?;
    let current = buffer.alloc.result().ty().shared_layout().ok().filter(|layout| layout.shape.rank() >= 2)?;
    set_buffer_layout(buffer, &better_swizzle(&buffer.traffic(target, packing)?, &current, !is_copied)?);
    Some(())
}

/// Gives a conversion a buffer, whose layout can be chosen and from which K can be read a chunk at a time.
fn stage(conversion: ops::ConvertLayout) {
    if matches!(conversion.route(), Some(Route::Shuffle(plan)) if plan.rounds.len() <= MAX_SHUFFLES) {
        return;
    }
    let (ty, builder) = (conversion.result().ty(), &mut Builder::before(conversion.0));
    let view = ty.element().memdesc(&ty.shape(), &unswizzled((0..ty.shape().len()).rev().collect()), false);
    let buffer = builder.value(ops::LocalAlloc::spec(Some(conversion.src())).result(view));
    let loaded = builder.value(ops::LocalLoad::spec(buffer, None).result(ty));
    builder.replace(conversion.0, &[loaded]);
}

/// Reading an operand at once frees its buffer for the other, but holds it in registers across the other's barrier.
fn read_late_if_long(load: ops::LocalLoad) {
    let is_long = tensor_registers(load.result().ty()) > MAX_OPERAND_REGISTERS;
    let is_constant = ops::LocalAlloc::defining(load.src()).is_some() && load.src().only_user().is_some();
    if let Some(user) = load.result().only_user().filter(|&user| is_long && is_constant && load.0.is_before(user)) {
        Builder::before(user).move_before(load.0, user);
    }
}
