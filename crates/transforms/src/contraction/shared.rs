//! Choosing an operand's layout in LDS, by counting the cycles that writing and reading each candidate takes.

use super::problem::VECTOR_BYTES;
use dotile_ir::Result;
use dotile_layout::{Distributed, Encoding, Padded, Padding, Shared, Swizzled, apply};
use dotile_target::{LdsOp, Scalar, Target};

/// How one operand passes through LDS.
pub struct Traffic {
    pub target: Target,
    pub element: Scalar,
    pub k_dim: usize,
    pub read: Distributed,
    /// The order of the tile's dimensions. Stores from registers may also swap the two fastest.
    pub order: Vec<usize>,
    /// For an asynchronous copy, how many elements are together in global memory.
    pub copy_width: Option<u32>,
}

pub struct Buffer {
    pub encoding: Encoding,
    /// The fewest k that one read can take without getting narrower or cutting a swizzle.
    pub depth: u32,
    pub is_given: bool,
}

/// The cheapest of the `loads`, with the cheapest buffer for it or the `given` one.
pub fn cheapest(traffic: &Traffic, loads: Vec<Encoding>, given: Option<&Encoding>) -> Result<(Encoding, Buffer)> {
    let shape = &traffic.read.shape;
    let mut best: Option<((u32, u64), Encoding, Encoding)> = None;
    for (place, load) in loads.into_iter().enumerate() {
        let written = load.distributed(shape)?;
        for candidate in given.map_or_else(|| traffic.candidates(&written), |given| Ok(vec![given.clone()]))? {
            let shared = candidate.shared(shape)?;
            // Later loads are more scattered, so they must gain something.
            let cost = (traffic.cycles(&shared, &written) + place as u32, shared.size(1));
            if best.as_ref().is_none_or(|(least, ..)| cost < *least) {
                best = Some((cost, load.clone(), candidate));
            }
        }
    }
    let (_, load, encoding) = best.expect("there are candidates");
    let depth = traffic.depth(&encoding.shared(shape)?);
    Ok((load, Buffer { encoding, depth, is_given: given.is_some() }))
}

impl Traffic {
    fn widest(&self) -> u32 {
        VECTOR_BYTES / self.element.bytes()
    }

    fn candidates(&self, written: &Distributed) -> Result<Vec<Encoding>> {
        let shape = &self.read.shape;
        let mut orders = vec![self.order.clone()];
        if self.copy_width.is_none() {
            orders.push(self.order.clone());
            orders[1].swap(0, 1);
        }
        let mut found = vec![];
        for order in orders {
            let plain = Encoding::Swizzled(Swizzled { vec: 1, per_phase: 1, max_phase: 1, order: order.clone() });
            let unswizzled = plain.shared(shape)?;
            let width = |tensor| unswizzled.access(tensor, self.widest(), 0).width() as u32;
            let vec = width(&self.read).max(width(written));
            found.push(plain);
            if self.target.is_amd() {
                let bank_bits = (self.target.lds_banks() * 4 / self.element.bytes()).ilog2() as usize;
                let (banks, rows) = (vec.ilog2() as usize..bank_bits, bank_bits..unswizzled.offset.len());
                let twisted = unswizzled.twisted(banks, rows, |shared| self.cycles(shared, written));
                let offset = twisted.offset.iter().map(|&basis| shape.coordinates(basis)).collect();
                found.extend((shape.bits() > 0).then_some(Encoding::SharedLinear { offset, alignment: VECTOR_BYTES }));
            } else {
                // Unlike a swizzle, padding leaves one address and constant offsets, which saves registers.
                let powers = |from: u32, to: u32| (from.ilog2()..=to.max(1).ilog2()).map(|bits| 1 << bits);
                for interval in powers(shape.extents()[order[0]].max(4 * vec), (shape.elements() / 2).min(512)) {
                    for padding in powers(vec, (interval / 4).min(4 * vec)) {
                        let padded = Padded::in_order(vec![Padding { interval, padding }], &order, shape)?;
                        found.push(Encoding::Padded(padded));
                    }
                }
            }
        }
        Ok(found)
    }

    /// What one warp spends on a step.
    fn cycles(&self, shared: &Shared, written: &Distributed) -> u32 {
        self.access_cycles(shared, written, LdsOp::Write) + self.access_cycles(shared, &self.read, LdsOp::Read)
    }

    /// Each access takes a cycle to issue, and one for each pass over the banks.
    fn access_cycles(&self, shared: &Shared, tensor: &Distributed, op: LdsOp) -> u32 {
        let widest = self.copy_width.filter(|_| op == LdsOp::Write).unwrap_or(self.widest());
        let access = shared.access(tensor, widest, 0);
        let (width, bytes) = (access.width() as u32, self.element.bytes());
        let address = |lane| shared.padded((apply(&access.thread, lane) & !(width - 1)).into()) * u64::from(bytes);
        let group = self.target.lds_lane_group(op, width * bytes);
        let ways = if shared.padding.is_empty() {
            access.conflict_ways(bytes, &group, self.target.lds_banks())
        } else {
            self.target.lds_conflict_ways(op, width * bytes, address)
        };
        let accesses = (1 << access.register.iter().filter(|&&offset| offset != 0).count()) / width;
        accesses * (1 + ways * (self.target.wave_size() >> group.len()).max(1))
    }

    fn depth(&self, shared: &Shared) -> u32 {
        let (shape, access) = (&self.read.shape, shared.access(&self.read, self.widest(), 0));
        let vector = access.vector.iter().fold(0, |bits, &bit| bits | self.read.register[bit]);
        let mut extents = shape.extents().to_vec();
        extents[self.k_dim] = (shape.coordinate(vector, self.k_dim) + 1).next_power_of_two();
        while !shared.can_cut_to(&extents) {
            extents[self.k_dim] *= 2;
        }
        extents[self.k_dim]
    }
}
