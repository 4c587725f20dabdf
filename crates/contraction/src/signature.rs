//! What a launcher must know about a contraction's kernel.

use super::blocking::Blocking;
use super::problem::{Problem, ROLES, Tensor};
use super::tiling::Tiling;
use dotile_ir::{Error, Result, Role};
use dotile_target::Scalar;
use dotile_target::WIDEST_ACCESS_BYTES;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Extent {
    Static(i64),
    /// One of [`Signature::sizes`].
    Dynamic(String),
}

/// The kernel takes pointers to A, B and the output, all row-major, and then each size as an i64.
#[derive(Clone, Debug)]
pub struct Signature {
    pub tensors: [(Scalar, Vec<Extent>); 3],
    /// Each dynamic size, and a number that must divide it.
    pub sizes: Vec<(String, u32)>,
    /// Each tensor of which the kernel then takes a descriptor, and the shape that the descriptor gives it.
    pub descriptors: Vec<(&'static str, Vec<i64>)>,
    /// Workgroups along x, or clusters of them, are the product, over these, of `ceil(product of the extents / tile)`.
    pub grid: Vec<(Vec<Extent>, u32)>,
    /// Whether the kernel adds into its output, which must then be zero.
    pub accumulates: bool,
}

impl Signature {
    pub const ALIGNMENT: u32 = WIDEST_ACCESS_BYTES;
    pub const MAX_WORKGROUPS: u32 = i32::MAX as u32;

    pub(super) fn new(problem: &Problem, tiling: &Tiling) -> Result<Self> {
        let axes = &problem.contraction.axes;
        let extent = |axis: usize| axes[axis].extent.map_or(Extent::Dynamic(axes[axis].name.clone()), Extent::Static);
        let shape = |tensor: Tensor| -> Vec<Extent> {
            if tensor == Tensor::Out {
                return (0..axes.len()).filter(|&axis| axes[axis].role != Role::K).map(extent).collect();
            }
            let places = (0..axes.len()).filter_map(|axis| Some((axes[axis].operands[tensor as usize]?, axis)));
            let mut places: Vec<_> = places.collect();
            places.sort_by_key(|(at, _)| at.position);
            places.into_iter().map(|(at, axis)| at.extent.map_or_else(|| extent(axis), Extent::Static)).collect()
        };
        let mut grid = vec![];
        for &role in &ROLES[..3] {
            let group = problem.group(role);
            for (axes, tile) in [(&group.outer, 1), (&group.tiled, tiling.extent(role) * tiling.peers_along(role))] {
                grid.extend((!axes.is_empty()).then(|| (axes.iter().copied().map(extent).collect(), tile)));
            }
        }
        grid.extend((tiling.split_k > 1).then(|| (vec![Extent::Static(tiling.split_k.into())], 1)));
        if let Some([workgroups, _]) = tiling.persistence(problem) {
            grid = vec![(vec![Extent::Static((workgroups / tiling.cluster_size()).into())], 1)];
        }
        let dynamic = (0..axes.len()).filter(|&axis| axes[axis].extent.is_none());
        let signature = Self {
            tensors: Tensor::ALL.map(|tensor| (problem.element(tensor), shape(tensor))),
            sizes: dynamic.map(|axis| (axes[axis].name.clone(), problem.multiples[axis])).collect(),
            descriptors: Blocking::all(problem, tiling).iter().map(|own| (own.tensor.name(), own.extents())).collect(),
            grid,
            accumulates: tiling.split_k > 1,
        };
        let least = |(extents, tile): &(Vec<Extent>, u32)| {
            let known = extents.iter().map(|extent| if let Extent::Static(n) = extent { *n as u64 } else { 1 });
            known.product::<u64>().div_ceil((*tile).into())
        };
        if signature.grid.iter().map(least).fold(tiling.cluster_size().into(), u64::saturating_mul)
            > Self::MAX_WORKGROUPS.into()
        {
            return Err(Error::limit(format!(
                "needs more than {} workgroups; use a larger tile",
                Self::MAX_WORKGROUPS
            )));
        }
        Ok(signature)
    }
}
