// The parts of mlir-opt that MLIR's C API lacks.

#include "mlir/CAPI/Pass.h"
#include "mlir/CAPI/Support.h"
#include "mlir/IR/AsmState.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/Support/Timing.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;

struct Message {
  MlirStringRef file, text;
  unsigned line, column;
  bool isNote;
};

extern "C" {

// Takes the `--mlir-*` flags, for the rest of the process.
bool dotile_parse_mlir_flags(int count, const char *const *words) {
  registerAsmPrinterCLOptions();
  registerMLIRContextCLOptions();
  registerPassManagerCLOptions();
  registerDefaultTimingManagerCLOptions();
  return llvm::cl::ParseCommandLineOptions(count, words, "", &llvm::errs());
}

bool dotile_apply_mlir_flags(MlirPassManager manager) {
  applyDefaultTimingPassManagerCLOptions(*unwrap(manager));
  return succeeded(applyPassManagerCLOptions(*unwrap(manager)));
}

// Compares messages with the `expected-error` comments of a text, and prints the differences.
bool dotile_check_expectations(MlirStringRef name, MlirStringRef text, const Message *messages, size_t count) {
  MLIRContext context(MLIRContext::Threading::DISABLED);
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBufferCopy(unwrap(text), unwrap(name)), {});
  SourceMgrDiagnosticVerifierHandler verifier(sources, &context);
  for (const Message &message : ArrayRef(messages, count)) {
    auto where = FileLineColLoc::get(&context, unwrap(message.file), message.line, message.column);
    auto severity = message.isNote ? DiagnosticSeverity::Note : DiagnosticSeverity::Error;
    context.getDiagEngine().emit(std::move(Diagnostic(where, severity) << unwrap(message.text)));
  }
  return succeeded(verifier.verify());
}
}
