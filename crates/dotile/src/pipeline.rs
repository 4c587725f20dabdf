//! The passes of `dotile compile`, in order.

use crate::Options;
use dotile_ir::{PassCall, PassInfo};
use dotile_lower::{CONVERT_TO_LLVM, LOWER_DOT_TO_FMA, MATRIX_DOT_LOWERINGS};
use dotile_transforms::*;

fn call(pass: &PassInfo) -> PassCall {
    PassCall::new(pass.name)
}

/// An option that is left at its default is not given, so that the module's own attribute stays.
pub(crate) fn code_options(options: &Options, num_warps: Option<u32>) -> Option<PassCall> {
    let switch = |is_given: bool, value: bool| is_given.then(|| value.to_string());
    let values = [
        ("target", options.target.clone()),
        ("num-warps", num_warps.map(|warps| warps.to_string())),
        ("num-stages", options.num_stages.map(|stages| stages.to_string())),
        ("fp-fusion", switch(!options.fp_fusion, false)),
        ("flush-denormals", switch(options.allow_flush_denorm, true)),
        ("waves-per-eu", options.waves_per_eu.map(|waves| waves.to_string())),
        ("maxnreg", options.maxnreg.map(|registers| registers.to_string())),
        ("launch-pdl", switch(options.launch_pdl, true)),
        ("unsafe-fp-atomics", switch(options.unsafe_fp_atomics, true)),
    ];
    let given = values.into_iter().filter_map(|(name, value)| Some((name, value?)));
    Some(given.fold(call(&SET_CODE_OPTIONS), |pass, (name, value)| pass.with(name, value)))
        .filter(|pass| !pass.options.is_empty())
}

/// The part of the middle end that TTIR cannot do without.
pub(crate) static LAYOUTS_AND_PIPELINES: [&PassInfo; 9] = [
    &ASSIGN_LAYOUTS,
    &HOIST_DOT_SUMS,
    &HOIST_REDUCTIONS,
    &STAGE_OPERANDS,
    &SPECIALIZE_WARPS,
    &PIPELINE_LOOPS,
    &FENCE_OPERAND_LOADS,
    &PING_PONG,
    &LOWER_DESCRIPTORS,
];

/// From TTIR to TTGIR.
pub(crate) fn middle_end(options: &Options) -> Vec<PassCall> {
    let [hoist, merge] = ["loop-invariant-code-motion", "cse"].map(PassCall::new);
    let prepare = [
        inlining(),
        call(&EXPAND_DOTS),
        call(&CARRY_OFFSETS),
        call(&CUT_LARGE_DOTS),
        call(&PEEL_MASKED_STEPS),
        hoist,
        call(&HOIST_SCALES),
        call(&USE_BUFFER_OPS),
        call(&FLATTEN_LOOPS),
    ];
    let step = |pass: &PassInfo| match pass.name {
        name if options.keep_layouts && name == ASSIGN_LAYOUTS.name => Some(call(pass).with("keep-k-whole", true)),
        name if options.keep_layouts && name == HOIST_DOT_SUMS.name => None,
        _ => Some(call(pass)),
    };
    prepare.into_iter().chain(LAYOUTS_AND_PIPELINES.into_iter().filter_map(step)).chain([merge]).collect()
}

/// From TTGIR to better TTGIR, which Triton can still read. Layouts that the middle end has chosen need no repair.
pub(crate) fn optimizations(options: &Options, has_dots: bool, has_own_layouts: bool) -> Vec<PassCall> {
    let mut passes = vec![inlining()];
    if !options.keep_layouts {
        let for_fma: &[_] = if has_own_layouts {
            &[&CAST_DOT_TYPES]
        } else {
            &[&SKIP_SHARED_MEMORY, &CAST_DOT_TYPES, &SPLIT_K_OVER_LANES, &HOIST_DOT_SUMS]
        };
        passes.extend(for_fma.iter().copied().chain([&VECTORIZE_DOT_OPERANDS, &WIDEN_MFMA_OPERANDS]).map(call));
    }
    passes.push(call(&TIGHTEN_EPILOGUES));
    if options.refine {
        passes.push(call(&UNROLL_SHORT_LOOPS));
    }
    // Without a dot there is nothing to refine, and canonicalizing would only take time.
    if options.refine && has_dots {
        let [refine, order] = [&REFINE_DOTS, &ORDER_OPS].map(|pass| call(pass).with("only-hot", true));
        passes.extend([refine, PassCall::new("canonicalize"), order]);
    }
    passes
}

pub(crate) fn inlining() -> PassCall {
    call(&INLINE_CALLS)
}

/// Triton cannot read what this makes, so it follows the TTGIR that is printed.
pub(crate) fn cluster_split() -> PassCall {
    call(&SPLIT_CLUSTERS)
}

pub(crate) fn dot_lowerings() -> Vec<PassCall> {
    MATRIX_DOT_LOWERINGS.iter().copied().chain([&LOWER_DOT_TO_FMA]).map(call).collect()
}

/// All that comes between the optimizations and [`conversion`]. Specializing copies the whole kernel, so it follows the
/// TTGIR that is printed and reported on.
pub(crate) fn lowerings() -> Vec<PassCall> {
    [vec![call(&SPECIALIZE_LOW_PROGRAMS), call(&MERGE_SUM_SELECTS)], dot_lowerings(), vec![call(&INSERT_BARRIERS)]]
        .concat()
}

pub(crate) fn conversion(options: &Options, for_simulator: bool, linked: &[String]) -> PassCall {
    let pass = if linked.is_empty() {
        call(&CONVERT_TO_LLVM)
    } else {
        call(&CONVERT_TO_LLVM).with("linked", linked.join(","))
    };
    let switches = [("device-library", options.device_library.is_some()), ("for-simulator", for_simulator)];
    switches.into_iter().filter(|&(_, is_on)| is_on).fold(pass, |pass, (name, _)| pass.with(name, true))
}
