//! Random choices that a seed fixes for good, whatever the platform or the versions of other crates.

pub struct Dice(u64);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    /// SplitMix64.
    pub fn below(&mut self, count: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % count as u64) as usize
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    pub fn shuffled<T>(&mut self, mut items: Vec<T>) -> Vec<T> {
        (1..items.len()).rev().for_each(|last| items.swap(last, self.below(last + 1)));
        items
    }

    /// `parts` powers of two whose product is `total`.
    pub fn factors(&mut self, total: u32, parts: usize) -> Vec<u32> {
        let mut factors = vec![1; parts];
        (0..total.ilog2()).for_each(|_| factors[self.below(parts)] *= 2);
        factors
    }
}
