//! Converting between layouts within a warp, with one shuffle per destination register.

use crate::{Distributed, Span, apply};

/// A lane can offer only one register in each round, so where the register depends on the lane, threads permute their
/// registers before and after. Each `Vec<u32>` has one basis per bit of the thread's number (lanes, then warps).
///
/// ```text
/// offered[r]  = source[r ^ send_swap(thread)]
/// received[t] = offered[rounds[t].register] of lane rounds[t].lane ^ source_lane(thread)
/// result[r]   = received[r ^ keep_swap(thread)]
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShufflePlan {
    pub send_swap: Vec<u32>,
    pub source_lane: Vec<u32>,
    pub keep_swap: Vec<u32>,
    pub rounds: Vec<ShuffleRound>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ShuffleRound {
    pub register: usize,
    pub lane: u32,
}

impl ShufflePlan {
    pub(crate) fn new(source: &Distributed, destination: &Distributed) -> Option<Self> {
        if source.lane.len() != destination.lane.len() || source.warp.len() != destination.warp.len() {
            return None;
        }
        let held = Span::of(source.register.iter().chain(&source.lane));
        let register_bits = source.register.len();
        // The (register, lane) of the same warp that holds an element.
        let find = |element: u32| {
            held.solve(element).map(|bits| ((bits & ((1 << register_bits) - 1)) as u32, (bits >> register_bits) as u32))
        };
        let by_register: Vec<_> = destination.register.iter().map(|&basis| find(basis)).collect::<Option<_>>()?;

        // Each lane bit adds a pair (source lane, source register). The register must be a function of the lane.
        let (mut source_lane, mut registers, mut keep_swap) = (vec![], vec![], vec![]);
        let mut lanes = Span::default();
        for (bit, (from, to)) in source.lane.iter().zip(&destination.lane).enumerate() {
            let (register, lane) = find(from ^ to)?;
            let lane = lane ^ 1 << bit;
            let swaps = by_register.iter().enumerate().map(|(j, &(r, l))| (1 << j, register ^ r, lane ^ l));
            let (swap, register, lane) = std::iter::once((0, register, lane))
                .chain(swaps)
                .find(|&(_, r, l)| lanes.solve(l).is_none_or(|earlier| apply(&registers, earlier as u32) == r))?;
            lanes.push(lane);
            source_lane.push(lane);
            registers.push(register);
            keep_swap.push(swap);
        }
        let mut send_swap = vec![];
        for bit in 0..source.lane.len() {
            lanes.push(1 << bit);
            send_swap.push(apply(&registers, lanes.solve(1 << bit)? as u32));
        }
        let by_lane = send_swap.clone();
        for (from, to) in source.warp.iter().zip(&destination.warp) {
            let (register, lane) = find(from ^ to)?;
            send_swap.push(register ^ apply(&by_lane, lane));
            source_lane.push(lane);
            keep_swap.push(0);
        }
        let (round_registers, round_lanes): (Vec<u32>, Vec<u32>) = by_register.into_iter().unzip();
        let rounds = (0..destination.registers() as u32).map(|round| {
            let lane = apply(&round_lanes, round);
            ShuffleRound { register: (apply(&round_registers, round) ^ apply(&by_lane, lane)) as usize, lane }
        });
        Some(Self { rounds: rounds.collect(), send_swap, source_lane, keep_swap })
    }
}
