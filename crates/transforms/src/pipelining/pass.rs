//! `--pipeline-loops`.

use super::budget::other_bytes;
use super::plain_loads::lend_buffers;
use super::streams::{Stream, innermost_loops};
use super::{copies, registers};
use crate::layouts::{FmaBudget, erase_dead_code, skip_shared_memory};
use dotile_analysis::shared::{stages, stages_that_fit};
use dotile_analysis::{Aliasing, Alignment};
use dotile_ir::attributes::NUM_STAGES;
use dotile_ir::attributes::choices::{BY_COPIES, THROUGH_REGISTERS};
use dotile_ir::prelude::*;
use dotile_ir::{Kind, ModuleInfo, Op, PassInfo, PassOption, PassOptions, Result, ops};
use dotile_target::{CopyEngine, Target, WIDEST_ACCESS_BYTES};

pub static PIPELINE_LOOPS: PassInfo = PassInfo {
    name: "pipeline-loops",
    summary: "Start the loads that feed a loop's dots some iterations ahead, as copies or into registers",
    options: &[PassOption::TARGET],
    run,
};

/// The workgroups on one compute unit for which a loop gives up a stage.
const USEFUL_WORKGROUPS: u32 = 3;

fn run(root: Op, options: &PassOptions) -> Result<()> {
    let mut budget = None;
    for function in root.all(Kind::Func) {
        let info @ ModuleInfo { target, .. } = ModuleInfo::of(function, options)?;
        let loops = || {
            Vec::from_iter(
                innermost_loops(function)
                    .into_iter()
                    .filter(|&looped| stages(looped, target) > 1 && waits_for_loads(looped)),
            )
        };
        if loops().is_empty() {
            continue;
        }
        // Copies that are narrower than loads would take more instructions than they save.
        if target.features.copy_bytes.contains(&WIDEST_ACCESS_BYTES) {
            let copying = Vec::from_iter(loops().into_iter().filter(|looped| !THROUGH_REGISTERS.is_on(looped.0)));
            let borrows = |looped: ops::For| {
                target.features.copy_engine == CopyEngine::PerThread
                    && stages(looped, target) > 2
                    && !has_consumer(looped)
            };
            copying.iter().copied().filter(|&looped| borrows(looped)).for_each(lend_buffers);
            let (aliasing, alignment) = (Aliasing::new(function), Alignment::analyze(function));
            let plans = copying
                .into_iter()
                .map(|looped| (looped, borrows(looped), Stream::all(looped, &aliasing, &alignment, target)));
            for (looped, has_borrowed, streams) in Vec::from_iter(plans) {
                let looped = by_copies(looped, streams, target).unwrap_or(looped);
                if has_borrowed {
                    // The buffers that no ring has replaced.
                    skip_shared_memory(looped.0);
                }
            }
            erase_dead_code(function);
        }
        let (aliasing, budget) = (Aliasing::new(function), budget.get_or_insert_with(|| FmaBudget::new(root, info)));
        loops().into_iter().for_each(|looped| _ = registers::pipeline(looped, &aliasing, budget, target));
        erase_dead_code(function);
    }
    Ok(())
}

fn has_consumer(looped: ops::For) -> bool {
    looped
        .body()
        .ops()
        .any(|op| op.kind().multiplies_matrices() || matches!(op.kind(), Kind::AsyncCopy | Kind::TensorLoad))
}

fn waits_for_loads(looped: ops::For) -> bool {
    looped.0.attr(NUM_STAGES).is_some() || has_consumer(looped)
}

fn by_copies(looped: ops::For, mut streams: Vec<Stream>, target: Target) -> Option<ops::For> {
    streams.retain(|stream| !stream.is_bulk());
    let (stage, asked) = (streams.iter().map(|stream| stream.fill.bytes()).sum(), stages(looped, target));
    let other = other_bytes(looped.0, streams.iter().map(|stream| stream.fill.alloc));
    // Triton counts the registers as a stage, unless the dots read shared memory themselves.
    let reads_buffers = streams.iter().any(|stream| stream.fill.last_reader().kind() == Kind::GroupDot);
    let least = if reads_buffers || BY_COPIES.is_on(looped.0) { asked } else { (asked - 1).max(2) };
    let fitting = |workgroups| stages_that_fit(stage, other, workgroups, target);
    let buffers = (1..=USEFUL_WORKGROUPS).rev().map(fitting).find(|&fit| fit >= least).unwrap_or(fitting(1)).min(asked);
    (!streams.is_empty() && buffers > 1).then(|| copies::pipeline(looped, &streams, buffers))?
}
