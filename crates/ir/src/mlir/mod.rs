//! Copyable handles to MLIR's objects, and all the `unsafe` that talks to it.
//!
//! As with melior's references, the borrow checker does not track what a handle points to. Every `unsafe` block here
//! rests on one rule: **a handle is used only while its [`Session`] lives, on that thread, and not after what it
//! names was erased.** Passes keep to it by gathering first and rewriting after. Indices are checked.

mod attr;
mod builder;
mod cache;
mod callbacks;
mod diagnostics;
mod location;
mod op;
mod pipeline;
mod session;
mod source;
mod types;

pub use attr::Attr;
pub use builder::{Builder, OpSpec};
pub(crate) use cache::CACHE;
pub use location::{Loc, SourceLine};
pub use op::{Block, Op, Region, Value};
pub use pipeline::{Pipeline, set_mlir_flags};
pub use session::{Context, Module, Session};
pub use types::Type;

use mlir_sys::MlirStringRef;
use std::ffi::c_void;

/// Calls MLIR with handles that obey the rule above, and with pointers that outlive the call.
macro_rules! ffi {
    ($call:expr) => {{
        // SAFETY: the handles are live, by this module's rule, and other arguments are borrowed for the whole call.
        unsafe { $call }
    }};
}
use ffi;

macro_rules! handle {
    ($(#[$doc:meta])* $name:ident($raw:ident)) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $name(pub(super) mlir_sys::$raw);

        impl $name {
            #[allow(dead_code, reason = "some kinds of handle are never null")]
            pub(super) fn nullable(raw: mlir_sys::$raw) -> Option<Self> {
                (!raw.ptr.is_null()).then_some(Self(raw))
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.0.ptr == other.0.ptr
            }
        }

        impl Eq for $name {}

        impl std::hash::Hash for $name {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                self.0.ptr.hash(state);
            }
        }
    };
    ($(#[$doc:meta])* $name:ident($raw:ident), $print:ident) => {
        handle! { $(#[$doc])* $name($raw) }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&super::printed(|sink, data| ffi!(mlir_sys::$print(self.0, sink, data))))
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    };
}
use handle;

fn string_ref(text: &str) -> MlirStringRef {
    MlirStringRef { data: text.as_ptr().cast(), length: text.len() }
}

fn bytes_of(text: &MlirStringRef) -> &[u8] {
    if text.length == 0 {
        return &[];
    }
    // SAFETY: MLIR's strings are `length` readable bytes.
    unsafe { std::slice::from_raw_parts(text.data.cast(), text.length) }
}

fn owned(text: MlirStringRef) -> String {
    String::from_utf8_lossy(bytes_of(&text)).into_owned()
}

/// What one of MLIR's printers writes.
fn printed(print: impl FnOnce(mlir_sys::MlirStringCallback, *mut c_void)) -> String {
    unsafe extern "C" fn append(text: MlirStringRef, bytes: *mut c_void) {
        // SAFETY: `bytes` is the vector below, which nothing else touches during the print.
        unsafe { &mut *bytes.cast::<Vec<u8>>() }.extend_from_slice(bytes_of(&text));
    }
    let mut bytes: Vec<u8> = vec![];
    print(Some(append), (&raw mut bytes).cast());
    String::from_utf8_lossy(&bytes).into_owned()
}
