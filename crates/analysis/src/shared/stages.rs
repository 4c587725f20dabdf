//! How many stages a loop's ring of buffers gets.

use dotile_ir::attributes::NUM_STAGES;
use dotile_ir::prelude::*;
use dotile_ir::{Attr, Kind, ops};
use dotile_target::Target;
use std::cmp::Reverse;

/// Enough for mbarriers, and for the gaps that alignment leaves.
const SLACK_BYTES: u64 = 1 << 10;
/// No latency takes more to hide.
pub const MOST_STAGES: u32 = 8;
/// For up to this many stages, stores go in pieces through smaller buffers. These are the sizes that are tried.
const ENOUGH_STAGES: u32 = 4;
const STORE_BYTES: [u64; 3] = [u64::MAX, 32 << 10, 16 << 10];

/// What the loop's author asks for, or else the module's.
pub fn stages(looped: ops::For, target: Target) -> u32 {
    let asked = [looped.0].into_iter().chain(looped.0.ancestors().filter(|op| op.kind() == Kind::Module));
    let asked = asked.filter_map(|op| op.attr(NUM_STAGES)).find_map(Attr::as_int);
    asked.map_or(target.tuning.default_stages, |stages| stages.clamp(1, MOST_STAGES.into()) as u32)
}

/// The stages of this size that fit if so many workgroups share a compute unit.
pub fn stages_that_fit(stage_bytes: u64, other_bytes: u64, workgroups: u32, target: Target) -> u32 {
    let share =
        u64::from(target.lds.bytes / workgroups).saturating_sub(other_bytes + SLACK_BYTES * u64::from(workgroups));
    (share / stage_bytes.max(1)).min(MOST_STAGES.into()) as u32
}

/// The size to which the buffers of stores are cut down, given the stages that fit beside buffers of each size.
pub fn most_store_bytes(stages_beside: impl Fn(u64) -> u32) -> u64 {
    STORE_BYTES.into_iter().min_by_key(|&most| Reverse(stages_beside(most).min(ENOUGH_STAGES))).unwrap_or(u64::MAX)
}
