//! The dots that these passes work on.

use dotile_ir::prelude::*;
use dotile_ir::{CheckedDot, Kind, Op, Value, ops};

/// The blocked dots within `root`. One that cannot be lowered is left for the lowering to report.
pub fn fma_dots(root: Op) -> Vec<CheckedDot> {
    CheckedDot::within(root).into_iter().filter(|dot| dot.op.kind() == Kind::Dot && !dot.is_matrix()).collect()
}

/// The op that moves `operand` between threads, behind any that only work on each thread's registers.
pub fn origin(mut operand: Value) -> Option<Op> {
    loop {
        let op = operand.defining_op()?;
        operand = match op.kind() {
            Kind::ConvertLayout if ops::ConvertLayout(op).only_renames() => ops::ConvertLayout(op).src(),
            Kind::ConvertLayout | Kind::LocalLoad => return Some(op),
            Kind::Reshape | Kind::Trans => ops::Movement(op).src(),
            _ => ops::Unary::of(op)?.src(),
        };
    }
}
