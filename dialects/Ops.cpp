// The ops' syntax where ODS cannot express it, and the dialects' hooks.

#include "Dialects.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Interfaces/FunctionImplementation.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace dotile {

static Type withElement(Type type, Type element) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor ? RankedTensorType::get(tensor.getShape(), element, tensor.getEncoding()) : element;
}

static Type booleans(Type type) { return withElement(type, IntegerType::get(type.getContext(), 1)); }

static Type offsets(Type type) { return withElement(type, IntegerType::get(type.getContext(), 32)); }

static Type pointees(Type type) {
  auto pointer = dyn_cast<PointerType>(getElementTypeOrSelf(type));
  return pointer && TensorType::isValidElementType(pointer.getPointee()) ? withElement(type, pointer.getPointee()) : type;
}

// Triton 3.9 writes `!tt.ptr<f16> -> tensor<...>`, and 3.6 the tensor alone.
static ParseResult parseBufferTypes(OpAsmParser &parser, Type &pointer, Type &data) {
  if (parser.parseType(data))
    return failure();
  if (failed(parser.parseOptionalArrow())) {
    pointer = PointerType::get(parser.getContext(), getElementTypeOrSelf(data), 1);
    return success();
  }
  pointer = data;
  return parser.parseType(data);
}

static void printBufferTypes(OpAsmPrinter &printer, Operation *, Type pointer, Type data) {
  printer << pointer << " -> " << data;
}

// Keywords joined by `|`.
static ParseResult parseFlags(OpAsmParser &parser, StringAttr &flags) {
  SmallVector<StringRef> words;
  do {
    if (parser.parseKeyword(&words.emplace_back()))
      return failure();
  } while (succeeded(parser.parseOptionalVerticalBar()));
  flags = parser.getBuilder().getStringAttr(llvm::join(words, "|"));
  return success();
}

static void printFlags(OpAsmPrinter &printer, Operation *, StringAttr flags) { printer << flags.getValue(); }

// The name of each bit of a scheduling mask. Triton 3.9 writes the names, and 3.6 the number.
static const StringRef schedBits[] = {"non_mem_non_sideeffect", "valu", "salu", "mfma_wmma", "all_vmem", "vmem_read",
                                      "vmem_write", "all_ds", "ds_read", "ds_write", "transcendental"};

static ParseResult parseSchedMask(OpAsmParser &parser, IntegerAttr &mask) {
  int32_t bits = 0;
  StringAttr flags;
  SMLoc where = parser.getCurrentLocation();
  OptionalParseResult number = parser.parseOptionalInteger(bits);
  if (number.has_value() ? *number : parseFlags(parser, flags))
    return failure();
  for (StringRef word : llvm::split(flags ? flags.getValue() : "none", '|')) {
    const StringRef *bit = llvm::find(schedBits, word);
    if (bit == std::end(schedBits) && word != "none")
      return parser.emitError(where, "unknown kind of instruction '") << word << "'";
    bits |= word == "none" ? 0 : 1 << (bit - schedBits);
  }
  mask = parser.getBuilder().getI32IntegerAttr(bits);
  return success();
}

static void printSchedMask(OpAsmPrinter &printer, Operation *, IntegerAttr mask) {
  SmallVector<StringRef> words;
  for (auto [bit, word] : llvm::enumerate(schedBits))
    if (mask.getInt() >> bit & 1)
      words.push_back(word);
  printer << (words.empty() ? "none" : llvm::join(words, "|"));
}

} // namespace dotile

#define GET_OP_CLASSES
#include "OpDecls.inc"
#define GET_OP_CLASSES
#include "OpDefs.inc"
#include "DialectDefs.inc"

namespace dotile {

ParseResult FuncOp::parse(OpAsmParser &parser, OperationState &state) {
  auto type = [](Builder &builder, ArrayRef<Type> inputs, ArrayRef<Type> results, function_interface_impl::VariadicFlag,
                 std::string &) { return builder.getFunctionType(inputs, results); };
  return function_interface_impl::parseFunctionOp(parser, state, /*allowVariadic=*/false,
                                                  getFunctionTypeAttrName(state.name), type,
                                                  getArgAttrsAttrName(state.name), getResAttrsAttrName(state.name));
}

void FuncOp::print(OpAsmPrinter &printer) {
  function_interface_impl::printFunctionOp(printer, *this, /*isVariadic=*/false, getFunctionTypeAttrName(),
                                           getArgAttrsAttrName(), getResAttrsAttrName());
}

void LoadOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  effects.emplace_back(MemoryEffects::Read::get(), GlobalMemory::get());
  if (getIsVolatile())
    effects.emplace_back(MemoryEffects::Write::get(), GlobalMemory::get());
}

void TTDialect::initialize() {
  addOwnTypes();
  addOperations<
#include "tt-OpList.inc"
      >();
}

void TTGDialect::initialize() {
  addOwnTypes();
  addOperations<
#include "ttg-OpList.inc"
      >();
}

void AMDGDialect::initialize() {
  addOperations<
#include "amdg-OpList.inc"
      >();
}

void ROCDLDialect::initialize() {
  addOperations<
#include "rocdl-OpList.inc"
      >();
}

void GPUDialect::initialize() { addOperations<GpuBarrierOp>(); }

void DotileDialect::initialize() {
  addOperations<
#include "dotile-OpList.inc"
      >();
}

TTDialect::~TTDialect() { dotile_rs_context_ended(); }

void TTDialect::getCanonicalizationPatterns(RewritePatternSet &set) const {
  dotile_rs_patterns(wrap(getContext()), wrap(&set));
}

#define CONSTANTS_ARE_ARITH(Dialect)                                                                                   \
  Operation *Dialect::materializeConstant(OpBuilder &builder, Attribute value, Type type, Location where) {            \
    return arith::ConstantOp::materialize(builder, value, type, where);                                                \
  }
CONSTANTS_ARE_ARITH(TTDialect)
CONSTANTS_ARE_ARITH(TTGDialect)
CONSTANTS_ARE_ARITH(AMDGDialect)

} // namespace dotile
