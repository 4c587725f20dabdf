// RUN: dotile-opt %s --order-ops=pin=false | FileCheck %s

#mma = #ttg.amd_mfma<{version = 3, warpsPerCTA = [1, 1], instrShape = [32, 32, 8], isTransposed = true}>
#a = #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>
#b = #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
#blocked = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [32, 2], warpsPerCTA = [1, 1], order = [1, 0]}>
!pointers = tensor<32x8x!tt.ptr<f16>, #blocked>
!data = tensor<32x8xf16, #blocked>
!buffer = !ttg.memdesc<32x8xf16, #plain, #smem, mutable>
!a = tensor<32x8xf16, #a>
!b = tensor<8x32xf16, #b>
!c = tensor<32x32xf32, #mma>

module attributes {"ttg.num-warps" = 1 : i32, ttg.target = "hip:gfx942"} {
// CHECK-LABEL: @global_read_first_and_its_store_last
// CHECK-NEXT: tt.load
// CHECK-NEXT: ttg.local_load
// CHECK-NEXT: tt.dot
// CHECK-NEXT: ttg.local_store
tt.func @global_read_first_and_its_store_last(%p: !pointers, %m: !buffer, %b: !b, %c: !c) -> !c {
  %a = ttg.local_load %m : !buffer -> !a
  %x = tt.load %p : !pointers
  ttg.local_store %x, %m : !data -> !buffer
  %d = tt.dot %a, %b, %c : !a * !b -> !c
  tt.return %d : !c
}

// CHECK-LABEL: @global_read_stays_behind_a_write
// CHECK-NEXT: tt.dot
// CHECK-NEXT: tt.store
// CHECK-NEXT: tt.load
tt.func @global_read_stays_behind_a_write(%p: !pointers, %q: !pointers, %x: !data, %a: !a, %b: !b, %c: !c) -> (!c, !data) {
  %d = tt.dot %a, %b, %c : !a * !b -> !c
  tt.store %p, %x : !pointers
  %y = tt.load %q : !pointers
  tt.return %d, %y : !c, !data
}

// A barrier for LDS alone does not hold a global read.
// CHECK-LABEL: @barriers
// CHECK-NEXT: tt.load %arg0
// CHECK-NEXT: ttg.local_load
// CHECK-NEXT: ttg.barrier local
// CHECK-NEXT: ttg.local_load
// CHECK-NEXT: tt.dot
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: tt.load %arg1
tt.func @barriers(%p: !pointers, %q: !pointers, %m: !buffer, %b: !b, %c: !c) -> (!c, !data, !data, !a) {
  %late = ttg.local_load %m : !buffer -> !a
  ttg.barrier local
  %x = tt.load %p : !pointers
  %a = ttg.local_load %m : !buffer -> !a
  %d = tt.dot %a, %b, %c : !a * !b -> !c
  gpu.barrier
  %y = tt.load %q : !pointers
  tt.return %d, %x, %y, %late : !c, !data, !data, !a
}

// A read passes a copy into another buffer, but stays before one that overwrites its own.
// CHECK-LABEL: @copies
// CHECK: %[[M:.*]] = ttg.local_alloc
// CHECK: %[[N:.*]] = ttg.local_alloc
// CHECK: ttg.async_copy_global_to_local %arg0, %[[N]]
// CHECK-NEXT: ttg.local_load %[[M]]
// CHECK-NEXT: ttg.async_copy_global_to_local %arg0, %[[M]]
// CHECK-NEXT: ttg.async_commit_group
// CHECK-NEXT: tt.dot
tt.func @copies(%p: !pointers, %b: !b, %c: !c) -> !c {
  %m = ttg.local_alloc : () -> !buffer
  %n = ttg.local_alloc : () -> !buffer
  %a = ttg.local_load %m : !buffer -> !a
  %other = ttg.async_copy_global_to_local %p, %n : !pointers -> <32x8xf16, #plain, #smem, mutable>
  %d = tt.dot %a, %b, %c : !a * !b -> !c
  %same = ttg.async_copy_global_to_local %p, %m : !pointers -> <32x8xf16, #plain, #smem, mutable>
  %group = ttg.async_commit_group tokens %other, %same
  tt.return %d : !c
}

// CHECK-LABEL: @ping_pong_is_kept
// CHECK-NEXT: ttg.local_load
// CHECK-NEXT: rocdl.s.setprio 1
// CHECK-NEXT: tt.dot
// CHECK-NEXT: tt.load
tt.func @ping_pong_is_kept(%p: !pointers, %m: !buffer, %b: !b, %c: !c) -> (!c, !data) {
  %a = ttg.local_load %m : !buffer -> !a
  rocdl.s.setprio 1
  %d = tt.dot %a, %b, %c : !a * !b -> !c
  %x = tt.load %p : !pointers
  tt.return %d, %x : !c, !data
}
}
