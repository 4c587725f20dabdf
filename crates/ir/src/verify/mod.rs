//! The rules that ODS cannot state. The passes trust whatever these accept.
//!
//! Layouts are compared by their bases, never by their spelling. A tensor may lack a layout, as in Triton's IR before
//! layouts are assigned; only lowering refuses that.

mod buffers;
mod combine;
mod elementwise;
mod function;
mod global;
mod pieces;
mod schedule;
mod shapes;
mod types;

pub(crate) use function::{call, outside_functions};
pub(crate) use types::Threads;

use crate::{Kind, Op, Result, ops};

/// Runs on Dotile's own ops after their ODS checks, and after everything within them has been verified. MLIR's ops
/// are checked with the function around them.
pub(crate) fn verify(op: Op) -> Result<()> {
    use Kind::*;
    let kind = op.kind();
    let takes_any_shape = matches!(kind, Mma | Call | Return);
    for ty in op.operands().chain(op.results()).map(|value| value.ty()) {
        types::check(ty)?;
        if !takes_any_shape {
            types::check_shape(ty)?;
        }
    }
    match kind {
        Func => function::body(op),
        Return => function::returned(op),
        Mma => crate::Contraction::new(ops::Mma(op)).map(drop),
        MakeRange => shapes::make_range(ops::MakeRange(op)),
        Splat => types::same_element(op.operand(0).ty(), op.result(0).ty()),
        Unsplat => shapes::unsplat(op),
        Broadcast => shapes::broadcast(op),
        ExpandDims => shapes::expand_dims(ops::ExpandDims(op)),
        Trans => shapes::trans(ops::Trans(op)),
        Reshape => shapes::reshape(ops::Reshape(op)),
        Join | Split => shapes::pairs(op),
        Cat => shapes::cat(op),
        ConvertLayout | InThreadTranspose => shapes::conversion(op),
        ExtractSlice => pieces::extract_slice(ops::ExtractSlice(op)),
        Concat => pieces::concat(op),
        Unpack => pieces::unpack(ops::Unpack(op)),
        Pack => pieces::pack(ops::Pack(op)),
        Dot | DotScaled => combine::dot(op),
        Reduce => combine::reduce(ops::Reduce(op)),
        Scan => combine::scan(ops::Scan(op)),
        Gather => combine::gather(ops::Gather(op)),
        Histogram => combine::histogram(op),
        AtomicRmw | AtomicCas | AtomicLoad => global::atomic(op),
        BufferLoad | BufferStore | BufferAtomicRmw | BufferAtomicCas => global::buffer_access(op),
        AsyncCopy | BufferLoadToLocal => global::copy(op),
        LocalAlloc => buffers::alloc(ops::LocalAlloc(op)),
        LocalLoad => buffers::holds(op.operand(0).ty(), op.result(0).ty()),
        LocalStore => buffers::takes(op.operand(1).ty(), op.operand(0).ty()),
        Barrier => schedule::barrier(ops::Barrier(op)),
        _ if kind.is_memdesc_view() => buffers::view(op),
        _ if kind.is_elementwise() => elementwise::verify(op),
        _ => schedule::numbers(op),
    }
}
