//! Mbarriers, bulk copies, tensor maps, and the waits and fences of the asynchronous units.

use super::ptx::Instruction;
use crate::decode::calls::Call;
use crate::decode::memory::Pointer;
use crate::decode::{Decoder, Operand, Operands, Result};
use dotile_machine::bytecode::{Action, Code, Op, Space};
use dotile_machine::tensor_map;
use dotile_machine::unit_ops::{Direction, MbarrierOp, Queue, Reduction, UnitOp};

const MBARRIER_BYTES: u64 = 8;
const ONE: Operand = Operand::Constant(1);

impl<'m> Decoder<'m> {
    pub fn unit_intrinsic(&mut self, name: &[&str], call: &Call<'m>) -> Result<Option<Operands>> {
        let op = match name {
            ["wgmma", "fence", ..] => UnitOp::BeginDots,
            ["wgmma", "commit_group", ..] => UnitOp::Commit(Queue::Dots),
            ["wgmma", "wait_group", ..] => UnitOp::Wait(Queue::Dots, call.immediate(0)? as u32),
            ["cp", "async", "bulk", "commit", "group"] => UnitOp::Commit(Queue::Stores),
            ["cp", "async", "bulk", "wait", "group", ..] => UnitOp::Wait(Queue::Stores, call.immediate(0)? as u32),
            ["fence", "proxy", "async"] | ["fence", "proxy", "async", "shared_cta"] => UnitOp::ProxyFence,
            ["barrier", "cluster", "arrive", .., "aligned"] if self.cluster > 1 => UnitOp::ArriveAtCluster,
            ["barrier", "cluster", "wait", "aligned"] if self.cluster > 1 => UnitOp::WaitForCluster,
            ["setmaxnreg", ..] => return Ok(Some(vec![])),
            ["elect", "sync"] => {
                let leader = self.code.across_lanes(&[], |_, _, active| active.trailing_zeros().into());
                let is_leader =
                    self.code.across_lanes(&[], |_, lane, active| (lane as u32 == active.trailing_zeros()).into());
                return Ok(Some(vec![leader, is_leader]));
            }
            _ => return Ok(None),
        };
        Ok(Some(self.code.effect(Op::Unit(op), &[])))
    }

    pub fn unit_instruction(
        &mut self,
        instruction: &Instruction,
        input: &dyn Fn(&str) -> Option<Operand>,
    ) -> Option<Operands> {
        let guard = instruction.guard.map_or(Some(ONE), input)?;
        match (&instruction.name[..], &instruction.operands[..]) {
            (["mapa", "shared::cluster", "u32"], ["$0", own, rank]) => {
                return Some(vec![
                    self.code.map2(input(own)?, input(rank)?, |own, rank| own + ((rank + 1) << Code::RANK_SHIFT)),
                ]);
            }
            (["ld", "shared::cluster", width], ["$0", address]) if instruction.guard.is_none() => {
                let bytes = 1 << ["b8", "b16", "b32", "b64"].iter().position(|known| known == width)?;
                return Some(self.access(
                    Pointer::new(Space::Lds, input(address)?, bytes as u64),
                    Action::Load,
                    bytes,
                    bytes,
                    &[],
                ));
            }
            (["fence", "mbarrier_init", "release", "cluster"], []) => return Some(vec![]),
            _ => {}
        }
        let operands =
            instruction.operands.iter().filter(|word| !["_", "ended"].contains(word)).map(|word| input(word));
        let operands: Operands = operands.collect::<Option<_>>()?;
        let (op, barrier, number) = match (&instruction.name[..], &operands[..]) {
            (["mbarrier", "init", ..], &[barrier, count]) => (MbarrierOp::Init, barrier, count),
            (["mbarrier", "inval", ..], &[barrier]) => (MbarrierOp::Invalidate, barrier, ONE),
            (["mbarrier", "arrive", "expect_tx", ..], &[barrier, bytes]) => (MbarrierOp::Expect, barrier, bytes),
            (["mbarrier", "arrive", "shared", _], &[barrier]) => (MbarrierOp::Arrive, barrier, ONE),
            (["mbarrier", "arrive", "shared" | "shared::cluster", _], &[barrier, count]) => {
                (MbarrierOp::Arrive, barrier, count)
            }
            (["mbarrier", "try_wait" | "test_wait", "parity", ..], &[barrier, parity])
                if instruction.operands[0] == "ended" =>
            {
                (MbarrierOp::Wait, barrier, parity)
            }
            (["cp", "async", "mbarrier", "arrive", rest @ ..], &[barrier]) => {
                (MbarrierOp::ArriveAfterCopies, barrier, Operand::Constant(rest.contains(&"noinc").into()))
            }
            (name, _) => return self.gpu.is_hopper.then(|| self.bulk_instruction(name, guard, &operands))?,
        };
        self.lds_granule = self.lds_granule.min(MBARRIER_BYTES);
        Some(self.code.produce(Op::Unit(UnitOp::Mbarrier(op)), &[guard, barrier, number], 0, 50))
    }

    fn bulk_instruction(&mut self, name: &[&str], guard: Operand, operands: &[Operand]) -> Option<Operands> {
        let (name, operands, receivers) = match (name, operands) {
            ([name @ .., "multicast::cluster"], [operands @ .., receivers]) => (name, operands, *receivers),
            _ => (name, operands, Operand::Constant(0)),
        };
        let (direction, buffer, barrier, map, corner) = match (name, operands) {
            (
                ["cp", "async", "bulk", "tensor", _, "shared::cluster", "global", _],
                &[buffer, map, ref corner @ .., barrier],
            ) => (Direction::Load, buffer, barrier, map, corner),
            (["cp", "async", "bulk", "tensor", _, "global", "shared::cta", _], &[map, ref corner @ .., buffer]) => {
                (Direction::Store, buffer, ONE, map, corner)
            }
            (
                ["cp", "reduce", "async", "bulk", "tensor", _, "global", "shared::cta", kind, _],
                &[map, ref corner @ .., buffer],
            ) => (Direction::Reduce(reduction(kind)?), buffer, ONE, map, corner),
            (["tensormap", "replace", "tile", field, "shared::cta", ..], &[map, ref ordinal @ .., value]) => {
                let ordinal = ordinal.first().map_or(Some(0), |ordinal| ordinal.constant())?;
                let (offset, bytes) = tensor_map::field(field, ordinal as usize)?;
                let place = self.guarded(Space::Lds, map, guard, bytes, tensor_map::BYTES);
                let place = self.advance(place, offset as u64);
                return Some(self.access(place, Action::Store, bytes, bytes, &[value]));
            }
            (["tensormap", "cp_fenceproxy", ..], &[to, from, _]) => {
                let is_first = self.code.across_lanes(&[], |_, lane, _| (lane == 0).into());
                let [from, to] = [(Space::Lds, from), (Space::Global, to)]
                    .map(|(space, map)| self.guarded(space, map, is_first, tensor_map::BYTES, tensor_map::BYTES));
                let words = self.access(from, Action::Load, tensor_map::BYTES, 8, &[]);
                return Some(self.access(to, Action::Store, tensor_map::BYTES, 8, &words));
            }
            (["fence", "proxy", "tensormap::generic", "acquire", _], _) => return Some(vec![]),
            _ => return None,
        };
        name.contains(&&*format!("{}d", corner.len())).then_some(())?;
        let place = self.guarded(Space::Global, map, guard, tensor_map::BYTES, 64);
        let words = self.access(place, Action::Load, tensor_map::BYTES, 8, &[]);
        Some(self.code.produce(
            Op::Unit(UnitOp::TensorCopy(direction)),
            &[&[guard, buffer, barrier, receivers], &words[..], corner].concat(),
            0,
            2000,
        ))
    }

    fn guarded(&mut self, space: Space, address: Operand, guard: Operand, bytes: usize, align: usize) -> Pointer {
        Pointer {
            extent: Some(self.code.map(guard, move |runs| runs * bytes as u64)),
            ..Pointer::new(space, address, align as u64)
        }
    }
}

fn reduction(name: &str) -> Option<Reduction> {
    use Reduction::*;
    let all =
        [("add", Add), ("min", Min), ("max", Max), ("inc", Inc), ("dec", Dec), ("and", And), ("or", Or), ("xor", Xor)];
    all.into_iter().find(|&(own, _)| own == name).map(|(_, reduction)| reduction)
}
