//! How a tensor's values change with each bit of an element's row-major index.
//!
//! `16 * n + arange(8)` has steps 1, 2 and 4 from a base that is a multiple of 16. A step of 0 is constancy, and steps
//! of 1, 2, 4, ... are contiguity. Transposing, reshaping and slicing only move steps from one bit to another.
//!
//! Integers wrap, so a step that is not 0 is exact only within a [run](Steps::runs): a group of elements that starts at
//! a multiple of a power of two and stays below the next one. Steps are never negative and no rule raises the base's
//! alignment against its steps, so a run of a sum was a run of each term, and no wrap can hide inside it.

use dotile_layout::Shape;

const BITS: usize = Shape::MAX_ELEMENTS.ilog2() as usize;
/// A set of bits of an element's index.
pub type Bits = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Steps {
    /// In bytes for pointers. 0 at unknown bits, and past the tensor's size, so that a scalar is its own splat.
    steps: [u32; BITS],
    unknown: Bits,
    /// The low zero bits of the elements whose index has no bit set but unknown ones.
    pub zeros: u32,
}

pub const ALL: Bits = (1 << BITS) - 1;

pub fn each(bits: Bits) -> impl Iterator<Item = usize> {
    let rest = std::iter::successors(Some(bits & ALL), |bits| Some(bits & bits.wrapping_sub(1)));
    rest.take_while(|&bits| bits != 0).map(|bits| bits.trailing_zeros() as usize)
}

impl Steps {
    pub const MOST_ZEROS: u32 = 62;

    /// One multiple of `2^zeros`, but for any change with the `unknown` bits.
    pub fn new(unknown: Bits, zeros: u32) -> Self {
        Self { steps: [0; BITS], unknown, zeros: zeros.min(Self::MOST_ZEROS) }
    }

    pub fn step(&self, bit: usize) -> Option<u32> {
        (self.unknown >> bit & 1 == 0).then(|| self.steps[bit])
    }

    /// Declares a step, whatever was known of that bit.
    pub fn set(&mut self, bit: usize, step: u32) {
        self.steps[bit] = step;
        self.unknown &= !(1 << bit);
    }

    fn stepping(&self) -> Bits {
        self.steps.iter().rev().fold(0, |bits, &step| bits << 1 | u32::from(step != 0))
    }

    /// The bits with which the value may change.
    pub fn varying(&self) -> Bits {
        self.unknown | self.stepping()
    }

    /// The low zero bits of every element.
    pub fn common_zeros(&self) -> u32 {
        self.flattened().zeros
    }

    /// Gives up the steps of `bits`.
    pub fn forget(mut self, bits: Bits) -> Self {
        for bit in each(bits) {
            if self.steps[bit] != 0 {
                self.zeros = self.zeros.min(self.steps[bit].trailing_zeros());
                self.steps[bit] = 0;
            }
        }
        self.unknown |= bits;
        self
    }

    /// As an integer of `width` bits, whose sign can change at any multiple of `2^(width - 1)`.
    pub fn within(self, width: u32) -> Self {
        Self { zeros: self.zeros.min(width.saturating_sub(1)), ..self }
    }

    /// What holds for either.
    pub fn join(&self, other: &Self) -> Self {
        let differing = (0..BITS).filter(|&bit| self.step(bit) != other.step(bit)).fold(0, |bits, bit| bits | 1 << bit);
        let (a, b) = (self.forget(differing), other.forget(differing));
        Self { zeros: a.zeros.min(b.zeros), ..a }
    }

    pub fn plus(&self, other: &Self) -> Self {
        let overflowing = each(self.stepping()).filter(|&bit| self.steps[bit].checked_add(other.steps[bit]).is_none());
        let lost = overflowing.fold(self.unknown | other.unknown, |bits, bit| bits | 1 << bit);
        let (a, b) = (self.forget(lost), other.forget(lost));
        Self {
            steps: std::array::from_fn(|bit| a.steps[bit] + b.steps[bit]),
            unknown: lost,
            zeros: a.zeros.min(b.zeros),
        }
    }

    pub fn times(&self, factor: u32) -> Self {
        if factor == 0 {
            return Self::new(0, Self::MOST_ZEROS);
        }
        let overflowing = each(self.stepping()).filter(|&bit| self.steps[bit].checked_mul(factor).is_none());
        let kept = self.forget(overflowing.fold(0, |bits, bit| bits | 1 << bit));
        let zeros = (kept.zeros + factor.trailing_zeros()).min(Self::MOST_ZEROS);
        Self { steps: kept.steps.map(|step| step * factor), zeros, ..kept }
    }

    /// Only where the value is constant, and what divides every element.
    pub fn flattened(&self) -> Self {
        self.forget(self.varying())
    }

    /// The bits that move within one aligned block of `2^n` values, with the largest such `n` up to `limit`.
    pub fn runs(&self, limit: u32) -> (Bits, u32) {
        let stepping = self.stepping();
        let within = |n: u32| {
            let small = each(stepping).filter(|&bit| self.steps[bit].trailing_zeros() < n);
            let (bits, span) =
                small.fold((0, 0), |(bits, span), bit| (bits | 1 << bit, span + u64::from(self.steps[bit])));
            (span >> n == 0).then_some((bits, n))
        };
        (1..=limit.min(self.zeros)).rev().find_map(within).unwrap_or((0, 0))
    }

    /// Divided by `2^shift`, rounding down.
    pub fn shifted_right(&self, shift: u32) -> Self {
        match self.runs(shift) {
            (_, n) if n == shift => {
                let steps = self.steps.map(|step| step.checked_shr(shift).unwrap_or(0));
                Self { steps, unknown: self.unknown, zeros: self.zeros - shift }
            }
            (run, _) => Self::new(self.varying() & !run, 0),
        }
    }

    /// Bit `i` of the result's index is bit `sources[i]` of this one's, or changes nothing. Other bits are taken as 0.
    pub fn gathered(&self, sources: impl IntoIterator<Item = Option<usize>>) -> Self {
        let mut gathered = Self::new(0, self.zeros);
        for (bit, source) in sources.into_iter().take(BITS).enumerate() {
            match source.filter(|&source| source < BITS).map_or(Some(0), |source| self.step(source)) {
                Some(step) => gathered.steps[bit] = step,
                None => gathered.unknown |= 1 << bit,
            }
        }
        gathered
    }
}
