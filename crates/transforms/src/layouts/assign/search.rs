//! Spreads each proposal, and lets the nodes for which it pays adopt it.

use super::accesses;
use super::cost::{self, IMPOSSIBLE};
use super::cut::Choices;
use super::dots::{Scheme, schemes};
use super::graph::{Edge, Graph};
use super::rules::{Need, Rule};
use crate::layouts::buffers::is_operand;
use dotile_analysis::Alignment;
use dotile_ir::prelude::*;
use dotile_ir::{Attr, GlobalAccess, GlobalAccessKind, ModuleInfo, Type, Value, ops};
use dotile_layout::Encoding;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::RefCell;
use std::collections::VecDeque;

/// A later round lets a proposal gain from those that came after it.
const ROUNDS: usize = 3;
/// Keeps the time linear. A node that so many proposals have reached passes no more on.
const MOST_PROPOSALS: usize = 48;

/// A tile that goes from global memory straight to a dot can run ahead only into a second set of registers.
const UNBUFFERED_FACTOR: i64 = 3;

/// Layouts for some of the nodes.
type Proposal = Vec<(usize, Attr)>;

pub struct Search<'a> {
    graph: &'a Graph,
    given: &'a [Option<Attr>],
    alignment: &'a Alignment,
    info: ModuleInfo,
    schemes: FxHashMap<usize, Vec<Scheme>>,
    /// The loads in loops that dots' factors are made from, with the layouts in which they would fill a buffer.
    tile_loads: FxHashMap<usize, Vec<Attr>>,
    /// The layouts in which small dots read factors from buffers.
    spread_factors: FxHashSet<&'a Encoding>,
    conversions: RefCell<FxHashMap<(Type, Need), i64>>,
    /// The layouts that have been proposed to each node, with its cost in each.
    offered: Vec<FxHashMap<Attr, i64>>,
    pub chosen: Vec<Attr>,
}

impl<'a> Search<'a> {
    pub fn run(graph: &'a Graph, given: &'a [Option<Attr>], alignment: &'a Alignment, info: ModuleInfo) -> Self {
        let dots = graph
            .nodes
            .iter()
            .enumerate()
            .filter_map(|(id, node)| Some((id, schemes(ops::AnyDot::of(node.op?)?, info))));
        let (schemes, offered) = (dots.collect(), vec![FxHashMap::default(); graph.nodes.len()]);
        let spread =
            graph.nodes.iter().filter_map(|node| if let Rule::SpreadDot(dot) = &node.rule { Some(dot) } else { None });
        let mut search = Self {
            graph,
            given,
            alignment,
            info,
            schemes,
            tile_loads: FxHashMap::default(),
            spread_factors: spread
                .flat_map(|dot| {
                    [0, 1]
                        .into_iter()
                        .filter(|&operand| !dot.is_direct[operand])
                        .map(|operand| dot.factor_layout(operand))
                })
                .collect(),
            conversions: RefCell::default(),
            offered,
            chosen: vec![],
        };
        let seeds: Vec<Vec<Attr>> = (0..graph.nodes.len()).map(|id| search.seeds(id)).collect();
        search.chosen = seeds.iter().map(|own| own[0]).collect();
        search.tile_loads = graph.tile_loads().map(|id| (id, seeds[id].clone())).collect();
        let mut proposals = search.of_dots(&seeds);
        let is_access = |id: &usize| graph.nodes[*id].op.and_then(GlobalAccess::of).is_some();
        let (mut anchors, mut others): (Vec<usize>, Vec<usize>) = (0..graph.nodes.len()).partition(is_access);
        // A larger tensor's layout can be sliced for a smaller one, but not the other way round.
        [&mut anchors, &mut others]
            .into_iter()
            .for_each(|ids| ids.sort_by_cached_key(|&id| -graph.nodes[id].leader.ty().shape().iter().product::<i64>()));
        for id in anchors.into_iter().chain(others) {
            let is_needed =
                is_access(&id) || search.offered[id].is_empty() || matches!(graph.nodes[id].rule, Rule::Plain);
            for &seed in seeds[id].iter().filter(|_| is_needed) {
                proposals.extend(
                    (!search.offered[id].contains_key(&seed)).then(|| search.spread(vec![(id, seed)], |_| true)),
                );
            }
        }
        (0..graph.nodes.len()).for_each(|id| _ = search.offer(id, seeds[id][0]));
        for _ in 0..ROUNDS {
            if proposals.iter().filter(|proposal| search.consider(proposal)).count() == 0 {
                break;
            }
        }
        search
    }

    /// The layouts that a node would like, the best first.
    fn seeds(&self, id: usize) -> Vec<Attr> {
        if let Some(given) = self.given[id] {
            return vec![given];
        }
        let node = &self.graph.nodes[id];
        let encodings = match (self.schemes.get(&id), node.op.and_then(GlobalAccess::of)) {
            (Some(schemes), _) => schemes.iter().map(|scheme| Encoding::DotOperand(scheme.a.clone())).collect(),
            (_, Some(access)) => {
                let feeds_dots = access.kind == GlobalAccessKind::Load && !self.schemes.is_empty();
                accesses::proposals(&access, self.alignment, feeds_dots, self.info)
            }
            _ => vec![accesses::plain(&node.leader.ty().shape(), self.info)],
        };
        encodings.iter().map(|encoding| node.leader.ty().context().encoding(encoding)).collect()
    }

    /// All dots change together, so that a chain of them can agree. The layout then spreads from their results alone, from
    /// their operands too, or not at all.
    fn of_dots(&mut self, seeds: &[Vec<Attr>]) -> Vec<Proposal> {
        let dots: Vec<usize> = (0..seeds.len()).filter(|id| self.schemes.contains_key(id)).collect();
        let (mut proposals, graph) = (vec![], self.graph);
        for place in 0..dots.iter().map(|&id| seeds[id].len()).max().unwrap_or(0) {
            let all: Proposal = dots.iter().map(|&id| (id, seeds[id][place % seeds[id].len()])).collect();

            proposals.extend([self.spread(all.clone(), |edge| !graph.is_factor(edge)), self.spread(all, |_| true)]);
        }
        proposals
    }

    fn spread(&mut self, mut proposal: Proposal, may_start: impl Fn(&Edge) -> bool) -> Proposal {
        proposal.iter().for_each(|&(id, layout)| _ = self.offer(id, layout));
        let (graph, mut reached) = (self.graph, FxHashSet::from_iter(proposal.iter().map(|&(id, _)| id)));
        let mut pending = VecDeque::from(proposal.clone());
        while let Some((id, layout)) = pending.pop_front() {
            for edge in graph.nodes[id].edges.iter().map(|&edge| &graph.edges[edge]).filter(|edge| may_start(edge)) {
                let other = edge.from + edge.to - id;
                if reached.contains(&other) || self.offered[other].len() >= MOST_PROPOSALS {
                    continue;
                }
                let encoding = match (edge.from == id).then(|| self.result(id, layout, edge.value)) {
                    Some(ty) => ty.and_then(|ty| graph.nodes[other].rule.choice_for_operand(ty)),
                    None => match self.need(id, layout, edge.index, edge.value) {
                        Some(Need::Registers(ty) | Need::Shared(Some(ty))) => {
                            graph.nodes[other].rule.choice_for_result(ty)
                        }
                        _ => None,
                    },
                };
                let Some(next) = encoding
                    .filter(|encoding| encoding.validate().is_ok())
                    .map(|encoding| layout.context().encoding(&encoding))
                else {
                    continue;
                };
                if self.offer(other, next) < IMPOSSIBLE {
                    reached.insert(other);
                    proposal.push((other, next));
                    pending.push_back((other, next));
                }
            }
        }
        proposal
    }

    /// Returns the node's cost in that layout.
    fn offer(&mut self, id: usize, layout: Attr) -> i64 {
        if let Some(&cost) = self.offered[id].get(&layout) {
            return cost;
        }
        let (node, encoding) = (&self.graph.nodes[id], layout.as_encoding().expect("a proposal is a layout"));
        let ty = node.leader.ty().with_encoding(&encoding);
        let fits =
            node.outputs.iter().all(|&output| self.result(id, layout, output).is_some_and(|ty| ty.layout().is_ok()));
        let is_chosen = |scheme: &&Scheme| matches!(&*encoding, Encoding::DotOperand(a) if *a == scheme.a);
        let cost = match (self.schemes.get(&id), node.op) {
            _ if !fits => IMPOSSIBLE,
            _ if let Some(given) = self.given[id] => IMPOSSIBLE * i64::from(given != layout),
            (Some(schemes), _) => schemes.iter().find(is_chosen).map_or(IMPOSSIBLE, |scheme| scheme.cycles.into()),
            (_, Some(op)) => {
                let bypasses = self.tile_loads.get(&id).is_some_and(|own| !own.contains(&layout));
                cost::of_op(op, ty, self.alignment, self.info.target) * if bypasses { UNBUFFERED_FACTOR } else { 1 }
            }
            // A slot costs nothing but its registers.
            (_, None) => ty.layout().map_or(IMPOSSIBLE, |layout| layout.registers() as i64),
        };
        *self.offered[id].entry(layout).or_insert(cost.min(IMPOSSIBLE))
    }

    pub fn result(&self, id: usize, layout: Attr, value: Value) -> Option<Type> {
        self.graph.nodes[id].rule.result(&*layout.as_encoding()?, value.ty(), self.info)
    }

    pub fn need(&self, id: usize, layout: Attr, index: usize, value: Value) -> Option<Need> {
        self.graph.nodes[id].rule.operand(&*layout.as_encoding()?, index, value.ty(), self.info)
    }

    fn edge_cost(&self, edge: &Edge, from: Attr, to: Attr) -> i64 {
        let Some(key) = self.result(edge.from, from, edge.value).zip(self.need(edge.to, to, edge.index, edge.value))
        else {
            return IMPOSSIBLE;
        };
        let mut known = self.conversions.borrow_mut();
        let is_factor =
            |ty: Type| is_operand(ty) || ty.encoding().is_some_and(|own| self.spread_factors.contains(&*own));
        edge.frequency
            * *known.entry(key).or_insert_with(|| cost::of_conversion(key.0, key.1, &is_factor, self.info.target))
    }

    /// Whether any node adopts it.
    fn consider(&mut self, proposal: &Proposal) -> bool {
        let changes: Proposal = proposal.iter().copied().filter(|&(id, layout)| self.chosen[id] != layout).collect();
        let places: FxHashMap<usize, usize> = changes.iter().map(|&(id, _)| id).zip(0..).collect();
        let options = |id: usize| [self.chosen[id], places.get(&id).map_or(self.chosen[id], |&place| changes[place].1)];
        let mut choices = Choices::new(changes.len());
        for (place, &(id, _)) in changes.iter().enumerate() {
            let node = &self.graph.nodes[id];
            choices.single(place, options(id).map(|layout| node.frequency * self.offered[id][&layout]));
            for edge in node.edges.iter().map(|&edge| &self.graph.edges[edge]) {
                let cost = |from, to| self.edge_cost(edge, from, to);
                match (edge.from == id, places.get(&(edge.from + edge.to - id))) {
                    (true, Some(&user)) => {
                        choices.pair(place, user, options(id).map(|from| options(edge.to).map(|to| cost(from, to))))
                    }
                    (true, None) => choices.single(place, options(id).map(|from| cost(from, self.chosen[edge.to]))),
                    (false, None) => choices.single(place, options(id).map(|to| cost(self.chosen[edge.from], to))),
                    (false, Some(_)) => {}
                }
            }
        }
        let adopting = changes.into_iter().zip(choices.decide()).filter(|&(_, adopts)| adopts);
        adopting.map(|((id, layout), _)| self.chosen[id] = layout).count() > 0
    }
}
