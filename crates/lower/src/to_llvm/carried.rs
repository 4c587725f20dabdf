//! How values cross from one block to another, as its arguments.

use super::{Lowering, Share, register_count};
use crate::emit::{Emitter, Register};
use dotile_expr::Expr;
use dotile_ir::{Kind, Result, Type, Value, ops};
use dotile_layout::Encoding;

/// The form in which one value is passed.
pub(super) enum Carried {
    /// Nothing is passed: it is the same every time.
    Unchanged(Share),
    /// A tensor of integers or pointers that all advance alike: each register is its `rest` plus the one value passed.
    Advancing { rest: Vec<Expr>, ty: Type },
    /// Vectors of this many registers each.
    Vectors(usize),
    /// As across a function's boundary.
    Fields,
}

impl Lowering<'_> {
    /// The form for any value of this type. Vectors keep an MFMA's operands in the registers where it wants them.
    pub(super) fn carried(&self, ty: Type) -> Result<Carried> {
        let Some(scalar) = ty.scalar().filter(|scalar| ty.is_tensor() && scalar.bits() > 1) else {
            return Ok(Carried::Fields);
        };
        let per_word = (4 / scalar.bytes() as usize).max(1);
        let length = match ty.encoding().as_deref() {
            Some(Encoding::Mfma(mfma)) => (mfma.instr_shape[0] * mfma.instr_shape[1] / 64) as usize,
            Some(Encoding::DotOperand(operand)) if operand.k_width > 0 => {
                (operand.k_width as usize).clamp(per_word, 4 * per_word)
            }
            _ if scalar.is_float() && self.emit.info.target.has_packed_fma(scalar) => 2,
            _ => per_word,
        };
        let length = length.min(register_count(ty)?);
        Ok(if length == 1 { Carried::Fields } else { Carried::Vectors(length) })
    }

    /// The form for a loop's `argument`, which starts as `init` and is then `next`.
    pub(super) fn carried_by_loop(&mut self, argument: Value, init: Value, next: Value) -> Result<Carried> {
        let ty = argument.ty();
        if next == argument || ty.as_memdesc().is_some() && only_buffer(init) == only_buffer(next) {
            return Ok(Carried::Unchanged(self.shares[&init].clone()));
        }
        if !ty.is_tensor() || !advances_alike(argument, next) {
            return self.carried(ty);
        }
        let starts = self.exprs(init);
        let (uniform, _) = self.emit.exprs.partition(starts[0], |_, variance| !variance.per_thread);
        let ty = if self.emit.base_of(uniform).is_some() {
            self.type_of(init)
        } else {
            ty.context().int_type(self.emit.exprs.bits(uniform))
        };
        Ok(Carried::Advancing { rest: starts.iter().map(|&start| self.emit.exprs.sub(start, uniform)).collect(), ty })
    }

    /// The types of the block arguments for `values`.
    pub(super) fn argument_types(&self, forms: &[Carried], values: &[Value]) -> Result<Vec<Type>> {
        let types = forms.iter().zip(values).map(|(form, value)| self.form_types(form, value.ty()));
        Ok(types.collect::<Result<Vec<_>>>()?.concat())
    }

    /// The operands of a branch that passes `values`.
    pub(super) fn send(&mut self, forms: &[Carried], values: &[Value]) -> Vec<Value> {
        let send = |(form, &value): (&Carried, &Value)| match form {
            Carried::Unchanged(_) => vec![],
            Carried::Advancing { rest, ty } => {
                let first = self.expr(value);
                let advanced = self.emit.exprs.sub(first, rest[0]);
                vec![self.emit.scalar(Register::Integer(advanced), *ty)]
            }
            &Carried::Vectors(length) => {
                let ty = self.type_of(value);
                let carrier = self.emit.carrier(ty, length);
                self.registers(value).chunks(length).map(|chunk| self.emit.packed(chunk, ty, carrier)).collect()
            }
            Carried::Fields => self.fields(value),
        };
        forms.iter().zip(values).flat_map(send).collect()
    }

    /// Defines `values` from a block's `arguments`.
    pub(super) fn arrive(&mut self, forms: &[Carried], values: &[Value], mut arguments: &[Value]) -> Result<()> {
        for (form, &value) in forms.iter().zip(values) {
            let own;
            (own, arguments) = arguments.split_at(self.form_types(form, value.ty())?.len());
            match form {
                Carried::Unchanged(share) => _ = self.shares.insert(value, share.clone()),
                Carried::Advancing { rest, ty } => {
                    let advanced = self.emit.symbol(Register::Value(own[0]), *ty, self.emit.unknown(*ty, false));
                    let registers: Vec<Expr> = rest.iter().map(|&rest| self.emit.exprs.add(rest, advanced)).collect();
                    self.define_exprs(value, registers);
                }
                &Carried::Vectors(length) => {
                    let ty = self.type_of(value);
                    let unpack = |&vector: &Value| Emitter::unpacked(&mut self.emit, vector, ty, length);
                    let registers: Vec<Register> = own.iter().flat_map(unpack).collect();
                    self.define(value, registers);
                }
                Carried::Fields => self.receive(value, own)?,
            }
        }
        Ok(())
    }

    fn form_types(&self, form: &Carried, ty: Type) -> Result<Vec<Type>> {
        Ok(match *form {
            Carried::Unchanged(_) => vec![],
            Carried::Advancing { ty, .. } => vec![ty],
            Carried::Vectors(length) => {
                vec![self.emit.carrier(self.emit.register_type(ty), length); register_count(ty)? / length]
            }
            Carried::Fields => self.field_types(ty)?,
        })
    }
}

/// A ring of one buffer stands for that buffer.
fn only_buffer(view: Value) -> Value {
    ops::MemDescIndex::defining(view)
        .map(ops::MemDescIndex::src)
        .filter(|ring| ring.ty().shape()[0] == 1)
        .unwrap_or(view)
}

/// Whether `next` is `argument` plus amounts that are the same for every element.
fn advances_alike(argument: Value, mut next: Value) -> bool {
    while next != argument {
        next = match next.defining_op().map(|op| (op.kind(), op)) {
            Some((Kind::AddPtr | Kind::AddI | Kind::SubI, op)) if is_uniform(op.operand(1)) => op.operand(0),
            Some((Kind::AddI, op)) if is_uniform(op.operand(0)) => op.operand(1),
            _ => return false,
        };
    }
    true
}

/// Whether a tensor plainly has one value everywhere.
fn is_uniform(tensor: Value) -> bool {
    let mut pending = vec![tensor];
    for _ in 0..32 {
        let Some(value) = pending.pop() else { return true };
        match value.defining_op().map(|op| (op.kind(), op)) {
            Some((Kind::Splat, _)) => {}
            Some((Kind::Constant, _)) if value.constant_int().is_some() => {}
            Some((kind, op))
                if kind.is_elementwise()
                    || matches!(kind, Kind::Broadcast | Kind::ExpandDims | Kind::ConvertLayout) =>
            {
                pending.extend(op.operands().filter(|operand| operand.ty().is_tensor()));
            }
            _ => return false,
        }
    }
    false
}
