//! What the C++ glue calls. A panic must not unwind into it, so each entry catches them.

use super::{Attr, Builder, CACHE, Context, Loc, Op, bytes_of, ffi, owned, string_ref};
use crate::fold::Folded;
use crate::{Error, PassInfo, PassOptions, Result, canonicalize, encoding, fold, verify};
use mlir_sys as sys;

#[repr(C)]
struct PassEntry {
    info: *const std::ffi::c_void,
    name: sys::MlirStringRef,
    summary: sys::MlirStringRef,
    option_names: *const sys::MlirStringRef,
    option_help: *const sys::MlirStringRef,
    option_count: usize,
}

unsafe extern "C" {
    fn dotile_register_pass(entry: *const PassEntry);
}

fn reporting<T>(place: Loc, work: impl FnOnce() -> Result<T>) -> Option<T> {
    Error::catching(work).map_err(|error| error.emit(place)).ok()
}

impl PassInfo {
    /// Makes the pass known to MLIR's pipeline parser. Call it once for each pass.
    pub fn register(&'static self) {
        let texts = |text: fn(&crate::PassOption) -> &'static str| {
            self.options.iter().map(|option| string_ref(text(option))).collect::<Vec<_>>().leak().as_ptr()
        };
        let entry = PassEntry {
            info: std::ptr::from_ref(self).cast(),
            name: string_ref(self.name),
            summary: string_ref(self.summary),
            option_names: texts(|option| option.name),
            option_help: texts(|option| option.help),
            option_count: self.options.len(),
        };
        ffi!(dotile_register_pass(&raw const entry));
    }
}

#[unsafe(no_mangle)]
extern "C" fn dotile_rs_run_pass(
    info: &'static PassInfo,
    root: sys::MlirOperation,
    values: *const sys::MlirStringRef,
    count: usize,
) -> bool {
    // SAFETY: the glue passes one value for each of the pass's options.
    let values = (0..count).map(|index| unsafe { *values.add(index) });
    let given = info.options.iter().zip(values).filter(|(_, value)| !bytes_of(value).is_empty());
    let options =
        given.fold(PassOptions::default(), |options, (option, value)| options.with(option.name, owned(value)));
    reporting(Op(root).loc(), || (info.run)(Op(root), &options)).is_some()
}

#[unsafe(no_mangle)]
extern "C" fn dotile_rs_verify(op: sys::MlirOperation) -> bool {
    let op = Op(op);
    reporting(op.loc(), || verify::verify(op).map_err(|error| error.at(op))).is_some()
}

#[unsafe(no_mangle)]
extern "C" fn dotile_rs_verify_call(call: sys::MlirOperation, callee: sys::MlirOperation) -> bool {
    let call = Op(call);
    reporting(call.loc(), || verify::call(call, Op::nullable(callee)).map_err(|error| error.at(call))).is_some()
}

#[unsafe(no_mangle)]
extern "C" fn dotile_rs_fold(
    op: sys::MlirOperation,
    value: &mut sys::MlirValue,
    constant: &mut sys::MlirAttribute,
) -> bool {
    match reporting(Op(op).loc(), || Ok(fold::fold(Op(op)))).flatten() {
        Some(Folded::Value(folded)) => *value = folded.0,
        Some(Folded::Constant(folded)) => *constant = folded.0,
        None => return false,
    }
    true
}

#[unsafe(no_mangle)]
extern "C" fn dotile_rs_patterns(context: sys::MlirContext, set: sys::MlirRewritePatternSet) {
    let context = Context(context).borrowed();
    for pattern in canonicalize::PATTERNS {
        let rewrite = |_, op, rewriter| {
            let mut builder = Builder::for_pattern(ffi!(sys::mlirPatternRewriterAsBase(rewriter)), Op(op));
            reporting(builder.loc, || Ok((pattern.rewrite)(Op(op), &mut builder))).flatten().is_some()
        };
        let pattern = melior::create_op_rewrite_pattern(pattern.root.name(), 1, ffi!(context.to_ref()), rewrite, &[]);
        ffi!(sys::mlirRewritePatternSetAdd(set, pattern.into_raw()));
    }
}

#[unsafe(no_mangle)]
extern "C" fn dotile_rs_normalize_layout(
    kind: sys::MlirStringRef,
    fields: sys::MlirAttribute,
    place: sys::MlirLocation,
) -> sys::MlirAttribute {
    let normal = reporting(Loc(place), || encoding::normalize(&owned(kind), Attr(fields)));
    normal.map_or_else(|| ffi!(sys::mlirAttributeGetNull()), |fields| fields.0)
}

#[unsafe(no_mangle)]
extern "C" fn dotile_rs_context_ended() {
    // During the thread's own teardown the cache may already be gone.
    _ = CACHE.try_with(|cache| cache.clear());
}
