//! `--lower-to-llvm`: everything but dots.
//!
//! Each function is walked once, in program order, with a map from its values to one thread's share of them.

mod async_copy;
mod atomics;
mod carried;
mod collective;
mod control;
mod convert;
mod floats;
mod function;
mod global;
mod integers;
mod shapes;
mod shared;
mod strays;
mod synchronize;

pub(crate) use async_copy::{copied_type, direct_plan};
pub use function::{Kernel, is_kernel};

use crate::analysis::{Alignment, LdsPlan};
use crate::emit::{Emitter, Register};
use crate::global_plan::Atomic;
use dotile_analysis::tensor_registers;
use dotile_expr::Expr;
use dotile_ir::{Block, Error, Kind, ModuleInfo, Op, PassInfo, PassOption, PassOptions, Result, Type, Value};
use dotile_layout::Encoding;
use floats::BeyondOrNan;
use rustc_hash::FxHashMap;
use std::rc::Rc;

pub static LOWER_TO_LLVM: PassInfo = PassInfo {
    name: "lower-to-llvm",
    summary: "Allocates shared memory, places barriers, and lowers all but dots to the LLVM dialect",
    options: &[PassOption::TARGET],
    run: |module, options| lower_to_llvm(module, options).map(drop),
};

/// Replaces each `tt.func` of the module, and describes those that are kernels.
pub fn lower_to_llvm(module: Op, options: &PassOptions) -> Result<Vec<Kernel>> {
    if module.kind() != Kind::Module {
        return Err(Error::unsupported("cannot be lowered alone; run lower-to-llvm on the module").at(module));
    }
    let mut kernels = vec![];
    for inner in module.walk().into_iter().filter(|op| op.kind() == Kind::Module).collect::<Vec<_>>() {
        if inner.body(0).ops().any(|op| op.kind() == Kind::Func) {
            dotile_transforms::inline_calls(inner)?;
            kernels.extend(function::lower_functions(inner, ModuleInfo::of(inner, options)?)?);
        }
    }
    Ok(kernels)
}

/// One thread's share of a value.
#[derive(Clone)]
enum Share {
    /// Of a tensor or vector; one for a scalar; none for a token.
    Registers(Rc<[Register]>),
    View(View),
}

/// A view of shared memory. An element's offset is XORed with `origin`, padded, and added to `base`.
#[derive(Clone, Copy)]
struct View {
    /// The byte address of the whole buffer.
    base: Expr,
    origin: Expr,
}

struct Lowering<'a> {
    emit: Emitter,
    alignment: &'a Alignment,
    lds: &'a LdsPlan,
    shares: FxHashMap<Value, Share>,
    /// The fewest direct copy instructions in any group that the function commits.
    copies_per_group: u32,
    /// How many `rocdl.sched.barrier`s each block has had so far.
    pins: FxHashMap<Option<Block>, usize>,
    unmended: Vec<strays::Unmended>,
}

impl Lowering<'_> {
    /// Lowers all but the terminator.
    fn body(&mut self, block: Block) -> Result<()> {
        let terminator = block.terminator();
        for op in block.ops().take_while(|&op| Some(op) != terminator) {
            self.mend_before(op)?;
            self.emit.builder.loc = op.loc();
            self.emit.steps_in_block = (self.emit.info.target.is_amd() && fills_the_registers(op)).then_some(0);
            self.op(op).map_err(|error| error.at(op))?;
        }
        self.emit.steps_in_block = None;
        self.mend()?;
        self.emit.builder.loc = terminator.map_or(self.emit.builder.loc, Op::loc);
        Ok(())
    }

    fn op(&mut self, op: Op) -> Result<()> {
        use Kind::*;
        match op.kind() {
            Constant | Poison => self.constant(op),
            MakeRange => self.make_range(op),
            Splat | Unsplat | Broadcast | ExpandDims | Trans | Reshape | InThreadTranspose | ExtractSlice => {
                self.rearrange(op)
            }
            Split | Join | Cat | Concat => self.regroup(op),
            Unpack | Pack => self.open_or_close(op),
            ProgramId | NumPrograms | WorkItemId | WarpId => self.grid_query(op),
            OrI if let Some(test) = BeyondOrNan::of(op) => self.beyond_or_nan(op, &test),
            Select if let Some(test) = BeyondOrNan::choosing(op, self.emit.info.target, self.alignment.ranges()) => {
                self.extreme(op, &test)
            }
            Select => self.select(op),
            For => self.for_loop(op),
            If => self.if_else(op),
            While => self.while_loop(op),
            ExecuteRegion => self.execute_region(op),
            Load | BufferLoad => self.load(op),
            Store | BufferStore => self.store(op),
            AtomicRmw | AtomicCas | AtomicLoad | AtomicStore | BufferAtomicRmw | BufferAtomicCas => {
                self.atomic(op, &Atomic::new(op))
            }
            Reduce => self.reduce(op),
            Scan => self.scan(op),
            Gather => self.gather(op),
            Histogram => self.histogram(op),
            LocalAlloc => self.local_alloc(op),
            LocalLoad => self.local_load(op),
            LocalStore => self.write_view(op.operand(0), op.operand(1)),
            // The last two are hints for a scheduler that sees other instructions than ours.
            LocalDealloc | Assume | SchedGroupBarrier | IglpOpt => Ok(()),
            kind if kind.is_memdesc_view() => self.view_of_view(op),
            ConvertLayout => self.convert_layout(op),
            AsyncCopy | BufferLoadToLocal => self.async_copy(op),
            AsyncCommit | AsyncWait | AsyncCountWait => self.async_group(op),
            Barrier | GpuBarrier | SBarrier | CondBarrier | SetPrio | SchedBarrier | Assert => self.synchronize(op),
            InlineAsm | GridWait | LaunchDependents => self.dependent_launch(op),
            Dot | DotScaled => {
                Err(Error::unsupported("is still a dot; run --lower-dot-to-mfma and --lower-dot-to-fma first"))
            }
            kind if integers::is_integer_op(kind) => self.integer_op(op),
            kind if kind.is_elementwise() || op.name().starts_with("math.") => self.float_op(op),
            _ if op.name().starts_with("llvm.") && op.region_count() == 0 => self.pass_through(op),
            _ => Err(Error::unsupported("is not an op that Dotile lowers")),
        }
    }

    fn registers(&self, value: Value) -> Rc<[Register]> {
        match &self.shares[&value] {
            Share::Registers(registers) => Rc::clone(registers),
            Share::View(_) => unreachable!("the verifier tells tensors from views"),
        }
    }

    fn view(&self, value: Value) -> View {
        match self.shares[&value] {
            Share::View(view) => view,
            Share::Registers(_) => unreachable!("the verifier tells tensors from views"),
        }
    }

    /// The registers of an integer, boolean or pointer value.
    fn exprs(&mut self, value: Value) -> Vec<Expr> {
        let ty = self.type_of(value);
        self.registers(value).iter().map(|&register| self.emit.expr(register, ty)).collect()
    }

    /// A scalar, or the first register of a tensor.
    fn expr(&mut self, value: Value) -> Expr {
        self.emit.expr(self.registers(value)[0], self.type_of(value))
    }

    /// The LLVM type of the value's registers.
    fn type_of(&self, value: Value) -> Type {
        self.emit.register_type(value.ty())
    }

    fn define(&mut self, value: Value, registers: impl IntoIterator<Item = Register>) {
        self.shares.insert(value, Share::Registers(registers.into_iter().collect()));
    }

    fn define_exprs(&mut self, value: Value, exprs: impl IntoIterator<Item = Expr>) {
        self.define(value, exprs.into_iter().map(Register::Integer));
    }

    /// An op of the LLVM dialect, such as a dot pass leaves, on scalars and vectors.
    fn pass_through(&mut self, op: Op) -> Result<()> {
        let is_plain = |value: Value| !value.ty().is_tensor() && value.ty().element().as_scalar().is_some();
        if !op.operands().chain(op.results()).all(is_plain) {
            return Err(Error::unsupported("takes or returns something other than numbers and vectors of them"));
        }
        let results: Vec<Value> = if op.name() == "llvm.bitcast" {
            let source = op.operand(0);
            vec![self.emit.packed(&self.registers(source), self.type_of(source), op.result(0).ty())]
        } else {
            let operands: Vec<Value> =
                op.operands().map(|v| self.emit.vector(&self.registers(v), self.type_of(v))).collect();
            let copy = self.emit.builder.copy(op);
            self.emit.builder.set_operands(copy, &operands);
            copy.results().collect()
        };
        for (old, new) in op.results().zip(results) {
            let registers = self.emit.unpacked(new, self.type_of(old), register_count(old.ty())?);
            self.define(old, registers);
        }
        Ok(())
    }
}

/// Whether `op` computes more data than AMD's vector registers hold beside anything else. LLVM's time to allocate
/// those is cubic in their number if they all lie in one basic block.
fn fills_the_registers(op: Op) -> bool {
    const NEARLY_ALL: u32 = 192;
    let is_data = |ty: Type| {
        ty.scalar().is_some_and(|scalar| scalar.is_float())
            && matches!(ty.encoding().as_deref(), Some(Encoding::Blocked(_)))
    };
    (op.kind().is_elementwise() || matches!(op.kind(), Kind::Load | Kind::BufferLoad))
        && op.results().map(Value::ty).any(|ty| tensor_registers(ty) >= NEARLY_ALL && is_data(ty))
}

/// How many registers a thread's share of this type has.
fn register_count(ty: Type) -> Result<usize> {
    let element = ty.element();
    if ty.is_token() {
        Ok(0)
    } else if element.as_scalar().is_none()
        && !element.is_index()
        && element.as_pointer().is_none_or(|(_, space)| !matches!(space, 1 | 4))
    {
        Err(Error::unsupported(format!("has the type {element}, which Dotile does not lower")))
    } else if ty.is_tensor() {
        Ok(ty.layout()?.registers())
    } else {
        Ok(ty.vector_length().unwrap_or(1))
    }
}
