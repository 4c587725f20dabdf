//! Rings of buffers, and the scalars that walk round them.

use dotile_ir::ops::{self, IntPredicate};
use dotile_ir::prelude::*;
use dotile_ir::{Builder, MemDescType, OpSpec, Type, Value};

#[derive(Clone, Copy)]
pub struct Ring {
    pub whole: Value,
    buffer: Type,
    size: u32,
    /// Where the buffer starts in a stage, if it shares `whole` with others.
    offset: Option<i64>,
}

impl Ring {
    pub fn new(builder: &mut Builder, buffer: Type, size: u32) -> Self {
        Self::made_by(builder, ops::LocalAlloc::spec(None), buffer, size)
    }

    pub fn replacing(builder: &mut Builder, alloc: ops::LocalAlloc, size: u32) -> Self {
        builder.loc = alloc.0.loc();
        Self::made_by(builder, OpSpec::like(alloc.0), alloc.result().ty(), size)
    }

    fn made_by(builder: &mut Builder, spec: OpSpec, buffer: Type, size: u32) -> Self {
        let view = buffer.as_memdesc().expect("a ring holds buffers");
        let shape = [&[size.into()], &view.shape[..]].concat();
        let ty = MemDescType { alloc_shape: shape.clone(), shape, is_mutable: true, ..view }.ty();
        Self { whole: builder.value(spec.result(ty)), buffer, size, offset: None }
    }

    /// Rings in one allocation, whose buffers of each stage follow one another. All must be whole multiples of `entry`.
    pub fn side_by_side(builder: &mut Builder, entry: Type, buffers: &[Type], size: u32) -> Vec<Self> {
        let entries = |buffer: &Type| (buffer.dense_bytes() / entry.dense_bytes()) as u32;
        let (whole, mut taken) = (Self::new(builder, entry, size * buffers.iter().map(entries).sum::<u32>()).whole, 0);
        let ring = |&buffer: &Type| {
            taken += entries(&buffer);
            Self { whole, buffer, size, offset: Some((taken - entries(&buffer)).into()) }
        };
        buffers.iter().map(ring).collect()
    }

    pub fn size(self) -> u32 {
        self.size
    }

    pub fn at(self, builder: &mut Builder, index: Value) -> Value {
        let spec = match self.offset {
            Some(offset) => ops::MemDescPart::spec(self.whole, index, self.size.into(), offset),
            None => ops::MemDescIndex::spec(self.whole, index),
        };
        builder.value(spec.result(self.buffer))
    }

    /// The same ring under another name.
    pub fn seen_as(self, whole: Value) -> Self {
        Self { whole, ..self }
    }
}

/// `index + 1`, or 0 in place of `size`.
pub fn advanced(builder: &mut Builder, index: Value, size: u32) -> Value {
    let [zero, one, size] = [0, 1, size].map(|number| builder.i32(number));
    let next = builder.value(ops::Binary::add(index, one));
    let fits = builder.compare(IntPredicate::Slt, next, size);
    builder.value(ops::Select::spec(fits, next, zero))
}
