//! The bases of each kind of layout, for a given shape.

use crate::fields::spanned_shape;
use crate::{
    Blocked, Distributed, DotOperand, Element, Encoding, LayoutError, Linear, Mfma, NvidiaMma, Result, Shape, Shared,
    Swizzled, Wmma, require,
};

impl Distributed {
    /// Far more than any GPU has, but a kernel that spills may still be meant.
    pub const MAX_REGISTERS: usize = 1 << 13;
}

impl Encoding {
    /// The bases of a register layout.
    pub fn distributed(&self, shape: &Shape) -> Result<Distributed> {
        self.check_rank(shape)?;
        let layout = self.bases(shape)?;
        let (bits, limit) = (layout.register.len(), Distributed::MAX_REGISTERS);
        if bits > limit.ilog2() as usize {
            let message = format!("a {shape} tensor gives each thread 2^{bits} values, over the limit of {limit}");
            return Err(LayoutError::Limit(message));
        }
        Ok(layout)
    }

    /// The bases of a shared layout, for the shape of the whole buffer.
    pub fn shared(&self, shape: &Shape) -> Result<Shared> {
        self.check_rank(shape)?;
        let (offset, padding) = match self {
            Self::Swizzled(swizzle) => (swizzled(swizzle, shape, false), vec![]),
            Self::Rotating(swizzle) => (swizzled(swizzle, shape, true), vec![]),
            Self::SharedLinear { offset, .. } => (given(offset, shape)?, vec![]),
            Self::NvmmaShared(layout) => (layout.offset_bases(shape)?, vec![]),
            Self::Padded(padded) => (given(&padded.offset, shape)?, padded.padding.clone()),
            _ => return Err(LayoutError::Invalid("a buffer needs a shared layout, not a register layout".into())),
        };
        Ok(Shared { shape: shape.clone(), offset, padding })
    }

    fn check_rank(&self, shape: &Shape) -> Result<()> {
        self.validate()?;
        require!(self.rank() == shape.rank(), "a layout of rank {} does not fit the shape {shape}", self.rank());
        Ok(())
    }

    fn bases(&self, shape: &Shape) -> Result<Distributed> {
        Ok(match self {
            Self::Blocked(layout) => blocked(layout, shape, None).without_register_copies(),
            Self::Slice { dim, parent } => {
                let mut extents = shape.extents().to_vec();
                extents.insert(*dim, 1);
                parent.bases(&Shape::from_extents(extents))?.without_dim(*dim).without_register_copies()
            }
            Self::Linear(layout) => linear(layout, shape)?,
            Self::Mfma(layout) => mfma(layout, shape),
            Self::Wmma(layout) => wmma(layout, shape),
            Self::NvidiaMma(layout) => mma(layout, shape),
            Self::DotOperand(operand) => match &*operand.parent {
                Self::Blocked(parent) => blocked(parent, shape, Some(operand.dims().0)),
                Self::Mfma(parent) => mfma_operand(operand, parent, shape),
                Self::Wmma(parent) => wmma_operand(operand, parent, shape),
                Self::NvidiaMma(parent) => mma_operand(operand, parent, shape),
                _ => return Err(LayoutError::Invalid("a dot operand's parent is blocked, MFMA, WMMA or MMA".into())),
            },
            _ => return Err(LayoutError::Invalid("a tensor needs a register layout, not a shared layout".into())),
        })
    }
}

impl From<&Distributed> for Linear {
    fn from(layout: &Distributed) -> Self {
        let spell = |bases: &[Element]| bases.iter().map(|&basis| layout.shape.coordinates(basis)).collect();
        Self { register: spell(&layout.register), lane: spell(&layout.lane), warp: spell(&layout.warp) }
    }
}

impl From<&Distributed> for Encoding {
    fn from(layout: &Distributed) -> Self {
        Self::Linear(layout.into())
    }
}

#[derive(Clone, Copy)]
enum Input {
    Register,
    Lane,
    Warp,
}
use Input::{Lane, Register, Warp};

/// Appends bases that cover ever more of each dimension. Steps past the extent become copies.
struct Cover {
    layout: Distributed,
    covered_bits: Vec<u32>,
}

impl Cover {
    fn new(shape: &Shape) -> Self {
        let layout = Distributed { shape: shape.clone(), register: vec![], lane: vec![], warp: vec![] };
        Self { layout, covered_bits: vec![0; shape.rank()] }
    }

    fn push(&mut self, input: Input, basis: Element) {
        match input {
            Register => self.layout.register.push(basis),
            Lane => self.layout.lane.push(basis),
            Warp => self.layout.warp.push(basis),
        }
    }

    fn take(&mut self, input: Input, dim: usize, count: u32) {
        for _ in 0..count.ilog2() {
            let step = 1u32.checked_shl(self.covered_bits[dim]).unwrap_or(0);
            self.push(input, self.layout.shape.along(dim, step));
            self.covered_bits[dim] += 1;
        }
    }

    /// Like `take`, except that positions along `shared_dim` all hold the same.
    fn take_or_copy(&mut self, input: Input, dim: usize, count: u32, shared_dim: Option<usize>) {
        if Some(dim) == shared_dim {
            (0..count.ilog2()).for_each(|_| self.push(input, Element::ZERO));
        } else {
            self.take(input, dim, count);
        }
    }

    /// Repeats what is covered so far, by the layout's steps. Those along `shared_dim` lead to copies.
    fn place_tiles(&mut self, layout: &Wmma, shared_dim: Option<usize>) {
        for (input, steps) in [(Register, &layout.register), (Warp, &layout.warp)] {
            for step in steps {
                let dim = step.iter().position(|&tiles| tiles != 0).filter(|&dim| Some(dim) != shared_dim);
                let moved = |dim: usize| self.layout.shape.along(dim, step[dim].unbounded_shl(self.covered_bits[dim]));
                if dim.is_some() || matches!(input, Warp) {
                    self.push(input, dim.map_or(Element::ZERO, moved));
                }
            }
        }
        for (dim, tiles) in layout.tiles().into_iter().enumerate().filter(|&(dim, _)| Some(dim) != shared_dim) {
            self.covered_bits[dim] += tiles.ilog2();
        }
    }

    fn fill_to(&mut self, dim: usize, extent: u32) {
        self.take(Register, dim, 1 << extent.ilog2().saturating_sub(self.covered_bits[dim]));
    }

    fn fill(&mut self, dim: usize) {
        self.fill_to(dim, self.layout.shape.extents()[dim]);
    }
}

/// A blocked layout or, given the operand's dimension `k`, the dot operand that goes with it.
fn blocked(layout: &Blocked, shape: &Shape, k: Option<usize>) -> Distributed {
    let mut cover = Cover::new(shape);
    for &dim in &layout.order {
        cover.take(Register, dim, if Some(dim) == k { shape.extents()[dim] } else { layout.size_per_thread[dim] });
    }
    for (input, counts) in [(Lane, &layout.threads_per_warp), (Warp, &layout.warps_per_cta)] {
        layout.order.iter().for_each(|&dim| cover.take_or_copy(input, dim, counts[dim], k));
    }
    layout.order.iter().for_each(|&dim| cover.fill(dim));
    cover.layout
}

fn linear(layout: &Linear, shape: &Shape) -> Result<Distributed> {
    let own = spanned_shape(layout.all(), shape.rank())?;
    let mut cover = Cover::new(shape);
    cover.covered_bits = own.extents().iter().map(|n| n.ilog2()).collect();
    for basis in &layout.register {
        let clipped = shape.element(basis);
        if !clipped.is_zero() || own.element(basis).is_zero() {
            cover.push(Register, clipped);
        }
    }
    layout.lane.iter().for_each(|basis| cover.push(Lane, shape.element(basis)));
    layout.warp.iter().for_each(|basis| cover.push(Warp, shape.element(basis)));
    let by_registers = layout.register.iter().filter_map(|basis| basis.iter().position(|&step| step != 0));
    by_registers.chain((0..shape.rank()).rev()).for_each(|dim| cover.fill(dim));
    Ok(cover.layout)
}

fn mfma(layout: &Mfma, shape: &Shape) -> Distributed {
    let (m_dim, n_dim) = (shape.rank() - 2, shape.rank() - 1);
    let [m, n, _] = layout.instr_shape;
    let ((rows, height), (columns, width)) =
        if layout.is_transposed { ((n_dim, n), (m_dim, m)) } else { ((m_dim, m), (n_dim, n)) };
    let mut cover = Cover::new(shape);
    cover.take(Register, rows, if layout.element_bit_width == 64 { 1 } else { 4 });
    cover.take(Lane, columns, width);
    cover.take(Lane, rows, Mfma::LANES / width);
    cover.fill_to(rows, height);
    for dim in (0..shape.rank()).rev() {
        if dim >= m_dim {
            cover.take(Register, dim, layout.tiles_per_warp[dim]);
        }
        cover.take(Warp, dim, layout.warps_per_cta[dim]);
        cover.fill(dim);
    }
    cover.layout
}

fn mfma_operand(operand: &DotOperand, parent: &Mfma, shape: &Shape) -> Distributed {
    let (k, outer) = operand.dims();
    let extent = parent.instr_shape[operand.op_idx];
    let mut cover = Cover::new(shape);
    cover.take(Register, k, operand.k_width);
    cover.take(Lane, outer, extent);
    cover.take(Lane, k, Mfma::LANES / extent);
    if extent == Mfma::LANES {
        cover.take(Register, k, 16);
    }
    cover.fill(k);
    cover.take(Register, outer, parent.tiles_per_warp[outer]);
    (0..shape.rank()).rev().for_each(|dim| cover.take_or_copy(Warp, dim, parent.warps_per_cta[dim], Some(k)));
    cover.fill(outer);
    cover.fill(0);
    cover.layout
}

fn wmma(layout: &Wmma, shape: &Shape) -> Distributed {
    let (m_dim, n_dim) = (shape.rank() - 2, shape.rank() - 1);
    let (rows, columns) = if layout.is_transposed { (n_dim, m_dim) } else { (m_dim, n_dim) };
    let mut cover = Cover::new(shape);
    cover.take(Lane, columns, Wmma::SIDE);
    // The upper half of a wave has the odd rows in version 1, and the last eight in version 2.
    cover.take(Register, rows, if layout.version == 1 { 1 } else { Wmma::RESULTS_PER_LANE });
    cover.take(Lane, rows, 2);
    cover.fill_to(rows, Wmma::SIDE);
    cover.place_tiles(layout, None);
    (0..shape.rank()).rev().for_each(|dim| cover.fill(dim));
    cover.layout
}

fn wmma_operand(operand: &DotOperand, parent: &Wmma, shape: &Shape) -> Distributed {
    let ((k, outer), mut cover) = (operand.dims(), Cover::new(shape));
    cover.take(Register, k, operand.k_width);
    cover.take(Lane, outer, Wmma::SIDE);
    cover.take_or_copy(Lane, k, 2, (parent.lanes_along_k() == 1).then_some(k));
    // Triton counts two lanes along K in both versions.
    cover.take(Register, k, (Wmma::SIDE / 2 / operand.k_width).max(1));
    cover.place_tiles(parent, Some(k));
    [k, outer, 0].into_iter().for_each(|dim| cover.fill(dim));
    cover.layout
}

/// A warp's tile: each group of four lanes holds runs of `run` elements of one row, and the eight groups lie along `outer`.
fn fragment(shape: &Shape, run: u32, [(outer, rows), (inner, columns)]: [(usize, u32); 2]) -> Cover {
    let mut cover = Cover::new(shape);
    cover.take(Register, inner, run);
    cover.take(Lane, inner, 4);
    cover.take(Lane, outer, 8);
    cover.fill_to(outer, rows);
    cover.fill_to(inner, columns);
    cover
}

fn mma(layout: &NvidiaMma, shape: &Shape) -> Distributed {
    let ([m, n], rank) = (layout.tile(), shape.rank());
    let mut cover = fragment(shape, 2, [(rank - 2, m), (rank - 1, n)]);
    layout.warp_order().into_iter().for_each(|dim| cover.take(Warp, dim, layout.warps_per_cta[dim]));
    (0..rank).rev().for_each(|dim| cover.fill(dim));
    cover.layout
}

fn mma_operand(operand: &DotOperand, parent: &NvidiaMma, shape: &Shape) -> Distributed {
    let ((k, outer), [m, _]) = (operand.dims(), parent.tile());
    let rows = if operand.op_idx == 0 { m } else { 8 };
    let mut cover = fragment(shape, operand.k_width, [(outer, rows), (k, operand.k_width * m / 2)]);
    parent.warp_order().into_iter().for_each(|dim| cover.take_or_copy(Warp, dim, parent.warps_per_cta[dim], Some(k)));
    [k, outer, 0].into_iter().for_each(|dim| cover.fill(dim));
    cover.layout
}

fn swizzled(layout: &Swizzled, shape: &Shape, rotating: bool) -> Vec<Element> {
    let (per_phase, max_phase) = (u64::from(layout.per_phase), u64::from(layout.max_phase));
    let column_shift = |row: u64| {
        let rotation = if rotating { row / (per_phase * max_phase) % max_phase } else { 0 };
        shape.along(layout.order[0], (u64::from(layout.vec) * ((row / per_phase % max_phase) ^ rotation)) as u32)
    };
    let mut offset = vec![];
    for (place, &dim) in layout.order.iter().enumerate() {
        for step in (0..shape.extents()[dim].ilog2()).map(|bit| 1 << bit) {
            offset.push(shape.along(dim, step) ^ if place == 1 { column_shift(step.into()) } else { Element::ZERO });
        }
    }
    offset
}

fn given(offset: &[Vec<u32>], shape: &Shape) -> Result<Vec<Element>> {
    let own = spanned_shape(offset.iter(), shape.rank())?;
    require!(own == *shape, "this layout is for a buffer of {own}, not {shape}");
    Ok(offset.iter().map(|basis| shape.element(basis)).collect())
}
