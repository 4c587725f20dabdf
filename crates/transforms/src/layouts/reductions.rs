//! `--hoist-reductions`: each thread keeps a running total of its own, and the threads combine theirs after the loop.
//!
//! ```text
//! before:  for k { total = max(total, reduce(x)) }
//! after:   for k { own = max(own, reduce_registers(x)) };  total = max(total, reduce(own))
//! ```

use dotile_ir::prelude::*;
use dotile_ir::{Attr, Builder, GlobalAccess, Kind, Op, PassInfo, PassOptions, Result, Slot, Type, Value, ops};
use dotile_layout::{Distributed, Encoding, Shape};

pub static HOIST_REDUCTIONS: PassInfo = PassInfo {
    name: "hoist-reductions",
    summary: "Where a loop only accumulates a reduction, move the part that crosses threads after the loop",
    options: &[],
    run,
};

fn run(root: Op, _: &PassOptions) -> Result<()> {
    for looped in ops::For::within(root) {
        (0..looped.0.result_count()).for_each(|slot| _ = hoist(looped, slot));
    }
    Ok(())
}

/// What an op of this kind can combine with any element and leave it as it is.
fn identity(kind: Kind, element: Type) -> Option<Attr> {
    let most = element.int_bits().map_or(0, |bits| i64::MAX >> (64 - bits.clamp(1, 64)));
    Some(match kind {
        Kind::AddI | Kind::OrI | Kind::XOrI | Kind::MaxUI => Attr::int(element, 0),
        Kind::AndI | Kind::MinUI => Attr::int(element, -1),
        Kind::MaxSI => Attr::int(element, !most),
        Kind::MinSI => Attr::int(element, most),
        Kind::AddF => Attr::float(element, -0.0),
        Kind::MaximumF => Attr::float(element, f64::NEG_INFINITY),
        Kind::MinimumF => Attr::float(element, f64::INFINITY),
        Kind::MaxNumF | Kind::MinNumF => Attr::float(element, f64::NAN),
        _ => return None,
    })
}

fn hoist(looped: ops::For, slot: usize) -> Option<()> {
    let (total, next) = (looped.carried()[slot], looped.yielded()[slot]);
    let is_own = |value: Value| value.uses().count() == 1 && value.block() == looped.body();
    let update = ops::Binary::defining(next)
        .filter(|update| total.only_user() == Some(update.0) && is_own(total) && is_own(next))?;
    let part = update.0.operand(update.other_than(total));
    let conversion = ops::ConvertLayout::defining(part);
    let reduced = conversion.map_or(part, ops::ConvertLayout::src);
    let reduce = ops::Reduce::defining(reduced).filter(|_| is_own(part) && is_own(reduced))?.0;
    let (source, kind, neutral) =
        (reduce.operand(0), update.0.kind(), identity(update.0.kind(), total.ty().element())?);
    (ops::Combining(reduce).single_op() == Some(kind)).then_some(())?;
    // A float sum changes its order. Triton allows that only for what is summed straight from memory.
    (kind != Kind::AddF || source.defining_op().and_then(GlobalAccess::load).is_some()).then_some(())?;

    let (builder, init) = (&mut Builder::before(reduce), looped.inits()[slot]);
    let parted = by_thread(builder, source, ops::Combining(reduce).axis() as usize)?;
    let own = reduce_last(builder, reduce, parted);
    builder.set_operand(update.0, update.other_than(total), own);
    [total, next, looped.0.result(slot)].into_iter().for_each(|value| builder.set_type(value, own.ty()));
    let start = builder.set_before(looped.0).constant(own.ty(), neutral.splat(own.ty()));
    Slot::new(looped.0, slot).set_inputs(builder, &[start, next]);

    let users = Vec::from_iter(looped.0.result(slot).uses());
    let all = reduce_last(builder.set_after(looped.0), reduce, looped.0.result(slot));
    let all = builder.convert(all, init.ty());
    let result = builder.value(ops::Binary::spec(kind, init, all));
    users.into_iter().for_each(|(user, operand)| builder.set_operand(user, operand, result));
    conversion.map(|conversion| conversion.0).into_iter().chain([reduce]).for_each(|op| builder.erase(op));
    Some(())
}

/// The same registers, with `axis` replaced by two last dimensions: of the threads that lie along it, and of each one's
/// elements. `None` if no threads do.
fn by_thread(builder: &mut Builder, tensor: Value, axis: usize) -> Option<Value> {
    let (layout, mut shape) = (tensor.ty().layout().ok()?, tensor.ty().shape());
    let crosses = |bit: u32| layout.thread().contains(&layout.shape.along(axis, 1 << bit));
    let bits = Vec::from_iter((0..shape[axis].ilog2()).rev().map(crosses));
    let (extents, is_crossing): (Vec<i64>, Vec<bool>) =
        bits.chunk_by(PartialEq::eq).map(|run| (1 << run.len(), run[0])).unzip();
    bits.contains(&true).then_some(())?;
    let runs = Shape::new(&[&shape[..axis], &extents, &shape[axis + 1..]].concat()).ok()?;
    let mut order = Vec::from_iter(0..runs.rank());
    order.sort_by_key(|dim| dim.checked_sub(axis).and_then(|run| is_crossing.get(run)).map(|crosses| !crosses));
    let (length, threads) = (shape.remove(axis), 1 << bits.iter().filter(|&&crosses| crosses).count());
    let (split, last) = (layout.reshaped(runs), Shape::new(&[&shape[..], &[threads, length / threads]].concat()).ok()?);
    let turned = split.transposed(&order);
    let ty = |layout: &Distributed| {
        let shape = Vec::from_iter(layout.shape.extents().iter().map(|&extent| i64::from(extent)));
        tensor.ty().element().tensor(&shape, &Encoding::from(layout))
    };
    let split = builder.value(ops::Reshape::spec(tensor).result(ty(&split)));
    let split = builder
        .value(ops::Trans::spec(split, &Vec::from_iter(order.iter().map(|&dim| dim as i64))).result(ty(&turned)));
    Some(builder.value(ops::Reshape::spec(split).result(ty(&turned.reshaped(last)))))
}

/// A copy of `model` that reduces the last dimension of `tensor`.
fn reduce_last(builder: &mut Builder, model: Op, tensor: Value) -> Value {
    let (copy, mut shape, element) = (builder.copy(model), tensor.ty().shape(), tensor.ty().element());
    shape.pop();
    let parent = tensor.ty().encoding().filter(|_| !shape.is_empty()).map(|own| Box::new(Encoding::clone(&own)));
    builder.set_operand(copy, 0, tensor);
    builder.set_attr(copy, ops::Reduce::AXIS, builder.context().i32(shape.len() as i64));
    builder.set_type(
        copy.result(0),
        parent.map_or(element, |parent| element.tensor(&shape, &Encoding::Slice { dim: shape.len(), parent })),
    );
    copy.result(0)
}
