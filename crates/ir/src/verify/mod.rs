//! The rules that ODS cannot state.

use crate::{Op, Result};

/// Runs after the ODS checks of `op`, and after everything within it has been verified.
pub(crate) fn verify(op: Op) -> Result<()> {
    for ty in op.operands().chain(op.results()).map(|value| value.ty()) {
        if ty.is_tensor() && ty.encoding().is_some() {
            ty.layout()?;
        } else if ty.as_memdesc().is_some() {
            ty.shared_layout()?;
        }
    }
    Ok(())
}

/// Checks a `tt.call` against the op that its symbol names.
pub(crate) fn call(call: Op, callee: Option<Op>) -> Result<()> {
    crate::require!(callee.is_some(), "names {}, which is no function", crate::ops::Call(call).callee());
    Ok(())
}
