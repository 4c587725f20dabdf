// What Triton 3.6 spells differently prints as 3.9 spells it, and reads back the same.
// RUN: dotile-opt %s -o %t && FileCheck %s < %t
// RUN: dotile-opt %t | diff %t -

#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [64], warpsPerCTA = [1], order = [0]}>
#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
#smem = #ttg.shared_memory
!floats = tensor<64xf32, #row>
!ints = tensor<64xi32, #row>
!pointers = tensor<64x!tt.ptr<f32>, #row>
!buffer = !ttg.memdesc<64xf32, #flat, #smem, mutable>

// CHECK-LABEL: @caches
tt.func @caches(%p: !pointers, %base: !tt.ptr<f32>, %at: !ints, %stride: i32, %lds: !buffer) {
  // CHECK: tt.load %arg0 {cachePolicy = #tt.cache_policy<cache_modifier = ca, eviction_policy = evict_last>} :
  %0 = tt.load %p evictionPolicy = evict_last cacheModifier = ca : !pointers
  // CHECK: tt.store %arg0, %0 {cachePolicy = #tt.cache_policy<cache_modifier = wb, eviction_policy = evict_normal>} :
  tt.store %p, %0 cacheModifier = wb : !pointers
  // CHECK: ttg.async_copy_global_to_local %arg0, %arg4 {cachePolicy = #tt.cache_policy<cache_modifier = none, eviction_policy = evict_first>} :
  %1 = ttg.async_copy_global_to_local %p, %lds evictionPolicy = evict_first : !pointers -> !buffer
  // CHECK: amdg.buffer_load %arg1[%arg2] stride = %arg3 {cachePolicy = #tt.cache_policy<cache_modifier = cg, {{.*}}>} : !tt.ptr<f32> -> tensor
  %2 = amdg.buffer_load %base[%at] cacheModifier = cg stride = %stride : !floats
  // CHECK: amdg.buffer_store %2, %arg1[%arg2] : !tt.ptr<f32> -> tensor
  amdg.buffer_store %2, %base[%at] : !floats
  // CHECK: amdg.buffer_load_to_local %arg1[%arg2] cachePolicy = #tt.cache_policy<cache_modifier = cg, {{.*}}> into %arg4 : !tt.ptr<f32>[
  %3 = amdg.buffer_load_to_local %base[%at] cacheModifier = cg into %lds : <f32>[!ints] -> !buffer
  tt.return
}

// CHECK-LABEL: @schedules(%arg0: !tt.ptr<f32, "constant">)
tt.func @schedules(%table: !tt.ptr<f32, 4>) {
  // CHECK-NEXT: rocdl.sched.barrier none
  rocdl.sched.barrier 0
  // CHECK-NEXT: rocdl.sched.barrier valu|salu
  rocdl.sched.barrier 6
  // CHECK-NEXT: rocdl.sched.group.barrier mfma_wmma, 2, 0
  rocdl.sched.group.barrier 8, 2, 0
  // CHECK-NEXT: ttg.barrier local
  ttg.local_barrier
  // CHECK-NEXT: rocdl.sched.barrier all
  amdg.memory_counter_wait load(1) ds(0)
  // CHECK-NEXT: rocdl.sched.barrier all
  amdg.instruction_sched_hint {variant = #amdg.SchedHintVariant<attention>}
  tt.return
}
