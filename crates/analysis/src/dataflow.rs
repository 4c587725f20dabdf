//! Carries a fact about each value forward through ops, loops and branches, until nothing changes.

use super::program::Program;
use dotile_ir::{Kind, Op, Value, ops};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::ops::Range;

/// A value without an entry is one that the domain does not follow, or that nothing has reached yet.
pub type Facts<F> = FxHashMap<Value, F>;

/// How control flow hands a value on.
#[derive(Clone)]
pub enum Edge {
    Forward,
    /// Into the first iteration of an `scf.for`.
    Enter(Op),
    /// Into the next iteration of `owner`, which repeats these op numbers.
    Back {
        owner: Op,
        repeats: Range<usize>,
    },
}

pub trait Domain {
    type Fact: Clone + PartialEq;

    /// The fact for an argument of the function or of a combiner, or for a loop's counter.
    fn argument(&self, value: Value, facts: &Facts<Self::Fact>) -> Option<Self::Fact>;

    /// The fact for a result of an op that is not control flow.
    fn result(&self, op: Op, index: usize, facts: &Facts<Self::Fact>) -> Option<Self::Fact>;

    /// What holds for both. Repeated joins must settle after a bounded number of changes.
    fn join(&self, a: &Self::Fact, b: &Self::Fact) -> Self::Fact;

    /// What `fact` becomes on its way to `to`.
    fn cross(&self, fact: &Self::Fact, _edge: &Edge, _to: Value) -> Self::Fact {
        fact.clone()
    }
}

pub fn solve<D: Domain>(program: &Program, domain: &D) -> Facts<D::Fact> {
    let mut solver = Solver { program, domain, facts: Facts::default(), swept: 0, again: BTreeSet::new() };
    for (number, &op) in program.ops.iter().enumerate() {
        solver.swept = number;
        solver.visit(op);
        while let Some((earlier, operand)) = solver.again.pop_first() {
            match program.ops[earlier] {
                op if op.kind() == Kind::Yield => solver.hand_on(op, operand),
                op => solver.visit(op),
            }
        }
    }
    solver.facts
}

struct Solver<'a, D: Domain> {
    program: &'a Program,
    domain: &'a D,
    facts: Facts<D::Fact>,
    /// Ops after this one have yet to get their first visit.
    swept: usize,
    /// The ops to visit again. A yield may have thousands of operands, so it is listed with each one that changed.
    again: BTreeSet<(usize, usize)>,
}

impl<D: Domain> Solver<'_, D> {
    fn visit(&mut self, op: Op) {
        match (op.kind(), op.parent()) {
            (Kind::For, _) => {
                let looped = ops::For(op);
                self.start(looped.counter());
                self.pass(looped.inits(), looped.carried(), &Edge::Enter(op));
                self.pass(looped.carried(), op.results(), &Edge::Forward);
            }
            (Kind::While, _) => self.pass(op.operands(), op.body(0).arguments(), &Edge::Forward),
            (Kind::If | Kind::ExecuteRegion, _) => {}
            (Kind::Yield, _) => (0..op.operand_count()).for_each(|index| self.hand_on(op, index)),
            (Kind::Condition, Some(owner)) => {
                self.pass(op.operands().skip(1), owner.body(1).arguments(), &Edge::Forward);
                self.pass(op.operands().skip(1), owner.results(), &Edge::Forward);
            }
            (kind @ (Kind::Br | Kind::CondBr), Some(owner)) => {
                let mut first = usize::from(kind == Kind::CondBr);
                for target in op.successors() {
                    let jump = self.program.jump_back(op, target);
                    let edge = jump.map_or(Edge::Forward, |repeats| Edge::Back { owner, repeats });
                    self.pass(op.operands().skip(first), target.arguments(), &edge);
                    first += target.argument_count();
                }
            }
            _ => {
                let entries = op.regions().filter_map(|region| region.first_block());
                entries.flat_map(|block| block.arguments()).for_each(|argument| self.start(argument));
                for (index, result) in op.results().enumerate() {
                    if let Some(fact) = self.domain.result(op, index, &self.facts) {
                        self.set(result, fact);
                    }
                }
            }
        }
    }

    /// Passes one operand of a yield to where it goes.
    fn hand_on(&mut self, op: Op, index: usize) {
        let Some(owner) = op.parent() else { return };
        let (value, back) = (op.operand(index), Edge::Back { owner, repeats: self.program.extent(owner) });
        match owner.kind() {
            Kind::For => {
                let carried = owner.body(0).argument(index + 1);
                self.pass([value], [carried], &back);
                self.pass([carried], [owner.result(index)], &Edge::Forward);
            }
            Kind::While => self.pass([value], [owner.body(0).argument(index)], &back),
            _ => self.pass([value], owner.results().nth(index), &Edge::Forward),
        }
    }

    fn start(&mut self, argument: Value) {
        if let Some(fact) = self.domain.argument(argument, &self.facts) {
            self.set(argument, fact);
        }
    }

    fn pass(&mut self, from: impl IntoIterator<Item = Value>, to: impl IntoIterator<Item = Value>, edge: &Edge) {
        for (from, to) in from.into_iter().zip(to) {
            if let Some(fact) = self.facts.get(&from).map(|fact| self.domain.cross(fact, edge, to)) {
                let joined = self.facts.get(&to).map(|old| self.domain.join(old, &fact));
                self.set(to, joined.unwrap_or(fact));
            }
        }
    }

    fn set(&mut self, value: Value, fact: D::Fact) {
        if self.facts.get(&value) != Some(&fact) {
            self.facts.insert(value, fact);
            let entry = |(user, operand): (Op, usize)| {
                (self.program.number(user), if user.kind() == Kind::Yield { operand } else { 0 })
            };
            self.again.extend(value.uses().map(entry).filter(|&(user, _)| user <= self.swept));
        }
    }
}
