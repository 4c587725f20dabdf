// Ops that change a shape only rename registers.
// RUN: split-file %s %t
// RUN: dotile run %t/kernel.mlir --launch %t/launch.json
// RUN: dotile compile %t/kernel.mlir | FileCheck %s --implicit-check-not=ds_bpermute --implicit-check-not=ds_write
// CHECK: global_store_dword

//--- kernel.mlir
#row = #ttg.blocked<{sizePerThread = [2], threadsPerWarp = [64], warpsPerCTA = [1], order = [0]}>
#halves = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [64], warpsPerCTA = [1], order = [0]}>
#pairs = #ttg.blocked<{sizePerThread = [1, 2], threadsPerWarp = [64, 1], warpsPerCTA = [1, 1], order = [1, 0]}>
#matrix = #ttg.blocked<{sizePerThread = [1, 2], threadsPerWarp = [16, 4], warpsPerCTA = [1, 1], order = [1, 0]}>
#turned = #ttg.blocked<{sizePerThread = [2, 1], threadsPerWarp = [4, 16], warpsPerCTA = [1, 1], order = [0, 1]}>
!ints = tensor<32xi32, #row>
module attributes {"ttg.num-warps" = 1 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32} {
  // Swaps the elements of each pair, and then transposes them as a 4x8 matrix.
  tt.func public @shapes(%out: !tt.ptr<i32>) {
    %i = tt.make_range {start = 0 : i32, end = 32 : i32} : !ints
    %pairs = tt.reshape %i : !ints -> tensor<16x2xi32, #pairs>
    %even, %odd = tt.split %pairs : tensor<16x2xi32, #pairs> -> tensor<16xi32, #halves>
    %swapped = tt.join %odd, %even : tensor<16xi32, #halves> -> tensor<16x2xi32, #pairs>
    %matrix = tt.reshape %swapped : tensor<16x2xi32, #pairs> -> tensor<4x8xi32, #matrix>
    %turned = tt.trans %matrix {order = array<i32: 1, 0>} : tensor<4x8xi32, #matrix> -> tensor<8x4xi32, #turned>
    %hundreds = arith.constant dense<[[0, 100, 200, 300]]> : tensor<1x4xi32, #turned>
    %by_column = tt.broadcast %hundreds : tensor<1x4xi32, #turned> -> tensor<8x4xi32, #turned>
    %sum = arith.addi %turned, %by_column : tensor<8x4xi32, #turned>
    %to_r = tt.make_range {start = 0 : i32, end = 8 : i32} : tensor<8xi32, #ttg.slice<{dim = 1, parent = #turned}>>
    %to_c = tt.make_range {start = 0 : i32, end = 4 : i32} : tensor<4xi32, #ttg.slice<{dim = 0, parent = #turned}>>
    %to_row = tt.expand_dims %to_r {axis = 1 : i32} : tensor<8xi32, #ttg.slice<{dim = 1, parent = #turned}>> -> tensor<8x1xi32, #turned>
    %to_column = tt.expand_dims %to_c {axis = 0 : i32} : tensor<4xi32, #ttg.slice<{dim = 0, parent = #turned}>> -> tensor<1x4xi32, #turned>
    %to_rows = tt.broadcast %to_row : tensor<8x1xi32, #turned> -> tensor<8x4xi32, #turned>
    %to_columns = tt.broadcast %to_column : tensor<1x4xi32, #turned> -> tensor<8x4xi32, #turned>
    %to_stride = arith.constant dense<4> : tensor<8x4xi32, #turned>
    %to_starts = arith.muli %to_rows, %to_stride : tensor<8x4xi32, #turned>
    %to_offsets = arith.addi %to_starts, %to_columns : tensor<8x4xi32, #turned>
    %to_base = tt.splat %out : !tt.ptr<i32> -> tensor<8x4x!tt.ptr<i32>, #turned>
    %to = tt.addptr %to_base, %to_offsets : tensor<8x4x!tt.ptr<i32>, #turned>, tensor<8x4xi32, #turned>
    tt.store %to, %sum : tensor<8x4x!tt.ptr<i32>, #turned>
    tt.return
  }
}

//--- launch.json
{"grid": [1], "buffers": {
  "out": {"dtype": "i32", "shape": [32]}},
 "args": [{"buffer": "out"}],
 "expect": [{"buffer": "out", "values": [1, 109, 217, 325, 0, 108, 216, 324, 3, 111, 219, 327, 2, 110, 218, 326, 5, 113, 221, 329, 4, 112, 220, 328, 7, 115, 223, 331, 6, 114, 222, 330]}]}
