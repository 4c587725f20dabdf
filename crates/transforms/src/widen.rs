//! Makes the reads that feed MFMA dots 128 bits wide and free of bank conflicts.
//!
//! A dot may visit k in any order on which A and B agree, so its `kWidth` can grow until a lane's run fills the widest
//! read. A buffer that nothing outside the kernel sees may then take whichever layout suits its accesses. In particular
//! an operand that is not contiguous along K is transposed as it is written, once, and not by every warp that reads it.

use crate::small_dots::VECTOR_BYTES;
use crate::small_dots::buffer::Buffer;
use crate::traffic::Traffic;
use dotile_ir::{
    Builder, CheckedDot, DotPath, Kind, ModuleInfo, Op, OpSpec, PassInfo, PassOption, PassOptions, Result, Type, Value,
    ops,
};
use dotile_layout::{DotOperand, Encoding, Linear, Route};
use dotile_target::Target;
use rustc_hash::FxHashSet;

pub static WIDEN_MFMA_OPERANDS: PassInfo = PassInfo {
    name: "widen-mfma-operands",
    summary: "Raise the kWidth of MFMA dots and lay out their buffers, for wide reads without conflicts",
    options: &[PassOption::TARGET],
    run,
};

/// The most ops between a load and its dot that are followed.
const MAX_CHAIN: usize = 32;

fn run(root: Op, options: &PassOptions) -> Result<()> {
    let dots = root.walk().into_iter().filter(|&op| CheckedDot::is_dot(op)).filter_map(|op| CheckedDot::new(op).ok());
    let dots: Vec<_> = dots.filter(|dot| matches!(dot.path, DotPath::Mfma { .. })).collect();
    let Some(first) = dots.first() else { return Ok(()) };
    let target = ModuleInfo::of(first.op, options)?.target;
    for operand in dots.iter().flat_map(|dot| dot.op.operands().take(2)) {
        loads_behind(operand, 0).into_iter().for_each(|(load, _)| _ = transpose_after_loading(load));
    }
    dots.iter().for_each(|dot| _ = raise_k_width(dot, target));
    let mut done = FxHashSet::default();
    for (dot, operand) in dots.iter().flat_map(|dot| [(dot, 0), (dot, 1)]) {
        for (load, k_dim) in loads_behind(dot.op.operand(operand), dot.rank() - 1 - operand) {
            let Some(buffer) = movable_buffer(load, k_dim, target).filter(|buffer| done.insert(buffer.alloc)) else {
                continue;
            };
            // Elements that are converted first are not needed in words.
            let is_taken_as_is = load.result().ty().element() == dot.op.operand(operand).ty().element();
            let per_word = if is_taken_as_is { 4 / load.result().ty().element_bytes() } else { 1 };
            let traffic = Traffic::of(&buffer, target, (per_word > 1).then_some((per_word, k_dim)));
            if let Some(encoding) = traffic.and_then(|traffic| traffic.better_linear_layout()) {
                buffer.set_encoding(&encoding);
            }
        }
    }
    Ok(())
}

/// The loads from which ops on each thread's own registers make `operand`, each with its dimension that is K.
fn loads_behind(operand: Value, k_dim: usize) -> Vec<(ops::LocalLoad, usize)> {
    let (mut loads, mut pending) = (vec![], vec![(operand, k_dim)]);
    for _ in 0..MAX_CHAIN {
        let Some((value, k_dim)) = pending.pop() else { break };
        match value.defining_op().map(|op| (op.kind(), op)) {
            Some((Kind::LocalLoad, op)) => loads.push((ops::LocalLoad(op), k_dim)),
            Some((Kind::Trans, op)) => pending.push((op.operand(0), ops::Trans(op).order()[k_dim] as usize)),
            Some((kind, op)) if kind.is_elementwise() => pending.extend(op.operands().map(|input| (input, k_dim))),
            _ => {}
        }
    }
    loads
}

/// Turns a load of a transposed view into a load and a renaming, so that all views of the buffer share one layout.
fn transpose_after_loading(load: ops::LocalLoad) -> Option<()> {
    let turn = ops::MemDescTrans::defining(load.src()).filter(|turn| turn.result().only_user().is_some())?;
    let (ty, builder) = (load.result().ty(), &mut Builder::before(load.0));
    let loaded =
        builder.value(ops::LocalLoad::spec(turn.src(), load.token()).result(before_transposing(ty, &turn.order())?));
    let turned = builder.value(ops::Trans::spec(loaded).attr("order", turn.0.attr("order")?).result(ty));
    builder.replace(load.0, &[turned]);
    builder.erase(turn.0);
    Some(())
}

/// The tensor type that a transposition by `order` turns into `ty` with no data moved.
fn before_transposing(ty: Type, order: &[i64]) -> Option<Type> {
    let back: Vec<usize> =
        (0..order.len()).filter_map(|dim| order.iter().position(|&from| from as usize == dim)).collect();
    let shape: Vec<i64> = back.iter().map(|&dim| ty.shape()[dim]).collect();
    Some(ty.element().tensor(&shape, &Encoding::Linear(Linear::from(&ty.layout().ok()?.transposed(&back)))))
}

/// The load's buffer, if its layout is ours to choose and the hardware does not transpose it better.
fn movable_buffer(load: ops::LocalLoad, k_dim: usize, target: Target) -> Option<Buffer> {
    let (ty, layout) = (load.src().ty(), load.src().ty().shared_layout().ok()?);
    let is_transposed_by_reads = target == Target::Gfx950
        && ty.element_bytes() <= 2
        && layout.offset.first() != Some(&layout.shape.along(k_dim, 1));
    let is_stored = |buffer: &Buffer| buffer.writes.iter().all(|(op, _)| op.kind() == Kind::LocalStore);
    Buffer::behind_part(load.src()).filter(|buffer| is_stored(buffer) && !is_transposed_by_reads)
}

fn raise_k_width(dot: &CheckedDot, target: Target) -> Option<()> {
    let DotPath::Mfma { layout, k_width } = &dot.path else { return None };
    let [m, n, _] = layout.instr_shape;
    let wider = (VECTOR_BYTES / dot.a.scalar.bytes()).min(dot.k * m / 64);
    (wider > *k_width && m == n).then_some(())?;
    let mut steps = vec![];
    for op_idx in [0, 1] {
        let (operand, k_dim) = (dot.op.operand(op_idx), dot.rank() - 1 - op_idx);
        loads_behind(operand, k_dim)
            .into_iter()
            .try_for_each(|(load, k_dim)| movable_buffer(load, k_dim, target).map(drop))?;
        let encoding = Encoding::DotOperand(DotOperand {
            op_idx,
            parent: Box::new(Encoding::Mfma(layout.clone())),
            k_width: wider,
        });
        plan_retyping(operand, operand.ty().with_encoding(&encoding), &mut steps)?;
    }
    for (value, ty, is_renamed) in steps {
        let (user, operand) = value.uses().next()?;
        let builder = &mut Builder::before(user);
        if is_renamed {
            let renamed = builder.value(ops::ConvertLayout::spec(value).result(ty));
            builder.set_operand(user, operand, renamed);
        } else if let Some(constant) = value.constant() {
            let op = value.defining_op()?;
            let copy = builder
                .set_before(op)
                .value(OpSpec::new(Kind::Constant).attr("value", constant.splat_value()?.splat(ty)).result(ty));
            builder.replace(op, &[copy]);
        } else {
            builder.set_type(value, ty);
        }
    }
    Some(())
}

/// Lists the values that must take new types for `operand` to have type `ty`, and whether each gets it by a renaming.
/// Gives up if that would move more data, or change what another op sees.
fn plan_retyping(operand: Value, ty: Type, steps: &mut Vec<(Value, Type, bool)>) -> Option<()> {
    let mut pending = vec![(operand, ty)];
    while let Some((value, ty)) = pending.pop() {
        value.only_user().filter(|_| steps.len() < MAX_CHAIN)?;
        let wanted = ty.layout().ok()?;
        let route_from = |source: Value| Some(source.ty().layout().ok()?.route_to(&wanted));
        if let Route::Rename(_) = route_from(value)? {
            steps.push((value, ty, true));
            continue;
        }
        let op = value.defining_op()?;
        match op.kind() {
            Kind::LocalLoad | Kind::Splat => {}
            Kind::Constant => _ = value.constant()?.splat_value()?,
            Kind::ConvertLayout => {
                let before = op.operand(0).ty().layout().ok()?.route_to(&*value.ty().layout().ok()?);
                let routes = (before, route_from(op.operand(0))?);
                matches!(routes, (_, Route::Rename(_)) | (Route::Shuffle(_), Route::Shuffle(_))).then_some(())?;
            }
            Kind::Trans => pending.push((op.operand(0), before_transposing(ty, &ops::Trans(op).order())?)),
            kind if (kind.is_elementwise() || kind == Kind::Broadcast) && op.result_count() == 1 => {
                let (encoding, tensors) = (ty.encoding()?, op.operands().filter(|input| input.ty().is_tensor()));
                pending.extend(tensors.map(|input| (input, input.ty().with_encoding(&encoding))));
            }
            _ => return None,
        }
        steps.push((value, ty, false));
    }
    Some(())
}
