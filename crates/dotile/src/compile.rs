//! From the text of a module to code.

use crate::contraction::{self, Signature};
use crate::run::{LdsRegion, Location, Program};
use crate::{Metadata, Options, pipeline};
use dotile_backend::{LlvmModule, Traits};
use dotile_ir::{Kind, Module, ModuleInfo, PassOptions, Session, Shortage};
use dotile_lower::Kernel;
use dotile_transforms::contraction::Scheduled;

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

/// Several forms of a module, from one compilation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stages {
    /// One for each [`Emit`] that was asked for, in that order.
    pub codes: Vec<Vec<u8>>,
    /// Absent if only [`Emit::Ttgir`] was asked for, and for a module that has only device functions.
    pub metadata: Option<Metadata>,
    /// As in [`Compiled`].
    pub schedule: Option<String>,
}

/// Why [`compile_stages`] failed, for a reader and for a program.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{error}")]
#[non_exhaustive]
pub struct Refusal {
    pub error: Error,
    /// Present if the kernel needs more shared memory or threads than the GPU has.
    pub shortage: Option<Shortage>,
}

/// Compiles the module in `text`, which messages call `name`.
pub fn compile(name: &str, text: &str, emit: Emit, options: &Options) -> Result<Compiled, Error> {
    let Stages { mut codes, metadata, schedule } = stages(&Session::new(), name, text, &[emit], options)?;
    Ok(Compiled { code: codes.remove(0), metadata, schedule })
}

/// What [`compile`] gives for each of `emits`, though every pass and the code generator run only once.
pub fn compile_stages(name: &str, text: &str, emits: &[Emit], options: &Options) -> Result<Stages, Refusal> {
    let session = Session::new();
    stages(&session, name, text, emits, options).map_err(|error| Refusal { error, shortage: session.shortage() })
}

fn stages(session: &Session, name: &str, text: &str, emits: &[Emit], options: &Options) -> Result<Stages, Error> {
    let (mut module, scheduled) = scheduled(session, name, text, options)?;
    let (signature, schedule) = scheduled.map(|done| (Signature::new(done.signature), done.description)).unzip();
    optimize(&mut module, options)?;
    let wants = |emit| emits.contains(&emit);
    let ttgir = if wants(Emit::Ttgir) { module.print(true) } else { String::new() };
    if emits.iter().all(|&emit| emit == Emit::Ttgir) {
        return Ok(Stages { codes: vec![ttgir.into_bytes(); emits.len()], metadata: None, schedule });
    }
    let Lowered { llvm, metadata, .. } = Lowered::new(name, module, options, false)?;
    let llvm_ir = if wants(Emit::Llvm) { llvm.text() } else { String::new() };
    let generated = match (wants(Emit::Asm), wants(Emit::Obj)) {
        (true, true) => llvm.assembly_and_object(),
        (true, false) => llvm.assembly().map(|assembly| (assembly, vec![])),
        (false, true) => llvm.object().map(|object| (vec![], object)),
        (false, false) => Ok((vec![], vec![])),
    };
    let (assembly, object) = generated.map_err(|error| failure(name, error))?;
    let codes = emits.iter().map(|emit| match emit {
        Emit::Ttgir => ttgir.clone().into_bytes(),
        Emit::Llvm => llvm_ir.clone().into_bytes(),
        Emit::Asm => assembly.clone(),
        Emit::Obj => object.clone(),
    });
    let metadata = metadata.map(|metadata| Metadata { contraction: signature, ..metadata });
    Ok(Stages { codes: codes.collect(), metadata, schedule })
}

/// The same LLVM IR as [`compile`] makes, with source lines, ready for [`simulate`](crate::run::simulate).
pub fn compile_to_run(name: &str, text: &str, options: &Options) -> Result<Program, Error> {
    let session = Session::new();
    Lowered::new(name, optimized(&session, name, text, options)?, options, true)?.program(name)
}

/// Parses a module, gives it the attributes that the options stand for, and turns its contraction, if any, into a kernel.
pub(crate) fn scheduled<'s>(
    session: &'s Session,
    name: &str,
    text: &str,
    options: &Options,
) -> Result<(Module<'s>, Option<Scheduled>), Error> {
    let module = session.parse_kernel(name, text).map_err(Error)?;
    options.write_on(module.op()).map_err(|why| failure(name, why))?;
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
        let info = module.try_with(|root| ModuleInfo::of(root, &PassOptions::default())).map_err(Error)?;
        let has_own_intrinsics = !module.op().all(Kind::CallIntrinsic).is_empty();
        let has_dots =
            module.op().walk().iter().any(|op| matches!(op.kind(), Kind::Dot | Kind::DotScaled | Kind::Unpack));
        let traits = Traits { allows_float_atomics: info.allows_float_atomics(), has_dots };
        pipeline::specialization().run(&mut module).map_err(Error)?;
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
        let llvm =
            unsafe { LlvmModule::from_mlir(module.to_raw(), info.target, traits) }.map_err(|error| match error {
                dotile_backend::Error::Llvm(why) if has_own_intrinsics => {
                    failure(name, format!("invalid: LLVM refuses the input's llvm.call_intrinsic: {why}"))
                }
                error => failure(name, error),
            })?;
        Ok(Self {
            llvm,
            metadata: kernel.map(|kernel| Metadata::new(kernel, info)),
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
