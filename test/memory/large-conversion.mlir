// 512x128 bf16 is twice the shared memory of gfx942, so the conversion to a dot operand goes in rounds.
// RUN: split-file %s %t
// RUN: dotile compile %t/kernel.ttgir --emit llvm -o %t/kernel.ll --metadata %t/metadata.json
// RUN: FileCheck %s --check-prefix=SIZE < %t/metadata.json
// RUN: FileCheck %s < %t/kernel.ll
// RUN: dotile run %t/kernel.ttgir --launch %t/launch.json

// SIZE: "shared": {{8192|16384|32768|65536}}
// CHECK-COUNT-3: @llvm.amdgcn.s.barrier()

//--- launch.json
{"grid": [1],
 "buffers": {"in": {"dtype": "bf16", "shape": [512, 128], "fill": {"random": {"min": -250, "max": 250}}},
             "out": {"dtype": "bf16", "shape": [512, 128]}},
 "args": [{"buffer": "in"}, {"buffer": "out"}],
 "expect": [{"buffer": "out", "equals": "in"}]}

//--- kernel.ttgir
#line = #ttg.blocked<{sizePerThread = [8], threadsPerWarp = [64], warpsPerCTA = [8], order = [0]}>
#rows = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [4, 16], warpsPerCTA = [8, 1], order = [1, 0]}>
#mma = #ttg.amd_mfma<{version = 3, warpsPerCTA = [8, 1], instrShape = [32, 32, 8], isTransposed = true}>
#operand = #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>
module attributes {"ttg.num-warps" = 8 : i32, ttg.target = "hip:gfx942"} {
  tt.func @convert(%in: !tt.ptr<bf16> {tt.divisibility = 16 : i32}, %out: !tt.ptr<bf16> {tt.divisibility = 16 : i32}) {
    %range = tt.make_range {start = 0 : i32, end = 65536 : i32} : tensor<65536xi32, #line>
    %from = tt.reshape %range : tensor<65536xi32, #line> -> tensor<512x128xi32, #rows>
    %loaded = amdg.buffer_load %in[%from] : tensor<512x128xbf16, #rows>
    %converted = ttg.convert_layout %loaded : tensor<512x128xbf16, #rows> -> tensor<512x128xbf16, #operand>
    %to_i = tt.make_range {start = 0 : i32, end = 512 : i32} : tensor<512xi32, #ttg.slice<{dim = 1, parent = #operand}>>
    %to_j = tt.make_range {start = 0 : i32, end = 128 : i32} : tensor<128xi32, #ttg.slice<{dim = 0, parent = #operand}>>
    %to_column = tt.expand_dims %to_i {axis = 1 : i32} : tensor<512xi32, #ttg.slice<{dim = 1, parent = #operand}>> -> tensor<512x1xi32, #operand>
    %to_row = tt.expand_dims %to_j {axis = 0 : i32} : tensor<128xi32, #ttg.slice<{dim = 0, parent = #operand}>> -> tensor<1x128xi32, #operand>
    %to_rows = tt.broadcast %to_column : tensor<512x1xi32, #operand> -> tensor<512x128xi32, #operand>
    %to_columns = tt.broadcast %to_row : tensor<1x128xi32, #operand> -> tensor<512x128xi32, #operand>
    %to_stride = arith.constant dense<128> : tensor<512x128xi32, #operand>
    %to_starts = arith.muli %to_rows, %to_stride : tensor<512x128xi32, #operand>
    %to = arith.addi %to_starts, %to_columns : tensor<512x128xi32, #operand>
    amdg.buffer_store %converted, %out[%to] : tensor<512x128xbf16, #operand>
    tt.return
  }
}
