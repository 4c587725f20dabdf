//! Bulk copies of a box between a tensor and LDS. What lies outside the tensor reads as padding, and is not written,
//! except that a store always writes the whole of a row's last 16 bytes.

use std::ops::Range;

use super::Memory;
use super::local::swizzled;
use crate::FaultKind;
use crate::bytecode::{Access, Action, Code, Order, Row, Space, lanes_of, lanes_where, low_bits, sign_extend};
use crate::events::{Event, Halt, Origin, Request, Touch};
use crate::tensor_map::{self, TensorMap};
use crate::unit_ops::{Direction, Queue};

const BOX_ALIGNMENT: usize = 128;
const PIECE_BYTES: usize = 16;
/// Repeated, this is the NaN with which the hardware pads every type of float.
const NAN_BYTES: [u8; 2] = [0xF7, 0x7F];

/// The part of one row of a box that is inside the tensor.
struct Run {
    address: u64,
    /// Within the box, before its swizzle.
    bytes: Range<usize>,
}

impl Memory<'_, '_> {
    pub(super) fn tensor_copies(&mut self, direction: Direction, origin: Origin, inputs: &[&Row]) -> Result<(), Halt> {
        let (words, coordinates) = inputs[4..].split_at(tensor_map::BYTES / 8);
        for lane in lanes_of(origin.active & lanes_where(inputs[0], |holds| holds == 1)) {
            let corner: Vec<i64> = coordinates.iter().map(|row| sign_extend(row[lane], 32)).collect();
            let map = TensorMap::decode(&std::array::from_fn(|word| words[word][lane]));
            let map = self.usable(map, direction, &corner, origin, lane)?;
            let [buffer, barrier] = [1, 2].map(|input| inputs[input][lane] as usize);
            let size = map.format.extents[..corner.len()].iter().product::<u64>() as usize * map.format.element.bytes();
            let mut runs = runs(&map, &corner);
            if direction == Direction::Store {
                runs.iter_mut().for_each(|run| self.fill_last_piece(run, &map));
            }
            let alignment = BOX_ALIGNMENT.max(8 * map.format.swizzle_bytes);
            self.revisited = true;
            self.touched_new_line |= runs.first().is_some_and(|run| self.lines.insert(run.address / 64));
            let peers = lanes_of(inputs[3][lane]).map(|rank| (rank + 1) << Code::RANK_SHIFT);
            for window in peers.chain((inputs[3][lane] == 0).then_some(0)) {
                let range = self.lds_bytes(origin, window + buffer, size, alignment, "copies a box of")?;
                if direction == Direction::Load {
                    let index = self.mbarrier_of_copy(origin, lane, window + barrier)?;
                    self.load_box(&map, &runs, origin, range.clone())?;
                    let own = &mut self.mbarriers[index];
                    let event = Event { clock: own.clock, ..Event::new(origin, lane, Touch::BulkWrite, own.ended) };
                    own.bytes -= size as i64;
                    own.end_phase_if_complete();
                    self.observe(event, range);
                } else {
                    let group = self.unit_queues[origin.wave][Queue::Stores as usize].committed;
                    self.observe(Event::new(origin, lane, Touch::BulkRead, group), range.clone());
                    self.store_box(&map, &runs, direction, origin, range)?;
                }
            }
        }
        Ok(())
    }

    /// What would land past the end of the buffer lands in its allocation's padding.
    fn fill_last_piece(&self, run: &mut Run, map: &TensorMap) {
        let found = self.machine.global.find(run.address, self.machine.global.origins_at(map.address));
        let room = found.map_or(0, |(segment, offset)| segment.size.saturating_sub(offset));
        let bytes = run.bytes.len();
        run.bytes.end = run.bytes.start + bytes.next_multiple_of(PIECE_BYTES).min(room).max(bytes);
    }

    /// The hardware stops the kernel for each of these, or does something undefined.
    fn usable(
        &mut self,
        map: Option<TensorMap>,
        direction: Direction,
        corner: &[i64],
        origin: Origin,
        lane: usize,
    ) -> Result<TensorMap, Halt> {
        let at: Vec<i64> = corner.iter().rev().copied().collect();
        let (kind, summary) = match map.filter(|map| map.format.rank == corner.len()) {
            None => (FaultKind::Unwritten, format!("a descriptor has no tensor map of rank {}", corner.len())),
            Some(map) if let Some(flaw) = map.flaw() => (FaultKind::Misaligned, format!("a descriptor {flaw}")),
            Some(map) if corner[0] * map.format.element.bytes() as i64 % PIECE_BYTES as i64 != 0 => {
                (FaultKind::Misaligned, format!("a descriptor's last offset must be a multiple of {PIECE_BYTES} bytes"))
            }
            Some(_) if direction != Direction::Load && corner.iter().any(|&coordinate| coordinate < 0) => {
                (FaultKind::OutOfBounds, "a descriptor cannot store at a negative offset".into())
            }
            Some(map) => return Ok(map),
        };
        Err(self.reports.halt(kind, summary, origin, Some(lane), &format!("copies the box at {at:?}")))
    }

    fn load_box(&mut self, map: &TensorMap, runs: &[Run], origin: Origin, range: Range<usize>) -> Result<(), Halt> {
        let mut plain = if map.pads_with_nan { NAN_BYTES.repeat(range.len() / 2) } else { vec![0; range.len()] };
        self.move_runs(map, runs, Action::Load, origin, &mut plain)?;
        for word in plain.as_chunks_mut::<4>().0.iter_mut().filter(|_| map.format.element.is_tf32()) {
            let bits = u32::from_le_bytes(*word);
            *word = if f32::from_bits(bits).is_nan() { bits } else { (bits + 0xFFF + (bits >> 13 & 1)) & !0x1FFF }
                .to_le_bytes();
        }
        for (address, piece) in range.step_by(PIECE_BYTES).zip(plain.chunks(PIECE_BYTES)) {
            self.lds[swizzled(address, map.format.swizzle_bytes)..][..PIECE_BYTES].copy_from_slice(piece);
        }
        Ok(())
    }

    fn store_box(
        &mut self,
        map: &TensorMap,
        runs: &[Run],
        direction: Direction,
        origin: Origin,
        range: Range<usize>,
    ) -> Result<(), Halt> {
        let pieces = range
            .step_by(PIECE_BYTES)
            .map(|address| &self.lds[swizzled(address, map.format.swizzle_bytes)..][..PIECE_BYTES]);
        let (mut plain, element) = (pieces.collect::<Vec<_>>().concat(), map.format.element);
        let Direction::Reduce(reduction) = direction else {
            return self.move_runs(map, runs, Action::Store, origin, &mut plain);
        };
        let each = |run: &Run| {
            let (address, start, size) = (run.address, run.bytes.start, element.bytes());
            run.bytes
                .clone()
                .step_by(size)
                .map(move |at| Run { address: address + (at - start) as u64, bytes: at..at + size })
        };
        let update = Box::new(move |old, operand, _| element.reduce(reduction, old, operand));
        self.move_runs(
            map,
            &runs.iter().flat_map(each).collect::<Vec<_>>(),
            Action::Atomic { update, overwrites: false },
            origin,
            &mut plain,
        )
    }

    /// Each run is one lane of an ordinary access, so that it gets the same checks.
    fn move_runs(
        &mut self,
        map: &TensorMap,
        runs: &[Run],
        action: Action,
        origin: Origin,
        plain: &mut [u8],
    ) -> Result<(), Halt> {
        let (origins, lanes) = (self.machine.global.origins_at(map.address), self.machine.code.gpu.lanes);
        let mut access =
            Access { action, space: Space::Global, bytes: 0, piece: 8, align: 1, order: Order::default(), origins };
        for runs in runs.chunk_by(|one, other| one.bytes.len() == other.bytes.len()).flat_map(|runs| runs.chunks(lanes))
        {
            let bytes = runs[0].bytes.len();
            access.bytes = bytes;
            let column = |of: &dyn Fn(&Run) -> u64| std::array::from_fn(|lane| runs.get(lane).map_or(0, of));
            let operand =
                |run: &Run| plain[run.bytes.clone()].iter().take(8).rfold(0, |word, &byte| word << 8 | u64::from(byte));
            let (addresses, extents, operands): (Row, Row, Row) =
                (column(&|run| run.address), [bytes as u64; 64], column(&operand));
            let mut staged = runs.iter().map(|run| &plain[run.bytes.clone()]).collect::<Vec<_>>().concat();
            let request = Request { origin, access: &access, inputs: &[&addresses, &extents, &operands, &operands] };
            self.access_global(request, low_bits(runs.len() as u32), &mut staged)?;
            runs.iter()
                .zip(staged.chunks(bytes))
                .for_each(|(run, data)| plain[run.bytes.clone()].copy_from_slice(data));
        }
        Ok(())
    }
}

fn runs(map: &TensorMap, corner: &[i64]) -> Vec<Run> {
    let (extents, size) = (&map.format.extents[..corner.len()], map.format.element.bytes());
    let columns = corner[0].max(0)..(corner[0] + extents[0] as i64).min(map.extents[0] as i64);
    let run = |row: u64| {
        let (mut rest, mut address) = (row, map.address.wrapping_add(columns.start as u64 * size as u64));
        for dim in 1..corner.len() {
            let index = u64::try_from(corner[dim] + (rest % extents[dim]) as i64)
                .ok()
                .filter(|&index| index < map.extents[dim])?;
            (rest, address) = (rest / extents[dim], address.wrapping_add(index.wrapping_mul(map.strides[dim])));
        }
        let [start, end] =
            [columns.start, columns.end].map(|column| ((row * extents[0]) as i64 + column - corner[0]) as usize * size);
        Some(Run { address, bytes: start..end })
    };
    (0..if columns.is_empty() { 0 } else { extents[1..].iter().product() }).filter_map(run).collect()
}
