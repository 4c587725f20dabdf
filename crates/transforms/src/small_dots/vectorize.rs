//! Lays out the buffers that feed blocked dots so that accesses are wide and free of bank conflicts.

use super::buffer::Buffer;
use crate::traffic::Traffic;
use dotile_ir::{
    Builder, CheckedDot, Kind, MemDescType, ModuleInfo, Op, PassInfo, PassOption, PassOptions, Result, Value, ops,
};
use dotile_layout::{Encoding, Route, Swizzled};
use dotile_target::Target;
use rustc_hash::FxHashSet;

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
