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
