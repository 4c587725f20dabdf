//! Dots of a warp group, and the waits for them.

use super::Lowering;
use super::dot_chains::{Chain, Tile};
use crate::emit::{Emitter, ThreadValue};
use crate::tensor_cores::{GroupFactor, GroupSums};
use dotile_expr::Expr;
use dotile_ir::prelude::*;
use dotile_ir::{CheckedDot, Error, GroupDotPlan, GroupOperand, MatrixDescriptor, Result, Type, Value, ops};
use dotile_layout::{Distributed, Element, Encoding, Register, apply};
use dotile_target::Scalar;
use std::iter::zip;

/// The rows between the two that a lane holds of a tile.
const SECOND_ROW: u32 = 8;

impl Lowering<'_> {
    /// Dots that stand together in one group are lowered with the last of them.
    pub(super) fn group_dot(&mut self, op: ops::GroupDot) -> Result<()> {
        let plan = GroupDotPlan::new(op)?;
        if let Some(length) = plan.steps_per_partial_sum() {
            return self.dot_in_parts(&plan, length);
        }
        // All registers are made ready first. Writing one between two instructions would make `ptxas` serialize them.
        let tiles = self.tiles(&plan)?;
        self.joined_dots.push((op.result(), tiles));
        let is_ready = |next: ops::GroupDot| {
            let is_whole = GroupDotPlan::new(next).is_ok_and(|plan| plan.steps_per_partial_sum().is_none());
            is_whole && next.is_async() && next.0.operands().all(|operand| self.lowered.contains_key(&operand))
        };
        if op.joins_next() && op.0.next().and_then(ops::GroupDot::of).is_some_and(is_ready) {
            return Ok(());
        }
        let dots = std::mem::take(&mut self.joined_dots);
        let mut words = self.start_group(&dots)?;
        if !op.joins_next() {
            self.tensor_cores()?.commit_dots(&mut self.emit);
        }
        if !op.is_async() {
            words[0] = self.tensor_cores()?.wait_for_dots(&mut self.emit, 0, &words[0]);
        }
        zip(dots, words).try_for_each(|((result, tiles), words)| self.define_from_words(result, &order(&tiles), &words))
    }

    /// Returns the words of each dot's result.
    fn start_group(&mut self, dots: &[(Value, Vec<Tile>)]) -> Result<Vec<Vec<Value>>> {
        let (units, mut results) = (self.tensor_cores()?, vec![vec![]; dots.len()]);
        units.begin_dots(&mut self.emit);
        for place in 0..dots.iter().map(|(_, tiles)| tiles.len()).max().unwrap_or(0) {
            let mut chains = (0..dots.len()).filter_map(|dot| Some((dot, &dots[dot].1.get(place)?.chain))).peekable();
            while let Some((dot, first)) = chains.next() {
                let (mut whole, mut parts) = (first.clone(), vec![(dot, first.columns)]);
                while let Some((dot, next)) = chains.next_if(|(_, next)| whole.widen(next)) {
                    parts.push((dot, next.columns));
                }
                let mut words = self.start_chain(&whole, &whole.steps, whole.sums.clone())?.into_iter();
                let all = words.len();
                let each = |columns: u32| all * columns as usize / whole.columns as usize;
                for (dot, columns) in parts {
                    results[dot].extend(words.by_ref().take(each(columns)));
                }
            }
        }
        Ok(results)
    }

    fn start_chain(&mut self, chain: &Chain, steps: &[[GroupFactor; 2]], mut sums: GroupSums) -> Result<Vec<Value>> {
        let (units, mut words, always) = (self.tensor_cores()?, vec![], self.emit.exprs.boolean(true));
        for factors in steps {
            words = units.start_dot(&mut self.emit, chain.instruction, chain.columns, factors, sums);
            sums = GroupSums::Words(words.clone(), always);
        }
        Ok(words)
    }

    /// Threads add up the partial sums of every `length` instructions.
    fn dot_in_parts(&mut self, plan: &GroupDotPlan, length: u32) -> Result<()> {
        let (units, tiles, ty, mut words) =
            (self.tensor_cores()?, self.tiles(plan)?, self.type_of(plan.op.c()), vec![]);
        for Tile { registers, chain } in &tiles {
            let mut total = self.addends(chain.sums.clone());
            for steps in chain.steps.chunks(length as usize) {
                units.begin_dots(&mut self.emit);
                let partial = self.start_chain(chain, steps, GroupSums::Zeros { ty, count: registers.len() })?;
                units.commit_dots(&mut self.emit);
                let partial = units.wait_for_dots(&mut self.emit, 0, &partial);
                let add = |(total, partial)| self.emit.add_freely(total, partial);
                total = Some(total.map_or(partial.clone(), |total| total.into_iter().zip(partial).map(add).collect()));
            }
            words.extend(total.into_iter().flatten());
        }
        self.define_from_words(plan.op.result(), &order(&tiles), &words)
    }

    pub(super) fn group_dot_wait(&mut self, op: ops::GroupDotWait) -> Result<()> {
        let (mut sums, mut words) = (vec![], vec![]);
        for (input, output) in op.inputs().into_iter().zip(op.outputs()) {
            let is_sum = matches!(input.ty().encoding().as_deref(), Some(Encoding::NvidiaMma(_)))
                && matches!(input.ty().scalar(), Some(Scalar::F32 | Scalar::I32 | Scalar::F16));
            let layout = input.ty().layout().ok().filter(|layout| is_sum && !layout.register[0].is_zero());
            let Some(layout) = layout else {
                self.lowered.insert(output, self.lowered[&input].clone());
                continue;
            };
            let order: Vec<Register> =
                Register::all(layout.registers()).filter(|own| !own.overlaps(layout.copy_bits().0)).collect();
            let start = words.len();
            words.extend(self.words(input, &order, self.sum_word(input)));
            sums.push((output, order, start..words.len()));
        }
        let words = self.tensor_cores()?.wait_for_dots(&mut self.emit, op.pendings(), &words);
        sums.into_iter().try_for_each(|(output, order, own)| self.define_from_words(output, &order, &words[own]))
    }

    fn tiles(&mut self, plan: &GroupDotPlan) -> Result<Vec<Tile>> {
        let (instruction, most) = (plan.instruction(self.emit.info.target)?, CheckedDot::MOST_MFMA_ISSUES);
        if plan.steps() > most {
            return Err(Error::limit(format!(
                "takes {} instructions in each warp, and the limit is {most}",
                plan.steps()
            )));
        }
        let (op, result, [_, n, k]) = (plan.op, &*plan.result, plan.step);
        let columns = (SECOND_ROW.ilog2()..n.ilog2()).map(|bit| (1, 1 << bit));
        let within: Vec<Element> = [(1, 1), (0, SECOND_ROW)]
            .into_iter()
            .chain(columns)
            .map(|(dim, step)| result.shape.along(dim, step))
            .collect();
        let between: Vec<Element> =
            result.register.iter().copied().filter(|basis| !basis.is_zero() && !within.contains(basis)).collect();
        let uses_c = op.use_c().map_or(self.emit.exprs.boolean(true), |condition| self.expr(condition));
        let is_zero = op.c().is_constant_zero() || self.emit.exprs.as_constant(uses_c) == Some(0);
        let mut tiles = vec![];
        for corner in (0..1 << between.len()).map(|tile: u32| apply(&between, tile)) {
            let registers = holding(result, (0..n / 2).map(|register| corner ^ apply(&within, register)))?;
            let ([row, column], word) = ([0, 1].map(|dim| result.shape.coordinate(corner, dim)), self.sum_word(op.c()));
            let (mut steps, mut b_starts) = (vec![], vec![]);
            for depth in (0..plan.whole[2]).step_by(k as usize) {
                let a = match &plan.a {
                    GroupOperand::Shared(form) => self.shared_factor(plan, op.a(), form, 0, [row, depth])?.0,
                    GroupOperand::Registers(layout) => self.register_factor(op.a(), layout, [row, depth], k)?,
                };
                let (b, start) = self.shared_factor(plan, op.b(), &plan.b, 1, [depth, column])?;
                steps.push([a, b]);
                b_starts.push(start);
            }
            let sums = if is_zero {
                GroupSums::Zeros { ty: word, count: registers.len() / word.vector_length().unwrap_or(1) }
            } else {
                GroupSums::Words(self.words(op.c(), &registers, word), uses_c)
            };
            let ends =
                |start| (start, plan.b.bytes_across(n).map(|bytes| self.emit.exprs.add_constant(start, bytes.into())));
            let (b_ends, b) = (b_starts.into_iter().map(ends).collect(), &plan.b);
            let b_form = (b.swizzle_bytes, b.is_transposed, [b.leading_bytes, b.stride_bytes]);
            tiles.push(Tile { registers, chain: Chain { instruction, columns: n, steps, sums, b_ends, b_form } });
        }
        Ok(tiles)
    }

    /// The tile at `corner` of an operand that shares the dimension `dim` with the result, and its address.
    fn shared_factor(
        &mut self,
        plan: &GroupDotPlan,
        view: Value,
        form: &MatrixDescriptor,
        dim: usize,
        corner: [u32; 2],
    ) -> Result<(GroupFactor, Expr)> {
        let of_group = |(bit, &basis): (usize, &Element)| {
            let step =
                if bit < GroupDotPlan::WARPS.ilog2() as usize { 0 } else { plan.result.shape.coordinate(basis, dim) };
            form.start(form.shape().along(dim, step))
        };
        let (groups, view): (Vec<_>, _) =
            (plan.result.warp.iter().enumerate().map(of_group).collect(), self.view(view));
        let warp = self.emit.warp_id();
        let parts = [self.emit.linear_map(warp, &groups), self.emit.linear_map(view.origin, &form.origin_bases())];
        let address = parts.into_iter().fold(view.base, |sum, part| self.emit.exprs.add(sum, part));
        let offset = form.start(form.shape().element(&corner)).0;
        let descriptor = self.tensor_cores()?.matrix_descriptor(&mut self.emit, form, address, offset);
        Ok((
            GroupFactor::Shared { descriptor, is_transposed: form.is_transposed },
            self.emit.exprs.add_constant(address, offset.into()),
        ))
    }

    fn register_factor(
        &mut self,
        a: Value,
        layout: &Distributed,
        [row, depth]: [u32; 2],
        k: u32,
    ) -> Result<GroupFactor> {
        let words = [(0, 0), (SECOND_ROW, 0), (0, k / 2), (SECOND_ROW, k / 2)].into_iter();
        let elements =
            words.flat_map(|(down, right)| (0..k / 8).map(move |within| [row + down, depth + right + within]));
        let registers = holding(layout, elements.map(|place| layout.shape.element(&place)))?;
        Ok(GroupFactor::Words(self.words(a, &registers, self.emit.context.int_type(32))))
    }

    /// What the products are added to, if anything.
    fn addends(&mut self, sums: GroupSums) -> Option<Vec<Value>> {
        let GroupSums::Words(words, is_used) = sums else { return None };
        let chosen = |word: Value| {
            let zero = self.emit.zero(word.ty());
            let chosen = self.emit.select(is_used, ThreadValue::Value(word), zero, word.ty());
            self.emit.scalar(chosen, word.ty())
        };
        Some(words.into_iter().map(chosen).collect())
    }

    /// The type in which an instruction takes 32 bits of this accumulator.
    pub(super) fn sum_word(&self, sums: Value) -> Type {
        self.type_of(sums).vector((4 / sums.ty().element_bytes()).max(1) as usize)
    }

    /// These registers of `tensor`, packed into values of the type `word`.
    pub(super) fn words(&mut self, tensor: Value, registers: &[Register], word: Type) -> Vec<Value> {
        let (all, ty) = (self.registers(tensor), self.type_of(tensor));
        let picked: Vec<ThreadValue> = registers.iter().map(|&register| all[register]).collect();
        let count = (Emitter::bytes_of(word) / ty.element_bytes()) as usize;
        picked.chunks(count).map(|chunk| self.emit.packed(chunk, ty, word)).collect()
    }

    /// `words` hold the registers in `order`, and any others are copies of those.
    fn define_from_words(&mut self, tensor: Value, order: &[Register], words: &[Value]) -> Result<()> {
        let (layout, ty, count) = (tensor.ty().layout()?, self.type_of(tensor), order.len() / words.len());
        let (mut registers, copies) = (vec![None; layout.registers()], layout.copy_bits().0);
        let values: Vec<ThreadValue> = words.iter().flat_map(|&word| self.emit.unpacked(word, ty, count)).collect();
        order.iter().zip(values).for_each(|(&register, value)| registers[register] = Some(value));
        self.define(tensor, Register::all(layout.registers()).filter_map(|register| registers[register & !copies]));
        Ok(())
    }
}

fn holding(layout: &Distributed, elements: impl Iterator<Item = Element>) -> Result<Vec<Register>> {
    layout
        .registers_holding(elements)
        .ok_or_else(|| Error::invalid("has a layout in which a thread lacks part of a tile"))
}

fn order(tiles: &[Tile]) -> Vec<Register> {
    tiles.iter().flat_map(|tile| tile.registers.clone()).collect()
}
