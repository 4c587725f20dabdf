// RUN: dotile-opt %s --cast-dot-types | FileCheck %s

#c = #ttg.blocked<{sizePerThread = [1, 2], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
#a = #ttg.dot_op<{opIdx = 0, parent = #c}>
#b = #ttg.dot_op<{opIdx = 1, parent = #c}>
module attributes {"ttg.num-warps" = 1 : i32, ttg.target = "hip:gfx942"} {

// CHECK-LABEL: @fp8
// CHECK: %[[A:.*]] = tt.fp_to_fp %arg0 {{.*}} -> tensor<8x4xf32
// CHECK: %[[B:.*]] = arith.extf %arg1 {{.*}} to tensor<4x16xf32
// CHECK: tt.dot %[[A]], %[[B]], %arg2
tt.func @fp8(%a: tensor<8x4xf8E5M2, #a>, %b: tensor<4x16xf16, #b>, %c: tensor<8x16xf32, #c>) -> tensor<8x16xf32, #c> {
  %d = tt.dot %a, %b, %c : tensor<8x4xf8E5M2, #a> * tensor<4x16xf16, #b> -> tensor<8x16xf32, #c>
  tt.return %d : tensor<8x16xf32, #c>
}

// The inputs keep their precision, and the sum is rounded once.
// CHECK-LABEL: @narrow_sum
// CHECK: %[[C:.*]] = arith.extf %arg2
// CHECK: %[[D:.*]] = tt.dot %arg0, %arg1, %[[C]]
// CHECK: arith.truncf %[[D]]
tt.func @narrow_sum(%a: tensor<8x4xf32, #a>, %b: tensor<4x16xf32, #b>, %c: tensor<8x16xf16, #c>) -> tensor<8x16xf16, #c> {
  %d = tt.dot %a, %b, %c : tensor<8x4xf32, #a> * tensor<4x16xf32, #b> -> tensor<8x16xf16, #c>
  tt.return %d : tensor<8x16xf16, #c>
}

// Neither of f16 and bf16 holds the other.
// CHECK-LABEL: @two_halves
// CHECK: tt.dot {{.*}} -> tensor<8x16xf32
tt.func @two_halves(%a: tensor<8x4xbf16, #a>, %b: tensor<4x16xf16, #b>, %c: tensor<8x16xf16, #c>) -> tensor<8x16xf16, #c> {
  %d = tt.dot %a, %b, %c : tensor<8x4xbf16, #a> * tensor<4x16xf16, #b> -> tensor<8x16xf16, #c>
  tt.return %d : tensor<8x16xf16, #c>
}

// CHECK-LABEL: @integers
// CHECK-COUNT-2: arith.extsi {{.*}} to tensor<{{.*}}xi32
// CHECK-NEXT: tt.dot
tt.func @integers(%a: tensor<8x4xi16, #a>, %b: tensor<4x16xi8, #b>, %c: tensor<8x16xi32, #c>) -> tensor<8x16xi32, #c> {
  %d = tt.dot %a, %b, %c : tensor<8x4xi16, #a> * tensor<4x16xi8, #b> -> tensor<8x16xi32, #c>
  tt.return %d : tensor<8x16xi32, #c>
}

// CHECK-LABEL: @has_an_instruction
// CHECK-NEXT: tt.dot %arg0, %arg1, %arg2
tt.func @has_an_instruction(%a: tensor<8x4xi8, #a>, %b: tensor<4x16xi8, #b>, %c: tensor<8x16xi32, #c>) -> tensor<8x16xi32, #c> {
  %d = tt.dot %a, %b, %c : tensor<8x4xi8, #a> * tensor<4x16xi8, #b> -> tensor<8x16xi32, #c>
  tt.return %d : tensor<8x16xi32, #c>
}
}
