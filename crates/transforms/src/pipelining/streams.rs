//! Finds the loads of a loop that can become copies into a ring of buffers.

use super::slice::Slice;
use dotile_analysis::shared::{buffer_bytes, direct_copy_into, widest_elements};
use dotile_analysis::{Aliasing, Alignment};
use dotile_ir::attributes::PEERS;
use dotile_ir::prelude::*;
use dotile_ir::{Attr, Builder, GlobalAccess, Kind, Op, Value, ops};
use dotile_layout::NvmmaShared;
use dotile_target::{CopyEngine, Target};

/// A buffer that each iteration fills once, and then only reads.
#[derive(Clone)]
pub struct Fill {
    pub alloc: ops::LocalAlloc,
    pub tile: Value,
    /// In program order. All are in the loop's own block.
    pub readers: Vec<Op>,
}

impl Fill {
    pub fn all(looped: ops::For) -> Vec<Self> {
        looped.body().ops().filter_map(ops::LocalAlloc::of).filter_map(Self::of).collect()
    }

    fn of(alloc: ops::LocalAlloc) -> Option<Self> {
        let (mut views, mut readers) = (vec![alloc.result()], vec![]);
        while let Some(view) = views.pop() {
            for user in view.users() {
                (user.block() == alloc.0.block()).then_some(())?;
                match user.kind() {
                    Kind::MemDescTrans => views.push(user.result(0)),
                    Kind::LocalLoad => readers.push(user),
                    Kind::GroupDot if !ops::GroupDot(user).is_async() => readers.push(user),
                    _ => return None,
                }
            }
        }
        let readers: Vec<Op> = alloc.0.following().filter(|op| readers.contains(op)).collect();
        Some(Self { alloc, tile: alloc.src().filter(|_| !readers.is_empty())?, readers })
    }

    pub fn bytes(&self) -> u64 {
        buffer_bytes(self.alloc.result().ty())
    }

    pub fn fence(&self) -> Option<Op> {
        self.alloc.0.next().filter(|op| op.kind() == Kind::ProxyFence)
    }

    pub fn last_reader(&self) -> Op {
        self.readers[self.readers.len() - 1]
    }
}

/// A fill whose tile one instruction can copy from global memory.
#[derive(Clone)]
pub struct Stream {
    pub fill: Fill,
    pub load: Op,
}

impl Stream {
    /// Those that can run ahead within `looped`.
    pub fn all(looped: ops::For, aliasing: &Aliasing, alignment: &Alignment, target: Target) -> Vec<Self> {
        let changed = aliasing.changed_by(looped.0.walk());
        let stream = |fill: Fill| {
            let load = fill.tile.defining_op().filter(|load| load.block() == Some(looped.body()))?;
            // Where a wave fills one stretch, a copy can be narrower than the load that it would replace.
            let least = if target.features.copy_engine == CopyEngine::PerWave {
                widest_elements(fill.tile.ty().element_bytes())
            } else {
                1
            };
            let is_direct = |access| {
                let copy = direct_copy_into(&access, fill.alloc.result().ty(), alignment, target);
                matches!(copy, Ok(Some(plan)) if plan.width() as u32 >= least)
            };
            // A bulk copy must start on a line of shared memory, and the stages of a ring lie back to back.
            let is_bulk =
                load.kind() == Kind::DescriptorLoad && fill.bytes().is_multiple_of(NvmmaShared::LINE_BYTES.into());
            let is_copy = is_bulk || GlobalAccess::load(load).is_some_and(is_direct);
            let slice = Slice::within(&[fill.tile], looped).filter(|_| is_copy && fill.tile.only_user().is_some())?;
            slice.reads().all(|read| aliasing.touched_by(read) & changed == 0).then_some(Self { fill, load })
        };
        Fill::all(looped).into_iter().filter_map(stream).collect()
    }

    pub fn is_bulk(&self) -> bool {
        self.load.kind() == Kind::DescriptorLoad
    }

    /// Whether it is the B of one dot of a warp group, and nothing else.
    pub fn is_second_factor(&self) -> bool {
        let b = ops::GroupDot::of(self.fill.readers[0]).filter(|_| self.fill.readers.len() == 1).map(ops::GroupDot::b);
        b.is_some_and(|b| ops::MemDescTrans::defining(b).map_or(b, ops::MemDescTrans::src) == self.fill.alloc.result())
    }

    /// The bits of the ranks of the workgroups that load the same blocks.
    pub fn peers(&self) -> u32 {
        let bits = self.load.attr(PEERS).filter(|_| self.is_bulk()).and_then(Attr::as_int);
        bits.and_then(|bits| u8::try_from(bits).ok()).map_or(0, u32::from)
    }

    /// The readers get `view` in place of the buffer, and the load goes.
    pub fn replace(&self, builder: &mut Builder, view: Value) {
        self.fill.fence().into_iter().for_each(|fence| builder.erase(fence));
        builder.replace(self.fill.alloc.0, &[view]);
        builder.erase(self.load);
    }
}

/// The loops with no loop inside.
pub fn innermost_loops(function: Op) -> Vec<ops::For> {
    let is_innermost = |looped: &ops::For| !looped.0.walk()[1..].iter().any(|op| op.kind().is_loop());
    ops::For::within(function).into_iter().filter(is_innermost).collect()
}

/// Starts the copy that stands for a load, with that load's operands.
pub fn start_copy(builder: &mut Builder, load: GlobalAccess, view: Value) {
    let spec = match load.base {
        Some(base) => ops::BufferLoadToLocal::spec(view, base, load.addresses, load.mask, None, None),
        None => ops::AsyncCopy::spec(load.addresses, view, load.mask, None),
    };
    let hints = [ops::Load::CACHE_POLICY, ops::BufferLoad::CONTIGUITY].map(|name| Some((name, load.op.attr(name)?)));
    let spec = hints.into_iter().flatten().fold(spec, |spec, (name, hint)| spec.attr(name, hint));
    builder.loc = load.op.loc();
    builder.create(spec.result(builder.context().token_type()));
}

pub fn commit(builder: &mut Builder) {
    builder.create(ops::AsyncCommit::spec(&[]).result(builder.context().token_type()));
}

pub fn wait(builder: &mut Builder, pending: u32) -> Op {
    builder.create(ops::AsyncWait::spec(&[], pending.into()).result(builder.context().token_type()))
}
