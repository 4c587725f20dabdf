//! Contractions: writing one from an einsum spec, and launching its kernel.

mod einsum;
mod signature;

pub use einsum::einsum;
pub use signature::{Extent, GridFactor, Signature, Size, TensorShape};

/// What is wrong with a spec, or with the tensors given to a kernel.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err($crate::contraction::Error(format!($($message)*)));
        }
    };
}
use require;
