//! Which loads a stretch of the kernel waits for, and how far ahead it starts the others.

use crate::Stretch;
use dotile_ir::prelude::*;
use dotile_ir::{GlobalAccess, Kind, Op, TensorCopy, Value, ops};
use rustc_hash::FxHashMap;

/// `own` are the stretch's ops, in program order.
pub fn describe(own: &[Op], is_loop: bool, stretch: &mut Stretch) {
    let (mut trips, mut dots_before, mut dots) = (FxHashMap::<Op, u32>::default(), FxHashMap::default(), 0);
    for &op in own {
        dots_before.insert(op, dots);
        dots += u32::from(op.kind().multiplies_matrices());
    }
    let mut ahead = vec![];
    for &op in own {
        let before = op.operands().filter_map(|operand| trips.get(&operand.defining_op()?)).copied().max().unwrap_or(0);
        let access = GlobalAccess::of(op);
        let loaded = access
            .filter(|access| access.destination.is_none())
            .and_then(|access| access.result())
            .filter(|result| !result.is_unused());
        // A load that is first needed after a dot, or in the next iteration, runs during the dot.
        let is_early = |value: Value| {
            is_loop
                && value.users().all(|user| user.kind() == Kind::Yield || dots_before.get(&user) > dots_before.get(&op))
        };
        let bulk = TensorCopy::of(op).filter(|_| op.kind() == Kind::TensorLoad).map(|copy| copy.view);
        let ring = bulk.or(access.and_then(|access| access.destination)).map(ring_size);
        ahead.extend(loaded.filter(|&value| is_early(value)).map(|_| 1).or(ring.filter(|_| is_loop)));
        let waits = loaded.is_some_and(|value| !is_early(value)) || (ring.is_some() && !is_loop);
        trips.insert(op, before + u32::from(waits));
    }
    let commits = own.iter().filter(|op| op.kind() == Kind::AsyncCommit).count().max(1) as i64;
    let pending =
        own.iter().filter_map(|&op| ops::AsyncWait::of(op)).map(|wait| (wait.num() / commits + 1) as u32).min();
    stretch.loads_ahead = ahead.into_iter().min().map(|ring| pending.unwrap_or(ring).max(1));
    stretch.round_trips = trips.into_values().max().unwrap_or(0);
}

/// The buffers of the ring that a view is one of, less the one that is being read.
fn ring_size(view: Value) -> u32 {
    let whole = ops::MemDescIndex::defining(view).map(|index| index.src().ty().shape()[0]);
    whole.or(ops::MemDescPart::defining(view).map(ops::MemDescPart::stages)).map_or(1, |size| (size - 1).max(1) as u32)
}
