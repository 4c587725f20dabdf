//! How a layout conversion goes through shared memory: in which layout, and in how many rounds.

use crate::scratch::ScratchNeed;
use dotile_layout::{Distributed, Element, Shared, SharedAccess};
use dotile_target::{LdsOp, Target};

/// The widest access to shared memory.
pub const WIDEST_BYTES: u32 = 16;

/// The tensor passes through a buffer of `2^round_shift` elements. The offset's higher bits number the rounds.
pub struct Exchange {
    pub write: SharedAccess,
    pub read: SharedAccess,
    pub round_shift: u32,
    pub rounds: u32,
}

/// The bits of an element, sorted by what they are good for.
struct Bits {
    /// Within one access of at least one side.
    vector: Vec<Element>,
    /// The others. Those at the end make the best round numbers.
    others: Vec<Element>,
    /// How many at the end are register bits of both sides, so that every thread works in every round.
    free_rounds: usize,
}

impl Bits {
    fn new(source: &Distributed, destination: &Distributed, bytes: u32) -> Self {
        let sides = |bit: &Element| [source, destination].map(|layout| layout.register.contains(bit));
        let widest = (WIDEST_BYTES / bytes).ilog2() as usize;
        let busier = if destination.registers() > source.registers() { destination } else { source };
        let mut vector: Vec<Element> = busier.register.iter().copied().filter(|&bit| bit != 0).collect();
        vector.sort_by_key(|bit| sides(bit) != [true; 2]);
        vector.truncate(widest);
        let mut others: Vec<Element> =
            (0..source.shape.bits()).map(|bit| 1 << bit).filter(|bit| !vector.contains(bit)).collect();
        // The reading lanes come first, and so fall in different banks.
        let lane = |bit: &Element| destination.lane.iter().position(|basis| basis == bit).unwrap_or(usize::MAX);
        others.sort_by_key(|bit| (sides(bit) == [true; 2], lane(bit), !source.lane.contains(bit), sides(bit)[1]));
        let free_rounds = others.iter().filter(|bit| sides(bit) == [true; 2]).count();
        Self { vector, others, free_rounds }
    }
}

impl Exchange {
    pub fn need(source: &Distributed, destination: &Distributed, bytes: u32) -> ScratchNeed {
        let bits = Bits::new(source, destination, bytes);
        let most = source.shape.elements() * bytes;
        let comfortable = most >> bits.free_rounds;
        // Rounds in which threads idle repeat their accesses, so there are few of them.
        ScratchNeed { most, comfortable, least: comfortable >> (bits.others.len() - bits.free_rounds).min(4) }
    }

    /// The plan for elements of `bytes` each, in a scratch of `budget` bytes, which `need` allows.
    pub fn new(source: &Distributed, destination: &Distributed, bytes: u32, budget: u32, target: Target) -> Self {
        let Bits { vector, others, .. } = Bits::new(source, destination, bytes);
        let total = source.shape.bits();
        let round_shift = (budget / bytes).ilog2().min(total);
        let mut buffer =
            Shared { shape: source.shape.clone(), offset: [&vector[..], &others[..]].concat(), padding: vec![] };
        let accesses = |buffer: &Shared| [source, destination].map(|side| buffer.access(side, WIDEST_BYTES / bytes, 0));
        let cost = |buffer: &Shared| {
            let ways = |(access, op): (SharedAccess, LdsOp)| {
                access.conflict_ways(
                    bytes,
                    &target.lds_lane_group(op, bytes * access.width() as u32),
                    target.lds_banks(),
                )
            };
            accesses(buffer).into_iter().zip([LdsOp::Write, LdsOp::Read]).map(ways).sum()
        };
        let row_shift = (target.lds_banks() * 4 / bytes).ilog2().min(round_shift) as usize;
        if cost(&buffer) > 2 {
            buffer = buffer.twisted(vector.len()..row_shift, row_shift..round_shift as usize, cost);
        }
        let [write, read] = accesses(&buffer);
        Self { write, read, round_shift, rounds: 1 << (total - round_shift) }
    }
}
