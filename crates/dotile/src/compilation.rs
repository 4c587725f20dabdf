//! One module on its way through the passes.

use crate::contraction::Signature;
use crate::error::Error;
use crate::metadata::Metadata;
use crate::options::Options;
use crate::{passes, pipeline};
use dotile_backend::{Libraries, LlvmModule, Traits};
use dotile_contraction::{Scheduled, TILE_CONTRACTION};
use dotile_ir::prelude::*;
use dotile_ir::{
    Block, Kind, Module, ModuleInfo, Op, PassCall, PassOption, PassOptions, Session, Type, Value, Watch, attributes,
    ops,
};
use dotile_lower::{Kernel, is_kernel};
use dotile_machine::{LdsRegion, Location};
use dotile_sim::{CodeObject, Program};
use dotile_target::Target;
use std::collections::BTreeSet;

const NO_KERNEL: &str = "there is no kernel to run: a public tt.func with only scalar arguments and no results";
/// As in Triton.
const DEFAULT_WARPS: u32 = 4;

pub(crate) struct Compilation<'a> {
    /// What messages call the input.
    name: &'a str,
    options: &'a Options,
    pub module: Module<'a>,
    /// The passes that have run.
    pub passes: Vec<PassCall>,
    /// For a contraction: its shapes, and the choices made.
    pub contraction: Option<(Signature, String)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Gpu,
    ObjectWithLines,
    SimulatedIr,
}

pub(crate) struct Lowered {
    pub llvm: LlvmModule,
    pub metadata: Option<Metadata>,
    regions: Vec<LdsRegion>,
}

impl<'a> Compilation<'a> {
    /// Parses a module, gives it the attributes that the options stand for, and turns TTIR or a contraction into TTGIR.
    pub fn new(session: &'a Session, name: &'a str, text: &str, options: &'a Options) -> Result<Self, Error> {
        passes::register();
        let module = session.parse_kernel(name, text).map_err(Error)?;
        options.target.as_deref().map(str::parse::<Target>).transpose().map_err(|why| Error::invalid(name, why))?;
        let mut compilation = Self { name, options, module, passes: vec![], contraction: None };
        let (root, mut lacks_layouts) = (compilation.module.op(), is_ttir(compilation.module.op()));
        if !lacks_layouts && options.num_warps.or(options.num_stages).is_some() {
            return Err(Error::invalid(
                name,
                "num-warps and num-stages are for TTIR, and this module is TTGIR or a contraction",
            ));
        }
        let default_warps =
            (lacks_layouts && root.attr(attributes::module::NUM_WARPS).is_none()).then_some(DEFAULT_WARPS);
        compilation.run(pipeline::code_options(options, options.num_warps.or(default_warps)))?;
        // The first pass that needs a target explains one that is missing or unknown.
        let target =
            compilation.module.op().attr(attributes::module::TARGET).and_then(|name| name.as_string()?.parse().ok());
        target.map_or(Ok(()), |target| options.check_for(target)).map_err(|why| Error::invalid(name, why))?;
        if let Some(Scheduled { signature, description, pass }) =
            compilation.inspect(|root| describe(root, &options.schedule))?
        {
            compilation.contraction = Some((Signature::new(signature), description));
            compilation.run([pass])?;
            lacks_layouts = true;
        }
        if lacks_layouts {
            compilation.run(pipeline::middle_end(options))?;
        }
        Ok(compilation)
    }

    pub fn optimized(session: &'a Session, name: &'a str, text: &str, options: &'a Options) -> Result<Self, Error> {
        let mut compilation = Self::new(session, name, text, options)?;
        compilation.run(compilation.optimizations()).map(|()| compilation)
    }

    pub fn optimizations(&self) -> Vec<PassCall> {
        let has = |is_kind: fn(Kind) -> bool| self.module.op().walk().into_iter().any(|op| is_kind(op.kind()));
        // The optimizations choose layouts and budgets for one workgroup of the module's warps.
        if has(|kind| kind == Kind::WarpSpecialize) || self.cluster_split().is_some() {
            return vec![pipeline::inlining()];
        }
        // A contraction gives its FMA dots their layouts itself.
        let has_own_layouts = self.contraction.is_none()
            && self.passes.iter().any(|pass| pass.name == dotile_transforms::ASSIGN_LAYOUTS.name);
        pipeline::optimizations(self.options, has(Kind::is_dot), has_own_layouts)
    }

    /// The functions that the module calls, that Dotile's math library lacks, and that one of the given ones has.
    pub fn linked_functions(&self) -> Result<Vec<String>, Error> {
        let called = ops::ExternElementwise::within(self.module.op()).into_iter().map(ops::ExternElementwise::symbol);
        let (lacking, mut offered) =
            (BTreeSet::from_iter(called.filter(|name| !dotile_lower::has_math_function(name))), vec![]);
        for bitcode in self.options.math_libraries.iter().filter(|_| !lacking.is_empty()) {
            let unreadable = || Error::invalid(self.name, "a math library is not bitcode that LLVM can read");
            offered.extend(dotile_backend::library_functions(bitcode).ok_or_else(unreadable)?);
        }
        Ok(lacking.into_iter().filter(|name| offered.contains(name)).collect())
    }

    pub fn cluster_split(&self) -> Option<PassCall> {
        let workgroups = self.module.op().attr(attributes::module::NUM_CTAS)?.as_int()?;
        (workgroups != 1).then(pipeline::cluster_split)
    }

    pub fn run(&mut self, passes: impl IntoIterator<Item = PassCall>) -> Result<(), Error> {
        let (done, watch) =
            (self.passes.len(), if self.options.print_ir_after_all { Watch::EachPass } else { Watch::Nothing });
        self.passes.extend(passes);
        self.module.run(&self.passes[done..], watch).map_err(Error)
    }

    pub fn inspect<T>(&self, work: impl FnOnce(Op) -> dotile_ir::Result<T>) -> Result<T, Error> {
        self.module.try_with(work).map_err(Error)
    }

    pub fn info(&self) -> Result<ModuleInfo, Error> {
        self.inspect(|root| ModuleInfo::of(root, &PassOptions::default()))
    }

    /// The kernel that the options name, or else the first, if there is one.
    pub fn kernel(&self) -> Result<Option<ops::Func>, Error> {
        let kernels: Vec<ops::Func> =
            ops::Func::within(self.module.op()).into_iter().filter(|&function| is_kernel(function)).collect();
        let Some(wanted) = &self.options.kernel else { return Ok(kernels.first().copied()) };
        let names: Vec<String> = kernels.iter().map(|kernel| kernel.sym_name()).collect();
        let found = names.iter().position(|name| name == wanted).map(|index| Some(kernels[index]));
        found.ok_or_else(|| {
            Error::invalid(self.name, format!("there is no kernel {wanted:?}; the kernels are {names:?}"))
        })
    }

    pub fn lower(mut self, purpose: Purpose) -> Result<Lowered, Error> {
        let for_simulator = purpose == Purpose::SimulatedIr;
        self.run(self.cluster_split())?;
        let (name, info, kinds) =
            (self.name, self.info()?, Vec::from_iter(self.module.op().walk().into_iter().map(Op::kind)));
        let has_dots = kinds.iter().any(|&kind| kind.multiplies_matrices() || kind == Kind::Unpack);
        let has_async_units = info.target.features.async_units
            && (info.cluster > 1 || kinds.iter().any(|&kind| kind.needs_async_units() || kind == Kind::WarpSpecialize));
        self.run(pipeline::lowerings())?;
        let kernel = self.kernel()?.map(|kernel| self.inspect(|_| Kernel::of(kernel, info))).transpose()?;
        let linked = self.linked_functions()?;
        self.run([pipeline::conversion(self.options, for_simulator, &linked)])?;
        if purpose != Purpose::Gpu {
            dotile_lower::add_line_tables(self.module.op());
        }
        let traits = Traits {
            allows_float_atomics: info.allows_float_atomics(),
            has_dots,
            has_polls: kinds.contains(&Kind::AtomicPoll),
            has_async_units,
        };
        let ir = self
            .module
            .translate()
            .ok_or_else(|| dotile_backend::Error::Llvm("the lowered module does not translate to LLVM IR".into()));
        let device = self.options.device_library.as_deref().filter(|_| !for_simulator);
        let library = Libraries { device, math: if linked.is_empty() { &[] } else { &self.options.math_libraries } };
        let llvm =
            ir.and_then(|ir| LlvmModule::new(ir, info.target, traits, library)).map_err(|error| match error {
                dotile_backend::Error::Llvm(why) if kinds.contains(&Kind::CallIntrinsic) => {
                    Error::invalid(name, format!("LLVM refuses the input's llvm.call_intrinsic: {why}"))
                }
                dotile_backend::Error::Llvm(why) if kinds.contains(&Kind::InlineAsm) => {
                    Error::invalid(name, format!("LLVM refuses the input's inline assembly: {why}"))
                }
                error => Error::of_backend(name, error),
            })?;
        let signature = self.contraction.map(|(signature, _)| signature);
        Ok(Lowered {
            llvm,
            regions: kernel.as_ref().map(regions).unwrap_or_default(),
            metadata: kernel.map(|kernel| Metadata::new(kernel, info, signature)),
        })
    }

    /// The LLVM IR with source lines, for the simulator.
    pub fn program(self) -> Result<Program, Error> {
        let (name, Lowered { llvm, metadata, regions }) = (self.name, self.lower(Purpose::SimulatedIr)?);
        let Metadata { name: kernel, target, threads, shared, .. } =
            metadata.ok_or_else(|| Error::invalid(name, NO_KERNEL))?;
        Ok(Program { llvm_ir: llvm.text(), name: name.into(), kernel, target, threads, shared, lds_regions: regions })
    }

    /// The code object with source lines, for the simulator.
    pub fn code_object(self) -> Result<CodeObject, Error> {
        let (name, target) = (self.name, self.info()?.target);
        if target.mfma_version().is_none() {
            return Err(Error::invalid(
                name,
                format!("only the machine code of AMD's CDNA GPUs can be simulated, and the target is {target}"),
            ));
        }
        let Lowered { llvm, metadata, regions } = self.lower(Purpose::ObjectWithLines)?;
        let Metadata { name: kernel, threads, shared, .. } = metadata.ok_or_else(|| Error::invalid(name, NO_KERNEL))?;
        let (_, bytes) = llvm.assembly_and_object().map_err(|error| Error::of_backend(name, error))?;
        Ok(CodeObject { bytes, name: name.into(), kernel, threads, shared, lds_regions: regions })
    }
}

/// A module without any tensor is TTIR unless it says how many warps it has.
fn is_ttir(root: Op) -> bool {
    let all = root.walk();
    let types = || all.iter().flat_map(|op| op.results().chain(op.blocks().flat_map(Block::arguments))).map(Value::ty);
    let is_open = types().any(Type::is_tensor) || all.iter().all(|op| op.attr(attributes::module::NUM_WARPS).is_none());
    let has_layout =
        |ty: Type| ty.as_memdesc().is_some() || ty.as_tensor().is_some_and(|tensor| tensor.encoding.is_some());
    is_open && !types().any(has_layout) && all.iter().all(|op| op.kind() != Kind::Mma)
}

fn describe(root: Op, given: &[(String, String)]) -> dotile_ir::Result<Option<Scheduled>> {
    let mut options = PassOptions::default();
    for (name, value) in given {
        let known = TILE_CONTRACTION.options.iter().find(|known| known.name == name && name != PassOption::TARGET.name);
        options = options
            .with(known.ok_or_else(|| dotile_ir::Error::invalid(format!("there is no choice {name:?}")))?.name, value);
    }
    match (dotile_contraction::describe(root, &options)?, given.first()) {
        (None, Some((name, _))) => {
            Err(dotile_ir::Error::invalid(format!("{name} is for a contraction, and there is no dotile.mma")))
        }
        (scheduled, _) => Ok(scheduled),
    }
}

fn regions(kernel: &Kernel) -> Vec<LdsRegion> {
    let regions = kernel.buffers.iter().map(|&(attributes::LdsRange { offset, size }, location)| LdsRegion {
        name: location.name().unwrap_or_else(|| format!("lds+{offset}")),
        offset,
        size,
        location: location.source_line().map(|line| Location { file: line.file, line: line.line, column: line.column }),
    });
    regions.collect()
}
