// RUN: split-file %s %t

// gfx950 copies 16 bytes a lane straight into LDS, with the swizzle applied to the source, and transposes as it reads.
// RUN: cat %t/amd.mlir %t/copy.mlir > %t/gfx950.mlir
// RUN: dotile run %t/gfx950.mlir --launch %t/launch.json
// RUN: dotile compile %t/gfx950.mlir | FileCheck %s --check-prefix=GFX950 --implicit-check-not=ds_write
// GFX950-COUNT-2: global_load_lds_dwordx4
// GFX950: s_waitcnt vmcnt(0)
// GFX950: s_barrier
// GFX950-COUNT-4: ds_read_b64_tr_b16

// A wait that counts instructions needs the barrier after it too.
// RUN: sed 's/ttg.async_wait %%group {num/amdg.async_wait %%group {num_inst/' %t/gfx950.mlir > %t/counted.mlir
// RUN: dotile run %t/counted.mlir --launch %t/launch.json

// gfx942 has no such copy, so it goes through registers.
// RUN: dotile run %t/gfx950.mlir --target gfx942 --launch %t/launch.json
// RUN: dotile compile %t/gfx950.mlir --target gfx942 | FileCheck %s --check-prefix=GFX942
// GFX942-COUNT-2: global_load_dwordx4
// GFX942-COUNT-2: ds_write_b128

// RUN: sed 's/hip:gfx950/cuda:90/; s/= 64 : i32} {/= 32 : i32} {/' %t/nvidia.mlir %t/copy.mlir > %t/sm90.mlir
// RUN: dotile run %t/sm90.mlir --launch %t/launch.json
// RUN: dotile compile %t/sm90.mlir | FileCheck %s --check-prefix=SM90
// SM90-COUNT-4: cp.async.cg.shared.global {{.*}}, 16;
// SM90: cp.async.commit_group
// SM90: cp.async.wait_group 0
// SM90: bar{{(rier)?}}.sync

//--- amd.mlir
#from = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [8, 8], warpsPerCTA = [2, 1], order = [1, 0]}>
#to = #ttg.dot_op<{opIdx = 1, parent = #ttg.amd_mfma<{version = 4, warpsPerCTA = [1, 2], instrShape = [32, 32, 16], isTransposed = true}>, kWidth = 8}>
#shared = #ttg.swizzled_shared<{vec = 8, perPhase = 1, maxPhase = 8, order = [1, 0]}>

//--- nvidia.mlir
#from = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [4, 8], warpsPerCTA = [2, 1], order = [1, 0]}>
#to = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [8, 4], warpsPerCTA = [1, 2], order = [1, 0]}>
#shared = #ttg.swizzled_shared<{vec = 8, perPhase = 1, maxPhase = 8, order = [1, 0]}>

//--- copy.mlir
!buffer = !ttg.memdesc<32x64xf16, #shared, #ttg.shared_memory, mutable>
module attributes {"ttg.num-warps" = 2 : i32, ttg.target = "hip:gfx950", "ttg.threads-per-warp" = 64 : i32} {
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
    %buffer = ttg.local_alloc : () -> !buffer
    %copy = ttg.async_copy_global_to_local %from, %buffer : tensor<32x64x!tt.ptr<f16>, #from> -> !buffer
    %group = ttg.async_commit_group tokens %copy
    %landed = ttg.async_wait %group {num = 0 : i32}
    %moved = ttg.local_load %buffer token %landed : !buffer -> tensor<32x64xf16, #to>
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
