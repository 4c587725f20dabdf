// RUN: dotile-opt %s --split-input-file --verify-diagnostics --lower-dot-to-mfma

#mma = #ttg.amd_mfma<{version = 3, warpsPerCTA = [1, 1], instrShape = [16, 16, 32], isTransposed = false}>
!a = tensor<16x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>>
!b = tensor<32x16xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>
!c = tensor<16x16xf32, #mma>
module attributes {"ttg.num-warps" = 1 : i32, ttg.target = "hip:gfx942"} {
  tt.func @shape_of_another_target(%a: !a, %b: !b, %c: !c) -> !c {
    // expected-error @+1 {{instrShape [16, 16, 32] for f16 x f16 -> f32, which gfx942 lacks; the legal shapes are [4, 64, 64], [64, 4, 64], [16, 16, 16], [32, 32, 8]}}
    %d = tt.dot %a, %b, %c : !a * !b -> !c
    tt.return %d : !c
  }
}

// -----

#mma = #ttg.amd_mfma<{version = 3, warpsPerCTA = [1, 1], instrShape = [16, 16, 8], isTransposed = false}>
!a = tensor<16x8xf32, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 2}>>
!b = tensor<8x16xf32, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 2}>>
!c = tensor<16x16xf32, #mma>
module attributes {"ttg.num-warps" = 1 : i32, ttg.target = "hip:gfx942"} {
  tt.func @xf32_without_permission(%a: !a, %b: !b, %c: !c) -> !c {
    // expected-error @+1 {{instrShape [16, 16, 8] for f32 x f32 -> f32, which gfx942 lacks}}
    %d = tt.dot %a, %b, %c : !a * !b -> !c
    tt.return %d : !c
  }
}
