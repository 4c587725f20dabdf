//! What the ops that touch global memory have in common.

use crate::analysis::{AccessPlan, Alignment, GlobalAccess};
use dotile_ir::ops::{CacheModifier, EvictionPolicy, MemoryOrder, MemoryScope, RmwKind};
use dotile_ir::{Attr, Error, Kind, Op, Result, Value, ops};
use dotile_target::Target;

/// Twice a thread's registers. Once values spill, LLVM's register allocator takes time that grows with their square.
const MAX_ACCESSES: usize = 1024;

/// What an access asks of the caches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cache {
    pub modifier: CacheModifier,
    pub eviction: EvictionPolicy,
    pub is_volatile: bool,
}

impl Cache {
    pub const DEFAULT: Self =
        Self { modifier: CacheModifier::None, eviction: EvictionPolicy::EvictNormal, is_volatile: false };

    /// Whether other workgroups must see the data, or may have changed it.
    pub fn bypasses(self) -> bool {
        self.is_volatile || matches!(self.modifier, CacheModifier::Cv | CacheModifier::Wt)
    }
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
    /// Whether the access may be made wide at once, and mended where a check at run time fails.
    may_be_mended: bool,
}

impl GlobalOp {
    pub const WIDEST_BYTES: u32 = 16;

    /// Reads a load, a store, or a copy into shared memory.
    pub fn of(op: Op) -> Option<Self> {
        let at = |addresses, mask| Self::at(op, addresses, mask);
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

    fn at(op: Op, addresses: Value, mask: Option<Value>) -> Self {
        let contiguity = op.attr("contiguity").and_then(Attr::as_int).and_then(|n| n.try_into().ok()).unwrap_or(1);
        let cache = cache(op);
        let may_be_mended = !cache.bypasses();
        Self {
            base: None,
            addresses,
            mask,
            other: None,
            value: None,
            destination: None,
            cache,
            contiguity,
            may_be_mended,
        }
    }

    pub(crate) fn new(op: Op) -> Self {
        Self::of(op).expect("the op touches global memory")
    }

    pub fn plan(&self, alignment: &Alignment, widest_bytes: u32) -> Result<AccessPlan> {
        let Self { base, addresses, mask, contiguity: contiguity_hint, .. } = *self;
        let access = GlobalAccess { base, addresses, mask, contiguity_hint, widest_bytes };
        let plan =
            if self.may_be_mended { alignment.widest_access(&access) } else { alignment.proved_access(&access) }?;
        if plan.groups.len() > MAX_ACCESSES {
            let count = plan.groups.len();
            return Err(Error::limit(format!(
                "takes {count} accesses in each thread, over the limit of {MAX_ACCESSES}"
            )));
        }
        Ok(plan)
    }
}

fn cache(op: Op) -> Cache {
    macro_rules! of {
        ($view:ident, $is_volatile:expr) => {
            Cache { modifier: ops::$view(op).cache(), eviction: ops::$view(op).evict(), is_volatile: $is_volatile }
        };
    }
    match op.kind() {
        Kind::Load => of!(Load, ops::Load(op).is_volatile()),
        Kind::Store => of!(Store, false),
        Kind::BufferLoad => of!(BufferLoad, false),
        Kind::BufferStore => of!(BufferStore, false),
        Kind::AsyncCopy => of!(AsyncCopy, ops::AsyncCopy(op).is_volatile()),
        Kind::BufferLoadToLocal => of!(BufferLoadToLocal, false),
        _ => Cache::DEFAULT,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AtomicKind {
    Update(RmwKind),
    CompareAndSwap,
    Load,
    Store,
}

pub(crate) struct Atomic {
    pub kind: AtomicKind,
    pub access: GlobalOp,
    /// What a swap expects to find.
    pub expected: Option<Value>,
    pub order: MemoryOrder,
    pub scope: MemoryScope,
}

impl Atomic {
    /// Whether the workgroup meets before the access, so that all its earlier accesses are ordered.
    pub fn releases(&self) -> bool {
        matches!(self.order, MemoryOrder::Release | MemoryOrder::AcqRel)
    }

    /// Whether the workgroup meets after the access.
    pub fn acquires(&self) -> bool {
        matches!(self.order, MemoryOrder::Acquire | MemoryOrder::AcqRel)
    }

    /// Only float sums take more than one element at a time.
    pub fn widest_bytes(&self, target: Target) -> u32 {
        let pointee = self.access.base.unwrap_or(self.access.addresses).ty().element().pointee();
        let element = pointee.map_or(1, |pointee| pointee.element_bytes());
        match self.kind {
            AtomicKind::Update(RmwKind::Fadd) if element < 8 => {
                if target.is_amd() {
                    4
                } else {
                    GlobalOp::WIDEST_BYTES
                }
            }
            _ => element,
        }
    }

    pub fn new(op: Op) -> Self {
        Self::of(op).expect("the op is atomic")
    }

    pub fn of(op: Op) -> Option<Self> {
        macro_rules! read {
            ($view:ident as $own:ident: $kind:expr, $expected:expr, $access:expr) => {{
                let $own = ops::$view(op);
                Self { kind: $kind, access: $access, expected: $expected, order: $own.sem(), scope: $own.scope() }
            }};
        }
        use AtomicKind::*;
        let at = |base, addresses, value, mask| GlobalOp {
            base,
            value,
            may_be_mended: false,
            ..GlobalOp::at(op, addresses, mask)
        };
        Some(match op.kind() {
            Kind::AtomicRmw => read!(AtomicRmw as own: Update(own.atomic_rmw_op()), None,
                at(None, own.ptr(), Some(own.value()), own.mask())),
            Kind::BufferAtomicRmw => read!(BufferAtomicRmw as own: Update(own.atomic_rmw_op()), None,
                at(Some(own.ptr()), own.offsets(), Some(own.value()), own.mask())),
            Kind::AtomicCas => read!(AtomicCas as own: CompareAndSwap, Some(own.cmp()),
                at(None, own.ptr(), Some(own.value()), None)),
            Kind::BufferAtomicCas => read!(BufferAtomicCas as own: CompareAndSwap, Some(own.cmp()),
                at(Some(own.ptr()), own.offsets(), Some(own.value()), None)),
            Kind::AtomicLoad => read!(AtomicLoad as own: Load, None, at(None, own.ptr(), None, own.mask())),
            Kind::AtomicStore => {
                read!(AtomicStore as own: Store, None, at(None, own.ptr(), Some(own.value()), own.mask()))
            }
            _ => return None,
        })
    }
}
