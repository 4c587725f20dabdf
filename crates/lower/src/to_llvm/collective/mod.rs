//! Ops in which the threads of a workgroup combine or look up each other's elements.

mod gather;
mod histogram;
mod lanes;
mod reduce;
mod scan;

use super::shared::with_copies;
use super::{Lowering, Share, View};
use crate::axis_plan::{between_warps, position};
use crate::emit::{MemoryFlags, Register};
use crate::exchange::{Exchange, WIDEST_BYTES};
use dotile_expr::Expr;
use dotile_ir::{Kind, Op, Result, Type, Value};
use dotile_layout::{Distributed, Element, Shared, SharedAccess};
use std::iter::zip;

/// One thread's elements of several tensors: a column for each operand, and a row for each register.
#[derive(Clone)]
pub(super) struct Table(pub Vec<(Vec<Register>, Type)>);

impl Table {
    fn rows(&self) -> usize {
        self.0[0].0.len()
    }

    fn picked(&self, rows: &[usize]) -> Self {
        Self(self.0.iter().map(|(column, ty)| (rows.iter().map(|&row| column[row]).collect(), *ty)).collect())
    }

    /// The rows that `to` has, of a table in the layout `from`. Bits of an element that `from` lacks are ignored.
    fn rearranged(&self, from: &Distributed, to: &Distributed) -> Self {
        self.rows_at(from, to, 0)
    }

    /// The same, with `origin` added to each element.
    fn rows_at(&self, from: &Distributed, to: &Distributed, origin: Element) -> Self {
        let row = |element: Element| position(&from.register, element | origin) as usize;
        self.picked(&to.register_elements().into_iter().map(row).collect::<Vec<_>>())
    }
}

impl Lowering<'_> {
    fn operand_table(&self, op: Op) -> Table {
        Table(op.operands().map(|value| (self.registers(value).to_vec(), self.type_of(value))).collect())
    }

    fn define_results(&mut self, op: Op, table: Table) {
        zip(op.results(), table.0).for_each(|(result, (column, _))| self.define(result, column));
    }

    /// The op's combiner, applied to each row of `left` with the same row of `right`.
    fn combine(&mut self, op: Op, left: &Table, right: &Table) -> Result<Table> {
        let is_elementwise = |op: Op| {
            let is_scalar = op.results().all(|result| result.ty() == result.ty().element());
            is_scalar && (op.kind().is_elementwise() || op.kind() == Kind::Constant)
        };
        let body = op.body(0);
        if left.rows() > 1 && !body.ops().all(|op| is_elementwise(op) || Some(op) == body.terminator()) {
            return self.combine_singly(op, left, right);
        }
        for (argument, (column, _)) in zip(body.arguments(), left.0.iter().chain(&right.0)) {
            self.define(argument, column.iter().copied());
        }
        // The body runs on all rows at once, so constants and values from outside it are repeated for the while.
        let (resume, mut repeated) = (self.emit.builder.loc, Vec::<(Value, Share)>::new());
        for inner in body.ops() {
            for operand in inner.operands().filter(|_| left.rows() > 1) {
                if let Some(Share::Registers(registers)) = self.shares.get(&operand).cloned()
                    && registers.len() == 1
                {
                    self.define(operand, vec![registers[0]; left.rows()]);
                    repeated.push((operand, Share::Registers(registers)));
                }
            }
            if Some(inner) != body.terminator() {
                self.emit.builder.loc = inner.loc();
                self.op(inner).map_err(|error| error.at(inner))?;
            }
        }
        let results = body.yielded().into_iter().map(|value| (self.registers(value).to_vec(), self.type_of(value)));
        let results = Table(results.collect());
        self.shares.extend(repeated);
        self.emit.builder.loc = resume;
        Ok(results)
    }

    fn combine_singly(&mut self, op: Op, left: &Table, right: &Table) -> Result<Table> {
        let mut all = left.picked(&[]);
        for row in 0..left.rows() {
            let one = self.combine(op, &left.picked(&[row]), &right.picked(&[row]))?;
            zip(&mut all.0, one.0).for_each(|(all, one)| all.0.extend(one.0));
        }
        Ok(all)
    }

    /// `condition(row) ? x : y`.
    fn select_rows(&mut self, condition: impl Fn(usize) -> Expr, x: &Table, y: &Table) -> Table {
        let columns = zip(&x.0, &y.0).map(|((x, ty), (y, _))| {
            ((0..x.len()).map(|row| self.emit.select(condition(row), x[row], y[row], *ty)).collect(), *ty)
        });
        Table(columns.collect())
    }

    /// Converts the layout of a table in the op's scratch space, with one barrier. Only threads that `write` do so.
    pub(super) fn share(&mut self, op: Op, table: &Table, [from, to]: [&Distributed; 2], write: Expr) -> Result<Table> {
        let (scratch, elements) = (self.allocated(op)?, from.shape.elements());
        let (mut stores, mut sides) = (vec![], vec![]);
        for (index, (column, ty)) in table.0.iter().enumerate() {
            // Wider columns lie first, which keeps all aligned.
            let (bytes, sizes) = (ty.element_bytes(), table.0.iter().map(|(_, ty)| ty.element_bytes()).enumerate());
            let before = sizes.filter(|&(other, size)| size > bytes || size == bytes && other < index);
            let start = elements * before.map(|(_, size)| size).sum::<u32>();
            let view = View { base: self.emit.exprs.add_constant(scratch.base, start.into()), ..scratch };
            let plan = Exchange::new(from, to, bytes, elements * bytes, self.emit.info.target);
            let addresses = self.addresses(view, &plan.write.thread, bytes, &[]);
            for (offset, group) in plan.write.accesses() {
                stores.push(self.prepare_write(&addresses, offset, &group, column, *ty));
            }
            sides.push((view, plan.read, *ty));
        }
        self.emit.only_if(write, |emit| {
            stores.into_iter().for_each(|(pointer, value)| emit.store(pointer, value, MemoryFlags::default()));
        });
        self.emit.barrier(false);
        let mut columns = vec![];
        for (view, read, ty) in sides {
            let addresses = self.addresses(view, &read.thread, ty.element_bytes(), &[]);
            let mut column = vec![None; to.registers()];
            for (offset, group) in read.accesses() {
                let loaded = self.read(&addresses, offset, ty, group.len());
                zip(group, loaded).for_each(|(register, loaded)| column[register] = Some(loaded));
            }
            columns.push((with_copies(&read, &column), ty));
        }
        Ok(Table(columns))
    }

    /// Writes a tensor to `scratch`, and waits until all threads have.
    fn publish_row_major(&mut self, scratch: View, registers: &[Register], layout: &Distributed, ty: Type) {
        let access = row_major(layout, ty.element_bytes());
        let addresses = self.addresses(scratch, &access.thread, ty.element_bytes(), &[]);
        for (offset, group) in access.accesses() {
            let (pointer, value) = self.prepare_write(&addresses, offset, &group, registers, ty);
            self.emit.store(pointer, value, MemoryFlags::default());
        }
        self.emit.barrier(false);
    }

    /// Hands each warp the partial results of the others.
    fn share_between_warps(&mut self, op: Op, table: &Table) -> Result<Table> {
        let Some([from, to]) = between_warps(op)? else { return Ok(table.clone()) };
        if let [(column, ty)] = &table.0[..] {
            return Ok(Table(vec![(self.exchange(op, column, *ty, &from, &to)?, *ty)]));
        }
        let is_first = self.emit.thread_bits_clear(from.copy_bits().1);
        self.share(op, table, [&from, &to], is_first)
    }
}

fn row_major(layout: &Distributed, bytes: u32) -> SharedAccess {
    let offset = (0..layout.shape.bits()).map(|bit| 1 << bit).collect();
    Shared { shape: layout.shape.clone(), offset, padding: vec![] }.access(layout, WIDEST_BYTES / bytes, 0)
}
