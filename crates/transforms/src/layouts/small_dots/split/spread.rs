//! The ops and the layouts that a plan makes of a dot.
//!
//! A thread's k are not one stretch. From its low bits up, k is: the slice within the thread, a run that one access
//! takes, the thread's slice, and the rest. Neighbouring lanes then read neighbouring addresses.

use super::cost::SmallDot;
use super::plan::{Distribution, DotAxis};
use dotile_ir::prelude::*;
use dotile_ir::{Builder, OpSpec, Result, Type, Value, ops};
use dotile_layout::{Distributed, DotOperand, Encoding, Shape};

pub struct SpreadDot {
    /// Whether A, and B, should be loaded from global memory straight into its layout.
    pub is_direct: [bool; 2],
    operands: [SlicedOperand; 2],
    /// Of the new dot's result.
    partial: Type,
    /// The type in which slices have a dimension to themselves, third from the last; `None` if K is not split.
    slices: Option<Type>,
}

impl SpreadDot {
    pub fn new(problem: &SmallDot, plan: &Distribution) -> Result<Self> {
        let ([batch, m, n, _], result, count) = (problem.extents.0, problem.types[2], plan.slices());
        let rank = result.shape().len();
        let parent =
            Encoding::Blocked(if plan.keeps_layout { problem.layout.clone() } else { plan.result_layout(rank) });
        let shape = if count > 1 { [batch * count, m, n].map(i64::from).to_vec() } else { result.shape() };
        let partial = result.element().tensor(&shape, &parent);
        let slices = if count == 1 || rank == 2 {
            (count > 1).then_some(partial)
        } else {
            let shape = Shape::new(&[batch, count, m, n].map(i64::from))?;
            Some(tensor_type(partial.element(), &partial.layout()?.reshaped(shape)))
        };
        let [a, b] = [0, 1].map(|operand| SlicedOperand::new(problem, plan, operand, &parent));
        Ok(Self { is_direct: plan.is_direct, operands: [a?, b?], partial, slices })
    }

    /// The layout in which A or B reaches the new dot by renamings alone.
    pub fn factor_layout(&self, operand: usize) -> &Encoding {
        &self.operands[operand].fetched
    }

    /// The layout in which the result needs no conversion.
    pub fn result_layout(&self) -> Option<Encoding> {
        let parent = Encoding::clone(&*self.slices.unwrap_or(self.partial).encoding()?);
        Some(match self.slices {
            Some(slices) => Encoding::Slice { dim: slices.shape().len() - 3, parent: Box::new(parent) },
            None => parent,
        })
    }

    /// Each of `factors` has its [`factor_layout`](Self::factor_layout).
    pub fn replace(&self, dot: ops::AnyDot, factors: [Value; 2]) {
        let (builder, c, partial) = (&mut Builder::before(dot.0), dot.c(), self.partial);
        let [a, b] = [0, 1].map(|operand| self.operands[operand].regroup(builder, factors[operand]));
        let start = match self.slices {
            _ if c.is_constant_zero() => builder.number(partial, 0),
            Some(_) => builder.additive_identity(partial),
            None => builder.convert(c, partial),
        };
        let mut result = builder.value(OpSpec::like(dot.0).operands(&[a, b, start]).result(partial));
        if let Some(slices) = self.slices {
            if slices != partial {
                result = builder.value(ops::Reshape::spec(result).result(slices));
            }
            result = builder.sum_along(result, slices.shape().len() - 3);
        }
        result = builder.convert(result, c.ty());
        if self.slices.is_some() && !c.is_constant_zero() {
            result = builder.value(ops::Binary::add(c, result));
        }
        builder.replace(dot.0, &[result]);
    }
}

/// How an operand gets from the shape that it has to the one that the new dot takes, by renaming registers.
struct SlicedOperand {
    fetched: Encoding,
    /// Each step's op, with the order if it is a transposition, and the layout that it gives.
    steps: Vec<(Option<Vec<usize>>, Distributed)>,
    operand: Encoding,
}

impl SlicedOperand {
    fn new(problem: &SmallDot, plan: &Distribution, op_idx: usize, parent: &Encoding) -> Result<Self> {
        let operand = Encoding::DotOperand(DotOperand { op_idx, parent: Box::new(parent.clone()), k_width: 0 });
        let ([batch, m, n, whole], shape) = (problem.extents.0, Shape::new(&problem.types[op_idx].shape())?);
        let contiguous = problem.sources[op_idx].memory.and_then(|memory| {
            DotAxis::OPERANDS[op_idx][3 - shape.rank()..].iter().position(|&axis| axis == memory.contiguous)
        });
        // Vector accesses are found among a thread's first registers.
        let in_memory_order = |layout: Distributed| {
            let mut layout = layout.without_register_copies();
            layout
                .register
                .sort_by_key(|&basis| (contiguous.is_none_or(|dim| !basis.overlaps(shape.mask(dim))), basis));
            layout
        };
        if plan.slices() == 1 {
            let direct = Encoding::from(&in_memory_order(operand.distributed(&shape)?));
            return Ok(Self {
                fetched: if plan.is_direct[op_idx] { direct } else { operand.clone() },
                steps: vec![],
                operand,
            });
        }
        let (within, across, depth) = (plan.slices_in_thread(), plan.threads(DotAxis::K), whole / plan.slices());
        let run = plan.runs[DotAxis::K] / within;
        let k = [depth / run, across, run, within];
        let (parts, order, batched) = if op_idx == 0 {
            ([batch, m, k[0], k[1], k[2], k[3]], [0, 3, 5, 1, 2, 4], [batch * plan.slices(), m, depth])
        } else {
            ([batch, k[0], k[1], k[2], k[3], n], [0, 2, 4, 1, 3, 5], [batch * plan.slices(), depth, n])
        };
        let kept: Vec<usize> = (0..parts.len()).filter(|&dim| parts[dim] > 1).collect();
        let order: Vec<usize> = order.iter().filter_map(|dim| kept.iter().position(|kept| kept == dim)).collect();
        let back: Vec<usize> = (0..order.len()).filter_map(|dim| order.iter().position(|&from| from == dim)).collect();
        let parts = Shape::new(&kept.iter().map(|&dim| i64::from(parts[dim])).collect::<Vec<_>>())?;
        let batched = Shape::new(&batched.map(i64::from))?;

        let wanted = operand.distributed(&batched)?.reshaped(parts.transposed(&order));
        let fetched = in_memory_order(wanted.transposed(&back).reshaped(shape.clone()));
        let cut = fetched.reshaped(parts);
        let moved = cut.transposed(&order);
        let mut steps = vec![(None, moved.reshaped(batched))];
        if !order.is_sorted() {
            steps.splice(..0, [(None, cut), (Some(order), moved)]);
        }
        Ok(Self { fetched: Encoding::from(&fetched), steps, operand })
    }

    fn regroup(&self, builder: &mut Builder, mut tensor: Value) -> Value {
        for (order, layout) in &self.steps {
            let ty = tensor_type(tensor.ty().element(), layout);
            let spec = match order {
                Some(order) => {
                    let order: Vec<i64> = order.iter().map(|&dim| dim as i64).collect();
                    ops::Trans::spec(tensor, &order)
                }
                None if ty == tensor.ty() => continue,
                None => ops::Reshape::spec(tensor),
            };
            tensor = builder.value(spec.result(ty));
        }
        builder.convert(tensor, tensor.ty().with_encoding(&self.operand))
    }
}

fn tensor_type(element: Type, layout: &Distributed) -> Type {
    element.tensor(
        &layout.shape.extents().iter().map(|&extent| extent.into()).collect::<Vec<_>>(),
        &Encoding::from(layout),
    )
}
