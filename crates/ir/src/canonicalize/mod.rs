//! The patterns that `--canonicalize` applies.

use crate::{Builder, Kind, Op};

pub(crate) struct Pattern {
    pub root: Kind,
    /// Returns `None` if, and only if, it changed nothing.
    pub rewrite: fn(Op, &mut Builder) -> Option<()>,
}

pub(crate) static PATTERNS: &[Pattern] = &[];
