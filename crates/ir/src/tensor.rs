//! Tensor and buffer types, and the layouts that they imply.

use crate::mlir::CACHE;
use crate::{Attr, Error, Result, Type, require};
use dotile_layout::{Distributed, Encoding, Shape, Shared};
use dotile_target::Scalar;
use std::rc::Rc;

/// The parts of a `tensor` type. Change them, and call `ty` for the new type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TensorType {
    pub shape: Vec<i64>,
    pub element: Type,
    pub encoding: Option<Attr>,
}

/// The parts of a `!ttg.memdesc` type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MemDescType {
    pub shape: Vec<i64>,
    pub element: Type,
    pub encoding: Attr,
    pub space: Attr,
    pub is_mutable: bool,
    /// The shape of the whole buffer of which this is a view.
    pub alloc_shape: Vec<i64>,
}

impl MemDescType {
    /// A whole buffer in shared memory.
    pub fn new(shape: &[i64], element: Type, encoding: &Encoding, is_mutable: bool) -> Self {
        let context = element.context();
        let (encoding, space) = (context.encoding(encoding), context.parse_attr("#ttg.shared_memory"));
        Self { shape: shape.to_vec(), element, encoding, space, is_mutable, alloc_shape: shape.to_vec() }
    }
}

impl Type {
    /// The layout attribute of a tensor or memdesc.
    pub fn encoding(self) -> Option<Rc<Encoding>> {
        self.as_tensor().and_then(|tensor| tensor.encoding).or_else(|| Some(self.as_memdesc()?.encoding))?.as_encoding()
    }

    /// The extents of a tensor or memdesc; none for a scalar.
    pub fn shape(self) -> Vec<i64> {
        self.as_tensor().map(|tensor| tensor.shape).or_else(|| Some(self.as_memdesc()?.shape)).unwrap_or_default()
    }

    /// The number type of a scalar, or of the elements of a tensor, vector or memdesc.
    pub fn scalar(self) -> Option<Scalar> {
        self.element().as_scalar().or_else(|| self.as_memdesc()?.element.as_scalar())
    }

    /// The bytes that one element of this type takes in memory.
    pub fn element_bytes(self) -> u32 {
        self.scalar().map_or(8, Scalar::bytes)
    }

    /// Which thread holds which element of a tensor.
    pub fn layout(self) -> Result<Rc<Distributed>> {
        let compute = || {
            let encoding =
                self.encoding().ok_or_else(|| Error::unsupported(format!("has {self}, which lacks a layout")))?;
            Ok(Rc::new(encoding.distributed(&Shape::new(&self.shape())?)?))
        };
        CACHE.with(|cache| cache.distributed.get(self, compute))
    }

    /// The layout of the whole buffer behind a memdesc; of one buffer, if a leading dimension counts several.
    pub fn shared_layout(self) -> Result<Rc<Shared>> {
        let compute = || {
            let view = self.as_memdesc().ok_or_else(|| Error::invalid(format!("needs a memdesc, not {self}")))?;
            let encoding = self.encoding().ok_or_else(|| Error::invalid(format!("{} is no layout", view.encoding)))?;
            let (rank, whole) = (encoding.rank(), &view.alloc_shape);
            require!(rank <= whole.len(), "a layout of rank {rank} does not fit {self}");
            Ok(Rc::new(encoding.shared(&Shape::new(&whole[whole.len() - rank..])?)?))
        };
        CACHE.with(|cache| cache.shared.get(self, compute))
    }

    /// A tensor of the same shape and layout with other elements or, for a scalar, that element.
    pub fn with_element(self, element: Type) -> Type {
        self.as_tensor().map_or(element, |tensor| TensorType { element, ..tensor }.ty())
    }

    /// The same tensor type, or a view of the same buffer, with other extents.
    pub fn with_shape(self, shape: &[i64]) -> Type {
        let shape = shape.to_vec();
        match (self.as_tensor(), self.as_memdesc()) {
            (Some(tensor), _) => TensorType { shape, ..tensor }.ty(),
            (_, Some(view)) => MemDescType { shape, ..view }.ty(),
            _ => self,
        }
    }

    /// The same tensor or memdesc type in another layout.
    pub fn with_encoding(self, encoding: &Encoding) -> Type {
        let encoding = self.context().encoding(encoding);
        match (self.as_tensor(), self.as_memdesc()) {
            (Some(tensor), _) => TensorType { encoding: Some(encoding), ..tensor }.ty(),
            (_, Some(view)) => MemDescType { encoding, ..view }.ty(),
            _ => self,
        }
    }

    /// A tensor of this element type.
    pub fn tensor(self, shape: &[i64], encoding: &Encoding) -> Type {
        TensorType { shape: shape.to_vec(), element: self, encoding: Some(self.context().encoding(encoding)) }.ty()
    }
}
