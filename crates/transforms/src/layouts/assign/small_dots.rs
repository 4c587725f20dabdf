//! The FMA dots for which it pays to spread K over threads, or to load a factor straight into the dot's layout.

use super::accesses::proposals;
use super::dots::fma_layout;
use super::graph::Graph;
use super::rules::Rule;
use crate::layouts::small_dots::{OperandSource, SmallDot, SpreadDot, accumulates_in_loop};
use dotile_analysis::Alignment;
use dotile_analysis::shared::{Buffers, stages};
use dotile_ir::prelude::*;
use dotile_ir::{Attr, GlobalAccess, ModuleInfo, Op, Value, ops};
use dotile_target::{CopyEngine, Target};
use std::cell::LazyCell;
use std::rc::Rc;

/// Settles the rule and the layout of each. The search then carries what they ask of their factors up to the loads.
pub fn spread(function: Op, graph: &mut Graph, given: &mut [Option<Attr>], alignment: &Alignment, info: ModuleInfo) {
    let (buffers, mut known) = (LazyCell::new(|| Buffers::analyze(function)), Vec::<(_, Option<Rc<SpreadDot>>)>::new());
    let coalesced = |access: &GlobalAccess| {
        Some(access.data_type().with_encoding(proposals(access, alignment, false, info).first()?))
    };
    for (node, layout) in graph.nodes.iter_mut().zip(given).filter(|(_, layout)| layout.is_none()) {
        let Some(dot) = node.op.and_then(ops::Dot::of).map(|dot| ops::AnyDot(dot.0)) else { continue };
        let Some(whole) = fma_layout(dot, info) else { continue };
        let source = |factor, axes: &[_]| {
            OperandSource::in_ttir(factor, axes, alignment, &buffers, &coalesced, ring_copy_bytes(factor, info.target))
        };
        let Some(key) = SmallDot::of(dot, &whole, info, source).map(|own| (own, accumulates_in_loop(dot))) else {
            continue;
        };
        let place = known.iter().position(|(other, _)| *other == key).unwrap_or_else(|| {
            let best = key.0.best_plan(key.1, None).and_then(|plan| SpreadDot::new(&key.0, &plan).ok());
            known.push((key, best.map(Rc::new)));
            known.len() - 1
        });
        if let Some(best) = known[place].1.clone() {
            (*layout, node.rule) = (Some(function.context().encoding(best.factor_layout(0))), Rule::SpreadDot(best));
        }
    }
}

/// The widths of the copies that would run ahead for this factor. Where a wave fills one stretch, they have too little freedom.
fn ring_copy_bytes(factor: Value, target: Target) -> &'static [u32] {
    let is_pipelined = ops::For::of(factor.block().parent()).is_some_and(|looped| stages(looped, target) > 1);
    if is_pipelined && target.features.copy_engine == CopyEngine::PerThread { target.features.copy_bytes } else { &[] }
}
