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
mod units;

pub(crate) use function::{call, outside_functions};

use crate::kind::OpKind;
use crate::{BlockAccess, GlobalAccess, GroupDotPlan, LocalAccess, Spread, UnitAccess};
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
    // `--split-clusters` checks these, once they have the shapes of one workgroup.
    if op.operands().chain(op.results()).any(|value| Spread::is_in(value.ty()) && !value.ty().is_tensor()) {
        return Ok(());
    }
    UnitAccess::of(op).into_iter().try_for_each(|access| units::access(op, access))?;
    let is_atomic = || GlobalAccess::of(op).is_some_and(|access| access.atomic().is_some());
    if kind.is_combining()
        || matches!(kind, Gather | Histogram | Cat | AsyncCopy | BufferLoadToLocal | Print)
        || is_atomic()
    {
        types::check_plain_layouts(op)?;
    }
    match kind {
        Func => function::body(op),
        Return => function::returned(op),
        Mma => crate::Contraction::new(ops::Mma(op)).map(drop),
        MakeRange => shapes::make_range(ops::MakeRange(op)),
        Splat => types::same_element(ops::Splat(op).src().ty(), ops::Splat(op).result().ty()),
        Unsplat => shapes::unsplat(ops::Unsplat(op)),
        Broadcast | ExpandDims | Trans | Reshape | Join | Split | Cat | ConvertLayout | InThreadTranspose => {
            shapes::movement(ops::Movement(op))
        }
        ExtractSlice => pieces::extract_slice(ops::ExtractSlice(op)),
        Concat => pieces::concat(ops::Concat(op)),
        Unpack => pieces::unpack(ops::Unpack(op)),
        Pack => pieces::pack(ops::Pack(op)),

        Reduce => combine::reduce(ops::Reduce(op)),
        Scan => combine::scan(ops::Scan(op)),
        Gather => combine::gather(ops::Gather(op)),
        Histogram => combine::histogram(ops::Histogram(op)),
        LocalAlloc => buffers::alloc(ops::LocalAlloc(op)),
        Barrier => schedule::barrier(ops::Barrier(op)),
        GroupDot => GroupDotPlan::new(ops::GroupDot(op)).map(drop),
        TensorMapCreate => units::tensor_map(ops::TensorMapCreate(op)).and_then(|()| schedule::numbers(op)),
        GlobalScratch => schedule::numbers(op).and_then(|()| units::global_scratch(ops::GlobalScratch(op))),
        Reblock => crate::Descriptor::check_same_map(op.operand(0).ty(), op.result(0).ty()),
        ClusterExchange => types::same_element(ops::ClusterExchange(op).src().ty(), op.result(0).ty()),
        WarpSpecialize => units::warp_specialize(ops::WarpSpecialize(op)),
        MakeDescriptor => units::new_descriptor(ops::MakeDescriptor(op)),
        InlineAsm => elementwise::inline_assembly(ops::InlineAsm(op)),
        MapElementwise => elementwise::map(ops::MapElementwise(op)),
        PackedLocalLoad => ops::PackedLocalLoad(op).bytes_needed().map(drop),
        _ if let Some(upcast) = crate::Fp4Upcast::of(op) => elementwise::fp4_upcast(upcast),
        _ if let Some(access) = BlockAccess::of(op) => units::block_access(&access),
        _ if kind.is_dot() => combine::dot(ops::AnyDot(op)),
        _ if let Some(access) = GlobalAccess::of(op) => global::access(&access),
        _ if let Some(access) = LocalAccess::of(op) => buffers::access(&access),
        _ if kind.is_memdesc_view() => buffers::view(ops::MemDescView(op)),
        _ if kind.is_elementwise() => elementwise::verify(op),
        _ => schedule::numbers(op),
    }
}
