//! Loads each tile one iteration ahead, into registers, and stores it once the dots are done with its buffer.

use super::budget::other_bytes;
use super::mapping::inputs;
use super::rotate::{Cut, rotate};
use super::slice::Slice;
use super::streams::Fill;
use crate::layouts::FmaBudget;
use dotile_analysis::Aliasing;
use dotile_analysis::registers::tensor_registers;
use dotile_ir::attributes::NUM_STAGES;
use dotile_ir::attributes::choices::THROUGH_REGISTERS;
use dotile_ir::prelude::*;
use dotile_ir::{Builder, Effects, GlobalAccess, Kind, Op, OpSpec, Value, ops};
use dotile_target::Target;
use rustc_hash::FxHashSet;

/// A load that has no buffer keeps two tiles in registers. More than this would cost waves.
const MOST_CARRIED_REGISTERS: u32 = 32;

pub fn pipeline(looped: ops::For, aliasing: &Aliasing, budget: &mut FmaBudget, target: Target) -> Option<()> {
    let changed = aliasing.changed_by(looped.0.walk());
    let can_lead = |value: Value| {
        let is_plain = |read: Op| read.kind() != Kind::DescriptorLoad && aliasing.touched_by(read) & changed == 0;
        Slice::within(&[value], looped)
            .is_some_and(|slice| slice.reads().next().is_some() && slice.reads().all(is_plain))
    };
    let fills: Vec<Fill> = Fill::all(looped).into_iter().filter(|fill| can_lead(fill.tile)).collect();
    let other = other_bytes(looped.0, fills.iter().map(|fill| fill.alloc));
    (fills.iter().map(Fill::bytes).sum::<u64>() + other <= target.lds.bytes.into()).then_some(())?;
    let mut roots: Vec<Value> = fills.iter().map(|fill| fill.tile).collect();
    let (staged, mut registers) = (Slice::within(&roots, looped)?, 0);
    for load in
        awaited_loads(looped).into_iter().filter(|&load| !staged.ops.contains(&load) && can_lead(load.result(0)))
    {
        registers += tensor_registers(load.result(0).ty());
        roots
            .extend((registers <= MOST_CARRIED_REGISTERS || THROUGH_REGISTERS.is_on(looped.0)).then(|| load.result(0)));
    }
    let slice = Slice::within(&roots, looped).filter(|_| !roots.is_empty())?;
    let loads: Vec<Value> =
        slice.ops.iter().filter(|op| !op.effects().is_empty()).flat_map(|op| op.results()).collect();
    let (first, mut early) = (Slice::within(&loads, looped)?, slice.ops);
    // The last iteration runs after the loop.
    budget.repeat(looped.0)?;

    let builder = &mut Builder::before(looped.0);
    for fill in fills {
        builder.loc = fill.alloc.0.loc();
        let buffer = builder.set_before(looped.0).value(OpSpec::like(fill.alloc.0).result(fill.alloc.result().ty()));
        early.extend(
            fill.fence()
                .into_iter()
                .chain([builder.set_before(fill.alloc.0).create(ops::LocalStore::spec(fill.tile, buffer))]),
        );
        builder.replace(fill.alloc.0, &[buffer]);
        builder.set_after(looped.0).create(ops::LocalDealloc::spec(buffer));
    }
    let (first, rest) = looped.body().ops().filter(|op| early.contains(op)).partition(|op| first.ops.contains(op));
    rotate(builder, looped, &Cut { first, rest, repeats: |op| op.is_effect_free() && op.region_count() == 0 });
    Some(())
}

/// The loads that a dot's factor or a copy's address is made from, with no buffer between. If the loop itself asks for stages,
/// all its loads count.
fn awaited_loads(looped: ops::For) -> Vec<Op> {
    let (mut awaited, mut loads) = (FxHashSet::default(), vec![]);
    for op in Vec::from_iter(looped.body().ops()).into_iter().rev() {
        let is_awaited = looped.0.attr(NUM_STAGES).is_some() || op.results().any(|result| awaited.contains(&result));
        match op.kind() {
            Kind::Dot | Kind::GroupDot => awaited.extend(op.operands().take(ops::AnyDot::ACCUMULATOR_OPERAND)),
            Kind::DotScaled => awaited.extend(op.operands().filter(|&operand| operand != ops::AnyDot(op).c())),
            Kind::AsyncCopy | Kind::TensorLoad => awaited.extend(op.operands()),
            _ if is_awaited && GlobalAccess::load(op).is_some() => loads.push(op),
            _ if is_awaited && op.effects() == Effects::empty() => awaited.extend(inputs(op)),
            _ => {}
        }
    }
    loads
}
