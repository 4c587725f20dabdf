// A slice takes the right registers when it straddles two pieces of a concat, or lies deep within an MFMA result.
// RUN: split-file %s %t
// RUN: dotile run %t/straddling.ttgir --launch %t/straddling.json
// RUN: dotile run %t/straddling.ttgir --launch %t/straddling.json --no-refine
// RUN: dotile run %t/mfma.ttgir --launch %t/mfma.json
// RUN: dotile run %t/mfma.ttgir --launch %t/mfma.json --no-refine
// RUN: sed 's/\[32, 0\]/[-32, 0]/' %t/straddling.ttgir | not dotile compile - --emit llvm 2>&1 | FileCheck %s

// CHECK: error: invalid: 'amdg.extract_slice'

//--- straddling.json
{"grid": [1],
 "buffers": {"in": {"dtype": "i32", "shape": [128, 64], "fill": {"iota": 0}},
             "out": {"dtype": "i32", "shape": [64, 64]},
             "from_row_32": {"dtype": "i32", "shape": [64, 64], "fill": {"iota": 2048}}},
 "args": [{"buffer": "in"}, {"buffer": "in", "offset": 4096}, {"buffer": "out"}],
 "expect": [{"buffer": "out", "equals": "from_row_32"}]}

//--- straddling.ttgir
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 16], warpsPerCTA = [4, 1], order = [1, 0]}>
!tile = tensor<64x64xi32, #rows>
module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "hip:gfx942"} {
  tt.func @straddling(%first: !tt.ptr<i32>, %second: !tt.ptr<i32>, %out: !tt.ptr<i32>) {
    %at_i = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32, #ttg.slice<{dim = 1, parent = #rows}>>
    %at_j = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #rows}>>
    %at_column = tt.expand_dims %at_i {axis = 1 : i32} : tensor<64xi32, #ttg.slice<{dim = 1, parent = #rows}>> -> tensor<64x1xi32, #rows>
    %at_row = tt.expand_dims %at_j {axis = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #rows}>> -> tensor<1x64xi32, #rows>
    %at_rows = tt.broadcast %at_column : tensor<64x1xi32, #rows> -> tensor<64x64xi32, #rows>
    %at_columns = tt.broadcast %at_row : tensor<1x64xi32, #rows> -> tensor<64x64xi32, #rows>
    %at_stride = arith.constant dense<64> : tensor<64x64xi32, #rows>
    %at_starts = arith.muli %at_rows, %at_stride : tensor<64x64xi32, #rows>
    %at = arith.addi %at_starts, %at_columns : tensor<64x64xi32, #rows>
    %top = amdg.buffer_load %first[%at] : !tile
    %bottom = amdg.buffer_load %second[%at] : !tile
    %both = amdg.concat %top, %bottom : !tile, !tile -> tensor<128x64xi32, #rows>
    %middle = amdg.extract_slice %both [32, 0] : tensor<128x64xi32, #rows> to !tile
    amdg.buffer_store %middle, %out[%at] : !tile
    tt.return
  }
}

//--- mfma.json
{"grid": [1],
 "buffers": {"in": {"dtype": "f32", "shape": [256, 256], "fill": {"iota": 0}},
             "out": {"dtype": "f32", "shape": [64, 64]},
             "from_row_128": {"dtype": "f32", "shape": [64, 64], "fill": {"iota": 8192}}},
 "args": [{"buffer": "in"}, {"buffer": "out"}],
 "expect": [{"buffer": "out", "equals": "from_row_128"}]}

//--- mfma.ttgir
#mma = #ttg.amd_mfma<{version = 3, warpsPerCTA = [2, 2], instrShape = [32, 32, 8], isTransposed = true}>
module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "hip:gfx942"} {
  // Element (i, j) of the whole is 64 i + j, so the slice counts up from 64 * 128.
  tt.func @within_mfma(%in: !tt.ptr<f32>, %out: !tt.ptr<f32>) {
    %from_i = tt.make_range {start = 0 : i32, end = 256 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #mma}>>
    %from_j = tt.make_range {start = 0 : i32, end = 256 : i32} : tensor<256xi32, #ttg.slice<{dim = 0, parent = #mma}>>
    %from_column = tt.expand_dims %from_i {axis = 1 : i32} : tensor<256xi32, #ttg.slice<{dim = 1, parent = #mma}>> -> tensor<256x1xi32, #mma>
    %from_row = tt.expand_dims %from_j {axis = 0 : i32} : tensor<256xi32, #ttg.slice<{dim = 0, parent = #mma}>> -> tensor<1x256xi32, #mma>
    %from_rows = tt.broadcast %from_column : tensor<256x1xi32, #mma> -> tensor<256x256xi32, #mma>
    %from_columns = tt.broadcast %from_row : tensor<1x256xi32, #mma> -> tensor<256x256xi32, #mma>
    %from_stride = arith.constant dense<64> : tensor<256x256xi32, #mma>
    %from_starts = arith.muli %from_rows, %from_stride : tensor<256x256xi32, #mma>
    %from = arith.addi %from_starts, %from_columns : tensor<256x256xi32, #mma>
    %to_i = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32, #ttg.slice<{dim = 1, parent = #mma}>>
    %to_j = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #mma}>>
    %to_column = tt.expand_dims %to_i {axis = 1 : i32} : tensor<64xi32, #ttg.slice<{dim = 1, parent = #mma}>> -> tensor<64x1xi32, #mma>
    %to_row = tt.expand_dims %to_j {axis = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #mma}>> -> tensor<1x64xi32, #mma>
    %to_rows = tt.broadcast %to_column : tensor<64x1xi32, #mma> -> tensor<64x64xi32, #mma>
    %to_columns = tt.broadcast %to_row : tensor<1x64xi32, #mma> -> tensor<64x64xi32, #mma>
    %to_stride = arith.constant dense<64> : tensor<64x64xi32, #mma>
    %to_starts = arith.muli %to_rows, %to_stride : tensor<64x64xi32, #mma>
    %to = arith.addi %to_starts, %to_columns : tensor<64x64xi32, #mma>
    %whole = amdg.buffer_load %in[%from] : tensor<256x256xf32, #mma>
    %part = amdg.extract_slice %whole [128, 0] : tensor<256x256xf32, #mma> to tensor<64x64xf32, #mma>
    amdg.buffer_store %part, %out[%to] : tensor<64x64xf32, #mma>
    tt.return
  }
}
