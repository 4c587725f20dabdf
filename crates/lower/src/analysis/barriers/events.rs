//! A function reduced to its control flow, the accesses that barriers order, and its barriers.

use super::WITHIN_WARP;
use super::footprint::{Footprint, Offsets, SharedFootprint};
use super::global::{GlobalFootprint, ordered_accesses};
use super::slots::{Index, Slot, find_slots};
use crate::analysis::dataflow::Facts;
use crate::analysis::program::Program;
use crate::analysis::views::{Part, Touch, View, find_views, touched};
use crate::analysis::{Alignment, LdsPlan};
use crate::global_plan::Atomic;
use dotile_analysis::Ranges;
use dotile_ir::{Block, Kind, ModuleInfo, Op, Value, ops};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// An index into [`Events::footprints`].
    pub footprint: usize,
    pub slot: Option<Slot>,
}

pub enum Event {
    Access(Vec<Access>),
    /// The start of a copy, which must follow earlier accesses. No barrier can order it before later ones.
    Copy(Vec<Access>),
    /// A wait, after which these copies count as writes that no barrier has ordered yet.
    Landing(Vec<Access>),
    /// An op that writes its scratch space, passes a barrier, and reads it.
    Exchange {
        write: Access,
        read: Access,
    },
    Barrier,
    WarpSync,
    Nested(Graph),
}

pub struct Step {
    pub event: Event,
    /// The op before which a barrier for this step goes.
    pub anchor: Op,
    /// Whether half of the warps are one barrier behind the others here.
    pub is_staggered: bool,
}

pub struct Node {
    pub steps: Vec<Step>,
    pub successors: Vec<usize>,
    pub is_exit: bool,
}

/// The control flow within one op, which starts at the first node.
pub struct Graph {
    pub op: Op,
    pub nodes: Vec<Node>,
}

impl Graph {
    pub fn is_cyclic(&self) -> bool {
        self.nodes.iter().enumerate().any(|(index, node)| node.successors.iter().any(|&next| next <= index))
    }
}

pub struct Events {
    pub graph: Graph,
    pub footprints: Vec<Footprint>,
}

impl Events {
    pub fn new(func: Op, plan: &LdsPlan, alignment: &Alignment, info: ModuleInfo) -> Self {
        let program = Program::new(func);
        let views = find_views(&program);
        let copies = program.ops.iter().filter_map(|&op| touched(op)).filter(|&(touch, ..)| touch == Touch::Copy);
        let mut copied: Vec<Value> = vec![];
        for view in copies.filter_map(|(_, memdesc, _)| views.get(&memdesc)).flatten() {
            if !copied.contains(&view.root) {
                copied.push(view.root);
            }
        }
        let ((slots, footprints), global) = (Default::default(), ordered_accesses(&program, alignment, info));
        let mut reader = Reader {
            program: &program,
            plan,
            ranges: alignment.ranges(),
            global,
            views: &views,
            copied,
            slots,
            footprints,
            is_staggered: false,
        };
        let graph = reader.graph(func);
        let mut footprints: Vec<_> = reader.footprints.into_iter().collect();
        footprints.sort_by_key(|&(_, index)| index);
        Self { graph, footprints: footprints.into_iter().map(|(footprint, _)| footprint).collect() }
    }
}

struct Reader<'a> {
    program: &'a Program,
    plan: &'a LdsPlan,
    ranges: &'a Ranges,
    global: FxHashMap<Op, GlobalFootprint>,
    views: &'a Facts<Vec<View>>,
    /// The roots into which anything is copied asynchronously.
    copied: Vec<Value>,
    /// By the size of the ring.
    slots: FxHashMap<u32, Facts<Index>>,
    footprints: FxHashMap<Footprint, usize>,
    is_staggered: bool,
}

impl Reader<'_> {
    /// Recurses as deep as regions nest, which the parser limits.
    fn graph(&mut self, op: Op) -> Graph {
        let blocks: Vec<Block> = op.regions().flat_map(|region| region.blocks()).collect();
        let fork = |successors, is_exit| Node { steps: vec![], successors, is_exit };
        let mut node = |block, successors, is_exit| Node { steps: self.steps(block), successors, is_exit };
        let nodes = match (op.kind(), &blocks[..]) {
            (Kind::For, &[body]) => vec![fork(vec![1], true), node(body, vec![0], false)],
            (Kind::While, &[test, body]) => vec![node(test, vec![1], true), node(body, vec![0], false)],
            (Kind::If, &[then]) => vec![fork(vec![1], true), node(then, vec![], true)],
            (Kind::If, &[then, other]) => {
                vec![fork(vec![1, 2], false), node(then, vec![], true), node(other, vec![], true)]
            }
            _ => {
                let numbers: FxHashMap<Block, usize> = blocks.iter().copied().zip(0..).collect();
                let branching = |&block: &Block| {
                    let targets = block.terminator().map(Op::successors).unwrap_or_default();
                    node(block, targets.iter().map(|target| numbers[target]).collect(), targets.is_empty())
                };
                blocks.iter().map(branching).collect()
            }
        };
        Graph { op, nodes }
    }

    fn steps(&mut self, block: Block) -> Vec<Step> {
        let mut steps: Vec<Step> = vec![];
        for op in block.ops() {
            let is_staggered = self.is_staggered;
            for event in self.global_events(op).into_iter().chain(self.event(op)) {
                // Right after a wait the warps are stalled anyway, and all that follows is free to overlap.
                let wait = steps
                    .last()
                    .filter(|last| matches!(last.event, Event::Landing(_)) && last.is_staggered == is_staggered);
                let after_wait =
                    wait.and_then(|wait| wait.anchor.next()).filter(|_| !matches!(event, Event::Landing(_)));
                steps.push(Step { event, anchor: after_wait.unwrap_or(op), is_staggered });
            }
        }
        steps
    }

    fn global_events(&mut self, op: Op) -> Vec<Event> {
        let access =
            self.global.get(&op).copied().map(|own| Event::Access(vec![self.intern(Footprint::Global(own), None)]));
        let atomic = Atomic::of(op);
        let meets = |at: fn(&Atomic) -> bool| atomic.as_ref().is_some_and(at).then_some(Event::Barrier);
        [meets(Atomic::releases), access, meets(Atomic::acquires)].into_iter().flatten().collect()
    }

    fn event(&mut self, op: Op) -> Option<Event> {
        if let Some((touch, memdesc, tensor)) = touched(op) {
            let views = self.views.get(&memdesc)?;
            let accesses = views.iter().map(|view| self.access(view, touch, memdesc, tensor)).collect();
            return Some(if touch == Touch::Copy { Event::Copy(accesses) } else { Event::Access(accesses) });
        }
        if let Some(scratch) = self.plan.buffer(op).filter(|buffer| buffer.is_scratch) {
            let bytes = Some(scratch.offset..scratch.offset + scratch.size);
            let [write, read] = [true, false].map(|is_write| {
                self.intern(
                    Footprint::Shared(SharedFootprint {
                        root: None,
                        bytes: bytes.clone(),
                        is_write,
                        slots: 1,
                        offsets: None,
                    }),
                    None,
                )
            });
            return Some(Event::Exchange { write, read });
        }
        match op.kind() {
            Kind::Barrier if op.attr(WITHIN_WARP).is_some() => Some(Event::WarpSync),
            Kind::Barrier => {
                let spaces = ops::Barrier(op).spaces();
                (spaces.contains("local") || spaces.contains("all")).then_some(Event::Barrier)
            }
            Kind::GpuBarrier | Kind::SBarrier => Some(Event::Barrier),
            // The second of a pair is the barrier at which the leading half lets the other catch up.
            Kind::CondBarrier => {
                self.is_staggered = !self.is_staggered;
                (!self.is_staggered).then_some(Event::Barrier)
            }
            Kind::AsyncWait | Kind::AsyncCountWait => {
                let (number, plan) = (self.program.number(op), self.plan);
                let buffer = |root: Value| root.defining_op().and_then(|alloc| plan.buffer(alloc));
                let mut roots = self.copied.clone();
                roots.retain(|&root| buffer(root).is_none_or(|buffer| buffer.live.contains(&number)));
                let anywhere = |root| View { root, part: Part::Anywhere, is_from_earlier_iteration: false };
                Some(Event::Landing(
                    roots.into_iter().map(|root| self.access(&anywhere(root), Touch::Copy, root, None)).collect(),
                ))
            }
            Kind::For | Kind::While | Kind::If | Kind::ExecuteRegion => Some(self.graph(op))
                .filter(|graph| graph.nodes.iter().any(|node| !node.steps.is_empty()))
                .map(Event::Nested),
            _ => None,
        }
    }

    fn access(&mut self, view: &View, touch: Touch, memdesc: Value, tensor: Option<Value>) -> Access {
        let buffer = view.root.defining_op().and_then(|alloc| self.plan.buffer(alloc));
        let (offsets, slots) = match view.part {
            Part::Box { origin, slots } => (Offsets::new(memdesc.ty(), origin, tensor.map(Value::ty)), slots),
            _ => (None, 1),
        };
        let slot = (slots > 1).then(|| {
            self.slots.entry(slots).or_insert_with(|| find_slots(self.program, self.ranges, slots)).get(&memdesc)?.slot
        });
        let bytes = buffer.map(|buffer| buffer.offset..buffer.offset + buffer.size);
        self.intern(
            Footprint::Shared(SharedFootprint {
                root: Some(view.root),
                bytes,
                is_write: touch != Touch::Read,
                slots,
                offsets,
            }),
            slot.flatten(),
        )
    }

    fn intern(&mut self, footprint: Footprint, slot: Option<Slot>) -> Access {
        let next = self.footprints.len();
        Access { footprint: *self.footprints.entry(footprint).or_insert(next), slot }
    }
}
