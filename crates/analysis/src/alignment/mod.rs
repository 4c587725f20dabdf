//! Contiguity, divisibility and constancy of values, and the widths of global accesses that follow from them.
//!
//! A signed remainder breaks a negative run: -16 to -13 modulo 16 are 0, -15, -14 and -13. But only the first element
//! strays, and it keeps its low bits. So where the sign is unknown, an access can still be wide. Its last element tells
//! where an aligned vector lies, and the lowering checks that the others lie in it.

mod access;
mod arithmetic;
mod fact;
mod hints;
mod rules;
mod shapes;
mod steps;

pub use access::{AccessPlan, GlobalAccess, WidthLimit};

use crate::Ranges;
use crate::dataflow::{Facts, solve};
use crate::program::Program;
use arithmetic::Runs;
use dotile_ir::{Op, Result, Value};
use dotile_layout::Distributed;
use fact::Fact;
use rules::Rules;

/// A check and its branch cost more than the one access that a pair would save.
const LEAST_CHECKED_GAIN: usize = 4;

pub struct Alignment {
    ranges: Ranges,
    exact: Facts<Fact>,
    /// What holds but for the elements that stray, if any can.
    past_first: Option<Facts<Fact>>,
}

impl Alignment {
    pub fn analyze(func: Op) -> Self {
        let program = Program::new(func);
        let ranges = Ranges::analyze(&program);
        let solved = |negative_runs| solve(&program, &Rules { ranges: &ranges, negative_runs });
        let exact = solved(Runs::Lost);
        let past_first = exact.values().any(|fact| fact.may_have_broken_runs).then(|| solved(Runs::KeptPastFirst));
        Self { ranges, exact, past_first }
    }

    pub fn ranges(&self) -> &Ranges {
        &self.ranges
    }

    /// A power of two that divides every element; in bytes for pointers.
    pub fn divisibility(&self, value: Value) -> u64 {
        1 << access::fact(&self.exact, value).steps.common_zeros()
    }

    /// Whether elements whose indices differ only in these bits are equal.
    pub fn is_constant_along(&self, value: Value, index_bits: u32) -> bool {
        access::fact(&self.exact, value).steps.varying() & index_bits == 0
    }

    /// The dimension along which `op` could access several elements at once in some layout, and how many.
    pub fn widest_run(&self, op: Op) -> Option<(usize, u32)> {
        let access = GlobalAccess::of(op)?;
        let shape = access.addresses.ty().layout().ok()?.shape.clone();
        let register = (0..shape.bits()).map(|bit| 1 << bit).collect();
        let one_thread = Distributed { shape, register, lane: vec![], warp: vec![] };
        let vectors = self.past_first.iter().chain([&self.exact]).map(|facts| access.vector(&one_thread, facts).0);
        let (bits, shape) = (vectors.max_by_key(Vec::len)?, &one_thread.shape);
        let dim = (0..shape.rank()).find(|&dim| bits.first().is_some_and(|bit| shape.mask(dim) >> bit & 1 == 1))?;
        Some((dim, shape.extents()[dim].min(1 << bits.len())))
    }

    /// The widest accesses that need no check.
    pub fn proved_access(&self, access: &GlobalAccess) -> Result<AccessPlan> {
        access.plan(&self.exact)
    }

    /// The widest accesses, with a check if that makes them much wider.
    pub fn widest_access(&self, access: &GlobalAccess) -> Result<AccessPlan> {
        let proved = self.proved_access(access)?;
        let checked = self.past_first.as_ref().map(|facts| access.plan(facts)).transpose()?;
        let wider = checked.filter(|checked| checked.groups.len() * LEAST_CHECKED_GAIN <= proved.groups.len());
        Ok(wider.map_or(proved, |plan| AccessPlan { needs_check: true, ..plan }))
    }
}
