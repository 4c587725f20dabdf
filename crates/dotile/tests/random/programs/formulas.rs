//! What a program computes.

use crate::dice::Dice;
use dotile_target::{Scalar, Target};

pub const INPUT_ELEMENTS: usize = 1 << 15;
/// The entries of the table that an indirect load takes its rows from. Each is below this too.
pub const PAGES: usize = 256;
pub const MOST_ROUNDS: i32 = 3;

pub type Shape = [i32; 2];

#[derive(Clone, Copy, PartialEq)]
pub enum Addressing {
    Computed,
    /// The loop carries the pointers.
    Carried,
    Indirect,
    /// Its extent along the contiguous dimension is the load's `end`.
    Descriptor,
}

/// Element `[r, c]` is at `start + r * stride + c + counter`, or 0 unless `c + counter < end`.
#[derive(Clone)]
pub struct Load {
    pub start: i32,
    pub stride: i32,
    pub end: Option<i32>,
    pub addressing: Addressing,
    /// Whether the outer loop's round moves it down by one row.
    pub follows_round: bool,
}

pub enum Kind {
    Load(Load),
    Sum,
    /// Computed before the inner loops, with a counter of 0.
    Invariant(Box<Formula>),
    Trans(Box<Formula>),
    /// The low two bits, less 1.
    Small(Box<Formula>),
    Add(Box<[Formula; 2]>),
    Mul(Box<[Formula; 2]>),
    /// The maximum or the sum along a dimension, broadcast back.
    Reduce(Box<Formula>, usize, bool),
    Scan(Box<Formula>, usize),
    /// Swaps neighbouring columns, by a reshape, a split and a join.
    Swap(Box<Formula>),
    /// 0 unless `row + lead >= column + counter`.
    Causal(Box<Formula>, i32),
    /// The first if the counter is above this.
    Branch(Box<[Formula; 2]>, i32),
    Dot(Box<[Formula; 3]>),
    Zero,
}

pub struct Formula {
    pub kind: Kind,
    pub shape: Shape,
}

pub struct Loop {
    pub lower: i32,
    pub upper: i32,
    pub step: i32,
    pub next: Formula,
    /// Whether it asks for stages itself, so that its loads run ahead even without a dot.
    pub has_stages: bool,
}

/// In each round, the loops update a sum that starts at 0, which is then stored.
pub struct Program {
    pub target: Target,
    pub warps: u32,
    pub stages: u32,
    pub element: Scalar,
    pub has_small_tensors: bool,
    pub shape: Shape,
    pub rounds: i32,
    /// Otherwise there is one round, and no loop for it.
    pub is_persistent: bool,
    pub is_flattened: bool,
    pub loops: Vec<Loop>,
}

struct Chooser<'a> {
    dice: &'a mut Dice,
    sides: &'a [i32],
    has_descriptors: bool,
    is_in_loop: bool,
}

impl Program {
    pub fn random(dice: &mut Dice) -> Self {
        // Only a huge tile is cut along K, or multiplied in ping-pong.
        let is_huge = dice.one_in(48);
        let favourite = if is_huge { [Target::GFX942; 8].into() } else { vec![Target::SM_90; 2] };
        let target = dice.pick(&[&Target::ALL[..], &favourite].concat());
        let is_large = dice.one_in(if target.features.async_units { 2 } else { 4 });
        let (sides, warps): (&[i32], _) = if is_huge {
            (&[64, 128, 256], 8)
        } else if is_large {
            (&[32, 64, 64], dice.pick(&[4, 4, 8]))
        } else if dice.one_in(4) {
            // Skinny dots spread their K over lanes.
            (&[1, 2, 4, 32, 64, 128], dice.pick(&[4, 4, 8]))
        } else {
            (&[2, 8, 16, 16, 32, 32], dice.pick(&[1, 2, 4]))
        };
        let shape = [if is_large { dice.pick(&[64, 128]) } else { dice.pick(sides) }, dice.pick(sides)];
        let shape = if is_huge { [256, 128] } else { shape };
        let mut chooser = Chooser {
            sides,
            has_descriptors: target.features.async_units && is_large && !is_huge,
            is_in_loop: true,
            dice,
        };
        let loops = (0..chooser.dice.pick(&[1, 1, 2])).map(|_| {
            let (step, first, count) =
                (chooser.dice.pick(&[16, 16, 32, 64]), chooser.dice.pick(&[0, 0, 1]), chooser.dice.below(6) as i32);
            Loop {
                lower: first * 16,
                upper: first * 16 + count * step - chooser.dice.pick(&[0, 3]),
                step,
                next: if is_huge { chooser.dot(Formula { kind: Kind::Sum, shape }, 0) } else { chooser.update(shape) },
                has_stages: chooser.dice.one_in(3),
            }
        });
        let (loops, is_persistent) = (loops.collect(), dice.one_in(3));
        let element = dice.pick(&[Scalar::F16, Scalar::F16, Scalar::BF16, Scalar::F32, Scalar::I8]);
        let rounds = if is_persistent { dice.below(MOST_ROUNDS as usize + 1) as i32 } else { 1 };
        Self {
            target,
            warps,
            stages: dice.pick(&[1, 2, 2, 3, 4]),
            element,
            has_small_tensors: dice.one_in(2),
            shape,
            rounds,
            is_persistent,
            is_flattened: dice.one_in(2),
            loops,
        }
    }
}

impl Chooser<'_> {
    fn update(&mut self, shape: Shape) -> Formula {
        let of = |kind| Formula { kind, shape };
        let sum = match self.dice.below(4) {
            0 => of(Kind::Mul([of(Kind::Sum), of(Kind::Small(self.any(shape, 1).into()))].into())),
            _ => of(Kind::Sum),
        };
        match self.dice.below(8) {
            0 => {
                let depth = self.dice.pick(&[1, 3]);
                of(Kind::Add([sum, self.any(shape, depth)].into()))
            }
            1 => of(Kind::Branch([self.dot(sum, 1), of(Kind::Sum)].into(), 20)),
            2 => {
                let first = self.dot(sum, 0);
                self.dot(first, 0)
            }
            3 | 4 => self.dot(sum, 0),
            _ => self.dot(sum, 2),
        }
    }

    fn dot(&mut self, sum: Formula, depth: u32) -> Formula {
        let (shape @ [m, n], k) = (sum.shape, self.dice.pick(self.sides));
        let a = if depth > 1 && self.dice.one_in(2) { self.scores([m, k]) } else { self.factor([m, k], depth) };
        Formula { kind: Kind::Dot([a, self.factor([k, n], depth / 2), sum].into()), shape }
    }

    /// As attention has them.
    fn scores(&mut self, shape: Shape) -> Formula {
        let (of, lead) = (|kind| Formula { kind, shape }, self.dice.pick(&[0, 100, 200]));
        let product = self.dot(of(Kind::Zero), 0);
        of(Kind::Small(if self.dice.one_in(2) { of(Kind::Causal(product.into(), lead)) } else { product }.into()))
    }

    /// Its numbers fit any element type.
    fn factor(&mut self, shape: Shape, depth: u32) -> Formula {
        let kind = match self.dice.below(6) {
            0 | 1 => Kind::Trans(self.load([shape[1], shape[0]]).into()),
            2 if self.is_in_loop => {
                self.is_in_loop = false;
                let before = self.factor(shape, depth);
                self.is_in_loop = true;
                Kind::Invariant(before.into())
            }
            3 if depth > 0 => Kind::Small(self.any(shape, depth).into()),
            _ => return self.load(shape),
        };
        Formula { kind, shape }
    }

    fn any(&mut self, shape: Shape, depth: u32) -> Formula {
        let (Some(depth), dim) = (depth.checked_sub(1), self.dice.below(2)) else { return self.load(shape) };
        let kind = match self.dice.below(9) {
            0 => Kind::Add([self.any(shape, depth), self.any(shape, depth)].into()),
            1 => Kind::Mul([self.factor(shape, depth), self.factor(shape, depth)].into()),
            2 => Kind::Reduce(self.factor(shape, depth).into(), dim, self.dice.one_in(2)),
            3 => Kind::Scan(self.factor(shape, depth).into(), dim),
            4 if shape[1] > 1 => Kind::Swap(self.any(shape, depth).into()),
            5 => Kind::Trans(self.any([shape[1], shape[0]], depth).into()),
            6 => Kind::Causal(self.any(shape, depth).into(), self.dice.pick(&[0, 70])),
            _ => return self.dot(Formula { kind: Kind::Zero, shape }, depth),
        };
        Formula { kind, shape }
    }

    fn load(&mut self, shape: Shape) -> Formula {
        let addressing = match self.dice.below(8) {
            0..3 if self.has_descriptors => Addressing::Descriptor,
            3 | 4 if self.is_in_loop => Addressing::Carried,
            5 if shape[0] < PAGES as i32 => Addressing::Indirect,
            _ => Addressing::Computed,
        };
        let slip = i32::from(addressing != Addressing::Descriptor && self.dice.one_in(6));
        let has_end = addressing == Addressing::Descriptor || self.dice.one_in(2);
        let (start, stride) = (16 * self.dice.below(64) as i32, self.dice.pick(&[48, 64, 112]) + slip);
        let end = has_end.then(|| self.dice.pick(&[32, 96, 208, 208, 75]));
        Formula { kind: Kind::Load(Load { start, stride, end, addressing, follows_round: self.dice.one_in(2) }), shape }
    }
}
