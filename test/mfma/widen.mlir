// RUN: split-file %s %t

// kWidth grows to 128 bits, and both buffers become contiguous along K: B is transposed as it is written.
// RUN: dotile-opt %t/kernel.mlir --widen-mfma-operands | FileCheck %s
// CHECK-DAG: #[[A:.*]] = #ttg.shared_linear<{offset = {{\[\[}}0, 1], [0, 2], [0, 4],
// CHECK-DAG: #[[B:.*]] = #ttg.shared_linear<{offset = {{\[\[}}1, 0], [2, 0], [4, 0],
// CHECK: ttg.local_load {{.*}} #[[A]], {{.*}} kWidth = 8
// CHECK: ttg.local_load {{.*}} #[[B]], {{.*}} kWidth = 8
// RUN: dotile compile %t/kernel.mlir | FileCheck %s --check-prefix=ASM --implicit-check-not=ds_read --implicit-check-not=v_perm
// ASM-COUNT-4: ds_read_b128
// RUN: dotile run %t/kernel.mlir --launch %t/launch.json

// RUN: dotile compile %t/kernel.mlir --keep-layouts --emit ttgir | not grep -e shared_linear -e 'kWidth = 8'

// An operand that something else also reads keeps its layout, and so its partner does too.
// RUN: sed 's|// MORE|%%kept = ttg.convert_layout %%x : !a -> tensor<32x32xf16, #rows>|' %t/kernel.mlir \
// RUN:   | dotile-opt --widen-mfma-operands | FileCheck %s --check-prefix=SHARED
// SHARED: tt.dot {{.*}} kWidth = 4{{.*}} kWidth = 4

//--- kernel.mlir
#rows = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [16, 4], warpsPerCTA = [1, 1], order = [1, 0]}>
#mma = #ttg.amd_mfma<{version = 3, warpsPerCTA = [1, 1], instrShape = [32, 32, 8], isTransposed = true}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
!buffer = !ttg.memdesc<32x32xf16, #plain, #ttg.shared_memory>
!a = tensor<32x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
!b = tensor<32x32xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
!c = tensor<32x32xf32, #mma>
module attributes {"ttg.num-warps" = 1 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @matmul(%a: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %b: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %c: !tt.ptr<f32> {tt.divisibility = 16 : i32}) {
    %pa_r = tt.make_range {start = 0 : i32, end = 32 : i32} : tensor<32xi32, #ttg.slice<{dim = 1, parent = #rows}>>
    %pa_c = tt.make_range {start = 0 : i32, end = 32 : i32} : tensor<32xi32, #ttg.slice<{dim = 0, parent = #rows}>>
    %pa_row = tt.expand_dims %pa_r {axis = 1 : i32} : tensor<32xi32, #ttg.slice<{dim = 1, parent = #rows}>> -> tensor<32x1xi32, #rows>
    %pa_column = tt.expand_dims %pa_c {axis = 0 : i32} : tensor<32xi32, #ttg.slice<{dim = 0, parent = #rows}>> -> tensor<1x32xi32, #rows>
    %pa_rows = tt.broadcast %pa_row : tensor<32x1xi32, #rows> -> tensor<32x32xi32, #rows>
    %pa_columns = tt.broadcast %pa_column : tensor<1x32xi32, #rows> -> tensor<32x32xi32, #rows>
    %pa_stride = arith.constant dense<32> : tensor<32x32xi32, #rows>
    %pa_starts = arith.muli %pa_rows, %pa_stride : tensor<32x32xi32, #rows>
    %pa_offsets = arith.addi %pa_starts, %pa_columns : tensor<32x32xi32, #rows>
    %pa_base = tt.splat %a : !tt.ptr<f16> -> tensor<32x32x!tt.ptr<f16>, #rows>
    %pa = tt.addptr %pa_base, %pa_offsets : tensor<32x32x!tt.ptr<f16>, #rows>, tensor<32x32xi32, #rows>
    %pb_r = tt.make_range {start = 0 : i32, end = 32 : i32} : tensor<32xi32, #ttg.slice<{dim = 1, parent = #rows}>>
    %pb_c = tt.make_range {start = 0 : i32, end = 32 : i32} : tensor<32xi32, #ttg.slice<{dim = 0, parent = #rows}>>
    %pb_row = tt.expand_dims %pb_r {axis = 1 : i32} : tensor<32xi32, #ttg.slice<{dim = 1, parent = #rows}>> -> tensor<32x1xi32, #rows>
    %pb_column = tt.expand_dims %pb_c {axis = 0 : i32} : tensor<32xi32, #ttg.slice<{dim = 0, parent = #rows}>> -> tensor<1x32xi32, #rows>
    %pb_rows = tt.broadcast %pb_row : tensor<32x1xi32, #rows> -> tensor<32x32xi32, #rows>
    %pb_columns = tt.broadcast %pb_column : tensor<1x32xi32, #rows> -> tensor<32x32xi32, #rows>
    %pb_stride = arith.constant dense<32> : tensor<32x32xi32, #rows>
    %pb_starts = arith.muli %pb_rows, %pb_stride : tensor<32x32xi32, #rows>
    %pb_offsets = arith.addi %pb_starts, %pb_columns : tensor<32x32xi32, #rows>
    %pb_base = tt.splat %b : !tt.ptr<f16> -> tensor<32x32x!tt.ptr<f16>, #rows>
    %pb = tt.addptr %pb_base, %pb_offsets : tensor<32x32x!tt.ptr<f16>, #rows>, tensor<32x32xi32, #rows>
    %pc_r = tt.make_range {start = 0 : i32, end = 32 : i32} : tensor<32xi32, #ttg.slice<{dim = 1, parent = #mma}>>
    %pc_c = tt.make_range {start = 0 : i32, end = 32 : i32} : tensor<32xi32, #ttg.slice<{dim = 0, parent = #mma}>>
    %pc_row = tt.expand_dims %pc_r {axis = 1 : i32} : tensor<32xi32, #ttg.slice<{dim = 1, parent = #mma}>> -> tensor<32x1xi32, #mma>
    %pc_column = tt.expand_dims %pc_c {axis = 0 : i32} : tensor<32xi32, #ttg.slice<{dim = 0, parent = #mma}>> -> tensor<1x32xi32, #mma>
    %pc_rows = tt.broadcast %pc_row : tensor<32x1xi32, #mma> -> tensor<32x32xi32, #mma>
    %pc_columns = tt.broadcast %pc_column : tensor<1x32xi32, #mma> -> tensor<32x32xi32, #mma>
    %pc_stride = arith.constant dense<32> : tensor<32x32xi32, #mma>
    %pc_starts = arith.muli %pc_rows, %pc_stride : tensor<32x32xi32, #mma>
    %pc_offsets = arith.addi %pc_starts, %pc_columns : tensor<32x32xi32, #mma>
    %pc_base = tt.splat %c : !tt.ptr<f32> -> tensor<32x32x!tt.ptr<f32>, #mma>
    %pc = tt.addptr %pc_base, %pc_offsets : tensor<32x32x!tt.ptr<f32>, #mma>, tensor<32x32xi32, #mma>
    %ga = tt.load %pa : tensor<32x32x!tt.ptr<f16>, #rows>
    %gb = tt.load %pb : tensor<32x32x!tt.ptr<f16>, #rows>
    %sa = ttg.local_alloc %ga : (tensor<32x32xf16, #rows>) -> !buffer
    %sb = ttg.local_alloc %gb : (tensor<32x32xf16, #rows>) -> !buffer
    %x = ttg.local_load %sa : !buffer -> !a
    %y = ttg.local_load %sb : !buffer -> !b
    %zero = arith.constant dense<0.0> : !c
    %d = tt.dot %x, %y, %zero : !a * !b -> !c
    // MORE
    tt.store %pc, %d : tensor<32x32x!tt.ptr<f32>, #mma>
    tt.return
  }
}

//--- launch.json
{"grid": [1], "buffers": {
  "a": {"dtype": "f16", "shape": [32, 32], "fill": {"random": {}}},
  "b": {"dtype": "f16", "shape": [32, 32], "fill": {"random": {}}},
  "c": {"dtype": "f32", "shape": [32, 32]}},
 "args": [{"buffer": "a"}, {"buffer": "b"}, {"buffer": "c"}],
 "expect": [{"buffer": "c", "matmul": {"a": "a", "b": "b"}}]}
