//! Turning a `dotile.mma` into an ordinary TTGIR kernel.
//!
//! The axes are grouped by role ([`problem`]), a tile and a pipeline are chosen ([`tiling`]), the axes are split to
//! match ([`schedule`]), threads get their shares ([`layouts`]), and the kernel is written ([`kernel`]).

mod addresses;
mod domain;
mod kernel;
mod layouts;
mod options;
mod pipeline;
mod problem;
mod schedule;
mod shared;
mod signature;
mod tiling;
mod writer;

use dotile_expr::Exprs;
use dotile_ir::{Contraction, Error, Kind, ModuleInfo, Op, PassInfo, PassOptions, Result, ops};
use dotile_target::Target;
pub use signature::{Extent, Signature};

pub static SCHEDULE_CONTRACTION: PassInfo = PassInfo {
    name: "schedule-contraction",
    summary: "Turn a function that returns a dotile.mma into a tiled, pipelined kernel",
    options: options::OPTIONS,
    run: |root, options| schedule(root, options).map(drop),
};

/// What became of a contraction.
pub struct Scheduled {
    pub signature: Signature,
    /// The choices, the history of transforms and the extents, for a reader.
    pub description: String,
}

struct Plan {
    problem: problem::Problem,
    tiling: tiling::Tiling,
    schedule: schedule::Schedule,
    layouts: layouts::Layouts,
}

impl Plan {
    /// The plan, and the table that holds its extents.
    fn new(problem: problem::Problem, tiling: tiling::Tiling, overrides: &options::Overrides) -> Result<(Self, Exprs)> {
        let layouts = layouts::Layouts::choose(&problem, &tiling, overrides)?;
        let (schedule, exprs) = schedule::Schedule::new(&problem, &tiling)?;
        Ok((Self { problem, tiling, schedule, layouts }, exprs))
    }
}

/// Replaces the module's contraction, if it has one, by a kernel.
pub fn schedule(root: Op, options: &PassOptions) -> Result<Option<Scheduled>> {
    let Some(mma) = root.walk().into_iter().find_map(ops::Mma::of) else { return Ok(None) };
    replace(root, mma, options).map(Some).map_err(|error| error.at(mma.0))
}

fn replace(root: Op, mma: ops::Mma, options: &PassOptions) -> Result<Scheduled> {
    let function = only_function(root, mma).ok_or_else(|| {
        Error::unsupported(
            "can be scheduled only in a module of one function, which takes A and B and just returns their contraction",
        )
    })?;
    let overrides = options::Overrides::read(root.context(), options)?;
    let problem = problem::Problem::new(Contraction::new(mma)?, target(root, options)?, &overrides)?;
    let tiling = tiling::Tiling::choose(&problem, &overrides)?;
    let signature = Signature::new(&problem, &tiling)?;
    let aligned = problem.aligned().map(|problem| Plan::new(problem, tiling, &overrides)).transpose()?;
    let (plan, exprs) = Plan::new(problem, tiling, &overrides)?;
    let description = format!("choices: {tiling}\n{}", plan.schedule.domain.describe(&exprs));
    kernel::replace(root, function, (plan, exprs), aligned);
    Ok(Scheduled { signature, description })
}

fn only_function(module: Op, mma: ops::Mma) -> Option<Op> {
    let function = mma.0.parent().filter(|op| op.kind() == Kind::Func && op.parent() == Some(module))?;
    let body = function.body(0);
    // The module, the function, the contraction and the return.
    let is_alone = module.walk().len() == 4;
    (is_alone && body.arguments().eq([mma.a(), mma.b()]) && body.yielded() == [mma.result()]).then_some(function)
}

fn target(module: Op, options: &PassOptions) -> Result<Target> {
    let name = options.text("target").map(String::from).or_else(|| module.attr(ModuleInfo::TARGET)?.as_string());
    let name = name.ok_or_else(|| Error::invalid("needs a target: gfx90a, gfx942, gfx950 or sm_90"))?;
    name.parse().map_err(|unknown| Error::unsupported(format!("has an {unknown}")))
}
