//! Writing the kernel: its signature, the loop, and the store of the result.

use super::addresses::{TileAddresses, Workgroup};
use super::blocks::Blocks;
use super::problem::Tensor;
use super::writer::Writer;
use super::{plan::Plan, steps};
use dotile_expr::{Exprs, Predicate};
use dotile_ir::CodeOptions;
use dotile_ir::attributes::choices::LAYOUT;
use dotile_ir::attributes::{NUM_STAGES, hints, module};
use dotile_ir::ops::{self, MemoryOrder, MemoryScope, RmwKind};
use dotile_ir::prelude::*;
use dotile_ir::{Attr, Block, Builder, Kind, Op, OpSpec, Type, Value};
use dotile_layout::Encoding;
use dotile_target::WIDEST_ACCESS_BYTES;

/// Puts the kernel in place of `function`, which holds the contraction. With an `aligned` plan, the kernel has a body
/// for each, and takes that one if its sizes allow.
pub fn replace(module: Op, function: Op, (plan, exprs): (Plan, Exprs), aligned: Option<(Plan, Exprs)>) {
    let builder = &mut Builder::before(function);
    builder.loc = plan.problem.contraction.op.loc();
    describe_module(builder, module, &plan);
    let block = open(builder, &plan, &ops::Func(function).sym_name());
    let mut end = builder.create(ops::Return::spec(&[]));
    let arguments: Vec<Value> = block.arguments().collect();
    if let Some((aligned, exprs)) = aligned {
        let (is_aligned, rounded) = round_sizes(builder.set_before(end), &plan, &aligned, &arguments);
        let (_, arms) = ops::If::create(builder, is_aligned, &[]);
        let [wide, narrow] = arms.map(|arm| builder.set_end(arm).create(ops::Yield::spec(&[])));
        write_body(&aligned, exprs, &rounded, wide);
        end = narrow;
    }
    write_body(&plan, exprs, &arguments, end);
    builder.erase(function);
    builder.erase_dead(block.parent());
}

/// Whether the sizes suit the `aligned` plan, and the arguments in a form that shows the lowering that they do.
fn round_sizes(builder: &mut Builder, plan: &Plan, aligned: &Plan, arguments: &[Value]) -> (Value, Vec<Value>) {
    let (mut rounded, mut conditions, context) = (arguments.to_vec(), vec![], builder.context());
    for (&(axis, _), size) in plan.schedule.sizes.iter().zip(&mut rounded[3..]) {
        let multiple = aligned.problem.multiples[axis];
        if multiple > plan.problem.multiples[axis] {
            let mask = builder.constant(size.ty(), context.i64(-i64::from(multiple)));
            let lower = builder.value(ops::Binary::spec(Kind::AndI, *size, mask));
            let equal = ops::CmpI::spec(ops::IntPredicate::Eq).operands(&[*size, lower]);
            conditions.push(builder.value(equal.result(context.int_type(1))));
            *size = lower;
        }
    }
    let both = |x: Value, y| builder.value(ops::Binary::spec(Kind::AndI, x, y));
    (conditions.into_iter().reduce(both).expect("the plans differ in some size"), rounded)
}

fn write_body(plan: &Plan, exprs: Exprs, arguments: &[Value], before: Op) {
    let writer = &mut Writer::new(Builder::before(before), exprs);
    plan.schedule.sizes.iter().zip(&arguments[3..]).for_each(|(&(_, size), &value)| writer.bind(size, value));
    let (pointers, i32) = ([0, 1, 2].map(|index| arguments[index]), writer.context().int_type(32));
    let mut blocks = [vec![], vec![], vec![]];
    for (blocking, &descriptor) in plan.blockings.iter().zip(&arguments[3 + plan.schedule.sizes.len()..]) {
        blocks[blocking.tensor as usize].push(Blocks { blocking, descriptor });
    }
    let write_tile = |writer: &mut Writer, id: Value| {
        let workgroup = Workgroup::new(plan, writer, pointers, id);
        for (strip, sum) in steps::multiply(writer, &workgroup, &blocks).into_iter().enumerate() {
            store(writer, &workgroup, blocks[Tensor::Out as usize].get(strip), sum);
        }
    };
    let id = writer.value(ops::ProgramId::spec(ops::GridAxis::X), i32);
    let counts = plan.tiling.persistence(&plan.problem).filter(|[workgroups, tiles]| workgroups < tiles);
    let Some([workgroups, tiles]) = counts.map(|counts| counts.map(i64::from)) else {
        return write_tile(writer, id);
    };
    let id = writer.symbol(id, [0, workgroups - 1]);
    let [zero, fewer, more, left] = [0, tiles / workgroups, tiles / workgroups + 1, tiles % workgroups]
        .map(|number| writer.exprs.constant(32, number));
    let takes_more = writer.exprs.compare(Predicate::Less, id, left);
    let rounds = writer.exprs.select(takes_more, more, fewer);
    writer.for_loop([zero, rounds], &[], |writer, round, _| {
        let first = writer.exprs.scale(round, workgroups);
        let tile = writer.exprs.add(first, id);
        let tile = writer.scalar(tile);
        write_tile(writer, tile);
        vec![]
    });
}

fn describe_module(builder: &mut Builder, module: Op, plan: &Plan) {
    let (context, target) = (builder.context(), plan.problem.target);
    for (name, value) in [
        (module::TARGET, context.string(target.triton_name)),
        (module::NUM_WARPS, context.i32(plan.tiling.warps.into())),
        (module::NUM_CTAS, context.i32(1)),
        (module::THREADS_PER_WARP, context.i32(target.wave_size.into())),
        (NUM_STAGES, context.i32(plan.tiling.stages.into())),
    ] {
        builder.set_attr(module, name, value);
    }
    if plan.tiling.cluster_size() > 1 {
        builder.set_attr(module, module::CLUSTER_SIZE, context.i32(plan.tiling.cluster_size().into()));
    }
    let results = plan.tiling.results_per_thread(target);
    let takes_all = target.tuning.results_for_register_limit.is_some_and(|least| results > least.into());
    let all = (plan.layouts.is_some() && takes_all).then(|| target.registers.per_thread(plan.tiling.warps));
    let is_given = module.attr(CodeOptions::MAXNREG).is_some();
    if let Some(limit) = all.or(plan.tiling.expected_registers(&plan.problem)).filter(|_| !is_given) {
        builder.set_attr(module, CodeOptions::MAXNREG, context.i32(limit.into()));
    }
}

/// Starts the function, and returns its block.
fn open(builder: &mut Builder, plan: &Plan, name: &str) -> Block {
    let (context, loc) = (builder.context(), builder.loc);
    let pointer = |tensor| context.scalar_type(plan.problem.element(tensor)).pointer();
    let tensors = Tensor::ALL;
    let mut arguments = tensors.map(|tensor| (tensor.name().to_owned(), pointer(tensor), WIDEST_ACCESS_BYTES)).to_vec();
    arguments.extend(plan.schedule.sizes.iter().map(|&(axis, _)| {
        // No axis has a dot in its name, so this keeps every argument's name unique.
        let name = &plan.problem.contraction.axes[axis].name;
        let suffix = if tensors.iter().any(|tensor| tensor.name() == name) { ".size" } else { "" };
        (format!("{name}{suffix}"), context.int_type(64), plan.problem.multiples[axis])
    }));
    arguments.extend(
        plan.blockings
            .iter()
            .enumerate()
            .map(|(index, own)| (format!("{}.map{index}", own.tensor.name()), own.descriptor_type(context), 1)),
    );
    let types: Vec<Type> = arguments.iter().map(|&(_, ty, _)| ty).collect();
    let hint = |&(.., multiple): &(String, Type, u32)| {
        context.dictionary((multiple > 1).then(|| (hints::DIVISIBILITY, context.i32(multiple.into()))).as_slice())
    };
    let spec = ops::Func::spec(name, Attr::of_type(context.function_type(&types, &[])))
        .attr(ops::Func::SYM_VISIBILITY, context.string("public"))
        .attr(ops::Func::ARG_ATTRS, context.array(&arguments.iter().map(hint).collect::<Vec<_>>()));
    let kernel = builder.create(spec.regions(1));
    let block = builder.add_block(kernel.region(0), &[]);
    for (name, ty, _) in arguments {
        builder.loc = loc.named(&name);
        builder.add_argument(block, ty);
    }
    builder.loc = loc;
    builder.set_end(block);
    block
}

fn store(writer: &mut Writer, workgroup: &Workgroup, blocks: Option<&Blocks>, mut sum: Value) {
    let plan = workgroup.plan;
    let is_float = plan.problem.contraction.output.is_float();
    let element = sum.ty().element();
    let mut layout = plan.layouts.as_ref().map(|layouts| layouts.accumulator.clone());
    if let Some(parent) = layout.take_if(|_| plan.tiling.slices > 1) {
        sum = writer.builder.sum_along(sum, 0);
        sum.defining_op()
            .into_iter()
            .for_each(|op| writer.builder.set_attr(op, LAYOUT, op.context().encoding(&parent)));
        layout = Some(Encoding::Slice { dim: 0, parent: Box::new(parent) });
    }
    // Adding even a zero frees the assembler from keeping the accumulators in the register banks that a wide store dictates.
    let frees_banks = is_float
        && plan.layouts.is_some()
        && plan.problem.target.tuning.register_bank_conflicts
        && plan.tiling.is_compute_bound(plan.problem.target);
    if let Some(init) = plan.problem.contraction.init.or(frees_banks.then(|| Attr::number(element, 0))) {
        let mut init = writer.builder.constant(element, init);
        if plan.tiling.split_k > 1 {
            let first = writer.exprs.constant(32, 0);
            let is_first = writer.exprs.compare(Predicate::Equal, workgroup.part, first);
            let (is_first, zero) = (writer.scalar(is_first), writer.number(element, 0));
            init = writer.builder.value(ops::Select::spec(is_first, init, zero));
        }
        let init = writer.value(ops::Splat::spec(init), sum.ty());
        sum = writer.builder.value(writer.laid_out(ops::Binary::add(sum, init), layout.as_ref()));
    }
    let stored = sum.ty().with_element(writer.context().scalar_type(plan.problem.contraction.stored));
    if stored != sum.ty() {
        sum = writer.value(OpSpec::new(Kind::TruncF).operands(&[sum]), stored);
    }
    if let Some(blocks) = blocks {
        return blocks.store(writer, workgroup, sum);
    }
    let TileAddresses { pointers, mask } = workgroup.output(writer, &workgroup.frame(Tensor::Out));
    let layout = layout.as_ref().filter(|_| plan.layouts.as_ref().is_some_and(|layouts| layouts.is_stored_as_summed));
    if plan.tiling.split_k == 1 {
        writer.builder.create(writer.laid_out(ops::Store::spec(pointers, sum, mask), layout));
        return;
    }
    let update = if is_float { RmwKind::Fadd } else { RmwKind::Add };
    let spec = ops::AtomicRmw::spec(pointers, sum, mask, update, MemoryOrder::Relaxed, MemoryScope::Gpu);
    writer.value(writer.laid_out(spec, layout), sum.ty());
}
