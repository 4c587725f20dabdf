//! Copies from global to shared memory that stay in flight until a wait.
//!
//! A copy that no instruction can make goes through registers at once, which is always right.

use super::Lowering;
use crate::analysis::Alignment;
use crate::emit::Need;
use crate::global_plan::GlobalOp;
use crate::shared_plan::origin_bits;
use dotile_expr::{BinaryOp, Expr, Node};
use dotile_ir::{Kind, Op, Result, Type, ops};
use dotile_layout::{SharedAccess, Span, apply};
use dotile_target::Target;

/// The most that `s_waitcnt vmcnt` can leave in flight.
const MAX_VMCNT: u32 = 63;

/// The fewest direct copies in any committed group, so that a wait can count instructions instead of groups.
pub(super) fn copies_per_group(lowering: &mut Lowering, function: Op) -> Result<u32> {
    if !lowering.emit.info.target.is_amd() {
        return Ok(0);
    }
    let (mut fewest, mut open) = (MAX_VMCNT, (None, 0));
    for op in function.walk() {
        if open.0 != op.block() {
            open = (op.block(), 0);
        }
        match op.kind() {
            Kind::AsyncCopy | Kind::BufferLoadToLocal => {
                let count = direct_plan(op, lowering.alignment, lowering.emit.info.target)
                    .map_err(|error| error.at(op))?
                    .map_or(0, |plan| plan.accesses().len() as u32);
                lowering.emit.needs.extend((count > 0).then_some(Need::DirectCopies));
                open.1 += count;
            }
            Kind::AsyncCommit => fewest = fewest.min(std::mem::take(&mut open.1)),
            _ => {}
        }
    }
    Ok(fewest)
}

pub(crate) fn copied_type(access: &GlobalOp) -> Type {
    let element = access.base.unwrap_or(access.addresses).ty().element();
    access.addresses.ty().with_element(element.pointee().unwrap_or(element))
}

/// The accesses of a copy that is contiguous on both sides, in a size that the target has an instruction for.
pub(crate) fn direct_plan(op: Op, alignment: &Alignment, target: Target) -> Result<Option<SharedAccess>> {
    let access = GlobalOp::new(op);
    let (view, tensor) = (access.destination.unwrap_or(access.addresses).ty(), copied_type(&access));
    let (bytes, layout, buffer) = (tensor.element_bytes(), tensor.layout()?, view.shared_layout()?);
    if access.other.is_some_and(|other| !other.is_constant_zero()) {
        return Ok(None);
    }
    let sizes: &[u32] = match target {
        Target::Sm90 => &[16, 8, 4],
        Target::Gfx950 => &[16, 4],
        _ => &[4],
    };
    for &size in sizes.iter().filter(|&&size| size >= bytes) {
        let plan = buffer.access(&layout, size / bytes, origin_bits(view)?);
        let mut in_memory = access.plan(alignment, size)?.groups;
        in_memory.sort_unstable();
        let agrees = plan
            .accesses()
            .iter()
            .all(|(_, group)| group.len() as u32 * bytes == size && in_memory.binary_search(group).is_ok());
        // An AMD wave fills one unbroken stretch, with no two lanes on the same bytes.
        let stretch = 64 * plan.width() as u32;
        let fills = || {
            let lanes = &plan.thread[..6];
            let unbroken = buffer.padding.iter().all(|pair| pair.interval >= stretch);
            unbroken
                && lanes.iter().all(|&offset| offset < stretch)
                && Span::of(lanes).rank() == 6
                && origin_bits(view).is_ok_and(|bits| bits % stretch == 0)
        };
        if agrees && (!target.is_amd() || fills()) {
            return Ok(Some(plan));
        }
    }
    Ok(None)
}

impl Lowering<'_> {
    pub(super) fn async_copy(&mut self, op: Op) -> Result<()> {
        let access = GlobalOp::new(op);
        let (destination, tensor) = (access.destination.unwrap_or(access.addresses), copied_type(&access));
        self.define(op.result(0), []);
        let Some(plan) = direct_plan(op, self.alignment, self.emit.info.target)? else {
            let registers = self.read_global(&access, tensor)?;
            return self.write_registers(&registers, tensor, destination);
        };
        if self.emit.info.target.is_amd() {
            self.copy_by_wave(&access, &plan)
        } else {
            self.copy_by_thread(&access, &plan)
        }
    }

    pub(super) fn async_group(&mut self, op: Op) -> Result<()> {
        self.define(op.result(0), []);
        let left = ops::AsyncWait::of(op).map(|wait| wait.num().clamp(0, MAX_VMCNT.into()) as u32);
        // `amdg.async_wait` counts Triton's instructions, so only a wait for all is sure to cover it.
        let left = left.or((op.kind() == Kind::AsyncCountWait).then_some(0));
        match (self.emit.info.target.is_amd(), left) {
            (false, None) => self.emit.call_void("llvm.nvvm.cp.async.commit.group", &[]),
            (false, Some(groups)) => {
                let groups = self.emit.i32(groups.into());
                self.emit.call_void("llvm.nvvm.cp.async.wait.group", &[groups]);
            }
            (true, Some(groups)) if self.emit.needs.contains(&Need::DirectCopies) => {
                // vmcnt is split over bits 0-3 and 14-15; the other counters stay at their greatest.
                let count = i64::from((groups * self.copies_per_group).min(MAX_VMCNT));
                let counters = self.emit.i32(0x0F70 | count & 15 | count >> 4 << 14);
                self.emit.call_void("llvm.amdgcn.s.waitcnt", &[counters]);
            }
            (true, _) => {}
        }
        Ok(())
    }

    /// NVIDIA's `cp.async`, which fills with zeros what it does not read.
    fn copy_by_thread(&mut self, access: &GlobalOp, plan: &SharedAccess) -> Result<()> {
        let destination = access.destination.unwrap_or(access.addresses);
        let (places, buffer, bytes) =
            (self.places(access)?, destination.ty().shared_layout()?, destination.ty().element_bytes());
        let addresses = self.addresses(self.view(destination), &plan.thread, bytes, &buffer.padding);
        let size = bytes * plan.width() as u32;
        let intrinsic = format!("llvm.nvvm.cp.async.{}.shared.global.{size}", if size == 16 { "cg" } else { "ca" });
        for (offset, group) in plan.accesses() {
            let (to, mask) = (self.address_at(&addresses, offset), places.masks[group[0]]);
            let pointers = [self.emit.address(to), self.emit.address(places.addresses[group[0]])];
            if self.emit.exprs.as_constant(mask) == Some(-1) {
                self.emit.call_void(&intrinsic, &pointers);
                continue;
            }
            let (all, none) = (self.emit.exprs.constant(32, size.into()), self.emit.exprs.constant(32, 0));
            let read = self.emit.exprs.select(mask, all, none);
            let operands = [pointers[0], pointers[1], self.emit.integer(read)];
            self.emit.call_void(&format!("{intrinsic}.s"), &operands);
        }
        Ok(())
    }

    /// AMD's loads into LDS, where lane `l` writes at the wave's address plus `l` times the size. A swizzle is applied
    /// to the source instead: each lane fetches what the lane that owns its place would have.
    fn copy_by_wave(&mut self, access: &GlobalOp, plan: &SharedAccess) -> Result<()> {
        let destination = access.destination.unwrap_or(access.addresses);
        let (places, buffer, bytes) =
            (self.places(access)?, destination.ty().shared_layout()?, destination.ty().element_bytes());
        let width = plan.width() as u32;
        let (stretch, lanes) = (64 * width - 1, Span::of(&plan.thread[..6]));
        let owner_of = |offset: u32| lanes.solve(offset & stretch).unwrap_or(0) as u32;
        let warps = plan.thread[6..].iter().enumerate().map(|(bit, &offset)| owner_of(offset) | 64 << bit);
        let owners: Vec<u32> = (0..6).map(|bit| owner_of(width << bit)).chain(warps).collect();
        let is_identity = owners.iter().enumerate().all(|(bit, &owner)| owner == 1 << bit);
        let owner = if is_identity { self.emit.thread_id() } else { self.emit.thread_term(&owners) };
        let starts: Vec<u32> = plan.thread.iter().map(|offset| offset & !stretch).collect();
        let addresses = self.addresses(self.view(destination), &starts, bytes, &buffer.padding);
        for (offset, group) in plan.accesses() {
            debug_assert_eq!(apply(&plan.thread, owner_of(offset)), offset & stretch);
            let owner = self.emit.exprs.with_constant(BinaryOp::Xor, owner, owner_of(offset).into());
            let [address, mask] = [&places.addresses, &places.masks].map(|all| self.as_seen_by(owner, all[group[0]]));
            let to = self.address_at(&addresses, offset & !stretch);
            let to = self.emit.wave_uniform(to);
            let [to, size, zero] = [self.emit.address(to), self.emit.i32((width * bytes).into()), self.emit.i32(0)];
            let cache = self.cache_bits(access);
            if let Some(buffer) = places.buffer {
                let [resource, offset, scalar] = self.buffer_operands(buffer, address, mask);
                self.emit.call_void(
                    "llvm.amdgcn.raw.ptr.buffer.load.lds",
                    &[resource, to, size, offset, scalar, zero, cache],
                );
            } else {
                let from = self.pointer_or_zeros(address, mask);
                self.emit.call_void("llvm.amdgcn.global.load.lds", &[from, to, size, zero, cache]);
            }
        }
        Ok(())
    }

    /// The value that `expr` has in the thread `other` of this wave.
    fn as_seen_by(&mut self, other: Expr, expr: Expr) -> Expr {
        let thread = self.emit.thread_id();
        if other == thread {
            return expr;
        }
        let exprs = &mut self.emit.exprs;
        let is_opaque = |&part: &Expr| {
            part != thread && matches!(exprs.node(part), Node::Symbol(_)) && exprs.facts(part).variance.per_thread
        };
        if !exprs.reachable(expr).iter().any(is_opaque) {
            return exprs.substitute(expr, |part| (part == thread).then_some(other));
        }
        let (lane, ty) = (exprs.with_constant(BinaryOp::And, other, 63), self.emit.context.int_type(exprs.bits(expr)));
        let moved = self.emit.shuffle(&[crate::emit::Register::Integer(expr)], ty, lane);
        self.emit.expr(moved[0], ty)
    }
}
