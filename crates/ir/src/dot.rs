//! A dot whose sizes, types and layouts are known to agree.

use crate::kind::OpKind;
use crate::ops::{self, InputPrecision};
use crate::types::TypeLayouts;
use crate::{Error, Op, Result, ScaledFactor, Value, require};
use dotile_layout::{Blocked, Distributed, Encoding, Mfma, NvidiaMma, Wmma};
use dotile_target::{MatrixFamily, MatrixInstruction, MatrixUnit, Scalar, Target};
use std::rc::Rc;

/// An operand's value, type and layout, kept together so that none can be swapped without the others.
#[derive(Clone, Debug)]
pub struct DotTensor {
    pub value: Value,
    pub scalar: Scalar,
    pub layout: Rc<Distributed>,
}

/// The instructions that a dot's layouts call for.
#[derive(Clone, Debug)]
pub enum DotPath {
    Fma(Blocked),
    Mfma { layout: Mfma, k_width: u32 },
    Wmma { layout: Wmma, k_width: u32 },
    Mma { layout: NvidiaMma, k_width: u32 },
}

/// A `tt.dot`, or a `tt.dot_scaled` that instructions take as it is.
#[derive(Clone, Debug)]
pub struct CheckedDot {
    pub op: Op,
    pub a: DotTensor,
    pub b: DotTensor,
    pub c: DotTensor,
    /// 1 for a dot of rank 2.
    pub batch: u32,
    pub m: u32,
    pub n: u32,
    pub k: u32,
    pub path: DotPath,
    pub precision: InputPrecision,
    /// If A or B has scales, or two elements in a byte.
    pub microscaled: Option<[ScaledFactor; 2]>,
}

/// Whether `op` is a dot, or takes a tensor apart for the instructions that a dot has become.
pub fn is_or_was_dot(op: Op) -> bool {
    op.kind().multiplies_matrices() || op.kind() == crate::Kind::Unpack
}

impl DotTensor {
    pub fn new(value: Value) -> Result<Self> {
        let ty = value.ty();
        let scalar = ty.scalar().ok_or_else(|| Error::invalid(format!("multiplies numbers, not {}", ty.element())))?;
        Ok(Self { value, scalar, layout: ty.layout()? })
    }
}

impl CheckedDot {
    /// The most that one dot is lowered to: instructions in a wave, and products in a thread.
    pub const MOST_MFMA_ISSUES: u64 = 1 << 14;
    pub const MOST_FMA_PRODUCTS: u64 = 1 << 16;

    /// The dots within `root`. One that cannot be lowered is left out, for the lowering to report.
    pub fn within(root: Op) -> Vec<Self> {
        root.walk().into_iter().filter_map(Self::of).collect()
    }

    /// `None` for another op, and for a dot that cannot be lowered.
    pub fn of(op: Op) -> Option<Self> {
        op.kind().is_dot().then(|| Self::read(op).ok())?
    }

    pub fn is_matrix(&self) -> bool {
        !matches!(self.path, DotPath::Fma(_))
    }

    /// The op's present operands. Those in `a`, `b` and `c` are the ones that it had when it was checked.
    pub fn view(&self) -> ops::AnyDot {
        ops::AnyDot(self.op)
    }

    pub fn new(op: Op) -> Result<Self> {
        Self::read(op).map_err(|error| error.at(op))
    }

    pub fn rank(&self) -> usize {
        self.c.layout.shape.rank()
    }

    /// The instruction of a matrix dot. For a transposed layout its first operand is B, and its second A.
    pub fn instruction(&self, target: Target) -> Result<&'static MatrixInstruction> {
        match &self.path {
            DotPath::Mfma { layout, .. } if self.microscaled.is_some() => self.scaled_mfma(layout, target),
            DotPath::Mfma { layout, .. } => self.mfma(layout, target),
            DotPath::Wmma { layout, .. } => self.wmma(layout, target),
            DotPath::Mma { layout, .. } => self.mma(layout, target),
            DotPath::Fma(_) => {
                Err(Error::unsupported("has a blocked result, which takes no matrix instruction").at(self.op))
            }
        }
    }

    /// The types in which `mma.sync` takes A and B. Every 8-bit float is an f16 too.
    pub fn mma_inputs(&self) -> [Scalar; 2] {
        [self.a.scalar, self.b.scalar].map(|scalar| if scalar.is_fp8() { Scalar::F16 } else { scalar })
    }

    fn mma(&self, layout: &NvidiaMma, target: Target) -> Result<&'static MatrixInstruction> {
        let (a, b, c) = (self.a.scalar, self.b.scalar, self.c.scalar);
        let mut rows =
            target.matrix_instructions(MatrixFamily::Warp, self.mma_inputs(), self.precision == InputPrecision::Tf32);
        rows.find(|row| row.output == c && row.shape[0] <= layout.tile()[0]).ok_or_else(|| {
            let advice = if a == Scalar::F32 { "; f32 operands need inputPrecision = tf32" } else { "" };
            let tile = layout.tile();
            Error::unsupported(format!(
                "needs an mma.sync of {tile:?} for {a} x {b} -> {c}, which {target} lacks{advice}"
            ))
            .at(self.op)
        })
    }

    fn wmma(&self, layout: &Wmma, target: Target) -> Result<&'static MatrixInstruction> {
        let (a, b, c, version) = (self.a.scalar, self.b.scalar, self.c.scalar, layout.version);
        let mut rows =
            target.matrix_instructions(MatrixFamily::Wmma, if self.swaps_operands() { [b, a] } else { [a, b] }, false);
        let found = rows
            .find(|row| row.output == c)
            .filter(|_| target.matrix_unit.and_then(MatrixUnit::wmma_version) == Some(version));
        found.ok_or_else(|| {
            Error::unsupported(format!("needs a WMMA of version {version} for {a} x {b} -> {c}, which {target} lacks"))
                .at(self.op)
        })
    }

    fn scaled_mfma(&self, layout: &Mfma, target: Target) -> Result<&'static MatrixInstruction> {
        let shape = layout.instr_shape;
        let found = target.scaled_instructions().find(|row| row.shape == shape && row.output == self.c.scalar);
        found.ok_or_else(|| {
            Error::unsupported(format!("needs a scaled MFMA of instrShape {shape:?}, which {target} lacks")).at(self.op)
        })
    }

    fn mfma(&self, layout: &Mfma, target: Target) -> Result<&'static MatrixInstruction> {
        let (a, b, c) = (self.a.scalar, self.b.scalar, self.c.scalar);
        let inputs = if self.swaps_operands() { [b, a] } else { [a, b] };
        let xf32 = self.precision == InputPrecision::Tf32;
        target.matrix_instruction(layout.instr_shape, inputs, xf32).filter(|row| row.output == c).ok_or_else(|| {
            let legal = target
                .matrix_instructions(MatrixFamily::Mfma, inputs, xf32)
                .filter(|row| row.output == c)
                .flat_map(|row| row.instr_shapes());
            let legal = legal.map(|shape| format!("{shape:?}")).collect::<Vec<_>>().join(", ");
            let advice = if legal.is_empty() {
                "it has none for these types".into()
            } else {
                format!("the legal shapes are {legal}")
            };
            let shape = layout.instr_shape;
            Error::unsupported(format!(
                "needs an MFMA of instrShape {shape:?} for {a} x {b} -> {c}, which {target} lacks; {advice}"
            ))
            .at(self.op)
        })
    }

    /// The products that one thread makes for an FMA dot; the instructions that one wave issues for a matrix dot.
    pub fn steps(&self) -> u64 {
        let products = self.c.layout.registers() as u64 * u64::from(self.k);
        let (results, depth, issues) = match &self.path {
            DotPath::Fma(_) => return products,
            DotPath::Mfma { layout, .. } => (layout.results_per_lane(), layout.instr_shape[2], layout.blocks()),
            DotPath::Wmma { .. } => (Wmma::RESULTS_PER_LANE, Wmma::SIDE, 1),
            // An instruction takes 32 bytes of each row.
            DotPath::Mma { layout, .. } => (layout.tile()[0] / 4, 32 / self.mma_inputs()[0].bytes(), 1),
        };
        (products / u64::from(results * depth)).max(1) * u64::from(issues)
    }

    pub fn is_over_limit(&self) -> bool {
        self.steps()
            > if matches!(self.path, DotPath::Fma(_)) { Self::MOST_FMA_PRODUCTS } else { Self::MOST_MFMA_ISSUES }
    }

    /// Whether B is the instruction's first operand.
    pub fn swaps_operands(&self) -> bool {
        matches!(
            &self.path,
            DotPath::Mfma { layout: Mfma { is_transposed: true, .. }, .. }
                | DotPath::Wmma { layout: Wmma { is_transposed: true, .. }, .. }
        )
    }

    fn read(op: Op) -> Result<Self> {
        let scaled = ops::DotScaled::of(op).map(ScaledFactor::both).transpose()?;
        let microscaled = scaled.filter(|factors| factors.iter().any(ScaledFactor::is_microscaled));
        let [a, b, c] = ops::AnyDot(op).operands().map(DotTensor::new);
        let (a, b, c) = (a?, b?, c?);
        let shapes = [&a, &b, &c].map(|tensor| &tensor.layout.shape);
        let (batch, m, n, k) = match (shapes.map(|shape| shape.extents()), microscaled) {
            ([_, _, &[ref batch @ .., m, n]], Some([a, _])) => {
                (batch.iter().product(), m, n, a.shape()[a.k_dim] as u32)
            }
            ([&[m, k], &[k2, n], &[m2, n2]], _) if (m, n, k) == (m2, n2, k2) => (1, m, n, k),
            ([&[g, m, k], &[g2, k2, n], &[g3, m2, n2]], _) if (g, g, m, n, k) == (g2, g3, m2, n2, k2) => (g, m, n, k),
            _ => {
                let [a, b, c] = shapes;
                return Err(Error::invalid(format!("needs [batch x] MxK * KxN -> MxN, but has {a} * {b} -> {c}")));
            }
        };
        let fills_instruction =
            matches!(c.value.ty().encoding().as_deref(), Some(Encoding::Mfma(layout)) if layout.instr_shape[2] <= k);
        if microscaled
            .is_some_and(|factors| !(fills_instruction && factors.iter().all(ScaledFactor::suits_instruction)))
        {
            return Err(Error::unsupported(
                "has scales or packed floats, which need an MFMA layout whose k they fill, floats of 8 or 4 bits that are \
                 packed along K, and an i8 scale for every 32 of them",
            ));
        }
        let precision = ops::Dot::of(op).map_or(InputPrecision::Ieee, ops::Dot::input_precision);
        Ok(Self {
            path: path(ops::AnyDot(op), microscaled.is_some())?,
            op,
            a,
            b,
            c,
            batch,
            m,
            n,
            k,
            precision,
            microscaled,
        })
    }
}

fn path(dot: ops::AnyDot, is_microscaled: bool) -> Result<DotPath> {
    let result = dot.result().ty().encoding();
    let k_width = |index: usize| match dot.factors()[index].ty().encoding().as_deref() {
        Some(Encoding::DotOperand(operand))
            if operand.op_idx == index && Some(&*operand.parent) == result.as_deref() =>
        {
            Ok(operand.k_width)
        }
        _ => Err(Error::invalid(format!(
            "needs {} in a #ttg.dot_op layout with opIdx = {index}, whose parent is the result's layout",
            ["A", "B"][index]
        ))),
    };
    let (k_width, other) = (k_width(0)?, k_width(1)?);
    require!(
        k_width == other || is_microscaled,
        "has kWidth = {k_width} for A but {other} for B, so they would visit k in different orders"
    );
    match result.as_deref() {
        Some(Encoding::Blocked(blocked)) => Ok(DotPath::Fma(blocked.clone())),
        Some(Encoding::Mfma(layout)) => Ok(DotPath::Mfma { layout: layout.clone(), k_width }),
        Some(Encoding::Wmma(layout)) => Ok(DotPath::Wmma { layout: layout.clone(), k_width }),
        Some(Encoding::NvidiaMma(layout)) => Ok(DotPath::Mma { layout: layout.clone(), k_width }),
        _ => Err(Error::unsupported("needs a blocked, an MFMA, a WMMA or an MMA result layout")),
    }
}
