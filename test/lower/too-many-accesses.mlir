// RUN: not dotile compile %s 2>&1 | FileCheck %s
// CHECK: error: over a limit: 'tt.store' takes 2048 accesses in each thread, over the limit of 1024

#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [64], warpsPerCTA = [1], order = [0]}>
!ints = tensor<131072xi32, #row>
!pointers = tensor<131072x!tt.ptr<i32>, #row>
module attributes {"ttg.num-warps" = 1 : i32, ttg.target = "hip:gfx942"} {
  tt.func public @fill(%out: !tt.ptr<i32>) {
    %i = tt.make_range {start = 0 : i32, end = 131072 : i32} : !ints
    %base = tt.splat %out : !tt.ptr<i32> -> !pointers
    %to = tt.addptr %base, %i : !pointers, !ints
    tt.store %to, %i : !pointers
    tt.return
  }
}
