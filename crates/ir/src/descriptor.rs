//! Tensor descriptors, and how a bulk copy of a block is cut into the boxes that one instruction moves.
//!
//! A 128x256 block of bf16 with a swizzle of 128 bytes is four boxes of 128x64. The copy at `[m, n]` moves those at
//! `[m, n]`, `[m, n + 64]` and so on, each to its own 16 KiB of the buffer.

use crate::encoding::AttrEncoding;
use crate::kind::{Kind, OpKind};
use crate::types::TypeLayouts;
use crate::{Error, Op, Result, TensorType, Type, Value, ops, require};
use dotile_layout::{Element, Encoding, NvmmaShared, Offset, Shape, Shared, apply};
use dotile_target::Scalar;

/// A checked `!tt.tensordesc`.
pub struct Descriptor {
    pub scalar: Scalar,
    pub is_signed: bool,
    pub swizzle_bytes: u32,
    pub box_extents: Vec<u32>,
    /// Where the boxes would put each element of the block if they followed one another.
    block: Shared,
}

impl Descriptor {
    pub const MOST_DIMENSIONS: usize = 5;
    /// The size of the tensor map behind a descriptor, which is also its alignment when a kernel writes it.
    pub const MAP_BYTES: u32 = 128;

    pub fn of(ty: Type) -> Result<Self> {
        let block = ty.as_descriptor().ok_or_else(|| Error::invalid(format!("needs a descriptor, not {ty}")))?;
        let scalar = block.element.int_bits().map_or(block.element.as_scalar(), Scalar::integer);
        let scalar = scalar.ok_or_else(|| Error::invalid(format!("has a descriptor of {}", block.element)))?;
        let (shape, element_bits) = (Shape::new(&block.shape)?, 8 * scalar.bytes());
        let (rank, most) = (shape.rank(), Self::MOST_DIMENSIONS);
        require!((1..=most).contains(&rank), "has a descriptor of rank {rank}, outside 1 to {most}");
        let swizzle_bytes = match block.encoding.and_then(AttrEncoding::as_encoding).as_deref() {
            // Triton 3.6 calls a layout of one dimension transposed.
            Some(Encoding::NvmmaShared(layout))
                if (!layout.is_transposed || rank == 1) && layout.element_bits == element_bits =>
            {
                layout.swizzle_bytes
            }
            Some(Encoding::Swizzled(layout)) if layout.max_phase == 1 => 0,
            None => 0,
            _ => {
                let wanted =
                    format!("an #ttg.nvmma_shared with transposed = false and elementBitWidth = {element_bits}");
                return Err(Error::invalid(format!("has {ty}, whose layout must be {wanted}")));
            }
        };
        let layout = NvmmaShared { swizzle_bytes, is_transposed: false, element_bits, rank };
        let (box_extents, least) = (layout.box_extents(&shape)?, NvmmaShared::PIECE_BYTES);
        let row = box_extents[rank - 1] * scalar.bytes();
        require!(row >= least, "has a descriptor whose rows take {row} bytes, and they need at least {least}");
        let is_signed = block.element.to_string().starts_with('s');
        Ok(Self { scalar, is_signed, swizzle_bytes, box_extents, block: Encoding::NvmmaShared(layout).shared(&shape)? })
    }

    pub fn check_same_map(first: Type, second: Type) -> Result<()> {
        let map = |ty| Self::of(ty).map(|own| (own.element_code(), own.scalar, own.swizzle_bytes, own.box_extents));
        require!(map(first)? == map(second)?, "cannot see {first} as {second}, which needs another tensor map");
        Ok(())
    }

    /// The number by which a tensor map names the type of its elements. It copies 8-bit floats as integers.
    pub fn element_code(&self) -> u32 {
        match self.scalar {
            Scalar::F16 => 6,
            Scalar::F32 => 7,
            Scalar::F64 => 9,
            Scalar::BF16 => 10,
            Scalar::I16 => 1,
            Scalar::I32 => 2 + u32::from(self.is_signed),
            Scalar::I64 => 4 + u32::from(self.is_signed),
            _ => 0,
        }
    }

    /// The number by which a tensor map names its swizzle.
    pub fn swizzle_code(&self) -> u32 {
        self.swizzle_bytes.checked_ilog2().map_or(0, |bits| bits - 4)
    }

    /// The coordinates of each box within the block, and its offset within `view`.
    pub fn boxes(&self, view: Type) -> Result<Vec<(Vec<u32>, Offset)>> {
        let (block, buffer, extents) = (&self.block.shape, view.shared_layout()?, view.shape());
        let long_sides = |shape: &Shape| shape.extents().iter().copied().filter(|&n| n > 1).collect::<Vec<_>>();
        let within = Shape::new(&extents).ok().filter(|within| within.rank() == buffer.shape.rank());
        let within =
            within.filter(|within| long_sides(within) == long_sides(block) && view.scalar() == Some(self.scalar));
        let within =
            within.ok_or_else(|| Error::invalid(format!("copies a {block}x{} block with {view}", self.scalar)))?;
        let inverse = buffer.inverse();
        let offset = |element: Element| apply(&inverse, buffer.shape.element(&within.coordinates(element)));
        let size: u32 = self.box_extents.iter().product();
        let (inner, outer) = self.block.offset.split_at(size.ilog2() as usize);
        let in_box = inverse.iter().filter(|offset| offset.0 % size != 0).count();
        require!(
            inner.iter().enumerate().all(|(bit, &element)| offset(element) == Offset::bit(bit))
                && in_box == inner.len()
                && buffer.padding.is_empty(),
            "copies boxes of {:?} with a swizzle of {} bytes, which is not how {view} is laid out",
            self.box_extents,
            self.swizzle_bytes
        );
        let corners = (0..1 << outer.len()).map(|number: u32| apply(outer, number));
        Ok(corners.map(|corner| (block.coordinates(corner), offset(corner))).collect())
    }
}

/// A bulk copy between a descriptor's tensor and shared memory, in either direction.
pub struct TensorCopy {
    pub descriptor: Value,
    pub coordinates: Vec<Value>,
    pub view: Value,
}

impl TensorCopy {
    pub fn of(op: Op) -> Option<Self> {
        let (load, store, reduce) = (ops::TensorLoad(op), ops::TensorStore(op), ops::TensorReduce(op));
        let (descriptor, coordinates, view) = match op.kind() {
            Kind::TensorLoad => (load.desc(), load.coordinates(), load.dst()),
            Kind::TensorStore => (store.desc(), store.coordinates(), store.src()),
            Kind::TensorReduce => (reduce.desc(), reduce.coordinates(), reduce.src()),
            _ => return None,
        };
        Some(Self { descriptor, coordinates, view })
    }
}

/// A load, a store or an update of a block that has no buffer yet.
#[derive(Clone)]
pub struct BlockAccess {
    pub descriptor: Value,
    pub coordinates: Vec<Value>,
    /// What is read or written.
    pub tensor: Value,
}

impl BlockAccess {
    pub fn of(op: Op) -> Option<Self> {
        let (load, store, reduce) = (ops::DescriptorLoad(op), ops::DescriptorStore(op), ops::DescriptorReduce(op));
        let (descriptor, coordinates, tensor) = match op.kind() {
            Kind::DescriptorLoad => (load.desc(), load.coordinates(), load.result()),
            Kind::DescriptorStore => (store.desc(), store.coordinates(), store.src()),
            Kind::DescriptorReduce => (reduce.desc(), reduce.coordinates(), reduce.src()),
            _ => return None,
        };
        Some(Self { descriptor, coordinates, tensor })
    }

    /// The types of the descriptor and of the tensor for one of that many pieces along the last dimension. A piece must be
    /// whole boxes, and whole registers of each thread.
    pub fn piece_types(&self, pieces: u32) -> Result<[Type; 2]> {
        let (whole, tensor) = (self.descriptor.ty(), self.tensor.ty());
        let block = whole.as_descriptor().ok_or_else(|| Error::invalid(format!("needs a descriptor, not {whole}")))?;
        let columns = block.shape.last().copied().filter(|columns| tensor.shape().last() == Some(columns));
        let columns =
            columns.and_then(|all| all.checked_div(pieces.into())).filter(|&each| each > 0 && pieces.is_power_of_two());
        let columns = columns.ok_or_else(|| Error::invalid(format!("cannot go in {pieces} pieces")))?;
        let narrowed = |shape: &[i64]| [&shape[..shape.len() - 1], &[columns]].concat();
        let descriptor = TensorType { shape: narrowed(&block.shape), ..block }.descriptor();
        Descriptor::check_same_map(whole, descriptor)?;
        let mut piece = tensor.with_shape(&narrowed(&tensor.shape()));
        if let Some(Encoding::NvidiaMma(layout)) = tensor.encoding().as_deref() {
            let mut layout = layout.clone();
            layout.instr_shape[1] = layout.instr_shape[1].min(columns as u32);
            piece = piece.with_encoding(&Encoding::NvidiaMma(layout));
        }
        let (all, part) = (tensor.layout()?, piece.layout()?);
        require!(
            all.registers() == part.registers() * pieces as usize
                && all.slice_registers(&part, &vec![0; part.shape.rank()]).is_some(),
            "cannot go in {pieces} pieces in its layout"
        );
        Ok([descriptor, piece])
    }

    /// The type of a buffer that bulk copies can move the block to and from.
    pub fn buffer(&self) -> Result<Type> {
        let (shape, swizzle_bytes) = (self.tensor.ty().shape(), Descriptor::of(self.descriptor.ty())?.swizzle_bytes);
        let element_bits = 8 * self.tensor.ty().element_bytes();
        let layout = NvmmaShared { swizzle_bytes, is_transposed: false, element_bits, rank: shape.len() };
        Ok(self.tensor.ty().element().memdesc(&shape, &Encoding::NvmmaShared(layout), true))
    }
}
