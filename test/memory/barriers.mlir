// RUN: dotile-opt %s --insert-barriers | FileCheck %s --implicit-check-not=ttg.barrier

// In #rows each warp holds 16 rows, and in #columns 16 columns. #rows_by_lane differs from #rows within each warp.
#rows = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [16, 4], warpsPerCTA = [2, 1], order = [1, 0]}>
#rows_by_lane = #ttg.blocked<{sizePerThread = [4, 2], threadsPerWarp = [4, 16], warpsPerCTA = [2, 1], order = [0, 1]}>
#columns = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [16, 4], warpsPerCTA = [1, 2], order = [1, 0]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#shared_t = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0, 1]}>
!rows = tensor<32x32xf16, #rows>
!columns = tensor<32x32xf16, #columns>
!pointers = tensor<32x32x!tt.ptr<f16>, #rows>
!tile = !ttg.memdesc<32x32xf16, #shared, #ttg.shared_memory, mutable>
!ring = !ttg.memdesc<2x32x32xf16, #shared, #ttg.shared_memory, mutable>
!wide = !ttg.memdesc<32x64xf16, #shared, #ttg.shared_memory, mutable>
!half = !ttg.memdesc<32x32xf16, #shared, #ttg.shared_memory, mutable, 32x64>
!tall = !ttg.memdesc<64x32xf16, #shared_t, #ttg.shared_memory, mutable>
!half_t = !ttg.memdesc<32x32xf16, #shared_t, #ttg.shared_memory, mutable, 64x32>

module attributes {"ttg.num-warps" = 2 : i32, ttg.target = "hip:gfx950"} {

// CHECK-LABEL: @each_hazard
// CHECK: local_alloc
// CHECK-NEXT: ttg.barrier local{{$}}
// CHECK-NEXT: local_load
// CHECK-NEXT: local_load
// CHECK-NEXT: ttg.barrier local{{$}}
// CHECK-NEXT: local_store
// CHECK-NEXT: ttg.barrier local{{$}}
// CHECK-NEXT: local_store
tt.func @each_hazard(%x: !rows) {
  %tile = ttg.local_alloc %x : (!rows) -> !tile
  %y = ttg.local_load %tile : !tile -> !columns
  %z = ttg.local_load %tile : !tile -> !rows
  ttg.local_store %z, %tile : !rows -> !tile
  ttg.local_store %y, %tile : !columns -> !tile
  tt.return
}

// CHECK-LABEL: @own_bytes
// CHECK: ttg.barrier local {dotile.within_warp}
// CHECK-NEXT: local_load
// CHECK-NEXT: ttg.barrier local{{$}}
// CHECK-NEXT: local_load
tt.func @own_bytes(%x: !rows) {
  %tile = ttg.local_alloc %x : (!rows) -> !tile
  %y = ttg.local_load %tile : !tile -> tensor<32x32xf16, #rows_by_lane>
  %z = ttg.local_load %tile : !tile -> !columns
  tt.return
}

// CHECK-LABEL: @written_by_the_author
// CHECK: gpu.barrier
tt.func @written_by_the_author(%x: !rows) {
  %tile = ttg.local_alloc %x : (!rows) -> !tile
  gpu.barrier
  %y = ttg.local_load %tile : !tile -> !columns
  tt.return
}

// Halves do not meet, and a transposed view finds the half that it covers.
// CHECK-LABEL: @boxes
// CHECK: local_store
// CHECK-NEXT: local_load
// CHECK-NEXT: local_load
// CHECK-NEXT: ttg.barrier local{{$}}
// CHECK-NEXT: local_load
tt.func @boxes(%x: !rows) {
  %wide = ttg.local_alloc : () -> !wide
  %left = ttg.memdesc_subslice %wide[0, 0] : !wide -> !half
  %right = ttg.memdesc_subslice %wide[0, 32] : !wide -> !half
  %tall = ttg.memdesc_trans %wide {order = array<i32: 1, 0>} : !wide -> !tall
  %top = ttg.memdesc_subslice %tall[0, 0] : !tall -> !half_t
  %bottom = ttg.memdesc_subslice %tall[32, 0] : !tall -> !half_t
  ttg.local_store %x, %right : !rows -> !half
  %0 = ttg.local_load %left : !half -> !columns
  %1 = ttg.local_load %top : !half_t -> !rows
  %2 = ttg.local_load %bottom : !half_t -> !rows
  tt.return
}

// What comes before a loop is fenced outside it.
// CHECK-LABEL: @read_in_a_loop
// CHECK: ttg.barrier local{{$}}
// CHECK-NEXT: scf.for
tt.func @read_in_a_loop(%x: !rows, %from: i32, %to: i32) {
  %tile = ttg.local_alloc %x : (!rows) -> !tile
  scf.for %i = %from to %to step %from : i32 {
    %y = ttg.local_load %tile : !tile -> !columns
  }
  tt.return
}

// CHECK-LABEL: @one_buffer
// CHECK: scf.for
// CHECK-NEXT: ttg.barrier local{{$}}
// CHECK-NEXT: local_store
// CHECK-NEXT: ttg.barrier local{{$}}
// CHECK-NEXT: local_load
tt.func @one_buffer(%x: !rows, %from: i32, %to: i32) {
  %tile = ttg.local_alloc : () -> !tile
  scf.for %i = %from to %to step %from : i32 {
    ttg.local_store %x, %tile : !rows -> !tile
    %y = ttg.local_load %tile : !tile -> !columns
  }
  tt.return
}

// The slot that is read and the slot that is written always differ.
// CHECK-LABEL: @two_buffers
// CHECK: scf.for
// CHECK: ttg.barrier local{{$}}
// CHECK-NEXT: local_load
// CHECK-NEXT: local_store
tt.func @two_buffers(%x: !rows, %to: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %ring = ttg.local_alloc : () -> !ring
  %first = ttg.memdesc_index %ring[%c0] : !ring -> !tile
  ttg.local_store %x, %first : !rows -> !tile
  %end:2 = scf.for %i = %c0 to %to step %c1 iter_args(%slot = %c0, %full = %first) -> (i32, !tile) : i32 {
    %after = arith.addi %slot, %c1 : i32
    %fits = arith.cmpi slt, %after, %c2 : i32
    %next = arith.select %fits, %after, %c0 : i32
    %free = ttg.memdesc_index %ring[%next] : !ring -> !tile
    %y = ttg.local_load %full : !tile -> !columns
    ttg.local_store %x, %free : !rows -> !tile
    scf.yield %next, %free : i32, !tile
  }
  tt.return
}

// Slots `i` and `i + 2` of two are the same.
// CHECK-LABEL: @same_slot
// CHECK: local_load
// CHECK-NEXT: ttg.barrier local{{$}}
// CHECK-NEXT: local_store
tt.func @same_slot(%x: !rows, %to: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %ring = ttg.local_alloc : () -> !ring
  scf.for %i = %c0 to %to step %c1 : i32 {
    %later = arith.addi %i, %c2 : i32
    %from = arith.remsi %i, %c2 : i32
    %into = arith.remsi %later, %c2 : i32
    %full = ttg.memdesc_index %ring[%from] : !ring -> !tile
    %free = ttg.memdesc_index %ring[%into] : !ring -> !tile
    %y = ttg.local_load %full : !tile -> !columns
    ttg.local_store %x, %free : !rows -> !tile
  }
  tt.return
}

// The inner loop's count starts again in each iteration of the outer, so last time's slot may be either.
// CHECK-LABEL: @count_starts_again
// CHECK: ttg.barrier local{{$}}
// CHECK-NEXT: local_store
tt.func @count_starts_again(%x: !rows, %to: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %ring = ttg.local_alloc : () -> !ring
  scf.for %i = %c0 to %to step %c1 : i32 {
    %slot = scf.for %j = %c0 to %i step %c1 iter_args(%now = %c0) -> i32 : i32 {
      %next = arith.xori %now, %c1 : i32
      scf.yield %next : i32
    }
    %other = arith.xori %slot, %c1 : i32
    %free = ttg.memdesc_index %ring[%slot] : !ring -> !tile
    %full = ttg.memdesc_index %ring[%other] : !ring -> !tile
    ttg.local_store %x, %free : !rows -> !tile
    %y = ttg.local_load %full : !tile -> !columns
  }
  tt.return
}

// CHECK-LABEL: @copies
// CHECK: async_wait
// CHECK-NEXT: ttg.barrier local{{$}}
tt.func @copies(%p: !pointers, %to: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %ring = ttg.local_alloc : () -> !ring
  %end = scf.for %i = %c0 to %to step %c1 iter_args(%slot = %c0) -> i32 : i32 {
    %landed = ttg.async_wait {num = 0 : i32}
    %next = arith.xori %slot, %c1 : i32
    %full = ttg.memdesc_index %ring[%slot] : !ring -> !tile
    %free = ttg.memdesc_index %ring[%next] : !ring -> !tile
    %y = ttg.local_load %full : !tile -> !columns
    %copy = ttg.async_copy_global_to_local %p, %free : !pointers -> !tile
    %group = ttg.async_commit_group tokens %copy
    scf.yield %next : i32
  }
  tt.return
}

// A barrier on one path does not serve the other, and a select may be either buffer.
// CHECK-LABEL: @branches
// CHECK: scf.if
// CHECK-NEXT: ttg.barrier local{{$}}
// CHECK: arith.select
// CHECK-NEXT: ttg.barrier local{{$}}
// CHECK: pred: ^bb0
// CHECK-NEXT: ttg.barrier local{{$}}
// CHECK-NEXT: local_store
tt.func @branches(%x: !rows, %c: i1) {
  %other = ttg.local_alloc : () -> !tile
  %tile = ttg.local_alloc %x : (!rows) -> !tile
  scf.if %c {
    %y = ttg.local_load %tile : !tile -> !columns
  }
  %either = arith.select %c, %other, %tile : !tile
  %z = ttg.local_load %either : !tile -> !columns
  cf.cond_br %c, ^write(%either : !tile), ^end
^write(%view: !tile):
  ttg.local_store %x, %view : !rows -> !tile
  cf.br ^end
^end:
  tt.return
}

// CHECK-LABEL: @arguments_may_alias
// CHECK: local_store
// CHECK-NEXT: ttg.barrier local{{$}}
tt.func @arguments_may_alias(%x: !rows, %a: !tile, %b: !tile) {
  ttg.local_store %x, %a : !rows -> !tile
  %y = ttg.local_load %b : !tile -> !rows
  tt.return
}

// While half of the warps are one barrier behind, a hazard takes two; the author wrote one. Catching up counts as one.
// CHECK-LABEL: @ping_pong
// CHECK: rocdl.s.barrier
// CHECK-NEXT: ttg.barrier local{{$}}
// CHECK-NEXT: local_store
// CHECK-NEXT: rocdl.s.barrier
// CHECK-NEXT: cond_barrier
// CHECK-NEXT: local_load
tt.func @ping_pong(%x: !rows, %trailing: i1, %leading: i1) {
  %tile = ttg.local_alloc : () -> !tile
  amdg.cond_barrier %trailing
  %y = ttg.local_load %tile : !tile -> !columns
  rocdl.s.barrier
  ttg.local_store %x, %tile : !rows -> !tile
  rocdl.s.barrier
  amdg.cond_barrier %leading
  %z = ttg.local_load %tile : !tile -> !columns
  tt.return
}

}
