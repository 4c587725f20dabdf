//! LLVM IR to assembly, code object and PTX.

mod assemble;
mod atomics;
mod direct_copies;
mod faults;
mod link;
mod machine;
mod walk;

use dotile_target::Target;
use llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyModule};
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::target::{LLVMDisposeTargetData, LLVMSetModuleDataLayout};
use llvm_sys::target_machine::*;
use llvm_sys::transforms::pass_builder::*;
use machine::Machine;
use std::ffi::{CStr, c_char, c_void};
use std::ptr::null_mut;

/// The lowering has already hoisted, shared and vectorized, so all that is left is to sweep up.
const PASSES: &CStr = c"function(simplifycfg,early-cse,adce)";
/// `ptxas` simplifies little, and takes far longer than `instcombine` does. Loops of dots are 3% slower for it.
const COMBINING_PASSES: &CStr = c"function(simplifycfg,early-cse,instcombine<no-verify-fixpoint>,adce)";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("internal error: {0}")]
    Llvm(String),
    #[error("over a limit: {0}")]
    Resources(String),
    #[error("cannot use a temporary file for linking: {0}")]
    Io(#[from] std::io::Error),
}

/// What the LLVM dialect no longer tells of a module.
#[derive(Clone, Copy)]
pub struct Traits {
    /// If not, AMD's float sums compare and swap.
    pub allows_float_atomics: bool,
    pub has_dots: bool,
}

/// An optimized LLVM module, with its context and its code generator.
pub struct LlvmModule {
    context: LLVMContextRef,
    module: LLVMModuleRef,
    machine: Machine,
    target: Target,
}

impl LlvmModule {
    /// Translates and optimizes a module of the LLVM dialect.
    ///
    /// # Safety
    /// `module` must be a live `builtin.module` whose context has the translations to LLVM IR.
    pub unsafe fn from_mlir(module: mlir_sys::MlirOperation, target: Target, traits: Traits) -> Result<Self, Error> {
        let machine = Machine::new(target)?;
        // SAFETY: the caller vouches for `module`; everything else is made here, and `Drop` frees it once.
        unsafe {
            let context = LLVMContextCreate();
            let module = mlir_sys::mlirTranslateModuleToLLVMIR(module, context.cast()).cast();
            let translated = Self { context, module, machine, target };
            if module.is_null() {
                return Err(Error::Llvm("the lowered module does not translate to LLVM IR".into()));
            }
            let layout = LLVMCreateTargetDataLayout(translated.machine.0);
            LLVMSetModuleDataLayout(module, layout);
            LLVMDisposeTargetData(layout);
            if target.is_amd() {
                let (key, version) =
                    ("amdhsa_code_object_version", LLVMConstInt(LLVMInt32TypeInContext(context), 500, 0));
                let behavior = llvm_sys::LLVMModuleFlagBehavior::LLVMModuleFlagBehaviorError;
                LLVMAddModuleFlag(module, behavior, key.as_ptr().cast(), key.len(), LLVMValueAsMetadata(version));
                atomics::promise_device_memory(module, traits.allows_float_atomics);
                direct_copies::separate_from_reads(module);
            }
            let optimized =
                translated.optimize(if target.is_amd() || traits.has_dots { PASSES } else { COMBINING_PASSES })?;
            if target.is_amd() {
                faults::work_round(module, target);
            }
            Ok(optimized)
        }
    }

    fn optimize(self, passes: &CStr) -> Result<Self, Error> {
        let mut message = null_mut();
        // SAFETY: the module and the machine are live, and the options and messages are freed once.
        unsafe {
            let is_broken =
                LLVMVerifyModule(self.module, LLVMVerifierFailureAction::LLVMReturnStatusAction, &raw mut message) != 0;
            let complaint = taken(message);
            if is_broken {
                return Err(Error::Llvm(complaint));
            }
            let options = LLVMCreatePassBuilderOptions();
            let failure = LLVMRunPasses(self.module, passes.as_ptr(), self.machine.0, options);
            LLVMDisposePassBuilderOptions(options);
            if !failure.is_null() {
                llvm_sys::error::LLVMConsumeError(failure);
                return Err(Error::Llvm("LLVM's passes did not run".into()));
            }
        }
        Ok(self)
    }

    pub fn text(&self) -> String {
        // SAFETY: the module is live, and the string is ours to free.
        unsafe { taken(LLVMPrintModuleToString(self.module)) }
    }

    /// AMDGCN assembly, or PTX.
    pub fn assembly(self) -> Result<Vec<u8>, Error> {
        self.generate(LLVMCodeGenFileType::LLVMAssemblyFile)
    }

    /// A linked `.hsaco` or, since only NVIDIA's tools go further, PTX.
    pub fn object(self) -> Result<Vec<u8>, Error> {
        if self.target.is_amd() {
            link::link(&self.generate(LLVMCodeGenFileType::LLVMObjectFile)?)
        } else {
            self.assembly()
        }
    }

    /// The [`assembly`](Self::assembly) and the [`object`](Self::object), from one run of the code generator. This
    /// object loads the same bytes as the other, and has a few more local symbols.
    pub fn assembly_and_object(self) -> Result<(Vec<u8>, Vec<u8>), Error> {
        let assembly = self.generate(LLVMCodeGenFileType::LLVMAssemblyFile)?;
        let object = if self.target.is_amd() {
            link::link(&assemble::assemble(&self.machine, &assembly)?)?
        } else {
            assembly.clone()
        };
        Ok((assembly, object))
    }

    /// Code generation rewrites the module, so this can be called only once.
    fn generate(&self, kind: LLVMCodeGenFileType) -> Result<Vec<u8>, Error> {
        // Without a handler, LLVM ends the process on an error such as running out of registers.
        extern "C" fn gather(diagnostic: LLVMDiagnosticInfoRef, errors: *mut c_void) {
            // SAFETY: `errors` is the string below, which outlives code generation.
            unsafe {
                if LLVMGetDiagInfoSeverity(diagnostic) == llvm_sys::LLVMDiagnosticSeverity::LLVMDSError {
                    *errors.cast::<String>() += &taken(LLVMGetDiagInfoDescription(diagnostic));
                }
            }
        }
        let (mut errors, mut message, mut buffer) = (String::new(), null_mut(), null_mut());
        // SAFETY: the module and the machine are live; the buffer is read only if LLVM made it, and then freed.
        unsafe {
            LLVMSetTargetMachineAsmVerbosity(self.machine.0, 1);
            LLVMContextSetDiagnosticHandler(self.context, Some(gather), (&raw mut errors).cast());
            if LLVMTargetMachineEmitToMemoryBuffer(self.machine.0, self.module, kind, &raw mut message, &raw mut buffer)
                != 0
            {
                return Err(Error::Llvm(taken(message)));
            }
            let bytes = taken_bytes(buffer);
            let bytes = if self.target.is_amd() {
                bytes
            } else {
                faults::corrected_ptx(&String::from_utf8_lossy(&bytes)).into_bytes()
            };
            if errors.is_empty() { Ok(bytes) } else { Err(Error::Resources(errors)) }
        }
    }
}

impl Drop for LlvmModule {
    fn drop(&mut self) {
        // SAFETY: this is the only owner of the context, which frees its module.
        unsafe { LLVMContextDispose(self.context) }
    }
}

/// Copies and frees a string that LLVM made.
///
/// # Safety
/// `message` must be null, or a string for `LLVMDisposeMessage` that is not used again.
unsafe fn taken(message: *mut c_char) -> String {
    if message.is_null() {
        return String::new();
    }
    // SAFETY: by this function's contract.
    unsafe {
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeMessage(message);
        text
    }
}

/// Copies and frees a buffer that LLVM made.
///
/// # Safety
/// `buffer` must be live, and not be used again.
unsafe fn taken_bytes(buffer: LLVMMemoryBufferRef) -> Vec<u8> {
    // SAFETY: by this function's contract.
    unsafe {
        let bytes = std::slice::from_raw_parts(LLVMGetBufferStart(buffer).cast(), LLVMGetBufferSize(buffer)).to_vec();
        LLVMDisposeMemoryBuffer(buffer);
        bytes
    }
}
