// Accesses to global and shared memory, and views of buffers.
// RUN: dotile-opt %s --split-input-file --verify-diagnostics

tt.func @pointee(%p: !tt.ptr<i64>, %x: i32) {
  // expected-error @+1 {{cannot access i32 through !tt.ptr<i64>}}
  %0 = tt.atomic_rmw add, relaxed, gpu, %p, %x : (!tt.ptr<i64>, i32) -> i32
  tt.return
}

// -----

tt.func @fadd(%p: !tt.ptr<i32>, %x: i32) {
  // expected-error @+1 {{has fadd, which takes floats, not i32}}
  %0 = tt.atomic_rmw fadd, relaxed, gpu, %p, %x : (!tt.ptr<i32>, i32) -> i32
  tt.return
}

// -----

tt.func @xor(%p: !tt.ptr<f32>, %x: f32) {
  // expected-error @+1 {{has an update that takes integers, not f32}}
  %0 = tt.atomic_rmw xor, relaxed, gpu, %p, %x : (!tt.ptr<f32>, f32) -> f32
  tt.return
}

// -----

tt.func @max(%p: !tt.ptr<f32>, %x: f32) {
  // expected-error @+1 {{unsupported: 'tt.atomic_rmw' takes the max or min of f32}}
  %0 = tt.atomic_rmw max, relaxed, gpu, %p, %x : (!tt.ptr<f32>, f32) -> f32
  tt.return
}

// -----

#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
tt.func @buffer(%p: !tt.ptr<f16>, %at: tensor<8x8xi32, #rows>) {
  // expected-error @+1 {{cannot access f32 through !tt.ptr<f16>}}
  %0 = amdg.buffer_load %p[%at] : !tt.ptr<f16> -> tensor<8x8xf32, #rows>
  tt.return
}

// -----

#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
tt.func @run(%p: !tt.ptr<f32>, %at: tensor<8x8xi32, #rows>) {
  // expected-error @+1 {{has contiguity = 3, which must be a power of two}}
  %0 = amdg.buffer_load %p[%at] {contiguity = 3 : i32} : tensor<8x8xf32, #rows>
  tt.return
}

// -----

#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @other(%p: !tt.ptr<f32>, %at: tensor<8x8xi32, #rows>, %lds: !ttg.memdesc<8x8xf32, #plain, #smem, mutable>) {
  // expected-error @+1 {{needs `other` of type tensor<8x8xf32}}
  %0 = amdg.buffer_load_to_local %p[%at] other = %at into %lds : !tt.ptr<f32>[tensor<8x8xi32, #rows>] tensor<8x8xi32, #rows> -> !ttg.memdesc<8x8xf32, #plain, #smem, mutable>
  tt.return
}

// -----

#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @copy(%p: tensor<8x8x!tt.ptr<f16>, #rows>, %lds: !ttg.memdesc<8x8xf32, #plain, #smem, mutable>) {
  // expected-error @+1 {{pairs a 8x8xf32 view with a 8x8xf16 tensor}}
  %0 = ttg.async_copy_global_to_local %p, %lds : tensor<8x8x!tt.ptr<f16>, #rows> -> !ttg.memdesc<8x8xf32, #plain, #smem, mutable>
  tt.return
}

// -----

#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @load(%x: !ttg.memdesc<8x8xf32, #plain, #smem, mutable>) {
  // expected-error @+1 {{pairs a 8x8xf32 view with a 16x16xf32 tensor}}
  %0 = ttg.local_load %x : !ttg.memdesc<8x8xf32, #plain, #smem, mutable> -> tensor<16x16xf32, #rows>
  tt.return
}

// -----

#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
#smem = #ttg.shared_memory
tt.func @ring(%x: !ttg.memdesc<8x8xf32, #flat, #smem>) {
  // expected-error @+1 {{unsupported: 'ttg.local_load' accesses a ring of buffers at once}}
  %0 = ttg.local_load %x : !ttg.memdesc<8x8xf32, #flat, #smem> -> tensor<8x8xf32, #rows>
  tt.return
}

// -----

#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @store(%x: tensor<8x8xf32, #rows>, %lds: !ttg.memdesc<8x8xf32, #plain, #smem>) {
  // expected-error @+1 {{writes a view that is not mutable}}
  ttg.local_store %x, %lds : tensor<8x8xf32, #rows> -> !ttg.memdesc<8x8xf32, #plain, #smem>
  tt.return
}

// -----

#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @empty() {
  // expected-error @+1 {{has no contents, so its result must be mutable}}
  %0 = ttg.local_alloc : () -> !ttg.memdesc<8x8xf32, #plain, #smem>
  tt.return
}

// -----

#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @part() {
  // expected-error @+1 {{makes a whole buffer, not a view of 16x8}}
  %0 = ttg.local_alloc : () -> !ttg.memdesc<8x8xf32, #plain, #smem, mutable, 16x8>
  tt.return
}

// -----

#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @alignment() {
  // expected-error @+1 {{has alignment = 0, which must be a power of two}}
  %0 = ttg.local_alloc {alignment = 0 : i32} : () -> !ttg.memdesc<8x8xf32, #plain, #smem, mutable>
  tt.return
}

// -----

#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @thawed(%x: !ttg.memdesc<8x8xf32, #plain, #smem>) {
  // expected-error @+1 {{cannot make a mutable view of one that is not}}
  %0 = ttg.memdesc_reshape %x : !ttg.memdesc<8x8xf32, #plain, #smem> -> !ttg.memdesc<8x8xf32, #plain, #smem, mutable>
  tt.return
}

// -----

#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @retyped(%x: !ttg.memdesc<8x8xf32, #plain, #smem, mutable>) {
  // expected-error @+1 {{cannot change the element type from f32 to i32}}
  %0 = ttg.memdesc_reshape %x : !ttg.memdesc<8x8xf32, #plain, #smem, mutable> -> !ttg.memdesc<8x8xi32, #plain, #smem>
  tt.return
}

// -----

#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @entry(%x: !ttg.memdesc<2x8x8xf32, #plain, #smem>, %i: i32) {
  // expected-error @+1 {{needs a result of shape 8x8, not 8x4}}
  %0 = ttg.memdesc_index %x[%i] : !ttg.memdesc<2x8x8xf32, #plain, #smem> -> !ttg.memdesc<8x4xf32, #plain, #smem>
  tt.return
}

// -----

#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#swizzled = #ttg.swizzled_shared<{vec = 2, perPhase = 1, maxPhase = 4, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @entry_layout(%x: !ttg.memdesc<2x8x8xf32, #plain, #smem>, %i: i32) {
  // expected-error @+1 {{whose layout keeps each element where it is}}
  %0 = ttg.memdesc_index %x[%i] : !ttg.memdesc<2x8x8xf32, #plain, #smem> -> !ttg.memdesc<8x8xf32, #swizzled, #smem>
  tt.return
}

// -----

#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @still_a_ring(%x: !ttg.memdesc<2x8x8xf32, #plain, #smem>, %i: i32) {
  // expected-error @+1 {{its result's layout leaves out a dimension}}
  %0 = ttg.memdesc_index %x[%i] : !ttg.memdesc<2x8x8xf32, #plain, #smem> -> !ttg.memdesc<8x8xf32, #flat, #smem>
  tt.return
}

// -----

#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
#turned = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0, 1]}>
#smem = #ttg.shared_memory
tt.func @strided(%x: !ttg.memdesc<8x8xf32, #turned, #smem>, %i: i32) {
  // expected-error @+1 {{unsupported: 'ttg.memdesc_index' indexes a dimension whose entries are not buffers}}
  %0 = ttg.memdesc_index %x[%i] : !ttg.memdesc<8x8xf32, #turned, #smem> -> !ttg.memdesc<8xf32, #flat, #smem>
  tt.return
}

// -----

#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @whole_forgotten(%x: !ttg.memdesc<8x8xf32, #plain, #smem, mutable>) {
  // expected-error @+1 {{needs a 8x8 buffer}}
  %0 = ttg.memdesc_subslice %x[4, 0] : !ttg.memdesc<8x8xf32, #plain, #smem, mutable> -> !ttg.memdesc<4x8xf32, #plain, #smem>
  tt.return
}

// -----

#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @unaligned(%x: !ttg.memdesc<8x8xf32, #plain, #smem, mutable>) {
  // expected-error @+1 {{multiples of the result's extents 4x8, not [2, 0]}}
  %0 = ttg.memdesc_subslice %x[2, 0] : !ttg.memdesc<8x8xf32, #plain, #smem, mutable> -> !ttg.memdesc<4x8xf32, #plain, #smem, 8x8>
  tt.return
}

// -----

#swizzled = #ttg.swizzled_shared<{vec = 2, perPhase = 1, maxPhase = 4, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @swizzle(%x: !ttg.memdesc<8x8xf32, #swizzled, #smem>) {
  // expected-error @+1 {{cuts the buffer's swizzle pattern with a 2x8 view}}
  %0 = ttg.memdesc_subslice %x[0, 0] : !ttg.memdesc<8x8xf32, #swizzled, #smem> -> !ttg.memdesc<2x8xf32, #swizzled, #smem, 8x8>
  tt.return
}

// -----

#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @trans(%x: !ttg.memdesc<8x8xf32, #plain, #smem, mutable>) {
  // expected-error @+1 {{whose layout keeps each element where it is}}
  %0 = ttg.memdesc_trans %x {order = array<i32: 1, 0>} : !ttg.memdesc<8x8xf32, #plain, #smem, mutable> -> !ttg.memdesc<8x8xf32, #plain, #smem, mutable>
  tt.return
}

// -----

#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
#smem = #ttg.shared_memory
tt.func @trans_ring(%x: !ttg.memdesc<8x8xf32, #flat, #smem>) {
  // expected-error @+1 {{cannot move the dimension that counts buffers}}
  %0 = ttg.memdesc_trans %x {order = array<i32: 1, 0>} : !ttg.memdesc<8x8xf32, #flat, #smem> -> !ttg.memdesc<8x8xf32, #flat, #smem>
  tt.return
}

// -----

#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @count(%x: !ttg.memdesc<8x8xf32, #plain, #smem, mutable>) {
  // expected-error @+1 {{cannot change the number of elements from 64 to 32}}
  %0 = ttg.memdesc_reshape %x : !ttg.memdesc<8x8xf32, #plain, #smem, mutable> -> !ttg.memdesc<32xf32, #flat, #smem>
  tt.return
}

// -----

#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
#turned = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0, 1]}>
#smem = #ttg.shared_memory
tt.func @reshape(%x: !ttg.memdesc<8x8xf32, #turned, #smem>) {
  // expected-error @+1 {{whose layout keeps each element where it is}}
  %0 = ttg.memdesc_reshape %x : !ttg.memdesc<8x8xf32, #turned, #smem> -> !ttg.memdesc<64xf32, #flat, #smem>
  tt.return
}

// -----

#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @reshape_part(%x: !ttg.memdesc<4x8xf32, #plain, #smem, 8x8>) {
  // expected-error @+1 {{unsupported: 'ttg.memdesc_reshape' reshapes part of a buffer}}
  %0 = ttg.memdesc_reshape %x : !ttg.memdesc<4x8xf32, #plain, #smem, 8x8> -> !ttg.memdesc<32xf32, #flat, #smem>
  tt.return
}

// -----

#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @larger(%x: !ttg.memdesc<8x8xf32, #plain, #smem, mutable>) {
  // expected-error @+1 {{makes a view of 512 bytes from one of 256}}
  %0 = ttg.memdesc_reinterpret %x : !ttg.memdesc<8x8xf32, #plain, #smem, mutable> -> !ttg.memdesc<64xf64, #flat, #smem>
  tt.return
}

// -----

#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @gaps(%x: !ttg.memdesc<8x4xf32, #plain, #smem, 8x8>) {
  // expected-error @+1 {{has a view whose elements do not follow one another}}
  %0 = ttg.memdesc_reinterpret %x : !ttg.memdesc<8x4xf32, #plain, #smem, 8x8> -> !ttg.memdesc<32xf32, #flat, #smem>
  tt.return
}

// -----

#rows = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
#smem = #ttg.shared_memory
tt.func @past_its_stage(%x: !ttg.memdesc<12x8x64xf16, #rows, #smem>, %i: i32) {
  // expected-error @+1 {{takes 4 entries from 3 on, which are not within one of 2 equal runs of 12}}
  %0 = dotile.memdesc_part %x[%i] {offset = 3 : i32, stages = 2 : i32} : !ttg.memdesc<12x8x64xf16, #rows, #smem> -> !ttg.memdesc<32x64xf16, #rows, #smem>
  tt.return
}

// -----

#rows = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
tt.func @other_boxes(%x: !tt.tensordesc<128x128xf16, #rows>) {
  // expected-error @+1 {{which needs another tensor map}}
  %0 = dotile.reblock %x : !tt.tensordesc<128x128xf16, #rows> to !tt.tensordesc<64x128xf16, #rows>
  tt.return
}
