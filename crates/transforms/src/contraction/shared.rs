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
            // Later loads are narrower or more scattered, so they must gain something.
            let cycles = traffic.cycles(&shared, &written, LdsOp::Write) + place as u32;
            let cost = (cycles + traffic.cycles(&shared, &traffic.read, LdsOp::Read), shared.size(1));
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
            let swizzle = |vec, per_phase, max_phase| Swizzled { vec, per_phase, max_phase, order: order.clone() };
            let plain = Encoding::Swizzled(swizzle(1, 1, 1));
            let unswizzled = plain.shared(shape)?;
            let width = |tensor| unswizzled.access(tensor, self.widest(), 0).width() as u32;
            let vec = width(&self.read).max(width(written));
            found.push(plain);
            let (row, rows) = (shape.extents()[order[0]], shape.extents()[order[1]]);
            let powers = |from: u32, to: u32| (from.ilog2()..=to.max(1).ilog2()).map(|bits| 1 << bits);
            if self.target.is_amd() {
                for (per_phase, max_phase) in powers(1, 16).flat_map(|p| powers(2, row / vec).map(move |m| (p, m))) {
                    let fields = swizzle(vec, per_phase, max_phase);
                    found.extend((per_phase * max_phase <= rows).then(|| Encoding::Swizzled(fields.clone())));
                    found.extend((per_phase * max_phase < rows).then_some(Encoding::Rotating(fields)));
                }
            } else {
                // Unlike a swizzle, padding leaves one address and constant offsets, which saves registers.
                for interval in powers(row.max(4 * vec), (shape.elements() / 2).min(512)) {
                    for padding in powers(vec, (interval / 4).min(4 * vec)) {
                        let padded = Padded::in_order(vec![Padding { interval, padding }], &order, shape)?;
                        found.push(Encoding::Padded(padded));
                    }
                }
            }
        }
        Ok(found)
    }

    /// What one warp spends: each access takes a cycle to issue, and one for each pass over the banks.
    fn cycles(&self, shared: &Shared, tensor: &Distributed, op: LdsOp) -> u32 {
        let widest = self.copy_width.filter(|_| op == LdsOp::Write).unwrap_or(self.widest());
        let access = shared.access(tensor, widest, 0);
        let (width, bytes) = (access.width() as u32, self.element.bytes());
        let address = |lane| shared.padded((apply(&access.thread, lane) & !(width - 1)).into()) * u64::from(bytes);
        let groups = (self.target.wave_size() >> self.target.lds_lane_group(op, width * bytes).len()).max(1);
        let accesses = (1 << access.register.iter().filter(|&&offset| offset != 0).count()) / width;
        accesses * (1 + groups * self.target.lds_conflict_ways(op, width * bytes, address))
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
