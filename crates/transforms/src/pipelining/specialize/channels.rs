//! A channel is a ring of stages between the producer and the consumers. Each stage has a buffer for each stream, an
//! mbarrier that says it is full, and one that says it is empty.
//!
//! Both sides count their *position* from 0 to twice the stages. That gives the stage and the parity of its mbarriers.

use super::plan::{Group, Plan};
use super::resources::Resources;
use crate::descriptors::mbarrier_type;
use crate::pipelining::rings::{Ring, advanced};
use crate::pipelining::streams::Stream;
use dotile_ir::ops::{self, IntPredicate};
use dotile_ir::prelude::*;
use dotile_ir::{Builder, Kind, ModuleInfo, Op, OpSpec, Slot, Type, Value, append_slots};
use dotile_layout::{Encoding, NvmmaShared};

#[derive(Clone)]
pub struct Channel {
    pub buffers: Vec<Ring>,
    pub full: Ring,
    pub empty: Ring,
    /// The bits of the ranks that share a copy. A stage is empty once the consumers of all of them have said so.
    pub peers: u32,
}

/// Where an iteration is in a channel.
#[derive(Clone, Copy)]
pub struct Turn {
    pub stage: Value,
    pub parity: Value,
}

impl Channel {
    pub fn open(builder: &mut Builder, group: &Group, resources: &Resources, info: ModuleInfo) -> Self {
        let has = |is_bulk: bool| u32::from(group.streams.iter().any(|stream| stream.is_bulk() == is_bulk));
        let runs = group
            .streams
            .chunk_by(|first, second| strip_entry(first).is_some_and(|own| Some(own) == strip_entry(second)));
        let buffers = runs.flat_map(|streams| rings(builder, streams, resources.stages)).collect();
        let peers = group.streams.iter().fold(0, |bits, stream| bits | stream.peers());
        let [full, empty] = [(); 2].map(|()| Ring::new(builder, mbarrier_type(builder.context()), resources.stages));
        let arrivals = [
            has(true) + has(false) * resources.producer_warps * info.target.wave_size,
            info.warps << peers.count_ones(),
        ];
        for (barriers, arrivals) in [full, empty].map(|ring| each_stage(builder, ring)).into_iter().zip(arrivals) {
            barriers
                .into_iter()
                .for_each(|barrier| _ = builder.create(ops::InitBarrier::spec(barrier, arrivals.into())));
        }
        Self { buffers, full, empty, peers }
    }

    /// If the nest `runs_once`, its mbarriers last until the kernel ends. To invalidate them would delay what follows the nest.
    pub fn close(&self, builder: &mut Builder, runs_once: bool) {
        let buffers = self.buffers.chunk_by(|first, second| first.whole == second.whole);
        buffers.for_each(|rings| _ = builder.create(ops::LocalDealloc::spec(rings[0].whole)));
        for ring in [self.full, self.empty].into_iter().filter(|_| !runs_once) {
            each_stage(builder, ring)
                .into_iter()
                .for_each(|barrier| _ = builder.create(ops::InvalBarrier::spec(barrier)));
            builder.create(ops::LocalDealloc::spec(ring.whole));
        }
    }

    pub fn stages(&self) -> u32 {
        self.full.size()
    }

    pub fn rings(&self) -> impl Iterator<Item = Ring> {
        self.buffers.iter().copied().chain([self.full, self.empty])
    }
}

/// One `wgmma` can read the B of several dots, if their buffers follow one another.
fn rings(builder: &mut Builder, streams: &[Stream], stages: u32) -> Vec<Ring> {
    let Some(entry) = strip_entry(&streams[0]).filter(|_| streams.len() > 1) else {
        return vec![Ring::replacing(builder, streams[0].fill.alloc, stages)];
    };
    builder.loc = streams[0].fill.alloc.0.loc();
    let buffers = Vec::from_iter(streams.iter().map(|stream| stream.fill.alloc.result().ty()));
    Ring::side_by_side(builder, entry, &buffers, stages)
}

/// For a block that is the B of one dot, a buffer of one pattern of its swizzle.
fn strip_entry(stream: &Stream) -> Option<Type> {
    let buffer = stream.fill.alloc.result().ty();
    let (view, encoding) = (buffer.as_memdesc()?, buffer.encoding()?);
    let Encoding::NvmmaShared(layout) = &*encoding else { return None };
    let shape = [NvmmaShared::PATTERN_ROWS, layout.swizzle_bytes / buffer.element_bytes()].map(i64::from);
    let is_whole = shape[1] > 0 && view.shape.iter().zip(shape).all(|(extent, own)| extent % own == 0);
    (stream.is_bulk() && stream.is_second_factor() && is_whole).then(|| view.element.memdesc(&shape, &encoding, true))
}

fn each_stage(builder: &mut Builder, ring: Ring) -> Vec<Value> {
    let view = |stage| {
        let stage = builder.i32(stage);
        ring.at(builder, stage)
    };
    (0..ring.size()).map(view).collect()
}

/// Has the nest carry a position for each channel. Returns the turn of each group of each loop, and the last positions.
pub fn count_positions(builder: &mut Builder, plan: &mut Plan, stages: u32) -> (Vec<Vec<Turn>>, Vec<Value>) {
    let (root, mut turns) = (plan.nest[0], vec![]);
    let start = vec![builder.set_before(root).i32(0); plan.channels.len()];
    let ends = thread(builder, plan, root, &start, stages, &mut turns);
    (turns, ends)
}

/// Returns the positions after `old`, which it replaces in the plan too.
fn thread(
    builder: &mut Builder,
    plan: &mut Plan,
    old: Op,
    incoming: &[Value],
    stages: u32,
    turns: &mut Vec<Vec<Turn>>,
) -> Vec<Value> {
    if ops::If::of(old).is_some_and(|branch| branch.else_block().is_none()) {
        let block = builder.add_block(old.region(1), &[]);
        builder.set_end(block).create(ops::Yield::spec(&[]));
    }
    let (count, place) = (old.result_count(), plan.nest.iter().position(|&op| op == old).unwrap_or(0));
    let own = plan.loops.iter().position(|(looped, _)| looped.0 == old);
    let children: Vec<Op> = plan.nest[place + 1..].iter().copied().filter(|op| op.parent() == Some(old)).collect();
    let op = append_slots(builder, old, &Vec::from_iter(incoming.iter().map(|position| position.ty())));
    plan.nest[place] = op;
    let mut inputs = Vec::from_iter((op.kind() == Kind::For).then(|| incoming.to_vec()));
    for block in op.blocks() {
        let mut positions = ops::For::of(op).map_or(incoming.to_vec(), |looped| looped.carried().split_off(count));
        if let Some(own) = own {
            plan.loops[own].0 = ops::For(op);
            builder.set_start(block);
            turns.push(
                plan.loops[own]
                    .1
                    .iter()
                    .map(|group| take_turn(builder, &mut positions[group.channel], stages))
                    .collect(),
            );
        }
        for child in Vec::from_iter(block.ops().filter(|op| children.contains(op))) {
            positions = thread(builder, plan, child, &positions, stages, turns);
        }
        inputs.push(positions);
    }
    for channel in 0..incoming.len() {
        Slot::new(op, count + channel)
            .set_inputs(builder, &Vec::from_iter(inputs.iter().map(|positions| positions[channel])));
    }
    op.results().skip(count).collect()
}

pub fn take_turn(builder: &mut Builder, position: &mut Value, stages: u32) -> Turn {
    let size = builder.i32(stages);
    let (is_odd, again) = (
        builder.compare(IntPredicate::Sge, *position, size),
        builder.value(ops::Binary::spec(Kind::SubI, *position, size)),
    );
    let stage = builder.value(ops::Select::spec(is_odd, again, *position));
    let parity = builder.value(OpSpec::new(Kind::ExtUI).operands(&[is_odd]).result(size.ty()));
    *position = advanced(builder, *position, 2 * stages);
    Turn { stage, parity }
}
