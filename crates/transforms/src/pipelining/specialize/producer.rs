//! Builds the producer: the nest again, with only what the copies need.

use super::channels::{Channel, Turn, take_turn};
use super::plan::{Group, Plan};
use crate::descriptors::start_bulk_load;
use crate::layouts::retype;
use crate::pipelining::mapping::Mapping;
use crate::pipelining::rings::Ring;
use crate::pipelining::slice::Slice;
use crate::pipelining::streams::{commit, start_copy, wait};
use dotile_ir::prelude::*;
use dotile_ir::{Block, Builder, GlobalAccess, Kind, Op, OpSpec, TensorType, Type, Value, ops};

pub struct Producer<'a> {
    pub plan: &'a Plan,
    pub slice: &'a Slice,
    pub channels: &'a [Channel],
    pub turns: &'a [Vec<Turn>],
    pub mapping: Mapping,
}

impl Producer<'_> {
    /// Its tensors have no layouts, since it has other warps than the kernel.
    pub fn build(&mut self, builder: &mut Builder, function: Op, block: Block, ends: &[Value]) {
        let root = self.plan.nest[0];
        let before = function
            .walk()
            .into_iter()
            .filter(|op| self.slice.ops.contains(op) && op.ancestors().all(|outer| outer != root));
        builder.set_end(block);
        Vec::from_iter(before).into_iter().for_each(|op| self.copy(builder, op));
        self.control(builder, root);
        // The mbarriers must last until each peer has released each stage.
        for (channel, &end) in self.channels.iter().zip(ends).filter(|(channel, _)| channel.peers != 0) {
            let mut position = self.mapping.get(end);
            for _ in 0..channel.stages() {
                let turn = take_turn(builder, &mut position, channel.stages());
                self.wait_until_empty(builder, channel, turn);
            }
        }
        if self.plan.streams().any(|stream| !stream.is_bulk()) {
            commit(builder);
            wait(builder, 0);
        }
        builder.create(ops::WarpReturn::spec());
        for op in block.ops().flat_map(Op::walk) {
            for value in op.results().chain(op.blocks().flat_map(Block::arguments)) {
                value
                    .ty()
                    .as_tensor()
                    .into_iter()
                    .for_each(|tensor| retype(builder, value, TensorType { encoding: None, ..tensor }.ty()));
            }
        }
    }

    fn copy(&mut self, builder: &mut Builder, op: Op) {
        match ops::ConvertLayout::of(op) {
            Some(conversion) => self.mapping.bind(op.results(), [self.mapping.get(conversion.src())]),
            None => _ = self.mapping.copy(builder, op),
        }
    }

    /// It recurses as deep as the nest is.
    fn control(&mut self, builder: &mut Builder, op: Op) {
        let slots = self.slice.slots_of(op);
        let pick = |values: Vec<Value>| Vec::from_iter(slots.iter().map(|&index| values[index]));
        let types: Vec<Type> = slots.iter().map(|&index| op.result(index).ty()).collect();
        builder.loc = op.loc();
        let new = match ops::For::of(op) {
            Some(old) => {
                let bounds = old.bounds().map(|bound| self.mapping.get(bound));
                let new =
                    ops::For::create(builder, OpSpec::like(op), bounds, &self.mapping.all(&pick(old.inits())), &types);
                self.mapping.bind([old.counter()].into_iter().chain(pick(old.carried())), new.body().arguments());
                new.0
            }
            None => ops::If::create(builder, self.mapping.get(ops::If(op).condition()), &types).0.0,
        };
        for (from, to) in op.blocks().zip(new.blocks()) {
            for inner in from.ops() {
                if self.plan.nest.contains(&inner) {
                    self.control(builder.set_end(to), inner);
                } else if self.slice.ops.contains(&inner) {
                    self.copy(builder.set_end(to), inner);
                }
            }
            builder.set_end(to);
            for ((_, groups), turns) in self.plan.loops.iter().zip(self.turns).filter(|((looped, _), _)| looped.0 == op)
            {
                groups.iter().zip(turns).for_each(|(group, &turn)| self.fill(builder, group, turn));
            }
            builder.create(ops::Yield::spec(&self.mapping.all(&pick(from.yielded()))));
        }
        self.mapping.bind(pick(op.results().collect()), new.results());
        builder.set_after(new);
    }

    /// The phase before an mbarrier's first counts as ended, so the first round waits for nothing.
    fn wait_until_empty(&self, builder: &mut Builder, channel: &Channel, turn: Turn) {
        let (one, ring) = (builder.i32(1), channel.empty.seen_as(self.mapping.get(channel.empty.whole)));
        let (empty, parity) =
            (ring.at(builder, turn.stage), builder.value(ops::Binary::spec(Kind::XOrI, turn.parity, one)));
        builder.create(ops::WaitBarrier::spec(empty, parity, None, &[]));
    }

    fn fill(&self, builder: &mut Builder, group: &Group, turn: Turn) {
        let (channel, own) = (&self.channels[group.channel], |value| self.mapping.get(value));
        let at = |builder: &mut Builder, ring: Ring| ring.seen_as(own(ring.whole)).at(builder, own(turn.stage));
        builder.loc = group.streams[0].load.loc();
        let (always, full) = (builder.boolean(true), at(builder, channel.full));
        self.wait_until_empty(builder, channel, Turn { stage: own(turn.stage), parity: own(turn.parity) });
        let bulk_bytes: u64 =
            group.streams.iter().filter(|stream| stream.is_bulk()).map(|stream| stream.fill.bytes()).sum();
        if bulk_bytes > 0 {
            builder.create(ops::BarrierExpect::spec(full, always, bulk_bytes as i64));
        }
        for (stream, &ring) in group.streams.iter().zip(&channel.buffers) {
            let view = at(builder, ring);
            match GlobalAccess::load(stream.load) {
                Some(load) => start_copy(builder, self.mapping.load(load), view),
                None => {
                    let is_sender = (stream.peers() != 0).then(|| is_sender(builder, stream.peers(), own(turn.stage)));
                    start_bulk_load(builder, ops::DescriptorLoad(stream.load), own, full, view, is_sender);
                }
            }
        }
        if group.streams.iter().any(|stream| !stream.is_bulk()) {
            builder.create(ops::CopyArrive::spec(full).attr(ops::CopyArrive::NO_INCREMENT, builder.context().unit()));
        }
    }
}

/// Peers take the stages in turn, so that each one's copy engine has a like share.
fn is_sender(builder: &mut Builder, peers: u32, stage: Value) -> Value {
    let (workgroup, peers, none) =
        (builder.value(ops::ProgramId::spec(ops::GridAxis::X).result(stage.ty())), builder.i32(peers), builder.i32(0));
    let apart = builder.value(ops::Binary::spec(Kind::XOrI, workgroup, stage));
    let apart = builder.value(ops::Binary::spec(Kind::AndI, apart, peers));
    builder.compare(ops::IntPredicate::Eq, apart, none)
}
