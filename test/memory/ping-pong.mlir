// Staggered warps cannot exchange values, so no pass may add an exchange between the conditional barriers.
// RUN: dotile-opt %s --split-k-over-lanes=slices=8 --insert-barriers | FileCheck %s --implicit-check-not=convert_layout

// CHECK: amdg.cond_barrier
// CHECK: tt.dot {{.*}} -> tensor<16x2xf32
// CHECK: amdg.cond_barrier

#result = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [32, 2], warpsPerCTA = [1, 2], order = [1, 0]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
!a = tensor<16x16xf32, #ttg.dot_op<{opIdx = 0, parent = #result}>>
!b = tensor<16x2xf32, #ttg.dot_op<{opIdx = 1, parent = #result}>>
!c = tensor<16x2xf32, #result>
!a_buffer = !ttg.memdesc<16x16xf32, #shared, #ttg.shared_memory>
!b_buffer = !ttg.memdesc<16x2xf32, #shared, #ttg.shared_memory>
module attributes {"ttg.num-warps" = 2 : i32, ttg.target = "hip:gfx942"} {
  tt.func @staggered(%a_buffer: !a_buffer, %b_buffer: !b_buffer, %c: !c, %trailing: i1, %leading: i1) -> !c {
    amdg.cond_barrier %trailing
    %a = ttg.local_load %a_buffer : !a_buffer -> !a
    %b = ttg.local_load %b_buffer : !b_buffer -> !b
    %d = tt.dot %a, %b, %c : !a * !b -> !c
    amdg.cond_barrier %leading
    tt.return %d : !c
  }
}
