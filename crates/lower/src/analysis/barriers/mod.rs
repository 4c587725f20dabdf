//! Inserts a barrier wherever one thread may touch bytes of shared memory that another has touched, and one of them writes.
//! Global memory gets one only around elements that several threads hold.

mod events;
mod footprint;
mod global;
mod placement;
mod slots;

use super::{Alignment, LdsPlan};
use dotile_ir::{Builder, ModuleInfo, Op, ops};
use events::Events;

/// Marks a `ttg.barrier` that only has to order the lanes of each warp.
pub const WITHIN_WARP: &str = "dotile.within_warp";

/// The function must be as it was when `plan` was made.
pub fn insert_barriers(func: Op, plan: &LdsPlan, alignment: &Alignment, info: ModuleInfo) {
    let Events { graph, footprints } = Events::new(func, plan, alignment, info);
    let context = func.context();
    for (anchor, sync) in placement::place(&graph, &footprints, info.warps == 1) {
        let (mut builder, barrier) =
            (Builder::before(anchor), ops::Barrier::spec().attr("spaces", context.string("local")));
        if sync.barriers == 0 && sync.warp {
            builder.create(barrier.clone().attr(WITHIN_WARP, context.unit()));
        }
        (0..sync.barriers).for_each(|_| _ = builder.create(barrier.clone()));
    }
}
