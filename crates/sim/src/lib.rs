//! Runs LLVM IR as a GPU would.
//!
//! `decode` turns the kernel, with its arguments folded in, into `bytecode` whose every instruction acts on a whole
//! wave. `machine` runs that over the grid and checks each access to memory. Nothing here shares layout code with the
//! compiler, so that the two are unlikely to share a mistake.

mod bytecode;
mod decode;
mod error;
mod float;
mod gpu;
mod llvm;
mod machine;
mod newer_syntax;

use std::fmt;

// This crate is what links LLVM.
use mlir_sys as _;

pub use error::{Error, Fault, FaultKind};
pub use float::Format;
use gpu::Gpu;

const MAX_IR_BYTES: usize = 64 << 20;
const MAX_THREADS: u32 = 1024;
const MAX_WORKGROUPS: u128 = 1 << 26;

/// A compiled kernel, and what a launch needs to know of it.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// A module, as text.
    pub llvm_ir: String,
    /// What messages call `llvm_ir`, such as its file name.
    pub name: String,
    /// The function to run. If empty, the module's only kernel.
    pub kernel: String,
    /// `gfx90a`, `gfx942`, `gfx950` or `sm_90`.
    pub target: String,
    /// Threads in a workgroup.
    pub threads: u32,
    /// Bytes of LDS behind the module's external array in address space 3.
    pub shared: u32,
    /// Names for parts of LDS, for reports. They may overlap.
    pub lds_regions: Vec<LdsRegion>,
}

/// A buffer in LDS.
#[derive(Clone, Debug)]
pub struct LdsRegion {
    pub name: String,
    /// In bytes.
    pub offset: u32,
    /// In bytes.
    pub size: u32,
    /// Where the source allocates it.
    pub location: Option<Location>,
}

/// A place in a source file. A line or column of 0 is unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        [self.line, self.column].iter().take_while(|&&n| n != 0).try_for_each(|n| write!(f, ":{n}"))
    }
}

/// A buffer in global memory.
pub struct Buffer<'a> {
    pub name: &'a str,
    pub bytes: &'a mut [u8],
}

/// The value of one kernel parameter.
#[derive(Clone, Copy, Debug)]
pub enum Argument {
    /// The address `offset` bytes into the buffer with this index.
    Pointer {
        buffer: usize,
        offset: u64,
    },
    Integer {
        bits: u32,
        value: i64,
    },
    Float {
        format: Format,
        value: f64,
    },
}

/// How to simulate.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Options<'a> {
    /// Whether to look for LDS races and reads of unwritten LDS. Bounds and alignment are always checked.
    pub check_races: bool,
    /// A workgroup that takes this many steps without touching new global memory is taken never to end.
    pub step_limit: u64,
    /// Whether to gather [`AccessStatistics`].
    pub statistics: bool,
    /// Called with the number of finished workgroups and their total.
    pub progress: Option<&'a (dyn Fn(u64, u64) + Sync)>,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self { check_races: true, step_limit: 100_000_000, statistics: false, progress: None }
    }
}

/// What an instruction does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum AccessKind {
    GlobalRead,
    GlobalWrite,
    GlobalAtomic,
    LdsRead,
    LdsWrite,
    LdsAtomic,
    /// An asynchronous copy from global memory to LDS.
    AsyncCopy,
}

/// Totals over the grid for the accesses of one kind and width at one source location.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AccessStatistics {
    pub location: Location,
    pub kind: AccessKind,
    /// Bytes for each lane.
    pub bytes: u32,
    /// How many times a wave made such an access.
    pub executions: u64,
    /// Cycles that the LDS banks were busy.
    pub lds_cycles: u64,
    /// The part of `lds_cycles` that is due to bank conflicts.
    pub conflict_cycles: u64,
}

/// Runs `program` over `grid`, changing `buffers` in place. The statistics are empty unless `options` asks for them.
pub fn simulate(
    program: &Program,
    grid: [u32; 3],
    arguments: &[Argument],
    buffers: &mut [Buffer],
    options: &Options,
) -> Result<Vec<AccessStatistics>, Error> {
    let gpu = Gpu::named(&program.target)?;
    if program.llvm_ir.len() > MAX_IR_BYTES {
        return Err(Error::Limit(format!("{}: the IR has over {MAX_IR_BYTES} bytes", program.name)));
    }
    check_launch(program, gpu, grid)?;
    let code = decode::decode(program, gpu, grid, arguments, buffers.len())?;
    machine::run(program, gpu, &code, grid, buffers, options)
}

fn check_launch(program: &Program, gpu: Gpu, grid: [u32; 3]) -> Result<(), Error> {
    let Program { threads, shared, target, .. } = program;
    if !(1..=MAX_THREADS).contains(threads) {
        return Err(Error::Invalid(format!("a workgroup has 1 to {MAX_THREADS} threads, not {threads}")));
    }
    if *shared > gpu.lds_bytes() {
        return Err(Error::Limit(format!("{shared} bytes of LDS, and {target} has {}", gpu.lds_bytes())));
    }
    let workgroups: u128 = grid.iter().map(|&n| u128::from(n)).product();
    if workgroups > MAX_WORKGROUPS {
        return Err(Error::Limit(format!(
            "the grid {grid:?} has {workgroups} workgroups, and the simulator runs at most {MAX_WORKGROUPS}"
        )));
    }
    if !gpu.is_amd() && grid[1].max(grid[2]) > 65535 {
        return Err(Error::Limit(format!("the grid is {grid:?}, and {target} allows at most 65535 along y and z")));
    }
    Ok(())
}
