//! What passes between the workgroups of a cluster.

use super::Lowering;
use crate::emit::ThreadValue;
use dotile_expr::{BinaryOp, Expr};
use dotile_ir::attributes::{FOR_MBARRIERS, PEERS};
use dotile_ir::prelude::*;
use dotile_ir::{Attr, Error, Kind, Op, Result, Value, ops, require};
use dotile_layout::apply;

impl Lowering<'_> {
    pub(super) fn cluster_barrier(&mut self, op: Op) -> Result<()> {
        if self.emit.info.cluster == 1 {
            self.emit.isa.barrier(&mut self.emit, true);
            return Ok(());
        }
        let (units, is_half) = (self.tensor_cores()?, matches!(op.kind(), Kind::ClusterArrive | Kind::ClusterWait));
        if is_half && !self.forks.is_empty() || op.ancestors().any(|outer| outer.kind() == Kind::WarpSpecialize) {
            return Err(Error::unsupported("needs all warps of the cluster, and some are in other partitions"));
        }
        // Calling the workers is a barrier of the workgroup, which the relaxed one of the cluster is not.
        let for_mbarriers = FOR_MBARRIERS.is_on(op) && !self.forks.is_empty();
        self.call_workers_to_cluster_barrier(for_mbarriers)?;
        if op.kind() != Kind::ClusterWait {
            units.arrive_at_cluster(&mut self.emit, for_mbarriers);
        }
        if op.kind() != Kind::ClusterArrive {
            units.wait_for_cluster(&mut self.emit);
        }
        Ok(())
    }

    pub(super) fn cluster_exchange(&mut self, op: ops::ClusterExchange) -> Result<()> {
        let (from, to, size) = (op.src().ty().layout()?, op.result().ty().layout()?, self.emit.info.cluster);
        let (sources, positions) = (op.sources(), i64::from(from.shape.elements()) * i64::from(size));
        require!(
            size > 1
                && sources.len() as u32 == to.shape.bits() + size.ilog2()
                && sources.iter().all(|source| (0..positions).contains(source)),
            "needs a source below {positions} for each bit of an element, and of a rank among {size} workgroups"
        );
        let sources: Vec<u32> = sources.into_iter().map(|source| source as u32).collect();
        let (of_elements, of_ranks) = sources.split_at(to.shape.bits() as usize);
        let (units, scratch, ty) = (self.tensor_cores()?, self.allocated(op.0)?, self.type_of(op.src()));
        self.publish_row_major(scratch, &self.registers(op.src()), &from, ty);
        self.cluster_barrier(op.0)?;
        let of_threads: Vec<u32> = to.thread().into_iter().map(|basis| apply(of_elements, basis)).collect();
        let (rank, of_thread) = (self.rank(), self.emit.thread_term(&of_threads));
        let (of_rank, stored) = (self.emit.linear_map(rank, of_ranks), self.emit.stored_type(ty));
        let (first, mut picked) = (self.emit.exprs.binary(BinaryOp::Xor, of_thread, of_rank), vec![]);
        for element in to.register_elements() {
            let exprs = &mut self.emit.exprs;
            let position = exprs.with_constant(BinaryOp::Xor, first, apply(of_elements, element).into());
            let peer = exprs.with_constant(BinaryOp::ShiftRightUnsigned, position, from.shape.bits().into());
            let index = exprs.with_constant(BinaryOp::And, position, i64::from(from.shape.elements()) - 1);
            let offset = exprs.scale(index, ty.element_bytes().into());
            let own = exprs.add(scratch.base, offset);
            let (own, peer) = (self.emit.address(own), self.emit.integer(peer));
            let address = units.peer_address(&mut self.emit, own, peer);
            let bits = units.read_peer(&mut self.emit, address, ty.element_bytes());
            picked.extend::<Vec<ThreadValue>>(self.emit.unpacked(bits, stored, 1));
        }
        let picked = self.emit.stored_as(&picked, ty);
        self.define(op.result(), picked);
        // No workgroup may reuse its scratch space, or end, while another reads it.
        self.cluster_barrier(op.0)
    }

    fn rank(&mut self) -> Expr {
        let workgroup = self.emit.program_id(0);
        self.emit.exprs.with_constant(BinaryOp::And, workgroup, i64::from(self.emit.info.cluster) - 1)
    }

    /// The bits in which the ranks of the workgroups that `op` acts on differ, if that is not only its own.
    pub(super) fn peers(&self, op: Op) -> Result<Option<u32>> {
        let (Some(bits), size) = (op.attr(PEERS).and_then(Attr::as_int), i64::from(self.emit.info.cluster)) else {
            return Ok(None);
        };
        require!((1..size).contains(&bits), "has {PEERS} = {bits}, in a cluster of {size}");
        Ok(Some(bits as u32))
    }

    fn first_peer(&mut self, bits: u32) -> Expr {
        let rank = self.rank();
        self.emit.exprs.with_constant(BinaryOp::And, rank, !i64::from(bits))
    }

    /// A rank for each lane, so that the first lanes name each peer once.
    pub(super) fn peer_of_lane(&mut self, bits: u32) -> Value {
        let bases = Vec::from_iter((0..u32::BITS).map(|bit| 1 << bit).filter(|bit| bits & bit != 0));
        let (first, own) = (self.first_peer(bits), self.emit.thread_term(&bases));
        let peer = self.emit.exprs.add(first, own);
        self.emit.integer(peer)
    }

    /// A bit for each peer.
    pub(super) fn peer_mask(&mut self, op: Op) -> Result<Option<Value>> {
        let Some(bits) = self.peers(op)? else { return Ok(None) };
        let pattern = (0..=bits).filter(|own| own & !bits == 0).map(|own| 1 << own).sum();
        let (first, exprs) = (self.first_peer(bits), &mut self.emit.exprs);
        let pattern = exprs.constant(32, pattern);
        let mask = exprs.binary(BinaryOp::ShiftLeft, pattern, first);
        let mask = exprs.cast(mask, 16);
        Ok(Some(self.emit.integer(mask)))
    }
}
