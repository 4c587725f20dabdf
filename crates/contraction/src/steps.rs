//! The loop along K: load both tiles, and multiply.

use super::addresses::{KStep, TileAddresses, Workgroup};
use super::blocks::Blocks;
use super::options::Staging;
use super::plan::Plan;
use super::problem::Tensor;
use super::strips::Strip;
use super::writer::Writer;
use dotile_expr::{Expr, Exprs, Predicate};
use dotile_ir::attributes::FIXED_LAYOUT;
use dotile_ir::attributes::choices::{BUFFERS, BY_COPIES, THROUGH_REGISTERS};
use dotile_ir::prelude::*;
use dotile_ir::{Kind, OpSpec, TensorType, Value, ops};

/// Returns the accumulator of each strip after all of the workgroup's steps.
pub fn multiply(writer: &mut Writer, workgroup: &Workgroup, blocks: &[Vec<Blocks>; 3]) -> Vec<Value> {
    let (plan, tiling) = (workgroup.plan, workgroup.plan.tiling);
    let zero = |strip: Strip| {
        let mut shape = tiling.shape(Tensor::Out);
        shape.truncate(shape.len() - 2);
        shape.extend([tiling.extent(tiling.result_roles()[0]), strip.extent].map(i64::from));
        let element = writer.context().scalar_type(plan.problem.contraction.output);
        writer.number(TensorType { shape, element, encoding: None }.ty(), 0)
    };
    let zeros = Vec::from_iter(tiling.strips(Tensor::Out).into_iter().map(zero));
    let sums = writer.for_loop(workgroup.steps, &zeros, |writer, turn, sums| {
        let step = step_at(&mut writer.exprs, workgroup, turn);
        let [a, b] = Tensor::OPERANDS.map(|tensor| match &blocks[tensor as usize][..] {
            [] => vec![load(writer, workgroup, tensor, step)],
            strips => strips.iter().map(|blocks| blocks.load(writer, workgroup, step.index)).collect(),
        });
        let (left, strips) = if tiling.is_transposed { (b[0], a) } else { (a[0], b) };
        strips.into_iter().zip(sums).map(|(right, sum)| dot(writer, plan, [left, right], sum)).collect()
    });
    if let Some(looped) = sums[0].defining_op().filter(|_| plan.layouts.is_some()) {
        if plan.tiling.staging == Staging::Async { BY_COPIES } else { THROUGH_REGISTERS }
            .put_on(looped, &mut writer.builder);
    }
    sums
}

fn dot(writer: &mut Writer, plan: &Plan, [left, right]: [Value; 2], sum: Value) -> Value {
    let (mut dot, context) = (ops::Dot::spec(left, right, sum), writer.context());
    if plan.problem.contraction.input.is_fp8() {
        // Tensor cores sum 8-bit floats with fewer bits than f32 has.
        dot = dot.attr(ops::Dot::MAX_NUM_IMPRECISE_ACC, context.i32(plan.tiling.k.into()));
    }
    for (name, operand) in BUFFERS.into_iter().zip(plan.layouts.iter().flat_map(|layouts| &layouts.operands)) {
        dot = operand.buffer.iter().fold(dot, |dot, buffer| dot.attr(name, context.encoding(buffer)));
    }
    if plan.layouts.as_ref().is_some_and(|layouts| layouts.has_given_buffer) {
        dot = FIXED_LAYOUT.added_to(dot);
    }
    let dot = writer.laid_out(dot, plan.layouts.as_ref().map(|layouts| &layouts.operands[0].dot));
    writer.value(dot, sum.ty())
}

/// A ragged end goes first, so that a pipeline's loop needs no masks. A producer has time for them.
fn step_at(exprs: &mut Exprs, workgroup: &Workgroup, turn: Expr) -> KStep {
    let ([first, end], plan) = (workgroup.steps, workgroup.plan);
    if !workgroup.has_ragged_end(exprs) || plan.layouts.is_none() && plan.problem.target.features.async_units {
        return KStep { index: turn, is_whole: exprs.boolean(false) };
    }
    let is_whole = exprs.compare(Predicate::Less, first, turn);
    let after = exprs.select(is_whole, turn, end);
    KStep { index: exprs.add_constant(after, -1), is_whole }
}

fn load(writer: &mut Writer, workgroup: &Workgroup, tensor: Tensor, step: KStep) -> Value {
    let (plan, frame, context) = (workgroup.plan, workgroup.frame(tensor), writer.context());
    let TileAddresses { pointers, mask } = workgroup.operand(writer, tensor, &frame, step);
    let (ty, layouts) = (frame.ty(context.scalar_type(plan.problem.element(tensor))), plan.layouts.as_ref());
    let (other, layout) =
        (mask.map(|_| writer.number(ty, 0)), layouts.and_then(|own| own.operands[tensor as usize].loaded.as_ref()));
    let tile = writer.value(writer.laid_out(ops::Load::spec(pointers, mask, other), layout), ty);
    match layouts.map(|layouts| frame.ty(context.scalar_type(layouts.element))).filter(|&wide| wide != ty) {
        Some(wide) => writer.value(writer.laid_out(OpSpec::new(Kind::ExtF).operands(&[tile]), layout), wide),
        None => tile,
    }
}
