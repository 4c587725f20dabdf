//! The instructions of a warp group's dot, as chains along K, and how those of several dots become one.

use crate::tensor_cores::{GroupFactor, GroupSums};
use dotile_expr::Expr;
use dotile_ir::GroupDotPlan;
use dotile_layout::Register;
use dotile_target::MatrixInstruction;
use std::iter::zip;

/// The part of the result that one chain of instructions computes.
pub(super) struct Tile {
    /// In the instruction's order.
    pub registers: Vec<Register>,
    pub chain: Chain,
}

#[derive(Clone)]
pub(super) struct Chain {
    pub instruction: &'static MatrixInstruction,
    pub columns: u32,
    /// A and B, for each step along K.
    pub steps: Vec<[GroupFactor; 2]>,
    pub sums: GroupSums,
    /// For each step, where B starts, and where more columns of it would have to, if its strides tell.
    pub b_ends: Vec<(Expr, Option<Expr>)>,
    /// The swizzle and the strides of B.
    pub b_form: (u32, bool, [u32; 2]),
}

impl Chain {
    /// Takes the columns of `next` as further ones of its own, if one instruction can compute both. That reads A only once.
    pub fn widen(&mut self, next: &Self) -> bool {
        let ((swizzle, is_transposed, [leading, stride]), own, other) = (next.b_form, &mut self.b_ends, &next.b_ends);
        // A stride of 0 is one that the tile has no use for.
        let is_alike = (swizzle, is_transposed) == (self.b_form.0, self.b_form.1)
            && zip([leading, stride], self.b_form.2).all(|(other, own)| other == own || other == 0);
        let continues = own.len() == other.len()
            && zip(&*own, other).all(|(own, other)| own.1 == Some(other.0))
            && zip(&self.steps, &next.steps).all(|(own, other)| own[0] == other[0]);
        // The instructions for integers skip the odd multiples of 8.
        let columns = self.columns + next.columns;
        let exists = columns <= GroupDotPlan::MOST_COLUMNS && columns.is_multiple_of(16);
        if !(is_alike && continues && std::ptr::eq(self.instruction, next.instruction) && exists) {
            return false;
        }
        match (&mut self.sums, &next.sums) {
            (GroupSums::Zeros { count, .. }, GroupSums::Zeros { count: more, .. }) => *count += more,
            (GroupSums::Words(words, own), GroupSums::Words(more, other)) if own == other => words.extend(more),
            _ => return false,
        }
        self.columns = columns;
        zip(own, other).for_each(|(own, other)| own.1 = other.1);
        true
    }
}
