//! `--unroll-short-loops`: lets a loop that waits on global memory have two iterations' loads in flight at once.
//!
//! A loop whose dots take less time than a global read spends most of each iteration waiting. With two iterations in one
//! body, ordering issues the reads of both first, and that wait is paid half as often.

use crate::occupancy::Budgets;
use crate::order::{self, dot_cycles};
use crate::timing::MISS_LATENCY;
use dotile_ir::{
    Attr, Block, Builder, CheckedDot, DotPath, Kind, ModuleInfo, Op, OpSpec, PassInfo, PassOption, PassOptions, Result,
    Type, Value, ops,
};
use dotile_target::Target;

pub static UNROLL_SHORT_LOOPS: PassInfo = PassInfo {
    name: "unroll-short-loops",
    summary: "Put two iterations in the body of each MFMA loop where two take less time than a global read",
    options: &[PassOption::TARGET],
    run,
};

/// Marks a loop that has been unrolled.
const UNROLLED: &str = "dotile.unrolled";
/// The most registers that one iteration's reads may take, since the second iteration's cost as many again.
const MOST_REGISTERS: i64 = 16;
/// `arith.cmpi slt`.
const LESS: i64 = 2;

fn run(root: Op, options: &PassOptions) -> Result<()> {
    for function in root.all(Kind::Func) {
        let loops = function.all(Kind::For);
        if loops.is_empty() {
            continue;
        }
        let (module, loops) = (ModuleInfo::of(function, options)?, loops.into_iter().map(ops::For));
        let short: Vec<_> =
            loops.filter_map(|repeat| Some((repeat, registers_if_short(repeat, module.target)?))).collect();
        let bodies: Vec<Block> = short.iter().map(|(repeat, _)| repeat.body()).collect();
        let headrooms = Budgets::new(function, module, &bodies).headrooms(function);
        let fits = |&(repeat, reads): &(ops::For, u32)| {
            headrooms.get(&repeat.body()).is_some_and(|room| room.pressure.in_program_order() + reads <= room.registers)
        };
        short.into_iter().filter(fits).for_each(|(repeat, _)| unroll(repeat));
    }
    Ok(())
}

/// The registers that a short loop's reads take.
fn registers_if_short(repeat: ops::For, target: Target) -> Option<u32> {
    let body: Vec<Op> = repeat.body().ops().collect();
    let is_read = |op: &Op| {
        matches!(op.kind(), Kind::Load | Kind::BufferLoad)
            && op.attr("isVolatile").and_then(Attr::as_bool) != Some(true)
    };
    // Anything else would keep the second iteration's reads from moving up, or is long itself.
    let lets_reads_pass = |op: &Op| {
        let is_local = matches!(op.kind(), Kind::LocalAlloc | Kind::LocalLoad | Kind::LocalStore | Kind::Assume);
        op.region_count() == 0 && (op.is_effect_free() || is_local || is_read(op))
    };
    let is_mfma = |op: &&Op| {
        CheckedDot::is_dot(**op) && CheckedDot::new(**op).is_ok_and(|dot| matches!(dot.path, DotPath::Mfma { .. }))
    };
    let fetches_further_ahead =
        |op: &Op| ops::MemDescIndex::of(*op).is_some_and(|stage| stage.src().ty().shape()[0] > 1);
    let busy: i64 = body.iter().filter(is_mfma).map(|&dot| dot_cycles(dot, target)).sum();
    let registers: i64 = body.iter().filter(|op| is_read(op)).map(|read| order::registers(read.result(0).ty())).sum();
    let is_short = (1..=MISS_LATENCY / 2).contains(&busy)
        && !body.iter().any(fetches_further_ahead)
        && (1..=MOST_REGISTERS).contains(&registers)
        && body.iter().all(lets_reads_pass)
        && repeat.step().constant_int().is_some_and(|step| (1..1 << 14).contains(&step))
        && repeat.counter().ty().int_bits().is_some_and(|bits| bits >= 32)
        && !repeat.is_unsigned()
        && repeat.0.attr(UNROLLED).is_none()
        && !order::is_scheduled(repeat.body());
    is_short.then_some(registers as u32)
}

/// ```text
/// for (i = lower; i + step < upper; i += 2 * step) { body(i); body(i + step) }
/// if (i < upper) body(i)
/// ```
fn unroll(repeat: ops::For) {
    let builder = &mut Builder::before(repeat.0);
    let (lower, upper, step, context) = (repeat.lower(), repeat.upper(), repeat.step(), builder.context());
    let arithmetic =
        |builder: &mut Builder, kind, x, y| builder.value(OpSpec::new(kind).operands(&[x, y]).result(lower.ty()));
    let double_step = builder.constant(lower.ty(), Attr::int(lower.ty(), 2 * step.constant_int().unwrap_or(1)));
    // `upper - step`, but never below `lower`, so that it cannot wrap.
    let second = arithmetic(builder, Kind::AddI, lower, step);
    let at_least_second = arithmetic(builder, Kind::MaxSI, upper, second);
    let last_pair = arithmetic(builder, Kind::SubI, at_least_second, step);

    // The counter is carried as well, to tell the last iteration where the pairs ended.
    let types: Vec<Type> = repeat.0.results().map(Value::ty).chain([lower.ty()]).collect();
    let spec =
        OpSpec::like(repeat.0).operands(&[lower, last_pair, double_step]).operands(&repeat.inits()).operands(&[lower]);
    let pairs = ops::For(builder.create(spec.attr(UNROLLED, context.unit()).results(&types).regions(1)));
    let body = builder.add_block(pairs.0.region(0), &[&[lower.ty()], &types[..]].concat());
    let count = types.len() - 1;
    let halfway = append_iteration(builder, repeat, body, pairs.counter(), &pairs.carried()[..count]);
    let odd = arithmetic(builder, Kind::AddI, pairs.counter(), step);
    let ends = append_iteration(builder, repeat, body, odd, &halfway);
    let next = arithmetic(builder, Kind::AddI, pairs.counter(), double_step);
    builder.create(OpSpec::new(Kind::Yield).operands(&ends).operands(&[next]));

    let (reached, carried): (Value, Vec<Value>) = (pairs.0.result(count), pairs.0.results().take(count).collect());
    let used: Vec<Value> = repeat.0.results().filter(|result| !result.is_unused()).collect();
    let compare = OpSpec::new(Kind::CmpI).operands(&[reached, upper]).attr("predicate", context.i64(LESS));
    let is_left = builder.set_after(pairs.0).value(compare.result(context.int_type(1)));
    let results: Vec<Type> = used.iter().map(|result| result.ty()).collect();
    let last = builder.create(OpSpec::new(Kind::If).operands(&[is_left]).results(&results).regions(2));
    let [then, otherwise] = [0, 1].map(|arm| builder.add_block(last.region(arm), &[]));
    for (arm, values) in
        [(then, append_iteration(builder, repeat, then, reached, &carried)), (otherwise, carried.clone())]
    {
        let yielded: Vec<Value> = used.iter().map(|result| values[result.index()]).collect();
        builder.set_end(arm).create(OpSpec::new(Kind::Yield).operands(&yielded));
    }
    used.into_iter().zip(last.results()).for_each(|(old, new)| builder.replace_uses(old, new));
    builder.erase(repeat.0);
    builder.erase_dead(last);
}

/// Copies the loop's body to the end of `block`, and returns what it yields.
fn append_iteration(
    builder: &mut Builder,
    repeat: ops::For,
    block: Block,
    counter: Value,
    carried: &[Value],
) -> Vec<Value> {
    let copy = builder.set_before(repeat.0).copy(repeat.0);
    builder.merge_block(copy.body(0), block, &[&[counter], carried].concat());
    let yielded = block.yielded();
    block.terminator().into_iter().chain([copy]).for_each(|op| builder.erase(op));
    builder.set_end(block);
    yielded
}
