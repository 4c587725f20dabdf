//! A context with Dotile's dialects, and the modules that it owns.

use super::source::Source;
use super::{Op, Pipeline, diagnostics, ffi, handle, printed};
use crate::input::{self, InputKind, Message, Position};
use crate::{Error, Fault, PassInfo, PassOptions, Shortage, verify};
use mlir_sys as sys;
use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::rc::Rc;

handle! { Context(MlirContext) }

unsafe extern "C" {
    fn dotile_load_dialects(context: sys::MlirContext);
}

impl Context {
    pub(super) fn borrowed<'c>(self) -> melior::ContextRef<'c> {
        ffi!(melior::ContextRef::from_raw(self.0))
    }
}

const MAX_ERRORS: usize = 20;

/// Owns a context, and gathers its diagnostics. A failed step returns them, ready to print.
pub struct Session {
    pub(super) context: melior::Context,
    /// The errors of the current step. The context's handler points here, so this is dropped after it.
    errors: Rc<RefCell<Vec<Error>>>,
    /// What the failed steps have returned.
    reported: RefCell<Vec<Message>>,
    shortage: Cell<Option<Shortage>>,
}

pub struct Module<'s> {
    session: &'s Session,
    module: melior::ir::Module<'s>,
    source: Source,
}

impl Default for Session {
    fn default() -> Self {
        Self::new()
    }
}

unsafe extern "C" fn gather(diagnostic: sys::MlirDiagnostic, errors: *mut c_void) -> sys::MlirLogicalResult {
    // SAFETY: `errors` is the session's, which outlives its context.
    let mut errors = unsafe { &*errors.cast::<RefCell<Vec<Error>>>() }.borrow_mut();
    if errors.len() < MAX_ERRORS {
        errors.extend(Error::from_diagnostic(diagnostic));
    }
    sys::MlirLogicalResult { value: 1 }
}

impl Session {
    pub fn new() -> Self {
        // Callbacks into Rust keep per-thread caches, and kernels are too small to gain from threads.
        let context = melior::Context::new_with_threading(false);
        ffi!(dotile_load_dialects(context.to_raw()));
        let errors = Rc::<RefCell<Vec<Error>>>::default();
        let sink = Rc::as_ptr(&errors).cast_mut().cast();
        ffi!(sys::mlirContextAttachDiagnosticHandler(context.to_raw(), Some(gather), sink, None));
        Self { context, errors, reported: RefCell::default(), shortage: Cell::default() }
    }

    pub fn context(&self) -> Context {
        Context(self.context.to_raw())
    }

    pub fn allow_unregistered_dialects(&self, allow: bool) {
        self.context.set_allow_unregistered_dialects(allow);
    }

    /// Parses and verifies `text`, which messages call `name`.
    pub fn parse(&self, name: &str, text: &str) -> Result<Module<'_>, String> {
        let mut source = Source::new(self.context(), name, text);
        if let Err((position, error)) = input::scan(source.text()) {
            return Err(self.mistaken(&source).unwrap_or_else(|| self.refuse(&source, position, &error)));
        }
        let Some(module) = source.parse() else {
            // The parser's later errors only say what it was reading.
            self.errors.borrow_mut().truncate(1);
            return Err(self.mistaken(&source).unwrap_or_else(|| self.failure(&source)));
        };
        let mut module = Module { session: self, module: ffi!(melior::ir::Module::from_raw(module)), source };
        if !module.op().verify() {
            self.mistaken(&module.source).map_or(Ok(()), Err)?;
            self.errors.take();
            module.source.number_locations();
            module.verify()?;
        }
        module.try_with(verify::outside_functions)?;
        Ok(module)
    }

    /// [`parse`](Self::parse), for a text that must hold exactly one module.
    pub fn parse_kernel(&self, name: &str, text: &str) -> Result<Module<'_>, String> {
        match input::why_not_one_module(text) {
            Some(why) => Err(self.refuse(&Source::new(self.context(), name, text), None, &Error::invalid(why))),
            None => self.parse(name, text),
        }
    }

    /// What the GPU lacks, if that is why the last step failed.
    pub fn shortage(&self) -> Option<Shortage> {
        self.shortage.get()
    }

    /// Whether the errors so far are just those that the `expected-error` comments of `text` ask for. The differences
    /// go to standard error.
    pub fn errors_are_expected(&self, name: &str, text: &str) -> bool {
        diagnostics::are_expected(name, text, &self.reported.take())
    }

    /// Where a text that MLIR refuses is no module at all, says what it is in place of MLIR's errors.
    fn mistaken(&self, source: &Source) -> Option<String> {
        let kind = InputKind::of(source.text()).filter(|kind| !matches!(kind, InputKind::Mlir | InputKind::Empty))?;
        self.errors.take();
        Some(self.refuse(source, None, &Error::invalid(kind.advice())))
    }

    fn refuse(&self, source: &Source, position: Option<Position>, error: &Error) -> String {
        self.report(source, vec![Message { is_note: false, position, origin: None, text: error.to_string() }])
    }

    fn failure(&self, source: &Source) -> String {
        let mut errors = self.errors.take();
        self.shortage.set(errors.iter().find_map(|error| error.shortage.as_deref().copied()));
        if errors.is_empty() {
            errors.push(Error::new(Fault::Internal, "a step failed without saying why"));
        }
        self.report(source, errors.iter().flat_map(|error| source.messages(error)).collect())
    }

    fn report(&self, source: &Source, messages: Vec<Message>) -> String {
        let text = messages.iter().map(|message| message.render(&source.name, source.text())).collect();
        self.reported.borrow_mut().extend(messages);
        text
    }
}

impl Module<'_> {
    pub fn op(&self) -> Op {
        Op(ffi!(sys::mlirModuleGetOperation(self.module.to_raw())))
    }

    /// Runs `work` on the module, and renders its error, or its panic, as a diagnostic.
    pub fn try_with<T>(&self, work: impl FnOnce(Op) -> crate::Result<T>) -> Result<T, String> {
        Error::catching(|| work(self.op())).map_err(|error| {
            error.emit(self.op().loc());
            self.session.failure(&self.source)
        })
    }

    pub fn run(&mut self, pass: &PassInfo, options: &PassOptions) -> Result<(), String> {
        self.try_with(|root| (pass.run)(root, options))
    }

    /// Runs registered passes, listed as in `canonicalize,cse`, without verifying between them.
    pub fn run_pipeline(&mut self, passes: &str) -> Result<(), String> {
        let pipeline = Pipeline::new(self.session, &format!("builtin.module({passes})"))?;
        pipeline.0.enable_verifier(false);
        self.run_passes(&pipeline)
    }

    pub fn run_passes(&mut self, pipeline: &Pipeline) -> Result<(), String> {
        // A folder or a pattern has no way to fail its pass, except by leaving an error.
        let succeeded = pipeline.0.run(&mut self.module).is_ok() && self.session.errors.borrow().is_empty();
        if succeeded { Ok(()) } else { Err(self.session.failure(&self.source)) }
    }

    pub fn verify(&self) -> Result<(), String> {
        if self.op().verify() { Ok(()) } else { Err(self.session.failure(&self.source)) }
    }

    /// Also obeys the printing flags among [`set_mlir_flags`](super::set_mlir_flags)'s.
    pub fn print(&self, with_locations: bool) -> String {
        let flags = ffi!(sys::mlirOpPrintingFlagsCreate());
        if with_locations {
            ffi!(sys::mlirOpPrintingFlagsEnableDebugInfo(flags, true, false));
        }
        ffi!(sys::mlirOpPrintingFlagsAssumeVerified(flags));
        let text = printed(|sink, data| ffi!(sys::mlirOperationPrintWithFlags(self.op().0, flags, sink, data)));
        ffi!(sys::mlirOpPrintingFlagsDestroy(flags));
        text
    }

    /// For the back end, which translates the module.
    pub fn to_raw(&self) -> sys::MlirOperation {
        self.op().0
    }
}
