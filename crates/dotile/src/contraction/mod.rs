//! Contractions: writing one from an einsum spec, and launching its kernel.

mod einsum;
mod signature;
#[cfg(test)]
mod tests;

use crate::compile::{self, Lowered};
use crate::run::Program;
use dotile_ir::{Op, PassOption, PassOptions, Session};
use dotile_transforms::contraction::{SCHEDULE_CONTRACTION, Scheduled};
pub use einsum::einsum;
pub use signature::{Extent, GridFactor, Signature, Size, TensorShape};

/// What is wrong with a spec, or with the tensors given to a kernel.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// The name and the meaning of each choice that [`Options::schedule`](crate::Options::schedule) can make.
pub fn choices() -> impl Iterator<Item = (&'static str, &'static str)> {
    let options = SCHEDULE_CONTRACTION.options.iter().map(|option| (option.name, option.help));
    options.filter(|(name, _)| *name != PassOption::TARGET.name)
}

/// Compiles a contraction for [`simulate`](crate::run::simulate). [`Signature::launch`] makes the launch.
///
/// ```
/// use dotile::run::{Dtype, Tensor, simulate};
///
/// let module = dotile::contraction::einsum("mk,k->m", "f32", &[('m', 2), ('k', 3)])?;
/// let mut options = dotile::Options::default();
/// options.target = Some("gfx942".into());
/// let (program, signature) = dotile::contraction::compile_to_run("matvec", &module, &options)?;
/// let a = Tensor::from_fn(Dtype::F32, vec![2, 3], |index| index as f64)?;
/// let b = Tensor::from_fn(Dtype::F32, vec![3], |_| 1.0)?;
/// let outcome = simulate(&program, signature.launch(a, b)?, &Default::default())?;
/// assert!(outcome.tensors["out"].values().eq([3.0, 12.0]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn compile_to_run(name: &str, text: &str, options: &crate::Options) -> Result<(Program, Signature), crate::Error> {
    let session = Session::new();
    let (mut module, scheduled) = compile::scheduled(&session, name, text, options)?;
    let why = "invalid: there is no dotile.mma, so the grid and the arguments must come from a launch file";
    let signature = Signature::new(scheduled.ok_or_else(|| compile::failure(name, why))?.signature);
    compile::optimize(&mut module, options)?;
    Ok((Lowered::new(name, module, options, true)?.program(name)?, signature))
}

pub(crate) fn schedule(root: Op, given: &[(String, String)]) -> dotile_ir::Result<Option<Scheduled>> {
    let mut options = PassOptions::default();
    for (name, value) in given {
        let known = choices().find(|(known, _)| known == name);
        options = options
            .with(known.ok_or_else(|| dotile_ir::Error::invalid(format!("there is no choice {name:?}")))?.0, value);
    }
    match (dotile_transforms::contraction::schedule(root, &options)?, given.first()) {
        (None, Some((name, _))) => {
            Err(dotile_ir::Error::invalid(format!("{name} is for a contraction, and there is no dotile.mma")))
        }
        (scheduled, _) => Ok(scheduled),
    }
}

macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err($crate::contraction::Error(format!($($message)*)));
        }
    };
}
use require;
