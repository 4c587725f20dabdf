//! Barriers in LDS. A phase ends when it has had all its arrivals, and all the bytes that they announced.

use super::Memory;
use super::state::Mbarrier;
use crate::FaultKind;
use crate::bytecode::{Row, lanes_of, lanes_where};
use crate::events::{Event, Halt, Origin, Touch};
use crate::lds::clocks::Clocks;
use crate::unit_ops::MbarrierOp;
use std::ops::Range;

const MBARRIER_BYTES: usize = 8;
const CLUSTER_BARRIER: usize = 0;

/// What a wave waits for: the end of the phase of this parity, at one of the workgroup's mbarriers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Phase {
    mbarrier: usize,
    parity: u32,
}

impl Mbarrier {
    fn parity(&self) -> u32 {
        (self.ended - self.ended_before) % 2
    }

    pub(super) fn end_phase_if_complete(&mut self) {
        if self.arrivals == 0 && self.bytes == 0 {
            (self.ended, self.arrivals) = (self.ended + 1, self.count);
            self.gathered.0.advance(self.clock, self.ended);
            self.released = self.gathered.clone();
        }
    }
}

impl Memory<'_, '_> {
    pub(super) fn mbarrier(&mut self, op: MbarrierOp, origin: Origin, inputs: &[&Row]) -> Result<Option<Phase>, Halt> {
        let mut previous = None;
        for lane in lanes_of(origin.active & lanes_where(inputs[0], |holds| holds == 1)) {
            let (offset, number) = (inputs[1][lane] as usize, inputs[2][lane] as i64);
            if previous.replace((offset, number)) == Some((offset, number)) && op == MbarrierOp::Wait {
                continue;
            }
            let index = self.mbarrier_at(op, origin, lane, offset)?;
            let own = &mut self.mbarriers[index];
            match op {
                MbarrierOp::Init => {
                    (own.count, own.arrivals, own.bytes, own.ended_before) = (number, number, 0, own.ended);
                    (own.gathered, own.released) = Default::default();
                }
                MbarrierOp::Invalidate => own.count = 0,
                MbarrierOp::Wait if own.parity() == number as u32 % 2 => {
                    return Ok(Some(Phase { mbarrier: index, parity: own.parity() }));
                }
                MbarrierOp::Wait => self.pass(index, origin.wave),
                MbarrierOp::Expect => {
                    own.bytes += number;
                    self.arrive(index, origin, lane, 1)?;
                }
                MbarrierOp::Arrive => self.arrive(index, origin, lane, number)?,
                MbarrierOp::ArriveAfterCopies => {
                    let issued = self.queues[origin.wave].issued;
                    own.gathered.0.advance(Clocks::of(origin.wave, Touch::AsyncWrite), issued as u32);
                    self.land(origin.wave, issued);
                    self.arrive(index, origin, lane, number)?;
                }
            }
        }
        Ok(None)
    }

    fn pass(&mut self, index: usize, wave: usize) {
        let released = &self.mbarriers[index].released;
        self.races.iter_mut().for_each(|races| races.clocks.acquire(wave, &released.0));
        self.ordering.acquire(wave, &released.1);
    }

    pub(super) fn arrive_at_cluster(&mut self, origin: Origin) -> Result<(), Halt> {
        if self.cluster_arrivals[origin.wave] > self.mbarriers[CLUSTER_BARRIER].ended {
            return Err(self.reports.halt(
                FaultKind::Deadlock,
                "the cluster's barrier".into(),
                origin,
                None,
                "arrives twice without a wait",
            ));
        }
        self.cluster_arrivals[origin.wave] += 1;
        self.arrive(CLUSTER_BARRIER, origin, 0, 1)
    }

    pub(super) fn wait_for_cluster(&mut self, wave: usize) -> Option<Phase> {
        let own = &self.mbarriers[CLUSTER_BARRIER];
        if own.ended < self.cluster_arrivals[wave] {
            return Some(Phase { mbarrier: CLUSTER_BARRIER, parity: own.parity() });
        }
        self.pass(CLUSTER_BARRIER, wave);
        None
    }

    /// Its index. A copy's use of it is over when the phase is, which is all that another workgroup can know of that.
    pub(super) fn mbarrier_of_copy(&mut self, origin: Origin, lane: usize, offset: usize) -> Result<usize, Halt> {
        let (index, range) = self.find_mbarrier(MbarrierOp::Expect, origin, lane, offset)?;
        let Mbarrier { clock, ended, .. } = self.mbarriers[index];
        self.observe(Event { clock, ..Event::new(origin, lane, Touch::Read, ended) }, range);
        Ok(index)
    }

    fn mbarrier_at(&mut self, op: MbarrierOp, origin: Origin, lane: usize, offset: usize) -> Result<usize, Halt> {
        let (index, range) = self.find_mbarrier(op, origin, lane, offset)?;
        let touch = if matches!(op, MbarrierOp::Init | MbarrierOp::Invalidate) { Touch::Write } else { Touch::Read };
        if touch == Touch::Write {
            // A write that changed nothing would race with nothing.
            self.lds[range.start] = self.lds[range.start].wrapping_add(1);
        }
        let now = self.races.as_ref().map_or(0, |races| races.clocks.now(origin.wave));
        self.observe(Event::new(origin, lane, touch, now), range);
        Ok(index)
    }

    /// Its index and its bytes. Only `init` may find no mbarrier there.
    fn find_mbarrier(
        &mut self,
        op: MbarrierOp,
        origin: Origin,
        lane: usize,
        offset: usize,
    ) -> Result<(usize, Range<usize>), Halt> {
        let range = self.lds_bytes(origin, offset, MBARRIER_BYTES, MBARRIER_BYTES, "has an mbarrier of")?;
        let offset = range.start;
        let index = self.mbarriers.iter().position(|own| own.offset == offset).unwrap_or(self.mbarriers.len());
        if op != MbarrierOp::Init && self.mbarriers.get(index).is_none_or(|own| own.count == 0) {
            let summary = self.reports.describe_lds(offset, &[Event::new(origin, lane, Touch::Read, 0)]);
            return Err(self.reports.halt(
                FaultKind::Unwritten,
                summary,
                origin,
                Some(lane),
                "uses it as an mbarrier, which it has not been made",
            ));
        }
        if index == self.mbarriers.len() {
            let Some(clock) = self.races.as_mut().map_or(Some(0), |races| races.clocks.of_mbarrier(index)) else {
                let summary = format!("the simulator follows at most {index} mbarriers in such a workgroup");
                return Err(self.reports.halt(FaultKind::Trap, summary, origin, Some(lane), "makes another"));
            };
            self.mbarriers.push(Mbarrier { offset, clock, ..Mbarrier::default() });
        }
        Ok((index, range))
    }

    fn arrive(&mut self, index: usize, origin: Origin, lane: usize, count: i64) -> Result<(), Halt> {
        if count > self.mbarriers[index].arrivals {
            let summary = format!("an mbarrier gets more arrivals than its phase takes: {}", self.state_of(index));
            return Err(self.reports.halt(FaultKind::Race, summary, origin, Some(lane), "arrives"));
        }
        self.fence(origin.wave);
        let own = &mut self.mbarriers[index];
        self.races.iter().for_each(|races| races.clocks.release(origin.wave, &mut own.gathered.0));
        self.ordering.release(origin.wave, &mut own.gathered.1);
        own.arrivals -= count;
        own.end_phase_if_complete();
        Ok(())
    }

    pub fn has_ended(&self, phase: Phase) -> bool {
        self.mbarriers[phase.mbarrier].parity() != phase.parity
    }

    /// What a wave that waits there is doing.
    pub fn describe_wait(&self, phase: Phase) -> String {
        if self.machine.code.cluster > 1 && phase.mbarrier == CLUSTER_BARRIER {
            return "waits at the cluster's barrier".into();
        }
        format!("waits for parity {} at an mbarrier: {}", phase.parity, self.state_of(phase.mbarrier))
    }

    fn state_of(&self, index: usize) -> String {
        let Mbarrier { count, arrivals, bytes, ended, ended_before, .. } = self.mbarriers[index];
        let copies = match bytes {
            0 => String::new(),
            1.. => format!(", and expects {bytes} more bytes"),
            _ => format!(", and {} more bytes than it expects", -bytes),
        };
        format!("its phase {} has had {} of {count} arrivals{copies}", ended - ended_before, count - arrivals)
    }
}
