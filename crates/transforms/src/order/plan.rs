//! When each memory access should issue, on the clock that the dots and steps set.
//!
//! ```text
//! global reads   ####  #   #   #                              as early as they can go, then spread
//! LDS reads         ####    ##      ##      ##                one latency before their dots, in groups
//! dots                  [ tile ][ tile ][ tile ][ tile ]
//! LDS writes                                   #   #   #      last, behind dots if their data has come
//! ```

use super::cost::Role;
use super::graph::Node;
use crate::timing::{GLOBAL_LATENCY, LDS_LATENCY};

/// Before anything else.
const FIRST: i64 = i64::MIN / 2;

pub(super) struct Plan {
    /// When each node should issue.
    pub start: Vec<i64>,
    /// When its first successor should.
    pub due: Vec<i64>,
}

pub(super) fn plan(nodes: &[Node]) -> Plan {
    let mut start = vec![0; nodes.len()];
    // Reads are issued in groups, at these times, so that LLVM can pair neighbours into one instruction.
    let mut group_times: Vec<i64> = vec![];
    let mut end = 0;
    for (number, node) in nodes.iter().enumerate().filter(|(_, node)| node.role.keeps_order()) {
        if group_times.last().is_none_or(|last| end - last >= LDS_LATENCY) {
            group_times.push(end);
        }
        start[number] = end;
        end += node.cycles.max(1);
    }
    let group_before =
        |time: i64| group_times[..group_times.partition_point(|&at| at <= time)].last().map_or(time.min(-1), |&at| at);

    let mut due = vec![end; nodes.len()];
    for (number, node) in nodes.iter().enumerate().rev() {
        let latest = due[number];
        start[number] = match node.role {
            Role::Dot | Role::Step => start[number],
            Role::LdsRead => group_before(latest - LDS_LATENCY),
            // A write that waits for its data would hold up the dots behind it.
            Role::LdsWrite if node.awaits_global => (latest - node.cycles).max(GLOBAL_LATENCY).min(latest),
            Role::LdsWrite => latest - node.cycles,
            Role::OnDemand | Role::GlobalRead | Role::Copy => latest,
        };
        node.predecessors().for_each(|earlier| due[earlier] = due[earlier].min(start[number]));
    }

    let mut fetches: Vec<usize> =
        (0..nodes.len()).filter(|&n| matches!(nodes[n].role, Role::GlobalRead | Role::Copy)).collect();
    fetches.sort_by_key(|&number| due[number]);
    let mut unit_free = 0;
    for number in fetches {
        let time = unit_free.min(due[number] - GLOBAL_LATENCY);
        start[number] = if time <= 0 { FIRST } else { time };
        unit_free += nodes[number].cycles;
    }
    Plan { start, due }
}
