// RUN: dotile-opt %s --refine-dots=ops=all --canonicalize -o %t && FileCheck %s < %t
// RUN: dotile-opt %t --refine-dots=ops=all --canonicalize | diff - %t
// RUN: dotile-opt %s --refine-dots | FileCheck %s --check-prefix=DEFAULT
// DEFAULT-NOT: amdg.concat

// The tile of #blocked is 8x32, and that of #tall 16x16.
#blocked = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
#tall = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [16, 4], warpsPerCTA = [1, 1], order = [1, 0]}>
#rows = #ttg.slice<{dim = 1, parent = #blocked}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
!data = tensor<16x32xf32, #blocked>
!mask = tensor<16x32xi1, #blocked>
!pointers = tensor<16x32x!tt.ptr<f32>, #blocked>
!buffer = !ttg.memdesc<16x32xf32, #plain, #ttg.shared_memory, mutable>
!constant = !ttg.memdesc<16x32xf32, #plain, #ttg.shared_memory>

module attributes {"ttg.num-warps" = 1 : i32, ttg.target = "hip:gfx942"} {
// CHECK-LABEL: @load_then_store
// CHECK: %[[TOP:.*]] = tt.load
// CHECK-NEXT: %[[POINTERS:.*]] = amdg.extract_slice %arg0 [8, 0]
// CHECK-NEXT: %[[MASK:.*]] = amdg.extract_slice %arg1 [8, 0]
// CHECK-NEXT: %[[OTHER:.*]] = amdg.extract_slice %arg2 [8, 0]
// CHECK-NEXT: %[[BOTTOM:.*]] = tt.load %[[POINTERS]], %[[MASK]], %[[OTHER]]
// CHECK-NEXT: %[[V0:.*]] = ttg.memdesc_subslice %arg3[0, 0]
// CHECK-NEXT: ttg.local_store %[[TOP]], %[[V0]]
// CHECK-NEXT: %[[V1:.*]] = ttg.memdesc_subslice %arg3[8, 0]
// CHECK-NEXT: ttg.local_store %[[BOTTOM]], %[[V1]]
// CHECK-NEXT: tt.return
tt.func @load_then_store(%pointers: !pointers, %mask: !mask, %other: !data, %buffer: !buffer) {
  %x = tt.load %pointers, %mask, %other : !pointers
  ttg.local_store %x, %buffer : !data -> !buffer
  tt.return
}

// CHECK-LABEL: @volatile_stays_whole
// CHECK-NEXT: tt.load %arg0
tt.func @volatile_stays_whole(%pointers: !pointers) -> !data {
  %x = tt.load %pointers {isVolatile = true} : !pointers
  tt.return %x : !data
}

// CHECK-LABEL: @buffer_load
// CHECK: amdg.buffer_load
// CHECK-NEXT: %[[OFFSETS:.*]] = amdg.extract_slice %arg1 [8, 0]
// CHECK-NEXT: %[[MASK:.*]] = amdg.extract_slice %arg2 [8, 0]
// CHECK-NEXT: amdg.buffer_load %arg0[%[[OFFSETS]]], %[[MASK]] {contiguity = 4 : i32} : {{.*}} tensor<8x32xf32
tt.func @buffer_load(%base: !tt.ptr<f32>, %offsets: tensor<16x32xi32, #blocked>, %mask: !mask) -> !data {
  %x = amdg.buffer_load %base[%offsets], %mask {contiguity = 4 : i32} : !tt.ptr<f32> -> !data
  tt.return %x : !data
}

// CHECK-LABEL: @alloc
// CHECK-NEXT: %[[BUFFER:.*]] = ttg.local_alloc : () -> {{.*}} mutable>
// CHECK-COUNT-2: ttg.local_store
// CHECK-COUNT-2: ttg.local_load {{.*}} -> tensor<16x16xf32
// CHECK: ttg.local_dealloc %[[BUFFER]]
tt.func @alloc(%x: !data) -> tensor<16x32xf32, #tall> {
  %buffer = ttg.local_alloc %x : (!data) -> !constant
  %y = ttg.local_load %buffer : !constant -> tensor<16x32xf32, #tall>
  tt.return %y : tensor<16x32xf32, #tall>
}

// CHECK-LABEL: @alloc_that_escapes
// CHECK-NEXT: ttg.local_alloc %arg0
tt.func @alloc_that_escapes(%x: !data) -> !constant {
  %buffer = ttg.local_alloc %x : (!data) -> !constant
  tt.return %buffer : !constant
}

// CHECK-LABEL: @conversion_takes_the_larger_tile
// CHECK-COUNT-2: ttg.convert_layout {{.*}} : tensor<16x32xf32
// CHECK-NEXT: amdg.concat
tt.func @conversion_takes_the_larger_tile(%x: tensor<32x32xf32, #blocked>) -> tensor<32x32xf32, #tall> {
  %y = ttg.convert_layout %x : tensor<32x32xf32, #blocked> -> tensor<32x32xf32, #tall>
  tt.return %y : tensor<32x32xf32, #tall>
}

// The reduced axis stays whole, and each piece of the broadcast reads its own rows.
// CHECK-LABEL: @subtract_row_sums
// CHECK: %[[TOP:.*]] = amdg.extract_slice %arg0 [0, 0] : {{.*}} to tensor<8x64xf32
// CHECK-NEXT: %[[SUM0:.*]] = "tt.reduce"(%[[TOP]])
// CHECK: %[[SUM1:.*]] = "tt.reduce"
// CHECK: %[[COLUMN0:.*]] = tt.expand_dims %[[SUM0]]
// CHECK-NEXT: %[[COLUMN1:.*]] = tt.expand_dims %[[SUM1]]
// CHECK-COUNT-2: tt.broadcast %[[COLUMN0]] : {{.*}} -> tensor<8x32xf32
// CHECK-NEXT: tt.broadcast %[[COLUMN1]]
// CHECK-NEXT: %[[LAST:.*]] = tt.broadcast %[[COLUMN1]]
// CHECK: %[[CORNER:.*]] = amdg.extract_slice %arg0 [8, 32]
// CHECK-NEXT: arith.subf %[[CORNER]], %[[LAST]]
tt.func @subtract_row_sums(%x: tensor<16x64xf32, #blocked>) -> tensor<16x64xf32, #blocked> {
  %sums = "tt.reduce"(%x) <{axis = 1 : i32}> ({
  ^bb0(%p: f32, %q: f32):
    %sum = arith.addf %p, %q : f32
    tt.reduce.return %sum : f32
  }) : (tensor<16x64xf32, #blocked>) -> tensor<16xf32, #rows>
  %column = tt.expand_dims %sums {axis = 1 : i32} : tensor<16xf32, #rows> -> tensor<16x1xf32, #blocked>
  %wide = tt.broadcast %column : tensor<16x1xf32, #blocked> -> tensor<16x64xf32, #blocked>
  %y = arith.subf %x, %wide : tensor<16x64xf32, #blocked>
  tt.return %y : tensor<16x64xf32, #blocked>
}
}
