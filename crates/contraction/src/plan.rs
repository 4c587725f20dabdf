//! Every choice that the kernel is written from.

use super::blocking::Blocking;
use super::layouts::Layouts;
use super::options::{Overrides, Path};
use super::problem::Problem;
use super::schedule::Schedule;
use super::tiling::Tiling;
use dotile_expr::Exprs;
use dotile_ir::{Result, Role};

pub struct Plan {
    pub problem: Problem,
    pub tiling: Tiling,
    pub schedule: Schedule,
    /// `None` if the middle end is to choose them.
    pub layouts: Option<Layouts>,
    /// Of the tensors whose tiles move by descriptors.
    pub blockings: Vec<Blocking>,
}

impl Plan {
    /// The plan, and the table that holds its extents.
    pub fn new(problem: Problem, tiling: Tiling, overrides: &Overrides) -> Result<(Self, Exprs)> {
        let layouts = (tiling.path != Path::Mma).then(|| Layouts::choose(&problem, &tiling, overrides)).transpose()?;
        let blockings = Blocking::all(&problem, &tiling);
        let (schedule, exprs) = Schedule::new(&problem, &tiling)?;
        Ok((Self { problem, tiling, schedule, layouts, blockings }, exprs))
    }

    /// The role's extent, if its last tile moves back to end there. That tile then overlaps the one before, and loads without
    /// masks. Descriptors need no such help.
    pub fn extent_to_end_with(&self, role: Role) -> Option<u64> {
        let side = u64::from(self.tiling.extent(role));
        let has_descriptor = self.blockings.iter().any(|blocking| blocking.tensor.roles().contains(&role));
        let can_move = role != Role::K && !has_descriptor && self.tiling.peers_along(role) == 1;
        self.problem.extent(role).filter(|&extent| can_move && extent > side && extent % side != 0)
    }
}
