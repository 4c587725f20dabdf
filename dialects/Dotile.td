// The `dotile` dialect.

class DotileOp<string mnemonic, string about, list<Trait> traits = []> : BaseOp<DotileDialect, mnemonic, about, traits>;

def MmaOp : DotileOp<"mma", "The contraction of two tensors whose axes meet as the mapping says", [Pure]> {
  let description = [{
    `a_axes` and `b_axes` have one entry for each output axis, summed axes included: that axis's position in the operand,
    or -1 where the operand lacks it. Without them, operands of equal rank meet axis by axis. `sum` lists the output
    axes that are summed away, counting from the end if negative. An extent of 1 stretches to fit. The result is `init`,
    or 0, plus the sum. `names` names the output axes for flags, messages and metadata.
  }];
  let arguments = (ins AnyRankedTensor:$a, AnyRankedTensor:$b, DenseI32ArrayAttr:$sum,
                       OptionalAttr<DenseI32ArrayAttr>:$a_axes, OptionalAttr<DenseI32ArrayAttr>:$b_axes,
                       OptionalAttr<AnyAttr>:$init, OptionalAttr<StrArrayAttr>:$names);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $a `,` $b `sum` `=` $sum
    (`a_axes` `=` $a_axes^)? (`b_axes` `=` $b_axes^)? (`init` `(` $init^ `)`)? (`names` `(` $names^ `)`)?
    attr-dict `:` type($a) `*` type($b) `->` type($result)
  }];
}

def UnpackOp : DotileOp<"unpack", "The listed registers that this thread holds of a tensor", [Pure]> {
  let description = [{
    The result is an element, or a vector of elements, one for each register. 8-bit floats come out as `i8`.
  }];
  let arguments = (ins Tensor:$src, DenseI32ArrayAttr:$registers);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$src `` $registers attr-dict `:` type($src) `->` type($result)";
}

def PackOp : DotileOp<"pack", "The tensor whose registers in this thread are the given pieces",
    [Pure, SameTypeOperands]> {
  let description = [{
    `registers` names the register that each element of the pieces fills, in order. It lists every register once.
  }];
  let arguments = (ins Variadic<AnyType>:$pieces, DenseI32ArrayAttr:$registers);
  let results = (outs Tensor:$result);
  let assemblyFormat = "$pieces $registers attr-dict `:` type($pieces) `->` type($result)";
}

def IssueOp : DotileOp<"issue", "One matrix instruction of a warp, on vectors of this thread's elements",
                       [Pure, AllTypesMatch<["c", "result"]>]> {
  let arguments = (ins StrAttr:$instruction, AnyType:$a, AnyType:$b, AnyType:$c);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$instruction $a `,` $b `,` $c attr-dict `:` type($a) `*` type($b) `->` type($result)";
}

def ClusterExchangeOp : DotileOp<"cluster_exchange", "Elements of `src` from any workgroup of the cluster",
                                 [NeedsAsyncUnits, Effects<["ORDERING"]>]> {
  let description = [{
    A position is an element's row-major index, with the workgroup's rank in the bits above. `sources` has a position in
    `src` for each bit of a position in the result, and an element comes from the XOR of those of its set bits.
  }];
  let arguments = (ins Tensor:$src, DenseI32ArrayAttr:$sources);
  let results = (outs Tensor:$result);
  let assemblyFormat = "$src `` $sources attr-dict `:` type($src) `->` type($result)";
}

def ReblockOp : DotileOp<"reblock", "The same tensor map, as a descriptor whose blocks have more or fewer of its boxes", [Pure]> {
  let arguments = (ins DescriptorType:$src);
  let results = (outs DescriptorType:$result);
  let assemblyFormat = "$src attr-dict `:` qualified(type($src)) `to` qualified(type($result))";
}

def MemDescPartOp : DotileOp<"memdesc_part", "One of several buffers that lie side by side in each stage of a ring", [IsView]> {
  let description = [{
    The entries of `src` make `stages` equal runs. The result starts `offset` entries into the run `index`, and ends within it.
  }];
  let arguments = (ins MemDescType:$src, I32:$index, I32Attr:$stages, I32Attr:$offset);
  let results = (outs MemDescType:$result);
  let assemblyFormat = "$src `[` $index `]` attr-dict `:` qualified(type($src)) `->` qualified(type($result))";
}
