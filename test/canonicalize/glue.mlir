// RUN: dotile-opt %s --canonicalize | FileCheck %s

#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
#same = #ttg.linear<{register = [], lane = [[0, 1], [0, 2], [0, 4], [1, 0], [2, 0], [4, 0]], warp = [], block = []}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
!t8 = tensor<8x8xf32, #blocked>
!t16 = tensor<16x16xf32, #blocked>
!t32 = tensor<32x32xf32, #blocked>
!wide = tensor<16x32xf32, #blocked>
!m8 = !ttg.memdesc<8x8xf32, #plain, #ttg.shared_memory, 32x32>
!m16 = !ttg.memdesc<16x16xf32, #plain, #ttg.shared_memory, 32x32>
!m32 = !ttg.memdesc<32x32xf32, #plain, #ttg.shared_memory>

module attributes {"ttg.num-warps" = 1 : i32, ttg.target = "hip:gfx942"} {
// The operands are row-major.
// CHECK-LABEL: @slice_is_an_operand
// CHECK-NEXT: tt.return %arg1, %arg2
tt.func @slice_is_an_operand(%p: !t16, %q: !t16, %r: !t16, %s: !t16) -> (!t16, !t16) {
  %all = amdg.concat %p, %q, %r, %s : !t16, !t16, !t16, !t16 -> !t32
  %right = amdg.extract_slice %all [0, 16] : !t32 to !t16
  %below = amdg.extract_slice %all [16, 0] : !t32 to !t16
  tt.return %right, %below : !t16, !t16
}

// CHECK-LABEL: @slice_inside_an_operand
// CHECK-NEXT: %[[PART:.*]] = amdg.extract_slice %arg2 [8, 0]
// CHECK-NEXT: tt.return %[[PART]]
tt.func @slice_inside_an_operand(%p: !t16, %q: !t16, %r: !t16, %s: !t16) -> !t8 {
  %all = amdg.concat %p, %q, %r, %s : !t16, !t16, !t16, !t16 -> !t32
  %part = amdg.extract_slice %all [24, 0] : !t32 to !t8
  tt.return %part : !t8
}

// CHECK-LABEL: @slice_over_several_operands
// CHECK-NEXT: %[[ROW:.*]] = amdg.concat %arg2, %arg3 :
// CHECK-NEXT: tt.return %[[ROW]]
tt.func @slice_over_several_operands(%p: !t16, %q: !t16, %r: !t16, %s: !t16) -> !wide {
  %all = amdg.concat %p, %q, %r, %s : !t16, !t16, !t16, !t16 -> !t32
  %row = amdg.extract_slice %all [16, 0] : !t32 to !wide
  tt.return %row : !wide
}

// CHECK-LABEL: @slice_across_a_seam
// CHECK-NEXT: %[[LEFT:.*]] = amdg.extract_slice %arg0 [0, 8]
// CHECK-NEXT: %[[RIGHT:.*]] = amdg.extract_slice %arg1 [0, 0]
// CHECK-NEXT: amdg.concat %[[LEFT]], %[[RIGHT]] :
tt.func @slice_across_a_seam(%p: !t16, %q: !t16) -> !t16 {
  %all = amdg.concat %p, %q : !t16, !t16 -> !wide
  %middle = amdg.extract_slice %all [0, 8] : !wide to !t16
  tt.return %middle : !t16
}

// CHECK-LABEL: @slice_of_a_slice
// CHECK-NEXT: amdg.extract_slice %arg0 [24, 8] : tensor<32x32xf32
tt.func @slice_of_a_slice(%x: !t32) -> !t8 {
  %outer = amdg.extract_slice %x [16, 0] : !t32 to !t16
  %inner = amdg.extract_slice %outer [8, 8] : !t16 to !t8
  tt.return %inner : !t8
}

// CHECK-LABEL: @identities
// CHECK-NEXT: tt.return %arg0, %arg1
tt.func @identities(%x: !t16, %m: !m32) -> (!t16, !m32) {
  %all = amdg.extract_slice %x [0, 0] : !t16 to !t16
  %one = amdg.concat %all : !t16 -> !t16
  %view = ttg.memdesc_subslice %m[0, 0] : !m32 -> !m32
  tt.return %one, %view : !t16, !m32
}

// CHECK-LABEL: @one_operand_in_another_layout
// CHECK-NEXT: amdg.concat %arg0 : {{.*}} -> tensor<8x8xf32, #linear>
tt.func @one_operand_in_another_layout(%x: !t8) -> tensor<8x8xf32, #same> {
  %one = amdg.concat %x : !t8 -> tensor<8x8xf32, #same>
  tt.return %one : tensor<8x8xf32, #same>
}

// CHECK-LABEL: @reassembled
// CHECK-DAG: %[[LEFT:.*]] = amdg.extract_slice %arg0 [0, 0]
// CHECK-DAG: %[[RIGHT:.*]] = amdg.extract_slice %arg0 [0, 16]
// CHECK: %[[SWAPPED:.*]] = amdg.concat %[[RIGHT]], %[[LEFT]]
// CHECK-NEXT: tt.return %arg0, %[[SWAPPED]]
tt.func @reassembled(%x: !wide) -> (!wide, !wide) {
  %left = amdg.extract_slice %x [0, 0] : !wide to !t16
  %right = amdg.extract_slice %x [0, 16] : !wide to !t16
  %same = amdg.concat %left, %right : !t16, !t16 -> !wide
  %swapped = amdg.concat %right, %left : !t16, !t16 -> !wide
  tt.return %same, %swapped : !wide, !wide
}

// CHECK-LABEL: @reassembled_in_part
// CHECK-NEXT: amdg.extract_slice %arg0 [16, 0] : {{.*}} to tensor<16x32xf32
// CHECK-NEXT: tt.return
tt.func @reassembled_in_part(%x: !t32) -> !wide {
  %left = amdg.extract_slice %x [16, 0] : !t32 to !t16
  %right = amdg.extract_slice %x [16, 16] : !t32 to !t16
  %row = amdg.concat %left, %right : !t16, !t16 -> !wide
  tt.return %row : !wide
}

// CHECK-LABEL: @uniform
// CHECK-DAG: arith.constant dense<2.000000e+00> : tensor<16x32xf32
// CHECK-DAG: tt.splat %arg0 : f32 -> tensor<8x8xf32
// CHECK-NOT: amdg
// CHECK: tt.return
tt.func @uniform(%x: f32) -> (!wide, !t8) {
  %two = arith.constant dense<2.0> : !t32
  %piece = amdg.extract_slice %two [0, 16] : !t32 to !t16
  %row = amdg.concat %piece, %piece : !t16, !t16 -> !wide
  %splat = tt.splat %x : f32 -> !t32
  %corner = amdg.extract_slice %splat [8, 8] : !t32 to !t8
  tt.return %row, %corner : !wide, !t8
}

// CHECK-LABEL: @subslice_of_a_subslice
// CHECK-NEXT: ttg.memdesc_subslice %arg0[24, 8]
// CHECK-NEXT: tt.return
tt.func @subslice_of_a_subslice(%m: !m32) -> !m8 {
  %outer = ttg.memdesc_subslice %m[16, 0] : !m32 -> !m16
  %inner = ttg.memdesc_subslice %outer[8, 8] : !m16 -> !m8
  tt.return %inner : !m8
}
}
