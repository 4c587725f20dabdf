//! The ops of one block, and what must come before each.
//!
//! The lowering later puts a barrier between an LDS write and a read of what it wrote, and between a read and the next
//! write. Interleaving the accesses to two buffers would need more of them. So the block's runs of LDS reads and of
//! LDS writes keep their sequence, whatever their buffers, and the order never adds a barrier.

use super::buffers::{BufferSet, Buffers};
use super::cost::{self, Role};
use dotile_ir::{Block, Kind, Label, Op, ops};
use dotile_target::Target;
use rustc_hash::FxHashMap;

/// Reads that would pin more registers than this may pass the filling of another buffer, at a cost in LDS.
const MOST_PINNED_REGISTERS: i64 = 64;

pub(super) struct Node {
    pub op: Op,
    pub role: Role,
    pub cycles: i64,
    /// What a load's result takes.
    pub registers: i64,
    pub turn: Option<[i64; 3]>,
    /// Whether it is, or waits through arithmetic for, a read of global memory.
    pub awaits_global: bool,
    /// The nodes whose results it reads.
    pub inputs: Vec<usize>,
    /// Other nodes that must come first.
    pub after: Vec<usize>,
}

impl Node {
    pub(super) fn predecessors(&self) -> impl Iterator<Item = usize> {
        self.inputs.iter().chain(&self.after).copied()
    }
}

/// The accesses to one memory so far. Reads may pass one another, and nothing else may.
#[derive(Default)]
struct Accesses {
    last_write: Option<usize>,
    open_reads: Vec<usize>,
}

impl Accesses {
    fn read(&mut self, node: usize) -> Vec<usize> {
        self.open_reads.push(node);
        self.last_write.into_iter().collect()
    }

    fn write(&mut self, node: usize) -> Vec<usize> {
        [std::mem::take(&mut self.open_reads), self.write_elsewhere(node)].concat()
    }

    /// A write that no open read can see.
    fn write_elsewhere(&mut self, node: usize) -> Vec<usize> {
        self.last_write.replace(node).into_iter().collect()
    }
}

struct Memory<'a> {
    buffers: &'a mut Buffers,
    has_spare_lds: bool,
    global: Accesses,
    lds: Accesses,
    /// The buffers of the open LDS reads, and the registers of their results.
    open: (BufferSet, i64),
}

impl Memory<'_> {
    fn dependences(&mut self, number: usize, node: &Node) -> Vec<usize> {
        let op = node.op;
        match node.role {
            Role::OnDemand | Role::Dot => vec![],
            Role::GlobalRead => self.global.read(number),
            Role::LdsRead => {
                self.open = (self.open.0.with(self.buffers.touched_by(op)), self.open.1 + node.registers);
                self.lds.read(number)
            }
            Role::LdsWrite => self.write_lds(number, op, self.has_spare_lds && self.open.1 > MOST_PINNED_REGISTERS),
            // What a copy writes is read only after a wait, which brings its own barrier.
            Role::Copy => [self.global.read(number), self.write_lds(number, op, true)].concat(),
            Role::Step => {
                let (lds, global) = orders(op);
                let lds = if lds { self.write_lds(number, op, false) } else { vec![] };
                [lds, if global { self.global.write(number) } else { vec![] }].concat()
            }
        }
    }

    fn write_lds(&mut self, number: usize, op: Op, may_pass_other_buffers: bool) -> Vec<usize> {
        if may_pass_other_buffers && !self.open.0.overlaps(self.buffers.touched_by(op)) {
            return self.lds.write_elsewhere(number);
        }
        self.open = Default::default();
        self.lds.write(number)
    }
}

/// Whether LDS accesses, and whether global ones, must stay on their side of this step.
fn orders(op: Op) -> (bool, bool) {
    match op.kind() {
        Kind::Assume => (false, false),
        Kind::Store | Kind::BufferStore => (false, true),
        Kind::LocalAlloc => (true, false),
        Kind::Barrier if ops::Barrier(op).spaces() == "local" => (true, false),
        Kind::For | Kind::If | Kind::While | Kind::ExecuteRegion => (true, true),
        _ if op.is_effect_free() && op.next().is_some() => (cost::uses_scratch(op), false),
        _ => (true, true),
    }
}

/// One node for each op of `block`, in program order.
pub(super) fn build(block: Block, target: Target, buffers: &mut Buffers) -> Vec<Node> {
    let has_spare_lds = buffers.total_bytes <= u64::from(target.lds_bytes()) / 2;
    let (global, lds, open) = Default::default();
    let mut memory = Memory { buffers, has_spare_lds, global, lds, open };
    let mut numbers = FxHashMap::default();
    let mut nodes: Vec<Node> = vec![];
    let mut last_in_order = None;
    for (number, op) in block.ops().enumerate() {
        let readers = if op.region_count() == 0 { vec![op] } else { op.walk() };
        let operands = readers.into_iter().flat_map(Op::operands);
        let mut inputs: Vec<usize> = operands.filter_map(|value| numbers.get(&value.defining_op()?).copied()).collect();
        inputs.sort_unstable();
        inputs.dedup();
        numbers.insert(op, number);

        let role = Role::of(op);
        let passes_on_wait =
            |input: &Node| input.awaits_global && matches!(input.role, Role::OnDemand | Role::GlobalRead);
        let mut node = Node {
            op,
            role,
            cycles: cost::cycles(op, role, target),
            registers: if role.is_load() { cost::registers(op.result(0).ty()) } else { 0 },
            turn: Label::of(op).map(Label::turn),
            awaits_global: role == Role::GlobalRead || inputs.iter().any(|&input| passes_on_wait(&nodes[input])),
            inputs,
            after: vec![],
        };
        node.after = memory.dependences(number, &node);
        if role.keeps_order() {
            node.after.extend(last_in_order.replace(number));
        }
        nodes.push(node);
    }
    nodes
}
