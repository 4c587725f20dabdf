//! `--refine-dots`: cuts block-sized ops into pieces of about one instruction, and labels the pieces of dots.

mod alloc;
mod cut;
mod dot;
mod operands;
mod tiles;

pub(crate) use dot::{Choices, Glue};

use cut::Cuttable;
use dot::DotPlan;
use dotile_ir::{
    Builder, CheckedDot, Kind, Label, ModuleInfo, Op, PassInfo, PassOption, PassOptions, Result, ops, require,
};
use operands::Feeds;
use rustc_hash::FxHashSet;
use std::str::FromStr;

pub static REFINE_DOTS: PassInfo = PassInfo {
    name: "refine-dots",
    summary: "Cut dots, and the LDS loads that feed them, into labelled pieces of about one instruction",
    options: &[
        PassOption {
            name: "ops",
            help: "What to cut: all, or a list of dots (the default), mfma-dots, fma-dots, local-loads, local-stores, \
                   global-loads, elementwise, conversions, reductions and broadcasts",
        },
        PassOption {
            name: "tile",
            help: "The pieces of a dot tile along M and N, as in 2x4; by default from the model",
        },
        PassOption { name: "k-chunk", help: "The extent of a dot's pieces along K, where that is legal" },
        PassOption::TARGET,
    ],
    run,
};

/// The kinds of op that the option `ops` chooses from.
#[derive(Clone, Copy, PartialEq)]
enum Family {
    MfmaDots,
    FmaDots,
    LocalLoads,
    LocalStores,
    GlobalLoads,
    Elementwise,
    Conversions,
    Reductions,
    Broadcasts,
}

struct Families(Vec<Family>);

impl Family {
    const NAMES: [(&str, Self); 11] = [
        ("dots", Self::MfmaDots),
        ("dots", Self::FmaDots),
        ("mfma-dots", Self::MfmaDots),
        ("fma-dots", Self::FmaDots),
        ("local-loads", Self::LocalLoads),
        ("local-stores", Self::LocalStores),
        ("global-loads", Self::GlobalLoads),
        ("elementwise", Self::Elementwise),
        ("conversions", Self::Conversions),
        ("reductions", Self::Reductions),
        ("broadcasts", Self::Broadcasts),
    ];

    fn of(op: Op) -> Option<Self> {
        Some(match op.kind() {
            Kind::Dot | Kind::DotScaled => match CheckedDot::new(op).ok()?.path {
                dotile_ir::DotPath::Mfma { .. } => Self::MfmaDots,
                dotile_ir::DotPath::Fma(_) => Self::FmaDots,
            },
            Kind::LocalLoad => Self::LocalLoads,
            Kind::LocalStore | Kind::LocalAlloc => Self::LocalStores,
            Kind::Load | Kind::BufferLoad => Self::GlobalLoads,
            Kind::Reduce => Self::Reductions,
            Kind::Broadcast | Kind::ExpandDims => Self::Broadcasts,
            kind if kind.only_moves_elements() => Self::Conversions,
            kind if kind.is_elementwise() => Self::Elementwise,
            _ => return None,
        })
    }
}

impl FromStr for Families {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let mut families = vec![];
        for word in text.split(',') {
            let known = families.len();
            families.extend(Family::NAMES.iter().filter(|(name, _)| word == *name || word == "all").map(|row| row.1));
            if families.len() == known {
                let names: Vec<&str> = Family::NAMES[1..].iter().map(|row| row.0).collect();
                return Err(format!("'{word}' is no kind of op; the kinds are all, {}", names.join(", ")));
            }
        }
        Ok(Self(families))
    }
}

fn run(root: Op, options: &PassOptions) -> Result<()> {
    let Families(families) = options.get("ops")?.unwrap_or(Families(vec![Family::MfmaDots, Family::FmaDots]));
    let k_chunk = options.get::<u32>("k-chunk")?;
    require!(k_chunk.is_none_or(u32::is_power_of_two), "option k-chunk must be a power of two");
    // Without a target, the version of a dot's layout names one.
    let target = options.get("target")?.or_else(|| Some(ModuleInfo::of(root, options).ok()?.target));
    let choices = Choices { target, tile: options.get("tile")?, k_chunk: k_chunk.map(i64::from), ..Choices::default() };
    for function in root.all(Kind::Func) {
        refine(function, choices, |op| Family::of(op).is_some_and(|family| families.contains(&family)));
    }
    Ok(())
}

/// Cuts the chosen ops of one function, and the LDS loads that feed the chosen dots.
pub(crate) fn refine(function: Op, choices: Choices, is_chosen: impl Fn(Op) -> bool) {
    let all = function.walk();
    // A label says that the op is a piece already.
    let chosen: FxHashSet<Op> = all.iter().copied().filter(|&op| !Label::is_on(op) && is_chosen(op)).collect();
    let dots: Vec<Op> = all.iter().copied().filter(|&op| CheckedDot::is_dot(op)).collect();
    let taken: FxHashSet<i64> = dots.iter().filter_map(|&dot| Some(Label::of(dot)?.dot)).collect();
    let numbered = dots.iter().filter(|&&dot| !Label::is_on(dot)).zip((0..).filter(|number| !taken.contains(number)));
    let plans: Vec<(DotPlan, i64)> = numbered
        .filter(|(dot, _)| chosen.contains(dot))
        .filter_map(|(&dot, number)| Some((DotPlan::new(&CheckedDot::new(dot).ok()?, choices)?, number)))
        .collect();

    let is_origin = |op: Op| op.kind() == Kind::LocalLoad || choices.between_dots && CheckedDot::is_dot(op);
    let followed = if choices.between_dots { 3 } else { 2 };
    let mut feeds = Feeds::of(plans.iter().flat_map(|(plan, _)| plan.op.operands().take(followed)), is_origin);
    for (plan, _) in &plans {
        (0..followed).for_each(|operand| feeds.want(plan.op.operand(operand), plan.operand_piece(operand)));
    }

    // In program order, so that each op finds the pieces of its operands. `feeds` names the old values, so the ops
    // that were cut are erased last.
    let mut plans = plans.into_iter().peekable();
    let mut replaced = vec![];
    for op in all {
        let is_cut = match plans.next_if(|(plan, _)| plan.op == op) {
            Some((plan, number)) => {
                plan.cut(number, choices.glue);
                Some(op)
            }
            None => match feeds.piece_of(op) {
                Some(piece) => Cuttable::of(op).and_then(|cuttable| cuttable.cut(&cuttable.legal_piece(piece))),
                None if chosen.contains(&op) => cut_to_tiles(op),
                None => None,
            },
        };
        replaced.extend(is_cut);
    }
    let mut builder = Builder::before(function);
    replaced.into_iter().for_each(|op| builder.erase(op));
    if choices.glue == Glue::Cancelled {
        for op in function.walk() {
            if op.kind() == Kind::Concat && op.result(0).is_unused() {
                builder.erase(op);
            } else if CheckedDot::is_dot(op) {
                Label::propagate_from(op, &mut builder);
            }
        }
    }
}

/// Returns the op that its pieces replace.
fn cut_to_tiles(op: Op) -> Option<Op> {
    let op = ops::LocalAlloc::of(op).map_or(Some(op), alloc::separate_store)?;
    let cuttable = Cuttable::of(op)?;
    cuttable.cut(&cuttable.legal_piece(&cuttable.tile()))
}
