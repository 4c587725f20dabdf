// RUN: dotile-opt %s --lower-dot-to-fma | FileCheck %s --check-prefixes=CHECK,GFX942
// RUN: dotile-opt %s --lower-dot-to-fma=target=gfx950 | FileCheck %s --check-prefixes=CHECK,GFX950

#c = #ttg.blocked<{sizePerThread = [1, 2], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
#a = #ttg.dot_op<{opIdx = 0, parent = #c}>
#b = #ttg.dot_op<{opIdx = 1, parent = #c}>
module attributes {"ttg.num-warps" = 1 : i32, ttg.target = "hip:gfx942"} {

// Two neighbouring sums share a packed multiply-add, with A's element in both halves. gfx950's is not used.
// CHECK-LABEL: @f32
// GFX942: %[[C:.*]] = dotile.unpack %arg2[0, 1]
// GFX942: %[[A0:.*]] = dotile.unpack %arg0[0, 0]
// GFX942: %[[B0:.*]] = dotile.unpack %arg1[0, 1]
// GFX942: %[[S0:.*]] = llvm.intr.fma(%[[A0]], %[[B0]], %[[C]]) : (vector<2xf32>
// GFX942: %[[A1:.*]] = dotile.unpack %arg0[1, 1]
// GFX942: %[[B1:.*]] = dotile.unpack %arg1[2, 3]
// GFX942: %[[S1:.*]] = llvm.intr.fma(%[[A1]], %[[B1]], %[[S0]])
// GFX942: dotile.pack %[[S1]] [0, 1]
// GFX950-COUNT-4: llvm.intr.fma({{.*}}) : (f32
tt.func @f32(%a: tensor<8x2xf32, #a>, %b: tensor<2x16xf32, #b>, %c: tensor<8x16xf32, #c>) -> tensor<8x16xf32, #c> {
  %d = tt.dot %a, %b, %c : tensor<8x2xf32, #a> * tensor<2x16xf32, #b> -> tensor<8x16xf32, #c>
  tt.return %d : tensor<8x16xf32, #c>
}

// The lower k is the lower element, and A's pair is made once.
// CHECK-LABEL: @f16
// CHECK: %[[A:.*]] = dotile.unpack %arg0[0, 1]
// CHECK: %[[B0:.*]] = dotile.unpack %arg1[0, 2]
// CHECK: "llvm.amdgcn.fdot2"(%[[A]], %[[B0]],
// CHECK-NEXT: %[[B1:.*]] = dotile.unpack %arg1[1, 3]
// CHECK-NEXT: "llvm.amdgcn.fdot2"(%[[A]], %[[B1]],
tt.func @f16(%a: tensor<8x2xf16, #a>, %b: tensor<2x16xf16, #b>, %c: tensor<8x16xf32, #c>) -> tensor<8x16xf32, #c> {
  %d = tt.dot %a, %b, %c : tensor<8x2xf16, #a> * tensor<2x16xf16, #b> -> tensor<8x16xf32, #c>
  tt.return %d : tensor<8x16xf32, #c>
}

// CHECK-LABEL: @f16_sums
// CHECK-COUNT-2: llvm.intr.fma({{.*}}) : (vector<2xf16>
tt.func @f16_sums(%a: tensor<8x2xf16, #a>, %b: tensor<2x16xf16, #b>, %c: tensor<8x16xf16, #c>) -> tensor<8x16xf16, #c> {
  %d = tt.dot %a, %b, %c : tensor<8x2xf16, #a> * tensor<2x16xf16, #b> -> tensor<8x16xf16, #c>
  tt.return %d : tensor<8x16xf16, #c>
}

// CHECK-LABEL: @bf16
// GFX942-COUNT-2: arith.extf
// GFX942: llvm.intr.fma({{.*}}) : (vector<2xf32>
// GFX950-COUNT-2: "llvm.amdgcn.fdot2.f32.bf16"
tt.func @bf16(%a: tensor<8x2xbf16, #a>, %b: tensor<2x16xbf16, #b>, %c: tensor<8x16xf32, #c>) -> tensor<8x16xf32, #c> {
  %d = tt.dot %a, %b, %c : tensor<8x2xbf16, #a> * tensor<2x16xbf16, #b> -> tensor<8x16xf32, #c>
  tt.return %d : tensor<8x16xf32, #c>
}

// CHECK-LABEL: @i8
// CHECK: dotile.unpack %arg1[0, 2, 4, 6]
// CHECK-NEXT: llvm.bitcast {{.*}} : vector<4xi8> to i32
// CHECK-COUNT-2: "llvm.amdgcn.sdot4"
tt.func @i8(%a: tensor<8x4xi8, #a>, %b: tensor<4x16xi8, #b>, %c: tensor<8x16xi32, #c>) -> tensor<8x16xi32, #c> {
  %d = tt.dot %a, %b, %c : tensor<8x4xi8, #a> * tensor<4x16xi8, #b> -> tensor<8x16xi32, #c>
  tt.return %d : tensor<8x16xi32, #c>
}

// CHECK-LABEL: @i8_short_of_a_word
// CHECK-COUNT-2: arith.extsi
// CHECK: %[[PRODUCT:.*]] = llvm.mul {{.*}} : i32
// CHECK-NEXT: llvm.add %[[PRODUCT]]
tt.func @i8_short_of_a_word(%a: tensor<8x2xi8, #a>, %b: tensor<2x16xi8, #b>, %c: tensor<8x16xi32, #c>) -> tensor<8x16xi32, #c> {
  %d = tt.dot %a, %b, %c : tensor<8x2xi8, #a> * tensor<2x16xi8, #b> -> tensor<8x16xi32, #c>
  tt.return %d : tensor<8x16xi32, #c>
}

// CHECK-LABEL: @f64
// CHECK-COUNT-2: llvm.intr.fma({{.*}}) : (f64, f64, f64)
tt.func @f64(%a: tensor<8x1xf64, #a>, %b: tensor<1x16xf64, #b>, %c: tensor<8x16xf64, #c>) -> tensor<8x16xf64, #c> {
  %d = tt.dot %a, %b, %c : tensor<8x1xf64, #a> * tensor<1x16xf64, #b> -> tensor<8x16xf64, #c>
  tt.return %d : tensor<8x16xf64, #c>
}
}
