//! Registered passes, and MLIR's flags for watching them.

use super::{Session, ffi, printed, string_ref};
use melior::pass::PassManager;
use mlir_sys as sys;
use std::ffi::{CString, c_char, c_int};
use std::sync::{Once, OnceLock};

unsafe extern "C" {
    fn dotile_parse_mlir_flags(count: c_int, words: *const *const c_char) -> bool;
    fn dotile_apply_mlir_flags(manager: sys::MlirPassManager) -> bool;
}

/// Whether MLIR's flags were understood, once they were given.
static FLAGS: OnceLock<bool> = OnceLock::new();

/// Registered passes, ready to run.
pub struct Pipeline<'s>(pub(super) PassManager<'s>);

fn register_stock_passes() {
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| {
        ffi!(sys::mlirRegisterTransformsCanonicalizer());
        ffi!(sys::mlirRegisterTransformsCSE());
        ffi!(sys::mlirRegisterTransformsLoopInvariantCodeMotion());
        ffi!(sys::mlirRegisterTransformsSymbolDCE());
        ffi!(sys::mlirRegisterTransformsStripDebugInfo());
    });
}

/// Takes flags such as `--mlir-timing` for the rest of the process; only the first call counts. MLIR prints what is
/// wrong with them to standard error, after the name `program`.
pub fn set_mlir_flags(program: &str, flags: &[String]) -> bool {
    *FLAGS.get_or_init(|| {
        register_stock_passes();
        let words = std::iter::once(program).chain(flags.iter().map(String::as_str));
        let words: Vec<_> = words.filter_map(|word| CString::new(word).ok()).collect();
        // LLVM keeps pointers into the words.
        let words: Vec<_> = words.leak().iter().map(|word| word.as_ptr()).collect();
        ffi!(dotile_parse_mlir_flags(words.len() as c_int, words.as_ptr()))
    })
}

impl<'s> Pipeline<'s> {
    /// Reads a pipeline such as `builtin.module(canonicalize,cse)`. It verifies the IR after each pass.
    pub fn new(session: &'s Session, text: &str) -> Result<Self, String> {
        register_stock_passes();
        let manager = PassManager::new(&session.context);
        let passes = ffi!(sys::mlirPassManagerGetAsOpPassManager(manager.to_raw()));
        let mut parsed = false;
        let why = printed(|sink, data| {
            parsed = ffi!(sys::mlirParsePassPipeline(passes, string_ref(text), sink, data)).value != 0;
        });
        if parsed { Ok(Self(manager)) } else { Err(why) }
    }

    /// Makes it print and time as [`set_mlir_flags`] asked.
    pub fn watched(self) -> Result<Self, String> {
        let applied = FLAGS.get().is_none() || ffi!(dotile_apply_mlir_flags(self.0.to_raw()));
        if applied { Ok(self) } else { Err("error: the --mlir flags do not go together\n".into()) }
    }
}
