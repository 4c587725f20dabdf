//! Bulk copies, tensor maps and mbarriers. Where one thread acts for its whole partition, it is in the first warp.

use super::Lowering;
use crate::emit::{Emitter, Requirement};
use crate::tensor_cores::{BulkCopy, BulkDirection, MbarrierAction};
use dotile_expr::{BinaryOp, Expr, Predicate};
use dotile_ir::attributes::BY_WARP;
use dotile_ir::prelude::*;
use dotile_ir::{Descriptor, Error, Kind, Op, Result, TensorCopy, Value, ops};
use dotile_layout::{Offset, Thread};
use rustc_hash::FxHashMap;

impl Lowering<'_> {
    pub(super) fn mbarrier(&mut self, op: Op, barrier: Value) -> Result<()> {
        use MbarrierAction::*;
        let (wait, arrive, expect) = (ops::WaitBarrier(op), ops::ArriveBarrier(op), ops::BarrierExpect(op));
        let (action, condition) = match op.kind() {
            Kind::InitBarrier if self.emit.info.target.features.async_units => {
                return self.make_mbarrier(ops::InitBarrier(op), barrier);
            }
            Kind::InitBarrier => (Init { count: ops::InitBarrier(op).count() }, None),
            Kind::InvalBarrier => (Invalidate, None),
            Kind::BarrierExpect => (Expect { bytes: expect.size() }, Some(expect.pred())),
            Kind::ArriveBarrier => (Arrive { count: arrive.count() }, arrive.pred()),
            Kind::CopyArrive => (ArriveAfterCopies { is_counted: ops::CopyArrive(op).no_increment() }, None),
            _ => (Wait { parity: self.fields(wait.phase())[0] }, wait.pred()),
        };
        let is_by_warp = matches!(action, Arrive { .. }) && BY_WARP.is_on(op);
        if is_by_warp {
            self.emit.isa.warp_barrier(&mut self.emit);
        } else if matches!(action, Arrive { .. }) {
            self.emit.barrier();
        }
        let (units, peers) = (self.tensor_cores()?, self.peers(op)?.filter(|_| matches!(action, Arrive { .. })));
        // One lane signals each peer.
        let signalling = peers.map_or(0, |bits| (1 << bits.count_ones()) - 1);
        let takes_part = match action {
            Wait { .. } | ArriveAfterCopies { .. } => self.emit.exprs.boolean(true),

            _ if is_by_warp => self.emit.thread_bits_clear(Thread(self.emit.info.target.wave_size - 1 - signalling)),
            _ => self.emit.thread_bits_clear(Thread(self.emit.info.threads() - 1 - signalling)),
        };
        let (condition, barrier) = (self.both(takes_part, condition), self.start_of(barrier, Offset::ZERO)?);
        let (Arrive { count }, Some(peers)) = (action, peers) else {
            return units.mbarrier(&mut self.emit, action, barrier, condition);
        };
        let peer = self.peer_of_lane(peers);
        let address = units.peer_address(&mut self.emit, barrier, peer);
        units.mbarrier(&mut self.emit, ArriveAtPeer { count }, address, condition)
    }

    /// A run of these shares one branch. `ptxas` would give each its own, and a fence.
    fn make_mbarrier(&mut self, op: ops::InitBarrier, barrier: Value) -> Result<()> {
        let address = self.start_of(barrier, Offset::ZERO)?;
        self.new_mbarriers.push((address, op.count()));
        if op.0.next().is_some_and(|next| next.kind() == Kind::InitBarrier) {
            return Ok(());
        }
        let (units, all, leads, mut made) =
            (self.tensor_cores()?, std::mem::take(&mut self.new_mbarriers), self.is_leader()?, Ok(()));
        self.emit.only_if(leads, |emit| {
            let always = emit.exprs.boolean(true);
            made = all
                .into_iter()
                .try_for_each(|(address, count)| units.mbarrier(emit, MbarrierAction::Init { count }, address, always));
        });
        made
    }

    pub(super) fn tensor_copy(&mut self, op: Op, copy: &TensorCopy) -> Result<()> {
        let (units, load) = (self.tensor_cores()?, ops::TensorLoad::of(op));
        let direction = match (load, ops::TensorReduce::of(op)) {
            (Some(load), _) => BulkDirection::Load {
                barrier: self.start_of(load.barrier(), Offset::ZERO)?,
                receivers: self.peer_mask(op)?,
            },
            (_, Some(reduce)) => BulkDirection::Reduce(reduce.update()),
            _ => BulkDirection::Store,
        };
        let leads = self.is_leader()?;
        let (condition, map) = (self.both(leads, load.map(ops::TensorLoad::pred)), self.fields(copy.descriptor)[0]);
        for (corner, offset) in Descriptor::of(copy.descriptor.ty())?.boxes(copy.view.ty())? {
            let coordinate = |(&start, within): (&Value, u32)| {
                let start = self.expr(start);
                let sum = self.emit.exprs.add_constant(start, within.into());
                self.emit.integer(sum)
            };
            let coordinates = copy.coordinates.iter().zip(corner).rev().map(coordinate).collect();
            let buffer = self.start_of(copy.view, offset)?;
            units.start_bulk_copy(&mut self.emit, BulkCopy { direction, map, coordinates, buffer }, condition);
        }
        if load.is_none() {
            units.commit_bulk_stores(&mut self.emit);
        }
        Ok(())
    }

    pub(super) fn tensor_store_wait(&mut self, op: ops::TensorStoreWait) -> Result<()> {
        self.tensor_cores()?.wait_for_bulk_stores(&mut self.emit, op.pendings(), op.read_only());
        if !op.read_only() {
            self.emit.barrier();
        }
        Ok(())
    }

    pub(super) fn create_tensor_map(&mut self, op: ops::TensorMapCreate) -> Result<()> {
        let (units, scratch, is_first_warp) = (self.tensor_cores()?, self.allocated(op.0)?.base, self.is_first_warp());
        let operands: FxHashMap<Value, Value> = op.0.operands().map(|value| (value, self.fields(value)[0])).collect();
        self.emit.only_if(is_first_warp, |emit| units.write_tensor_map(emit, op, scratch, &|value| operands[&value]));
        Ok(())
    }

    pub(super) fn acquire_tensor_map(&mut self, op: ops::TensorMapAcquire) -> Result<()> {
        let (units, map, is_first_warp) = (self.tensor_cores()?, self.fields(op.map())[0], self.is_first_warp());
        self.emit.only_if(is_first_warp, |emit| units.acquire_tensor_map(emit, map));
        Ok(())
    }

    pub(super) fn global_scratch(&mut self, op: ops::GlobalScratch) -> Result<()> {
        let (start, scratch) = self.scratch.as_ref().ok_or_else(|| Error::unsupported("is outside a kernel"))?;
        let (start, bytes, offset, emit) = (*start, scratch.bytes, scratch.offsets[&op.0], &mut self.emit);
        let workgroup = (0..3).rev().fold(emit.exprs.constant(64, 0), |outer, axis| {
            let [id, size] = [emit.program_id(axis), emit.grid_size(axis)].map(|count| emit.exprs.cast(count, 64));
            let before = emit.exprs.mul(outer, size);
            emit.exprs.add(before, id)
        });
        let own = emit.exprs.scale(workgroup, bytes.into());
        let own = emit.exprs.add(start, own);
        let address = emit.exprs.add_constant(own, offset.into());
        self.define_exprs(op.result(), [address]);
        Ok(())
    }

    fn is_leader(&mut self) -> Result<Expr> {
        let (is_first_warp, is_elected) = (self.is_first_warp(), self.tensor_cores()?.elect(&mut self.emit));
        Ok(self.emit.exprs.binary(BinaryOp::And, is_first_warp, is_elected))
    }

    fn is_first_warp(&mut self) -> Expr {
        let (warp, zero) = (self.emit.warp_id(), self.emit.exprs.constant(32, 0));
        self.emit.exprs.compare(Predicate::Equal, warp, zero)
    }

    fn both(&mut self, first: Expr, second: Option<Value>) -> Expr {
        second
            .map(|second| self.expr(second))
            .map_or(first, |second| self.emit.exprs.binary(BinaryOp::And, first, second))
    }

    fn start_of(&mut self, view: Value, offset: Offset) -> Result<Value> {
        let buffer = view.ty().shared_layout()?;
        let addresses = self.addresses(self.view(view), &[], view.ty().element_bytes(), &buffer.padding);
        let address = self.address_at(&addresses, offset);
        Ok(self.emit.address(address))
    }
}

/// Follows stores that stand in for an asynchronous copy, after which Triton has written no fence.
pub(super) fn fence_for_units(emit: &mut Emitter) {
    if let Some(units) = emit.isa.tensor_cores().filter(|_| emit.requirements.contains(&Requirement::AsyncUnits)) {
        units.proxy_fence(emit);
    }
}
