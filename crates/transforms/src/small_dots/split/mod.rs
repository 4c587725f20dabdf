//! Shares out a small dot over threads anew, with K split into slices where the results alone cannot occupy them.
//!
//! With S slices, an MxK by KxN dot becomes a batch of S dots over K/S, and a sum over the batch. Each thread then
//! needs so little of an operand that it can load its part from global memory itself.

mod cost;
mod plan;
mod rewrite;
mod source;

use super::flow::Slot;
use cost::Problem;
use dotile_analysis::Alignment;
use dotile_ir::{CheckedDot, Error, Kind, Label, ModuleInfo, Op, PassInfo, PassOption, PassOptions, Result};
use std::cell::LazyCell;

pub static SPLIT_K_OVER_LANES: PassInfo = PassInfo {
    name: "split-k-over-lanes",
    summary: "Split the K of small blocked dots over lanes and warps, and load operands straight into registers",
    options: &[
        PassOption::TARGET,
        PassOption { name: "slices", help: "over how many threads to split K, whether or not that pays" },
    ],
    run,
};

fn run(root: Op, options: &PassOptions) -> Result<()> {
    let slices = options.get::<u32>("slices")?;
    if let Some(slices) = slices.filter(|slices| !slices.is_power_of_two()) {
        return Err(Error::invalid(format!("option slices={slices} must be a power of two")));
    }
    // Warps that are a barrier apart cannot exchange values, as a new layout may need them to.
    for function in root.all(Kind::Func).into_iter().filter(|function| function.all(Kind::CondBarrier).is_empty()) {
        // Dots alike get one plan, so that a pipelined loop and its epilogue agree on the tiles they pass on.
        let mut groups: Vec<(Problem, Vec<Op>)> = vec![];
        let alignment = LazyCell::new(|| Alignment::analyze(function));
        // A labelled dot is a piece of one that has been cut up already.
        for dot in super::fma_dots(function).into_iter().filter(|dot| !Label::is_on(dot.op)) {
            let Some(problem) = Problem::of(&dot, ModuleInfo::of(function, options)?, &alignment) else { continue };
            match groups.iter_mut().find(|(other, _)| *other == problem) {
                Some((_, dots)) => dots.push(dot.op),
                None => groups.push((problem, vec![dot.op])),
            }
        }
        for (problem, dots) in groups {
            let dots = dots.into_iter().map(CheckedDot::new).collect::<Result<Vec<_>>>()?;
            if let Some(plan) = problem.best_plan(dots.iter().any(accumulates_in_loop), slices) {
                rewrite::apply(function, &problem, &plan, &dots)?;
            }
        }
    }
    Ok(())
}

/// Whether a loop only carries the sum from one dot to the next, so that the sum over slices can leave it.
fn accumulates_in_loop(dot: &CheckedDot) -> bool {
    let (mut start, mut sum) = (dot.c.value, dot.op.result(0));
    if let Some(add) =
        sum.only_user().filter(|add| matches!(add.kind(), Kind::AddF | Kind::AddI) && start.is_constant_zero())
    {
        (start, sum) = (add.operand(usize::from(add.operand(0) == sum)), add.result(0));
    }
    while let Some(next) = sum.only_user().filter(|next| next.kind() == Kind::Dot && next.operand(2) == sum) {
        sum = next.result(0);
    }
    let slot = Slot::of(start).filter(|slot| slot.op.kind() == Kind::For && start.only_user().is_some());
    slot.is_some() && sum.uses().all(|place| Slot::fed_by(place) == slot)
}
