//! Writing the kernel: its signature, the loop, and the store of the result.

use super::addresses::{Access, Workgroup};
use super::problem::{Tensor, VECTOR_BYTES};
use super::writer::Writer;
use super::{Plan, pipeline};
use dotile_expr::{Exprs, Predicate};
use dotile_ir::ops::{self, MemoryOrder, MemoryScope, RmwKind};
use dotile_ir::{Attr, Builder, Kind, ModuleInfo, Op, OpSpec, Type, Value};
use dotile_layout::Encoding;

/// Puts the kernel in place of `function`, which holds the contraction. `exprs` has the schedule's extents.
pub fn replace(plan: &Plan, exprs: Exprs, module: Op, function: Op) {
    let mut writer = Writer::new(Builder::before(function), exprs);
    let (context, target) = (writer.context(), plan.problem.target);
    for (name, value) in [
        (ModuleInfo::TARGET, context.string(&target.triton_name())),
        (ModuleInfo::NUM_WARPS, context.i32(plan.tiling.warps.into())),
        (ModuleInfo::NUM_CTAS, context.i32(1)),
        (ModuleInfo::THREADS_PER_WARP, context.i32(target.wave_size().into())),
    ] {
        writer.builder.set_attr(module, name, value);
    }
    if !target.is_amd() && plan.tiling.results_per_thread(target) > 64 {
        // Without a budget, ptxas saves registers that no other workgroup could use, and orders instructions worse.
        let registers = target.registers_per_thread(plan.tiling.warps * target.wave_size());
        writer.builder.set_attr(module, "ttg.maxnreg", context.i32(registers.into()));
    }
    writer.builder.loc = plan.problem.contraction.op.loc();
    let pointers = open(&mut writer, plan, &ops::Func(function).sym_name());
    let workgroup = Workgroup::new(plan, &mut writer, pointers);
    let output = context.scalar_type(plan.problem.contraction.output);
    let zero = writer.number(output.tensor(&plan.tiling.shape(Tensor::Out), &plan.layouts.accumulator), 0);
    let sum = pipeline::multiply(&mut writer, &workgroup, zero);
    store(&mut writer, &workgroup, sum);
    let kernel = writer.builder.create(ops::Return::spec(&[])).parent().expect("the return is in the kernel");
    writer.builder.erase(function);
    writer.builder.erase_dead(kernel);
}

/// Starts the function, and returns its three pointers.
fn open(writer: &mut Writer, plan: &Plan, name: &str) -> [Value; 3] {
    let (context, loc) = (writer.context(), writer.builder.loc);
    let pointer = |tensor| context.scalar_type(plan.problem.element(tensor)).pointer();
    let pointers = [("a", Tensor::A), ("b", Tensor::B), ("out", Tensor::Out)];
    let mut arguments = pointers.map(|(name, tensor)| (name, pointer(tensor), VECTOR_BYTES)).to_vec();
    arguments.extend(plan.schedule.sizes.iter().map(|&(axis, _)| {
        (plan.problem.contraction.axes[axis].name.as_str(), context.int_type(64), plan.problem.multiples[axis])
    }));
    let types: Vec<Type> = arguments.iter().map(|&(_, ty, _)| ty).collect();
    let hint = |&(.., multiple): &(&str, Type, u32)| {
        context.dictionary((multiple > 1).then(|| ("tt.divisibility", context.i32(multiple.into()))).as_slice())
    };
    let spec = ops::Func::spec()
        .attr("sym_name", context.string(name))
        .attr("sym_visibility", context.string("public"))
        .attr("function_type", Attr::of_type(context.function_type(&types, &[])))
        .attr("arg_attrs", context.array(&arguments.iter().map(hint).collect::<Vec<_>>()));
    let kernel = writer.builder.create(spec.regions(1));
    let block = writer.builder.add_block(kernel.region(0), &[]);
    for (name, ty, _) in arguments {
        writer.builder.loc = loc.named(name);
        writer.builder.add_argument(block, ty);
    }
    writer.builder.loc = loc;
    writer.builder.set_end(block);
    plan.schedule.sizes.iter().zip(block.arguments().skip(3)).for_each(|(&(_, size), value)| writer.bind(size, value));
    [0, 1, 2].map(|index| block.argument(index))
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
