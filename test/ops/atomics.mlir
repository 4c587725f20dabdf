// RUN: split-file %s %t

// Float sums use the hardware's instructions, halves in pairs, and one pair of fences orders them all.
// RUN: dotile compile %t/sums.mlir --target gfx90a --unsafe-fp-atomics | FileCheck %s --check-prefix=SUMS --implicit-check-not=cmpswap
// RUN: dotile compile %t/sums.mlir --target gfx942 | FileCheck %s --check-prefix=SUMS --implicit-check-not=cmpswap
// RUN: dotile compile %t/sums.mlir --target gfx942 --emit llvm | FileCheck %s --check-prefix=FENCES --implicit-check-not='fence syncscope("agent")'
// RUN: dotile run %t/sums.mlir --target gfx942 --launch %t/sums.json
// SUMS-COUNT-2: global_atomic_add_f32
// SUMS: global_atomic_pk_add_f16
// FENCES: fence syncscope("agent") release
// FENCES-COUNT-2: atomicrmw fadd {{.*}} float {{.*}} syncscope("agent") monotonic
// FENCES: fence syncscope("agent") acquire

// gfx90a's float atomics do nothing to fine-grained memory, so without the flag it compares and swaps.
// RUN: dotile compile %t/sums.mlir --target gfx90a | FileCheck %s --check-prefix=SAFE --implicit-check-not='atomic_{{(pk_)?}}add_f'
// RUN: dotile run %t/sums.mlir --target gfx90a --launch %t/sums.json
// SAFE: global_atomic_cmpswap

// NVIDIA adds a vector at once.
// RUN: sed 's/threadsPerWarp = .64./threadsPerWarp = [32]/' %t/sums.mlir > %t/nvidia.mlir
// RUN: dotile compile %t/nvidia.mlir --target sm_90 | FileCheck %s --check-prefix=VECTOR
// RUN: dotile run %t/nvidia.mlir --target sm_90 --launch %t/sums.json
// VECTOR: atom.acq_rel.gpu.global.add.v2.f32
// VECTOR: atom.{{.*}}.gpu.global.add.noftz.f16x2

// One thread takes a lock for its workgroup. All wait for that, and the lock is given up only after all have written.
// RUN: dotile compile %t/lock.mlir --target gfx942 --emit llvm | FileCheck %s --check-prefix=LOCK
// RUN: dotile run %t/lock.mlir --target gfx942 --launch %t/lock.json
// RUN: dotile run %t/lock.mlir --target sm_90 --launch %t/lock.json
// RUN: dotile compile %t/lock.mlir --target gfx90a -o %t/out.s
// RUN: dotile compile %t/lock.mlir --target sm_90 | FileCheck %s --check-prefix=SYSTEM
// LOCK: cmpxchg
// LOCK: fence syncscope("agent") acquire
// LOCK: s.barrier
// LOCK: load atomic i32
// LOCK: store atomic i32
// LOCK: s.barrier
// LOCK: fence release
// LOCK: atomicrmw xchg
// SYSTEM: atom.acquire.gpu.global.cas.b32
// SYSTEM: atom.release.sys.global.exch.b32

//--- sums.mlir
#row = #ttg.blocked<{sizePerThread = [2], threadsPerWarp = [64], warpsPerCTA = [2], order = [0]}>
module attributes {"ttg.num-warps" = 2 : i32} {
  tt.func public @k(%singles: !tt.ptr<f32> {tt.divisibility = 16 : i32}, %halves: !tt.ptr<f16> {tt.divisibility = 16 : i32}) {
    %range = tt.make_range {start = 0 : i32, end = 4 : i32} : tensor<4xi32, #row>
    %x = arith.sitofp %range : tensor<4xi32, #row> to tensor<4xf32, #row>
    %first = tt.splat %singles : !tt.ptr<f32> -> tensor<4x!tt.ptr<f32>, #row>
    %at = tt.addptr %first, %range : tensor<4x!tt.ptr<f32>, #row>, tensor<4xi32, #row>
    %0 = tt.atomic_rmw fadd, acq_rel, gpu, %at, %x : (tensor<4x!tt.ptr<f32>, #row>, tensor<4xf32, #row>) -> tensor<4xf32, #row>
    %y = arith.sitofp %range : tensor<4xi32, #row> to tensor<4xf16, #row>
    %second = tt.splat %halves : !tt.ptr<f16> -> tensor<4x!tt.ptr<f16>, #row>
    %to = tt.addptr %second, %range : tensor<4x!tt.ptr<f16>, #row>, tensor<4xi32, #row>
    %1 = tt.atomic_rmw fadd, relaxed, gpu, %to, %y : (tensor<4x!tt.ptr<f16>, #row>, tensor<4xf16, #row>) -> tensor<4xf16, #row>
    tt.return
  }
}

//--- sums.json
{"grid": [3], "buffers": {"singles": {"dtype": "f32", "shape": [4]}, "halves": {"dtype": "f16", "shape": [4]}},
 "args": [{"buffer": "singles"}, {"buffer": "halves"}],
 "expect": [{"buffer": "singles", "values": [0, 3, 6, 9]}, {"buffer": "halves", "values": [0, 3, 6, 9]}]}

//--- lock.mlir
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func public @k(%lock: !tt.ptr<i32>, %count: !tt.ptr<i32>) {
    %free = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    scf.while : () -> () {
      %was = tt.atomic_cas acquire, gpu, %lock, %free, %one : (!tt.ptr<i32>, i32, i32) -> i32
      %is_taken = arith.cmpi ne, %was, %free : i32
      scf.condition(%is_taken)
    } do {
      scf.yield
    }
    %old = tt.atomic_load relaxed, gpu, %count : (!tt.ptr<i32>) -> i32
    %new = arith.addi %old, %one : i32
    tt.atomic_store relaxed, gpu, %count, %new : !tt.ptr<i32>
    %0 = tt.atomic_rmw exch, release, sys, %lock, %free : (!tt.ptr<i32>, i32) -> i32
    tt.return
  }
}

//--- lock.json
{"grid": [16], "buffers": {"lock": {"dtype": "i32", "shape": [1]}, "count": {"dtype": "i32", "shape": [1]}},
 "args": [{"buffer": "lock"}, {"buffer": "count"}],
 "expect": [{"buffer": "lock", "values": [0]}, {"buffer": "count", "values": [16]}]}
