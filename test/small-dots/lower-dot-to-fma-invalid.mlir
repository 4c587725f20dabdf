// RUN: not dotile-opt %s --split-input-file --lower-dot-to-fma 2>&1 | FileCheck %s

#c = #ttg.blocked<{sizePerThread = [1, 2], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
#a = #ttg.dot_op<{opIdx = 0, parent = #c}>
#b = #ttg.dot_op<{opIdx = 1, parent = #c}>
module attributes {"ttg.num-warps" = 1 : i32, ttg.target = "hip:gfx942"} {
// CHECK: :[[@LINE+2]]:8: error: unsupported: 'tt.dot' multiplies {{.*}} -> f8E5M2
tt.func @narrow_sum(%a: tensor<8x2xf16, #a>, %b: tensor<2x16xf16, #b>, %c: tensor<8x16xf8E5M2, #c>) -> tensor<8x16xf8E5M2, #c> {
  %d = tt.dot %a, %b, %c : tensor<8x2xf16, #a> * tensor<2x16xf16, #b> -> tensor<8x16xf8E5M2, #c>
  tt.return %d : tensor<8x16xf8E5M2, #c>
}
}

// -----

#c = #ttg.blocked<{sizePerThread = [1, 2], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
#a = #ttg.dot_op<{opIdx = 0, parent = #c}>
#b = #ttg.dot_op<{opIdx = 1, parent = #c}>
module attributes {"ttg.num-warps" = 1 : i32, ttg.target = "hip:gfx942"} {
tt.func @huge(%a: tensor<512x64xf32, #a>, %b: tensor<64x256xf32, #b>, %c: tensor<512x256xf32, #c>) {
  // CHECK: :[[@LINE+1]]:8: error: over a limit: 'tt.dot' brings a thread to 131072 unrolled multiply-adds
  %d = tt.dot %a, %b, %c : tensor<512x64xf32, #a> * tensor<64x256xf32, #b> -> tensor<512x256xf32, #c>
  tt.return
}
}
