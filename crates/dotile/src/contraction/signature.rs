//! A contraction kernel's arguments and grid, as a function of its dynamic sizes.

use super::{Error, require};
use crate::run::{Argument, Dtype, Launch, Tensor, Tensors};
use dotile_contraction as scheduled;
use dotile_target::Scalar;
use serde::Serialize;
use std::collections::BTreeMap;

/// The `contraction` field of a kernel's metadata. The kernel takes `a`, `b` and `out`, then each of `sizes` as an i64,
/// and then a descriptor for each of `tensor_maps`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Signature {
    pub a: TensorShape,
    pub b: TensorShape,
    pub out: TensorShape,
    pub sizes: Vec<Size>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tensor_maps: Vec<MappedTensor>,
    /// The number of workgroups, or of clusters if the kernel has them, is the product of these. All lie along x.
    pub grid: Vec<GridFactor>,
    /// In bytes, of each pointer.
    pub alignment: u32,
    /// Whether the kernel adds into `out`, which must then be zero at the launch.
    pub zeroed_out: bool,
}

/// A dense, row-major tensor.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TensorShape {
    pub dtype: Dtype,
    pub shape: Vec<Extent>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Extent {
    Static(u64),
    /// The name of a [`Size`].
    Dynamic(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Size {
    pub name: String,
    pub multiple_of: u32,
}

/// A tensor as its descriptor sees it: dense and row-major, with some of its axes merged.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct MappedTensor {
    /// `a`, `b` or `out`.
    pub tensor: String,
    pub shape: Vec<u64>,
}

/// The product of `extents` divided by `tile`, rounded up.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct GridFactor {
    pub extents: Vec<Extent>,
    pub tile: u32,
}

impl Signature {
    pub(crate) fn new(signature: scheduled::Signature) -> Self {
        let extents = |extents: Vec<scheduled::Extent>| {
            let extent = |extent| match extent {
                scheduled::Extent::Static(extent) => Extent::Static(extent as u64),
                scheduled::Extent::Dynamic(name) => Extent::Dynamic(name),
            };
            extents.into_iter().map(extent).collect()
        };
        let [a, b, out] =
            signature.tensors.map(|(scalar, shape)| TensorShape { dtype: dtype(scalar), shape: extents(shape) });
        let mapped = |(tensor, shape): (&str, Vec<i64>)| MappedTensor {
            tensor: tensor.into(),
            shape: shape.into_iter().map(|extent| extent as u64).collect(),
        };
        Self {
            a,
            b,
            out,
            sizes: signature.sizes.into_iter().map(|(name, multiple_of)| Size { name, multiple_of }).collect(),
            tensor_maps: signature.descriptors.into_iter().map(mapped).collect(),
            grid: signature.grid.into_iter().map(|(of, tile)| GridFactor { extents: extents(of), tile }).collect(),
            alignment: scheduled::Signature::ALIGNMENT,
            zeroed_out: signature.accumulates,
        }
    }

    /// The launch that contracts `a` and `b` into the buffer `out`.
    pub fn launch(&self, a: Tensor, b: Tensor) -> Result<Launch, Error> {
        let sizes = self.sizes_of([&a, &b])?;
        let value = |extent: &Extent| match extent {
            Extent::Static(extent) => *extent,
            Extent::Dynamic(name) => sizes[name],
        };
        let (workgroups, most) =
            (self.workgroups_and_bytes(|name| sizes.get(name).copied()).map_or(0, |(count, _)| count), i32::MAX as u64);
        require!(workgroups <= most, "the sizes need more than {most} workgroups");
        let shape = self.out.shape.iter().map(|extent| value(extent) as usize).collect();
        let mut out = Tensor::zeros(self.out.dtype, shape).map_err(|error| Error(error.to_string()))?;
        if !self.zeroed_out {
            // NaN or -1, so that an element that the kernel missed cannot pass for a result.
            out.bytes_mut().fill(0xff);
        }
        let mut arguments = ["a", "b", "out"].map(Argument::buffer).to_vec();
        arguments.extend(self.sizes.iter().map(|size| Argument::I64(sizes[&size.name] as i64)));
        arguments.extend(self.tensor_maps.iter().map(|MappedTensor { tensor, shape }| Argument::Descriptor {
            name: tensor.clone(),
            offset: 0,
            shape: shape.clone(),
            strides: (1..=shape.len()).map(|next| shape[next..].iter().product()).collect(),
            pads_with_nan: false,
        }));
        let tensors = Tensors::from([("a".into(), a), ("b".into(), b), ("out".into(), out)]);
        Ok(Launch::new([workgroups as u32, 1, 1], tensors, arguments))
    }

    /// The bytes are those of each argument's tensor. `None` if `size` does not know a dynamic size.
    pub(crate) fn workgroups_and_bytes(&self, size: impl Fn(&str) -> Option<u64>) -> Option<(u64, Vec<u64>)> {
        let product = |extents: &[Extent]| {
            extents.iter().try_fold(1u64, |product, extent| match extent {
                Extent::Static(extent) => Some(product.saturating_mul(*extent)),
                Extent::Dynamic(name) => Some(product.saturating_mul(size(name)?)),
            })
        };
        let workgroups = self.grid.iter().try_fold(1u64, |all, factor| {
            Some(all.saturating_mul(product(&factor.extents)?.div_ceil(factor.tile.into())))
        });
        let bytes = |tensor: &TensorShape| Some(product(&tensor.shape)?.saturating_mul(tensor.dtype.bytes() as u64));
        let mapped = self.tensor_maps.iter().map(|map| match &*map.tensor {
            "a" => &self.a,
            "b" => &self.b,
            _ => &self.out,
        });
        Some((workgroups?, [&self.a, &self.b, &self.out].into_iter().chain(mapped).map(bytes).collect::<Option<_>>()?))
    }

    fn sizes_of(&self, operands: [&Tensor; 2]) -> Result<BTreeMap<String, u64>, Error> {
        let mut sizes = BTreeMap::new();
        for ((name, wanted), given) in [("a", &self.a), ("b", &self.b)].into_iter().zip(operands) {
            let (dtype, shape) = (given.dtype(), given.shape());
            require!(dtype == wanted.dtype, "`{name}` is {dtype}, but the kernel takes {}", wanted.dtype);
            let mismatch = || format!("`{name}` has the shape {shape:?}, but the kernel takes {wanted}");
            require!(shape.len() == wanted.shape.len(), "{}", mismatch());
            for (extent, given) in wanted.shape.iter().zip(shape.iter().map(|&extent| extent as u64)) {
                match extent {
                    Extent::Static(extent) => require!(*extent == given, "{}", mismatch()),
                    Extent::Dynamic(size) => {
                        let known = *sizes.entry(size.clone()).or_insert(given);
                        require!(known == given, "{}, and `a` has {size} = {known}", mismatch());
                    }
                }
            }
        }
        for Size { name, multiple_of } in &self.sizes {
            let size = sizes[name];
            require!(
                size % u64::from(*multiple_of) == 0,
                "{name} is {size}, but the kernel needs a multiple of {multiple_of}"
            );
        }
        Ok(sizes)
    }
}

impl std::fmt::Display for TensorShape {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let text = |extent: &Extent| match extent {
            Extent::Static(extent) => extent.to_string(),
            Extent::Dynamic(name) => name.clone(),
        };
        write!(f, "[{}]", self.shape.iter().map(text).collect::<Vec<_>>().join(", "))
    }
}

fn dtype(scalar: Scalar) -> Dtype {
    match scalar {
        Scalar::F16 => Dtype::F16,
        Scalar::BF16 => Dtype::Bf16,
        Scalar::F32 => Dtype::F32,
        Scalar::F64 => Dtype::F64,
        Scalar::I8 => Dtype::I8,
        Scalar::I32 => Dtype::I32,
        Scalar::F8E4M3FN => Dtype::F8E4M3Fn,
        Scalar::F8E5M2 => Dtype::F8E5M2,
        Scalar::F8E4M3FNUZ => Dtype::F8E4M3Fnuz,
        Scalar::F8E5M2FNUZ => Dtype::F8E5M2Fnuz,
        other => unreachable!("no contraction has {other} elements"),
    }
}
