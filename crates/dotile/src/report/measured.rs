//! What the simulator counts in one launch.

use super::memory::route;
use crate::compile::failure;
use crate::run::{self, AccessKind, Launch};
use crate::{Error, Options, compile_to_run};
use dotile_lower::transfers::Way;
use serde::Serialize;

#[derive(Serialize)]
pub struct Measured {
    /// The launch's expectations that do not hold.
    pub mismatches: Vec<String>,
    pub accesses: Vec<Count>,
}

/// Totals over the grid.
#[derive(Serialize)]
pub struct Count {
    pub source: String,
    pub route: &'static str,
    pub bytes: u32,
    /// How many times a wave made the access.
    pub executions: u64,
    pub lds_cycles: u64,
    pub conflict_cycles: u64,
}

pub fn simulate(name: &str, text: &str, options: &Options, launch: Launch) -> Result<Measured, Error> {
    let mut settings = run::Options::default();
    settings.statistics = true;
    let outcome = run::simulate(&compile_to_run(name, text, options)?, launch, &settings)
        .map_err(|error| failure(name, error))?;
    let accesses = outcome.accesses.iter().map(|access| Count {
        source: access.location.to_string(),
        route: match access.kind {
            AccessKind::GlobalRead => route(Way::GlobalRead),
            AccessKind::GlobalWrite => route(Way::GlobalWrite),
            AccessKind::GlobalAtomic => route(Way::GlobalAtomic),
            AccessKind::LdsRead => route(Way::LdsRead),
            AccessKind::LdsWrite => route(Way::LdsWrite),
            AccessKind::AsyncCopy => route(Way::DirectCopy),
            _ => "LDS atomic",
        },
        bytes: access.bytes,
        executions: access.executions,
        lds_cycles: access.lds_cycles,
        conflict_cycles: access.conflict_cycles,
    });
    Ok(Measured {
        mismatches: outcome.mismatches.iter().map(ToString::to_string).collect(),
        accesses: accesses.collect(),
    })
}
