//! `--peel-masked-steps`: runs the iterations in which a mask is all true in a loop of their own, without the mask.
//!
//! ```text
//! for n in 0..end {                           for n in 0..first row - 127 { s = q k }
//!   s = where(rows >= n + 0..128, q k)   =>   for n in there..end { s = where(rows >= n + 0..128, q k) }
//! }
//! ```
//!
//! It doubles the code, so it is for loops with dots. A mask on a load counts only where no producer warps would compute it.

use super::affine::{Affine, widened};
use crate::layouts::FmaBudget;
use dotile_ir::attributes::{FLATTEN, NUM_STAGES};
use dotile_ir::ops::{self, Binary, IntPredicate};
use dotile_ir::prelude::*;
use dotile_ir::{Builder, Kind, ModuleInfo, Op, OpSpec, PassInfo, PassOption, Type, Value};
use rustc_hash::FxHashSet;

pub static PEEL_MASKED_STEPS: PassInfo = PassInfo {
    name: "peel-masked-steps",
    summary: "Split a loop that masks a dot's operands or result, so that the iterations that need no mask have none",
    options: &[PassOption::TARGET],
    run: |root, options| {
        let mut budget = None;
        for looped in ops::For::within(root) {
            let info = ModuleInfo::of(looped.0, options)?;
            let (has_producers, budget) =
                (info.target.features.async_units, budget.get_or_insert_with(|| FmaBudget::new(root, info)));
            if !has_producers && looped.0.parent().is_some_and(|outer| FLATTEN.is_on(outer)) {
                continue;
            }
            // Without a producer that runs on, a second pipeline would cost registers, and only just get going.
            if let Some(masked) = peel(looped, has_producers, budget).filter(|_| !has_producers) {
                Builder::before(masked.0).set_attr(masked.0, NUM_STAGES, root.context().i32(1));
            }
        }
        Ok(())
    },
};

/// A comparison that holds for all elements while `small + gap <= large`, and so up to some value of the counter.
struct Mask {
    op: Op,
    small: Affine,
    large: Affine,
    gap: i64,
}

impl Mask {
    fn of(op: Op, looped: ops::For) -> Option<Self> {
        let compare = ops::CmpI::of(op).filter(|compare| compare.result().ty().is_tensor())?;
        let (lhs, rhs) = (Affine::of(compare.lhs(), looped)?, Affine::of(compare.rhs(), looped)?);
        let (small, large, gap) = match compare.predicate() {
            IntPredicate::Slt => (lhs, rhs, 1),
            IntPredicate::Sle => (lhs, rhs, 0),
            IntPredicate::Sgt => (rhs, lhs, 1),
            IntPredicate::Sge => (rhs, lhs, 0),
            _ => return None,
        };
        (small.slope > large.slope).then_some(Self { op, small, large, gap })
    }

    /// A counter below which it holds. If a side may wrap, that is `lower`.
    fn end(&self, builder: &mut Builder, [lower, upper]: [Value; 2]) -> Value {
        let Self { small, large, gap, .. } = self;
        let (most, least) =
            (small.at(builder, lower, small.bounds[1] + gap), large.at(builder, lower, large.bounds[0]));
        let [closing, floor, ceiling] = [small.slope - large.slope, i32::MIN.into(), i32::MAX.into()]
            .map(|number| builder.number(lower.ty(), number));
        let mut room = least;
        for (kind, term) in [(Kind::SubI, most), (Kind::AddI, closing), (Kind::DivSI, closing), (Kind::AddI, lower)] {
            room = builder.value(Binary::spec(kind, room, term));
        }
        let lowest = small.at(builder, if small.slope < 0 { upper } else { lower }, small.bounds[0]);
        let highest = large.at(builder, if large.slope > 0 { upper } else { lower }, large.bounds[1]);
        [(floor, lowest), (highest, ceiling)].into_iter().fold(room, |end, (low, high)| {
            let fits = builder.compare(IntPredicate::Sle, low, high);
            builder.value(ops::Select::spec(fits, end, lower))
        })
    }
}

/// The ops of the body that are all true, given that `masks` are.
fn all_true(looped: ops::For, masks: &[Mask]) -> FxHashSet<Value> {
    let mut known = FxHashSet::from_iter(masks.iter().map(|mask| mask.op.result(0)));
    for op in looped.body().ops().filter(|op| matches!(op.kind(), Kind::Broadcast | Kind::ExpandDims | Kind::AndI)) {
        if op.operands().all(|operand| known.contains(&operand)) {
            known.insert(op.result(0));
        }
    }
    known
}

/// Returns the loop that keeps the masks.
fn peel(looped: ops::For, has_producers: bool, budget: &mut FmaBudget) -> Option<ops::For> {
    let body: Vec<Op> = looped.body().ops().collect();
    let masks: Vec<Mask> = body.iter().filter_map(|&op| Mask::of(op, looped)).collect();
    let (known, first_dot) = (all_true(looped, &masks), body.iter().find(|op| op.kind().is_dot())?);
    let masks_result = |op: Op| {
        ops::Select::of(op).is_some_and(|select| {
            known.contains(&select.condition()) && select.result().ty().shape() == first_dot.result(0).ty().shape()
        })
    };
    let mask_of = |op: Op| ops::Load::of(op)?.mask();
    let has_part = |mask: Value| {
        Binary::defining(mask)
            .is_some_and(|both| both.0.kind() == Kind::AndI && both.0.operands().any(|part| known.contains(&part)))
    };
    let masks_load = |op: Op| !has_producers && mask_of(op).is_some_and(|mask| known.contains(&mask) || has_part(mask));
    let is_plain = !looped.is_unsigned()
        && looped.counter().ty().int_bits() == Some(32)
        && !looped.0.walk()[1..].iter().any(|op| op.kind().is_loop());
    (is_plain && body.iter().any(|&op| masks_result(op) || masks_load(op))).then_some(())?;
    budget.repeat(looped.0)?;

    // One branch holds both loops, so that one producer can serve them.
    let (builder, [lower, upper, step], inits) = (&mut Builder::before(looped.0), looped.bounds(), looped.inits());
    let (runs, types) =
        (builder.compare(IntPredicate::Slt, lower, upper), Vec::<Type>::from_iter(inits.iter().map(|init| init.ty())));
    let (guard, [then, otherwise]) = ops::If::create(builder, runs, &types);
    builder.set_end(otherwise).create(ops::Yield::spec(&inits));
    let wide = [lower, upper].map(|bound| widened(builder.set_end(then), bound));
    let end = masks.iter().fold(wide[1], |end, mask| {
        let own = mask.end(builder, wide);
        builder.value(Binary::spec(Kind::MinSI, end, own))
    });
    let end = builder.value(Binary::spec(Kind::MaxSI, end, wide[0]));
    let end = builder.value(OpSpec::new(Kind::TruncI).operands(&[end]).result(lower.ty()));
    let mut resumed = end;
    for (kind, term) in [(Kind::SubI, lower), (Kind::CeilDivUI, step), (Kind::MulI, step), (Kind::AddI, lower)] {
        resumed = builder.value(Binary::spec(kind, resumed, term));
    }
    let [clear, masked] = [0; 2].map(|_| ops::For(builder.copy(looped.0)));
    builder.set_operands(clear.0, &[&[lower, end, step], &inits[..]].concat());
    builder.set_operands(masked.0, &Vec::from_iter([resumed, upper, step].into_iter().chain(clear.0.results())));
    builder.create(ops::Yield::spec(&Vec::from_iter(masked.0.results())));
    for (old, new) in body.into_iter().zip(Vec::from_iter(clear.body().ops())) {
        if ops::Select::of(old).is_some_and(|select| known.contains(&select.condition())) {
            builder.replace(new, &[ops::Select(new).true_value()]);
        } else if mask_of(old).is_some_and(|mask| known.contains(&mask)) {
            builder.set_before(new).loc = new.loc();
            let whole = builder
                .value(ops::Load::spec(ops::Load(new).ptr(), None, None).attrs_of(new).result(new.result(0).ty()));
            builder.replace(new, &[whole]);
        } else if let Some(rest) = Binary::of(old).filter(|both| old.kind() == Kind::AndI && has_part(both.result())) {
            builder.replace(new, &[new.operand(usize::from(known.contains(&rest.lhs())))]);
        } else if old.results().any(|result| known.contains(&result)) {
            let always = builder.set_before(new).number(new.result(0).ty(), 1);
            builder.replace(new, &[always]);
        }
    }
    builder.erase_dead(clear.0);
    builder.replace(looped.0, &Vec::from_iter(guard.0.results()));
    Some(masked)
}
