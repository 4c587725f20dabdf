//! A tensor as a descriptor, whose blocks are its tiles. The hardware then does the addressing and the masking.
//!
//! The A of `bqhd,bkhd->bhqk` has the dimensions `b, q, h, d`, and a 128x64 tile of it is a block of 1x128x1x64.

use super::options::Path;
use super::problem::{Problem, Tensor};
use super::strips::Strip;
use super::tiling::Tiling;
use dotile_ir::prelude::*;
use dotile_ir::{Context, Descriptor, Role, TensorType, Type};
use dotile_target::{Scalar, WIDEST_ACCESS_BYTES};

/// A larger block of the output would hardly fit in shared memory.
const MOST_STORED_BYTES: i64 = 128 << 10;
const MOST_EXTENT: i64 = 1 << 30;
/// A tensor map has 40 bits for a stride.
const MOST_TENSOR_BYTES: i64 = 1 << 40;

/// How a descriptor sees a tensor.
pub struct Blocking {
    pub tensor: Tensor,
    element: Scalar,
    pub dimensions: Vec<Dimension>,
    /// The bits of a rank in the cluster on which the blocks do not depend.
    pub peers: u32,
}

pub struct Dimension {
    pub along: Along,
    extent: i64,
    /// Where the block starts in the tile, and its extent.
    pub start: i64,
    block: i64,
}

#[derive(Clone, Copy)]
pub enum Along {
    /// The merged axis that the tiles of this role cut.
    Side(Role),
    /// The axis at this place in the tensor.
    Stored(usize),
}

impl Blocking {
    /// Of each strip of each tensor that can have descriptors.
    pub fn all(problem: &Problem, tiling: &Tiling) -> Vec<Self> {
        Tensor::ALL.into_iter().flat_map(|tensor| Self::of(problem, tiling, tensor)).collect()
    }

    /// Of each strip. There are none unless the launcher makes tensor maps, the sizes are static, and the tensor's rows are aligned.
    pub fn of(problem: &Problem, tiling: &Tiling, tensor: Tensor) -> Vec<Self> {
        let all = tiling.strips(tensor).into_iter().map(|strip| Self::of_strip(problem, tiling, tensor, strip));
        all.collect::<Option<_>>().unwrap_or_default()
    }

    fn of_strip(problem: &Problem, tiling: &Tiling, tensor: Tensor, strip: Strip) -> Option<Self> {
        (problem.has_tensor_maps && problem.is_static() && tiling.path == Path::Mma && tiling.batch == 1)
            .then_some(())?;
        let (stored, element) = (problem.stored(tensor), problem.element(tensor));
        let block_along = |role| {
            if role == tiling.result_roles()[1] { strip } else { Strip { start: 0, extent: tiling.extent(role) } }
        };
        let dimension = |along, extent, block: Strip| Dimension {
            along,
            extent,
            start: block.start.into(),
            block: block.extent.into(),
        };
        // A vector is a matrix of one row.
        let lacking = tensor
            .roles()
            .into_iter()
            .filter(|&role| matches!(role, Role::M | Role::N) && problem.group(role).tiled.is_empty());
        let (mut dimensions, mut place) =
            (Vec::from_iter(lacking.map(|role| dimension(Along::Side(role), 1, block_along(role)))), 0);
        while place < stored.len() {
            let role = problem.contraction.axes[stored[place]].role;
            let tiled = &problem.group(role).tiled;
            let (along, run, block) = if role != Role::Batch && tiled.contains(&stored[place]) {
                (Along::Side(role), stored[place..].starts_with(tiled).then_some(&tiled[..])?, block_along(role))
            } else {
                (Along::Stored(place), &stored[place..=place], Strip { start: 0, extent: 1 })
            };
            // The last tile's coordinates must fit too.
            let extent = i64::try_from(problem.size(run)?).ok().filter(|&extent| extent <= MOST_EXTENT)?;
            dimensions.push(dimension(along, extent, block));
            place += run.len();
        }
        let [rows, columns] = tiling.cluster;
        let peers = [(columns - 1) * rows, rows - 1, 0][tensor as usize];
        let (blocking, bytes) = (Self { tensor, element, dimensions, peers }, i64::from(element.bytes()));
        let row = blocking.dimensions.last()?;
        let is_aligned =
            [row.extent, row.block].iter().all(|extent| extent * bytes % i64::from(WIDEST_ACCESS_BYTES) == 0);
        let fits = blocking.dimensions.len() <= Descriptor::MOST_DIMENSIONS
            && blocking.extents().iter().product::<i64>() * bytes < MOST_TENSOR_BYTES;
        // Bulk copies cannot add 8-byte floats.
        let can_store = (tiling.split_k == 1 || bytes == 4)
            && blocking.sides().map(|(_, block)| block).product::<i64>() * bytes <= MOST_STORED_BYTES;
        (is_aligned && fits && blocking.sides().count() == 2 && (tensor != Tensor::Out || can_store))
            .then_some(blocking)
    }

    pub fn extents(&self) -> Vec<i64> {
        self.dimensions.iter().map(|dimension| dimension.extent).collect()
    }

    pub fn descriptor_type(&self, context: Context) -> Type {
        let shape = self.dimensions.iter().map(|dimension| dimension.block).collect();
        TensorType { shape, ..self.tile(context) }.descriptor()
    }

    pub fn sides(&self) -> impl Iterator<Item = (Role, i64)> {
        self.dimensions.iter().filter_map(|dimension| match dimension.along {
            Along::Side(role) => Some((role, dimension.block)),
            Along::Stored(_) => None,
        })
    }

    pub fn tile(&self, context: Context) -> TensorType {
        let shape = self.sides().map(|(_, block)| block).collect();
        TensorType { shape, element: context.scalar_type(self.element), encoding: None }
    }
}
