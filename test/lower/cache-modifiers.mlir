// RUN: dotile compile %s --target gfx942 --emit llvm | FileCheck %s

// Both Triton's spellings reach the instruction: streaming as a hint, and bypassing as `volatile` or `sc0 sc1`.

#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [64], warpsPerCTA = [1], order = [0]}>
module attributes {"ttg.num-warps" = 1 : i32} {
  tt.func public @k(%x: !tt.ptr<i32>, %y: !tt.ptr<i32>) {
    // CHECK: load volatile i32
    // CHECK: store i32 {{.*}} !nontemporal
    %a = tt.load %x {cachePolicy = #tt.cache_policy<cache_modifier = cv, eviction_policy = evict_normal>} : !tt.ptr<i32>
    tt.store %y, %a {cachePolicy = #tt.cache_policy<cache_modifier = cs, eviction_policy = evict_normal>} : !tt.ptr<i32>
    // CHECK: load i32, {{.*}} align 4{{(, !dbg ![0-9]+)?$}}
    // CHECK: store volatile i32
    %b = tt.load %x cacheModifier = ca : !tt.ptr<i32>
    tt.store %y, %b cacheModifier = wt : !tt.ptr<i32>
    // CHECK: load volatile i32
    %c = tt.load %x {isVolatile = true} : !tt.ptr<i32>
    // CHECK: raw.ptr.buffer.load{{.*}}, i32 17)
    // CHECK: raw.ptr.buffer.store{{.*}}, i32 2)
    %range = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32, #row>
    %d = amdg.buffer_load %x[%range] cacheModifier = cv : tensor<64xi32, #row>
    amdg.buffer_store %d, %y[%range] {cachePolicy = #tt.cache_policy<cache_modifier = cs, eviction_policy = evict_normal>} : !tt.ptr<i32> -> tensor<64xi32, #row>
    tt.store %y, %c : !tt.ptr<i32>
    tt.return
  }
}
