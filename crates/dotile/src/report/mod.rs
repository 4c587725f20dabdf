//! What a kernel costs, and why.
//!
//! A report compiles the kernel, and on the way asks the plans that the lowering follows. Registers and the
//! instruction mix are read from the assembly.

mod assembly;
mod changes;
mod dots;
mod figures;
mod html;
mod measured;
mod memory;
mod order;
mod sections;
mod text;

use crate::compile::{self, Lowered, failure};
use crate::run::Launch;
use crate::{Error, Options, pipeline};
use dotile_ir::{Kind, Loc, ModuleInfo, Op, PassOptions, Session, ops};
use dotile_lower::is_kernel;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    Text,
    /// Has a `version`. Later versions only add fields.
    Json,
    /// One page that needs no other file, and runs no script.
    Html,
}

/// Reports on the module in `text`, which messages call `name`. A `launch` adds the simulator's counts.
pub fn report(
    name: &str,
    text: &str,
    format: Format,
    options: &Options,
    launch: Option<Launch>,
) -> Result<String, Error> {
    let mut report = Report::new(name, text, options)?;
    if let Some(launch) = launch {
        report.measured = Some(measured::simulate(name, text, options, launch)?);
    }
    Ok(match format {
        Format::Text => text::write(&report),
        Format::Json => serde_json::to_string_pretty(&report).map_err(|error| failure(name, error))? + "\n",
        Format::Html => html::write(&report),
    })
}

#[derive(Serialize)]
struct Report {
    version: u32,
    kernel: String,
    target: String,
    threads: u32,
    /// Absent for NVIDIA, where ptxas allocates registers.
    registers: Option<assembly::Registers>,
    occupancy: Option<assembly::Occupancy>,
    lds: memory::Lds,
    changes: Vec<changes::Change>,
    dots: Vec<dots::Dot>,
    accesses: Vec<memory::Access>,
    order: order::Order,
    hot_loop: Option<assembly::HotLoop>,
    measured: Option<measured::Measured>,
}

impl Report {
    fn new(name: &str, text: &str, options: &Options) -> Result<Self, Error> {
        let session = Session::new();
        let (mut module, _) = compile::scheduled(&session, name, text, options)?;
        let info = module.try_with(|root| ModuleInfo::of(root, &PassOptions::default())).map_err(Error)?;
        let mut changes = changes::Watch::new(kernel(name, module.op(), options)?);
        for step in pipeline::optimizations(options) {
            step.run(&mut module).map_err(Error)?;
            changes.after(step.name(), kernel(name, module.op(), options)?);
        }
        let function = kernel(name, module.op(), options)?;
        let (kernel, order) = (ops::Func(function).sym_name(), order::Order::of(function));
        let dots = module.try_with(|_| dots::Marked::new(function, info.target)).map_err(Error)?;
        pipeline::dot_lowerings().iter().try_for_each(|step| step.run(&mut module)).map_err(Error)?;
        let dots = dots.count_instructions(function);
        let (lds, accesses) = module.try_with(|_| memory::describe(function, info.target)).map_err(Error)?;

        let code = Lowered::new(name, module, options, false)?.llvm.assembly().map_err(|error| failure(name, error))?;
        let code = String::from_utf8_lossy(&code);
        let registers = assembly::Registers::of(&code, &kernel);
        Ok(Self {
            version: 1,
            target: info.target.name().into(),
            threads: info.threads(),
            occupancy: registers.as_ref().map(|registers| assembly::Occupancy::new(registers, lds.bytes, info)),
            hot_loop: assembly::HotLoop::of(&code, &kernel),
            changes: changes.found,
            measured: None,
            kernel,
            registers,
            lds,
            dots,
            accesses,
            order,
        })
    }
}

fn kernel(name: &str, root: Op, options: &Options) -> Result<Op, Error> {
    let kernels = root.all(Kind::Func).into_iter().filter(|&function| is_kernel(function));
    let names: Vec<(String, Op)> = kernels.map(|function| (ops::Func(function).sym_name(), function)).collect();
    let found = names.iter().find(|(own, _)| options.kernel.as_ref().is_none_or(|wanted| wanted == own));
    found.map(|&(_, function)| function).ok_or_else(|| {
        let wanted = options.kernel.as_ref().map_or("to report on".into(), |wanted| format!("{wanted:?}"));
        let names: Vec<_> = names.iter().map(|(name, _)| name).collect();
        failure(name, format!("invalid: there is no kernel {wanted}; the kernels are {names:?}"))
    })
}

/// Where an op came from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
struct Origin {
    /// `file:line:column`.
    source: Option<String>,
    /// The variable.
    name: Option<String>,
}

impl Origin {
    fn of(location: Loc) -> Self {
        Self { source: location.source_line().map(|line| line.to_string()), name: location.name() }
    }
}

impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.source.as_deref().and_then(|source| source.rsplit('/').next()).unwrap_or("?"))?;
        self.name.iter().try_for_each(|name| write!(f, " {name}"))
    }
}

fn innermost_loop(op: Op) -> Option<Op> {
    op.ancestors().skip(1).find(|outer| matches!(outer.kind(), Kind::For | Kind::While))
}
