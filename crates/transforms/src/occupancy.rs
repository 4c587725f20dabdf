//! The registers that a loop of MFMAs may take without costing a wave.
//!
//! A wave that waits for memory leaves its SIMD to another. Reading ahead hides the same waits, but takes registers,
//! and at 129 of them three waves fit where four did. So a loop may grow only up to the next such step.

use dotile_analysis::{Alignment, Pressure, RegisterUse};
use dotile_ir::{Block, CheckedDot, DotPath, ModuleInfo, Op};
use rustc_hash::FxHashMap;

/// More waves than this seldom help a loop of MFMAs.
const MOST_USEFUL_WAVES: u32 = 4;
/// What LLVM takes beyond the estimate, for temporaries and for aligned tuples. On most kernels it is less.
const UNCOUNTED_REGISTERS: u32 = 12;

/// The budgets of one function's loops, as they are before refinement.
pub(crate) struct Budgets {
    module: ModuleInfo,
    of_block: FxHashMap<Block, Budget>,
}

#[derive(Clone, Copy)]
struct Budget {
    addresses: u32,
    registers: u32,
}

/// One loop's pressure, and the most that it may be.
pub(crate) struct Headroom {
    pub pressure: Pressure,
    pub registers: u32,
}

impl Budgets {
    pub fn new(function: Op, module: ModuleInfo, loops: &[Block]) -> Self {
        let is_mfma = |op: Op| {
            CheckedDot::is_dot(op) && CheckedDot::new(op).is_ok_and(|dot| matches!(dot.path, DotPath::Mfma { .. }))
        };
        let loops: Vec<Block> = loops.iter().copied().filter(|block| block.ops().any(is_mfma)).collect();
        if loops.is_empty() {
            return Self { module, of_block: FxHashMap::default() };
        }
        let (alignment, used) = (Alignment::analyze(function), RegisterUse::new(function, module.target));
        let addresses: Vec<u32> = loops.iter().map(|&block| used.addresses(block, &alignment)).collect();
        // All loops of a kernel run with the waves that the hungriest leaves room for.
        let floors = loops.iter().zip(&addresses).map(|(&block, &addresses)| used.pressure(block, addresses).floor());
        let room = module.target.waves_per_simd(floors.max().unwrap_or(0).saturating_add(UNCOUNTED_REGISTERS));
        let waves = module.options.waves_per_eu.unwrap_or(room.min(MOST_USEFUL_WAVES));
        // A kernel that is down to one wave has none to lose.
        let registers = if waves > 1 {
            module.target.registers_for_waves(waves).saturating_sub(UNCOUNTED_REGISTERS)
        } else {
            u32::MAX
        };
        let budgets = addresses.into_iter().map(|addresses| Budget { addresses, registers });
        Self { module, of_block: loops.into_iter().zip(budgets).collect() }
    }

    /// For each loop that has a budget, as `function` stands now.
    pub fn headrooms(&self, function: Op) -> FxHashMap<Block, Headroom> {
        let used = std::cell::LazyCell::new(|| RegisterUse::new(function, self.module.target));
        let headroom = |(&block, budget): (&Block, &Budget)| {
            (block, Headroom { pressure: used.pressure(block, budget.addresses), registers: budget.registers })
        };
        self.of_block.iter().map(headroom).collect()
    }
}
