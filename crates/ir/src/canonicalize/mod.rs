//! The patterns that `--canonicalize` applies.

mod carried;
mod glue;
mod propagate;

use crate::{Builder, Kind, Op};

pub(crate) struct Pattern {
    pub root: Kind,
    /// Returns `None` if, and only if, it changed nothing.
    pub rewrite: fn(Op, &mut Builder) -> Option<()>,
}

pub(crate) static PATTERNS: &[Pattern] = &[
    Pattern { root: Kind::ExtractSlice, rewrite: slice },
    Pattern { root: Kind::Concat, rewrite: glue::concat },
    Pattern { root: Kind::MemDescSubslice, rewrite: glue::subslice },
    Pattern { root: Kind::Dot, rewrite: propagate::from_dot },
    Pattern { root: Kind::DotScaled, rewrite: propagate::from_dot },
    Pattern { root: Kind::LocalLoad, rewrite: propagate::from_reader },
    Pattern { root: Kind::Yield, rewrite: carried::split },
];

/// A slice hands on its label before it can vanish.
fn slice(op: Op, builder: &mut Builder) -> Option<()> {
    let propagated = propagate::from_reader(op, builder);
    glue::slice(op, builder).or(propagated)
}
