//! From the text of a module to code.

use crate::contraction::{self, Signature};
use crate::run::{LdsRegion, Location, Program};
use crate::{Metadata, pipeline};
use dotile_backend::LlvmModule;
use dotile_ir::{Builder, Kind, Module, ModuleInfo, PassOptions, Session};
use dotile_lower::Kernel;
use dotile_target::Target;
use dotile_transforms::contraction::Scheduled;

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// `gfx90a`, `gfx942`, `gfx950` or `sm_90`. By default, the module's `ttg.target`.
    pub target: Option<String>,
    /// The kernel to describe or run, where a module has several. By default, the first.
    pub kernel: Option<String>,
    /// Whether to refine and order ops.
    pub refine: bool,
    /// Whether every tensor and buffer keeps the layout that the input gives it.
    pub keep_layouts: bool,
    /// For a contraction: names from [`contraction::choices`], with values that override the scheduler's.
    pub schedule: Vec<(String, String)>,
}

impl Default for Options {
    fn default() -> Self {
        Self { target: None, kernel: None, refine: true, keep_layouts: false, schedule: vec![] }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Emit {
    /// Optimized TTGIR, which Triton can read.
    Ttgir,
    /// Optimized LLVM IR.
    Llvm,
    /// AMDGCN assembly, or PTX.
    Asm,
    /// A linked `.hsaco` or, for NVIDIA, PTX.
    Obj,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compiled {
    pub code: Vec<u8>,
    /// Absent for [`Emit::Ttgir`], and for a module that has only device functions.
    pub metadata: Option<Metadata>,
    /// For a contraction: the choices made, the transforms of its axes and their extents, as text for a reader.
    pub schedule: Option<String>,
}

/// Diagnostics, ready to print. They say where the input is invalid, unsupported or over a limit.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", .0.trim_end())]
pub struct Error(pub(crate) String);

/// Compiles the module in `text`, which messages call `name`.
pub fn compile(name: &str, text: &str, emit: Emit, options: &Options) -> Result<Compiled, Error> {
    let session = Session::new();
    let (mut module, scheduled) = scheduled(&session, name, text, options)?;
    let (signature, schedule) = scheduled.map(|done| (Signature::new(done.signature), done.description)).unzip();
    optimize(&mut module, options)?;
    if emit == Emit::Ttgir {
        return Ok(Compiled { code: module.print(true).into_bytes(), metadata: None, schedule });
    }
    let lowered = Lowered::new(name, module, options, false)?;
    let code = match emit {
        Emit::Asm => lowered.llvm.assembly(),
        Emit::Obj => lowered.llvm.object(),
        _ => Ok(lowered.llvm.text().into_bytes()),
    };
    let metadata = lowered.metadata.map(|metadata| Metadata { contraction: signature, ..metadata });
    Ok(Compiled { code: code.map_err(|error| failure(name, error))?, metadata, schedule })
}

/// The same LLVM IR as [`compile`] makes, with source lines, ready for [`simulate`](crate::run::simulate).
pub fn compile_to_run(name: &str, text: &str, options: &Options) -> Result<Program, Error> {
    let session = Session::new();
    Lowered::new(name, optimized(&session, name, text, options)?, options, true)?.program(name)
}

/// Parses a module, gives it the target that the options name, and turns its contraction, if any, into a kernel.
pub(crate) fn scheduled<'s>(
    session: &'s Session,
    name: &str,
    text: &str,
    options: &Options,
) -> Result<(Module<'s>, Option<Scheduled>), Error> {
    let module = session.parse(name, text).map_err(Error)?;
    if let Some(target) = &options.target {
        let target = target.parse::<Target>().map_err(|error| failure(name, error))?;
        Builder::before(module.op()).set_attr(
            module.op(),
            ModuleInfo::TARGET,
            session.context().string(&target.triton_name()),
        );
    }
    let scheduled = module.try_with(|root| contraction::schedule(root, &options.schedule)).map_err(Error)?;
    Ok((module, scheduled))
}

pub(crate) fn optimized<'s>(
    session: &'s Session,
    name: &str,
    text: &str,
    options: &Options,
) -> Result<Module<'s>, Error> {
    let (mut module, _) = scheduled(session, name, text, options)?;
    optimize(&mut module, options).map(|()| module)
}

pub(crate) fn optimize(module: &mut Module, options: &Options) -> Result<(), Error> {
    pipeline::optimizations(options).iter().try_for_each(|step| step.run(module)).map_err(Error)
}

pub(crate) struct Lowered {
    pub llvm: LlvmModule,
    pub metadata: Option<Metadata>,
    regions: Vec<LdsRegion>,
}

impl Lowered {
    pub fn new(name: &str, mut module: Module, options: &Options, line_tables: bool) -> Result<Self, Error> {
        let target = module.try_with(|root| ModuleInfo::of(root, &PassOptions::default())).map_err(Error)?.target;
        let has_own_intrinsics = !module.op().all(Kind::CallIntrinsic).is_empty();
        pipeline::dot_lowerings().iter().try_for_each(|step| step.run(&mut module)).map_err(Error)?;
        let kernels =
            module.try_with(|root| dotile_lower::lower_to_llvm(root, &PassOptions::default())).map_err(Error)?;
        let kernel = kernels.iter().find(|kernel| options.kernel.as_ref().is_none_or(|wanted| *wanted == kernel.name));
        if let (None, Some(wanted)) = (kernel, &options.kernel) {
            let names: Vec<_> = kernels.iter().map(|kernel| &kernel.name).collect();
            return Err(failure(name, format!("invalid: there is no kernel {wanted:?}; the kernels are {names:?}")));
        }
        if line_tables {
            dotile_lower::add_line_tables(module.op());
        }
        // SAFETY: `module` is live, and every `Session` has the translations.
        let llvm = unsafe { LlvmModule::from_mlir(module.to_raw(), target) }.map_err(|error| match error {
            dotile_backend::Error::Llvm(why) if has_own_intrinsics => {
                failure(name, format!("invalid: LLVM refuses the input's llvm.call_intrinsic: {why}"))
            }
            error => failure(name, error),
        })?;
        Ok(Self {
            llvm,
            metadata: kernel.map(|kernel| Metadata::new(kernel, target)),
            regions: kernel.map(regions).unwrap_or_default(),
        })
    }

    pub fn program(self, name: &str) -> Result<Program, Error> {
        let why = "invalid: there is no kernel to run: a public tt.func with only scalar arguments and no results";
        let Metadata { name: kernel, target, threads, shared, .. } = self.metadata.ok_or_else(|| failure(name, why))?;
        Ok(Program {
            llvm_ir: self.llvm.text(),
            name: name.into(),
            kernel,
            target,
            threads,
            shared,
            lds_regions: self.regions,
        })
    }
}

fn regions(kernel: &Kernel) -> Vec<LdsRegion> {
    let regions = kernel.buffers.iter().map(|&(offset, size, location)| LdsRegion {
        name: location.name().unwrap_or_else(|| format!("lds+{offset}")),
        offset,
        size,
        location: location.source_line().map(|line| Location { file: line.file, line: line.line, column: line.column }),
    });
    regions.collect()
}

pub(crate) fn failure(name: &str, why: impl std::fmt::Display) -> Error {
    Error(format!("{name}: error: {why}"))
}
