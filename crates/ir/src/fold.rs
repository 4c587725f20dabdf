//! Ops whose result already exists, or is a constant.

use crate::{Attr, Kind, Label, Op, Value};

pub(crate) enum Folded {
    Value(Value),
    Constant(Attr),
}

pub(crate) fn fold(op: Op) -> Option<Folded> {
    let unchanged = || (op.operand(0).ty() == op.result(0).ty()).then(|| Folded::Value(op.operand(0)));
    let splat = || Some(Folded::Constant(op.operand(0).constant()?.splat_value()?.splat(op.result(0).ty())));
    match op.kind() {
        Kind::Splat => Some(Folded::Constant(op.operand(0).constant()?.splat(op.result(0).ty()))),
        // A pattern must first hand on the label.
        Kind::ExtractSlice if Label::is_on(op) => splat(),
        Kind::Broadcast | Kind::ConvertLayout | Kind::ExtractSlice | Kind::Reshape => unchanged().or_else(splat),
        Kind::ExpandDims | Kind::Trans => splat(),
        Kind::Bitcast => unchanged(),
        _ => None,
    }
}
