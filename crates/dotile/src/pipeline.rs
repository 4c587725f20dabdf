//! The passes of `dotile compile`, in order.

use crate::Options;
use dotile_ir::{Module, PassInfo, PassOptions};

pub(crate) enum Step {
    Own(&'static PassInfo, PassOptions),
    /// One of MLIR's passes, by name.
    Stock(&'static str),
}

impl Step {
    fn of(pass: &'static PassInfo) -> Self {
        Self::Own(pass, PassOptions::default())
    }

    pub fn run(&self, module: &mut Module) -> Result<(), String> {
        match self {
            Self::Own(pass, options) => module.run(pass, options),
            Self::Stock(name) => module.run_pipeline(name),
        }
    }
}

/// From TTGIR to better TTGIR, which Triton can still read.
pub(crate) fn optimizations(options: &Options) -> Vec<Step> {
    let mut steps = vec![Step::of(&dotile_transforms::INLINE_CALLS)];
    if options.refine {
        steps.extend([Step::of(&dotile_transforms::REFINE_DOTS), Step::Stock("canonicalize")]);
    }
    steps
}

/// What comes between those and `--lower-to-llvm`.
pub(crate) fn dot_lowerings() -> [Step; 2] {
    [Step::of(&dotile_lower::LOWER_DOT_TO_MFMA), Step::of(&dotile_lower::LOWER_DOT_TO_FMA)]
}
