//! Writes the chosen layouts into the IR.

use super::graph::Graph;
use super::rules::{Need, Rule};
use super::search::Search;
use crate::layouts::buffers::{for_warp_group, is_transposed_load};
use crate::layouts::remat::repeat;
use dotile_ir::prelude::*;
use dotile_ir::{Builder, Error, ModuleInfo, Op, Result, Type, Value, conversion_route, ops};
use dotile_layout::Route;
use rustc_hash::FxHashMap;

struct Rewriter<'a> {
    graph: &'a Graph,
    info: ModuleInfo,
    builder: Builder,
    made: FxHashMap<(Value, Type), Value>,
}

fn no_layout() -> Error {
    Error::limit("has a tensor that is too large for the registers of its warps; use more warps or a smaller tile")
}

pub fn apply(function: Op, graph: &Graph, search: &Search, info: ModuleInfo) -> Result<()> {
    let (mut needs, mut types) = (vec![], vec![]);
    for (id, (node, &layout)) in graph.nodes.iter().zip(&search.chosen).enumerate() {
        let refusal = || no_layout().at(node.op.unwrap_or(node.leader.block().parent()));
        for &output in &node.outputs {
            types.push((
                output,
                search.result(id, layout, output).filter(|ty| ty.layout().is_ok()).ok_or_else(refusal)?,
            ));
        }
        for &(user, index) in &node.inputs {
            needs.push((user, index, search.need(id, layout, index, user.operand(index)).ok_or_else(refusal)?));
        }
    }
    let mut rewriter = Rewriter { graph, info, builder: Builder::before(function), made: FxHashMap::default() };
    types.into_iter().for_each(|(value, ty)| retype(&mut rewriter.builder, value, ty));
    for (user, index, need) in needs {
        let operand = rewriter.satisfy(user, index, need).map_err(|error| error.at(user))?;
        rewriter.builder.set_operand(user, index, operand);
    }
    for (dot, rule) in graph.nodes.iter().filter_map(|node| Some((ops::AnyDot::of(node.op?)?, &node.rule))) {
        match rule {
            Rule::SpreadDot(spread) => spread.replace(dot, dot.factors()),
            _ => rewriter.finish_dot(dot),
        }
    }
    let mut unused: Vec<_> = graph.recomputed.iter().collect();
    unused.sort_by_key(|&(_, length)| std::cmp::Reverse(length));
    unused
        .into_iter()
        .filter_map(|(value, _)| value.defining_op())
        .collect::<Vec<_>>()
        .into_iter()
        .for_each(|op| rewriter.builder.erase(op));
    Ok(())
}

/// A constant's attribute changes with it.
pub fn retype(builder: &mut Builder, value: Value, ty: Type) {
    builder.set_type(value, ty);
    if let Some((op, elements)) = value.defining_op().zip(value.constant()) {
        let text = elements.to_string();
        let retyped = format!("{} : {ty}", text.rsplit_once(" : ").map_or(&*text, |(values, _)| values));
        builder.set_attr(op, ops::Constant::VALUE, ty.context().parse_attr(&retyped));
    }
}

impl Rewriter<'_> {
    fn satisfy(&mut self, user: Op, index: usize, need: Need) -> Result<Value> {
        let value = user.operand(index);
        let is_recomputed = self.graph.recomputed.contains_key(&value);
        let stays_in_warp = |&ty: &Type| {
            is_recomputed || conversion_route(value.ty(), ty).is_some_and(|route| route != Route::SharedMemory)
        };
        let ty = match need {
            Need::Registers(ty) => Some(ty),
            // A tile straight from global memory can be copied into a buffer without any thread seeing it.
            Need::Shared(ty) => ty
                .filter(stays_in_warp)
                .filter(|_| value.defining_op().is_none_or(|op| op.is_effect_free()) && !is_transposed_load(value)),
        };
        if let Some(ty) = ty {
            return self.in_layout(value, ty);
        }
        let plain = value.ty().with_encoding(&super::accesses::plain(&value.ty().shape(), self.info));
        let (tensor, k_dim) = (if is_recomputed { self.in_layout(value, plain)? } else { value }, 1 - index);
        for_warp_group(&mut self.builder, tensor, k_dim, user)
    }

    /// It recurses as deep as a chain of recomputed ops is long.
    fn in_layout(&mut self, value: Value, ty: Type) -> Result<Value> {
        ty.layout().map_err(|_| no_layout())?;
        if let Some(known) = self.made.get(&(value, ty)).copied().or((value.ty() == ty).then_some(value)) {
            return Ok(known);
        }
        let new = match value.defining_op().filter(|_| self.graph.recomputed.contains_key(&value)) {
            Some(op) => self.recompute(op, ty)?,
            None => {
                self.builder.loc = value.loc();
                self.builder.set_after_value(value).convert(value, ty)
            }
        };
        Ok(*self.made.entry((value, ty)).or_insert(new))
    }

    fn recompute(&mut self, op: Op, ty: Type) -> Result<Value> {
        let (rule, mut operands) = (Rule::of(op), Vec::from_iter(op.operands()));
        for (index, operand) in operands.iter_mut().enumerate().filter(|(_, operand)| operand.ty().is_tensor()) {
            let need =
                rule.choice_for_result(ty).and_then(|chosen| rule.operand(&chosen, index, operand.ty(), self.info));
            let Some(Need::Registers(needed)) = need else { return Err(no_layout()) };
            *operand = self.in_layout(*operand, needed)?;
        }
        self.builder.loc = op.loc();
        let new = repeat(self.builder.set_after(op), op, ty);
        self.builder.set_operands(new, &operands);
        Ok(new.result(0))
    }

    fn finish_dot(&mut self, dot: ops::AnyDot) {
        if dot.b().ty().is_tensor() {
            return;
        }
        let spec = ops::GroupDot::spec(dot.a(), dot.b(), dot.c(), None).attrs_of(dot.0).result(dot.result().ty());
        self.builder.loc = dot.0.loc();
        let result = self.builder.set_before(dot.0).value(spec);
        self.builder.replace(dot.0, &[result]);
    }
}
