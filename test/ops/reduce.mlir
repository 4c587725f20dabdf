// RUN: split-file %s %t

// Lanes meet through DPP where they can. Warps meet once, in four bytes each.
// RUN: dotile compile %t/sum.mlir --target gfx942 --metadata %t/sum.meta | FileCheck %s --check-prefixes=SUM,GFX942
// RUN: dotile compile %t/sum.mlir --target gfx950 | FileCheck %s --check-prefixes=SUM,GFX950
// RUN: FileCheck %s --check-prefix=SCRATCH < %t/sum.meta
// RUN: dotile run %t/sum.mlir --target gfx942 --launch %t/sum.json
// RUN: dotile run %t/sum.mlir --target gfx950 --launch %t/sum.json
// SUM-COUNT-4: v_add_f32_dpp
// GFX942: ds_swizzle_b32
// GFX942: ds_bpermute_b32
// GFX950: v_permlane16_swap_b32
// GFX950: v_permlane32_swap_b32
// SUM: ds_write_b32
// SUM: s_barrier
// SUM: ds_read_b128
// SUM-NOT: s_barrier
// SCRATCH: "shared": 16

// Two halves share a shuffle, and an axis within a warp needs no barrier.
// RUN: dotile compile %t/halves.mlir --emit llvm | FileCheck %s --check-prefix=HALVES --implicit-check-not=barrier
// HALVES-COUNT-5: call i32 @llvm.nvvm.shfl.sync.bfly
// HALVES-NOT: call i32 @llvm.nvvm.shfl

// A combiner that takes one side still leaves every lane with the same, and booleans reduce too.
// RUN: dotile run %t/any.mlir --launch %t/any.json

//--- sum.mlir
#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [64], warpsPerCTA = [4], order = [0]}>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func public @k(%out: !tt.ptr<f32>) {
    %range = tt.make_range {start = 0 : i32, end = 256 : i32} : tensor<256xi32, #row>
    %x = arith.sitofp %range : tensor<256xi32, #row> to tensor<256xf32, #row>
    %sum = "tt.reduce"(%x) <{axis = 0 : i32}> ({
    ^bb0(%a: f32, %b: f32):
      %c = arith.addf %a, %b : f32
      tt.reduce.return %c : f32
    }) : (tensor<256xf32, #row>) -> f32
    tt.store %out, %sum : !tt.ptr<f32>
    tt.return
  }
}

//--- sum.json
{"grid": [1], "buffers": {"out": {"dtype": "f32", "shape": [1]}}, "args": [{"buffer": "out"}],
 "expect": [{"buffer": "out", "values": [32640]}]}

//--- halves.mlir
#tile = #ttg.blocked<{sizePerThread = [1, 2], threadsPerWarp = [32, 1], warpsPerCTA = [1, 2], order = [1, 0]}>
#line = #ttg.slice<{dim = 0, parent = #tile}>
module attributes {"ttg.num-warps" = 2 : i32, ttg.target = "cuda:90"} {
  tt.func public @k(%x: f16, %out: !tt.ptr<f16>) {
    %first = tt.splat %out : !tt.ptr<f16> -> tensor<4x!tt.ptr<f16>, #line>
    %columns = tt.make_range {start = 0 : i32, end = 4 : i32} : tensor<4xi32, #line>
    %at = tt.addptr %first, %columns : tensor<4x!tt.ptr<f16>, #line>, tensor<4xi32, #line>
    %loaded = tt.load %at : tensor<4x!tt.ptr<f16>, #line>
    %thin = tt.expand_dims %loaded {axis = 0 : i32} : tensor<4xf16, #line> -> tensor<1x4xf16, #tile>
    %all = tt.broadcast %thin : tensor<1x4xf16, #tile> -> tensor<32x4xf16, #tile>
    %sums = "tt.reduce"(%all) <{axis = 0 : i32}> ({
    ^bb0(%a: f16, %b: f16):
      %c = arith.addf %a, %b : f16
      tt.reduce.return %c : f16
    }) : (tensor<32x4xf16, #tile>) -> tensor<4xf16, #line>
    tt.store %at, %sums : tensor<4x!tt.ptr<f16>, #line>
    tt.return
  }
}

//--- any.mlir
#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [2], order = [0]}>
module attributes {"ttg.num-warps" = 2 : i32, ttg.target = "cuda:90"} {
  tt.func public @k(%out: !tt.ptr<i32>) {
    %range = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32, #row>
    %any = "tt.reduce"(%range) <{axis = 0 : i32}> ({
    ^bb0(%a: i32, %b: i32):
      tt.reduce.return %a : i32
    }) : (tensor<64xi32, #row>) -> i32
    %copies = tt.splat %any : i32 -> tensor<64xi32, #row>
    %is_own = arith.cmpi eq, %copies, %range : tensor<64xi32, #row>
    %ones = arith.extui %is_own : tensor<64xi1, #row> to tensor<64xi32, #row>
    %found:2 = "tt.reduce"(%is_own, %ones) <{axis = 0 : i32}> ({
    ^bb0(%a: i1, %m: i32, %b: i1, %n: i32):
      %c = arith.ori %a, %b : i1
      %sum = arith.addi %m, %n : i32
      tt.reduce.return %c, %sum : i1, i32
    }) : (tensor<64xi1, #row>, tensor<64xi32, #row>) -> (i1, i32)
    tt.store %out, %found#1, %found#0 : !tt.ptr<i32>
    tt.return
  }
}

//--- any.json
{"grid": [1], "buffers": {"out": {"dtype": "i32", "shape": [1]}}, "args": [{"buffer": "out"}],
 "expect": [{"buffer": "out", "values": [1]}]}
