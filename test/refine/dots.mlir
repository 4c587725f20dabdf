// RUN: dotile-opt %s --split-input-file --refine-dots --canonicalize -o %t && FileCheck %s < %t
// Refining twice changes nothing.
// RUN: dotile-opt %t --split-input-file -o %t.once
// RUN: dotile-opt %t --split-input-file --refine-dots --canonicalize | diff - %t.once

// 4x4x2 pieces in 2x2 tiles: the (m, n) order is 00 01 10 11, 02 03 12 13, 20 21 30 31, 22 23 32 33.
// CHECK-LABEL: @tiles
// CHECK: %[[VA:.*]] = ttg.memdesc_subslice %arg0[96, 32]
// CHECK-NEXT: %[[A31:.*]] = ttg.local_load %[[VA]] {{.*}} element = array<i32: 1, -1, 0, 2>, tile = array<i32: 1, -1, 1, 6>}
// CHECK: %[[VB0:.*]] = ttg.memdesc_subslice %arg1[32, 0]
// CHECK-NEXT: %[[B10:.*]] = ttg.local_load %[[VB0]]
// CHECK: %[[VB3:.*]] = ttg.memdesc_subslice %arg1[32, 96]
// CHECK-NEXT: ttg.local_load %[[VB3]] {{.*}} element = array<i32: -1, 1, 0, 1>, tile = array<i32: -1, 1, 1, 5>}
// CHECK: %[[C30:.*]] = amdg.extract_slice %arg2 [96, 0] :
// CHECK-NEXT: %[[K0:.*]] = tt.dot %{{.*}}, %[[C30]] {{.*}} element = array<i32: 1, 0, 0, 2>, tile = array<i32: 1, 0, 0, 2>}
// CHECK: tt.dot %[[A31]], %[[B10]], %[[K0]] {{.*}} element = array<i32: 1, 0, 0, 2>, tile = array<i32: 1, 0, 1, 6>}
// CHECK-COUNT-5: tt.dot
// CHECK-NEXT: amdg.concat
#mma = #ttg.amd_mfma<{version = 3, warpsPerCTA = [2, 2], instrShape = [16, 16, 16], isTransposed = true}>
!a = tensor<128x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>>
!b = tensor<64x128xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>
!c = tensor<128x128xf32, #mma>
!ma = !ttg.memdesc<128x64xf16, #ttg.swizzled_shared<{vec = 8, perPhase = 1, maxPhase = 8, order = [1, 0]}>, #ttg.shared_memory>
!mb = !ttg.memdesc<64x128xf16, #ttg.swizzled_shared<{vec = 8, perPhase = 1, maxPhase = 8, order = [0, 1]}>, #ttg.shared_memory>
tt.func @tiles(%ma: !ma, %mb: !mb, %c: !c) -> !c {
  %a = ttg.local_load %ma : !ma -> !a
  %b = ttg.local_load %mb : !mb -> !b
  %d = tt.dot %a, %b, %c : !a * !b -> !c
  tt.return %d : !c
}

// -----

#mma = #ttg.amd_mfma<{version = 3, warpsPerCTA = [1, 1], instrShape = [32, 32, 8], isTransposed = true}>
#a = #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>
#b = #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
#across = #ttg.linear<{register = [[0, 1], [0, 2], [32, 0]], lane = [[1, 0], [2, 0], [4, 0], [8, 0], [16, 0], [0, 4]], warp = [], block = []}>
!a = tensor<32x8xf16, #a>
!b = tensor<8x64xf16, #b>
!c = tensor<32x64xf32, #mma>

// CHECK-LABEL: @two_dots
// CHECK-COUNT-2: tt.dot {{.*}} {dot = 0
// CHECK-NOT: amdg.concat
// CHECK-COUNT-2: tt.dot {{.*}} {dot = 1
tt.func @two_dots(%a: !a, %b: !b, %c: !c) -> !c {
  %d = tt.dot %a, %b, %c : !a * !b -> !c
  %e = tt.dot %a, %b, %d : !a * !b -> !c
  tt.return %e : !c
}

// CHECK-LABEL: @one_instruction
// CHECK-NEXT: tt.dot %arg0, %arg1, %arg2 :
tt.func @one_instruction(%a: !a, %b: tensor<8x32xf16, #b>, %c: tensor<32x32xf32, #mma>) -> tensor<32x32xf32, #mma> {
  %d = tt.dot %a, %b, %c : !a * tensor<8x32xf16, #b> -> tensor<32x32xf32, #mma>
  tt.return %d : tensor<32x32xf32, #mma>
}

// CHECK-LABEL: @through_a_cast_and_a_transpose
// CHECK: %[[VIEW:.*]] = ttg.memdesc_subslice %arg1[32, 0] [[SECOND:{dotile.tile = {dot = 0 : i32, element = array<i32: -1, 1, 0, 1>, tile = array<i32: -1, 0, 0, 0>}}]]
// CHECK-NEXT: %[[BYTES:.*]] = ttg.local_load %[[VIEW]] [[SECOND]]
// CHECK-NOT: amdg
// CHECK: %[[WIDE:.*]] = arith.sitofp %[[BYTES]] [[SECOND]]
// CHECK: %[[B:.*]] = tt.trans %[[WIDE]]
// CHECK: tt.dot %arg0, %[[B]],
tt.func @through_a_cast_and_a_transpose(%a: !a, %m: !ttg.memdesc<64x8xi8, #plain, #smem>, %c: !c) -> !c {
  %bytes = ttg.local_load %m : !ttg.memdesc<64x8xi8, #plain, #smem> -> tensor<64x8xi8, #across>
  %wide = arith.sitofp %bytes : tensor<64x8xi8, #across> to tensor<64x8xf16, #across>
  %b = tt.trans %wide {order = array<i32: 1, 0>} : tensor<64x8xf16, #across> -> !b
  %d = tt.dot %a, %b, %c : !a * !b -> !c
  tt.return %d : !c
}

// Column 32 feeds the swizzle, so the load stays whole along N and takes its first reader's label.
// CHECK-LABEL: @swizzle_limits_the_cut
// CHECK-NEXT: %[[B:.*]] = ttg.local_load %arg1 {{.*}} element = array<i32: -1, 0, 0, 0>
// CHECK-NEXT: amdg.extract_slice %[[B]] [0, 0]
// CHECK: amdg.extract_slice %[[B]] [0, 32]
!swizzled = !ttg.memdesc<8x64xf16, #ttg.swizzled_shared<{vec = 4, perPhase = 32, maxPhase = 2, order = [0, 1]}>, #smem>
tt.func @swizzle_limits_the_cut(%a: !a, %m: !swizzled, %c: !c) -> !c {
  %b = ttg.local_load %m : !swizzled -> !b
  %d = tt.dot %a, %b, %c : !a * !b -> !c
  tt.return %d : !c
}

// -----

// kWidth covers 8 of K, but the instruction takes 16.
// CHECK-LABEL: @whole_instruction_along_k
// CHECK-COUNT-2: tt.dot {{.*}} : tensor<32x16xf16
// CHECK-NEXT: tt.return
#mma = #ttg.amd_mfma<{version = 4, warpsPerCTA = [1, 1], instrShape = [32, 32, 16], isTransposed = true}>
!a = tensor<32x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
!b = tensor<32x32xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
!c = tensor<32x32xf32, #mma>
tt.func @whole_instruction_along_k(%a: !a, %b: !b, %c: !c) -> !c {
  %d = tt.dot %a, %b, %c : !a * !b -> !c
  tt.return %d : !c
}

// -----

// CHECK-LABEL: @tiles_per_warp
// CHECK-COUNT-2: tt.dot {{.*}} -> tensor<64x16xf32
// CHECK-NEXT: amdg.concat
#mma = #ttg.amd_mfma<{version = 3, warpsPerCTA = [2, 1], instrShape = [16, 16, 16], isTransposed = true, tilesPerWarp = [2, 1]}>
!a = tensor<128x16xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
!b = tensor<16x16xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
!c = tensor<128x16xf32, #mma>
tt.func @tiles_per_warp(%a: !a, %b: !b, %c: !c) -> !c {
  %d = tt.dot %a, %b, %c : !a * !b -> !c
  tt.return %d : !c
}

// -----

// CHECK-LABEL: @four_by_64
// CHECK-COUNT-4: tt.dot {{.*}} : tensor<4x64xf16, {{.*}} -> tensor<4x64xf32
// CHECK-NEXT: amdg.concat
#mma = #ttg.amd_mfma<{version = 3, warpsPerCTA = [1, 1], instrShape = [4, 64, 64], isTransposed = false}>
!a = tensor<8x128xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
!b = tensor<128x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
!c = tensor<8x64xf32, #mma>
tt.func @four_by_64(%a: !a, %b: !b, %c: !c) -> !c {
  %d = tt.dot %a, %b, %c : !a * !b -> !c
  tt.return %d : !c
}

// -----

// The batch is outermost, and only the serial counts it.
// CHECK-LABEL: @rank_three
// CHECK: amdg.extract_slice %arg0 [0, 0, 0] {{.*}} tile = array<i32: 0, -1, 0, 0>}} : {{.*}} to tensor<2x16x16xf16
// CHECK: amdg.extract_slice %arg0 [0, 0, 16] {{.*}} tile = array<i32: 0, -1, 1, 1>}
// CHECK: amdg.extract_slice %arg0 [2, 0, 0] {{.*}} tile = array<i32: 0, -1, 0, 2>}
// CHECK: amdg.extract_slice %arg0 [2, 0, 16] {{.*}} tile = array<i32: 0, -1, 1, 3>}
#mma = #ttg.amd_mfma<{version = 3, warpsPerCTA = [2, 1, 1], instrShape = [16, 16, 16], isTransposed = true}>
!a = tensor<4x16x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
!b = tensor<4x32x16xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
!c = tensor<4x16x16xf32, #mma>
tt.func @rank_three(%a: !a, %b: !b, %c: !c) -> !c {
  %d = tt.dot %a, %b, %c : !a * !b -> !c
  tt.return %d : !c
}

// -----

// CHECK-LABEL: @too_large_to_lower
// CHECK-NEXT: tt.dot %arg0, %arg1, %arg2 :
#mma = #ttg.amd_mfma<{version = 3, warpsPerCTA = [1, 1], instrShape = [16, 16, 16], isTransposed = true}>
!a = tensor<512x512xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
!b = tensor<512x512xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
!c = tensor<512x512xf32, #mma>
tt.func @too_large_to_lower(%a: !a, %b: !b, %c: !c) -> !c {
  %d = tt.dot %a, %b, %c : !a * !b -> !c
  tt.return %d : !c
}

// -----

// A chunk of K is one 128-bit read.
// CHECK-LABEL: @fma
// CHECK-COUNT-4: ttg.local_load {{.*}} -> tensor<32x4xf32
// CHECK-COUNT-4: tt.dot {{.*}} : tensor<32x4xf32, {{.*}} -> tensor<32x32xf32
// CHECK-NEXT: tt.return
#blocked = #ttg.blocked<{sizePerThread = [4, 4], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
!a = tensor<32x16xf32, #ttg.dot_op<{opIdx = 0, parent = #blocked}>>
!b = tensor<16x32xf32, #ttg.dot_op<{opIdx = 1, parent = #blocked}>>
!c = tensor<32x32xf32, #blocked>
!ma = !ttg.memdesc<32x16xf32, #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>, #ttg.shared_memory>
tt.func @fma(%ma: !ma, %b: !b, %c: !c) -> !c {
  %a = ttg.local_load %ma : !ma -> !a
  %d = tt.dot %a, %b, %c : !a * !b -> !c
  tt.return %d : !c
}
