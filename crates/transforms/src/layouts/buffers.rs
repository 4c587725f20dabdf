//! `--stage-operands`: gives a buffer to each operand that must pass between warps on its way to a dot.

use super::small_dots::{fma_dots, origin};
use dotile_analysis::shared::{buffer_bytes, swizzle_for_reads, unswizzled};
use dotile_ir::attributes::FIXED_LAYOUT;
use dotile_ir::attributes::choices::BUFFERS;
use dotile_ir::prelude::*;
use dotile_ir::{
    Attr, Block, BlockAccess, Builder, Error, Kind, MemDescType, ModuleInfo, Op, PassInfo, PassOption, PassOptions,
    Result, Type, Value, ops, transposed_from,
};
use dotile_layout::{Encoding, NvmmaShared, Route};
use dotile_target::Target;
use rustc_hash::FxHashSet;

pub static STAGE_OPERANDS: PassInfo = PassInfo {
    name: "stage-operands",
    summary: "Pass the operands of dots, and the blocks of descriptors, through buffers in shared memory",
    options: &[PassOption::TARGET],
    run,
};

fn run(root: Op, options: &PassOptions) -> Result<()> {
    let builder = &mut Builder::before(root);
    // With K over lanes, a factor is regrouped on its way, so its layout here is not yet an operand's.
    let factors: FxHashSet<Op> =
        fma_dots(root).iter().flat_map(|dot| dot.view().factors()).filter_map(origin).collect();
    for conversion in ops::ConvertLayout::within(root) {
        let is_block = ops::DescriptorLoad::defining(untransposed(conversion.src()).0).is_some();
        let (from, to) = (conversion.src().ty(), conversion.result().ty());
        let is_asked = given_buffer(conversion).is_some();
        let is_factor = is_operand(to) || factors.contains(&conversion.0);
        if is_asked || is_factor && (is_block || conversion.route().is_some_and(|route| needs_buffer(from, &route))) {
            stage(builder, conversion, ModuleInfo::of(conversion.0, options)?.target)
                .map_err(|error| error.at(conversion.0))?;
        }
    }
    ops::DescriptorLoad::within(root).into_iter().try_for_each(|load| buffer_of_block(builder, load).map(drop))?;
    for dot in root.walk().into_iter().filter(|op| BUFFERS.iter().any(|name| op.attr(name).is_some())) {
        BUFFERS.into_iter().for_each(|name| builder.remove_attr(dot, name));
        FIXED_LAYOUT.remove_from(dot, builder);
    }
    builder.erase_dead(root);
    for block in
        root.walk().into_iter().flat_map(Op::blocks).filter(|block| block.ops().any(|op| op.kind() == Kind::LocalLoad))
    {
        store_before_reading(builder, block, ModuleInfo::of(block.parent(), options)?.target);
    }
    Ok(())
}

/// Turns `load a, store a, read a, load b, store b, read b, dot` into `loads, stores, reads, dot`, which waits for memory once
/// and needs one barrier. Both buffers must fit at once.
fn store_before_reading(builder: &mut Builder, block: Block, target: Target) {
    for dot in Vec::from_iter(block.ops().filter_map(ops::AnyDot::of)) {
        let chains = dot.factors().map(|factor| chain_from_buffer(factor, dot.0));
        let bytes: u64 = chains.iter().flatten().map(|chain| buffer_bytes(chain[0].result(0).ty())).sum();
        let (allocs, rest): (Vec<Op>, Vec<Op>) =
            chains.into_iter().flatten().flatten().partition(|op| op.kind() == Kind::LocalAlloc);
        if bytes <= target.lds.bytes.into() {
            let is_filled_by_threads = |op: &Op| ops::DescriptorLoad::defining(op.operand(0)).is_none();
            allocs.into_iter().filter(is_filled_by_threads).chain(rest).for_each(|op| builder.move_before(op, dot.0));
        }
    }
}

/// The ops from an allocation to a factor, if they are in the dot's block and serve nothing else.
fn chain_from_buffer(factor: Value, dot: Op) -> Option<Vec<Op>> {
    let mut chain = vec![];
    for value in std::iter::successors(Some(factor), |value| value.defining_op()?.operands().next()) {
        let op = value
            .defining_op()
            .filter(|op| op.block() == dot.block() && op.operand_count() == 1 && value.uses().count() == 1)?;
        chain.insert(0, op);
        match op.kind() {
            Kind::LocalAlloc => return Some(chain),
            kind => (kind == Kind::LocalLoad || op.is_effect_free()).then_some(())?,
        }
    }
    None
}

pub fn is_operand(ty: Type) -> bool {
    matches!(ty.encoding().as_deref(), Some(Encoding::DotOperand(_)))
}

/// Whether a conversion to a factor gets a buffer. A loaded tile gets one even if shuffles would do, since a pipeline can fill
/// it ahead.
pub fn needs_buffer(from: Type, route: &Route) -> bool {
    let is_loaded = matches!(from.encoding().as_deref(), Some(Encoding::Blocked(_)));
    *route == Route::SharedMemory || is_loaded && matches!(route, Route::Shuffle(_))
}

/// The layout that the TTIR has chosen for the buffer of this factor.
fn given_buffer(conversion: ops::ConvertLayout) -> Option<Attr> {
    conversion
        .result()
        .uses()
        .find_map(|(user, operand)| user.attr(BUFFERS.get(operand).filter(|_| user.kind().is_dot())?))
}

fn untransposed(tensor: Value) -> (Value, Option<ops::Trans>) {
    ops::Trans::defining(tensor).map_or((tensor, None), |turn| (turn.src(), Some(turn)))
}

fn stage(builder: &mut Builder, conversion: ops::ConvertLayout, target: Target) -> Result<()> {
    let ((source, turn), ty) = (untransposed(conversion.src()), conversion.result().ty());
    let read = turn.and_then(|turn| transposed_from(ty, &turn.order())).unwrap_or(ty);
    // Unlike a buffer, a conversion can go in rounds.
    if ty.dense_bytes() > target.lds.bytes.into() {
        return Ok(());
    }
    let buffer = match (ops::DescriptorLoad::defining(source), given_buffer(conversion)) {
        (Some(load), _) => buffer_of_block(builder, load)?,
        (None, Some(given)) => {
            let layout = given.as_encoding().filter(|own| own.is_shared() && own.rank() == ty.shape().len());
            let layout = layout
                .ok_or_else(|| Error::invalid(format!("was given {given}, which is no layout of a buffer for {ty}")))?;
            let buffer = ty.element().memdesc(&read.shape(), &layout, true);
            buffer.shared_layout()?;
            // A copy that straddles two rows of banks takes two passes.
            let spec = ops::LocalAlloc::spec(Some(source))
                .attr(ops::LocalAlloc::ALIGNMENT, ty.context().i32(target.lds.row_bytes().into()));
            builder.set_before(conversion.0).loc = conversion.0.loc();
            let is_fixed = conversion.result().users().any(|dot| FIXED_LAYOUT.is_on(dot));
            builder.value(if is_fixed { FIXED_LAYOUT.added_to(spec) } else { spec }.result(buffer))
        }
        (None, None) => {
            let order = source.ty().layout()?.buffer_order();
            // A later pass lays out the buffers that only plain instructions touch.
            let is_final = target.features.matrix_lds_reads || target.features.transposing_lds_reads;
            let layout =
                if is_final { swizzle_for_reads([source.ty(), read], order, target) } else { unswizzled(order) };
            builder.set_before(conversion.0).loc = conversion.0.loc();
            builder.value(ops::LocalAlloc::spec(Some(source)).result(ty.element().memdesc(
                &read.shape(),
                &layout,
                true,
            )))
        }
    };
    builder.set_before(conversion.0).loc = conversion.0.loc();
    let mut operand = builder.value(ops::LocalLoad::spec(buffer, None).result(read));
    if let Some(turn) = turn {
        operand = builder.value(ops::Trans::spec(operand, &turn.order()).result(ty));
    }
    builder.replace(conversion.0, &[operand]);
    Ok(())
}

/// The buffer that the block arrives in. Whatever wants the block in registers reads it from there.
pub fn buffer_of_block(builder: &mut Builder, load: ops::DescriptorLoad) -> Result<Value> {
    let (block, ty) =
        (load.result(), BlockAccess::of(load.0).map_or(Ok(load.result().ty()), |access| access.buffer())?);
    builder.loc = load.0.loc();
    let existing = load
        .0
        .next()
        .and_then(ops::LocalAlloc::of)
        .filter(|alloc| alloc.src() == Some(block) && alloc.result().ty() == ty);
    let alloc = existing.map_or_else(
        || builder.set_after(load.0).create(ops::LocalAlloc::spec(Some(block)).result(ty)),
        |alloc| alloc.0,
    );
    let others: Vec<_> = block.uses().filter(|&(user, _)| user != alloc).collect();
    if !others.is_empty() {
        let read = builder.set_after(alloc).value(ops::LocalLoad::spec(alloc.result(0), None).result(block.ty()));
        others.into_iter().for_each(|(user, operand)| builder.set_operand(user, operand, read));
    }
    Ok(alloc.result(0))
}

/// What a load from global memory gave, if `tensor` is that in any layout.
fn as_loaded(tensor: Value) -> Option<Value> {
    let source = ops::ConvertLayout::defining(tensor).map_or(tensor, ops::ConvertLayout::src);
    source.defining_op().filter(|op| matches!(op.kind(), Kind::Load | Kind::DescriptorLoad)).map(|_| source)
}

/// Whether this is a loaded tile that `wgmma` can transpose as it reads it.
pub fn is_transposed_load(matrix: Value) -> bool {
    let (source, turn) = untransposed(matrix);
    turn.is_some() && matrix.ty().element_bytes() == 2 && as_loaded(source).is_some()
}

/// A view from which `dot`, by `wgmma`, can read a matrix whose dimension `k_dim` is K.
pub fn for_warp_group(builder: &mut Builder, matrix: Value, k_dim: usize, dot: Op) -> Result<Value> {
    let (source, turn) = Some(untransposed(matrix))
        .filter(|(_, turn)| turn.is_none_or(|turn| turn.order() == [1, 0]))
        .unwrap_or((matrix, None));
    let source = as_loaded(source).unwrap_or(source);
    let (shape, bytes, k_dim) =
        (source.ty().shape(), source.ty().element_bytes(), if turn.is_some() { 1 - k_dim } else { k_dim });
    let along = |dim: usize| NvmmaShared::widest(&shape, 8 * bytes, dim == 0);
    // Only 16-bit elements can be transposed as they are read.
    let is_readable = |&dim: &usize| (dim == k_dim || bytes == 2) && along(dim).swizzle_bytes > 0;
    let block = source.defining_op().filter(|_| is_readable(&1)).filter(|op| op.kind() == Kind::DescriptorLoad);
    let layout = along(Some(source.ty().layout()?.fastest_dim()).filter(is_readable).unwrap_or(k_dim));
    let own = source.ty().element().memdesc(&shape, &Encoding::NvmmaShared(layout), true);
    let ty = block.and_then(BlockAccess::of).map_or(Ok(own), |access| access.buffer())?;
    // Dots come here in program order, so an earlier one's buffer is filled in time.
    let existing =
        source.users().filter_map(ops::LocalAlloc::of).map(ops::LocalAlloc::result).find(|buffer| buffer.ty() == ty);
    let buffer = existing.unwrap_or_else(|| {
        // All loads are on their way before the first store waits for its own.
        let is_late = block.is_none() && dot.block() == Some(source.block());
        if is_late { builder.set_before(dot) } else { builder.set_after_value(source) }.loc = source.loc();
        let buffer = builder.value(ops::LocalAlloc::spec(Some(source)).result(ty));
        if block.is_none() {
            builder.create(ops::ProxyFence::spec(false));
        }
        buffer
    });
    builder.set_before(dot);
    Ok(turn
        .and_then(|_| turned(buffer.ty()))
        .map_or(buffer, |ty| builder.value(ops::MemDescTrans::spec(buffer, &[1, 0]).result(ty))))
}

fn turned(ty: Type) -> Option<Type> {
    let (Encoding::NvmmaShared(layout), view) = (&*ty.encoding()?, ty.as_memdesc()?) else { return None };
    let encoding = ty
        .context()
        .encoding(&Encoding::NvmmaShared(NvmmaShared { is_transposed: !layout.is_transposed, ..layout.clone() }));
    let shape = vec![view.shape[1], view.shape[0]];
    Some(MemDescType { alloc_shape: shape.clone(), shape, encoding, ..view }.ty())
}
