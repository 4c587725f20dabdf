//! Erases what a change of layout leaves behind, including values that only keep each other alive round a loop.

use super::flow::Slot;
use dotile_ir::{Builder, Kind, Op, OpSpec, Type, Value, ops};
use rustc_hash::FxHashSet;

pub fn sweep(root: Op) {
    let all = root.walk();
    // A function may wait for copies that another one started.
    let module = root.ancestors().last().unwrap_or(root).walk();
    let has_copies = module.iter().any(|op| matches!(op.kind(), Kind::AsyncCopy | Kind::BufferLoadToLocal));
    let is_removable = |op: Op| match op.kind() {
        Kind::Load => !ops::Load(op).is_volatile(),
        Kind::BufferLoad | Kind::LocalLoad | Kind::LocalAlloc => true,
        // Callers hold lists of dots.
        Kind::Dot => false,
        Kind::AsyncCommit | Kind::AsyncWait => !has_copies,
        _ => op.result_count() > 0 && op.region_count() == 0 && op.is_effect_free(),
    };
    let live = live_values(&all, is_removable);
    let is_live = |slot: Slot| live.contains(&slot.op.result(slot.index));
    // Backwards, users go before what they use, and a loop's body before the loop.
    for &op in all[1..].iter().rev() {
        if matches!(op.kind(), Kind::For | Kind::If) {
            let kept: Vec<usize> = (0..op.result_count()).filter(|&index| is_live(Slot { op, index })).collect();
            if kept.len() < op.result_count() {
                keep_slots(op, &kept);
            }
        } else if op.kind() == Kind::Yield {
            let kept = (0..op.operand_count()).filter(|&operand| Slot::fed_by((op, operand)).is_none_or(is_live));
            Builder::before(op).set_operands(op, &kept.map(|operand| op.operand(operand)).collect::<Vec<_>>());
        } else if is_removable(op) && op.results().all(Value::is_unused) {
            Builder::before(op).erase(op);
        }
    }
}

fn live_values(all: &[Op], is_removable: impl Fn(Op) -> bool) -> FxHashSet<Value> {
    let mut pending = vec![];
    for &op in all {
        if !is_removable(op) {
            let direct = (0..op.operand_count()).filter(|&operand| Slot::fed_by((op, operand)).is_none());
            pending.extend(direct.map(|operand| op.operand(operand)));
        }
        // Blocks need not be listed in the order in which they run, so what crosses between them stays.
        if let Some(block) = op.block().filter(|&block| block.region().first_block() != Some(block)) {
            let leaves = |value: &Value| value.users().any(|user| user.ancestors().all(|op| op.block() != Some(block)));
            pending.extend(op.results().filter(leaves));
        }
    }
    let mut live = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if !live.insert(value) {
            continue;
        }
        match Slot::of(value).filter(|slot| slot.op.kind() != Kind::Select) {
            Some(slot) => {
                pending.extend(slot.inputs().into_iter().map(|(user, operand)| user.operand(operand)));
                pending.extend(slot.outputs());
            }
            None => pending.extend(value.defining_op().into_iter().flat_map(Op::operands)),
        }
    }
    live
}

/// Rebuilds a loop or a branch whose yields have only the `kept` slots already.
fn keep_slots(op: Op, kept: &[usize]) {
    let builder = &mut Builder::before(op);
    let types: Vec<Type> = kept.iter().map(|&index| op.result(index).ty()).collect();
    let spec = OpSpec::like(op).results(&types).regions(op.region_count());
    let narrower = if let Some(old) = ops::For::of(op) {
        let inits: Vec<Value> = kept.iter().map(|&index| op.operand(ops::For::FIRST_INIT + index)).collect();
        let narrower = builder.create(spec.operands(&[old.lower(), old.upper(), old.step()]).operands(&inits));
        let body = builder.add_block(narrower.region(0), &[&[old.counter().ty()], &types[..]].concat());
        // The dropped arguments have no users left, so any value can stand for them.
        let mut arguments = vec![body.argument(0); old.body().argument_count()];
        kept.iter().zip(body.arguments().skip(1)).for_each(|(index, argument)| arguments[index + 1] = argument);
        builder.merge_block(old.body(), body, &arguments);
        narrower
    } else {
        let narrower = builder.create(spec.operands(&[op.operand(0)]));
        op.regions().zip(narrower.regions()).for_each(|(old, new)| builder.move_blocks(old, new));
        narrower
    };
    kept.iter().zip(narrower.results()).for_each(|(&index, result)| builder.replace_uses(op.result(index), result));
    builder.erase(op);
}
