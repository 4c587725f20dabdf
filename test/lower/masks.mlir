// Masked-off elements are neither read nor written, and a masked load needs no branch. `x` ends where its mask does.
// RUN: split-file %s %t
// RUN: dotile run %t/pointers.mlir --launch %t/launch.json
// RUN: dotile run %t/buffers.mlir --launch %t/launch.json
// RUN: dotile run %t/nvidia.mlir --launch %t/launch.json
// RUN: dotile compile %t/pointers.mlir --emit llvm | FileCheck %s --check-prefix=POINTERS
// RUN: dotile compile %t/buffers.mlir --emit llvm | FileCheck %s --check-prefix=BUFFERS

// POINTERS: define amdgpu_kernel void @masked
// POINTERS-NOT: br i1
// POINTERS: [[FROM:%[0-9]+]] = select i1 {{.*}}, ptr addrspace(1)
// POINTERS: load <4 x i32>, ptr addrspace(1) [[FROM]], align 16

// BUFFERS: define amdgpu_kernel void @masked
// BUFFERS-NOT: br i1
// BUFFERS: [[OFFSET:%[0-9]+]] = select i1 {{.*}}, i32 -2147483648
// BUFFERS: call <4 x i32> @llvm.amdgcn.raw.ptr.buffer.load.v4i32({{.*}}, i32 [[OFFSET]], i32 0, i32 0)
// BUFFERS-NOT: br i1
// BUFFERS: ret void

//--- pointers.mlir
#row = #ttg.blocked<{sizePerThread = [4], threadsPerWarp = [64], warpsPerCTA = [2], order = [0]}>
!ints = tensor<32xi32, #row>
!pointers = tensor<32x!tt.ptr<i32>, #row>
module attributes {"ttg.num-warps" = 2 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @masked(%x: !tt.ptr<i32> {tt.divisibility = 16 : i32}, %out: !tt.ptr<i32> {tt.divisibility = 16 : i32}, %read: i32 {tt.divisibility = 16 : i32}, %written: i32) {
    %i = tt.make_range {start = 0 : i32, end = 32 : i32} : !ints
    %other = arith.constant dense<-1> : !ints
    %reads = tt.splat %read : i32 -> !ints
    %is_read = arith.cmpi slt, %i, %reads : !ints
    %writes = tt.splat %written : i32 -> !ints
    %is_written = arith.cmpi slt, %i, %writes : !ints
    %from_base = tt.splat %x : !tt.ptr<i32> -> !pointers
    %from = tt.addptr %from_base, %i : !pointers, !ints
    %v = tt.load %from, %is_read, %other : !pointers
    %to_base = tt.splat %out : !tt.ptr<i32> -> !pointers
    %to = tt.addptr %to_base, %i : !pointers, !ints
    tt.store %to, %v, %is_written : !pointers
    tt.return
  }
}

//--- nvidia.mlir
#row = #ttg.blocked<{sizePerThread = [4], threadsPerWarp = [32], warpsPerCTA = [2], order = [0]}>
!ints = tensor<32xi32, #row>
!pointers = tensor<32x!tt.ptr<i32>, #row>
module attributes {"ttg.num-warps" = 2 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {
  tt.func public @masked(%x: !tt.ptr<i32> {tt.divisibility = 16 : i32}, %out: !tt.ptr<i32> {tt.divisibility = 16 : i32}, %read: i32 {tt.divisibility = 16 : i32}, %written: i32) {
    %i = tt.make_range {start = 0 : i32, end = 32 : i32} : !ints
    %other = arith.constant dense<-1> : !ints
    %reads = tt.splat %read : i32 -> !ints
    %is_read = arith.cmpi slt, %i, %reads : !ints
    %writes = tt.splat %written : i32 -> !ints
    %is_written = arith.cmpi slt, %i, %writes : !ints
    %from_base = tt.splat %x : !tt.ptr<i32> -> !pointers
    %from = tt.addptr %from_base, %i : !pointers, !ints
    %v = tt.load %from, %is_read, %other : !pointers
    %to_base = tt.splat %out : !tt.ptr<i32> -> !pointers
    %to = tt.addptr %to_base, %i : !pointers, !ints
    tt.store %to, %v, %is_written : !pointers
    tt.return
  }
}

//--- buffers.mlir
#row = #ttg.blocked<{sizePerThread = [4], threadsPerWarp = [64], warpsPerCTA = [2], order = [0]}>
!ints = tensor<32xi32, #row>
!pointers = tensor<32x!tt.ptr<i32>, #row>
module attributes {"ttg.num-warps" = 2 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @masked(%x: !tt.ptr<i32> {tt.divisibility = 16 : i32}, %out: !tt.ptr<i32> {tt.divisibility = 16 : i32}, %read: i32 {tt.divisibility = 16 : i32}, %written: i32) {
    %i = tt.make_range {start = 0 : i32, end = 32 : i32} : !ints
    %other = arith.constant dense<-1> : !ints
    %reads = tt.splat %read : i32 -> !ints
    %is_read = arith.cmpi slt, %i, %reads : !ints
    %writes = tt.splat %written : i32 -> !ints
    %is_written = arith.cmpi slt, %i, %writes : !ints
    %v = amdg.buffer_load %x[%i], %is_read, %other : !ints
    amdg.buffer_store %v, %out[%i], %is_written : !ints
    tt.return
  }
}

//--- launch.json
{"grid": [1], "buffers": {
  "x": {"dtype": "i32", "shape": [16], "fill": {"iota": 0}},
  "out": {"dtype": "i32", "shape": [32], "fill": {"constant": 7}}},
 "args": [{"buffer": "x"}, {"buffer": "out"}, {"i32": 16}, {"i32": 19}],
 "expect": [{"buffer": "out", "values": [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, -1, -1, -1, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7]}]}
