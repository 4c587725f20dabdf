//! `dotile compile`: the whole pipeline.

use std::path::PathBuf;

use anyhow::{Context, Result};
use dotile::{Emit, Options};
use dotile_cli::files;

/// Compiles TTGIR or a contraction to a code object, assembly, LLVM IR or better TTGIR
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dotile compile kernel.ttgir --emit obj -o kernel.hsaco --metadata kernel.json
  dotile compile kernel.ttgir --emit asm --no-refine")]
pub struct Arguments {
    /// The module. `-` is standard input
    file: PathBuf,
    /// What to write
    #[arg(long, value_enum, default_value_t = Form::Asm)]
    emit: Form,
    /// Where to write it
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Where to write the kernel's name, threads, shared memory and arguments, as JSON
    #[arg(long, value_name = "FILE")]
    metadata: Option<PathBuf>,
    /// The kernel that the metadata describes [default: the first]
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// For a contraction: print the choices, the transforms of its axes and their extents to standard error
    #[arg(long)]
    print_schedule: bool,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    /// Optimized TTGIR, which Triton can read
    Ttgir,
    /// Optimized LLVM IR
    Llvm,
    /// AMDGCN assembly, or PTX
    Asm,
    /// A linked .hsaco or, for sm_90, PTX
    Obj,
}

/// The flags of every subcommand that compiles.
#[derive(clap::Args)]
pub struct Flags {
    /// The GPU [default: the module's ttg.target]
    #[arg(long, value_parser = ["gfx90a", "gfx942", "gfx950", "sm_90"])]
    pub target: Option<String>,
    /// Do not refine or order ops
    #[arg(long)]
    no_refine: bool,
    /// Keep the input's layouts, even where others would be faster
    #[arg(long)]
    keep_layouts: bool,
    #[command(flatten)]
    schedule: crate::schedule::Choices,
}

impl Flags {
    pub fn options(&self, kernel: Option<String>) -> Options {
        let mut options = Options::default();
        (options.target, options.kernel, options.refine) = (self.target.clone(), kernel, !self.no_refine);
        options.keep_layouts = self.keep_layouts;
        options.schedule.clone_from(&self.schedule.0);
        options
    }
}

pub fn compile(arguments: Arguments) -> Result<()> {
    let (name, text) = files::read_text(&arguments.file)?;
    let options = arguments.flags.options(arguments.kernel);
    let emit = match arguments.emit {
        Form::Ttgir => Emit::Ttgir,
        Form::Llvm => Emit::Llvm,
        Form::Asm => Emit::Asm,
        Form::Obj => Emit::Obj,
    };
    let compiled = dotile::compile(&name, &text, emit, &options)?;
    if arguments.print_schedule {
        eprint!(
            "{}",
            compiled.schedule.with_context(|| format!("{name}: there is no dotile.mma for --print-schedule"))?
        );
    }
    if let Some(path) = arguments.metadata {
        // Only lowering tells how much shared memory a kernel takes.
        let metadata = if emit == Emit::Ttgir {
            dotile::compile(&name, &text, Emit::Llvm, &options)?.metadata
        } else {
            compiled.metadata
        };
        let metadata = metadata.with_context(|| format!("{name}: there is no kernel for --metadata to describe"))?;
        files::write(&path, (serde_json::to_string_pretty(&metadata)? + "\n").as_bytes())?;
    }
    files::write(&arguments.output, &compiled.code)
}
