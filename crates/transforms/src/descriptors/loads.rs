//! A descriptor's load as a bulk copy.

use crate::layouts::buffer_of_block;
use dotile_analysis::shared::{buffer_bytes, unswizzled};
use dotile_ir::attributes::PEERS;
use dotile_ir::prelude::*;
use dotile_ir::{Builder, Context, Result, Type, Value, ops};

pub fn mbarrier_type(context: Context) -> Type {
    context.int_type(64).memdesc(&[1], &unswizzled(vec![0]), true)
}

/// `own` gives the value that stands for each of the load's operands. With `is_sender`, the workgroup in which that holds
/// copies for its peers too.
pub fn start_bulk_load(
    builder: &mut Builder,
    load: ops::DescriptorLoad,
    own: impl Fn(Value) -> Value,
    barrier: Value,
    view: Value,
    is_sender: Option<Value>,
) {
    builder.loc = load.0.loc();
    let (coordinates, starts) =
        (Vec::from_iter(load.coordinates().into_iter().map(&own)), is_sender.unwrap_or_else(|| builder.boolean(true)));
    let copy =
        builder.create(ops::TensorLoad::spec(own(load.desc()), &coordinates, barrier, view, starts).attrs_of(load.0));
    if is_sender.is_none() {
        builder.remove_attr(copy, PEERS);
    }
}

/// For a load that no pipeline has taken.
pub(super) fn lower(builder: &mut Builder, load: ops::DescriptorLoad) -> Result<()> {
    let filled = buffer_of_block(builder, load)?;
    let [buffer, barrier] = [filled.ty(), mbarrier_type(builder.context())]
        .map(|ty| builder.set_before(load.0).value(ops::LocalAlloc::spec(None).result(ty)));
    let (always, parity) = (builder.boolean(true), builder.i32(0));
    builder.create(ops::InitBarrier::spec(barrier, 1));
    builder.create(ops::BarrierExpect::spec(barrier, always, buffer_bytes(buffer.ty()) as i64));
    start_bulk_load(builder, load, |value| value, barrier, buffer, None);
    builder.create(ops::WaitBarrier::spec(barrier, parity, None, &[]));
    builder.create(ops::InvalBarrier::spec(barrier));
    filled.defining_op().into_iter().for_each(|alloc| builder.replace(alloc, &[buffer]));
    builder.erase(load.0);
    Ok(())
}
