// Each op prints as it is written, and both the custom and the generic form read back the same.
// The mutation fuzzer also starts from these functions, which empty lines separate.
// RUN: dotile-opt %s -o %t && FileCheck %s < %t
// RUN: dotile-opt %t | diff %t -
// RUN: dotile-opt %t --mlir-print-op-generic | dotile-opt | diff %t -
// CHECK-DAG: #ttg.blocked<{sizePerThread = [1, 2], threadsPerWarp = [8, 8], warpsPerCTA = [2, 1], order = [1, 0]}>
// CHECK-DAG: #ttg.linear<{register = {{\[\[1], \[16]], lane = \[\[2], .*}}, warp = {{\[\[256]]}}, block = []}>
// CHECK-DAG: #ttg.amd_mfma<{version = 4, warpsPerCTA = [2, 1], instrShape = [16, 16, 32], isTransposed = true}>
// CHECK-DAG: #ttg.swizzled_shared<{vec = 4, perPhase = 2, maxPhase = 4, order = [1, 0]}>
// CHECK-DAG: #ttg.amd_rotating_shared<{vec = 2, perPhase = 1, maxPhase = 4, order = [1, 0]}>
// CHECK-DAG: #ttg.padded_shared<[32:+4] {order = [1, 0], shape = [16, 32]}>
// CHECK-DAG: #ttg.shared_linear<{offset = {{\[\[0, 1], \[1, 1]]}}}, alignment = 16>
#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [64], warpsPerCTA = [2], order = [0]}>
#rows = #ttg.blocked<{sizePerThread = [1, 2], threadsPerWarp = [8, 8], warpsPerCTA = [2, 1], order = [1, 0]}>
#columns = #ttg.blocked<{sizePerThread = [2, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 2], order = [0, 1]}>
#pairs = #ttg.blocked<{sizePerThread = [1, 2], threadsPerWarp = [64, 1], warpsPerCTA = [2, 1], order = [1, 0]}>
#flat = #ttg.linear<{register = [[1], [16]], lane = [[2], [4], [8], [32], [64], [128]], warp = [[256]], block = []}>
#down = #ttg.slice<{dim = 1, parent = #rows}>
#mma = #ttg.amd_mfma<{version = 4, warpsPerCTA = [2, 1], instrShape = [16, 16, 32], isTransposed = true}>
#a = #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>
#b = #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#swizzled = #ttg.swizzled_shared<{vec = 4, perPhase = 2, maxPhase = 4, order = [1, 0]}>
#turned = #ttg.swizzled_shared<{vec = 4, perPhase = 2, maxPhase = 4, order = [0, 1]}>
#rotating = #ttg.amd_rotating_shared<{vec = 2, perPhase = 1, maxPhase = 4, order = [1, 0]}>
#padded = #ttg.padded_shared<[32:+4] {order = [1, 0], shape = [16, 32]}>
#given = #ttg.shared_linear<{offset = [[0, 1], [1, 1]]}, alignment = 16>
#smem = #ttg.shared_memory
!floats = tensor<128xf32, #row>
!ints = tensor<128xi32, #row>
!mask = tensor<128xi1, #row>
!pointers = tensor<128x!tt.ptr<f32>, #row>
!tile = tensor<16x32xf32, #rows>
!buffer = !ttg.memdesc<16x32xf32, #plain, #smem, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 2 : i32, ttg.target = "hip:gfx950", "ttg.threads-per-warp" = 64 : i32} {

// CHECK-LABEL: tt.func public @grid(%arg0: !tt.ptr<i32> {tt.divisibility = 16 : i32}) attributes {noinline = false}
tt.func public @grid(%out: !tt.ptr<i32> {tt.divisibility = 16 : i32}) attributes {noinline = false} {
  // CHECK-NEXT: tt.get_program_id y : i32
  %0 = tt.get_program_id y : i32
  // CHECK-NEXT: tt.get_num_programs z : i32
  %1 = tt.get_num_programs z : i32
  // CHECK-NEXT: rocdl.workitem.id.x : i32
  %2 = rocdl.workitem.id.x : i32
  // CHECK-NEXT: ttg.warp_id
  %3 = ttg.warp_id
  // CHECK-NEXT: tt.mulhiui %0, %1 : i32
  %4 = tt.mulhiui %0, %1 : i32
  // CHECK-NEXT: tt.call @sum(%2, %3) : (i32, i32) -> i32
  %5 = tt.call @sum(%2, %3) : (i32, i32) -> i32
  // CHECK-NEXT: tt.store %arg0, %5 : !tt.ptr<i32>
  tt.store %out, %5 : !tt.ptr<i32>
  // CHECK-NEXT: tt.return
  tt.return
}
tt.func private @sum(%x: i32, %y: i32) -> i32 {
  %0 = arith.addi %x, %y : i32
  tt.return %0 : i32
}

// CHECK-LABEL: @debugging
tt.func @debugging(%holds: i1, %x: i32) {
  // CHECK-NEXT: tt.assert %arg0, "it holds" : i1
  tt.assert %holds, "it holds" : i1
  // CHECK-NEXT: tt.print "x: " {hex = false, isSigned = array<i32: 1>} : %arg1 : i32
  tt.print "x: " {hex = false, isSigned = array<i32: 1>} : %x : i32
  tt.return
}

// CHECK-LABEL: @shapes
tt.func @shapes(%x: i32) -> (tensor<32x16xi32, #columns>, tensor<512xi32, #flat>, i32) {
  // CHECK-NEXT: tt.make_range {end = 20 : i32, start = 4 : i32} : tensor<16xi32, #ttg.slice<{dim = 1, parent = #
  %0 = tt.make_range {start = 4 : i32, end = 20 : i32} : tensor<16xi32, #down>
  // CHECK-NEXT: tt.expand_dims %0 {axis = 1 : i32} : {{.*}} -> tensor<16x1xi32,
  %1 = tt.expand_dims %0 {axis = 1 : i32} : tensor<16xi32, #down> -> tensor<16x1xi32, #rows>
  // CHECK-NEXT: tt.broadcast %1 : {{.*}} -> tensor<16x32xi32,
  %2 = tt.broadcast %1 : tensor<16x1xi32, #rows> -> tensor<16x32xi32, #rows>
  // CHECK-NEXT: tt.trans %2 {order = array<i32: 1, 0>} : {{.*}} -> tensor<32x16xi32,
  %3 = tt.trans %2 {order = array<i32: 1, 0>} : tensor<16x32xi32, #rows> -> tensor<32x16xi32, #columns>
  // CHECK-NEXT: tt.reshape %2 efficient_layout : {{.*}} -> tensor<512xi32,
  %4 = tt.reshape %2 efficient_layout : tensor<16x32xi32, #rows> -> tensor<512xi32, #flat>
  // CHECK-NEXT: tt.splat %arg0 : i32 -> tensor<1xi32,
  %5 = tt.splat %x : i32 -> tensor<1xi32, #row>
  // CHECK-NEXT: tt.unsplat %5 : tensor<1xi32,
  %6 = tt.unsplat %5 : tensor<1xi32, #row>
  tt.return %3, %4, %6 : tensor<32x16xi32, #columns>, tensor<512xi32, #flat>, i32
}

// CHECK-LABEL: @pairs
tt.func @pairs(%x: !floats, %y: !floats) -> tensor<16x16xf32, #rows> {
  // CHECK-NEXT: tt.join %arg0, %arg1 : {{.*}} -> tensor<128x2xf32,
  %0 = tt.join %x, %y : !floats -> tensor<128x2xf32, #pairs>
  // CHECK-NEXT: tt.split %0 : {{.*}} -> tensor<128xf32,
  %1, %2 = tt.split %0 : tensor<128x2xf32, #pairs> -> !floats
  // CHECK-NEXT: %[[ALL:.*]] = tt.cat %{{.*}}, %{{.*}} : {{.*}} -> tensor<256xf32,
  %3 = tt.cat %2, %1 : !floats -> tensor<256xf32, #row>
  // CHECK-NEXT: tt.reshape %[[ALL]] allow_reorder :
  %4 = tt.reshape %3 allow_reorder : tensor<256xf32, #row> -> tensor<16x16xf32, #rows>
  tt.return %4 : tensor<16x16xf32, #rows>
}

// CHECK-LABEL: @pieces
tt.func @pieces(%x: !tile) -> tensor<32x16xf32, #mma> {
  // CHECK-NEXT: amdg.extract_slice %arg0 [0, 16] : {{.*}} to tensor<16x16xf32,
  %0 = amdg.extract_slice %x [0, 16] : !tile to tensor<16x16xf32, #rows>
  // CHECK-NEXT: amdg.concat %0, %0 : {{.*}} -> tensor<32x16xf32,
  %1 = amdg.concat %0, %0 : tensor<16x16xf32, #rows>, tensor<16x16xf32, #rows> -> tensor<32x16xf32, #rows>
  // CHECK-NEXT: amdg.in_thread_transpose %1 : {{.*}} -> tensor<32x16xf32, #linear
  %2 = amdg.in_thread_transpose %1 : tensor<32x16xf32, #rows> -> tensor<32x16xf32, #ttg.linear<{register = [[16, 0], [0, 1]], lane = [[0, 2], [0, 4], [0, 8], [1, 0], [2, 0], [4, 0]], warp = [[8, 0]], block = []}>>
  // CHECK-NEXT: ttg.convert_layout %1 : {{.*}} -> tensor<32x16xf32, #mma>
  %3 = ttg.convert_layout %1 : tensor<32x16xf32, #rows> -> tensor<32x16xf32, #mma>
  tt.return %3 : tensor<32x16xf32, #mma>
}

// CHECK-LABEL: @registers
tt.func @registers(%x: !tile) -> !tile {
  // CHECK-NEXT: dotile.unpack %arg0[3, 0] : {{.*}} -> vector<2xf32>
  %0 = dotile.unpack %x[3, 0] : !tile -> vector<2xf32>
  // CHECK-NEXT: dotile.pack %0, %0 [0, 2, 1, 3] : vector<2xf32>, vector<2xf32> -> tensor<16x32xf32,
  %1 = dotile.pack %0, %0 [0, 2, 1, 3] : vector<2xf32>, vector<2xf32> -> !tile
  tt.return %1 : !tile
}

// CHECK-LABEL: @floats
tt.func @floats(%x: !floats) -> tensor<128xf8E5M2, #row> {
  // CHECK-NEXT: tt.precise_sqrt %arg0 : tensor
  %0 = tt.precise_sqrt %x : !floats
  // CHECK-NEXT: tt.precise_divf %0, %arg0 : tensor
  %1 = tt.precise_divf %0, %x : !floats
  // CHECK-NEXT: tt.approx_divf %1, %arg0 : tensor
  %2 = tt.approx_divf %1, %x : !floats
  // CHECK-NEXT: tt.clampf %0, %1, %2, propagateNan = all : tensor
  %3 = tt.clampf %0, %1, %2, propagateNan = all : !floats
  // CHECK-NEXT: tt.extern_elementwise %3 {libname = "", libpath = "", pure = true, symbol = "__ocml_tanh_f32"} : (tensor
  %4 = tt.extern_elementwise %3 {libname = "", libpath = "", pure = true, symbol = "__ocml_tanh_f32"} : (!floats) -> !floats
  // CHECK-NEXT: tt.fp_to_fp %4, rounding = rtne : {{.*}} -> tensor<128xf8E5M2,
  %5 = tt.fp_to_fp %4, rounding = rtne : !floats -> tensor<128xf8E5M2, #row>
  tt.return %5 : tensor<128xf8E5M2, #row>
}

// CHECK-LABEL: @pointers
tt.func @pointers(%p: !pointers, %at: !ints, %mask: !mask, %x: !floats) {
  // CHECK-NEXT: tt.addptr %arg0, %arg1 : tensor<128x!tt.ptr<f32>, {{.*}}>, tensor<128xi32,
  %0 = tt.addptr %p, %at : !pointers, !ints
  // CHECK-NEXT: tt.ptr_to_int %0 : {{.*}} -> tensor<128xi64,
  %1 = tt.ptr_to_int %0 : !pointers -> tensor<128xi64, #row>
  // CHECK-NEXT: tt.int_to_ptr %1 : {{.*}} -> tensor<128x!tt.ptr<i8>,
  %2 = tt.int_to_ptr %1 : tensor<128xi64, #row> -> tensor<128x!tt.ptr<i8>, #row>
  // CHECK-NEXT: tt.bitcast %2 : {{.*}} -> tensor<128x!tt.ptr<f32>,
  %3 = tt.bitcast %2 : tensor<128x!tt.ptr<i8>, #row> -> !pointers
  // CHECK-NEXT: tt.load %3, %arg2, %arg3 {cachePolicy = #tt.cache_policy<cache_modifier = cg, eviction_policy = evict_last>, isVolatile = true} : tensor
  %4 = tt.load %3, %mask, %x {cachePolicy = #tt.cache_policy<cache_modifier = cg, eviction_policy = evict_last>, isVolatile = true} : !pointers
  // CHECK-NEXT: tt.store %arg0, %4, %arg2 : tensor
  tt.store %p, %4, %mask : !pointers
  tt.return
}

// CHECK-LABEL: @atomics
tt.func @atomics(%p: !pointers, %mask: !mask, %x: !floats) {
  // CHECK-NEXT: tt.atomic_rmw fadd, acq_rel, gpu, %arg0, %arg2, %arg1 : (tensor
  %0 = tt.atomic_rmw fadd, acq_rel, gpu, %p, %x, %mask : (!pointers, !floats, !mask) -> !floats
  // CHECK-NEXT: tt.atomic_cas relaxed, sys, %arg0, %0, %arg2 : (tensor
  %1 = tt.atomic_cas relaxed, sys, %p, %0, %x : (!pointers, !floats, !floats) -> !floats
  // CHECK-NEXT: tt.atomic_load acquire, cta, %arg0, %arg1 : (tensor
  %2 = tt.atomic_load acquire, cta, %p, %mask : (!pointers, !mask) -> !floats
  // CHECK-NEXT: tt.atomic_store release, gpu, %arg0, %2, %arg1 : tensor
  tt.atomic_store release, gpu, %p, %2, %mask : !pointers
  tt.return
}

// CHECK-LABEL: @buffer_ops
tt.func @buffer_ops(%p: !tt.ptr<i32>, %at: !ints, %mask: !mask, %stride: i32) {
  // CHECK-NEXT: amdg.buffer_load %arg0[%arg1], %arg2, %arg1 stride = %arg3 {contiguity = 2 : i32} : !tt.ptr<i32> -> tensor
  %0 = amdg.buffer_load %p[%at], %mask, %at stride = %stride {contiguity = 2 : i32} : !tt.ptr<i32> -> !ints
  // CHECK-NEXT: amdg.buffer_atomic_rmw umax, relaxed, gpu, %0, %arg0[%arg1], %arg2 : !tt.ptr<i32> -> tensor
  %1 = amdg.buffer_atomic_rmw umax, relaxed, gpu, %0, %p[%at], %mask : !tt.ptr<i32> -> !ints
  // CHECK-NEXT: amdg.buffer_atomic_cas acq_rel, gpu, %0, %1, %arg0[%arg1] : !tt.ptr<i32> -> tensor
  %2 = amdg.buffer_atomic_cas acq_rel, gpu, %0, %1, %p[%at] : !tt.ptr<i32> -> !ints
  // CHECK-NEXT: amdg.buffer_store %2, %arg0[%arg1], %arg2 : !tt.ptr<i32> -> tensor
  amdg.buffer_store %2, %p[%at], %mask : !tt.ptr<i32> -> !ints
  tt.return
}

// CHECK-LABEL: @dots
tt.func @dots(%a: tensor<32x32xf16, #a>, %b: tensor<32x16xf16, #b>, %c: tensor<32x16xf32, #mma>) -> tensor<32x16xf32, #mma> {
  // CHECK-NEXT: tt.dot %arg0, %arg1, %arg2, inputPrecision = tf32 : tensor<32x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>> *
  %0 = tt.dot %a, %b, %c, inputPrecision = tf32 : tensor<32x32xf16, #a> * tensor<32x16xf16, #b> -> tensor<32x16xf32, #mma>
  // CHECK-NEXT: tt.dot_scaled %arg0, %arg1, %0 lhs = fp16 rhs = fp16 {fastMath = false} : tensor
  %1 = tt.dot_scaled %a, %b, %0 lhs = fp16 rhs = fp16 {fastMath = false} : tensor<32x32xf16, #a> * tensor<32x16xf16, #b> -> tensor<32x16xf32, #mma>
  tt.return %1 : tensor<32x16xf32, #mma>
}

// CHECK-LABEL: @blocked_dot
tt.func @blocked_dot(%x: tensor<2x16xf16, #columns>, %p: tensor<16x32x!tt.ptr<f16>, #rows>, %c: tensor<2x32xf32, #rows>) -> tensor<2x32xf32, #rows> {
  %y = tt.load %p : tensor<16x32x!tt.ptr<f16>, #rows>
  %a = ttg.convert_layout %x : tensor<2x16xf16, #columns> -> tensor<2x16xf16, #ttg.dot_op<{opIdx = 0, parent = #rows}>>
  %b = ttg.convert_layout %y : tensor<16x32xf16, #rows> -> tensor<16x32xf16, #ttg.dot_op<{opIdx = 1, parent = #rows}>>
  // CHECK: tt.dot %1, %2, %arg2 : tensor<2x16xf16, #ttg.dot_op<{opIdx = 0, parent = #blocked{{[0-9]*}}}>> *
  %0 = tt.dot %a, %b, %c : tensor<2x16xf16, #ttg.dot_op<{opIdx = 0, parent = #rows}>> * tensor<16x32xf16, #ttg.dot_op<{opIdx = 1, parent = #rows}>> -> tensor<2x32xf32, #rows>
  tt.return %0 : tensor<2x32xf32, #rows>
}

// Triton takes these too, before it has chosen layouts for them.
// CHECK-LABEL: @early_dots
tt.func @early_dots(%x: tensor<16x16xf32, #rows>, %y: tensor<16x16xf32>) {
  // CHECK-NEXT: tt.dot %arg0, %arg0, %arg0 : tensor<16x16xf32, #blocked
  %0 = tt.dot %x, %x, %x : tensor<16x16xf32, #rows> * tensor<16x16xf32, #rows> -> tensor<16x16xf32, #rows>
  // CHECK-NEXT: tt.dot %arg1, %arg1, %arg1 : tensor<16x16xf32> *
  %1 = tt.dot %y, %y, %y : tensor<16x16xf32> * tensor<16x16xf32> -> tensor<16x16xf32>
  tt.return
}

// CHECK-LABEL: @sums
tt.func @sums(%x: !tile) -> tensor<16xf32, #down> {
  // CHECK-NEXT: "tt.scan"(%arg0) <{axis = 0 : i32, reverse = true}>
  %0 = "tt.scan"(%x) <{axis = 0 : i32, reverse = true}> ({
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    // CHECK: tt.scan.return %{{.*}} : f32
    tt.scan.return %c : f32
  }) : (!tile) -> !tile
  // CHECK: "tt.reduce"(%0) <{axis = 1 : i32}>
  %1 = "tt.reduce"(%0) <{axis = 1 : i32}> ({
  ^bb0(%a: f32, %b: f32):
    %c = arith.maxnumf %a, %b : f32
    // CHECK: tt.reduce.return %{{.*}} : f32
    tt.reduce.return %c : f32
  }) : (!tile) -> tensor<16xf32, #down>
  tt.return %1 : tensor<16xf32, #down>
}

// CHECK-LABEL: @lookups
tt.func @lookups(%x: !ints, %mask: !mask) -> !ints {
  // CHECK-NEXT: tt.histogram %arg0, %arg1 : {{.*}} -> tensor<16xi32,
  %0 = tt.histogram %x, %mask : !ints -> tensor<16xi32, #row>
  // CHECK-NEXT: tt.gather %0[%arg0] {axis = 0 : i32} : (tensor<16xi32,
  %1 = tt.gather %0[%x] {axis = 0 : i32} : (tensor<16xi32, #row>, !ints) -> !ints
  tt.return %1 : !ints
}

// CHECK-LABEL: @views
tt.func @views(%x: !tile, %i: i32) -> tensor<16x16xf32, #mma> {
  // CHECK-NEXT: ttg.local_alloc : () -> !ttg.memdesc<3x16x32xf32, #{{.*}}, #smem, mutable>
  %0 = ttg.local_alloc : () -> !ttg.memdesc<3x16x32xf32, #swizzled, #smem, mutable>
  // CHECK-NEXT: ttg.memdesc_index %0[%arg1] : {{.*}} -> !ttg.memdesc<16x32xf32,
  %1 = ttg.memdesc_index %0[%i] : !ttg.memdesc<3x16x32xf32, #swizzled, #smem, mutable> -> !ttg.memdesc<16x32xf32, #swizzled, #smem, mutable>
  // CHECK-NEXT: ttg.local_store %arg0, %1 : tensor
  ttg.local_store %x, %1 : !tile -> !ttg.memdesc<16x32xf32, #swizzled, #smem, mutable>
  // CHECK-NEXT: ttg.memdesc_trans %1 {order = array<i32: 1, 0>} : {{.*}} -> !ttg.memdesc<32x16xf32,
  %2 = ttg.memdesc_trans %1 {order = array<i32: 1, 0>} : !ttg.memdesc<16x32xf32, #swizzled, #smem, mutable> -> !ttg.memdesc<32x16xf32, #turned, #smem, mutable>
  // CHECK-NEXT: ttg.memdesc_subslice %2[16, 0] : {{.*}} -> !ttg.memdesc<16x16xf32, #{{.*}}, #smem, mutable, 32x16>
  %3 = ttg.memdesc_subslice %2[16, 0] : !ttg.memdesc<32x16xf32, #turned, #smem, mutable> -> !ttg.memdesc<16x16xf32, #turned, #smem, mutable, 32x16>
  // CHECK-NEXT: ttg.local_load %3 : {{.*}} -> tensor<16x16xf32, #mma>
  %4 = ttg.local_load %3 : !ttg.memdesc<16x16xf32, #turned, #smem, mutable, 32x16> -> tensor<16x16xf32, #mma>
  // CHECK-NEXT: ttg.local_dealloc %0 : !ttg.memdesc
  ttg.local_dealloc %0 : !ttg.memdesc<3x16x32xf32, #swizzled, #smem, mutable>
  tt.return %4 : tensor<16x16xf32, #mma>
}

// CHECK-LABEL: @other_views
tt.func @other_views(%x: !tile, %lds: !buffer) -> tensor<2x2xi8, #rows> {
  // CHECK-NEXT: ttg.local_alloc %arg0 {alignment = 64 : i32} : (tensor
  %0 = ttg.local_alloc %x {alignment = 64 : i32} : (!tile) -> !ttg.memdesc<16x32xf32, #rotating, #smem>
  %1 = ttg.local_alloc %x : (!tile) -> !ttg.memdesc<16x32xf32, #padded, #smem>
  // CHECK: ttg.memdesc_reshape %arg1 : {{.*}} -> !ttg.memdesc<8x64xf32,
  %2 = ttg.memdesc_reshape %lds : !buffer -> !ttg.memdesc<8x64xf32, #plain, #smem, mutable>
  // CHECK-NEXT: ttg.memdesc_reinterpret %2 : {{.*}} -> !ttg.memdesc<2x2xi8,
  %3 = ttg.memdesc_reinterpret %2 : !ttg.memdesc<8x64xf32, #plain, #smem, mutable> -> !ttg.memdesc<2x2xi8, #given, #smem, mutable>
  %4 = ttg.local_load %3 : !ttg.memdesc<2x2xi8, #given, #smem, mutable> -> tensor<2x2xi8, #rows>
  tt.return %4 : tensor<2x2xi8, #rows>
}

// CHECK-LABEL: @copies
tt.func @copies(%p: tensor<16x32x!tt.ptr<f32>, #rows>, %base: !tt.ptr<f32>, %at: tensor<16x32xi32, #rows>, %mask: tensor<16x32xi1, #rows>, %x: !tile, %lds: !buffer) -> !tile {
  // CHECK-NEXT: ttg.async_copy_global_to_local %arg0, %arg5 mask %arg3 other %arg4 : tensor<{{.*}}> -> <16x32xf32,
  %0 = ttg.async_copy_global_to_local %p, %lds mask %mask other %x : tensor<16x32x!tt.ptr<f32>, #rows> -> !buffer
  // CHECK-NEXT: amdg.buffer_load_to_local %arg1[%arg2] mask = %arg3 other = %arg4 into %arg5 : !tt.ptr<f32>[tensor<{{.*}}>] tensor<{{.*}}> -> <16x32xf32,
  %1 = amdg.buffer_load_to_local %base[%at] mask = %mask other = %x into %lds : !tt.ptr<f32>[tensor<16x32xi32, #rows>] !tile -> !buffer
  // CHECK-NEXT: ttg.async_commit_group tokens %0, %1
  %2 = ttg.async_commit_group tokens %0, %1
  // CHECK-NEXT: ttg.async_wait %2 {num = 0 : i32}
  %3 = ttg.async_wait %2 {num = 0 : i32}
  // CHECK-NEXT: amdg.async_wait %3 {num_inst = 0 : i32}
  %4 = amdg.async_wait %3 {num_inst = 0 : i32}
  // CHECK-NEXT: ttg.local_load %arg5 token %4 :
  %5 = ttg.local_load %lds token %4 : !buffer -> !tile
  tt.return %5 : !tile
}

// CHECK-LABEL: @barriers
tt.func @barriers(%late: i1) {
  // CHECK-NEXT: ttg.barrier local|global_read
  ttg.barrier local|global_read
  // CHECK-NEXT: gpu.barrier
  gpu.barrier
  // CHECK-NEXT: rocdl.s.barrier
  rocdl.s.barrier
  // CHECK-NEXT: amdg.cond_barrier %arg0
  amdg.cond_barrier %late
  // CHECK-NEXT: rocdl.s.setprio 1
  rocdl.s.setprio 1
  // CHECK-NEXT: rocdl.sched.barrier valu|ds_read
  rocdl.sched.barrier ds_read|valu
  // CHECK-NEXT: rocdl.sched.group.barrier mfma_wmma, 4, 0
  rocdl.sched.group.barrier mfma_wmma, 4, 0
  // CHECK-NEXT: rocdl.iglp.opt 1
  rocdl.iglp.opt 1
  tt.return
}

}
