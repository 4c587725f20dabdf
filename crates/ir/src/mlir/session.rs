//! A context with Dotile's dialects, and the modules that it owns.

use super::{Op, ffi, handle, printed, string_ref};
use crate::{Error, PassInfo, PassOptions};
use melior::pass::PassManager;
use mlir_sys as sys;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Once;

handle! { Context(MlirContext) }

unsafe extern "C" {
    fn dotile_load_dialects(context: sys::MlirContext);
}

impl Context {
    pub(super) fn borrowed<'c>(self) -> melior::ContextRef<'c> {
        ffi!(melior::ContextRef::from_raw(self.0))
    }
}

/// Owns a context, and gathers its diagnostics. A failed step returns them, ready to print.
pub struct Session {
    context: melior::Context,
    diagnostics: Rc<RefCell<String>>,
}

pub struct Module<'s> {
    session: &'s Session,
    module: melior::ir::Module<'s>,
}

/// Registered passes, ready to run.
pub struct Pipeline<'s>(PassManager<'s>);

impl Default for Session {
    fn default() -> Self {
        Self::new()
    }
}

impl Session {
    pub fn new() -> Self {
        static STOCK_PASSES: Once = Once::new();
        STOCK_PASSES.call_once(|| {
            ffi!(sys::mlirRegisterTransformsCanonicalizer());
            ffi!(sys::mlirRegisterTransformsCSE());
            ffi!(sys::mlirRegisterTransformsLoopInvariantCodeMotion());
            ffi!(sys::mlirRegisterTransformsSymbolDCE());
            ffi!(sys::mlirRegisterTransformsStripDebugInfo());
        });
        // Callbacks into Rust keep per-thread caches, and kernels are too small to gain from threads.
        let context = melior::Context::new_with_threading(false);
        ffi!(dotile_load_dialects(context.to_raw()));
        let diagnostics = Rc::new(RefCell::new(String::new()));
        let sink = Rc::clone(&diagnostics);
        context.attach_diagnostic_handler(move |diagnostic| {
            let place = super::Loc(diagnostic.location().to_raw()).source_line();
            *sink.borrow_mut() +=
                &format!("{}: error: {diagnostic}\n", place.map(|line| line.to_string()).unwrap_or_default());
            true
        });
        Self { context, diagnostics }
    }

    pub fn context(&self) -> Context {
        Context(self.context.to_raw())
    }

    /// Parses and verifies `text`, which messages call `name`.
    pub fn parse(&self, name: &str, text: &str) -> Result<Module<'_>, String> {
        let terminated = format!("{text}\0");
        let source = string_ref(&terminated[..text.len()]);
        let op = ffi!(sys::mlirOperationCreateParse(self.context.to_raw(), source, string_ref(name)));
        let op = Op::nullable(op).ok_or_else(|| self.diagnostics.take())?;
        let module = ffi!(melior::ir::Module::from_option_raw(sys::mlirModuleFromOperation(op.0)));
        let module = module.unwrap_or_else(|| {
            let module = ffi!(sys::mlirModuleCreateEmpty(op.loc().0));
            ffi!(sys::mlirBlockAppendOwnedOperation(sys::mlirModuleGetBody(module), op.0));
            ffi!(melior::ir::Module::from_raw(module))
        });
        Ok(Module { session: self, module })
    }

    /// Reads a pipeline such as `builtin.module(canonicalize,cse)`. It verifies the IR after each pass.
    pub fn pipeline(&self, text: &str) -> Result<Pipeline<'_>, String> {
        let manager = PassManager::new(&self.context);
        let passes = ffi!(sys::mlirPassManagerGetAsOpPassManager(manager.to_raw()));
        let mut parsed = false;
        let why = printed(|sink, data| {
            parsed = ffi!(sys::mlirParsePassPipeline(passes, string_ref(text), sink, data)).value != 0;
        });
        if parsed { Ok(Pipeline(manager)) } else { Err(why) }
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
            self.session.diagnostics.take()
        })
    }

    pub fn run(&mut self, pass: &PassInfo, options: &PassOptions) -> Result<(), String> {
        self.try_with(|root| (pass.run)(root, options))
    }

    /// Runs registered passes, listed as in `canonicalize,cse`, without verifying between them.
    pub fn run_pipeline(&mut self, passes: &str) -> Result<(), String> {
        let pipeline = self.session.pipeline(&format!("builtin.module({passes})"))?;
        pipeline.0.enable_verifier(false);
        self.run_passes(&pipeline)
    }

    pub fn run_passes(&mut self, pipeline: &Pipeline) -> Result<(), String> {
        pipeline.0.run(&mut self.module).map_err(|_| self.session.diagnostics.take())
    }

    pub fn verify(&self) -> Result<(), String> {
        if self.op().verify() { Ok(()) } else { Err(self.session.diagnostics.take()) }
    }

    pub fn print(&self, with_locations: bool) -> String {
        let flags = ffi!(sys::mlirOpPrintingFlagsCreate());
        ffi!(sys::mlirOpPrintingFlagsEnableDebugInfo(flags, with_locations, false));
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
