//! Copies from global to shared memory that stay in flight until a wait.
//!
//! A copy that no instruction can make goes through registers at once, which is always right.

use super::Lowering;
use super::strays::{Mend, Vector};
use crate::analysis::Alignment;
use crate::emit::{Need, Place};
use crate::global_plan::{Cache, GlobalOp};
use crate::shared_plan::origin_bits;
use dotile_expr::{BinaryOp, Expr, Node};
use dotile_ir::{Kind, Op, Result, Type, ops};
use dotile_layout::{SharedAccess, Span, apply};
use dotile_target::Target;
use rustc_hash::FxHashMap;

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
            let (registers, vectors) = self.read_vectors(&access, tensor)?;
            let registers = self.mended(registers, access, vectors)?;
            return self.write_registers(&registers, tensor, destination);
        };
        let size = tensor.element_bytes() * plan.width() as u32;
        let mut by_group: FxHashMap<_, _> =
            self.vectors(&access, size)?.into_iter().map(|vector| (vector.group[0], vector)).collect();
        let copies =
            plan.accesses().into_iter().filter_map(|(offset, group)| Some((offset, by_group.remove(&group[0])?)));
        let (offsets, vectors): (Vec<u32>, Vec<Vector>) = copies.unzip();
        let (buffer, bytes) = (destination.ty().shared_layout()?, tensor.element_bytes());
        let addresses = self.addresses(self.view(destination), &plan.thread, bytes, &buffer.padding);
        let targets: Vec<Expr> = offsets.iter().map(|&offset| self.address_at(&addresses, offset)).collect();
        if self.emit.info.target.is_amd() {
            self.copy_by_wave(&access, &plan, offsets.into_iter().zip(vectors.iter().map(|vector| vector.place)))?;
        } else {
            targets
                .iter()
                .zip(&vectors)
                .for_each(|(&to, from)| self.copy_by_thread(to, from.place, size, access.cache));
        }
        self.mend_later(Mend::SharedMemory(targets), access, vectors);
        Ok(())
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
                self.emit.wait_for_memory((groups * self.copies_per_group).min(MAX_VMCNT));
            }
            (true, _) => {}
        }
        Ok(())
    }

    /// NVIDIA's `cp.async`, which fills with zeros what it does not read.
    fn copy_by_thread(&mut self, to: Expr, from: Place, bytes: u32, cache: Cache) {
        let (to, pointer) = (self.emit.address(to), self.emit.address(from.address));
        let read = (self.emit.exprs.as_constant(from.mask) != Some(-1)).then(|| {
            let (all, none) = (self.emit.exprs.constant(32, bytes.into()), self.emit.exprs.constant(32, 0));
            let read = self.emit.exprs.select(from.mask, all, none);
            self.emit.integer(read)
        });
        self.emit.ptx_copy(to, pointer, bytes, read, cache);
    }

    /// AMD's loads into LDS, where lane `l` writes at the wave's address plus `l` times the size. A swizzle is applied
    /// to the source instead: each lane fetches what the lane that owns its place would have.
    fn copy_by_wave(
        &mut self,
        access: &GlobalOp,
        plan: &SharedAccess,
        copies: impl Iterator<Item = (u32, Place)>,
    ) -> Result<()> {
        let destination = access.destination.unwrap_or(access.addresses);
        let (buffer, bytes) = (destination.ty().shared_layout()?, destination.ty().element_bytes());
        let width = plan.width() as u32;
        let (stretch, lanes) = (64 * width - 1, Span::of(&plan.thread[..6]));
        let owner_of = |offset: u32| lanes.solve(offset & stretch).unwrap_or(0) as u32;
        let warps = plan.thread[6..].iter().enumerate().map(|(bit, &offset)| owner_of(offset) | 64 << bit);
        let owners: Vec<u32> = (0..6).map(|bit| owner_of(width << bit)).chain(warps).collect();
        let is_identity = owners.iter().enumerate().all(|(bit, &owner)| owner == 1 << bit);
        let owner = if is_identity { self.emit.thread_id() } else { self.emit.thread_term(&owners) };
        let starts: Vec<u32> = plan.thread.iter().map(|offset| offset & !stretch).collect();
        let addresses = self.addresses(self.view(destination), &starts, bytes, &buffer.padding);
        for (offset, place) in copies {
            debug_assert_eq!(apply(&plan.thread, owner_of(offset)), offset & stretch);
            let owner = self.emit.exprs.with_constant(BinaryOp::Xor, owner, owner_of(offset).into());
            let [address, mask] = [place.address, place.mask].map(|own| self.as_seen_by(owner, own));
            let to = self.address_at(&addresses, offset & !stretch);
            let to = self.emit.wave_uniform(to);
            let [to, size, zero] = [self.emit.address(to), self.emit.i32((width * bytes).into()), self.emit.i32(0)];
            let cache = self.emit.cache_bits(access.cache, false);
            if let Some(buffer) = place.buffer {
                let [resource, offset, scalar] = self.emit.buffer_operands(buffer, address, mask);
                self.emit.call_void(
                    "llvm.amdgcn.raw.ptr.buffer.load.lds",
                    &[resource, to, size, offset, scalar, zero, cache],
                );
            } else {
                let from = self.emit.pointer_or_zeros(address, mask);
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
