//! Carries out a plan on dots whose operands have other layouts.

use super::cost::SmallDot;
use super::plan::Distribution;
use super::source::staging;
use super::spread::SpreadDot;
use crate::layouts::remat::Remat;
use dotile_analysis::shared::Buffers;
use dotile_ir::ops::AnyDot;
use dotile_ir::prelude::*;
use dotile_ir::{Builder, Op, Result, Value};
use dotile_layout::Encoding;

pub fn apply(function: Op, problem: &SmallDot, plan: &Distribution, dots: &[AnyDot]) -> Result<()> {
    let (spread, buffers) = (SpreadDot::new(problem, plan)?, Buffers::analyze(function));
    let (mut remat, mut requests) = (Remat::new(&buffers), vec![]);
    for &dot in dots {
        let mut nodes = [None, None];
        for operand in [0, 1].into_iter().filter(|&operand| spread.is_direct[operand]) {
            nodes[operand] = remat.request(dot.factors()[operand], spread.factor_layout(operand));
            if nodes[operand].is_none() {
                return Ok(());
            }
        }
        requests.push((dot, nodes));
    }
    remat.apply(function, problem.info.warps, |values| {
        for (dot, nodes) in requests {
            let factor = |operand: usize| {
                nodes[operand]
                    .map_or_else(|| restage(dot.factors()[operand], spread.factor_layout(operand)), |id| values[id])
            };
            spread.replace(dot, [0, 1].map(factor));
        }
    });
    Ok(())
}

/// `operand` again, as the op that stages it would deliver it in another layout.
fn restage(operand: Value, encoding: &Encoding) -> Value {
    let Some((stage, casts)) = staging(operand) else {
        return Builder::before(operand.block().parent())
            .set_after_value(operand)
            .convert(operand, operand.ty().with_encoding(encoding));
    };
    [stage].into_iter().chain(casts.into_iter().rev()).fold(stage.operand(0), |input, op| {
        let builder = &mut Builder::before(op);
        let copy = builder.copy(op);
        builder.set_operand(copy, 0, input);
        builder.set_type(copy.result(0), op.result(0).ty().with_encoding(encoding));
        copy.result(0)
    })
}
