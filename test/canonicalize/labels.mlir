// One rule of propagation a function. Labels differ in `dot`, which the checks match.
// RUN: dotile-opt %s --canonicalize | FileCheck %s
// RUN: dotile-opt %s --canonicalize -o %t && dotile-opt %t --canonicalize | diff - %t

#mma = #ttg.amd_mfma<{version = 3, warpsPerCTA = [1, 1], instrShape = [32, 32, 8], isTransposed = true}>
#a = #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>
#b = #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
!buffer = !ttg.memdesc<64x8xf16, #plain, #smem>
!view = !ttg.memdesc<32x8xf16, #plain, #smem, 64x8>
!whole = tensor<64x8xf16, #a>
!piece = tensor<32x8xf16, #a>
!b = tensor<8x32xf16, #b>
!c = tensor<32x32xf32, #mma>
#one = {dot = 1 : i32, element = array<i32: 0, -1, 0, 0>, tile = array<i32: 0, -1, 0, 0>}
#two = {dot = 2 : i32, element = array<i32: 0, -1, 0, 0>, tile = array<i32: 0, -1, 0, 0>}

module attributes {"ttg.num-warps" = 1 : i32, ttg.target = "hip:gfx942"} {
// Each operand loses the axis that it lacks.
// CHECK-LABEL: @dot_to_slice_and_load
// CHECK-NEXT: amdg.extract_slice {{.*}} {dot = 7 : i32, element = array<i32: 1, -1, 0, 3>, tile = array<i32: 2, -1, 4, 5>}
// CHECK-NEXT: ttg.local_load {{.*}} {dot = 7 : i32, element = array<i32: -1, 1, 0, 3>, tile = array<i32: -1, 3, 4, 5>}
tt.func @dot_to_slice_and_load(%x: !whole, %m: !ttg.memdesc<8x32xf16, #plain, #smem>, %c: !c) -> !c {
  %a = amdg.extract_slice %x [32, 0] : !whole to !piece
  %b = ttg.local_load %m : !ttg.memdesc<8x32xf16, #plain, #smem> -> !b
  %d = tt.dot %a, %b, %c {dotile.tile = {dot = 7 : i32, element = array<i32: 1, 1, 0, 3>, tile = array<i32: 2, 3, 4, 5>}} : !piece * !b -> !c
  tt.return %d : !c
}

// CHECK-LABEL: @slice_to_load
// CHECK-NEXT: ttg.local_load %arg0 {dotile.tile = {dot = 2
// CHECK-NEXT: ttg.local_load %arg1 {dotile.tile = {dot = 1
// CHECK-NEXT: tt.return
tt.func @slice_to_load(%m: !view, %n: !view) -> (!piece, !piece) {
  %top = ttg.local_load %m : !view -> !piece
  %bottom = ttg.local_load %n : !view -> !piece
  %all = amdg.concat %top, %bottom : !piece, !piece -> !whole
  %p = amdg.extract_slice %all [32, 0] {dotile.tile = #one} : !whole to !piece
  %q = amdg.extract_slice %all [0, 0] {dotile.tile = #two} : !whole to !piece
  tt.return %p, %q : !piece, !piece
}

// CHECK-LABEL: @load_to_view
// CHECK-NEXT: ttg.memdesc_subslice %arg0[32, 0] {dotile.tile = {dot = 1
tt.func @load_to_view(%m: !buffer) -> !piece {
  %view = ttg.memdesc_subslice %m[32, 0] : !buffer -> !view
  %p = ttg.local_load %view {dotile.tile = #one} : !view -> !piece
  tt.return %p : !piece
}

// CHECK-LABEL: @through_a_cast
// CHECK-NEXT: ttg.local_load %arg0 {dotile.tile = {dot = 1
// CHECK-NEXT: arith.sitofp %{{.*}} {dotile.tile = {dot = 1
// CHECK-NEXT: tt.return
tt.func @through_a_cast(%m: !ttg.memdesc<32x8xi8, #plain, #smem>) -> !piece {
  %bytes = ttg.local_load %m : !ttg.memdesc<32x8xi8, #plain, #smem> -> tensor<32x8xi8, #a>
  %wide = arith.sitofp %bytes : tensor<32x8xi8, #a> to !piece
  %all = amdg.concat %wide, %wide : !piece, !piece -> !whole
  %p = amdg.extract_slice %all [0, 0] {dotile.tile = #one} : !whole to !piece
  tt.return %p : !piece
}

// CHECK-LABEL: @first_reader_of_an_uncut_load
// CHECK-NEXT: ttg.local_load %arg0 {dotile.tile = {dot = 2
tt.func @first_reader_of_an_uncut_load(%m: !buffer) -> (!piece, !piece) {
  %all = ttg.local_load %m : !buffer -> !whole
  %p = amdg.extract_slice %all [32, 0] {dotile.tile = #two} : !whole to !piece
  %q = amdg.extract_slice %all [0, 0] {dotile.tile = #one} : !whole to !piece
  tt.return %p, %q : !piece, !piece
}

// CHECK-LABEL: @into_another_block
// CHECK-NEXT: %[[TOP:.*]] = ttg.local_load %arg0 {dotile.tile = {dot = 1
// CHECK: ^bb1:
// CHECK-NEXT: tt.return %[[TOP]]
tt.func @into_another_block(%m: !view, %x: !piece, %go: i1) -> !piece {
  %top = ttg.local_load %m : !view -> !piece
  %all = amdg.concat %top, %x : !piece, !piece -> !whole
  cf.cond_br %go, ^use, ^skip
^use:
  %p = amdg.extract_slice %all [0, 0] {dotile.tile = #one} : !whole to !piece
  tt.return %p : !piece
^skip:
  gpu.barrier
  tt.return %x : !piece
}

// CHECK-LABEL: @through_if
// CHECK-NOT: amdg
// CHECK: ttg.local_load %arg0 {dotile.tile = {dot = 1
// CHECK-NOT: amdg
// CHECK: ttg.local_load %arg1 {dotile.tile = {dot = 1
// CHECK-NOT: amdg
// CHECK: tt.return
tt.func @through_if(%m: !view, %n: !view, %x: !piece, %which: i1) -> !piece {
  %all = scf.if %which -> !whole {
    %first = ttg.local_load %m : !view -> !piece
    %joined = amdg.concat %x, %first : !piece, !piece -> !whole
    scf.yield %joined : !whole
  } else {
    %second = ttg.local_load %n : !view -> !piece
    %joined = amdg.concat %x, %second : !piece, !piece -> !whole
    scf.yield %joined : !whole
  }
  %p = amdg.extract_slice %all [32, 0] {dotile.tile = #one} : !whole to !piece
  tt.return %p : !piece
}

// The argument of an scf.while stays whole; the label finds its piece by offset.
// CHECK-LABEL: @around_a_loop
// CHECK: ttg.local_load %arg0 :
// CHECK: ttg.local_load %arg1 {dotile.tile = {dot = 1
// CHECK: scf.while
// CHECK: ttg.local_load %arg1 :
// CHECK: ttg.local_load %arg0 {dotile.tile = {dot = 1
tt.func private @use(!piece) -> i1
tt.func @around_a_loop(%m: !view, %n: !view) {
  %top = ttg.local_load %m : !view -> !piece
  %bottom = ttg.local_load %n : !view -> !piece
  %first = amdg.concat %top, %bottom : !piece, !piece -> !whole
  scf.while (%all = %first) : (!whole) -> () {
    %p = amdg.extract_slice %all [32, 0] {dotile.tile = #one} : !whole to !piece
    %again = tt.call @use(%p) : (!piece) -> i1
    scf.condition(%again)
  } do {
    %up = ttg.local_load %n : !view -> !piece
    %down = ttg.local_load %m : !view -> !piece
    %next = amdg.concat %up, %down : !piece, !piece -> !whole
    scf.yield %next : !whole
  }
  tt.return
}

// The walk ends at the load's own label, and what lies behind it gets that one.
// CHECK-LABEL: @stops_at_a_label
// CHECK-NEXT: ttg.memdesc_subslice %arg0[0, 0] {dotile.tile = {dot = 2
// CHECK-NEXT: ttg.local_load %{{.*}} {dotile.tile = {dot = 2
// CHECK-NEXT: ttg.local_load %arg1 :
// CHECK-NEXT: arith.negf %{{.*}} {dotile.tile = {dot = 2
tt.func @stops_at_a_label(%m: !buffer, %n: !view) -> (!piece, !piece) {
  %view = ttg.memdesc_subslice %m[0, 0] : !buffer -> !view
  %top = ttg.local_load %view {dotile.tile = #two} : !view -> !piece
  %behind = ttg.local_load %n : !view -> !piece
  %bottom = arith.negf %behind {dotile.tile = #two} : !piece
  %all = amdg.concat %top, %bottom : !piece, !piece -> !whole
  %p = amdg.extract_slice %all [0, 0] {dotile.tile = #one} : !whole to !piece
  %q = amdg.extract_slice %all [32, 0] {dotile.tile = #one} : !whole to !piece
  tt.return %p, %q : !piece, !piece
}

// CHECK-LABEL: @stops_at_a_shared_parent
// CHECK-NEXT: ttg.memdesc_index %arg0[%arg1] :
// CHECK-NEXT: ttg.memdesc_subslice %{{.*}}[0, 0] {dotile.tile = {dot = 1
// CHECK: ttg.memdesc_subslice %{{.*}}[32, 0] :
// CHECK: arith.negf %arg2 :
tt.func @stops_at_a_shared_parent(%ring: !ttg.memdesc<2x64x8xf16, #plain, #smem>, %i: i32, %x: !whole)
    -> (!piece, !piece, !piece, !piece, !piece) {
  %m = ttg.memdesc_index %ring[%i] : !ttg.memdesc<2x64x8xf16, #plain, #smem> -> !buffer
  %own = ttg.memdesc_subslice %m[0, 0] : !buffer -> !view
  %p = ttg.local_load %own {dotile.tile = #one} : !view -> !piece
  %shared = ttg.memdesc_subslice %m[32, 0] : !buffer -> !view
  %q = ttg.local_load %shared {dotile.tile = #one} : !view -> !piece
  %r = ttg.local_load %shared {dotile.tile = #two} : !view -> !piece
  %all = arith.negf %x : !whole
  %s = amdg.extract_slice %all [0, 0] {dotile.tile = #one} : !whole to !piece
  %t = amdg.extract_slice %all [32, 0] {dotile.tile = #two} : !whole to !piece
  tt.return %p, %q, %r, %s, %t : !piece, !piece, !piece, !piece, !piece
}
}
