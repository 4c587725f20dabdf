//! What has been worked out about MLIR's uniqued objects. They never change, so it holds until their context ends.

use super::{Attr, Context, Type};
use crate::Kind;
use dotile_layout::{Distributed, Encoding, Shared};
use dotile_target::Scalar;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::hash::Hash;
use std::rc::Rc;

pub(crate) struct Memo<K, V>(RefCell<FxHashMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Hash + Eq, V: Clone> Memo<K, V> {
    pub(crate) fn get(&self, key: K, compute: impl FnOnce() -> V) -> V {
        if let Some(value) = self.0.borrow().get(&key) {
            return value.clone();
        }
        let value = compute();
        self.0.borrow_mut().insert(key, value.clone());
        value
    }
}

#[derive(Default)]
pub(crate) struct Cache {
    pub(super) kinds: Memo<usize, Kind>,
    pub(super) scalars: Memo<Type, Option<Scalar>>,
    pub(crate) encodings: Memo<Attr, Option<Rc<Encoding>>>,
    pub(crate) attributes: Memo<(Context, Encoding), Attr>,
    pub(crate) checked: Memo<Type, crate::Result<()>>,
    pub(crate) checked_shapes: Memo<Type, crate::Result<()>>,
    pub(crate) distributed: Memo<Type, crate::Result<Rc<Distributed>>>,
    pub(crate) shared: Memo<Type, crate::Result<Rc<Shared>>>,
}

impl Cache {
    pub(super) fn clear(&self) {
        let Self { kinds, scalars, encodings, attributes, checked, checked_shapes, distributed, shared } = self;
        drop((attributes.0.take(), checked.0.take(), checked_shapes.0.take()));
        drop((kinds.0.take(), scalars.0.take(), encodings.0.take(), distributed.0.take(), shared.0.take()));
    }
}

thread_local! {
    pub(crate) static CACHE: Cache = Cache::default();
}
