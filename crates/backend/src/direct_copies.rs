//! Keeps AMD's copies from global memory into LDS in flight.
//!
//! LLVM waits for all such copies before any LDS read that it cannot tell apart from them, which would undo a pipelined
//! loop. The lowering has placed the waits that are needed, so alias scopes here say that no read needs another. MLIR
//! cannot put those on a call of an intrinsic.

use llvm_sys::core::*;
use llvm_sys::prelude::*;
use std::iter::successors;

const SHARED: u32 = 3;

/// # Safety
/// `module` must be live.
pub(crate) unsafe fn separate_from_reads(module: LLVMModuleRef) {
    fn present<T>(pointer: *mut T) -> Option<*mut T> {
        (!pointer.is_null()).then_some(pointer)
    }
    // SAFETY: every handle comes from `module`, is checked for null, and is asked only what its kind allows.
    unsafe {
        let functions = || successors(present(LLVMGetFirstFunction(module)), |&f| present(LLVMGetNextFunction(f)));
        let is_named = |function: LLVMValueRef, part: &str| {
            let mut length = 0;
            let name = LLVMGetValueName2(function, &raw mut length);
            length > 0 && String::from_utf8_lossy(std::slice::from_raw_parts(name.cast(), length)).contains(part)
        };
        let is_copy = |function: LLVMValueRef| LLVMGetIntrinsicID(function) != 0 && is_named(function, ".load.lds");
        if !functions().any(is_copy) {
            return;
        }
        let context = LLVMGetModuleContext(module);
        let text = |name: &str| LLVMMDStringInContext2(context, name.as_ptr().cast(), name.len());
        let node = |parts: &mut [LLVMMetadataRef]| LLVMMDNodeInContext2(context, parts.as_mut_ptr(), parts.len());
        let domain = node(&mut [text("lds")]);
        let [copies, reads] =
            ["copies", "reads"].map(|name| LLVMMetadataAsValue(context, node(&mut [node(&mut [text(name), domain])])));
        let [scope, apart] = ["alias.scope", "noalias"]
            .map(|kind| LLVMGetMDKindIDInContext(context, kind.as_ptr().cast(), kind.len() as u32));

        let blocks = functions()
            .flat_map(|f| successors(present(LLVMGetFirstBasicBlock(f)), |&b| present(LLVMGetNextBasicBlock(b))));
        for instruction in blocks
            .flat_map(|b| successors(present(LLVMGetFirstInstruction(b)), |&i| present(LLVMGetNextInstruction(i))))
        {
            let callee = present(LLVMIsAIntrinsicInst(instruction)).map(|call| LLVMGetCalledValue(call));
            let is_shared = |load| LLVMGetPointerAddressSpace(LLVMTypeOf(LLVMGetOperand(load, 0))) == SHARED;
            if callee.is_some_and(is_copy) {
                LLVMSetMetadata(instruction, scope, copies);
            } else if present(LLVMIsALoadInst(instruction)).is_some_and(is_shared)
                || callee.is_some_and(|f| is_named(f, ".ds.read.tr"))
            {
                LLVMSetMetadata(instruction, scope, reads);
                LLVMSetMetadata(instruction, apart, copies);
            }
        }
    }
}
