//! Every pass, by name.

use crate::pipeline;
use dotile_contraction::TILE_CONTRACTION;
use dotile_ir::prelude::*;
use dotile_ir::{Error, Kind, Op, PassInfo, PassOption, PassOptions, Result};
use dotile_lower::{CONVERT_TO_LLVM, LOWER_DOT_TO_FMA, MATRIX_DOT_LOWERINGS};
use dotile_transforms::*;
use std::sync::Once;

static SCHEDULE_CONTRACTION: PassInfo = PassInfo {
    name: "schedule-contraction",
    summary: "Run --tile-contraction and the middle end, which gives a pipelined kernel in TTGIR",
    options: TILE_CONTRACTION.options,
    run: schedule_contraction,
};

fn schedule_contraction(module: Op, options: &PassOptions) -> Result<()> {
    if module.all(Kind::Mma).is_empty() {
        return Ok(());
    }
    [&TILE_CONTRACTION].iter().chain(&pipeline::LAYOUTS_AND_PIPELINES).try_for_each(|pass| (pass.run)(module, options))
}

static LOWER_TO_LLVM: PassInfo = PassInfo {
    name: "lower-to-llvm",
    summary: "Run --inline-calls, --insert-barriers and --convert-to-llvm",
    options: &[PassOption::TARGET],
    run: lower_to_llvm,
};

fn lower_to_llvm(module: Op, options: &PassOptions) -> Result<()> {
    if module.kind() != Kind::Module {
        return Err(Error::unsupported("cannot be lowered alone; run lower-to-llvm on the module").at(module));
    }
    [&INLINE_CALLS, &INSERT_BARRIERS, &CONVERT_TO_LLVM].iter().try_for_each(|pass| (pass.run)(module, options))
}

/// In the order in which `--help` lists them.
pub(crate) fn all() -> impl Iterator<Item = &'static PassInfo> {
    let first = [
        &SET_CODE_OPTIONS,
        &TILE_CONTRACTION,
        &SCHEDULE_CONTRACTION,
        &INLINE_CALLS,
        &EXPAND_DOTS,
        &CARRY_OFFSETS,
        &CUT_LARGE_DOTS,
        &PEEL_MASKED_STEPS,
        &HOIST_SCALES,
        &USE_BUFFER_OPS,
        &FLATTEN_LOOPS,
    ];
    let on_ttgir = [
        &SPLIT_CLUSTERS,
        &SKIP_SHARED_MEMORY,
        &CAST_DOT_TYPES,
        &SPLIT_K_OVER_LANES,
        &VECTORIZE_DOT_OPERANDS,
        &WIDEN_MFMA_OPERANDS,
        &TIGHTEN_EPILOGUES,
        &UNROLL_SHORT_LOOPS,
        &REFINE_DOTS,
        &ORDER_OPS,
        &REFINE_HOT_BLOCKS,
        &SPECIALIZE_LOW_PROGRAMS,
        &MERGE_SUM_SELECTS,
    ];
    let last = [&LOWER_DOT_TO_FMA, &INSERT_BARRIERS, &CONVERT_TO_LLVM, &LOWER_TO_LLVM];
    first
        .into_iter()
        .chain(pipeline::LAYOUTS_AND_PIPELINES)
        .chain(on_ttgir)
        .chain(MATRIX_DOT_LOWERINGS.iter().copied())
        .chain(last)
}

/// Makes them known to MLIR, once.
pub(crate) fn register() {
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| all().for_each(PassInfo::register));
}
