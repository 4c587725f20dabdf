//! Contiguity, divisibility and constancy of values, and the widths of global accesses that follow from them.
//!
//! One thing is presumed rather than proved. `(x + arange) % m` has runs only if `x` is not negative, which no analysis
//! can show for a product that may overflow. It is presumed of tile coordinates, and checked at run time.

mod access;
mod arithmetic;
mod fact;
mod hints;
mod rules;
mod shapes;
mod steps;

pub use access::{AccessPlan, GlobalAccess, WidthLimit};

use super::dataflow::{Facts, solve};
use super::program::Program;
use dotile_ir::{Op, Result, Value};
use dotile_layout::Distributed;
use fact::{Fact, Sign};
use rules::Rules;
use rustc_hash::FxHashSet;

pub struct Alignment {
    facts: Facts<Fact>,
    /// What holds with no presumption, where that differs.
    proven: Option<Facts<Fact>>,
    checked: FxHashSet<Op>,
}

impl Alignment {
    pub fn analyze(func: Op) -> Self {
        let program = Program::new(func);
        let facts = solve(&program, &Rules::new(&program, Sign::Coordinate));
        let presumes = facts.values().any(|fact| fact.presumptions != 0);
        let proven = presumes.then(|| solve(&program, &Rules::new(&program, Sign::Proven)));
        let checked = proven.as_ref().map(|proven| divisions_relied_on(&program, &facts, proven)).unwrap_or_default();
        Self { facts, proven, checked }
    }

    /// Whether a wide access is right only if the dividend of this signed division or remainder is not negative.
    pub fn assumes_non_negative(&self, op: Op) -> bool {
        self.checked.contains(&op)
    }

    /// A power of two that divides every element; in bytes for pointers.
    pub fn divisibility(&self, value: Value) -> u64 {
        1 << access::fact(self.proven.as_ref().unwrap_or(&self.facts), value).steps.common_zeros()
    }

    /// The dimension along which `op` could access several elements at once in some layout, and how many.
    pub fn widest_run(&self, op: Op) -> Option<(usize, u32)> {
        let access = GlobalAccess::of(op)?;
        let shape = access.addresses.ty().layout().ok()?.shape.clone();
        let register = (0..shape.bits()).map(|bit| 1 << bit).collect();
        let one_thread = Distributed { shape, register, lane: vec![], warp: vec![] };
        let (bits, _) = access.vector(&one_thread, &self.facts);
        let shape = &one_thread.shape;
        let dim = (0..shape.rank()).find(|&dim| bits.first().is_some_and(|bit| shape.mask(dim) >> bit & 1 == 1))?;
        Some((dim, shape.extents()[dim].min(1 << bits.len())))
    }

    pub fn global_access(&self, access: &GlobalAccess) -> Result<AccessPlan> {
        access.plan(&self.facts)
    }
}

fn divisions_relied_on(program: &Program, facts: &Facts<Fact>, proven: &Facts<Fact>) -> FxHashSet<Op> {
    let relied_on = |op: Op| {
        let access = GlobalAccess::of(op)?;
        let layout = access.addresses.ty().is_tensor().then(|| access.addresses.ty().layout().ok())??;
        let gains = access.vector(&layout, facts).0 != access.vector(&layout, proven).0;
        let inputs = access.mask.into_iter().chain([access.addresses]);
        gains.then(|| inputs.fold(0, |all, input| all | access::fact(facts, input).presumptions))
    };
    let needed = program.ops.iter().filter_map(|&op| relied_on(op)).fold(0, |all, bits| all | bits);
    let is_needed = |&(number, op): &(usize, Op)| {
        arithmetic::is_signed_division(op)
            && (access::fact(facts, op.result(0)).presumptions & needed) >> (number % 64) & 1 == 1
    };
    program.ops.iter().copied().enumerate().filter(is_needed).map(|(_, op)| op).collect()
}
