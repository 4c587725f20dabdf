//! Turns a kernel's LLVM IR into bytecode, for one launch.
//!
//! An LLVM value becomes a list of [`Operand`]s, so that moving elements between vectors costs nothing at run time.
//! The meaning of an operation is written once, as a closure that is either folded here or run by the machine.

mod amdgcn;
mod block_order;
mod builder;
mod calls;
mod control;
mod floating;
mod globals;
mod integer;
mod intrinsics;
mod kernel;
mod locations;
mod memory;
mod mfma;
mod nvvm;
mod ptx;
mod registers;
mod types;
mod vectors;

use rustc_hash::FxHashMap;

use crate::bytecode::{Code, Op, Variable, low_bits};
use crate::gpu::Gpu;
use crate::llvm::{Module, Opcode, TypeKind, Value};
use crate::{Argument, Error, Program, newer_syntax};
use builder::{Builder, Operand, Operands};
use locations::Locations;

type Result<T> = std::result::Result<T, Error>;

/// LLVM's verifier recurses along chains of metadata and of named types.
const STACK_BYTES: usize = 256 << 20;

pub fn decode(program: &Program, gpu: Gpu, grid: [u32; 3], arguments: &[Argument], buffers: usize) -> Result<Code> {
    let work = || {
        let module = Module::parse(&newer_syntax::respell(&program.llvm_ir), &program.name)?;
        Decoder::new(&module, program, gpu, grid, buffers).kernel(arguments)
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let thread = thread.map_err(|error| Error::Limit(format!("cannot start a thread: {error}")))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

struct Decoder<'m> {
    module: &'m Module,
    program: &'m Program,
    gpu: Gpu,
    grid: [u32; 3],
    code: Builder,
    locations: Locations<'m>,
    /// Constants, and the values of the functions being inlined.
    values: FxHashMap<Value<'m>, Operands>,
    call_stack: Vec<Value<'m>>,
    matrix_instructions: mfma::Cache,
    buffers: usize,
    variables: Vec<Variable>,
    /// Whether AMD's FP16_OVFL mode is on, in which f16 and fp8 results that overflow take the largest value.
    saturates: bool,
    private_bytes: u64,
    lds_granule: u64,
    /// The granule of accesses through generic pointers, which counts only if one may point into LDS.
    generic_granule: u64,
    has_generic_lds_pointer: bool,
}

impl<'m> Decoder<'m> {
    fn new(module: &'m Module, program: &'m Program, gpu: Gpu, grid: [u32; 3], buffers: usize) -> Self {
        Decoder {
            module,
            program,
            gpu,
            grid,
            code: Builder::default(),
            locations: Locations::new(program),
            values: FxHashMap::default(),
            call_stack: Vec::new(),
            matrix_instructions: mfma::Cache::default(),
            buffers,
            variables: Vec::new(),
            saturates: false,
            private_bytes: 0,
            lds_granule: 16,
            generic_granule: 16,
            has_generic_lds_pointer: false,
        }
    }

    fn kernel(mut self, arguments: &[Argument]) -> Result<Code> {
        let (kernel, arguments, dynamic_lds_offset) = self.prepare(arguments).map_err(|e| e.at(&self.program.name))?;
        if let Err(error) = self.inline(kernel, arguments, &[]) {
            return Err(error.at(self.locations.describe(self.code.location)));
        }
        self.code.effect(Op::Exit, &[]);
        let allocation = registers::allocate(&self.code).map_err(|error| error.at(&self.program.name))?;
        let generic_granule = if self.has_generic_lds_pointer { self.generic_granule } else { u64::MAX };
        Ok(Code {
            instructions: self.code.instructions,
            operands: allocation.operands,
            constants: allocation.constants,
            registers: allocation.registers,
            locations: self.locations.into_list(),
            variables: self.variables,
            lds_bytes: dynamic_lds_offset + self.program.shared as usize,
            dynamic_lds_offset,
            lds_granule: self.lds_granule.min(generic_granule) as usize,
            private_bytes: self.private_bytes as usize,
        })
    }

    fn prepare(&mut self, arguments: &[Argument]) -> Result<(Value<'m>, Vec<Operands>, usize)> {
        let kernel = self.find_kernel()?;
        self.check_threads(kernel)?;
        Ok((kernel, self.bind_arguments(kernel, arguments)?, self.place_globals()?))
    }

    fn value(&mut self, value: Value<'m>) -> Result<Operands> {
        if let Some(known) = self.values.get(&value) {
            return Ok(known.clone());
        }
        let operands = self.constant(value)?;
        self.define(value, operands.clone())?;
        Ok(operands)
    }

    fn define(&mut self, value: Value<'m>, operands: Operands) -> Result<()> {
        self.code.charge(operands.len() + 1)?;
        self.values.insert(value, operands);
        Ok(())
    }

    fn constant(&mut self, constant: Value<'m>) -> Result<Operands> {
        let ty = constant.ty();
        let widths = self.widths(ty)?;
        let refusal = || Error::Unsupported(format!("the constant `{}`", constant.print()));
        if constant.is_undefined() {
            return Ok(widths.into_iter().map(undefined).collect());
        }
        if constant.is_zero() {
            return Ok(vec![Operand::Constant(0); widths.len()]);
        }
        if constant.opcode().is_some() {
            return self.operation(constant);
        }
        if ty.is_aggregate() || ty.kind() == TypeKind::LLVMVectorTypeKind {
            let members = (0..ty.length()).map(|i| self.value(constant.member(i).ok_or_else(refusal)?));
            return Ok(members.collect::<Result<Vec<_>>>()?.concat());
        }
        let limbs = constant.limbs(widths.iter().sum()).ok_or_else(refusal)?;
        Ok(limbs.into_iter().zip(widths).map(|(limb, bits)| Operand::Constant(limb & low_bits(bits))).collect())
    }

    /// Any instruction but a phi or a terminator, or a constant expression.
    fn operation(&mut self, op: Value<'m>) -> Result<Operands> {
        use Opcode::*;
        let refusal = || Error::Unsupported(format!("the instruction `{}`", op.print()));
        let opcode = op.opcode().ok_or_else(refusal)?;
        if opcode == LLVMCall {
            return self.call(op);
        }
        let sources = op.operands();
        let inputs = sources.iter().map(|&source| self.value(source)).collect::<Result<Vec<_>>>()?;
        if let Some(name) = binary_name(opcode) {
            return self.binary(name, self.shape(op.ty())?.scalar, &inputs[0], &inputs[1])?.ok_or_else(refusal);
        }
        match opcode {
            LLVMFNeg => Ok(self.negate(self.format(op.ty())?, &inputs[0])),
            LLVMICmp => self.compare_integers(op.int_predicate(), self.bits(sources[0].ty())?, &inputs[0], &inputs[1]),
            LLVMFCmp => Ok(self.compare_floats(op.float_predicate(), self.format(sources[0].ty())?, &inputs)),
            LLVMTrunc | LLVMZExt | LLVMSExt | LLVMPtrToInt | LLVMPtrToAddr | LLVMIntToPtr => {
                Ok(self.resize(&inputs[0], self.bits(sources[0].ty())?, self.bits(op.ty())?, opcode == LLVMSExt))
            }
            LLVMFPTrunc | LLVMFPExt => {
                Ok(self.convert_floats(&inputs[0], self.format(sources[0].ty())?, self.format(op.ty())?))
            }
            LLVMFPToSI | LLVMFPToUI => self.floats_to_integers(
                &inputs[0],
                self.format(sources[0].ty())?,
                self.bits(op.ty())?,
                opcode == LLVMFPToSI,
            ),
            LLVMSIToFP | LLVMUIToFP => self.integers_to_floats(
                &inputs[0],
                self.bits(sources[0].ty())?,
                self.format(op.ty())?,
                opcode == LLVMSIToFP,
            ),
            LLVMBitCast => Ok(self.repack(&inputs[0], &self.widths(sources[0].ty())?, &self.widths(op.ty())?)),
            LLVMAddrSpaceCast => self.cast_address_space(&inputs[0], sources[0].ty(), op.ty()),
            LLVMFreeze => Ok(inputs[0].clone()),
            LLVMSelect => Ok(self.select(&inputs[0], &inputs[1], &inputs[2])),
            LLVMExtractElement => self.extract_element(op.ty(), &inputs[0], inputs[1][0]),
            LLVMInsertElement => Ok(self.insert_element(&inputs[0], &inputs[1], inputs[2][0])),
            LLVMShuffleVector => self.shuffle_vector(op, &inputs.concat()),
            LLVMExtractValue => Ok(inputs[0][self.member_range(sources[0].ty(), &op.member_path())?].to_vec()),
            LLVMInsertValue => {
                let mut aggregate = inputs[0].clone();
                aggregate[self.member_range(op.ty(), &op.member_path())?].copy_from_slice(&inputs[1]);
                Ok(aggregate)
            }
            LLVMGetElementPtr => self.element_pointer(op, &sources, &inputs),
            LLVMAlloca => self.alloca(op, inputs[0][0]),
            LLVMLoad | LLVMStore | LLVMAtomicRMW | LLVMAtomicCmpXchg => self.memory_instruction(op, &sources, &inputs),
            LLVMFence if self.module.reaches_workgroup(op) => Ok(self.code.effect(Op::Fence, &[])),
            LLVMFence => Ok(Vec::new()),
            _ => Err(refusal()),
        }
    }

    /// An elementwise operation of two operands, if there is one with this name for this type.
    fn binary(&mut self, name: &str, scalar: types::Scalar, a: &[Operand], b: &[Operand]) -> Result<Option<Operands>> {
        match scalar {
            types::Scalar::Float(format) => Ok(self.float_binary(name, format, a, b)),
            _ => self.integer_binary(name, scalar.bits(), a, b),
        }
    }
}

/// Stands for `undef` and `poison`. All ones is a NaN in every float type, so that a use shows in the result.
fn undefined(bits: u32) -> Operand {
    Operand::Constant(low_bits(bits))
}

fn binary_name(opcode: Opcode) -> Option<&'static str> {
    use Opcode::*;
    Some(match opcode {
        LLVMAdd => "add",
        LLVMSub => "sub",
        LLVMMul => "mul",
        LLVMUDiv => "udiv",
        LLVMSDiv => "sdiv",
        LLVMURem => "urem",
        LLVMSRem => "srem",
        LLVMShl => "shl",
        LLVMLShr => "lshr",
        LLVMAShr => "ashr",
        LLVMAnd => "and",
        LLVMOr => "or",
        LLVMXor => "xor",
        LLVMFAdd => "fadd",
        LLVMFSub => "fsub",
        LLVMFMul => "fmul",
        LLVMFDiv => "fdiv",
        LLVMFRem => "frem",
        _ => return None,
    })
}
