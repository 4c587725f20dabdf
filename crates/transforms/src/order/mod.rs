//! `--order-ops`: list-schedules each block that has a dot or a labelled load, and pins the order against LLVM.

mod buffers;
mod cost;
mod graph;
mod list;
mod pins;
mod plan;

pub(crate) use cost::{dot_cycles, registers, uses_scratch};

use crate::occupancy::Headroom;
use buffers::Buffers;
use dotile_ir::{
    Block, Builder, CheckedDot, Kind, Label, ModuleInfo, Op, PassInfo, PassOption, PassOptions, Region, Result,
};
use graph::Node;

pub static ORDER_OPS: PassInfo = PassInfo {
    name: "order-ops",
    summary: "Spread loads and stores among the dots, in the order in which the dots need them",
    options: &[
        PassOption {
            name: "registers",
            help: "The most registers that loaded values may hold; by default from the target",
        },
        PassOption { name: "pin", help: "Whether rocdl.sched.barrier holds the order on AMD targets; true by default" },
        PassOption::TARGET,
    ],
    run,
};

/// Marks a loop whose body is already in the order that its author wants.
pub(crate) const ORDERED: &str = "dotile.ordered";
/// Left for addresses, masks and temporaries.
const RESERVED_REGISTERS: i64 = 32;

/// How often a block is scheduled, each time with fewer registers for its loads, until it fits its budget.
const ATTEMPTS: usize = 3;

/// Orders blocks of one function.
pub(crate) struct Orderer {
    module: ModuleInfo,
    buffers: Buffers,
    registers: Option<u32>,
    pin: bool,
}

fn run(root: Op, options: &PassOptions) -> Result<()> {
    let (registers, pin) = (options.get("registers")?, options.get("pin")?.unwrap_or(true));
    for function in root.all(Kind::Func) {
        let blocks = function.walk().into_iter().flat_map(Op::regions).flat_map(Region::blocks);
        let blocks: Vec<Block> = blocks.filter(|block| block.ops().any(is_dot_or_piece)).collect();
        if !blocks.is_empty() {
            let mut orderer = Orderer { registers, pin, ..Orderer::new(function, ModuleInfo::of(function, options)?) };
            blocks.into_iter().for_each(|block| orderer.order(block, None));
        }
    }
    Ok(())
}

fn is_dot_or_piece(op: Op) -> bool {
    CheckedDot::is_dot(op) || op.kind() == Kind::LocalLoad && Label::is_on(op)
}

/// Whether the block's author, or this pass, has already fixed its order.
pub(crate) fn is_scheduled(block: Block) -> bool {
    block.parent().attr(ORDERED).is_some()
        || block.ops().any(|op| {
            matches!(
                op.kind(),
                Kind::SchedBarrier | Kind::SchedGroupBarrier | Kind::IglpOpt | Kind::SetPrio | Kind::CondBarrier
            )
        })
}

/// What the accumulators leave of a thread's registers.
fn spare_registers(block: Block, module: ModuleInfo) -> i64 {
    let is_last_of_chain = |dot: &Op| !dot.result(0).users().any(CheckedDot::is_dot);
    let sums = block.ops().filter(|&op| CheckedDot::is_dot(op)).filter(is_last_of_chain);
    let taken: i64 = sums.map(|dot| cost::registers(dot.result(0).ty())).sum();
    (i64::from(module.target.registers_per_thread(module.threads())) - RESERVED_REGISTERS - taken)
        .max(RESERVED_REGISTERS)
}

impl Orderer {
    pub(crate) fn new(function: Op, module: ModuleInfo) -> Self {
        Self { module, buffers: Buffers::new(&function.walk()), registers: None, pin: true }
    }

    /// If no order fits the `headroom`, the block is left to LLVM, whose scheduler puts occupancy first.
    pub(crate) fn order(&mut self, block: Block, headroom: Option<&Headroom>) {
        let Some(terminator) = block.terminator().filter(|_| !is_scheduled(block)) else { return };
        let spare = self.registers.map_or_else(|| spare_registers(block, self.module), i64::from);
        let nodes = graph::build(block, self.module.target, &mut self.buffers);
        let fits = |order: &Vec<usize>| headroom.is_none_or(|room| room.pressure.peak(order) <= room.registers);
        let limits = std::iter::successors(Some(list::load_budget(&nodes, spare)), |limit| Some(limit * 2 / 3));
        let Some(order) = limits.take(ATTEMPTS).map(|limit| list::schedule(&nodes, limit)).find(fits) else { return };
        let order: Vec<&Node> = order.into_iter().map(|number| &nodes[number]).collect();
        let mut builder = Builder::before(terminator);
        for node in order.iter().filter(|node| node.op != terminator && node.op.kind() != Kind::Constant) {
            builder.move_before(node.op, terminator);
        }
        if self.pin && self.module.target.is_amd() {
            pins::pin(&order, &mut builder);
        }
    }
}
