// What a hand-written module leaves out is taken from its layouts, and from the first lowering that is given a target.
// RUN: dotile-opt %s --split-input-file --verify-diagnostics --lower-dot-to-mfma=target=gfx950 --lower-dot-to-fma \
// RUN:   --lower-to-llvm | FileCheck %s

// CHECK: "ttg.num-warps" = 2 : i32
// CHECK-SAME: ttg.target = "hip:gfx950"
// CHECK-LABEL: llvm.func @no_module
// CHECK: llvm.amdgcn.mfma.f32.16x16x16f16
#mfma = #ttg.amd_mfma<{version = 4, warpsPerCTA = [2, 1], instrShape = [16, 16, 16], isTransposed = true}>
!a = tensor<32x16xf16, #ttg.dot_op<{opIdx = 0, parent = #mfma, kWidth = 4}>>
!b = tensor<16x16xf16, #ttg.dot_op<{opIdx = 1, parent = #mfma, kWidth = 4}>>
!c = tensor<32x16xf32, #mfma>
tt.func @no_module(%a: !a, %b: !b, %c: !c) -> !c {
  %d = tt.dot %a, %b, %c : !a * !b -> !c
  tt.return %d : !c
}

// -----

// CHECK-LABEL: llvm.func @poison_view
// CHECK: llvm.select
// CHECK: llvm.load {{.*}} !llvm.ptr<3>
#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [64], warpsPerCTA = [1], order = [0]}>
!view = !ttg.memdesc<64xf32, #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>, #ttg.shared_memory>
tt.func @poison_view(%valid: i1, %view: !view) -> tensor<64xf32, #row> {
  %nothing = ub.poison : !view
  %either = arith.select %valid, %view, %nothing : !view
  %0 = ttg.local_load %either : !view -> tensor<64xf32, #row>
  tt.return %0 : tensor<64xf32, #row>
}

// -----

#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [1], order = [0]}>
!view = !ttg.memdesc<64xf16, #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>, #ttg.shared_memory>
tt.func @unused_result(%view: !view) {
  // expected-error @+1 {{invalid: 'ttg.local_load' has a layout for 32 threads in a warp, in a module with 64}}
  %0 = ttg.local_load %view : !view -> tensor<64xf16, #row>
  tt.return
}

// -----

// Each buffer is shorter than the interval, so the gaps would fall elsewhere in the part than in the whole ring.
#padded = #ttg.padded_shared<[128:+4] {order = [0], shape = [64]}>
!ring = !ttg.memdesc<4x64xf32, #padded, #ttg.shared_memory>
module attributes {"ttg.num-warps" = 1 : i32} {
  tt.func @ring_between_gaps(%ring: !ring) {
    // expected-error @+1 {{unsupported: 'ttg.memdesc_subslice' starts a ring between two gaps of its padding}}
    %0 = ttg.memdesc_subslice %ring [1, 0] : !ring -> !ttg.memdesc<2x64xf32, #padded, #ttg.shared_memory, 4x64>
    tt.return
  }
}
