//! The passes of `dotile compile`, in order.

use crate::Options;
use dotile_ir::{Module, PassInfo, PassOptions};

pub(crate) struct Step {
    pub pass: &'static PassInfo,
    pub options: PassOptions,
}

impl Step {
    fn of(pass: &'static PassInfo) -> Self {
        Self { pass, options: PassOptions::default() }
    }

    pub fn name(&self) -> &'static str {
        self.pass.name
    }

    pub fn run(&self, module: &mut Module) -> Result<(), String> {
        module.run(self.pass, &self.options)
    }
}

/// From TTGIR to better TTGIR, which Triton can still read.
pub(crate) fn optimizations(options: &Options) -> Vec<Step> {
    let mut steps = vec![Step::of(&dotile_transforms::INLINE_CALLS)];
    if !options.keep_layouts {
        steps.extend(dotile_transforms::SMALL_DOT_STEPS.map(Step::of));
        steps.push(Step::of(&dotile_transforms::WIDEN_MFMA_OPERANDS));
    }
    steps.push(Step::of(&dotile_transforms::TIGHTEN_EPILOGUES));
    if options.refine {
        steps.push(Step::of(&dotile_transforms::UNROLL_SHORT_LOOPS));
        steps.push(Step::of(&dotile_transforms::REFINE_HOT_BLOCKS));
    }
    steps
}

/// It copies the whole kernel, so it comes after the TTGIR that is printed and reported on.
pub(crate) fn specialization() -> Step {
    Step::of(&dotile_transforms::SPECIALIZE_LOW_PROGRAMS)
}

/// What comes between that and `--lower-to-llvm`.
pub(crate) fn dot_lowerings() -> [Step; 2] {
    [Step::of(&dotile_lower::LOWER_DOT_TO_MFMA), Step::of(&dotile_lower::LOWER_DOT_TO_FMA)]
}
