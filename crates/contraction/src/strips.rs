//! A tile whose side is no power of two, as *strips* whose sides are.
//!
//! A tile of 128x208 is three dots that share A, with 128, 64 and 16 columns. Such tiles can fill the GPU evenly where powers of
//! two leave much of it idle. Only the columns of a `wgmma` can be few, so strips along M are computed transposed.

use super::problem::Tensor;
use super::tiling::Tiling;
use dotile_ir::Role;

/// A part of the tile along one role.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Strip {
    pub start: u32,
    pub extent: u32,
}

impl Tiling {
    /// Whether the tile is more, or other, than one plain dot.
    pub(super) fn has_strips(&self) -> bool {
        self.is_transposed || !self.n.is_power_of_two()
    }

    /// The roles of the rows and the columns of the dots' results.
    pub fn result_roles(&self) -> [Role; 2] {
        if self.is_transposed { [Role::N, Role::M] } else { [Role::M, Role::N] }
    }

    /// From the widest. There is one, unless the tensor has the role of the columns.
    pub fn strips(&self, tensor: Tensor) -> Vec<Strip> {
        let [rows, columns] = self.result_roles();
        let side = self.extent(if tensor.roles().contains(&columns) { columns } else { rows });
        let extents = (0..u32::BITS).rev().map(|bit| 1 << bit).filter(|extent| side & extent != 0);
        extents.map(|extent| Strip { start: side & !(2 * extent - 1), extent }).collect()
    }
}
