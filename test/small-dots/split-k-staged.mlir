// Operands that threads must not load for themselves.
// RUN: dotile-opt %s --split-k-over-lanes | FileCheck %s

#c = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [1, 64], warpsPerCTA = [1, 1], order = [1, 0]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
!a = tensor<1x64xf32, #ttg.dot_op<{opIdx = 0, parent = #c}>>
!b = tensor<64x4xf32, #ttg.dot_op<{opIdx = 1, parent = #c}>>
!c = tensor<1x4xf32, #c>
!row = tensor<1x64xf32, #c>
!tile = tensor<64x4xf32, #c>
!pointers = tensor<64x4x!tt.ptr<f32>, #c>
!buffer = !ttg.memdesc<64x4xf32, #shared, #ttg.shared_memory, mutable>
module attributes {"ttg.num-warps" = 1 : i32, ttg.target = "hip:gfx942"} {

// CHECK-LABEL: @volatile
// CHECK: tt.load {{.*}}isVolatile{{.*}} #blocked>
// CHECK-NOT: tt.load
// CHECK: ttg.local_load
tt.func @volatile(%x: !row, %p: !tt.ptr<f32>, %c: !c) -> !c {
  %pointers = tt.splat %p : !tt.ptr<f32> -> !pointers
  %y = tt.load %pointers {isVolatile = true} : !pointers
  %buffer = ttg.local_alloc %y : (!tile) -> !buffer
  %a = ttg.convert_layout %x : !row -> !a
  %b = ttg.local_load %buffer : !buffer -> !b
  %d = tt.dot %a, %b, %c : !a * !b -> !c
  tt.return %d : !c
}

// CHECK-LABEL: @overwritten
// CHECK: ttg.local_store
// CHECK: ttg.local_load
tt.func @overwritten(%x: !row, %p: !tt.ptr<f32>, %z: !tile, %c: !c) -> !c {
  %pointers = tt.splat %p : !tt.ptr<f32> -> !pointers
  %y = tt.load %pointers : !pointers
  %buffer = ttg.local_alloc %y : (!tile) -> !buffer
  ttg.local_store %z, %buffer : !tile -> !buffer
  %a = ttg.convert_layout %x : !row -> !a
  %b = ttg.local_load %buffer : !buffer -> !b
  %d = tt.dot %a, %b, %c : !a * !b -> !c
  tt.return %d : !c
}

// The loop reads its view after it has stored the next tile in the same stage.
// CHECK-LABEL: @read_after_refill
// CHECK: scf.for
// CHECK: ttg.local_store
// CHECK: ttg.local_load
tt.func @read_after_refill(%x: !row, %p: !tt.ptr<f32>, %c: !c, %n: i32) -> !c {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %pointers = tt.splat %p : !tt.ptr<f32> -> !pointers
  %ring = ttg.local_alloc : () -> !ttg.memdesc<1x64x4xf32, #shared, #ttg.shared_memory, mutable>
  %first = ttg.memdesc_index %ring[%zero] : !ttg.memdesc<1x64x4xf32, #shared, #ttg.shared_memory, mutable> -> !buffer
  %y = tt.load %pointers : !pointers
  ttg.local_store %y, %first : !tile -> !buffer
  %r:2 = scf.for %i = %zero to %n step %one iter_args(%sum = %c, %view = %first) -> (!c, !buffer) : i32 {
    %next = ttg.memdesc_index %ring[%zero] : !ttg.memdesc<1x64x4xf32, #shared, #ttg.shared_memory, mutable> -> !buffer
    %z = tt.load %pointers : !pointers
    ttg.local_store %z, %next : !tile -> !buffer
    %a = ttg.convert_layout %x : !row -> !a
    %b = ttg.local_load %view : !buffer -> !b
    %d = tt.dot %a, %b, %sum : !a * !b -> !c
    scf.yield %d, %next : !c, !buffer
  }
  tt.return %r#0 : !c
}
}
