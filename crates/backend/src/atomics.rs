//! What AMD's code generator must be told before it uses the hardware's atomic instructions.

use llvm_sys::core::*;
use llvm_sys::prelude::*;
use std::iter::successors;

/// Without these, many updates become compare-and-swap loops.
const PROMISES: [&str; 3] = ["amdgpu.no.fine.grained.memory", "amdgpu.no.remote.memory", "amdgpu.ignore.denormal.mode"];

/// Marks each `atomicrmw` whose scope is narrower than the system as working on the GPU's own ordinary memory.
///
/// # Safety
/// `module` must be live.
pub(crate) unsafe fn promise_device_memory(module: LLVMModuleRef) {
    fn live<T>(pointer: *mut T) -> Option<*mut T> {
        (!pointer.is_null()).then_some(pointer)
    }
    // SAFETY: the caller vouches for the module, and each list is followed only up to its null end.
    unsafe {
        let context = LLVMGetModuleContext(module);
        let system = LLVMGetSyncScopeID(context, c"".as_ptr(), 0);
        let empty = LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, std::ptr::null_mut(), 0));
        let updates = successors(live(LLVMGetFirstFunction(module)), |&one| live(LLVMGetNextFunction(one)))
            .flat_map(|owner| successors(live(LLVMGetFirstBasicBlock(owner)), |&one| live(LLVMGetNextBasicBlock(one))))
            .flat_map(|owner| {
                successors(live(LLVMGetFirstInstruction(owner)), |&one| live(LLVMGetNextInstruction(one)))
            })
            .filter(|&one| !LLVMIsAAtomicRMWInst(one).is_null() && LLVMGetAtomicSyncScopeID(one) != system);
        for update in updates {
            for name in PROMISES {
                LLVMSetMetadata(
                    update,
                    LLVMGetMDKindIDInContext(context, name.as_ptr().cast(), name.len() as u32),
                    empty,
                );
            }
        }
    }
}
