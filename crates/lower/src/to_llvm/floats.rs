//! Float arithmetic and casts.

use super::{Lowering, register_count};
use crate::emit::{Emitter, Register};
use dotile_ir::{Attr, Error, Kind, Op, Result, Type, Value};
use dotile_target::Scalar;
use rustc_hash::FxHashMap;

/// The bits of the 8-bit float of type `ty` that equals `number`.
pub(super) fn fp8_bits(number: f64, ty: Type) -> Option<i64> {
    let value_of = |bits: i64| ty.context().parse_attr(&format!("{bits:#x} : {ty}")).as_float();
    (0..256).find(|&bits| {
        value_of(bits).is_some_and(|value| value.to_bits() == number.to_bits() || value.is_nan() && number.is_nan())
    })
}

/// The op of the LLVM dialect that means the same, and that every target has for every float type.
fn counterpart(kind: Kind) -> Option<&'static str> {
    Some(match kind {
        Kind::AddF => "llvm.fadd",
        Kind::SubF => "llvm.fsub",
        Kind::MulF => "llvm.fmul",
        Kind::DivF | Kind::PreciseDivF => "llvm.fdiv",
        Kind::NegF => "llvm.fneg",
        Kind::Fma => "llvm.intr.fma",
        Kind::MinNumF => "llvm.intr.minnum",
        Kind::MaxNumF => "llvm.intr.maxnum",
        Kind::AbsF => "llvm.intr.fabs",
        Kind::ExtF => "llvm.fpext",
        Kind::TruncF => "llvm.fptrunc",
        Kind::SIToFP => "llvm.sitofp",
        Kind::UIToFP => "llvm.uitofp",
        Kind::FPToSI => "llvm.fptosi",
        Kind::FPToUI => "llvm.fptoui",
        _ => return None,
    })
}

impl Lowering<'_> {
    pub(super) fn float_op(&mut self, op: Op) -> Result<()> {
        let (kind, result) = (op.kind(), op.result(0));
        register_count(result.ty())?;
        let operands: Vec<Value> = op.operands().collect();
        if matches!(kind, Kind::Bitcast | Kind::ArithBitcast) {
            return self.bitcast(operands[0], result);
        }
        if op.operands().chain(op.results()).any(|value| value.ty().scalar().is_some_and(Scalar::is_fp8)) {
            return Err(Error::unsupported("works on an 8-bit float; convert it with tt.fp_to_fp first"));
        }
        if kind == Kind::CmpF {
            let predicate = op.attr("predicate").and_then(Attr::as_int).unwrap_or(0);
            self.map(result, &operands, 1, |emit, values, _| {
                emit.compare("llvm.fcmp", predicate, values[0], values[1])
            });
            return Ok(());
        }
        let name = counterpart(kind).ok_or_else(|| Error::unsupported("is not an op that Dotile lowers"))?;
        let packs = result.ty().scalar().is_some_and(|scalar| match kind {
            Kind::AddF | Kind::SubF | Kind::MulF | Kind::Fma => self.emit.info.target.has_packed_fma(scalar),
            Kind::TruncF => scalar.bits() == 16,
            _ => false,
        });
        self.map(result, &operands, if packs { 2 } else { 1 }, |emit, values, ty| emit.op(name, values, ty));
        Ok(())
    }

    /// Defines `result` element by element, `width` at a time. `each` gets the operands and the result's type, as
    /// scalars or vectors. Elements whose operands are the same registers are computed once.
    pub(super) fn map(
        &mut self,
        result: Value,
        operands: &[Value],
        width: usize,
        mut each: impl FnMut(&mut Emitter, &[Value], Type) -> Value,
    ) {
        let shares: Vec<_> = operands.iter().map(|&operand| (self.registers(operand), self.type_of(operand))).collect();
        let (mut numbers, mut distinct) = (FxHashMap::default(), vec![]);
        let number = |register: usize| {
            let key: Vec<Register> = shares.iter().map(|(registers, _)| registers[register]).collect();
            *numbers.entry(key).or_insert_with(|| {
                distinct.push(register);
                distinct.len() - 1
            })
        };
        let places: Vec<usize> = (0..shares[0].0.len()).map(number).collect();
        let (ty, mut computed) = (self.type_of(result), vec![]);
        for chunk in distinct.chunks(width) {
            let operand = |(registers, ty): &(std::rc::Rc<[Register]>, Type)| {
                self.emit.vector(&chunk.iter().map(|&register| registers[register]).collect::<Vec<_>>(), *ty)
            };
            let values: Vec<Value> = shares.iter().map(operand).collect();
            let value = each(&mut self.emit, &values, ty.vector(chunk.len()));
            computed.extend(self.emit.unpacked(value, ty, chunk.len()));
        }
        self.define(result, places.into_iter().map(|place| computed[place]));
    }

    fn bitcast(&mut self, source: Value, result: Value) -> Result<()> {
        let (sources, from, to) = (self.registers(source), self.type_of(source), self.type_of(result));
        let cast = |&register: &Register| match register {
            Register::Lane(..) => register,
            _ if from == to => register,
            _ => Register::Value(self.emit.packed(&[register], from, to)),
        };
        let registers: Vec<Register> = sources.iter().map(cast).collect();
        self.define(result, registers);
        Ok(())
    }
}
