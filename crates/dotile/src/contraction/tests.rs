//! Random mappings, sizes, types, targets and choices, against a plain loop nest.

use super::compile_to_run;
use crate::Options;
use crate::run::{Dtype, Tensor, simulate};
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

const SEEDS: std::ops::Range<u64> = 0..64;
const MAX_PRODUCTS: usize = 200_000;

struct Dice(TestRng);

#[derive(Clone, Copy, PartialEq)]
enum Presence {
    Absent,
    Broadcast,
    Static,
    Dynamic,
}

struct Axis {
    extent: usize,
    is_summed: bool,
    operands: [Presence; 2],
}

struct Case {
    axes: Vec<Axis>,
    /// The output axis at each position of A and of B.
    stored: [Vec<usize>; 2],
    types: [Dtype; 2],
    init: i32,
}

impl Dice {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.random_range(0..choices.len())]
    }

    fn shuffle<T>(&mut self, items: &mut [T]) {
        (1..items.len()).for_each(|last| items.swap(last, self.0.random_range(0..=last)));
    }

    fn axis(&mut self, concrete: [bool; 2], is_summed: bool) -> Axis {
        use Presence::*;
        let extent = match self.pick(&[1, 2, 3, 4, 5, 8, 16, 17, 24, 32, 40, 64, 70, 128, 130, 600, 2050]) {
            _ if concrete == [false; 2] => 1,
            _ if self.0.random_ratio(1, 50) => 0,
            extent => extent,
        };
        let mut operands = concrete.map(|concrete| match concrete {
            true => self.pick(&[Static, Static, Dynamic]),
            false => self.pick(&[Absent, Absent, Broadcast]),
        });
        // A static 1 would stretch to meet a dynamic extent.
        if extent == 1 && concrete == [true; 2] {
            operands[1] = operands[0];
        } else if operands == [Absent; 2] {
            operands[self.pick(&[0, 1])] = Broadcast;
        }
        Axis { extent, is_summed, operands }
    }

    fn case(&mut self) -> Case {
        let roles = [
            ([true, true], true, self.pick(&[1, 1, 2, 3])),
            ([true, false], false, self.pick(&[0, 1, 1, 1, 2])),
            ([false, true], false, self.pick(&[0, 1, 1, 1, 2])),
            ([true, true], false, self.pick(&[0, 0, 1, 2])),
            ([false, false], false, self.pick(&[0, 0, 0, 1])),
        ];
        let mut axes: Vec<Axis> = loop {
            let all = roles.iter().flat_map(|&(concrete, is_summed, count)| vec![(concrete, is_summed); count]);
            let axes: Vec<Axis> = all.map(|(concrete, is_summed)| self.axis(concrete, is_summed)).collect();
            if axes.iter().fold(1, |count: usize, axis| count.saturating_mul(axis.extent.max(1))) <= MAX_PRODUCTS {
                break axes;
            }
        };
        self.shuffle(&mut axes);
        let stored = [0, 1].map(|side| {
            let mut present: Vec<_> = (0..axes.len()).filter(|&i| axes[i].operands[side] != Presence::Absent).collect();
            self.shuffle(&mut present);
            present
        });
        use Dtype::*;
        let types = self.pick(&[[F16, F32], [Bf16, F32], [F32, F32], [F32, F32], [F64, F64], [I8, I32]]);
        Case { axes, stored, types, init: self.pick(&[0, 0, 3]) }
    }

    /// Static, with aligned rows, and with enough tiles that some workgroups take several.
    fn case_for_bulk_copies(&mut self) -> Case {
        use {Dtype::*, Presence::*};
        let types = self.pick(&[[F16, F32], [Bf16, F32], [F16, F16], [I8, I32]]);
        let (unit, batch) = (16 / types[0].bytes(), self.pick(&[1, 1, 1, 3, 50]));
        let mut extent = |most: usize| match self.0.random_range(0..=most / unit) {
            0 => 1,
            units => units * unit,
        };
        let side = if batch > 3 { 140 } else { 330 };
        let mut axes = vec![
            Axis { extent: batch, is_summed: false, operands: [Static; 2] },
            Axis { extent: extent(side), is_summed: false, operands: [Static, Absent] },
            Axis { extent: extent(side), is_summed: false, operands: [Absent, Static] },
            Axis { extent: extent(side).max(unit), is_summed: true, operands: [Static; 2] },
        ];
        self.shuffle(&mut axes[1..]);
        let stored = [0, 1].map(|side| {
            let mut present: Vec<_> = (0..axes.len()).filter(|&i| axes[i].operands[side] != Absent).collect();
            self.shuffle(&mut present[1..]);
            present
        });
        Case { axes, stored, types, init: self.pick(&[0, 0, 3]) }
    }

    fn options_for_bulk_copies(&mut self) -> Options {
        let choices: [(&str, &[&str]); 6] = [
            ("tile", &["64x48x64", "128x208x64", "144x64x128", "16x64x64", "64x16x128", "128x256x64", "112x256x64"]),
            ("cluster", &["2x1", "1x2"]),
            ("split-k", &["2", "3"]),
            ("band", &["1", "3"]),
            ("band-of", &["rows", "columns"]),
            ("stages", &["1", "2", "3"]),
        ];
        let mut schedule = vec![("tensor-maps".into(), "true".into())];
        for (odds, (name, values)) in [6, 3, 2, 3, 3, 2].into_iter().zip(choices) {
            if self.0.random_ratio(odds, 10) {
                schedule.push((name.into(), self.pick(values).into()));
            }
        }
        Options { target: Some("sm_90".into()), schedule, ..Options::default() }
    }

    fn options(&mut self, case: &Case) -> Options {
        let target = Some(self.pick(&["gfx90a", "gfx942", "gfx950", "sm_90", "sm_90"]).into());
        let choices: [(&str, &[&str]); 9] = [
            ("dot", &["fma", "fma", "mma"]),
            ("tile", &["32x32x32", "64x32x16", "16x64x64", "2x16x8", "64x64x8"]),
            ("batch", &["1", "2", "4"]),
            ("slices", &["1", "4"]),
            ("split-k", &["2", "3", "7"]),
            ("band", &["1", "3"]),
            ("warps", &["1", "2", "8"]),
            ("staging", &["direct", "registers", "async"]),
            ("stages", &["1", "2"]),
        ];
        let mut schedule = vec![];
        let odds = self.pick(&[0, 1, 3]);
        for (name, values) in choices {
            if self.0.random_ratio(odds, 10) {
                schedule.push((name.into(), self.pick(values).into()));
            }
        }
        if self.0.random_ratio(1, 2) {
            let multiple =
                |(index, axis): (usize, &Axis)| format!("i{index}={}", 1 << axis.extent.trailing_zeros().min(6));
            let multiples: Vec<_> = case.axes.iter().enumerate().map(multiple).collect();
            schedule.push(("multiple-of".into(), multiples.join(",")));
        }
        Options { target, schedule, ..Options::default() }
    }
}

impl Case {
    fn module(&self) -> String {
        let extent = |axis: &Axis, presence| match presence {
            Presence::Broadcast => "1x".into(),
            Presence::Dynamic => "?x".into(),
            _ => format!("{}x", axis.extent),
        };
        let [a, b] = [0, 1].map(|side| {
            let extents = self.stored[side].iter().map(|&i| extent(&self.axes[i], self.axes[i].operands[side]));
            format!("tensor<{}{}>", extents.collect::<String>(), self.types[0])
        });
        let kept = self.axes.iter().filter(|axis| !axis.is_summed).map(|axis| {
            let is_dynamic = axis.operands.contains(&Presence::Dynamic) && !axis.operands.contains(&Presence::Static);
            extent(axis, if is_dynamic { Presence::Dynamic } else { Presence::Static })
        });
        let (output, count) = (self.types[1], self.axes.len());
        let out = format!("tensor<{}{output}>", kept.collect::<String>());
        let position = |side: usize, axis| self.stored[side].iter().position(|&i| i == axis).map_or(-1, |at| at as i64);
        let [a_axes, b_axes] = [0, 1].map(|side| (0..count).map(|axis| position(side, axis)).collect::<Vec<_>>());
        let from_either_end = |axis: usize| axis as i64 - (axis % 2 * count) as i64;
        let sum: Vec<_> = (0..count).filter(|&axis| self.axes[axis].is_summed).map(from_either_end).collect();
        let point = if output == Dtype::I32 { "" } else { ".0" };
        let summed = if output == Dtype::F16 { Dtype::F32 } else { output };
        let init = if self.init == 0 { String::new() } else { format!("init({}{point} : {summed})", self.init) };
        format!(
            "module {{ tt.func @f(%a: {a}, %b: {b}) -> {out} {{
               %out = dotile.mma %a, %b sum = {sum:?} a_axes = {a_axes:?} b_axes = {b_axes:?} {init} : {a} * {b} -> {out}
               tt.return %out : {out}
             }} }}"
        )
    }

    fn shape(&self, side: usize) -> Vec<usize> {
        let extent = |axis: &Axis| if axis.operands[side] == Presence::Broadcast { 1 } else { axis.extent };
        self.stored[side].iter().map(|&axis| extent(&self.axes[axis])).collect()
    }

    fn loop_nest(&self, operands: &[Tensor; 2]) -> Vec<f64> {
        let values = operands.each_ref().map(|tensor| tensor.values().collect::<Vec<_>>());
        let kept = || self.axes.iter().enumerate().filter(|(_, axis)| !axis.is_summed);
        let mut out = vec![f64::from(self.init); kept().map(|(_, axis)| axis.extent).product()];
        let mut point = vec![0; self.axes.len()];
        for mut rest in 0..self.axes.iter().map(|axis| axis.extent).product() {
            for (index, axis) in point.iter_mut().zip(&self.axes) {
                (*index, rest) = (rest % axis.extent, rest / axis.extent);
            }
            let [a, b] = [0, 1].map(|side| {
                let axes = self.stored[side].iter().zip(operands[side].shape());
                values[side][axes.fold(0, |offset, (&axis, extent)| offset * extent + point[axis] % extent)]
            });
            out[kept().fold(0, |offset, (index, axis)| offset * axis.extent + point[index])] += a * b;
        }
        out
    }
}

/// Whether the random choices could be met.
fn check(seed: u64, draw: fn(&mut Dice) -> (Case, Options)) -> Result<bool, String> {
    let mut dice = Dice(TestRng::from_seed(RngAlgorithm::ChaCha, &[seed.to_le_bytes(); 4].concat()));
    let (case, options) = draw(&mut dice);
    let module = case.module();
    let failure = |why: &dyn std::fmt::Display| format!("seed {seed}: {why}\n{options:?}\n{module}");
    let (program, signature) = match compile_to_run("random", &module, &options) {
        Ok(compiled) => compiled,
        Err(why) => {
            let is_chosen = options.schedule.iter().any(|(name, _)| name != "multiple-of" && name != "tensor-maps");
            let is_refusal =
                ["invalid: 'dotile.mma'", "over a limit"].iter().any(|kind| why.to_string().contains(kind));
            return if is_chosen && is_refusal { Ok(false) } else { Err(failure(&why)) };
        }
    };
    let mut small = |_| f64::from(dice.0.random_range(-4..=4));
    let operands = [0, 1].map(|side| Tensor::from_fn(case.types[0], case.shape(side), &mut small).unwrap());
    let (wanted, [a, b]) = (case.loop_nest(&operands), operands);
    let launch = signature.launch(a, b).map_err(|why| failure(&why))?;
    let outcome = simulate(&program, launch, &Default::default()).map_err(|why| failure(&why))?;
    if outcome.tensors["out"].values().eq(wanted) { Ok(true) } else { Err(failure(&"the result is wrong")) }
}

#[test]
fn random_mappings_agree_with_a_loop_nest() {
    check_all(|dice| {
        let case = dice.case();
        let options = dice.options(&case);
        (case, options)
    });
}

#[test]
fn random_products_by_bulk_copies_agree_with_a_loop_nest() {
    check_all(|dice| (dice.case_for_bulk_copies(), dice.options_for_bulk_copies()));
}

fn check_all(draw: fn(&mut Dice) -> (Case, Options)) {
    let verdicts: Vec<_> = SEEDS.map(|seed| check(seed, draw)).collect();
    let failures: Vec<_> = verdicts.iter().filter_map(|verdict| verdict.clone().err()).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    let refused = verdicts.iter().filter(|verdict| **verdict == Ok(false)).count();
    assert!(refused * 3 < verdicts.len(), "the choices of {refused} cases were refused");
}
