//! Functions: their signatures, their attributes, and the globals that they use.

use super::{Lowering, Share, View, async_copy, register_count};
use crate::analysis::{Alignment, LdsPlan, insert_barriers};
use crate::emit::{Emitter, GLOBAL, Need, Register, SHARED};
use crate::shared_plan::origin_bits;
use dotile_ir::{Attr, Builder, Context, Error, Kind, Loc, ModuleInfo, Op, OpSpec, Result, Type, Value, ops};
use dotile_layout::Encoding;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// Triton's launcher passes two scratch pointers after a kernel's own arguments.
const SCRATCH_ARGUMENTS: usize = 2;

/// What a launcher, and the simulator, need to know of a lowered kernel.
pub struct Kernel {
    pub name: String,
    pub threads: u32,
    /// Bytes of shared memory.
    pub shared: u32,
    /// The TTGIR type and the location of each argument.
    pub arguments: Vec<(Type, Loc)>,
    /// Each argument's `tt.divisibility`; empty if no argument has attributes.
    pub divisibilities: Vec<i64>,
    /// The offset, size and location of each buffer in shared memory.
    pub buffers: Vec<(u32, u32, Loc)>,
}

/// Whether a `tt.func` can be launched. Any other is lowered as a device function.
pub fn is_kernel(function: Op) -> bool {
    let Some((inputs, results)) = function.attr("function_type").and_then(Attr::as_type).and_then(Type::as_function)
    else {
        return false;
    };
    let is_public = function.attr("sym_visibility").and_then(Attr::as_string).is_none_or(|word| word == "public");
    let is_scalar = |ty: &Type| ty.as_scalar().is_some() || ty.pointee().is_some() || ty.is_index();
    is_public && results.is_empty() && inputs.iter().all(is_scalar) && function.region(0).first_block().is_some()
}

pub(super) fn lower_functions(module: Op, info: ModuleInfo) -> Result<Vec<Kernel>> {
    let (mut kernels, mut needs, mut shared) = (vec![], BTreeSet::new(), 0);
    let functions: Vec<Op> = module.body(0).ops().filter(|op| op.kind() == Kind::Func).collect();
    for function in functions {
        if function.region(0).first_block().is_some() {
            let launchable = is_kernel(function);
            let kernel = lower_function(function, info, &mut needs).map_err(|error| error.at(function))?;
            shared = shared.max(kernel.shared);
            kernels.extend(launchable.then_some(kernel));
        }
        Builder::before(function).erase(function);
    }
    let (mut builder, context) = (Builder::before(module), module.context());
    builder.set_start(module.body(0));
    if needs.contains(&Need::SharedMemory) {
        builder.create(global(context, Emitter::SHARED_MEMORY, 0, SHARED, "external"));
    }
    if needs.contains(&Need::Zeros) {
        let spec =
            global(context, Emitter::ZEROS, Emitter::ZEROS_BYTES, GLOBAL, "internal").attr("constant", context.unit());
        builder.create(spec.attr("value", context.string(&"\0".repeat(Emitter::ZEROS_BYTES as usize))));
    }
    for &need in &needs {
        if let Need::Table(name, words) = need {
            let spec =
                global(context, name, 8 * words.len() as u32, GLOBAL, "internal").attr("constant", context.unit());
            let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
            builder.create(
                spec.attr("value", context.parse_attr(&format!("dense<{bytes:?}> : tensor<{}xi8>", bytes.len()))),
            );
        }
    }
    builder.set_attr(module, "ttg.shared", context.i32(shared.into()));
    builder.set_attr(module, "llvm.target_triple", context.string(info.target.triple()));
    Ok(kernels)
}

fn global(context: Context, name: &str, bytes: u32, space: u32, linkage: &str) -> OpSpec {
    OpSpec::named("llvm.mlir.global")
        .attr("sym_name", context.string(name))
        .attr("global_type", Attr::of_type(context.parse_type(&format!("!llvm.array<{bytes} x i8>"))))
        .attr("linkage", context.parse_attr(&format!("#llvm.linkage<{linkage}>")))
        .attr("addr_space", context.i32(space.into()))
        .attr("alignment", context.i64(16))
        .regions(1)
}

fn lower_function(function: Op, info: ModuleInfo, needs: &mut BTreeSet<Need>) -> Result<Kernel> {
    let (context, name, launchable) = (function.context(), ops::Func(function).sym_name(), is_kernel(function));
    check_name(&name, info)?;
    let alignment = Alignment::analyze(function);
    let lds = LdsPlan::new(function, info.target)?;
    insert_barriers(function, &lds, &alignment, info);

    let mut builder = Builder::before(function);
    let lowered = builder.create(OpSpec::named("llvm.func").attr("sym_name", context.string(&name)).regions(1));
    let entry = builder.add_block(lowered.region(0), &[]);
    let mut lowering = Lowering {
        emit: Emitter::new(function, entry, info),
        alignment: &alignment,
        lds: &lds,
        shares: FxHashMap::default(),
        copies_per_group: 0,
        pins: FxHashMap::default(),
        unmended: vec![],
    };
    let outcome = lowering.function(function, entry, launchable);
    let result = match outcome {
        Ok(result) => result,
        Err(error) => {
            builder.erase(lowered);
            return Err(error);
        }
    };
    let inputs: Vec<Type> = entry.arguments().map(Value::ty).collect();
    builder.set_attr(lowered, "function_type", Attr::of_type(context.llvm_function_type(&inputs, result)));
    if launchable {
        let convention = if info.target.is_amd() { "amdgpu_kernelcc" } else { "ptx_kernelcc" };
        builder.set_attr(lowered, "CConv", context.parse_attr(&format!("#llvm.cconv<{convention}>")));
    }
    builder.set_attr(lowered, "passthrough", attributes(function, info, &lowering.emit.needs));
    needs.extend(&lowering.emit.needs);
    let hints = function.attr("arg_attrs").and_then(Attr::as_array).unwrap_or_default();
    let divisibility = |hints: &Attr| hints.get("tt.divisibility").and_then(Attr::as_int).unwrap_or(1).max(1);
    Ok(Kernel {
        name,
        threads: info.threads(),
        shared: lds.size,
        arguments: function.body(0).arguments().map(|argument| (argument.ty(), argument.loc())).collect(),
        divisibilities: hints.iter().map(divisibility).collect(),
        buffers: lds.buffers.iter().map(|buffer| (buffer.offset, buffer.size, buffer.op.loc())).collect(),
    })
}

/// LLVM aborts on some names rather than reporting them.
fn check_name(name: &str, info: ModuleInfo) -> Result<()> {
    let is_reserved = name.starts_with("llvm.")
        || name.starts_with('.')
        || [Emitter::SHARED_MEMORY, Emitter::ZEROS, Emitter::TWO_OVER_PI].contains(&name);
    if is_reserved || name.is_empty() || name.chars().any(|c| c.is_control() || c == '"' || c == '\\') {
        return Err(Error::unsupported(format!("has the name {name:?}, which a symbol cannot have")));
    }
    let is_identifier = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '$');
    if !info.target.is_amd() && (!is_identifier || name.starts_with(|c: char| c.is_ascii_digit())) {
        return Err(Error::unsupported(format!(
            "has the name {name:?}, but PTX takes only ASCII letters, digits and _"
        )));
    }
    Ok(())
}

fn attributes(function: Op, info: ModuleInfo, needs: &BTreeSet<Need>) -> Attr {
    let (context, threads) = (function.context(), info.threads());
    let mut pairs = vec![("target-cpu".to_string(), info.target.name().to_string())];
    if info.options.flush_denormals {
        pairs.push(("denormal-fp-math-f32".into(), "preserve-sign".into()));
    }
    if info.target.is_amd() {
        pairs.extend(info.options.waves_per_eu.map(|waves| ("amdgpu-waves-per-eu".into(), format!("{waves},{waves}"))));
        pairs.push(("amdgpu-flat-work-group-size".into(), format!("{threads},{threads}")));
        pairs.push(("uniform-work-group-size".into(), "true".into()));
        if !needs_accumulator_file(function, info) {
            pairs.push(("amdgpu-agpr-alloc".into(), "0".into()));
        }
        // Saying what is unused frees its registers, and saves the LLVM pass that would find out.
        let mut unused = vec!["dispatch-ptr", "dispatch-id", "queue-ptr", "heap-ptr", "hostcall-ptr", "default-queue"];
        unused.extend(["completion-action", "multigrid-sync-arg", "lds-kernel-id", "flat-scratch-init"]);
        unused.extend(["workitem-id-y", "workitem-id-z", "cluster-id-x", "cluster-id-y", "cluster-id-z"]);
        let optional = [
            (Need::GridSize, "implicitarg-ptr"),
            (Need::ProgramId(1), "workgroup-id-y"),
            (Need::ProgramId(2), "workgroup-id-z"),
        ];
        unused.extend(optional.into_iter().filter(|(need, _)| !needs.contains(need)).map(|(_, input)| input));
        pairs.extend(unused.into_iter().map(|input| (format!("amdgpu-no-{input}"), String::new())));
    } else if is_kernel(function) {
        pairs.push(("nvvm.reqntid".into(), threads.to_string()));
        pairs.extend(info.options.maxnreg.map(|registers| ("nvvm.maxnreg".into(), registers.to_string())));
    }
    let pairs = pairs.iter().map(|(key, value)| context.array(&[context.string(key), context.string(value)]));
    context.array(&pairs.chain([context.string("nounwind")]).collect::<Vec<_>>())
}

/// Whether MFMA results should live in AGPRs. Other instructions cannot reach them there without a copy, so that pays
/// only if they would crowd the VGPRs, and a thread may have more registers than those.
fn needs_accumulator_file(function: Op, info: ModuleInfo) -> bool {
    const VGPRS: u32 = 256;
    let registers = |value: Value| {
        let is_accumulator =
            matches!(value.ty().encoding().as_deref(), Some(Encoding::Mfma(_))) && value.ty().scalar().is_some();
        value
            .ty()
            .layout()
            .ok()
            .filter(|_| is_accumulator)
            .map_or(0, |layout| layout.registers() as u32 * value.ty().element_bytes() / 4)
    };
    let crowds = |op: Op| op.results().map(registers).sum::<u32>() > VGPRS * 3 / 4;
    info.options.waves_per_eu.is_none_or(|waves| waves == 1)
        && info.target.registers_per_thread(info.threads()) > VGPRS
        && function.walk().into_iter().any(crowds)
}

impl Lowering<'_> {
    /// Lowers the body, and returns the type of the result.
    fn function(&mut self, function: Op, entry: dotile_ir::Block, launchable: bool) -> Result<Option<Type>> {
        for argument in function.body(0).arguments() {
            let types = self.field_types(argument.ty())?;
            // A token has no bits, and PTX has no empty parameters.
            if types.is_empty() {
                self.define(argument, []);
                continue;
            }
            let is_aggregate = argument.ty().is_tensor() || types.len() > 1;
            let ty = if is_aggregate { self.emit.context.llvm_struct_type(&types) } else { types[0] };
            let passed = self.emit.builder.add_argument(entry, ty);
            let field = |(index, &ty)| if is_aggregate { self.emit.extract_field(passed, index, ty) } else { passed };
            let fields: Vec<Value> = types.iter().enumerate().map(field).collect();
            self.receive(argument, &fields)?;
        }
        for _ in 0..if launchable { SCRATCH_ARGUMENTS } else { 0 } {
            self.emit.builder.add_argument(entry, self.emit.context.llvm_pointer_type(GLOBAL));
        }
        self.copies_per_group = async_copy::copies_per_group(self, function)?;
        let results =
            function.attr("function_type").and_then(Attr::as_type).and_then(Type::as_function).unwrap_or_default().1;
        let fields = results.iter().map(|&ty| self.field_types(ty)).collect::<Result<Vec<_>>>()?.concat();
        let is_aggregate = fields.len() > 1 || results.iter().any(|ty| ty.is_tensor());
        self.blocks(function.region(0), &mut |lowering, terminator| {
            let mut values: Vec<Value> = terminator.operands().flat_map(|value| lowering.fields(value)).collect();
            if is_aggregate {
                values = vec![lowering.emit.aggregate(&values)];
            }
            lowering.emit.builder.create(OpSpec::named("llvm.return").operands(&values));
            Ok(())
        })?;
        Ok(if is_aggregate { Some(self.emit.context.llvm_struct_type(&fields)) } else { fields.first().copied() })
    }

    /// A tensor crosses a function's boundary as its registers, and a view as a pointer and, if it is part of a buffer,
    /// its origin.
    pub(super) fn field_types(&self, ty: Type) -> Result<Vec<Type>> {
        let context = self.emit.context;
        if ty.as_memdesc().is_some() {
            let origin = (origin_bits(ty)? != 0).then(|| context.int_type(32));
            return Ok([context.llvm_pointer_type(SHARED)].into_iter().chain(origin).collect());
        }
        Ok(vec![self.emit.register_type(ty); register_count(ty)?])
    }

    pub(super) fn fields(&mut self, value: Value) -> Vec<Value> {
        if let Share::View(view) = self.shares[&value] {
            let origin = origin_bits(value.ty()).is_ok_and(|bits| bits != 0).then(|| self.emit.integer(view.origin));
            return [self.emit.address(view.base)].into_iter().chain(origin).collect();
        }
        let ty = self.type_of(value);
        self.registers(value).iter().map(|&register| self.emit.scalar(register, ty)).collect()
    }

    /// Defines `value` from what `fields` made of it, which may have passed through a block's arguments.
    pub(super) fn receive(&mut self, value: Value, fields: &[Value]) -> Result<()> {
        let symbol = |emit: &mut Emitter, field: Value, divisor: u64| {
            let facts = emit.unknown(field.ty(), value.ty().is_tensor()).multiple_of(divisor);
            emit.symbol(Register::Value(field), field.ty(), facts)
        };
        if value.ty().as_memdesc().is_some() {
            let base = symbol(&mut self.emit, fields[0], 1);
            let origin =
                fields.get(1).map_or(self.emit.exprs.constant(32, 0), |&field| symbol(&mut self.emit, field, 1));
            let origin =
                self.emit.exprs.with_constant(dotile_expr::BinaryOp::And, origin, origin_bits(value.ty())?.into());
            self.shares.insert(value, Share::View(View { base, origin }));
        } else if value.ty().scalar().is_some_and(|scalar| scalar.is_float()) {
            self.define(value, fields.iter().map(|&field| Register::Value(field)));
        } else {
            let divisor = self.alignment.divisibility(value).clamp(1, 1 << 30);
            let symbols: Vec<_> = fields.iter().map(|&field| symbol(&mut self.emit, field, divisor)).collect();
            self.define_exprs(value, symbols);
        }
        Ok(())
    }
}
