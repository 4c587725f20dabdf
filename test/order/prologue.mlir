// Loads for a later block are issued in the order in which its dots consume them: k first, though the concat is row-major.
// RUN: dotile-opt %s --refine-dots --canonicalize --order-ops | FileCheck %s

// CHECK: ttg.memdesc_subslice %arg0[0, 0]
// CHECK-NEXT: ttg.local_load
// CHECK-NEXT: ttg.memdesc_subslice %arg0[32, 0]
// CHECK-NEXT: ttg.local_load
// CHECK-NEXT: ttg.memdesc_subslice %arg0[0, 8]
// CHECK-NEXT: ttg.local_load
// CHECK-NEXT: ttg.memdesc_subslice %arg0[32, 8]
// CHECK-NEXT: ttg.local_load
// CHECK: scf.for

#mma = #ttg.amd_mfma<{version = 3, warpsPerCTA = [1, 1], instrShape = [32, 32, 8], isTransposed = true}>
#a = #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>
#b = #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
!buffer = !ttg.memdesc<64x16xf16, #plain, #smem>
!a = tensor<64x16xf16, #a>
!b = tensor<16x32xf16, #b>
!c = tensor<64x32xf32, #mma>

module attributes {"ttg.num-warps" = 1 : i32, ttg.target = "hip:gfx942"} {
tt.func @prologue(%first: !buffer, %later: !buffer, %b: !b, %zero: !c, %n: i32, %one: i32) -> !c {
  %a0 = ttg.local_load %first : !buffer -> !a
  %r:2 = scf.for %i = %one to %n step %one iter_args(%c = %zero, %a = %a0) -> (!c, !a) : i32 {
    %d = tt.dot %a, %b, %c : !a * !b -> !c
    %next = ttg.local_load %later : !buffer -> !a
    scf.yield %d, %next : !c, !a
  }
  tt.return %r#0 : !c
}
}
