//! The pass, and what it does to each kind of op.

use super::shares::Shares;
use super::synchronize;
use dotile_ir::attributes::{MULTICAST, PEERS, hints, module};
use dotile_ir::ops::{self, GridAxis};
use dotile_ir::prelude::*;
use dotile_ir::{
    Attr, Error, GlobalAccess, GlobalAccessKind, Kind, ModuleInfo, Op, PassInfo, PassOptions, Result, TensorCopy,
    Value, require,
};

pub static SPLIT_CLUSTERS: PassInfo = PassInfo {
    name: "split-clusters",
    summary: "Turn a program for ttg.num-ctas workgroups into a program for each of them",
    options: &[],
    run,
};

fn run(root: Op, options: &PassOptions) -> Result<()> {
    let Some(size) = root.attr(module::NUM_CTAS).and_then(Attr::as_int).filter(|&size| size != 1) else {
        return Ok(());
    };
    let mut builder = dotile_ir::Builder::before(root);
    builder.set_attr(root, module::NUM_CTAS, root.context().i32(1));
    builder.set_attr(root, module::CLUSTER_SIZE, root.context().i32(size));
    let (all, size) = (root.walk(), ModuleInfo::of(root, options)?.cluster);
    let common_mbarriers = synchronize::common_mbarriers(root)?;
    let mut shares = Shares::retype(root, size)?;
    for op in all {
        shares.builder.loc = op.loc();
        shares.split(op).map_err(|error| error.at(op))?;
    }
    synchronize::order_workgroups(&mut shares, root, &common_mbarriers);
    require!(root.verify(), "the program of one workgroup is invalid");
    Ok(())
}

impl Shares {
    fn split(&mut self, op: Op) -> Result<()> {
        // A hint about runs of elements may not hold for a run that has been cut.
        if op.results().any(|result| self.is_divided(result)) {
            hints::ALL.into_iter().for_each(|name| self.builder.remove_attr(op, name));
        }
        match op.kind() {
            Kind::Constant => return self.constant(ops::Constant(op)),
            Kind::MakeRange => self.range(ops::MakeRange(op)),
            Kind::ProgramId if ops::ProgramId(op).axis() == GridAxis::X => self.count_clusters(op),
            Kind::NumPrograms if ops::NumPrograms(op).axis() == GridAxis::X => self.count_clusters(op),
            Kind::ConvertLayout => self.conversion(ops::ConvertLayout(op)),
            Kind::Reduce => self.reduction(ops::Combining(op)),
            _ if let Some(copy) = TensorCopy::of(op) => return self.tensor_copy(op, &copy),
            _ => self.align(op)?,
        }
        Ok(())
    }

    fn constant(&mut self, op: ops::Constant) -> Result<()> {
        if let Some(value) = op.value().filter(|_| op.result().ty().is_tensor()) {
            let element = value.splat_value().ok_or_else(|| Error::unsupported("has several values, in a cluster"))?;
            self.builder.set_attr(op.0, ops::Constant::VALUE, element.splat(op.result().ty()));
        }
        Ok(())
    }

    fn tensor_copy(&mut self, op: Op, copy: &TensorCopy) -> Result<()> {
        let (Some(block), Some(view)) = (self.of(copy.descriptor), self.of(copy.view)) else { return Ok(()) };
        require!(block.bases == view.bases, "has a descriptor and a buffer that are spread differently");
        for (dim, (operand, &start)) in (1..).zip(&copy.coordinates).enumerate().take(block.whole.rank()) {
            self.builder.set_before(op);
            let offset = self.corner(&block, dim);
            let moved = self.builder.value(ops::Binary::add(start, offset));
            self.builder.set_operand(op, operand, moved);
        }
        let copies = block.copy_bits();
        if op.kind() != Kind::TensorLoad {
            self.only_in_first(op, copies);
        } else if MULTICAST.is_on(op) && copies != 0 {
            self.builder.set_attr(op, PEERS, op.context().i32(copies.into()));
            self.only_in_first(op, copies);
        }
        MULTICAST.remove_from(op, &mut self.builder);
        Ok(())
    }

    /// Gives each operand the share that the op needs there, and each result the share that its users expect.
    fn align(&mut self, op: Op) -> Result<()> {
        let spread_values =
            |values: Vec<Value>| -> Vec<Value> { values.into_iter().filter(|&v| self.of(v).is_some()).collect() };
        let (operands, results) = (spread_values(op.operands().collect()), spread_values(op.results().collect()));
        let all = [&operands[..], &results].concat();
        let buffer = all.iter().copied().find(|value| value.ty().as_memdesc().is_some());
        let (kind, access) = (op.kind(), GlobalAccess::of(op));
        let Some(mut leader) = buffer.or(all.last().copied()).and_then(|value| self.of(value)) else {
            access.into_iter().for_each(|access| self.access_once(access, self.size - 1));
            return Ok(());
        };
        let without = |spread: &dotile_ir::Spread, dim: usize| -> Vec<Vec<u32>> {
            spread.bases.iter().map(|&basis| spread.whole.coordinates(basis & !spread.whole.mask(dim))).collect()
        };
        let mut steps: Vec<Vec<u32>> = leader.bases.iter().map(|&basis| leader.whole.coordinates(basis)).collect();
        match kind {
            Kind::ExpandDims | Kind::Reshape | Kind::MemDescReshape | Kind::MemDescIndex => {
                return all.iter().try_for_each(|&value| self.give(op, value, leader.bases.clone()));
            }
            Kind::Trans | Kind::MemDescTrans if let ([source], [result]) = (&operands[..], &results[..]) => {
                let (order, from) =
                    (op.attr(ops::Trans::ORDER).and_then(Attr::as_ints).unwrap_or_default(), self.of(*source));
                let moved = |step: Vec<u32>| order.iter().filter_map(|&dim| step.get(dim as usize).copied()).collect();
                let from = from.unwrap_or(leader);
                let steps: Vec<Vec<u32>> =
                    from.bases.iter().map(|&basis| moved(from.whole.coordinates(basis))).collect();
                return self.give_steps(op, *result, &steps);
            }
            _ if kind.multiplies_matrices() && operands.len() > 2 => {
                leader = self.of(op.result(0)).unwrap_or(leader);
                let rank = leader.whole.rank();
                require!(rank >= 2, "needs a result of rank 2 or more");
                self.give_steps(op, op.operand(0), &without(&leader, rank - 1))?;
                return self.give_steps(op, op.operand(1), &without(&leader, rank - 2));
            }
            Kind::Scan => steps = without(&leader, ops::Combining(op).axis() as usize),
            Kind::Gather => {
                self.give_steps(op, op.operand(0), &without(&leader, ops::Gather(op).axis() as usize))?;
                return self.give_steps(op, op.operand(1), &steps);
            }
            Kind::Histogram | Kind::Cat | Kind::ExtractSlice | Kind::Concat | Kind::Unpack | Kind::Pack => {
                steps.iter_mut().for_each(Vec::clear);
            }
            Kind::Join | Kind::Split => {
                let pair =
                    self.of(if kind == Kind::Join { op.result(0) } else { op.operand(0) }).unwrap_or(leader.clone());
                steps = without(&pair, pair.whole.rank() - 1);
            }
            Kind::Broadcast | Kind::LocalAlloc | Kind::LocalLoad | Kind::LocalStore => {}
            _ if kind.is_elementwise() || kind == Kind::InlineAsm || access.is_some() => {}
            _ => return Ok(()),
        }
        all.iter().try_for_each(|&value| self.give_steps(op, value, &steps))?;
        GlobalAccess::of(op).into_iter().for_each(|access| self.access_once(access, leader.copy_bits()));
        Ok(())
    }

    /// Of the workgroups that hold copies, only the first writes. It tells the others what an atomic has found.
    fn access_once(&mut self, access: GlobalAccess, copies: u32) {
        if matches!(access.kind, GlobalAccessKind::Load | GlobalAccessKind::Copy) {
            return;
        }
        let (atomic, spread) = (access.atomic(), access.result().and_then(|found| self.of(found)));
        let done = self.only_in_first(access.op, copies);
        if atomic.is_some_and(|atomic| atomic.releases()) {
            self.builder.set_before(done).create(ops::ClusterBarrier::spec());
        }
        self.builder.set_after(done);
        if let Some(found) = done.results().find(|found| !found.is_unused() && copies != 0) {
            self.replace_with(found, |shares| shares.of_first(found, spread));
        } else if atomic.is_some_and(|atomic| atomic.acquires()) {
            self.builder.create(ops::ClusterBarrier::spec());
        }
    }
}
