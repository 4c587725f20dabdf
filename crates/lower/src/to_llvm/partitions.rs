//! `ttg.warp_specialize`. The workers leave the kernel's own code at its start, and wait to be told what to run:
//!
//! ```text
//! default warps                          workers
//!   write the op's number and captures     loop {
//!   meet                                     meet, and read the number; return if it names no op
//!   the default region                       the partition of this warp
//!   meet                                     meet
//!   ... write no number, meet, return      }
//! ```
//!
//! A capture that follows from the kernel's arguments is computed again, so that it keeps all that is known of it.

use super::{Lowered, Lowering};
use crate::emit::{MemoryFlags, ThreadValue};
use crate::workers::{Assignment, Workers};
use dotile_analysis::shared::MAILBOX_SLOT_BYTES;
use dotile_expr::{Expr, Predicate, Variance};
use dotile_ir::{Block, Error, Op, OpSpec, Result, Value, ops};
use dotile_layout::Thread;

/// A view takes two fields of a slot.
const FIELD_BYTES: u32 = MAILBOX_SLOT_BYTES / 2;

impl Lowering<'_> {
    /// Lowers a kernel's body, and then its partitions.
    pub(super) fn kernel_with_workers(&mut self, function: ops::Func, workers: &Workers) -> Result<()> {
        let (units, warp, default_warps) = (self.tensor_cores()?, self.emit.warp_id(), self.emit.info.warps);
        let [default, others] = self.split(warp, Predicate::Less, default_warps);
        self.emit.enter(default, false);
        self.emit.become_partition(0, warp, 0, default_warps);
        workers.registers.inspect(|shares| units.resize_registers(&mut self.emit, shares.at_launch, shares.default));
        self.forks = workers.ops.iter().map(|&(op, _)| op).collect();
        self.blocks(function.0.region(0), &mut |lowering, _| {
            lowering.post(workers.ops.len(), &[])?;
            lowering.emit.builder.create(OpSpec::new("llvm.return"));
            Ok(())
        })?;
        self.emit.leave();
        self.emit.enter(others, false);
        workers
            .registers
            .inspect(|shares| units.resize_registers(&mut self.emit, shares.at_launch, shares.while_waiting));
        self.dispatch(workers, warp)?;
        self.emit.leave();
        self.emit.info.warps = workers.warps;
        self.emit.info.options.maxnreg =
            workers.registers.map(|shares| shares.at_launch).or(self.emit.info.options.maxnreg);
        Ok(())
    }

    pub(super) fn warp_specialize(&mut self, op: ops::WarpSpecialize) -> Result<()> {
        let number = self.forks.iter().position(|&fork| fork == op);
        let number = number.ok_or_else(|| Error::unsupported("is outside a kernel"))?;
        let mut fields = vec![];
        for (slot, capture) in
            (1..).zip(op.captures()).filter(|&(_, capture)| !self.is_known_to_workers(capture)).collect::<Vec<_>>()
        {
            for (index, field) in (0..).zip(self.fields(capture)) {
                fields.push((self.mailbox(op.0, slot, index)?, field));
            }
        }
        self.post(number, &fields)?;
        self.execute_region(op.0)?;
        self.tensor_cores()?.meet_all_partitions(&mut self.emit);
        Ok(())
    }

    /// A cluster's barrier counts every warp, so the workers must pass it too.
    pub(super) fn call_workers_to_cluster_barrier(&mut self, for_mbarriers: bool) -> Result<()> {
        if self.forks.is_empty() { Ok(()) } else { self.post(self.forks.len() + 1 + usize::from(for_mbarriers), &[]) }
    }

    /// Wakes the workers, with the number of the op that they are to run.
    fn post(&mut self, number: usize, fields: &[(Value, Value)]) -> Result<()> {
        let (pointer, number) = (self.mailbox(self.forks[0].0, 0, 0)?, self.emit.i32(number as i64));
        let is_first = self.emit.thread_bits_clear(Thread(self.emit.info.threads() - 1));
        let fields = fields.iter().copied().chain([(pointer, number)]);
        self.emit.only_if(is_first, |emit| fields.for_each(|(pointer, field)| emit.store_field(pointer, field)));
        self.tensor_cores()?.meet_all_partitions(&mut self.emit);
        Ok(())
    }

    fn dispatch(&mut self, workers: &Workers, warp: Expr) -> Result<()> {
        let (waiting, word) = (self.emit.new_block(&[]), self.emit.context.int_type(32));
        self.emit.branch(waiting, &[]);
        self.emit.continue_in(waiting);
        self.tensor_cores()?.meet_all_partitions(&mut self.emit);
        let (pointer, first_lane) = (self.mailbox(self.forks[0].0, 0, 0)?, self.emit.exprs.constant(32, 0));
        let posted = self.emit.load(pointer, word, MemoryFlags::default());
        // The code generator must be able to see that a warp does not diverge here.
        let posted = self.emit.isa.read_lane(&mut self.emit, posted, first_lane);
        let posted = self.emit.expr(ThreadValue::Value(posted), word);
        for (number, (op, assignments)) in (0..).zip(&workers.ops) {
            let [chosen, next] = self.split(posted, Predicate::Equal, number);
            self.emit.enter(chosen, false);
            for (index, assignment) in (1..).zip(assignments) {
                let end = assignment.first + assignment.warps;
                let sides = (end < workers.warps).then(|| self.split(warp, Predicate::Less, end));
                sides.inspect(|&[own, _]| self.emit.enter(own, false));
                self.work(workers, *op, (index, assignment), warp)?;
                self.emit.branch(waiting, &[]);
                if let Some([_, others]) = sides {
                    self.emit.leave();
                    self.emit.continue_in(others);
                }
            }
            self.emit.leave();
            self.emit.continue_in(next);
        }
        let has_cluster = self.emit.info.cluster > 1;
        for (number, for_mbarriers) in (workers.ops.len() as u32 + 1..).zip([false, true]).filter(|_| has_cluster) {
            let (units, [chosen, next]) = (self.tensor_cores()?, self.split(posted, Predicate::Equal, number));
            self.emit.continue_in(chosen);
            units.arrive_at_cluster(&mut self.emit, for_mbarriers);
            units.wait_for_cluster(&mut self.emit);
            self.emit.branch(waiting, &[]);
            self.emit.continue_in(next);
        }
        self.emit.builder.create(OpSpec::new("llvm.return"));
        Ok(())
    }

    fn work(
        &mut self,
        workers: &Workers,
        op: ops::WarpSpecialize,
        (index, assignment): (u32, &Assignment),
        warp: Expr,
    ) -> Result<()> {
        let (units, at_rest) =
            (self.tensor_cores()?, workers.registers.map_or(assignment.registers, |shares| shares.while_waiting));
        units.resize_registers(&mut self.emit, at_rest, assignment.registers);
        // An op in a block that nothing reaches has no captures.
        let is_reached = op.captures().iter().all(|capture| self.lowered.contains_key(capture));
        if let Some(partition) = assignment.partition.filter(|_| is_reached) {
            self.emit.become_partition(index, warp, assignment.first, assignment.warps);
            let arguments = partition.region.first_block().into_iter().flat_map(Block::arguments);
            for ((slot, capture), argument) in (1..).zip(op.captures()).zip(arguments) {
                self.take_capture(op.0, slot, capture, argument)?;
            }
            let end = self.emit.new_block(&[]);
            self.blocks(partition.region, &mut |lowering, _| {
                lowering.emit.branch(end, &[]);
                Ok(())
            })?;
            self.emit.continue_in(end);
        }
        units.resize_registers(&mut self.emit, assignment.registers, at_rest);
        units.meet_all_partitions(&mut self.emit);
        Ok(())
    }

    fn take_capture(&mut self, op: Op, slot: u32, capture: Value, argument: Value) -> Result<()> {
        if self.is_known_to_workers(capture) {
            self.lowered.insert(argument, self.lowered[&capture].clone());
            return Ok(());
        }
        let mut fields = vec![];
        for (index, ty) in (0..).zip(self.field_types(capture.ty())?) {
            let pointer = self.mailbox(op, slot, index)?;
            fields.push(self.emit.load_field(pointer, ty));
        }
        self.receive(argument, &fields)
    }

    fn is_known_to_workers(&self, capture: Value) -> bool {
        let is_known = |expr: Expr| self.emit.exprs.facts(expr).variance == Variance::default();
        match &self.lowered[&capture] {
            Lowered::View(view) => is_known(view.base) && is_known(view.origin),
            Lowered::Registers(all) => {
                all.iter().all(|one| matches!(*one, ThreadValue::Integer(expr) if is_known(expr)))
            }
        }
    }

    fn mailbox(&mut self, op: Op, slot: u32, field: u32) -> Result<Value> {
        let start = self.allocated(op)?.base;
        let address = self.emit.exprs.add_constant(start, (slot * MAILBOX_SLOT_BYTES + field * FIELD_BYTES).into());
        Ok(self.emit.address(address))
    }

    /// Branches to two new blocks: the first if the comparison holds.
    fn split(&mut self, value: Expr, predicate: Predicate, bound: u32) -> [Block; 2] {
        let (sides, bound) = ([(); 2].map(|()| self.emit.new_block(&[])), self.emit.exprs.constant(32, bound.into()));
        let holds = self.emit.exprs.compare(predicate, value, bound);
        self.emit.branch_if(holds, (sides[0], &[]), (sides[1], &[]));
        sides
    }
}
