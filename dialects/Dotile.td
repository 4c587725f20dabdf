// The `dotile` dialect.

class DotileOp<string mnemonic, string about, list<Trait> traits = []> : BaseOp<DotileDialect, mnemonic, about, traits>;

def UnpackOp : DotileOp<"unpack", "The listed registers of this thread's share of a tensor", [Pure]> {
  let description = [{
    The result is an element, or a vector of elements, one for each register. 8-bit floats come out as `i8`.
  }];
  let arguments = (ins Tensor:$src, DenseI32ArrayAttr:$registers);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$src `` $registers attr-dict `:` type($src) `->` type($result)";
}

def PackOp : DotileOp<"pack", "The tensor of which this thread's share is the given pieces", [Pure, SameTypeOperands]> {
  let description = [{
    `registers` names the register that each element of the pieces fills, in order. It lists every register once.
  }];
  let arguments = (ins Variadic<AnyType>:$pieces, DenseI32ArrayAttr:$registers);
  let results = (outs Tensor:$result);
  let assemblyFormat = "$pieces $registers attr-dict `:` type($pieces) `->` type($result)";
}
