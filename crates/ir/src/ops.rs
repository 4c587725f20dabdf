//! A typed view of each op, generated from `dialects/`, and of the `scf` ops.
//!
//! `ops::Load::of(op)` checks the kind, and `load.mask()` reads an operand, result or attribute by its ODS name.
//! `ops::Load::spec(ptr, mask, other).result(ty)` describes a new op for a [`Builder`](crate::Builder).

use crate::{Attr, Block, Kind, Op, OpSpec, Value};

macro_rules! view {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $name(pub Op);

        impl $name {
            pub fn of(op: Op) -> Option<Self> {
                (op.kind() == Kind::$name).then_some(Self(op))
            }

            /// The op that defines `value`, if it is of this kind.
            pub fn defining(value: Value) -> Option<Self> {
                value.defining_op().and_then(Self::of)
            }
        }
    };
}

macro_rules! keywords {
    ($name:ident: $($case:ident = $code:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($case = $code,)* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$case,)*];

            pub fn from_code(code: i64) -> Option<Self> {
                Self::ALL.iter().copied().find(|&case| case as i64 == code)
            }
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/ops.rs"));

macro_rules! cached {
    ($($name:ident),*) => {$(
        impl $name {
            pub fn cache(self) -> CacheModifier {
                self.cache_policy().and_then(Attr::as_cache_policy).map_or(CacheModifier::None, |policy| policy.0)
            }

            pub fn evict(self) -> EvictionPolicy {
                let policy = self.cache_policy().and_then(Attr::as_cache_policy);
                policy.map_or(EvictionPolicy::EvictNormal, |policy| policy.1)
            }
        }
    )*};
}

cached!(Load, Store, AsyncCopy, BufferLoad, BufferStore, BufferLoadToLocal);

view! {
    /// `scf.for`.
    For
}

impl For {
    /// The operand that holds the first initial value.
    pub const FIRST_INIT: usize = 3;

    pub fn lower(self) -> Value {
        self.0.operand(0)
    }

    pub fn upper(self) -> Value {
        self.0.operand(1)
    }

    pub fn step(self) -> Value {
        self.0.operand(2)
    }

    pub fn is_unsigned(self) -> bool {
        self.0.attr("unsignedCmp").is_some()
    }

    pub fn inits(self) -> Vec<Value> {
        self.0.operands().skip(Self::FIRST_INIT).collect()
    }

    pub fn body(self) -> Block {
        self.0.body(0)
    }

    pub fn counter(self) -> Value {
        self.body().argument(0)
    }

    /// The body's arguments that carry values from one iteration to the next.
    pub fn carried(self) -> Vec<Value> {
        self.body().arguments().skip(1).collect()
    }

    pub fn yielded(self) -> Vec<Value> {
        self.body().yielded()
    }
}

view! {
    /// `scf.if`.
    If
}

impl If {
    pub fn condition(self) -> Value {
        self.0.operand(0)
    }

    pub fn then_block(self) -> Block {
        self.0.body(0)
    }

    pub fn else_block(self) -> Option<Block> {
        self.0.region(1).first_block()
    }
}
