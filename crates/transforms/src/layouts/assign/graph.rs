//! The ops that take one layout each, and the tensors that pass between them.

use super::rules::Rule;
use dotile_ir::prelude::*;
use dotile_ir::{Attr, Block, GlobalAccess, Kind, Op, Slot, Use, Value, ops};
use rustc_hash::{FxHashMap, FxHashSet};

/// A longer chain of arithmetic on ranges, such as a random number's, costs more to repeat than to convert.
const LONGEST_RECOMPUTED_CHAIN: u32 = 40;
/// How often a loop is taken to run, and the most loops that are counted.
const ITERATIONS: i64 = 16;
const DEEPEST_NEST: u32 = 4;

pub struct Node {
    /// `None` for a slot of control flow, and for an argument of a block.
    pub op: Option<Op>,
    pub rule: Rule,
    /// The tensor that has the chosen layout.
    pub leader: Value,
    pub inputs: Vec<Use>,
    pub outputs: Vec<Value>,
    pub frequency: i64,
    /// Indices into [`Graph::edges`].
    pub edges: Vec<usize>,
}

pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub value: Value,
    /// The number of the operand.
    pub index: usize,
    /// A conversion runs as often as its source is defined.
    pub frequency: i64,
}

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    /// The tensors that follow from ranges and scalars, each with the length of its chain.
    pub recomputed: FxHashMap<Value, u32>,
}

pub fn lacks_layout(value: Value) -> bool {
    value.ty().as_tensor().is_some_and(|tensor| tensor.encoding.is_none())
}

fn frequency(block: Block) -> i64 {
    let loops = block.parent().ancestors().filter(|op| op.kind().is_loop()).count();
    ITERATIONS.pow((loops as u32).min(DEEPEST_NEST))
}

impl Graph {
    /// `ops` come in program order, each before those within it.
    pub fn new(ops: &[Op]) -> Self {
        let (mut graph, mut slots) = (Self::default(), FxHashMap::default());
        for &op in ops {
            let arguments = op.blocks().flat_map(Block::arguments).filter(|&value| lacks_layout(value));
            let results: Vec<Value> = op.results().filter(|&value| lacks_layout(value)).collect();
            let is_control = op.kind().is_structured_control_flow();
            for value in arguments.chain(results.iter().copied().filter(|_| is_control)) {
                match Slot::of(value) {
                    Some(slot) if slots.insert(slot, ()).is_some() => {}
                    Some(slot) => graph.add(None, Rule::Same, value, slot.inputs(), slot.outputs(), op.block()),
                    None => graph.add(None, Rule::Plain, value, vec![], vec![value], Some(value.block())),
                }
            }
            let inputs: Vec<Use> = (0..op.operand_count())
                .filter(|&index| op.operand(index).ty().is_tensor())
                .map(|index| (op, index))
                .collect();
            if is_control || matches!(op.kind(), Kind::Yield | Kind::Condition) {
                continue;
            }
            if let Some(length) = graph.chain_length(op, &results) {
                graph.recomputed.insert(results[0], length);
            } else if !results.is_empty() || inputs.iter().any(|&(_, index)| lacks_layout(op.operand(index))) {
                let rule = Rule::of(op);
                rule.leader(op).into_iter().for_each(|leader| {
                    graph.add(Some(op), rule.clone(), leader, inputs.clone(), results.clone(), op.block())
                });
            }
        }
        graph.connect();
        graph
    }

    /// Whether it is a dot's A or B, and not one that the dot means to load for itself.
    pub fn is_factor(&self, edge: &Edge) -> bool {
        match &self.nodes[edge.to].rule {
            Rule::Dot => edge.index < ops::AnyDot::ACCUMULATOR_OPERAND,
            Rule::SpreadDot(dot) => dot.is_direct.get(edge.index) == Some(&false),
            _ => false,
        }
    }

    /// The loads in loops that a dot's factor is made from.
    pub fn tile_loads(&self) -> impl Iterator<Item = usize> {
        let (mut pending, mut seen) =
            (Vec::from_iter(self.edges.iter().filter(|edge| self.is_factor(edge))), FxHashSet::default());
        let is_load = |id: usize| self.nodes[id].op.and_then(GlobalAccess::load).is_some();
        while let Some(&Edge { from, .. }) = pending.pop() {
            if seen.insert(from) && !is_load(from) && !matches!(self.nodes[from].rule, Rule::Dot | Rule::SpreadDot(_)) {
                pending.extend(
                    self.nodes[from].edges.iter().map(|&edge| &self.edges[edge]).filter(|edge| edge.to == from),
                );
            }
        }
        seen.into_iter().filter(move |&id| is_load(id) && self.nodes[id].frequency > 1)
    }

    fn add(
        &mut self,
        op: Option<Op>,
        rule: Rule,
        leader: Value,
        inputs: Vec<Use>,
        outputs: Vec<Value>,
        block: Option<Block>,
    ) {
        self.nodes.push(Node {
            op,
            rule,
            leader,
            inputs,
            outputs,
            frequency: block.map_or(1, frequency),
            edges: vec![],
        });
    }

    fn chain_length(&self, op: Op, results: &[Value]) -> Option<u32> {
        let is_simple = match op.kind() {
            Kind::Constant => op.result(0).constant().and_then(Attr::splat_value).is_some(),
            Kind::Poison
            | Kind::MakeRange
            | Kind::Splat
            | Kind::Broadcast
            | Kind::ExpandDims
            | Kind::Trans
            | Kind::Reshape => true,
            kind => kind.is_elementwise() && op.is_effect_free(),
        };
        let mut tensors = op.operands().filter(|operand| operand.ty().is_tensor());
        let longest =
            tensors.try_fold(0, |longest: u32, operand| Some(longest.max(*self.recomputed.get(&operand)?)))?;
        (is_simple && results.len() == 1 && longest < LONGEST_RECOMPUTED_CHAIN).then_some(longest + 1)
    }

    fn connect(&mut self) {
        let outputs =
            self.nodes.iter().enumerate().flat_map(|(id, node)| node.outputs.iter().map(move |&value| (value, id)));
        let makers: FxHashMap<Value, usize> = outputs.collect();
        for to in 0..self.nodes.len() {
            for (user, index) in self.nodes[to].inputs.clone() {
                let value = user.operand(index);
                let Some(&from) = makers.get(&value).filter(|&&from| from != to) else { continue };
                [from, to].into_iter().for_each(|end| self.nodes[end].edges.push(self.edges.len()));
                self.edges.push(Edge { from, to, value, index, frequency: frequency(value.block()) });
            }
        }
    }
}
