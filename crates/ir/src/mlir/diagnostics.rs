//! Errors on their way through MLIR's diagnostics, which carry only text.

use super::{Loc, ffi, printed, string_ref};
use crate::input::{self, Message};
use crate::{Error, Fault, Result};
use mlir_sys as sys;
use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    /// The error being emitted, which the session's handler takes whole.
    static EMITTED: RefCell<Option<Error>> = const { RefCell::new(None) };
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
    static PANIC_PLACE: RefCell<String> = const { RefCell::new(String::new()) };
}

#[repr(C)]
struct RawMessage {
    file: sys::MlirStringRef,
    text: sys::MlirStringRef,
    position: input::Position,
    is_note: bool,
}

unsafe extern "C" {
    fn dotile_check_expectations(
        name: sys::MlirStringRef,
        text: sys::MlirStringRef,
        messages: *const RawMessage,
        count: usize,
    ) -> bool;
}

/// Keeps Rust's own report of a panic for those that nothing catches.
fn silence_caught_panics() {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| match panic.location() {
        Some(place) if IS_CATCHING.get() => PANIC_PLACE.set(format!(" ({}:{})", place.file(), place.line())),
        _ => report(panic),
    }));
}

impl Error {
    /// Runs `work`, and turns a panic into an internal error.
    pub fn catching<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
        static SILENCED: Once = Once::new();
        SILENCED.call_once(silence_caught_panics);
        let was_catching = IS_CATCHING.replace(true);
        let outcome = panic::catch_unwind(AssertUnwindSafe(work));
        IS_CATCHING.set(was_catching);
        outcome.unwrap_or_else(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(Error::new(Fault::Internal, format!("{}{}", message.unwrap_or("a panic"), PANIC_PLACE.take())))
        })
    }

    /// Reports through the context's diagnostics, at `fallback` if the error has no place of its own.
    pub fn emit(&self, fallback: Loc) {
        let location = self.location.unwrap_or(fallback);
        EMITTED.set(Some(Self { location: Some(location), ..self.clone() }));
        ffi!(sys::mlirEmitError(location.0, c"".as_ptr()));
        EMITTED.take();
    }

    /// The error that a diagnostic stands for; none for a warning or a remark.
    pub(super) fn from_diagnostic(diagnostic: sys::MlirDiagnostic) -> Option<Self> {
        if ffi!(sys::mlirDiagnosticGetSeverity(diagnostic)) != sys::MlirDiagnosticSeverity_MlirDiagnosticError {
            return None;
        }
        let parts = |diagnostic| {
            let text = printed(|sink, data| ffi!(sys::mlirDiagnosticPrint(diagnostic, sink, data)));
            (Loc(ffi!(sys::mlirDiagnosticGetLocation(diagnostic))), text)
        };
        EMITTED.take().or_else(|| {
            let (location, text) = parts(diagnostic);
            let error = input::from_mlir(&text);
            // The notes on what is unsupported list MLIR's dialects, and tell how to register more.
            let count =
                if error.fault == Fault::Invalid { ffi!(sys::mlirDiagnosticGetNumNotes(diagnostic)) } else { 0 };
            let notes = (0..count).map(|index| parts(ffi!(sys::mlirDiagnosticGetNote(diagnostic, index))));
            Some(Self { location: Some(location), notes: notes.collect(), ..error })
        })
    }
}

/// Whether `messages` are those that the comments in `text` expect. MLIR prints the differences to standard error.
pub(super) fn are_expected(name: &str, text: &str, messages: &[Message]) -> bool {
    let raw = |message: &Message| RawMessage {
        file: string_ref(name),
        text: string_ref(&message.text),
        position: message.position.unwrap_or_default(),
        is_note: message.is_note,
    };
    let messages: Vec<_> = messages.iter().map(raw).collect();
    ffi!(dotile_check_expectations(string_ref(name), string_ref(text), messages.as_ptr(), messages.len()))
}
