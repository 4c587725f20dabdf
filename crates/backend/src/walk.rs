//! Lists the parts of an LLVM module.

use llvm_sys::core::*;
use llvm_sys::prelude::*;
use std::iter::successors;

pub(crate) fn present<T>(pointer: *mut T) -> Option<*mut T> {
    (!pointer.is_null()).then_some(pointer)
}

/// # Safety
/// `module` must be live.
pub(crate) unsafe fn instructions(module: LLVMModuleRef) -> Vec<LLVMValueRef> {
    // SAFETY: the caller vouches for the module, and each list is followed only up to its null end.
    unsafe {
        successors(present(LLVMGetFirstFunction(module)), |&one| present(LLVMGetNextFunction(one)))
            .flat_map(|owner| {
                successors(present(LLVMGetFirstBasicBlock(owner)), |&one| present(LLVMGetNextBasicBlock(one)))
            })
            .flat_map(|owner| {
                successors(present(LLVMGetFirstInstruction(owner)), |&one| present(LLVMGetNextInstruction(one)))
            })
            .collect()
    }
}

/// The name of the intrinsic that `value` calls, if it does.
///
/// # Safety
/// `value` must be live.
pub(crate) unsafe fn intrinsic(value: LLVMValueRef) -> Option<String> {
    // SAFETY: only a call of an intrinsic is asked for its callee, and that has a name of the given length.
    unsafe {
        let (callee, mut length) = (LLVMGetCalledValue(present(LLVMIsAIntrinsicInst(value))?), 0);
        let name = LLVMGetValueName2(callee, &raw mut length);
        Some(String::from_utf8_lossy(std::slice::from_raw_parts(name.cast(), length)).into_owned())
    }
}
