//! Blocked dots to multiply-adds.
//!
//! A thread holds all of K for the rows of A and the columns of B that meet its results, so threads exchange nothing.
//! k is the outermost loop: neighbouring instructions are independent, and an operand register dies after its step.

use super::registers::{self, Pieces};
use dotile_ir::prelude::*;
use dotile_ir::{Builder, CheckedDot, DotPath, DotTensor, Error, ModuleInfo, Op, PassInfo, PassOption, PassOptions};
use dotile_ir::{Result, Value};
use dotile_layout::Element;
use dotile_layout::Register;
use dotile_target::{Scalar, Target};

pub static LOWER_DOT_TO_FMA: PassInfo = PassInfo {
    name: "lower-dot-to-fma",
    summary: "Turn dots with a blocked result into multiply-adds on each thread's registers",
    options: &[PassOption::TARGET],
    run,
};

/// Every product is an instruction, and LLVM takes minutes over more of them than this.
const MAX_PRODUCTS_PER_THREAD: u64 = CheckedDot::MOST_FMA_PRODUCTS;

fn run(root: Op, options: &PassOptions) -> Result<()> {
    ModuleInfo::record_target(root, options)?;
    let mut dots = vec![];
    let mut products = 0;
    for op in root.walk().into_iter().filter(|&op| op.kind().is_dot()) {
        let dot = CheckedDot::new(op)?;
        if matches!(dot.path, DotPath::Fma(_)) {
            products += dot.c.layout.registers() as u64 * u64::from(dot.k);
            if products > MAX_PRODUCTS_PER_THREAD {
                let message = format!(
                    "brings a thread to {products} unrolled multiply-adds, over the limit of \
                     {MAX_PRODUCTS_PER_THREAD}; use a smaller tile or more warps"
                );
                return Err(Error::limit(message).at(op));
            }
            dots.push(op);
        }
    }
    for op in dots {
        // Lowering one dot replaces an operand of the next, so each is read afresh.
        let target = ModuleInfo::settled(op, options)?.target;
        lower(&CheckedDot::new(op)?.cast_to_fma_types(target)?, target)?;
    }
    Ok(())
}

fn lower(dot: &CheckedDot, target: Target) -> Result<()> {
    let builder = &mut Builder::before(dot.op);
    let rank = dot.rank();
    let (mut a, mut b) = (FmaOperand::new(dot, &dot.a, rank - 1)?, FmaOperand::new(dot, &dot.b, rank - 2)?);
    let packed = dot.view().packed_dot(target);
    let mut results: Vec<Register> = Register::all(dot.c.layout.registers()).collect();
    let width = if packed.is_none() && target.has_packed_fma(dot.c.scalar) { results.len().min(2) } else { 1 };
    if width == 1 && target.tuning.register_bank_conflicts {
        results = serpentine(results, &a.of_result, &b.of_result);
    }
    let mut c = Pieces::new(dot.c.value);
    let mut sums: Vec<Value> = results.chunks(width).map(|group| c.get(builder, group)).collect();

    let step = packed.map_or(1, |packed| packed.step as usize);
    // The dot instructions take bytes as one word.
    let element = if packed.is_some() && dot.a.scalar == Scalar::I8 { None } else { Some(dot.a.value.ty().element()) };
    let piece = element.map_or(builder.context().int_type(32), |element| element.vector(width * step));
    let packed = packed.map(|packed| (packed.intrinsic, registers::integer(builder, 1, 0)));
    for k in (0..dot.k as usize).step_by(step) {
        for (sum, group) in sums.iter_mut().zip(results.chunks(width)) {
            let [x, y] = [&mut a, &mut b].map(|operand| {
                let registers = operand.registers(group, k..k + step);
                operand.pieces.get_as(builder, &registers, piece)
            });
            let ty = sum.ty();
            *sum = match packed {
                Some((name, no_clamp)) => registers::call_intrinsic(builder, name, &[x, y, *sum, no_clamp], ty),
                None if dot.c.scalar.is_float() => registers::llvm(builder, "llvm.intr.fma", &[x, y, *sum], ty),
                None => {
                    let product = registers::llvm(builder, "llvm.mul", &[x, y], ty);
                    registers::llvm(builder, "llvm.add", &[product, *sum], ty)
                }
            };
        }
    }
    let result = registers::pack(builder, &sums, &results, dot.c.value.ty());
    builder.replace(dot.op, &[result]);
    Ok(())
}

/// Row by row, every other one backwards, so that each product shares an operand with the one before. The GPU then
/// takes that operand from a cache, and three operands do not compete for two banks of registers.
fn serpentine(mut results: Vec<Register>, rows: &[Register], columns: &[Register]) -> Vec<Register> {
    results.sort_by_key(|&result| (rows[result], columns[result]));
    results.chunk_by_mut(|&x, &y| rows[x] == rows[y]).skip(1).step_by(2).for_each(<[_]>::reverse);
    results
}

/// A or B. Layouts are linear, so the register for a result and a k is the XOR of one for each.
struct FmaOperand {
    pieces: Pieces,
    of_result: Vec<Register>,
    of_k: Vec<Register>,
}

impl FmaOperand {
    fn new(dot: &CheckedDot, tensor: &DotTensor, k_dim: usize) -> Result<Self> {
        let (layout, result) = (&tensor.layout, &dot.c.layout);
        let at_first_k = |element: Element| {
            let mut coordinates = result.shape.coordinates(element);
            coordinates[k_dim] = 0;
            layout.shape.element(&coordinates)
        };
        let of_result = layout.registers_holding(result.register_elements().into_iter().map(at_first_k));
        let of_k = layout.registers_holding((0..dot.k).map(|k| layout.shape.along(k_dim, k)));
        let (of_result, of_k) = of_result
            .zip(of_k)
            .ok_or_else(|| Error::invalid("has an operand that a thread does not hold all of K of").at(dot.op))?;
        Ok(Self { pieces: Pieces::new(tensor.value), of_result, of_k })
    }

    fn registers(&self, results: &[Register], ks: std::ops::Range<usize>) -> Vec<Register> {
        let of_k = &self.of_k[ks];
        results.iter().flat_map(|&result| of_k.iter().map(move |&k| self.of_result[result] ^ k)).collect()
    }
}
