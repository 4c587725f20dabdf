//! Passes for dots on the FMA path, where moving operands costs more than multiplying them.

pub(crate) mod buffer;
mod cast;
mod fences;
mod flow;
mod hoist;
mod relayout;
mod skip;
mod split;
mod sweep;
mod vectorize;

pub use cast::CAST_DOT_TYPES;
pub use hoist::HOIST_DOT_SUMS;
pub use skip::SKIP_SHARED_MEMORY;
pub use split::SPLIT_K_OVER_LANES;
pub use vectorize::VECTORIZE_DOT_OPERANDS;

use dotile_ir::{Builder, CheckedDot, DotPath, Kind, Op, PassInfo, Type, Value, ops};

/// The widest access to global or shared memory.
pub(crate) const VECTOR_BYTES: u32 = 16;

/// These passes, in the order in which each prepares for the next.
pub static SMALL_DOT_STEPS: [&PassInfo; 5] =
    [&SKIP_SHARED_MEMORY, &CAST_DOT_TYPES, &SPLIT_K_OVER_LANES, &HOIST_DOT_SUMS, &VECTORIZE_DOT_OPERANDS];

/// The blocked dots within `root`. One that cannot be lowered is left for the lowering to report.
fn fma_dots(root: Op) -> Vec<CheckedDot> {
    let dots = root.walk().into_iter().filter(|op| op.kind() == Kind::Dot).filter_map(|op| CheckedDot::new(op).ok());
    dots.filter(|dot| matches!(dot.path, DotPath::Fma(_))).collect()
}

fn convert(builder: &mut Builder, tensor: Value, ty: Type) -> Value {
    if tensor.ty() == ty { tensor } else { builder.value(ops::ConvertLayout::spec(tensor).result(ty)) }
}

/// A tensor that changes no bit of what it is added to. For floats that is -0, as -0 + 0 is +0.
fn additive_identity(builder: &mut Builder, ty: Type) -> Value {
    let is_float = ty.scalar().is_some_and(|scalar| scalar.is_float());
    let value =
        if is_float { dotile_ir::Attr::float(ty.element(), -0.0).splat(ty) } else { dotile_ir::Attr::number(ty, 0) };
    builder.constant(ty, value)
}
