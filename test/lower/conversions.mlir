// Each layout conversion takes the cheapest of three routes.
// RUN: split-file %s %t
// DEFINE: %{route} = rename
// DEFINE: %{check} = cat %t/%{route}.mlir %t/copy.mlir > %t/kernel.mlir \
// DEFINE:   && dotile run %t/kernel.mlir --launch %t/launch.json \
// DEFINE:   && dotile compile %t/kernel.mlir | FileCheck %s --check-prefix=%{route} --implicit-check-not=s_barrier

// RUN: %{check}
// rename: s_endpgm

// Sixteen halves move as eight words, although which register a lane needs depends on the lane.
// REDEFINE: %{route} = shuffle
// RUN: %{check}
// shuffle-COUNT-8: ds_bpermute_b32

// The scratch holds half of the tensor at a time.
// REDEFINE: %{route} = exchange
// RUN: %{check}
// exchange: ds_write_b128
// exchange: s_barrier
// exchange: ds_read_b128
// exchange: s_barrier
// exchange: ds_write_b128
// exchange: s_barrier
// exchange: ds_read_b128

//--- rename.mlir
#to = #ttg.linear<{register = [[16, 0], [0, 4], [0, 1], [0, 2]], lane = [[0, 8], [0, 16], [0, 32], [1, 0], [2, 0], [4, 0]], warp = [[8, 0]], block = []}>

//--- shuffle.mlir
#to = #ttg.linear<{register = [[0, 1], [0, 2], [0, 8], [1, 0]], lane = [[0, 4], [16, 0], [0, 32], [0, 16], [2, 0], [4, 0]], warp = [[8, 0]], block = []}>

//--- exchange.mlir
#to = #ttg.linear<{register = [[0, 1], [0, 2], [0, 4], [16, 0]], lane = [[1, 0], [2, 0], [4, 0], [8, 0], [0, 8], [0, 16]], warp = [[0, 32]], block = []}>

//--- copy.mlir
#from = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [8, 8], warpsPerCTA = [2, 1], order = [1, 0]}>
module attributes {"ttg.num-warps" = 2 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @copy(%x: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %out: !tt.ptr<f16> {tt.divisibility = 16 : i32}) {
    %from_r = tt.make_range {start = 0 : i32, end = 32 : i32} : tensor<32xi32, #ttg.slice<{dim = 1, parent = #from}>>
    %from_c = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #from}>>
    %from_row = tt.expand_dims %from_r {axis = 1 : i32} : tensor<32xi32, #ttg.slice<{dim = 1, parent = #from}>> -> tensor<32x1xi32, #from>
    %from_column = tt.expand_dims %from_c {axis = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #from}>> -> tensor<1x64xi32, #from>
    %from_rows = tt.broadcast %from_row : tensor<32x1xi32, #from> -> tensor<32x64xi32, #from>
    %from_columns = tt.broadcast %from_column : tensor<1x64xi32, #from> -> tensor<32x64xi32, #from>
    %from_stride = arith.constant dense<64> : tensor<32x64xi32, #from>
    %from_starts = arith.muli %from_rows, %from_stride : tensor<32x64xi32, #from>
    %from_offsets = arith.addi %from_starts, %from_columns : tensor<32x64xi32, #from>
    %from_base = tt.splat %x : !tt.ptr<f16> -> tensor<32x64x!tt.ptr<f16>, #from>
    %from = tt.addptr %from_base, %from_offsets : tensor<32x64x!tt.ptr<f16>, #from>, tensor<32x64xi32, #from>
    %v = tt.load %from : tensor<32x64x!tt.ptr<f16>, #from>
    %moved = ttg.convert_layout %v : tensor<32x64xf16, #from> -> tensor<32x64xf16, #to>
    %to_r = tt.make_range {start = 0 : i32, end = 32 : i32} : tensor<32xi32, #ttg.slice<{dim = 1, parent = #to}>>
    %to_c = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #to}>>
    %to_row = tt.expand_dims %to_r {axis = 1 : i32} : tensor<32xi32, #ttg.slice<{dim = 1, parent = #to}>> -> tensor<32x1xi32, #to>
    %to_column = tt.expand_dims %to_c {axis = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #to}>> -> tensor<1x64xi32, #to>
    %to_rows = tt.broadcast %to_row : tensor<32x1xi32, #to> -> tensor<32x64xi32, #to>
    %to_columns = tt.broadcast %to_column : tensor<1x64xi32, #to> -> tensor<32x64xi32, #to>
    %to_stride = arith.constant dense<64> : tensor<32x64xi32, #to>
    %to_starts = arith.muli %to_rows, %to_stride : tensor<32x64xi32, #to>
    %to_offsets = arith.addi %to_starts, %to_columns : tensor<32x64xi32, #to>
    %to_base = tt.splat %out : !tt.ptr<f16> -> tensor<32x64x!tt.ptr<f16>, #to>
    %to = tt.addptr %to_base, %to_offsets : tensor<32x64x!tt.ptr<f16>, #to>, tensor<32x64xi32, #to>
    tt.store %to, %moved : tensor<32x64x!tt.ptr<f16>, #to>
    tt.return
  }
}

//--- launch.json
{"grid": [1], "buffers": {
  "x": {"dtype": "f16", "shape": [2048], "fill": {"iota": 0}},
  "out": {"dtype": "f16", "shape": [2048]}},
 "args": [{"buffer": "x"}, {"buffer": "out"}],
 "expect": [{"buffer": "out", "equals": "x"}]}
