//! What the ops that touch global memory have in common.

use crate::analysis::{AccessPlan, Alignment, GlobalAccess};
use dotile_ir::{Attr, Kind, Op, Result, Value, ops};

/// What an access asks of the caches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cache {
    Normal,
    /// The data will not be used again.
    Streaming,
    /// Other workgroups must see it, or may have changed it.
    Bypass,
}

#[derive(Clone, Copy, Debug)]
pub struct GlobalOp {
    /// The scalar pointer of a buffer op, whose `addresses` are offsets in elements.
    pub base: Option<Value>,
    pub addresses: Value,
    pub mask: Option<Value>,
    /// What masked-off elements read as, if not zero.
    pub other: Option<Value>,
    /// What is written.
    pub value: Option<Value>,
    /// The view that a copy fills.
    pub destination: Option<Value>,
    pub cache: Cache,
    contiguity: u32,
}

impl GlobalOp {
    pub const WIDEST_BYTES: u32 = 16;

    /// Reads a load, a store, or a copy into shared memory.
    pub fn of(op: Op) -> Option<Self> {
        let contiguity = op.attr("contiguity").and_then(Attr::as_int).and_then(|n| n.try_into().ok()).unwrap_or(1);
        let at = |addresses, mask| Self {
            base: None,
            addresses,
            mask,
            other: None,
            value: None,
            destination: None,
            cache: cache(op),
            contiguity,
        };
        Some(match op.kind() {
            Kind::Load => {
                let load = ops::Load(op);
                Self { other: load.other(), ..at(load.ptr(), load.mask()) }
            }
            Kind::Store => {
                let store = ops::Store(op);
                Self { value: Some(store.value()), ..at(store.ptr(), store.mask()) }
            }
            Kind::BufferLoad => {
                let load = ops::BufferLoad(op);
                Self { base: Some(load.ptr()), other: load.other(), ..at(load.offsets(), load.mask()) }
            }
            Kind::BufferStore => {
                let store = ops::BufferStore(op);
                Self { base: Some(store.ptr()), value: Some(store.value()), ..at(store.offsets(), store.mask()) }
            }
            Kind::AsyncCopy => {
                let copy = ops::AsyncCopy(op);
                Self { other: copy.other(), destination: Some(copy.dst()), ..at(copy.src(), copy.mask()) }
            }
            Kind::BufferLoadToLocal => {
                let copy = ops::BufferLoadToLocal(op);
                Self {
                    base: Some(copy.ptr()),
                    other: copy.other(),
                    destination: Some(copy.dst()),
                    ..at(copy.offsets(), copy.mask())
                }
            }
            _ => return None,
        })
    }

    pub(crate) fn new(op: Op) -> Self {
        Self::of(op).expect("the op touches global memory")
    }

    pub fn plan(&self, alignment: &Alignment, widest_bytes: u32) -> Result<AccessPlan> {
        let Self { base, addresses, mask, contiguity: contiguity_hint, .. } = *self;
        alignment.global_access(&GlobalAccess { base, addresses, mask, contiguity_hint, widest_bytes })
    }
}

fn cache(op: Op) -> Cache {
    let policy = op.attr("cachePolicy").map(|policy| policy.to_string()).unwrap_or_default();
    let is = |modifier: &str| policy.contains(&format!("cache_modifier = {modifier}"));
    if is("cv") || is("wt") || op.attr("isVolatile").and_then(Attr::as_bool) == Some(true) {
        Cache::Bypass
    } else if is("cs") {
        Cache::Streaming
    } else {
        Cache::Normal
    }
}
