// Each division rounds its own way for each pair of signs, and high products are exact in 32 and 64 bits.
// RUN: split-file %s %t
// RUN: dotile run %t/each.mlir --launch %t/each.json
// RUN: dotile run %t/wide.mlir --launch %t/wide.json
// RUN: dotile-opt %t/each.mlir --lower-to-llvm | FileCheck %s

// CHECK-LABEL: llvm.func amdgpu_kernelcc @each
// CHECK: llvm.sdiv
// CHECK: llvm.srem
// CHECK: llvm.udiv
// CHECK: llvm.intr.smin

//--- each.mlir
#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [64], warpsPerCTA = [1], order = [0]}>
!ints = tensor<8xi32, #row>
!pointers = tensor<8x!tt.ptr<i32>, #row>
module attributes {"ttg.num-warps" = 1 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @each(%x: !tt.ptr<i32>, %y: !tt.ptr<i32>, %out: !tt.ptr<i32>) {
    %i = tt.make_range {start = 0 : i32, end = 8 : i32} : !ints
    %eight = arith.constant dense<8> : !ints
    %px_base = tt.splat %x : !tt.ptr<i32> -> !pointers
    %px = tt.addptr %px_base, %i : !pointers, !ints
    %py_base = tt.splat %y : !tt.ptr<i32> -> !pointers
    %py = tt.addptr %py_base, %i : !pointers, !ints
    %p0_base = tt.splat %out : !tt.ptr<i32> -> !pointers
    %p0 = tt.addptr %p0_base, %i : !pointers, !ints
    %a = tt.load %px : !pointers
    %b = tt.load %py : !pointers
    %r0 = arith.divsi %a, %b : !ints
    tt.store %p0, %r0 : !pointers
    %p1 = tt.addptr %p0, %eight : !pointers, !ints
    %r1 = arith.remsi %a, %b : !ints
    tt.store %p1, %r1 : !pointers
    %p2 = tt.addptr %p1, %eight : !pointers, !ints
    %r2 = arith.ceildivsi %a, %b : !ints
    tt.store %p2, %r2 : !pointers
    %p3 = tt.addptr %p2, %eight : !pointers, !ints
    %r3 = arith.floordivsi %a, %b : !ints
    tt.store %p3, %r3 : !pointers
    %p4 = tt.addptr %p3, %eight : !pointers, !ints
    %r4 = arith.divui %a, %b : !ints
    tt.store %p4, %r4 : !pointers
    %p5 = tt.addptr %p4, %eight : !pointers, !ints
    %r5 = arith.remui %a, %b : !ints
    tt.store %p5, %r5 : !pointers
    %p6 = tt.addptr %p5, %eight : !pointers, !ints
    %r6 = arith.ceildivui %a, %b : !ints
    tt.store %p6, %r6 : !pointers
    %p7 = tt.addptr %p6, %eight : !pointers, !ints
    %r7 = arith.muli %a, %b : !ints
    tt.store %p7, %r7 : !pointers
    %p8 = tt.addptr %p7, %eight : !pointers, !ints
    %r8 = arith.minsi %a, %b : !ints
    tt.store %p8, %r8 : !pointers
    %p9 = tt.addptr %p8, %eight : !pointers, !ints
    %r9 = arith.maxui %a, %b : !ints
    tt.store %p9, %r9 : !pointers
    %p10 = tt.addptr %p9, %eight : !pointers, !ints
    %r10 = tt.mulhiui %a, %b : !ints
    tt.store %p10, %r10 : !pointers
    tt.return
  }
}

//--- each.json
{"grid": [1], "buffers": {
  "x": {"dtype": "i32", "shape": [8], "fill": {"values": [7, -7, 7, -7, 6, 0, 2147483647, -2147483648]}},
  "y": {"dtype": "i32", "shape": [8], "fill": {"values": [2, 2, -2, -2, 3, 5, 10, 3]}},
  "out": {"dtype": "i32", "shape": [88]}},
 "args": [{"buffer": "x"}, {"buffer": "y"}, {"buffer": "out"}],
 "expect": [{"buffer": "out", "values": [3, -3, -3, 3, 2, 0, 214748364, -715827882, 1, -1, 1, -1, 0, 0, 7, -2, 4, -3, -3, 4, 2, 0, 214748365, -715827882, 3, -4, -4, 3, 2, 0, 214748364, -715827883, 3, 2147483644, 0, 0, 2, 0, 214748364, 715827882, 1, 1, 7, -7, 0, 0, 7, 2, 4, 2147483645, 1, 1, 2, 0, 214748365, 715827883, 14, -14, -14, 14, 18, 0, -10, -2147483648, 2, -7, -2, -7, 3, 0, 10, -2147483648, 7, -7, -2, -2, 6, 5, 2147483647, -2147483648, 0, 1, 6, -9, 0, 0, 4, 1]}]}

//--- wide.mlir
module attributes {"ttg.num-warps" = 1 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @wide(%x: i64, %y: i64, %unsigned: !tt.ptr<i64>, %signed: !tt.ptr<i64>) {
    %high = tt.mulhiui %x, %y : i64
    tt.store %unsigned, %high : !tt.ptr<i64>
    %low, %signed_high = arith.mulsi_extended %x, %y : i64
    tt.store %signed, %signed_high : !tt.ptr<i64>
    tt.return
  }
}

//--- wide.json
{"grid": [1], "buffers": {
  "u": {"dtype": "i64", "shape": [1]},
  "s": {"dtype": "i64", "shape": [1]}},
 "args": [{"i64": -1311768467463790321}, {"i64": 1147797409030816545}, {"buffer": "u"}, {"buffer": "s"}],
 "expect": [{"buffer": "u", "values": [1066176259944180702]},
  {"buffer": "s", "values": [-81621149086635843]}]}
