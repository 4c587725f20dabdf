//! Which loops get a producer, and how far out its nest reaches.

use crate::pipelining::overlap::Accumulation;
use crate::pipelining::slice::Slice;
use crate::pipelining::streams::{Stream, innermost_loops};
use dotile_analysis::shared::stages;
use dotile_analysis::{Aliasing, Alignment};
use dotile_ir::prelude::*;
use dotile_ir::{Kind, Op, Partition, Type, Value, ops};
use dotile_target::Target;

/// Streams that one dot is the last to need. They share their mbarriers.
#[derive(Clone)]
pub struct Group {
    pub streams: Vec<Stream>,
    /// Groups of different loops take turns at a channel, if their buffers are alike.
    pub channel: usize,
}

pub struct Plan {
    /// The loops and branches that the producer repeats, in program order.
    pub nest: Vec<Op>,
    /// For each loop of the nest that has streams, its groups in the order in which they are needed.
    pub loops: Vec<(ops::For, Vec<Group>)>,
    /// For each channel, a group that uses it.
    pub channels: Vec<Group>,
}

impl Plan {
    /// From the outermost nest around the first loop that wants a producer, to that loop alone. `done` are left out.
    pub fn candidates(function: Op, done: &[Op], target: Target) -> Option<(Op, Vec<Self>)> {
        let is_open = |looped: &ops::For| {
            let is_taken = looped.0.ancestors().any(|op| op.kind() == Kind::WarpSpecialize)
                || Partition::around(looped.0).is_some();
            let has_use = looped.body().ops().any(|op| matches!(op.kind(), Kind::GroupDot | Kind::DescriptorLoad));
            has_use && !is_taken && stages(*looped, target) > 1 && !done.contains(&looped.0)
        };
        let loops: Vec<ops::For> = innermost_loops(function).into_iter().filter(is_open).collect();
        let first = loops.first()?.0;
        let (aliasing, alignment) = (Aliasing::new(function), Alignment::analyze(function));
        let streams = Vec::from_iter(
            loops.into_iter().map(|looped| (looped, Stream::all(looped, &aliasing, &alignment, target))),
        );
        let roots = first.ancestors().take_while(|op| matches!(op.kind(), Kind::For | Kind::If));
        let plans = roots
            .map(|root| Self::new(root, &streams))
            .take_while(|plan| plan.loops.first().is_some_and(|own| own.0.0 == first) && plan.is_legal(&aliasing));
        Some((first, Vec::from_iter(plans).into_iter().rev().collect()))
    }

    fn new(root: Op, all: &[(ops::For, Vec<Stream>)]) -> Self {
        let mut plan = Self { nest: vec![], loops: vec![], channels: vec![] };
        for (looped, streams) in all.iter().filter(|(_, streams)| !streams.is_empty()) {
            let mut path = looped.0.ancestors().take_while(|op| matches!(op.kind(), Kind::For | Kind::If));
            if path.any(|op| op == root) {
                let groups = plan.groups(*looped, streams);
                plan.loops.push((*looped, groups));
            }
        }
        let is_around = |op: &Op| plan.loops.iter().any(|(looped, _)| looped.0.ancestors().any(|outer| outer == *op));
        plan.nest = root.walk().into_iter().filter(is_around).collect();
        plan
    }

    fn groups(&mut self, looped: ops::For, streams: &[Stream]) -> Vec<Group> {
        let mut waiting: Vec<Stream> = looped
            .body()
            .ops()
            .flat_map(|op| streams.iter().filter(move |own| own.fill.readers[0] == op))
            .cloned()
            .collect();
        let (mut groups, runs_on): (Vec<Group>, _) = (vec![], Accumulation::of(looped, streams).is_some());
        // Dots that run on into the next iteration all free their buffers at once.
        let freed_by =
            |stream: &Stream| last_dot(stream).filter(|&dot| !runs_on || !stream.fill.readers.contains(&dot));
        while let Some(last) = waiting.first().map(freed_by) {
            let mut streams: Vec<Stream> = waiting.extract_if(.., |stream| freed_by(stream) == last).collect();
            streams.sort_by_key(Stream::is_second_factor);
            let is_free = |&channel: &usize| groups.iter().all(|group| group.channel != channel);
            let alike = (0..self.channels.len())
                .filter(is_free)
                .find(|&channel| kinds(&self.channels[channel].streams) == kinds(&streams));
            let group = Group { streams, channel: alike.unwrap_or(self.channels.len()) };
            self.channels.extend(alike.is_none().then(|| group.clone()));
            groups.push(group);
        }
        groups
    }

    /// What the producer needs of the nest.
    pub fn slice(&self, more: &[Value]) -> Option<Slice> {
        let operands = self.streams().flat_map(|stream| stream.load.operands());
        let recomputes = |value: Value| value.ty().is_tensor() || value.constant().is_some();
        Slice::new(&Vec::from_iter(operands.chain(more.iter().copied())), &self.nest, recomputes)
    }

    pub fn streams(&self) -> impl Iterator<Item = &Stream> {
        self.loops.iter().flat_map(|(_, groups)| groups).flat_map(|group| &group.streams)
    }

    fn is_legal(&self, aliasing: &Aliasing) -> bool {
        let (root, Some(slice)) = (self.nest[0], self.slice(&[])) else { return false };
        let function = root.ancestors().find(|op| op.kind() == Kind::Func).unwrap_or(root);
        let [in_nest, anywhere] = [root, function].map(|scope| aliasing.changed_by(scope.walk()));
        // A load from before the nest is made again, later.
        let changed = |read: Op| if read.ancestors().any(|outer| outer == root) { in_nest } else { anywhere };
        let is_steady = slice
            .reads()
            .chain(self.streams().map(|stream| stream.load))
            .all(|read| aliasing.touched_by(read) & changed(read) == 0);
        is_steady && slice.reads().all(|read| read.kind() == Kind::Load)
    }
}

/// The last dot that needs the tile, unless none follows its last reader.
fn last_dot(stream: &Stream) -> Option<Op> {
    let reader = stream.fill.last_reader();
    [reader].into_iter().chain(reader.following()).find(|op| matches!(op.kind(), Kind::Dot | Kind::GroupDot))
}

fn kinds(streams: &[Stream]) -> Vec<(Type, bool, u32)> {
    streams.iter().map(|stream| (stream.fill.alloc.result().ty(), stream.is_bulk(), stream.peers())).collect()
}
