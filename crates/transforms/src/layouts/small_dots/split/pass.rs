//! `--split-k-over-lanes`: groups like dots, and gives each group its cheapest plan.

use super::cost::{SmallDot, accumulates_in_loop};
use super::rewrite;
use super::source::OperandSource;
use crate::layouts::small_dots::dots::fma_dots;
use dotile_analysis::Alignment;
use dotile_analysis::shared::Buffers;
use dotile_ir::ops::AnyDot;
use dotile_ir::prelude::*;
use dotile_ir::{DotPath, Error, Kind, Label, ModuleInfo, Op, PassInfo, PassOption, PassOptions, Result};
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
        let mut groups: Vec<(SmallDot, Vec<AnyDot>)> = vec![];
        let alignment = LazyCell::new(|| Alignment::analyze(function));
        let buffers = LazyCell::new(|| Buffers::analyze(function));
        // A labelled dot is a piece of one that has been cut up already.
        for dot in fma_dots(function).into_iter().filter(|dot| !Label::is_on(dot.op)) {
            let (DotPath::Fma(layout), info) = (&dot.path, ModuleInfo::of(function, options)?) else { continue };
            let source = |factor, axes: &[_]| OperandSource::of(factor, axes, &alignment, &buffers);
            let Some(problem) = SmallDot::of(dot.view(), layout, info, source) else { continue };
            match groups.iter_mut().find(|(other, _)| *other == problem) {
                Some((_, dots)) => dots.push(dot.view()),
                None => groups.push((problem, vec![dot.view()])),
            }
        }
        for (problem, dots) in groups {
            if let Some(plan) = problem.best_plan(dots.iter().copied().any(accumulates_in_loop), slices) {
                rewrite::apply(function, &problem, &plan, &dots)?;
            }
        }
    }
    Ok(())
}
