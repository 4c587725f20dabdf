//! Chooses the lowering of each op.

use super::floats::BeyondOrNan;
use super::{Lowering, integers, register_count};
use dotile_ir::prelude::*;
use dotile_ir::{
    Block, Error, Fp4Upcast, GlobalAccess, GlobalAccessKind, Kind, Op, Result, TensorCopy, UnitAccess, Value, ops,
};

impl Lowering<'_> {
    /// Lowers all but the terminator.
    pub(super) fn body(&mut self, block: Block) -> Result<()> {
        let terminator = block.terminator();
        for op in block.ops().take_while(|&op| Some(op) != terminator) {
            self.fix_up_before(op)?;
            self.emit.builder.loc = op.loc();
            self.emit.steps_in_block = self.emit.isa.splits_into_blocks(op).then_some(0);
            self.op(op)
                .and_then(|()| op.results().try_for_each(|result| self.check_multiple(result)))
                .map_err(|error| error.at(op))?;
        }
        self.emit.steps_in_block = None;
        self.fix_up()?;
        self.emit.builder.loc = terminator.map_or(self.emit.builder.loc, Op::loc);
        Ok(())
    }

    pub(super) fn op(&mut self, op: Op) -> Result<()> {
        use Kind::*;
        match op.kind() {
            kind if kind.needs_async_units() && !self.emit.info.target.features.async_units => {
                Err(Error::unsupported(format!("needs the asynchronous units that {} lacks", self.emit.info.target)))
            }
            Constant | Poison => self.constant(op),
            MakeRange => self.make_range(ops::MakeRange(op)),
            Splat | Unsplat | Broadcast | ExpandDims | Trans | Reshape | InThreadTranspose | ExtractSlice => {
                self.rearrange(ops::Movement(op))
            }
            Split | Join | Cat | Concat => self.regroup(ops::Movement(op)),
            Unpack => self.unpack_tensor(ops::Unpack(op)),
            Pack => self.pack_tensor(ops::Pack(op)),
            ProgramId | NumPrograms | WorkItemId | WarpId => self.grid_query(op),
            OrI if let Some(test) = BeyondOrNan::of(op) => self.beyond_or_nan(ops::Binary(op), &test),
            Select
                if let Some(test) =
                    BeyondOrNan::choosing(ops::Select(op), self.emit.info.target, self.alignment.ranges()) =>
            {
                self.extreme(ops::Select(op), &test)
            }
            Select => self.select(ops::Select(op)),
            For => self.for_loop(ops::For(op)),
            If => self.if_else(ops::If(op)),
            While => self.while_loop(ops::While(op)),
            ExecuteRegion => self.execute_region(op),
            Reduce => self.reduce(ops::Combining(op)),
            Scan => self.scan(ops::Combining(op)),
            Gather => self.gather(ops::Gather(op)),
            Histogram => self.histogram(ops::Histogram(op)),
            LocalAlloc => self.local_alloc(ops::LocalAlloc(op)),
            LocalLoad => self.local_load(ops::LocalLoad(op)),
            LocalStore => self.write_view(ops::LocalStore(op).src(), ops::LocalStore(op).dst()),
            LocalDealloc => Ok(()),
            Assume => self.assume(ops::Assume(op)),
            ConvertLayout => self.convert_layout(ops::ConvertLayout(op)),
            AsyncCommit | AsyncWait | AsyncCountWait => self.async_group(op),
            Assert => self.assert(ops::Assert(op)),
            Print => self.print(ops::Print(op)),
            Issue => self.issue(ops::Issue(op)),
            GroupDot => self.group_dot(ops::GroupDot(op)),
            GroupDotWait => self.group_dot_wait(ops::GroupDotWait(op)),
            ProxyFence => self.tensor_cores().map(|units| units.proxy_fence(&mut self.emit)),
            TensorStoreWait => self.tensor_store_wait(ops::TensorStoreWait(op)),
            TensorMapCreate => self.create_tensor_map(ops::TensorMapCreate(op)),
            TensorMapAcquire => self.acquire_tensor_map(ops::TensorMapAcquire(op)),
            Reblock => {
                self.lowered.insert(op.result(0), self.lowered[&op.operand(0)].clone());
                Ok(())
            }
            AsDescriptor => {
                let address = self.expr(ops::AsDescriptor(op).map());
                self.define_exprs(op.result(0), [address]);
                Ok(())
            }
            ClusterBarrier | ClusterArrive | ClusterWait => self.cluster_barrier(op),
            ClusterExchange => self.cluster_exchange(ops::ClusterExchange(op)),
            InitFence => Ok(()),
            GlobalScratch => self.global_scratch(ops::GlobalScratch(op)),
            WarpSpecialize => self.warp_specialize(ops::WarpSpecialize(op)),
            InlineAsm if self.known_assembly(ops::InlineAsm(op)).is_some() => Ok(()),
            InlineAsm | GridWait | LaunchDependents
                if self.emit.isa.control_dependent_launch(&mut self.emit, op).is_some() =>
            {
                Ok(())
            }
            GridWait | LaunchDependents => {
                Err(Error::unsupported(format!("controls a dependent launch, which {} lacks", self.emit.info.target)))
            }
            InlineAsm => self.inline_assembly(ops::InlineAsm(op)),
            MapElementwise => self.map_elementwise(ops::MapElementwise(op)),
            AtomicPoll => self.atomic_poll(ops::AtomicPoll(op)),
            PackedLocalLoad => self.packed_local_load(ops::PackedLocalLoad(op)),
            ScaledUpcastFp8 => self.scaled_upcast_fp8(ops::ScaledUpcastFp8(op)),
            _ if let Some(upcast) = Fp4Upcast::of(op) => self.upcast_fp4(upcast),
            Call => Err(Error::unsupported("is still a call; run --inline-calls first")),
            MakeDescriptor | DescriptorLoad | DescriptorStore | DescriptorReduce => {
                Err(Error::unsupported("has no buffer yet; run --lower-descriptors first"))
            }
            kind if kind.is_dot() => Err(Error::unsupported(
                "is still a dot; run --lower-dot-to-mfma, --lower-dot-to-wmma, --lower-dot-to-mma and --lower-dot-to-fma first",
            )),
            kind if kind.is_barrier() || kind.is_schedule_hint() => self.synchronize(op),
            kind if kind.is_memdesc_view() => self.view_of_view(ops::MemDescView(op)),
            kind if integers::is_integer_op(kind) => self.integer_op(op),
            kind if kind.is_elementwise() => self.float_op(op),
            _ if let Some(access) = GlobalAccess::of(op) => match access.kind {
                GlobalAccessKind::Load => self.load(access),
                GlobalAccessKind::Store => self.store(access),
                GlobalAccessKind::Copy => self.async_copy(access),
                GlobalAccessKind::Atomic(atomic) => self.atomic(access, atomic),
            },
            _ if let Some(copy) = TensorCopy::of(op) => self.tensor_copy(op, &copy),
            _ if let [access] = UnitAccess::of(op)[..] => self.mbarrier(op, access.view),
            _ if op.is_llvm() && op.region_count() == 0 => self.pass_through(op),
            _ => Err(Error::unsupported("is not an op that Dotile lowers")),
        }
    }

    /// An op of the LLVM dialect, such as a dot pass leaves, on scalars and vectors.
    fn pass_through(&mut self, op: Op) -> Result<()> {
        let is_plain = |value: Value| !value.ty().is_tensor() && value.ty().element().as_scalar().is_some();
        if !op.operands().chain(op.results()).all(is_plain) {
            return Err(Error::unsupported("takes or returns something other than numbers and vectors of them"));
        }
        let results: Vec<Value> = if op.name() == "llvm.bitcast" {
            let source = op.operand(0);
            vec![self.emit.packed(&self.registers(source), self.type_of(source), op.result(0).ty())]
        } else {
            let operands: Vec<Value> =
                op.operands().map(|v| self.emit.vector(&self.registers(v), self.type_of(v))).collect();
            let copy = self.emit.builder.copy(op);
            self.emit.builder.set_operands(copy, &operands);
            copy.results().collect()
        };
        for (old, new) in op.results().zip(results) {
            let registers = self.emit.unpacked(new, self.type_of(old), register_count(old.ty())?);
            self.define(old, registers);
        }
        Ok(())
    }
}
