//! A `ttng.warp_group_dot` whose layouts are known to fit `wgmma`.
//!
//! An instruction finds an operand in shared memory by a *matrix descriptor*: a start, a swizzle, and two strides between
//! blocks of 8 rows. Dotile names no layout here. It undoes each swizzle in turn, and takes the first under which every
//! element lies where the PTX ISA's canonical layouts put it.

use crate::attributes::JOINS_NEXT;
use crate::ops::{GroupDot, InputPrecision};
use crate::types::TypeLayouts;
use crate::{Error, Result, Type, require};
use dotile_layout::{ByteOffset, Distributed, Element, Encoding, NvmmaShared, Shape, Shared, apply};
use dotile_target::{MatrixFamily, MatrixInstruction, Scalar, Target};
use std::rc::Rc;

pub struct GroupDotPlan {
    pub op: GroupDot,
    /// Of A, B and C.
    pub scalars: [Scalar; 3],
    /// M, N and K of the whole dot.
    pub whole: [u32; 3],
    /// The same of one instruction.
    pub step: [u32; 3],
    pub result: Rc<Distributed>,
    pub a: GroupOperand,
    pub b: MatrixDescriptor,
}

pub enum GroupOperand {
    Registers(Rc<Distributed>),
    Shared(MatrixDescriptor),
}

pub struct MatrixDescriptor {
    pub swizzle_bytes: u32,
    /// Whether M or N is the contiguous dimension, and not K.
    pub is_transposed: bool,
    pub leading_bytes: u32,
    pub stride_bytes: u32,
    buffer: Rc<Shared>,
    /// What each bit of an element adds to an address, before the swizzle.
    plain: Vec<ByteOffset>,
}

impl GroupDot {
    /// Whether it leaves its group open, so that waits count it and the next dot as one.
    pub fn joins_next(self) -> bool {
        self.is_async() && JOINS_NEXT.is_on(self.0)
    }
}

impl GroupDotPlan {
    pub const WARPS: u32 = 4;
    /// Of one instruction.
    pub const ROWS: u32 = 64;
    pub const MOST_COLUMNS: u32 = 256;
    /// An instruction takes this many bytes along K.
    pub const DEPTH_BYTES: u32 = 32;

    pub fn new(op: GroupDot) -> Result<Self> {
        let types @ [a, b, c] = [op.a(), op.b(), op.c()].map(|value| value.ty());
        let [Some(a_scalar), Some(b_scalar), Some(c_scalar)] = types.map(Type::scalar) else {
            return Err(Error::invalid("multiplies numbers, not pointers"));
        };
        let [m, n, k] = match types.map(Type::shape).each_ref().map(Vec::as_slice) {
            [&[m, k], &[k2, n], &[m2, n2]] if (m, n, k) == (m2, n2, k2) => [m, n, k].map(|extent| extent as u32),
            [a, b, c] => return Err(Error::invalid(format!("needs MxK * KxN -> MxN, but has {a:?} * {b:?} -> {c:?}"))),
        };
        let [rows, columns] = match c.encoding().as_deref() {
            Some(Encoding::NvidiaMma(layout)) if layout.is_warp_group() => layout.tile(),
            _ => return Err(Error::invalid("needs a result in an #ttg.nvidia_mma layout with versionMajor = 3")),
        };
        let (result, step) = (c.layout()?, [Self::WARPS * rows, columns.min(n), Self::DEPTH_BYTES / a_scalar.bytes()]);
        require!(
            result.warp.starts_with(&[1, 2].map(|warp| result.shape.along(0, warp * rows))) && m >= step[0],
            "needs at least {} rows, over a multiple of {} warps along M",
            step[0],
            Self::WARPS
        );
        require!(n >= 8 && k >= step[2], "needs N of at least 8 and K of at least {}, but has {n} and {k}", step[2]);
        require!(a_scalar.bytes() == b_scalar.bytes(), "multiplies {a_scalar} by {b_scalar}, which differ in size");
        let a = match a.as_memdesc() {
            Some(_) => GroupOperand::Shared(MatrixDescriptor::find(a, 1, [step[0], step[2]])?),
            None => GroupOperand::Registers(a_in_registers(a, &result)?),
        };
        let b = MatrixDescriptor::find(b, 0, [step[1], step[2]])?;
        Ok(Self { op, scalars: [a_scalar, b_scalar, c_scalar], whole: [m, n, k], step, result, a, b })
    }

    pub fn instruction(&self, target: Target) -> Result<&'static MatrixInstruction> {
        let ([a, b, c], is_tf32) = (self.scalars, self.op.input_precision() == InputPrecision::Tf32);
        target.matrix_instructions(MatrixFamily::WarpGroup, [a, b], is_tf32).find(|row| row.output == c).ok_or_else(
            || {
                let advice = if a == Scalar::F32 { "; f32 operands need inputPrecision = tf32" } else { "" };
                Error::unsupported(format!("needs a wgmma for {a} x {b} -> {c}, which {target} lacks{advice}"))
            },
        )
    }

    /// The instructions that one warp group issues.
    pub fn steps(&self) -> u64 {
        let distinct = Distributed::clone(&self.result).without_register_copies().registers() as u32;
        u64::from(distinct / (self.step[1] / 2)) * u64::from(self.whole[2] / self.step[2])
    }

    /// How many instructions along K may add to one sum, if fewer than all should. With 8-bit floats the tensor cores keep
    /// only about 14 bits of it.
    pub fn steps_per_partial_sum(&self) -> Option<u32> {
        let ([a, _, c], most) = (self.scalars, self.op.max_num_imprecise_acc());
        (a.is_fp8() && c == Scalar::F32 && most <= self.whole[2].into())
            .then(|| (most.max(1) as u32).div_ceil(self.step[2]))
    }
}

/// B's order along K is fixed by memory, so each lane must hold just the words of A that the instruction expects.
fn a_in_registers(a: Type, result: &Distributed) -> Result<Rc<Distributed>> {
    let (layout, per_word) = (a.layout()?, 4 / a.element_bytes().min(4));
    let row_of = |&element: &Element| layout.shape.along(0, result.shape.coordinate(element, 0));
    let lanes =
        [(1, per_word), (1, 2 * per_word), (0, 1), (0, 2), (0, 4)].map(|(dim, step)| layout.shape.along(dim, step));
    require!(
        layout.lane == lanes && layout.warp.iter().copied().eq(result.warp.iter().map(row_of)),
        "needs A in a #ttg.dot_op layout with kWidth = {per_word}, whose parent is the result's layout"
    );
    Ok(layout)
}

impl MatrixDescriptor {
    /// For tiles of `outer` rows or columns by `depth` along the dimension `k_dim` of `view`.
    fn find(view: Type, k_dim: usize, [outer, depth]: [u32; 2]) -> Result<Self> {
        let (buffer, bytes) = (view.shared_layout()?, view.element_bytes());
        require!(buffer.shape.rank() == 2 && buffer.padding.is_empty(), "needs one buffer without padding, not {view}");
        let majors = [false, true].into_iter().filter(|&is_transposed| !is_transposed || bytes == 2);
        let mut forms = majors.flat_map(|is_transposed| [128, 64, 32, 0].map(|swizzle| (is_transposed, swizzle)));
        let found = forms.find_map(|(is_transposed, swizzle_bytes)| {
            let undone =
                |offset: dotile_layout::Offset| ByteOffset(NvmmaShared::swizzled(swizzle_bytes, offset.0 * bytes));
            let (buffer, plain) = (Rc::clone(&buffer), buffer.inverse().into_iter().map(undone).collect());
            let untried = Self { swizzle_bytes, is_transposed, leading_bytes: 0, stride_bytes: 0, buffer, plain };
            let [outer, depth] = [(1 - k_dim, outer), (k_dim, depth)];
            untried.with_strides(bytes, if is_transposed { [outer, depth] } else { [depth, outer] })
        });
        found.ok_or_else(|| {
            let advice = if bytes == 2 { "" } else { ", and only 16-bit operands may have M or N contiguous" };
            Error::invalid(format!("cannot read {view}: wgmma needs an #ttg.nvmma_shared layout{advice}"))
        })
    }

    /// `None` unless the tile has a canonical layout. Its first dimension is the contiguous one.
    fn with_strides(mut self, bytes: u32, [columns, rows]: [(usize, u32); 2]) -> Option<Self> {
        let row_bytes = self.swizzle_bytes.max(NvmmaShared::PIECE_BYTES);
        // A dimension steps evenly within a block, and evenly from block to block.
        let stride = |(dim, extent): (usize, u32), block: u32, within: u32| {
            let at = |step: u32| apply(&self.plain, self.shape().along(dim, step)).0;
            let between = if extent > block { at(block) } else { 0 };
            let expected = |step: u32| if step < block { step * within } else { step / block * between };
            (0..extent.ilog2()).all(|bit| at(1 << bit) == expected(1 << bit)).then_some(between)
        };
        let along = stride(columns, row_bytes / bytes, bytes)?;
        let across = stride(rows, NvmmaShared::PATTERN_ROWS, row_bytes)?;
        let is_swapped = self.is_transposed && self.swizzle_bytes == 0;
        (self.leading_bytes, self.stride_bytes) = if is_swapped { (across, along) } else { (along, across) };
        // The hardware adds to a tile's start, which is the same as XOR only if no two bits of an element share a bit of it.
        self.plain.iter().all(|offset| offset.count_ones() == 1).then_some(self)
    }

    /// From the start of a tile of B with that many columns to where an instruction would look for the next. `None` if the tile is
    /// too narrow to have a stride for that.
    pub fn bytes_across(&self, columns: u32) -> Option<u32> {
        // Only 16-bit elements can be transposed.
        let (block, stride) = match self.is_transposed {
            true => (self.swizzle_bytes / 2, self.leading_bytes),
            false => (NvmmaShared::PATTERN_ROWS, self.stride_bytes),
        };
        columns.checked_div(block).map(|blocks| blocks * stride).filter(|&bytes| bytes > 0)
    }

    /// Of the whole buffer.
    pub fn shape(&self) -> &Shape {
        &self.buffer.shape
    }

    /// The start of the tile whose first element this is.
    pub fn start(&self, corner: Element) -> ByteOffset {
        apply(&self.plain, corner)
    }

    /// What each bit of a view's origin adds to a start.
    pub fn origin_bases(&self) -> Vec<ByteOffset> {
        self.buffer.offset.iter().map(|&element| self.start(element)).collect()
    }
}
