//! What an op costs in a layout, and what a conversion does. The unit is about one instruction of a warp. The weights are
//! judgement, and only their ratios matter.

use super::rules::Need;
use crate::layouts::buffers::needs_buffer;
use dotile_analysis::collectives::combined;
use dotile_analysis::shared::widest_elements;
use dotile_analysis::{Alignment, widest_bytes};
use dotile_ir::prelude::*;
use dotile_ir::{BlockAccess, GlobalAccess, GlobalAccessKind, Kind, Op, Type, ops};
use dotile_layout::{Distributed, Route, Span};
use dotile_target::Target;

/// More than any kernel that works could cost, but small enough to add up.
pub const IMPOSSIBLE: i64 = 1 << 28;
const SHUFFLE: i64 = 4;
const BARRIER: i64 = 48;
/// For each instruction that accesses LDS, and for each of its words.
const LDS_ACCESS: i64 = 3;
const LDS_WORD: i64 = 1;
const GLOBAL_ACCESS: i64 = 4;
const CACHE_LINE: i64 = 2;

/// `ty` is that of the op's leading tensor.
pub fn of_op(op: Op, ty: Type, alignment: &Alignment, target: Target) -> i64 {
    let Ok(layout) = ty.layout() else { return IMPOSSIBLE };
    let registers = layout.registers() as i64;
    if let Some(access) = GlobalAccess::of(op) {
        let found = alignment.coalescing(&access, &layout, widest_bytes(&access, target));
        let eighths = if access.kind == GlobalAccessKind::Store { target.tuning.scattered_store_cost } else { 8 };
        // The L1 cache keeps the rest of a sector for the next load, but passes each write on.
        let counts_sectors = access.kind != GlobalAccessKind::Load && target.tuning.gathers_narrow_stores;
        let requests = found.lines + if counts_sectors { found.wasted_sectors } else { 0 };
        return i64::from(found.count) * (GLOBAL_ACCESS + CACHE_LINE * i64::from(requests * eighths) / 8);
    }
    if let Some(combining) = ops::Combining::of(op) {
        let axis = layout.shape.mask(combining.axis() as usize);
        let along = |bases: &[dotile_layout::Element]| bases.iter().filter(|basis| basis.overlaps(axis)).count() as i64;
        let rows = if op.kind() == Kind::Scan { registers } else { combined(&layout, axis).registers() as i64 };
        let between_warps =
            if along(&layout.warp) > 0 { 2 * BARRIER + rows * LDS_ACCESS * (1 + along(&layout.warp)) } else { 0 };
        return registers + rows * SHUFFLE * along(&layout.lane) + between_warps;
    }
    match op.kind() {
        _ if BlockAccess::of(op).is_some() => lds_traffic(&layout, ty.element_bytes(), layout.shape.rank() - 1, target),
        kind if kind.is_renaming() => 0,
        _ => registers,
    }
}

/// Of moving a tensor to or from a buffer that is contiguous along `dim`.
fn lds_traffic(layout: &Distributed, bytes: u32, dim: usize, target: Target) -> i64 {
    let (elements, widest) = (1i64 << Span::of(&layout.register).rank(), widest_elements(bytes));
    let (features, mut width) = (&target.features, layout.run_along(dim).min(widest));
    let lanes_follow = layout.lane.contains(&layout.shape.along(dim, width));
    if lanes_follow && features.matrix_lds_reads && (width * bytes == 4 || bytes == 2 && width == 1) {
        width = widest;
    } else if lanes_follow && features.transposing_lds_reads && bytes <= 2 && width == 1 {
        width = widest / 2;
    }
    LDS_ACCESS * (elements / i64::from(width)).max(1) + LDS_WORD * elements * i64::from(bytes) / 4
}

/// `is_factor` tells the types in which dots take their A and B.
pub fn of_conversion(from: Type, need: Need, is_factor: &dyn Fn(Type) -> bool, target: Target) -> i64 {
    let (Ok(source), bytes) = (from.layout(), from.element_bytes()) else { return IMPOSSIBLE };
    let to = match need {
        Need::Registers(to) if to == from => return 0,
        Need::Registers(to) => to,
        Need::Shared(in_registers) => {
            let written = BARRIER + lds_traffic(&source, bytes, source.fastest_dim(), target);
            return in_registers
                .map_or(written, |to| written.min(of_conversion(from, Need::Registers(to), is_factor, target)));
        }
    };
    let Ok(destination) = to.layout() else { return IMPOSSIBLE };
    let both = |dim| lds_traffic(&source, bytes, dim, target) + lds_traffic(&destination, bytes, dim, target);
    let traffic = || (0..source.shape.rank()).map(both).min().unwrap_or(0);
    match source.route_to(&destination) {
        // A dot's two operands share their barriers, and a pipeline hides most of the wait.
        route if is_factor(to) && needs_buffer(from, &route) => BARRIER / 2 + traffic(),
        // Equal layouts under one name make simpler IR.
        Route::Rename(_) => 1,
        Route::Shuffle(plan) => (SHUFFLE + 1) * plan.rounds.len() as i64 * i64::from(bytes.max(2)) / 4 + SHUFFLE,
        Route::SharedMemory => 2 * BARRIER + traffic(),
    }
}
