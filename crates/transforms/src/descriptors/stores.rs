//! A descriptor's stores and updates as bulk copies out of buffers.
//!
//! Stores that follow one another, and are known to be apart, make a *batch*. Each has a buffer of its own, and they share one wait.

use dotile_analysis::shared::buffer_bytes;
use dotile_analysis::{Aliasing, Origins};
use dotile_ir::attributes::{APART, FOR_MBARRIERS, PIECES};
use dotile_ir::prelude::*;
use dotile_ir::{
    Attr, Block, BlockAccess, Builder, Effects, GlobalAccess, Grid, Kind, Op, Result, Type, Value, Window, ops,
};
use rustc_hash::FxHashMap;

struct Batch {
    stores: Vec<(Op, BlockAccess)>,
    /// Whether something may look at the memory, so that the copies must end before the kernel goes on.
    is_watched: bool,
    /// The loop through which its buffers last, so that the copies run during the next iteration.
    lasts_through: Option<Op>,
    /// What more stores may take without adding to the kernel's shared memory.
    room: u64,
}

pub(super) fn lower(builder: &mut Builder, function: Op, stores: &[Op]) -> Result<()> {
    let (batches, mut lasting) = (batches(function, stores), FxHashMap::default());
    for batch in &batches {
        let first = batch.stores[0].0;
        // Another bulk store to the same place could overtake one that has only read its buffer.
        let for_reads = batches.len() == 1 && first.loops_around().is_empty() && !batch.is_watched;
        if batch.lasts_through.is_some() {
            builder.set_before(first).loc = first.loc();
            wait(builder, for_reads);
        }
        let mut own = vec![];
        for (place, (op, access)) in batch.stores.iter().enumerate() {
            builder.set_before(*op).loc = op.loc();
            let pieces = cut(builder, *op, access).map_err(|error| error.at(*op))?;
            let ty = pieces[0].buffer().map_err(|error| error.at(*op))?;
            let buffer = match batch.lasts_through {
                Some(looped) => {
                    *lasting.entry((looped, ty, place)).or_insert_with(|| buffer_through(builder, looped, ty))
                }
                None => builder.value(ops::LocalAlloc::spec(None).result(ty)),
            };
            own.extend(batch.lasts_through.is_none().then_some(buffer));
            copy_out(builder.set_before(*op), *op, &pieces, buffer);
        }
        if !own.is_empty() {
            wait(builder, for_reads);
            own.into_iter().for_each(|buffer| _ = builder.create(ops::LocalDealloc::spec(buffer)));
        }
        batch.stores.iter().for_each(|&(op, _)| builder.erase(op));
    }
    Ok(())
}

fn batches(function: Op, stores: &[Op]) -> Vec<Batch> {
    let (aliasing, mut batches) = (Aliasing::new(function), Vec::<Batch>::new());
    let watched = watched_memory(&aliasing, &function.walk());
    for (op, access) in stores.iter().filter_map(|&op| Some((op, BlockAccess::of(op)?))) {
        let (is_watched, bytes) = (aliasing.touched_by(op) & watched != 0, access.tensor.ty().dense_bytes());
        let takes = |batch: &&mut Batch| {
            let last = batch.stores[batch.stores.len() - 1].0;
            let is_next = last.following().find(|next| !next.is_effect_free()) == Some(op);
            is_next && !batch.is_watched && !is_watched && APART.is_on(op) && bytes <= batch.room
        };
        if let Some(batch) = batches.last_mut().filter(takes) {
            batch.room -= bytes;
            batch.stores.push((op, access));
            continue;
        }
        let lasts_through = loop_beside_producer(op).filter(|_| !is_watched);
        let room = if lasts_through.is_some() { u64::MAX } else { freed_before(op).saturating_sub(bytes) };
        batches.push(Batch { stores: vec![(op, access)], is_watched, lasts_through, room });
    }
    batches
}

/// The outermost one. There, the budget has left room for a buffer for each store.
fn loop_beside_producer(op: Op) -> Option<Op> {
    let is_beside = |outer: &Op| outer.ancestors().any(|above| above.kind() == Kind::WarpSpecialize);
    op.ancestors().filter(|outer| outer.kind().is_loop() && is_beside(outer)).last()
}

/// The bytes of the buffers, such as a pipeline's rings, that have been freed since the block's last allocation.
fn freed_before(op: Op) -> u64 {
    let before = Vec::from_iter(op.block().into_iter().flat_map(Block::ops).take_while(|&other| other != op));
    let earlier = before.into_iter().rev().take_while(|op| op.kind() != Kind::LocalAlloc);
    earlier.filter(|op| op.kind() == Kind::LocalDealloc).map(|op| buffer_bytes(op.operand(0).ty())).sum()
}

/// The arguments whose memory something may look at after a bulk store, or tell another program to.
fn watched_memory(aliasing: &Aliasing, all: &[Op]) -> Origins {
    let watched = |&op: &Op| match op.kind() {
        // The next iteration overwrites its tensor map.
        Kind::MakeDescriptor if !op.loops_around().is_empty() => Origins::MAX,
        _ if FOR_MBARRIERS.is_on(op) => 0,
        kind if kind.is_barrier() || kind == Kind::LaunchDependents => Origins::MAX,
        _ if GlobalAccess::of(op).is_some() && op.own_effects().contains(Effects::ORDERING) => Origins::MAX,
        kind if GlobalAccess::of(op).is_some() || matches!(kind, Kind::DescriptorLoad | Kind::TensorLoad) => {
            aliasing.touched_by(op)
        }
        _ => 0,
    };
    all.iter().map(watched).fold(0, |all, one| all | one)
}

fn wait(builder: &mut Builder, for_reads: bool) {
    let spec = ops::TensorStoreWait::spec(0);
    builder.create(if for_reads { spec.attr(ops::TensorStoreWait::READ_ONLY, builder.context().unit()) } else { spec });
}

fn buffer_through(builder: &mut Builder, looped: Op, ty: Type) -> Value {
    let buffer = builder.set_before(looped).value(ops::LocalAlloc::spec(None).result(ty));
    let waited = looped.next().filter(|next| next.kind() == Kind::TensorStoreWait);
    builder.set_after(waited.unwrap_or(looped));
    if waited.is_none() {
        wait(builder, false);
    }
    builder.create(ops::LocalDealloc::spec(buffer));
    buffer
}

fn copy_out(builder: &mut Builder, op: Op, pieces: &[BlockAccess], buffer: Value) {
    for (index, BlockAccess { descriptor, coordinates, tensor }) in pieces.iter().enumerate() {
        if index > 0 {
            wait(builder, true);
        }
        builder.create(ops::LocalStore::spec(*tensor, buffer));
        builder.create(ops::ProxyFence::spec(false));
        builder.create(match ops::DescriptorReduce::of(op) {
            Some(reduce) => ops::TensorReduce::spec(*descriptor, coordinates, buffer, reduce.update()),
            None => ops::TensorStore::spec(*descriptor, coordinates, buffer),
        });
    }
}

/// The access in as many pieces as the op asks for, side by side along the last dimension.
fn cut(builder: &mut Builder, op: Op, access: &BlockAccess) -> Result<Vec<BlockAccess>> {
    let pieces = op.attr(PIECES).and_then(Attr::as_int).unwrap_or(1).try_into().unwrap_or(0);
    if pieces == 1 {
        return Ok(vec![access.clone()]);
    }
    let [descriptor, ty] = access.piece_types(pieces)?;
    let descriptor = builder.value(ops::Reblock::spec(access.descriptor).result(descriptor));
    let (whole, cell) = (access.tensor.ty().shape(), ty.shape());
    let last = cell.len() - 1;
    let piece = |window: Window| {
        let (mut coordinates, column) = (access.coordinates.clone(), builder.i32(window.origin[last] as u32));
        coordinates.last_mut().into_iter().for_each(|start| *start = builder.value(ops::Binary::add(*start, column)));
        let tensor = builder.value(ops::ExtractSlice::spec(access.tensor, &window.origin).result(ty));
        BlockAccess { descriptor, coordinates, tensor }
    };
    Ok(Grid { whole, cell }.cells().into_iter().map(piece).collect())
}
