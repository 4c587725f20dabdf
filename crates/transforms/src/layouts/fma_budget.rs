//! How much more FMA code a module may get. Each product is an instruction, and the lowering refuses too many, so an
//! optimization that repeats a loop's body asks first.

use super::assign::fma_layout;
use dotile_ir::prelude::*;
use dotile_ir::{CheckedDot, ModuleInfo, Op, ops};
use dotile_layout::Encoding;

pub struct FmaBudget {
    /// Products of one thread.
    left: u64,
    info: ModuleInfo,
}

impl FmaBudget {
    pub fn new(root: Op, info: ModuleInfo) -> Self {
        Self { left: CheckedDot::MOST_FMA_PRODUCTS.saturating_sub(products(root, info)), info }
    }

    /// Pays for a second copy of `op`, if enough is left.
    pub fn repeat(&mut self, op: Op) -> Option<()> {
        self.left = self.left.checked_sub(products(op, self.info))?;
        Some(())
    }
}

fn products(scope: Op, info: ModuleInfo) -> u64 {
    let of_dot = |dot: ops::Dot| {
        let sums = dot.result().ty();
        let each = match sums.encoding().as_deref() {
            Some(Encoding::Blocked(_)) => sums.layout().ok()?.registers() as u64,
            None if fma_layout(ops::AnyDot(dot.0), info).is_some() => {
                (sums.shape().iter().product::<i64>() as u64).div_ceil(info.threads().into())
            }
            _ => return None,
        };
        Some(each * *dot.a().ty().shape().last()? as u64)
    };
    ops::Dot::within(scope).into_iter().filter_map(of_dot).sum()
}
