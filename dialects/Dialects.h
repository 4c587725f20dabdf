// The generated dialect classes, and the Rust functions that they call.
#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Rewrite.h"
#include "mlir/CAPI/Support.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

extern "C" {
bool dotile_rs_verify(MlirOperation op);
bool dotile_rs_verify_call(MlirOperation call, MlirOperation callee);
bool dotile_rs_fold(MlirOperation op, MlirValue *value, MlirAttribute *constant);
void dotile_rs_patterns(MlirContext context, MlirRewritePatternSet set);
MlirAttribute dotile_rs_normalize_layout(MlirStringRef kind, MlirAttribute fields, MlirLocation where);
void dotile_rs_context_ended();
}

namespace dotile {

template <class Op> struct RustHooks : mlir::OpTrait::TraitBase<Op, RustHooks> {
  static mlir::LogicalResult verifyRegionTrait(mlir::Operation *op) { return mlir::success(dotile_rs_verify(wrap(op))); }

  static mlir::LogicalResult foldTrait(mlir::Operation *op, llvm::ArrayRef<mlir::Attribute>,
                                       llvm::SmallVectorImpl<mlir::OpFoldResult> &results) {
    MlirValue value{};
    MlirAttribute constant{};
    if (!dotile_rs_fold(wrap(op), &value, &constant))
      return mlir::failure();
    results.push_back(value.ptr ? mlir::OpFoldResult(unwrap(value)) : mlir::OpFoldResult(unwrap(constant)));
    return mlir::success();
  }
};

struct GlobalMemory : mlir::SideEffects::Resource::Base<GlobalMemory> {
  llvm::StringRef getName() final { return "global memory"; }
};

struct SharedMemory : mlir::SideEffects::Resource::Base<SharedMemory> {
  llvm::StringRef getName() final { return "shared memory"; }
};

inline mlir::OpAsmAliasResult aliasAs(llvm::raw_ostream &os, llvm::StringRef alias) {
  os << alias;
  return alias.empty() ? mlir::OpAsmAliasResult::NoAlias : mlir::OpAsmAliasResult::FinalAlias;
}

} // namespace dotile

#include "DialectDecls.inc"
#include "EnumDecls.inc"
#define GET_TYPEDEF_CLASSES
#include "tt-TypeDecls.inc"
#define GET_TYPEDEF_CLASSES
#include "ttg-TypeDecls.inc"
#define GET_ATTRDEF_CLASSES
#include "tt-AttrDecls.inc"
#define GET_ATTRDEF_CLASSES
#include "ttg-AttrDecls.inc"
