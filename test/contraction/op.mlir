// RUN: dotile-opt %s | dotile-opt | FileCheck %s

// CHECK-LABEL: @transposed_output
// CHECK: dotile.mma %arg0, %arg1 sum = [-1] a_axes = [-1, 0, 1] b_axes = [1, -1, 0] init(1.500000e+00 : f32) names(["n", "m", "k"])
tt.func @transposed_output(%a: tensor<5x?xf16>, %b: tensor<7x?xf16>) -> tensor<?x5xf32> {
  %out = dotile.mma %a, %b sum = [-1] a_axes = [-1, 0, 1] b_axes = [1, -1, 0] init(1.5 : f32) names(["n", "m", "k"])
      : tensor<5x?xf16> * tensor<7x?xf16> -> tensor<?x5xf32>
  tt.return %out : tensor<?x5xf32>
}

// CHECK-LABEL: @no_mapping
// CHECK: dotile.mma %arg0, %arg1 sum = [2] : tensor<3x1x7xi8> * tensor<1x5x7xi8> -> tensor<3x5xi32>
tt.func @no_mapping(%a: tensor<3x1x7xi8>, %b: tensor<1x5x7xi8>) -> tensor<3x5xi32> {
  %out = dotile.mma %a, %b sum = [2] : tensor<3x1x7xi8> * tensor<1x5x7xi8> -> tensor<3x5xi32>
  tt.return %out : tensor<3x5xi32>
}

// CHECK-LABEL: @three_batch_axes
// CHECK: -> tensor<2x3x5xf64>
tt.func @three_batch_axes(%a: tensor<2x5x3x7xf64>, %b: tensor<3x2x7x5xf64>) -> tensor<2x3x5xf64> {
  %out = dotile.mma %a, %b sum = [3] a_axes = [0, 2, 1, 3] b_axes = [1, 0, 3, 2]
      : tensor<2x5x3x7xf64> * tensor<3x2x7x5xf64> -> tensor<2x3x5xf64>
  tt.return %out : tensor<2x3x5xf64>
}

// CHECK-LABEL: @broadcast_in_a_and_absent_from_b
// CHECK: -> tensor<1xf32>
tt.func @broadcast_in_a_and_absent_from_b(%a: tensor<1x4xbf16>, %b: tensor<4xbf16>) -> tensor<1xf32> {
  %out = dotile.mma %a, %b sum = [1] a_axes = [0, 1] b_axes = [-1, 0] : tensor<1x4xbf16> * tensor<4xbf16> -> tensor<1xf32>
  tt.return %out : tensor<1xf32>
}
