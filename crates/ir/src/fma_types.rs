//! The number types in which a blocked dot is computed.

use crate::types::ContextTypes;
use crate::types::TypeLayouts;
use crate::{Builder, CheckedDot, Error, Kind, OpSpec, Result, Value, ops};
use dotile_target::{PackedDot, Scalar, Target};

impl ops::AnyDot {
    /// The instruction that takes several k of this dot at once, if the target has one for its types.
    pub fn packed_dot(self, target: Target) -> Option<&'static PackedDot> {
        let [a, b, c] = self.scalars()?;
        let packed = target.packed_dot(a, c)?;
        (a == b && *self.a().ty().shape().last()? >= packed.step.into()).then_some(packed)
    }

    /// The type of A and B, and the type of the sum, that the target multiplies and that lose nothing.
    ///
    /// Integers wrap at the width of C, so computing at that width is exact. Floats take the narrowest format with a
    /// multiply-add that holds every value of A, B and C.
    pub fn fma_types(self, target: Target) -> Result<(Scalar, Scalar)> {
        use Scalar::{BF16, F16, F32, F64, I1};
        if let Some(packed) = self.packed_dot(target) {
            return Ok((packed.input, packed.output));
        }
        let scalars @ [a, b, c] =
            self.scalars().ok_or_else(|| Error::invalid("needs tensors of numbers").at(self.0))?;
        if scalars.iter().any(|&scalar| scalar.is_float() != c.is_float() || scalar == I1) || c.is_fp8() {
            let advice = "the types must be all floats with a result of 16 bits or more, or all integers of 8 or more";
            return Err(Error::unsupported(format!("multiplies {a} x {b} -> {c}; {advice}")).at(self.0));
        }
        let common = match () {
            () if !c.is_float() => c,
            () if scalars.contains(&F64) => F64,
            () if scalars.contains(&F32) || scalars.contains(&BF16) => F32,
            () => F16,
        };
        Ok((common, common))
    }

    fn scalars(self) -> Option<[Scalar; 3]> {
        Some([self.a().ty().scalar()?, self.b().ty().scalar()?, self.c().ty().scalar()?])
    }
}

impl CheckedDot {
    /// Replaces the dot by one of its [`fma_types`](ops::AnyDot::fma_types) between casts, unless it has them already.
    pub fn cast_to_fma_types(self, target: Target) -> Result<Self> {
        let (input, sum) = self.view().fma_types(target)?;
        if [self.a.scalar, self.b.scalar, self.c.scalar] == [input, input, sum] {
            return Ok(self);
        }
        let builder = &mut Builder::before(self.op);
        let [a, b, c] = [(&self.a, input), (&self.b, input), (&self.c, sum)]
            .map(|(operand, to)| cast(builder, operand.value, operand.scalar, to));
        let dot = ops::Dot(builder.create(ops::Dot::spec(a, b, c).result(c.ty())));
        for (name, value) in self.op.attrs().into_iter().filter(|(name, _)| name.contains('.')) {
            builder.set_attr(dot.0, &name, value);
        }
        let result = cast(builder, dot.result(), sum, self.c.scalar);
        builder.replace(self.op, &[result]);
        Self::new(dot.0)
    }
}

fn cast(builder: &mut Builder, tensor: Value, from: Scalar, to: Scalar) -> Value {
    let kind = match (to.is_float(), from.bits() < to.bits()) {
        _ if from == to => return tensor,
        _ if from.is_fp8() => Kind::FpToFp,
        (true, true) => Kind::ExtF,
        (true, false) => Kind::TruncF,
        (false, true) => Kind::ExtSI,
        (false, false) => Kind::TruncI,
    };
    let ty = tensor.ty().with_element(builder.context().scalar_type(to));
    builder.value(OpSpec::new(kind).operands(&[tensor]).result(ty))
}
