//! The dialects: typed views, verifiers, folders and canonicalization.
//!
//! [`mlir`] holds every call into MLIR. The rest is safe code over its handles.

mod canonicalize;
mod code_options;
mod contraction;
mod dot;
mod encoding;
mod error;
mod flow;
mod fma_types;
mod fold;
mod input;
pub mod mlir;
mod module;
#[macro_use]
pub mod ops;
mod kind;
mod label;
mod pass;
mod pieces;
mod tensor;
mod verify;

pub use code_options::CodeOptions;
pub use contraction::{Axis, Contraction, OperandAxis, Role};
pub use dot::{CheckedDot, DotPath, DotTensor};
pub use error::{Error, Fault, Result, Shortage};
pub use input::{InputKind, MAX_INPUT_BYTES};
pub use kind::Kind;
pub use label::{Label, Place};
pub use mlir::{Attr, Block, Builder, Context, Loc, Module, Op, OpSpec, Region, Session, Type, Value};
pub use module::ModuleInfo;
pub use pass::{PassInfo, PassOption, PassOptions};
pub use pieces::{Grid, Window};
pub use tensor::{MemDescType, TensorType};
