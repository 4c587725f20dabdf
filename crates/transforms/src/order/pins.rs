//! Holds an order against LLVM's scheduler.

use super::cost::Role;
use super::graph::Node;
use dotile_ir::{Builder, CheckedDot, DotPath, ops};

/// Bits of a scheduling barrier's mask: the kinds of instruction that may cross it.
const VECTOR_ARITHMETIC: i64 = 0x2;
const SCALAR_ARITHMETIC: i64 = 0x4;

/// Puts a scheduling barrier wherever the order turns from one kind of dot or access to another.
pub(super) fn pin(order: &[&Node], builder: &mut Builder) {
    let pinned: Vec<&&Node> = order.iter().filter(|node| !matches!(node.role, Role::OnDemand | Role::Step)).collect();
    let (mut follows_mfma, mut reads_are_ahead) = (false, false);
    for pair in pinned.windows(2).filter(|pair| pair[0].role != pair[1].role) {
        let (last, next) = (pair[0], pair[1]);
        if last.role == Role::Dot {
            follows_mfma = CheckedDot::new(last.op).is_ok_and(|dot| matches!(dot.path, DotPath::Mfma { .. }));
            reads_are_ahead |= next.role == Role::LdsRead;
        }
        let mask = match (last.role, next.role) {
            // To LLVM a workgroup barrier is scalar. Hoisted, it would wait for reads that were issued ahead on purpose.
            (_, Role::LdsWrite) if std::mem::take(&mut reads_are_ahead) => 0,
            // The addresses of reads that are spread among MFMAs may be worked out behind any of them.
            (Role::GlobalRead, Role::Dot | Role::LdsRead) | (_, Role::GlobalRead) if follows_mfma => {
                SCALAR_ARITHMETIC | VECTOR_ARITHMETIC
            }
            // Elsewhere LLVM would hoist the first use of a global read, and the wait for it, above the dots.
            _ => SCALAR_ARITHMETIC,
        };
        builder.loc = last.op.loc();
        builder.set_after(last.op).create(ops::SchedBarrier::spec().attr("mask", last.op.context().i32(mask)));
    }
}
