//! Barriers, waits, and hints to the scheduler.

use crate::{Attr, Kind, Op, Result, ops, require};

const SPACES: [&str; 7] = ["none", "local", "global_read", "global_write", "tensor_read", "tensor_write", "all"];

pub(super) fn barrier(op: ops::Barrier) -> Result<()> {
    for space in op.spaces().split('|') {
        require!(SPACES.contains(&space), "orders '{space}', which is none of {}", SPACES.join(", "));
    }
    Ok(())
}

/// Attributes that count from 0.
pub(super) fn numbers(op: Op) -> Result<()> {
    const ANY: i64 = i32::MAX as i64;
    const EVERY_KIND: i64 = 0xfff;
    let highest: &[(&str, i64)] = match op.kind() {
        Kind::AsyncWait => &[("num", ANY)],
        Kind::AsyncCountWait => &[("num_inst", ANY)],
        Kind::SetPrio => &[("priority", 3)],
        Kind::IglpOpt => &[("variant", 3)],
        Kind::SchedBarrier => &[("mask", EVERY_KIND)],
        Kind::SchedGroupBarrier => &[("mask", EVERY_KIND), ("size", ANY), ("groupId", ANY)],
        _ => &[],
    };
    for &(name, highest) in highest {
        let value = op.attr(name).and_then(Attr::as_int).unwrap_or(0);
        require!((0..=highest).contains(&value), "has {name} = {value}, outside 0 to {highest}");
    }
    Ok(())
}
