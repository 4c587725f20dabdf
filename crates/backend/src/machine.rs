//! LLVM's code generator for one target.

use crate::{Error, taken};
use dotile_target::Target;
use llvm_sys::target::*;
use llvm_sys::target_machine::LLVMCodeGenOptLevel::{LLVMCodeGenLevelDefault, LLVMCodeGenLevelLess};
use llvm_sys::target_machine::*;
use std::ffi::CString;
use std::sync::Once;

/// Options that LLVM takes only from a command line.
const LLVM_OPTIONS: &[&str] = &[
    // Addresses are already in their final form, and these passes only spend time on them or undo it.
    "-disable-lsr",
    "-amdgpu-scalar-ir-passes=false",
    "-amdgpu-load-store-vectorizer=false",
    // Accumulators stay whole, in the registers that an MFMA writes.
    "-amdgpu-codegenprepare-break-large-phis=false",
    // Each function's `amdgpu-agpr-alloc` decides which register file those are.
    "-amdgpu-mfma-vgpr-form=false",
    // Picks bytes and halves out of a register within the instruction that uses them.
    "-amdgpu-sdwa-peephole",
    // 32-bit pointers into shared memory.
    "-nvptx-short-ptr",
];

pub(crate) struct Machine(pub LLVMTargetMachineRef);

impl Machine {
    pub fn new(target: Target) -> Result<Self, Error> {
        initialize();
        let features = if target.is_amd() { crate::faults::features(target) } else { "+ptx81" };
        let [triple, cpu, features] =
            [target.triple(), target.name(), features].map(|text| CString::new(text).unwrap_or_default());
        let (mut found, mut message) = (std::ptr::null_mut(), std::ptr::null_mut());
        // SAFETY: the strings end in NUL and outlive the calls, and `found` is used only if LLVM set it.
        unsafe {
            if LLVMGetTargetFromTriple(triple.as_ptr(), &raw mut found, &raw mut message) != 0 {
                return Err(Error::Llvm(taken(message)));
            }
            // For AMD, the default level would add only passes whose work the lowering has done or must not have undone.
            let level = if target.is_amd() { LLVMCodeGenLevelLess } else { LLVMCodeGenLevelDefault };
            let relocation = LLVMRelocMode::LLVMRelocPIC;
            let model = LLVMCodeModel::LLVMCodeModelDefault;
            Ok(Self(LLVMCreateTargetMachine(
                found,
                triple.as_ptr(),
                cpu.as_ptr(),
                features.as_ptr(),
                level,
                relocation,
                model,
            )))
        }
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        // SAFETY: this is the only owner.
        unsafe { LLVMDisposeTargetMachine(self.0) }
    }
}

fn initialize() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let words = ["dotile"].into_iter().chain(LLVM_OPTIONS.iter().chain(crate::faults::OPTIONS).copied());
        let words: Vec<CString> = words.map(|word| CString::new(word).unwrap_or_default()).collect();
        let pointers: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();
        // SAFETY: `Once` keeps other threads from LLVM's registries, and the words outlive the call that reads them.
        unsafe {
            llvm_sys::error_handling::LLVMInstallFatalErrorHandler(Some(stop));
            LLVMInitializeAMDGPUTargetInfo();
            LLVMInitializeAMDGPUTarget();
            LLVMInitializeAMDGPUTargetMC();
            LLVMInitializeAMDGPUAsmPrinter();
            LLVMInitializeAMDGPUAsmParser();
            LLVMInitializeNVPTXTargetInfo();
            LLVMInitializeNVPTXTarget();
            LLVMInitializeNVPTXTargetMC();
            LLVMInitializeNVPTXAsmPrinter();
            llvm_sys::support::LLVMParseCommandLineOptions(pointers.len() as i32, pointers.as_ptr(), c"".as_ptr());
        }
    });
}

/// LLVM cannot return from such an error, which a hand-written intrinsic call can cause, and would abort.
extern "C" fn stop(reason: *const std::ffi::c_char) {
    // SAFETY: LLVM passes a string that ends in NUL.
    let reason = unsafe { std::ffi::CStr::from_ptr(reason) }.to_string_lossy();
    eprintln!("error: unsupported: LLVM has no code for this kernel on this target: {reason}");
    std::process::exit(1);
}
