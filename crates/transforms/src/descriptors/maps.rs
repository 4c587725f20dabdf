//! The making of a descriptor, as a tensor map in the kernel's scratch memory.

use dotile_ir::prelude::*;
use dotile_ir::{Builder, Descriptor, Kind, Result, Value, ops};

pub(super) fn lower(builder: &mut Builder, op: ops::MakeDescriptor) -> Result<()> {
    let (descriptor, sizes, bytes) = (Descriptor::of(op.result().ty())?, op.sizes(), i64::from(Descriptor::MAP_BYTES));
    let (extents, strides) = sizes.split_at(sizes.len() / 2);
    let map = builder.value(ops::GlobalScratch::spec(bytes, bytes).result(builder.context().parse_type("!tt.ptr<i8>")));
    let (one, element) =
        (builder.i32(1), builder.number(builder.context().int_type(64), descriptor.scalar.bytes().into()));
    let strides: Vec<Value> = strides
        .iter()
        .rev()
        .skip(1)
        .map(|&stride| builder.value(ops::Binary::spec(Kind::MulI, stride, element)))
        .collect();
    let boxes: Vec<Value> = descriptor.box_extents.iter().rev().map(|&extent| builder.i32(extent)).collect();
    let (extents, steps) = (Vec::from_iter(extents.iter().rev().copied()), vec![one; boxes.len()]);
    let (kind, swizzle, fill) = (
        descriptor.element_code().into(),
        descriptor.swizzle_code().into(),
        (op.padding() == ops::Padding::Nan).into(),
    );
    builder.create(ops::TensorMapCreate::spec(
        map,
        op.base(),
        &boxes,
        &extents,
        &strides,
        &steps,
        kind,
        0,
        swizzle,
        fill,
    ));
    builder.create(ops::TensorMapAcquire::spec(map));
    let result = builder.value(ops::AsDescriptor::spec(map).result(op.result().ty()));
    builder.replace(op.0, &[result]);
    Ok(())
}
