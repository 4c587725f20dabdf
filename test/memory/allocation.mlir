// RUN: dotile-opt %s --split-input-file --verify-diagnostics --insert-barriers | FileCheck %s

#rows = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [16, 4], warpsPerCTA = [2, 1], order = [1, 0]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
!rows = tensor<32x32xf16, #rows>
!tile = !ttg.memdesc<32x32xf16, #shared, #ttg.shared_memory, mutable>
!pointers = tensor<32x32x!tt.ptr<f16>, #rows>
!ring = !ttg.memdesc<2x32x32xf16, #shared, #ttg.shared_memory, mutable>
!padded = !ttg.memdesc<32x32xf16, #ttg.padded_shared<[32:+1] {order = [1, 0], shape = [32, 32]}>, #ttg.shared_memory, mutable>

module attributes {"ttg.num-warps" = 2 : i32, ttg.target = "hip:gfx950"} {

// CHECK-LABEL: @reuse
// CHECK: dotile.lds = array<i32: 0, 2048>
// CHECK: ttg.barrier local{{$}}
// CHECK-NEXT: dotile.lds = array<i32: 0, 2048>
tt.func @reuse(%x: !rows) {
  %a = ttg.local_alloc %x : (!rows) -> !tile
  %y = ttg.local_load %a : !tile -> !rows
  %b = ttg.local_alloc %y : (!rows) -> !tile
  tt.return
}

// Room that is needed anyway keeps neighbours apart, and saves the barrier between them.
// CHECK-LABEL: @spread
// CHECK: dotile.lds = array<i32: 0, 2048>
// CHECK-NEXT: dotile.lds = array<i32: 2048, 2048>
// CHECK: dotile.lds = array<i32: 0, 4096>
tt.func @spread(%x: !rows, %slot: i32) {
  %a = ttg.local_alloc %x : (!rows) -> !tile
  %b = ttg.local_alloc %x : (!rows) -> !tile
  %ring = ttg.local_alloc : () -> !ring
  %view = ttg.memdesc_index %ring[%slot] : !ring -> !tile
  ttg.local_store %x, %view : !rows -> !tile
  tt.return
}

// CHECK-LABEL: @next_iteration_reads_it
// CHECK: dotile.lds = array<i32: 0, 2048>
// CHECK: dotile.lds = array<i32: 2048, 2048>
tt.func @next_iteration_reads_it(%x: !rows, %from: i32, %to: i32) {
  %kept = ttg.local_alloc %x : (!rows) -> !tile
  scf.for %i = %from to %to step %from : i32 {
    %y = ttg.local_load %kept : !tile -> !rows
    %passing = ttg.local_alloc %y : (!rows) -> !tile
  }
  tt.return
}

// CHECK-LABEL: @branch_back
// CHECK: dotile.lds = array<i32: 0, 2048>
// CHECK: dotile.lds = array<i32: 2048, 2048>
tt.func @branch_back(%x: !rows, %c: i1) {
  %kept = ttg.local_alloc %x : (!rows) -> !tile
  cf.br ^again
^again:
  %y = ttg.local_load %kept : !tile -> !rows
  %passing = ttg.local_alloc %y : (!rows) -> !tile
  cf.cond_br %c, ^again, ^end
^end:
  tt.return
}

// A copy that nobody reads still writes until it is waited for.
// CHECK-LABEL: @copy_in_flight
// CHECK: dotile.lds = array<i32: 0, 2048>
// CHECK: dotile.lds = array<i32: 2048, 2048>
// CHECK: async_wait
// CHECK: dotile.lds = array<i32: {{0|2048}}, 2048>
tt.func @copy_in_flight(%x: !rows, %p: !pointers) {
  %target = ttg.local_alloc : () -> !tile
  %copy = ttg.async_copy_global_to_local %p, %target : !pointers -> !tile
  %group = ttg.async_commit_group tokens %copy
  %during = ttg.local_alloc %x : (!rows) -> !tile
  %landed = ttg.async_wait %group {num = 0 : i32}
  %after = ttg.local_alloc %x : (!rows) -> !tile
  tt.return
}

// Padding counts, but not after the last row.
// CHECK-LABEL: @aligned
// CHECK: dotile.lds = array<i32: 0, 2110>
// CHECK: dotile.lds = array<i32: 2304, 2110>
tt.func @aligned(%x: !rows) {
  %a = ttg.local_alloc %x {alignment = 256 : i32} : (!rows) -> !padded
  %b = ttg.local_alloc %x {alignment = 256 : i32} : (!rows) -> !padded
  %y = ttg.local_load %b : !padded -> !rows
  %z = ttg.local_load %a : !padded -> !rows
  tt.return
}

}

// -----

#rows = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [16, 4], warpsPerCTA = [2, 1], order = [1, 0]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
!rows = tensor<32x32xf16, #rows>
!tile = !ttg.memdesc<32x32xf16, #shared, #ttg.shared_memory, mutable>
!ring = !ttg.memdesc<20x32x32xf16, #shared, #ttg.shared_memory, mutable>
module attributes {"ttg.num-warps" = 2 : i32, ttg.target = "hip:gfx942"} {
  // expected-error @+1 {{over a limit: 'tt.func' needs 81920 bytes of shared memory (LDS), but gfx942 has 65536}}
  tt.func @too_much(%x: !rows, %slot: i32) {
    // expected-note @+1 {{this buffer takes 40960 bytes}}
    %a = ttg.local_alloc : () -> !ring
    // expected-note @+1 {{this buffer takes 40960 bytes}}
    %b = ttg.local_alloc : () -> !ring
    %in_a = ttg.memdesc_index %a[%slot] : !ring -> !tile
    %in_b = ttg.memdesc_index %b[%slot] : !ring -> !tile
    ttg.local_store %x, %in_a : !rows -> !tile
    ttg.local_store %x, %in_b : !rows -> !tile
    %y = ttg.local_load %in_a : !tile -> !rows
    tt.return
  }
}

// -----

#rows = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [16, 4], warpsPerCTA = [2, 1], order = [1, 0]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
!rows = tensor<32x32xf16, #rows>
!tile = !ttg.memdesc<32x32xf16, #shared, #ttg.shared_memory, mutable>
module attributes {"ttg.num-warps" = 2 : i32, ttg.target = "hip:gfx942"} {
  tt.func @two_instances(%x: !rows, %from: i32, %to: i32) {
    %first = ttg.local_alloc %x : (!rows) -> !tile
    %last = scf.for %i = %from to %to step %from iter_args(%old = %first) -> !tile : i32 {
      // expected-note @+1 {{it is filled again here}}
      %new = ttg.local_alloc %x : (!rows) -> !tile
      // expected-error @+1 {{unsupported: 'ttg.local_load' uses a buffer that an earlier iteration allocated}}
      %y = ttg.local_load %old : !tile -> !rows
      scf.yield %new : !tile
    }
    tt.return
  }
}
