// Integers wrap as they are written, however they are rearranged.
// RUN: split-file %s %t
// RUN: dotile run %t/wrap.mlir --launch %t/wrap.json
// RUN: dotile run %t/once.mlir --launch %t/once.json
// RUN: dotile run %t/ahead.mlir --launch %t/ahead.json
// RUN: dotile-opt %t/ahead.mlir --lower-to-llvm | FileCheck %s

// An offset with a changing divisor is not computed an iteration ahead, where that divisor would be zero.
// CHECK: llvm.udiv
// CHECK: llvm.amdgcn.raw.ptr.buffer.load
// CHECK-NOT: llvm.{{[su]}}div

//--- wrap.mlir
module attributes {"ttg.num-warps" = 1 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @wrap(%bit: i1, %x: i32, %y: i32, %flipped: !tt.ptr<i64>, %sum: !tt.ptr<i64>) {
    %true = arith.constant true
    %not = arith.addi %bit, %true : i1
    %0 = arith.extsi %not : i1 to i64
    tt.store %flipped, %0 : !tt.ptr<i64>
    // A promise covers the op that makes it, and no other that computes the same.
    %wrapped = arith.addi %x, %y : i32
    %unused = arith.addi %x, %y overflow<nsw> : i32
    %1 = arith.extsi %wrapped : i32 to i64
    tt.store %sum, %1 : !tt.ptr<i64>
    tt.return
  }
}

//--- wrap.json
{"grid": [1], "buffers": {"flipped": {"dtype": "i64", "shape": [1], "fill": {"constant": 7}}, "sum": {"dtype": "i64", "shape": [1]}},
 "args": [{"i1": 1}, {"i32": 2147483647}, {"i32": 1}, {"buffer": "flipped"}, {"buffer": "sum"}],
 "expect": [{"buffer": "flipped", "values": [0]}, {"buffer": "sum", "values": [-2147483648]}]}

//--- once.mlir
// A sum with a term that can have only one value.
module attributes {"ttg.num-warps" = 1 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @once(%x: i32, %out: !tt.ptr<i32>) {
    %three = arith.constant 3 : i32
    %four = arith.constant 4 : i32
    scf.for %i = %three to %four step %three : i32 {
      %0 = arith.addi %x, %i : i32
      %1 = arith.muli %0, %four : i32
      tt.store %out, %1 : !tt.ptr<i32>
    }
    tt.return
  }
}

//--- once.json
{"grid": [1], "buffers": {"out": {"dtype": "i32", "shape": [1]}},
 "args": [{"i32": 10}, {"buffer": "out"}], "expect": [{"buffer": "out", "values": [52]}]}

//--- ahead.mlir
#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [64], warpsPerCTA = [1], order = [0]}>
!ints = tensor<4xi32, #row>
module attributes {"ttg.num-warps" = 1 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @ahead(%in: !tt.ptr<i32>, %out: !tt.ptr<i32>) {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %three = arith.constant 3 : i32
    %zeros = arith.constant dense<0> : !ints
    %range = tt.make_range {start = 0 : i32, end = 4 : i32} : !ints
    %total = scf.for %i = %zero to %three step %one iter_args(%sum = %zeros) -> !ints : i32 {
      %left = arith.subi %three, %i : i32
      %divisor = tt.splat %left : i32 -> !ints
      %offsets = arith.divsi %range, %divisor : !ints
      %value = amdg.buffer_load %in[%offsets] : !ints
      %next = arith.addi %sum, %value : !ints
      scf.yield %next : !ints
    }
    amdg.buffer_store %total, %out[%range] : !ints
    tt.return
  }
}

//--- ahead.json
{"grid": [1], "buffers": {"in": {"dtype": "i32", "shape": [4], "fill": {"iota": 0}}, "out": {"dtype": "i32", "shape": [4]}},
 "args": [{"buffer": "in"}, {"buffer": "out"}], "expect": [{"buffer": "out", "values": [0, 1, 3, 5]}]}
