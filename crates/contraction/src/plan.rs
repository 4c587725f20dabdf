//! Every choice that the kernel is written from.

use super::blocking::Blocking;
use super::layouts::Layouts;
use super::options::{Overrides, Path};
use super::problem::Problem;
use super::schedule::Schedule;
use super::tiling::Tiling;
use dotile_expr::Exprs;
use dotile_ir::Result;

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
}
