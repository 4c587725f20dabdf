//! Contractions: writing one from an einsum spec, and launching its kernel.

mod einsum;
mod error;
mod signature;
#[cfg(test)]
mod tests;

use crate::compilation::Compilation;
use dotile_contraction::TILE_CONTRACTION;
use dotile_ir::{PassOption, Session};
use dotile_sim::Program;
pub use einsum::{einsum, einsum_with_result};
pub use error::Error;
use error::require;
pub use signature::{Extent, GridFactor, MappedTensor, Signature, Size, TensorShape};

/// The name and the meaning of each choice that [`Options::schedule`](crate::Options::schedule) can make.
pub fn choices() -> impl Iterator<Item = (&'static str, &'static str)> {
    let options = TILE_CONTRACTION.options.iter().map(|option| (option.name, option.help));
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
    let compilation = Compilation::optimized(&session, name, text, options)?;
    let why = "there is no dotile.mma, so the grid and the arguments must come from a launch file";
    let (signature, _) = compilation.contraction.clone().ok_or_else(|| crate::Error::invalid(name, why))?;
    Ok((compilation.program()?, signature))
}
