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
use crate::timing::{HIT_LATENCY, LDS_LATENCY, MISS_LATENCY};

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
    let (mut end, mut is_counted) = (0, vec![false; nodes.len()]);
    for (number, node) in nodes.iter().enumerate().filter(|(_, node)| node.role.keeps_order()) {
        if group_times.last().is_none_or(|last| end - last >= LDS_LATENCY) {
            group_times.push(end);
        }
        start[number] = end;
        // The vector unit prepares the next operands while the matrix unit works.
        end += node.cycles.max(preparation(nodes, number, &mut is_counted)).max(1);
    }
    let group_before =
        |time: i64| group_times[..group_times.partition_point(|&at| at <= time)].last().map_or(time.min(-1), |&at| at);

    // A write that waited for its data would hold up the dots behind it, so the writes share the time after it has come.
    // They get no more than the last reads are ahead anyway: pushing those earlier would take registers.
    let writes = nodes.iter().filter(|node| node.role == Role::LdsWrite && node.awaits_global);
    let writing = writes.map(|node| node.cycles).sum::<i64>().max(1);
    let time_for_writes = (end - HIT_LATENCY).clamp(0, writing.min(2 * LDS_LATENCY));

    let mut due = vec![end; nodes.len()];
    for (number, node) in nodes.iter().enumerate().rev() {
        let latest = due[number];
        start[number] = match node.role {
            Role::Dot | Role::Step => start[number],
            Role::LdsRead => group_before(latest - LDS_LATENCY),
            Role::LdsWrite if node.awaits_global => latest - node.cycles * time_for_writes / writing,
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
        let time = unit_free.min(due[number] - MISS_LATENCY);
        start[number] = if time <= 0 { FIRST } else { time };
        unit_free += nodes[number].cycles;
    }
    Plan { start, due }
}

/// The cycles of the on-demand ops that this node is the first to need.
fn preparation(nodes: &[Node], number: usize, is_counted: &mut [bool]) -> i64 {
    let (mut pending, mut cycles) = (nodes[number].inputs.clone(), 0);
    while let Some(input) = pending.pop() {
        if nodes[input].role == Role::OnDemand && !std::mem::replace(&mut is_counted[input], true) {
            cycles += nodes[input].cycles;
            pending.extend(&nodes[input].inputs);
        }
    }
    cycles
}
