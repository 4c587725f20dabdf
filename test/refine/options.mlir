// RUN: dotile-opt %s --refine-dots | FileCheck %s --check-prefix=MODEL
// RUN: dotile-opt %s --refine-dots=target=gfx90a | FileCheck %s --check-prefix=SLOWER
// RUN: dotile-opt %s --refine-dots=tile=1x4 | FileCheck %s --check-prefix=TILE
// RUN: dotile-opt %s --refine-dots=k-chunk=32 | FileCheck %s --check-prefix=CHUNK
// RUN: dotile-opt %s --refine-dots=ops=fma-dots | FileCheck %s --check-prefix=NONE
// RUN: not dotile-opt %s --refine-dots=tile=3x1 2>&1 | FileCheck %s --check-prefix=BAD-TILE
// RUN: not dotile-opt %s --refine-dots=k-chunk=0 2>&1 | FileCheck %s --check-prefix=BAD-CHUNK
// RUN: not dotile-opt %s --refine-dots=ops=dots,loads 2>&1 | FileCheck %s --check-prefix=BAD-KIND

// A 16-cycle MFMA needs a 4x4 tile to hide its reads, and gfx90a's 32-cycle one a 2x2 tile.
// MODEL: tt.dot {{.*}} element = array<i32: 3, 3, 0, 15>, tile = array<i32: 0, 0, 1, 1>}
// SLOWER: tt.dot {{.*}} element = array<i32: 1, 1, 0, 3>, tile = array<i32: 1, 1, 1, 7>}
// TILE: tt.dot {{.*}} element = array<i32: 0, 3, 0, 3>, tile = array<i32: 3, 0, 1, 7>}
// CHUNK-COUNT-16: tt.dot {{.*}} : tensor<16x32xf16
// CHUNK-NEXT: amdg.concat
// NONE-NOT: dotile.tile
// BAD-TILE: invalid: option tile=3x1: a tile is two powers of two
// BAD-CHUNK: invalid: option k-chunk must be a power of two
// BAD-KIND: invalid: option ops=dots,loads: 'loads' is no kind of op; the kinds are all, dots,

#mma = #ttg.amd_mfma<{version = 3, warpsPerCTA = [1, 1], instrShape = [16, 16, 16], isTransposed = true}>
!a = tensor<64x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
!b = tensor<32x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>
!c = tensor<64x64xf32, #mma>
tt.func @dot(%a: !a, %b: !b, %c: !c) -> !c {
  %d = tt.dot %a, %b, %c : !a * !b -> !c
  tt.return %d : !c
}
