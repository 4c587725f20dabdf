//! Writing the kernel: its signature, the loop, and the store of the result.

use super::addresses::{Access, Workgroup};
use super::problem::{Tensor, VECTOR_BYTES};
use super::writer::{Writer, comparison};
use super::{Plan, pipeline};
use dotile_expr::{Exprs, Predicate};
use dotile_ir::ops::{self, MemoryOrder, MemoryScope, RmwKind};
use dotile_ir::{Attr, Block, Builder, Kind, ModuleInfo, Op, OpSpec, Type, Value};
use dotile_layout::Encoding;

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
        let choice = builder.create(OpSpec::new(Kind::If).operands(&[is_aligned]).regions(2));
        let [wide, narrow] = [0, 1].map(|region| {
            let block = builder.add_block(choice.region(region), &[]);
            builder.set_end(block).create(OpSpec::new(Kind::Yield))
        });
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
            let lower = builder.value(OpSpec::new(Kind::AndI).operands(&[*size, mask]).result(size.ty()));
            let equal = comparison(context, Predicate::Equal).operands(&[*size, lower]);
            conditions.push(builder.value(equal.result(context.int_type(1))));
            *size = lower;
        }
    }
    let both = |x: Value, y| builder.value(OpSpec::new(Kind::AndI).operands(&[x, y]).result(x.ty()));
    (conditions.into_iter().reduce(both).expect("the plans differ in some size"), rounded)
}

fn write_body(plan: &Plan, exprs: Exprs, arguments: &[Value], before: Op) {
    let writer = &mut Writer::new(Builder::before(before), exprs);
    plan.schedule.sizes.iter().zip(&arguments[3..]).for_each(|(&(_, size), &value)| writer.bind(size, value));
    let workgroup = Workgroup::new(plan, writer, [0, 1, 2].map(|index| arguments[index]));
    let output = writer.context().scalar_type(plan.problem.contraction.output);
    let zero = writer.number(output.tensor(&plan.tiling.shape(Tensor::Out), &plan.layouts.accumulator), 0);
    let sum = pipeline::multiply(writer, &workgroup, zero);
    store(writer, &workgroup, sum);
}

fn describe_module(builder: &mut Builder, module: Op, plan: &Plan) {
    let (context, target) = (builder.context(), plan.problem.target);
    for (name, value) in [
        (ModuleInfo::TARGET, context.string(&target.triton_name())),
        (ModuleInfo::NUM_WARPS, context.i32(plan.tiling.warps.into())),
        (ModuleInfo::NUM_CTAS, context.i32(1)),
        (ModuleInfo::THREADS_PER_WARP, context.i32(target.wave_size().into())),
    ] {
        builder.set_attr(module, name, value);
    }
    if !target.is_amd() && plan.tiling.results_per_thread(target) > 64 {
        // Without a budget, ptxas saves registers that no other workgroup could use, and orders instructions worse.
        let registers = target.registers_per_thread(plan.tiling.warps * target.wave_size());
        builder.set_attr(module, "ttg.maxnreg", context.i32(registers.into()));
    }
}

/// Starts the function, and returns its block.
fn open(builder: &mut Builder, plan: &Plan, name: &str) -> Block {
    let (context, loc) = (builder.context(), builder.loc);
    let pointer = |tensor| context.scalar_type(plan.problem.element(tensor)).pointer();
    let pointers = [("a", Tensor::A), ("b", Tensor::B), ("out", Tensor::Out)];
    let mut arguments = pointers.map(|(name, tensor)| (name.to_owned(), pointer(tensor), VECTOR_BYTES)).to_vec();
    arguments.extend(plan.schedule.sizes.iter().map(|&(axis, _)| {
        // No axis has a dot in its name, so this keeps every argument's name unique.
        let name = &plan.problem.contraction.axes[axis].name;
        let suffix = if pointers.iter().any(|(taken, _)| taken == name) { ".size" } else { "" };
        (format!("{name}{suffix}"), context.int_type(64), plan.problem.multiples[axis])
    }));
    let types: Vec<Type> = arguments.iter().map(|&(_, ty, _)| ty).collect();
    let hint = |&(.., multiple): &(String, Type, u32)| {
        context.dictionary((multiple > 1).then(|| ("tt.divisibility", context.i32(multiple.into()))).as_slice())
    };
    let spec = ops::Func::spec()
        .attr("sym_name", context.string(name))
        .attr("sym_visibility", context.string("public"))
        .attr("function_type", Attr::of_type(context.function_type(&types, &[])))
        .attr("arg_attrs", context.array(&arguments.iter().map(hint).collect::<Vec<_>>()));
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

fn store(writer: &mut Writer, workgroup: &Workgroup, mut sum: Value) {
    let (plan, context) = (workgroup.plan, writer.context());
    let is_float = plan.problem.contraction.output.is_float();
    let add = |x, y| OpSpec::new(if is_float { Kind::AddF } else { Kind::AddI }).operands(&[x, y]);
    let (element, mut encoding) = (sum.ty().element(), plan.layouts.accumulator.clone());
    if plan.tiling.slices > 1 {
        encoding = Encoding::Slice { dim: 0, parent: Box::new(encoding) };
        let spec = ops::Reduce::spec(&[sum]).attr("axis", context.i32(0)).regions(1);
        let reduce = writer.builder.create(spec.result(element.tensor(&sum.ty().shape()[1..], &encoding)));
        let block = writer.builder.add_block(reduce.region(0), &[element; 2]);
        writer.builder.set_end(block);
        let total = writer.value(add(block.argument(0), block.argument(1)), element);
        writer.builder.create(ops::ReduceReturn::spec(&[total]));
        writer.builder.set_after(reduce);
        sum = reduce.result(0);
    }
    // Adding even a zero frees ptxas from keeping the accumulators in the register banks that a wide store dictates.
    let frees_banks = is_float && !plan.problem.target.is_amd() && plan.tiling.has_large_shares(plan.problem.target);
    if let Some(init) = plan.problem.contraction.init.or(frees_banks.then(|| Attr::number(element, 0))) {
        let mut init = writer.builder.constant(element, init);
        if plan.tiling.split_k > 1 {
            let first = writer.exprs.constant(32, 0);
            let is_first = writer.exprs.compare(Predicate::Equal, workgroup.part, first);
            let choices = [writer.scalar(is_first), init, writer.number(element, 0)];
            init = writer.value(OpSpec::new(Kind::Select).operands(&choices), element);
        }
        let init = writer.value(ops::Splat::spec(init), sum.ty());
        sum = writer.value(add(sum, init), sum.ty());
    }
    let Access { pointers, mask } = workgroup.output(writer, &workgroup.frame(Tensor::Out, &encoding));
    if plan.tiling.split_k == 1 {
        writer.builder.create(ops::Store::spec(pointers, sum, mask));
        return;
    }
    let spec = ops::AtomicRmw::spec(pointers, sum, mask)
        .attr("atomic_rmw_op", context.i32(if is_float { RmwKind::Fadd } else { RmwKind::Add } as i64))
        .attr("sem", context.i32(MemoryOrder::Relaxed as i64))
        .attr("scope", context.i32(MemoryScope::Gpu as i64));
    writer.value(spec, sum.ty());
}
