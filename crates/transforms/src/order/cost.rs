//! What each op asks of the machine.

use crate::timing::{ISSUE, WIDE_BYTES, WIDE_GLOBAL_READ, WIDE_LDS_READ, WIDE_LDS_WRITE};
use dotile_ir::{CheckedDot, DotPath, Kind, Op, Type, ops};
use dotile_layout::Route;
use dotile_target::Target;

/// How the scheduler treats an op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// Glue, addresses and arithmetic: placed just before its first user.
    OnDemand,
    /// A dot. Dots and other steps keep their order, and set the clock for the rest.
    Dot,
    /// Control flow, or any op with an effect or a barrier that has no role below.
    Step,
    LdsRead,
    LdsWrite,
    GlobalRead,
    /// An asynchronous copy from global memory to LDS, or the op that closes a group of them.
    Copy,
}

impl Role {
    pub(super) fn of(op: Op) -> Self {
        match op.kind() {
            Kind::Dot | Kind::DotScaled => Self::Dot,
            Kind::LocalLoad => Self::LdsRead,
            Kind::LocalStore | Kind::LocalDealloc => Self::LdsWrite,
            Kind::LocalAlloc if op.operand_count() > 0 => Self::LdsWrite,
            Kind::Load if !ops::Load(op).is_volatile() => Self::GlobalRead,
            Kind::BufferLoad => Self::GlobalRead,
            Kind::AsyncCopy | Kind::BufferLoadToLocal | Kind::AsyncCommit => Self::Copy,
            Kind::Reduce if op.is_effect_free() && !uses_scratch(op) => Self::OnDemand,
            _ if op.region_count() > 0 || op.next().is_none() || !op.is_effect_free() || uses_scratch(op) => Self::Step,
            _ => Self::OnDemand,
        }
    }

    pub(super) fn is_load(self) -> bool {
        matches!(self, Self::LdsRead | Self::GlobalRead)
    }

    pub(super) fn keeps_order(self) -> bool {
        matches!(self, Self::Dot | Self::Step)
    }
}

/// Whether the lowering may pass values between waves through LDS of its own, behind barriers.
pub(crate) fn uses_scratch(op: Op) -> bool {
    let source = || op.operand(0).ty().layout().ok();
    match op.kind() {
        Kind::ConvertLayout => source()
            .zip(op.result(0).ty().layout().ok())
            .is_none_or(|(from, to)| from.route_to(&to) == Route::SharedMemory),
        Kind::Reduce => source().is_none_or(|layout| {
            let axis = layout.shape.mask(ops::Reduce(op).axis() as usize);
            layout.warp.iter().any(|basis| basis & axis != 0)
        }),
        Kind::Scan | Kind::Gather | Kind::Cat | Kind::Histogram => true,
        _ => false,
    }
}

/// The values that one thread holds of a tensor.
fn values(ty: Type) -> i64 {
    if ty.is_tensor() { ty.layout().map_or(1, |layout| layout.registers() as i64) } else { 0 }
}

fn bytes(ty: Type) -> i64 {
    values(ty) * i64::from(ty.element_bytes())
}

/// The 32-bit registers that a tensor takes in each thread.
pub(crate) fn registers(ty: Type) -> i64 {
    dotile_analysis::tensor_registers(ty).into()
}

/// Whether it works on tensors of data, not of addresses or masks, as far as the types tell.
fn is_arithmetic_on_data(op: Op) -> bool {
    let is_data = |ty: Type| ty.is_tensor() && ty.scalar().is_some_and(|scalar| scalar.is_float());
    op.kind().is_elementwise() && op.operands().chain(op.results()).any(|value| is_data(value.ty()))
}

/// How long `op` keeps its unit busy.
pub(super) fn cycles(op: Op, role: Role, target: Target) -> i64 {
    let moved = |ty: Type, wide: i64| bytes(ty) * wide / WIDE_BYTES;
    let widest = || op.operands().chain(op.results()).map(|value| values(value.ty())).max().unwrap_or(0);
    match role {
        Role::OnDemand | Role::Step if op.kind() == Kind::Reduce || is_arithmetic_on_data(op) => widest() * ISSUE,
        Role::OnDemand | Role::Step => 0,
        Role::Dot => dot_cycles(op, target),
        Role::LdsRead => moved(op.result(0).ty(), WIDE_LDS_READ),
        Role::LdsWrite => moved(op.operand(0).ty(), WIDE_LDS_WRITE),
        Role::GlobalRead => moved(op.result(0).ty(), WIDE_GLOBAL_READ),
        Role::Copy => {
            let buffer = op.operands().find(|operand| operand.ty().as_memdesc().is_some());
            buffer.map_or(0, |buffer| widest() * i64::from(buffer.ty().element_bytes()) * WIDE_GLOBAL_READ / WIDE_BYTES)
        }
    }
}

pub(crate) fn dot_cycles(op: Op, target: Target) -> i64 {
    let Ok(dot) = CheckedDot::new(op) else { return ISSUE };
    let steps = dot.steps() as i64;
    match dot.path {
        DotPath::Fma(_) => {
            steps * ISSUE / target.packed_dot(dot.a.scalar, dot.c.scalar).map_or(1, |packed| packed.step.into())
        }
        DotPath::Mfma { .. } => steps * dot.instruction(target).map_or(ISSUE, |row| row.cycles(target).into()),
    }
}
