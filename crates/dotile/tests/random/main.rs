//! Compiles random kernels, with refinement off, on and forced, and compares what they compute with a plain matmul.
//!
//! Beside those products there are gathers and exchanges, which aim at one analysis each, programs in TTIR, and arithmetic.

mod arithmetic;
mod dice;
mod exchange;
mod gather;
mod global;
mod kernel;
mod layouts;
mod moves;
mod passes;
mod pipeline;
mod problem;
mod programs;
mod text;
mod warp_groups;

use clap::Parser;
use dice::Dice;
use dotile::run::{Launch, Outcome, simulate, simulate_object};
use problem::Problem;
use std::panic::{RefUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

const OUT_OF_SHARED_MEMORY: &str = "bytes of shared memory";

#[derive(Parser)]
struct Arguments {
    /// The first seed. Each seed is one kernel.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many products (or kernels of the `--only` kind) to check, discarded ones aside. By default, as many of 1000 as a minute allows.
    #[arg(long)]
    cases: Option<u64>,
    /// Threads; by default, one for each core.
    #[arg(long)]
    jobs: Option<usize>,
    /// Also generate machine code, and run it if it is AMD's, for arithmetic and every kernel whose seed is a multiple of this.
    #[arg(long, default_value_t = 8)]
    assemble_every: u64,
    /// Check only the kernels whose machine code can be run, and run it for all of them.
    #[arg(long)]
    machine_code: bool,
    /// Write each failure into this folder instead of printing it.
    #[arg(long)]
    failures: Option<PathBuf>,
    /// Check only kernels of this kind.
    #[arg(long)]
    only: Option<Family>,
    /// Print the first seed's kernel as a lit test, and stop.
    #[arg(long)]
    print: bool,
    /// What `cargo test` passes to every test. A filter that does not name this one skips it.
    #[arg(hide = true, allow_hyphen_values = true)]
    forwarded: Vec<String>,
}

struct Case {
    seed: u64,
    kernel: String,
    launch: String,
    passes: Vec<passes::Pass>,
}

type Checked = Result<(), Box<dyn std::error::Error>>;

enum Verdict {
    Right,
    TooManyRegisters,
    TooMuchSharedMemory,
    Wrong(String),
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Family {
    Products,
    Gathers,
    Exchanges,
    Programs,
    Arithmetic,
}

impl Family {
    fn of(seed: u64) -> Self {
        match seed % 11 {
            9 | 10 => Self::Arithmetic,
            5 => Self::Gathers,
            6 => Self::Exchanges,
            7 | 8 => Self::Programs,
            _ => Self::Products,
        }
    }
}

impl Case {
    fn new(seed: u64) -> Option<Self> {
        let mut dice = Dice::new(seed);
        let (kernel, launch) = match Family::of(seed) {
            Family::Gathers => gather::generate(&mut dice)?,
            Family::Exchanges => exchange::generate(&mut dice)?,
            Family::Programs => programs::generate(&mut dice),
            Family::Arithmetic => arithmetic::generate(&mut dice),
            Family::Products => {
                let problem = Problem::random(&mut dice);
                kernel::generate(&problem, &mut dice)?
            }
        };
        // The passes take TTGIR.
        let passes = if matches!(Family::of(seed), Family::Programs | Family::Arithmetic) {
            vec![]
        } else {
            passes::random(&mut dice)
        };
        Some(Self { seed, kernel, launch, passes })
    }

    fn judge(&self, assembles: bool) -> Verdict {
        let attempt = |how: &str, run: &(dyn Fn() -> Checked + RefUnwindSafe)| {
            catch_unwind(run).unwrap_or_else(|_| Err("a panic".into())).map_err(|why| format!("{how}: {why}"))
        };
        let checked = attempt("without refinement", &|| self.run(&self.kernel, false, false))
            .and_then(|()| attempt("with refinement", &|| self.run(&self.kernel, true, assembles)))
            .and_then(|()| {
                if self.passes.is_empty() {
                    return Ok(());
                }
                attempt("after the passes", &|| self.run(&passes::apply(&self.passes, &self.kernel)?, false, false))
            });
        match checked {
            Ok(()) => Verdict::Right,
            // The middle end must make every program fit.
            Err(why) if Family::of(self.seed) == Family::Programs => Verdict::Wrong(why),
            Err(why) if why.starts_with("without") && why.contains(OUT_OF_SHARED_MEMORY) => {
                Verdict::TooMuchSharedMemory
            }
            // The default pipeline can make a kernel fit by choosing new layouts; the forced passes keep the written ones.
            Err(why)
                if why.starts_with("after") && why.contains(OUT_OF_SHARED_MEMORY) && self.overflows_as_written() =>
            {
                Verdict::TooMuchSharedMemory
            }
            Err(why) => Verdict::Wrong(why),
        }
    }

    fn runs_as_machine_code(&self) -> bool {
        self.kernel.contains("hip:gfx9")
    }

    fn overflows_as_written(&self) -> bool {
        let mut options = dotile::Options::default();
        options.refine = false;
        options.keep_layouts = true;
        dotile::compile_to_run("kernel.ttgir", &self.kernel, &options)
            .is_err_and(|why| why.to_string().contains(OUT_OF_SHARED_MEMORY))
    }

    fn run(&self, kernel: &str, refine: bool, assembles: bool) -> Checked {
        let mut options = dotile::Options::default();
        options.refine = refine;
        options.fp_fusion = Family::of(self.seed) != Family::Arithmetic;
        let program = dotile::compile_to_run("kernel.ttgir", kernel, &options)?;
        let launch = || Launch::from_json(&self.launch, Path::new("."));
        let judged = |outcome: Outcome| outcome.mismatches.first().map_or(Ok(()), |mismatch| Err(mismatch.to_string()));
        judged(simulate(&program, launch()?, &Default::default())?)?;
        if assembles && self.runs_as_machine_code() {
            let object = dotile::compile_object_to_run("kernel.ttgir", kernel, &options)?;
            judged(simulate_object(&object, launch()?, &Default::default())?)
                .map_err(|why| format!("in machine code, {why}"))?;
        } else if assembles {
            dotile::compile("kernel.ttgir", kernel, dotile::Emit::Asm, &options)?;
        }
        Ok(())
    }

    fn lit_test(&self, why: &str) -> String {
        let Self { seed, kernel, launch, passes } = self;
        let flags = passes::flags(passes);
        let why: String = why.lines().map(|line| format!("// {line}\n")).collect();
        let fusion = if Family::of(*seed) == Family::Arithmetic { " --no-fp-fusion" } else { "" };
        let run = format!("// RUN: dotile run %t/kernel.ttgir --launch %t/launch.json{fusion}");
        let machine = if self.runs_as_machine_code() { format!("{run} --level machine\n") } else { String::new() };
        format!(
            "// The random kernel of seed {seed}.\n{why}// RUN: split-file %s %t\n{run} --no-refine\n{run}\n{machine}\
             // RUN: dotile-opt %t/kernel.ttgir {flags} -o %t/passed.ttgir\n\
             // RUN: dotile run %t/passed.ttgir --launch %t/launch.json --no-refine\n\n\
             //--- launch.json\n{launch}\n\n//--- kernel.ttgir\n{kernel}"
        )
    }
}

#[derive(Default)]
struct Tally {
    seeds: AtomicU64,
    /// By family.
    right: [AtomicU64; 5],
    wrong: AtomicU64,
    too_many_registers: AtomicU64,
    too_much_shared_memory: AtomicU64,
}

fn check(seed: u64, arguments: &Arguments, tally: &Tally) {
    if arguments.only.is_some_and(|family| family != Family::of(seed)) {
        return;
    }
    let case = Case::new(seed);
    if arguments.machine_code && !case.as_ref().is_some_and(Case::runs_as_machine_code) {
        return;
    }
    let assembles = arguments.machine_code
        || Family::of(seed) == Family::Arithmetic
        || seed.is_multiple_of(arguments.assemble_every);
    let counter = match case.as_ref().map_or(Verdict::TooManyRegisters, |case| case.judge(assembles)) {
        Verdict::Right => &tally.right[Family::of(seed) as usize],
        Verdict::TooManyRegisters => &tally.too_many_registers,
        Verdict::TooMuchSharedMemory => &tally.too_much_shared_memory,
        Verdict::Wrong(why) => {
            let test = case.map(|case| case.lit_test(&why)).unwrap_or_default();
            match &arguments.failures {
                Some(folder) => {
                    println!("seed {seed} fails {}", why.lines().next().unwrap_or_default());
                    let written = std::fs::create_dir_all(folder)
                        .and_then(|()| std::fs::write(folder.join(format!("{seed}.mlir")), test));
                    written.expect("the folder for failures can be written");
                }
                None => println!("{test}"),
            }
            &tally.wrong
        }
    };
    counter.fetch_add(1, Relaxed);
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    if arguments
        .forwarded
        .first()
        .is_some_and(|first| first == "--list" || !(first.starts_with('-') || "random".contains(first)))
    {
        return ExitCode::SUCCESS;
    }
    if arguments.print {
        let case = Case::new(arguments.seed);
        print!("{}", case.map_or("// This seed's kernel is discarded.\n".into(), |case| case.lit_test("")));
        return ExitCode::SUCCESS;
    }
    let (tally, start) = (Tally::default(), Instant::now());
    let counted = arguments.only.unwrap_or(Family::Products) as usize;
    let has_time = || arguments.cases.is_some() || start.elapsed() < Duration::from_secs(60);
    let work = || {
        while tally.right[counted].load(Relaxed) + tally.wrong.load(Relaxed) < arguments.cases.unwrap_or(1000)
            && has_time()
        {
            check(arguments.seed + tally.seeds.fetch_add(1, Relaxed), &arguments, &tally);
        }
    };
    let jobs = arguments.jobs.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
    // LLVM recurses deeply, so each thread gets the stack that a main thread has.
    let thread = || std::thread::Builder::new().stack_size(8 << 20);
    std::thread::scope(|scope| {
        (0..jobs).for_each(|_| _ = thread().spawn_scoped(scope, work).expect("a thread starts"))
    });
    let Tally { seeds, right, wrong, too_many_registers, too_much_shared_memory } = tally;
    let right @ [products, gathers, exchanges, programs, arithmetic] = right.map(AtomicU64::into_inner);
    println!(
        "{seeds:?} seeds from {}: {products} products, {gathers} gathers, {exchanges} exchanges, {programs} programs and {arithmetic} of arithmetic right, {wrong:?} wrong; \
         discarded {too_many_registers:?} for their registers and {too_much_shared_memory:?} for their shared memory",
        arguments.seed
    );
    if wrong.into_inner() == 0 && right[counted] > 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
