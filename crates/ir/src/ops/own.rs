//! The views of Dotile's own ops.

use crate::kind::{Kind, OpKind};
use dotile_mlir::{Attr, AttrValue, Op, OpSpec, Type, Value};

include!(concat!(env!("OUT_DIR"), "/ops.rs"));

impl Func {
    /// The types of its arguments and of its results.
    pub fn signature(self) -> (Vec<Type>, Vec<Type>) {
        self.function_type().and_then(Attr::as_type).and_then(Type::as_function).unwrap_or_default()
    }

    pub fn has_body(self) -> bool {
        self.0.region(0).first_block().is_some()
    }

    pub fn is_private(self) -> bool {
        self.sym_visibility() == "private"
    }

    /// The attributes of one argument, such as its `tt.divisibility`.
    pub fn argument_attrs(self, index: usize) -> Option<Attr> {
        self.arg_attrs()?.as_array()?.get(index).copied()
    }
}

impl Barrier {
    pub const LOCAL: &str = "local";
    pub const ALL_MEMORY: &str = "all";

    pub fn orders_shared_memory(self) -> bool {
        self.spaces().split('|').any(|space| matches!(space, Self::LOCAL | Self::ALL_MEMORY))
    }

    pub fn orders_global_memory(self) -> bool {
        !matches!(self.spaces().as_str(), Self::LOCAL | "none")
    }
}

impl Trans {
    /// For each dimension of the source, the dimension of the result that it becomes.
    pub fn inverse_order(self) -> Vec<usize> {
        dotile_layout::inverse_order(&Vec::from_iter(self.order().into_iter().map(|dim| dim as usize)))
    }
}
