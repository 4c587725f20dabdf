// Dots, reductions and lookups.
// RUN: dotile-opt %s --split-input-file --verify-diagnostics

tt.func @k(%a: tensor<4x8xf32>, %b: tensor<4x4xf32>, %c: tensor<4x4xf32>) {
  // expected-error @+1 {{needs [batch x] MxK * KxN -> MxN, but has 4x8 * 4x4 -> 4x4}}
  %0 = tt.dot %a, %b, %c : tensor<4x8xf32> * tensor<4x4xf32> -> tensor<4x4xf32>
  tt.return
}

// -----

tt.func @pointers(%a: tensor<4x4x!tt.ptr<f32>>, %b: tensor<4x4xf32>, %c: tensor<4x4xf32>) {
  // expected-error @+1 {{multiplies numbers, not pointers}}
  %0 = tt.dot %a, %b, %c : tensor<4x4x!tt.ptr<f32>> * tensor<4x4xf32> -> tensor<4x4xf32>
  tt.return
}

// -----

#mma = #ttg.amd_mfma<{version = 3, warpsPerCTA = [1, 1], instrShape = [16, 16, 16], isTransposed = true}>
tt.func @swapped(%a: tensor<16x16xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>>, %b: tensor<16x16xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>, %c: tensor<16x16xf32, #mma>) {
  // expected-error @+1 {{needs A in a #ttg.dot_op layout with opIdx = 0}}
  %0 = tt.dot %a, %b, %c : tensor<16x16xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>> * tensor<16x16xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>> -> tensor<16x16xf32, #mma>
  tt.return
}

// -----

#mma = #ttg.amd_mfma<{version = 3, warpsPerCTA = [1, 1], instrShape = [16, 16, 16], isTransposed = true}>
tt.func @widths(%a: tensor<16x16xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>, %b: tensor<16x16xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>, %c: tensor<16x16xf32, #mma>) {
  // expected-error @+1 {{has kWidth = 4 for A but 8 for B}}
  %0 = tt.dot %a, %b, %c : tensor<16x16xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>> * tensor<16x16xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>> -> tensor<16x16xf32, #mma>
  tt.return
}

// -----

tt.func @axis(%x: tensor<8xf32>) {
  // expected-error @+1 {{has axis = -1, outside the 1 dimensions}}
  %0 = "tt.reduce"(%x) <{axis = -1 : i32}> ({
  ^bb0(%a: f32, %b: f32):
    tt.reduce.return %a : f32
  }) : (tensor<8xf32>) -> (f32)
  tt.return
}

// -----

tt.func @arguments(%x: tensor<8xf32>) {
  // expected-error @+1 {{needs a combiner that takes [f32, f32]}}
  %0 = "tt.reduce"(%x) <{axis = 0 : i32}> ({
  ^bb0(%a: f32):
    tt.reduce.return %a : f32
  }) : (tensor<8xf32>) -> (f32)
  tt.return
}

// -----

tt.func @returned(%x: tensor<8xf32>) {
  // expected-error @+1 {{needs a combiner that ends in tt.reduce.return of [f32]}}
  %0 = "tt.reduce"(%x) <{axis = 0 : i32}> ({
  ^bb0(%a: f32, %b: f32):
    tt.reduce.return %a, %b : f32, f32
  }) : (tensor<8xf32>) -> (f32)
  tt.return
}

// -----

tt.func @results(%x: tensor<8xf32>) {
  // expected-error @+1 {{needs an operand, and one result for each}}
  %0:2 = "tt.reduce"(%x) <{axis = 0 : i32}> ({
  ^bb0(%a: f32, %b: f32):
    tt.reduce.return %a : f32
  }) : (tensor<8xf32>) -> (f32, f32)
  tt.return
}

// -----

tt.func @scalar(%x: tensor<8xf32>) {
  // expected-error @+1 {{needs a scalar result}}
  %0 = "tt.reduce"(%x) <{axis = 0 : i32}> ({
  ^bb0(%a: f32, %b: f32):
    tt.reduce.return %a : f32
  }) : (tensor<8xf32>) -> (tensor<f32>)
  tt.return
}

// -----

#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
tt.func @layout(%x: tensor<8x8xf32, #rows>) {
  // expected-error @+1 {{would move elements between threads}}
  %0 = "tt.reduce"(%x) <{axis = 0 : i32}> ({
  ^bb0(%a: f32, %b: f32):
    tt.reduce.return %a : f32
  }) : (tensor<8x8xf32, #rows>) -> (tensor<8xf32, #ttg.slice<{dim = 1, parent = #rows}>>)
  tt.return
}

// -----

#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
#columns = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [0, 1]}>
tt.func @scan(%x: tensor<8x8xf32, #rows>) {
  // expected-error @+1 {{needs one layout}}
  %0 = "tt.scan"(%x) <{axis = 0 : i32, reverse = false}> ({
  ^bb0(%a: f32, %b: f32):
    tt.scan.return %a : f32
  }) : (tensor<8x8xf32, #rows>) -> (tensor<8x8xf32, #columns>)
  tt.return
}

// -----

tt.func @gather(%x: tensor<8x8xf32>, %i: tensor<4x4xi32>) {
  // expected-error @+1 {{differ from the 8x8 source only along axis 0}}
  %0 = tt.gather %x[%i] {axis = 0 : i32} : (tensor<8x8xf32>, tensor<4x4xi32>) -> tensor<4x4xf32>
  tt.return
}

// -----

tt.func @histogram(%x: tensor<8x8xi32>) {
  // expected-error @+1 {{needs tensors of rank 1}}
  %0 = tt.histogram %x : tensor<8x8xi32> -> tensor<8xi32>
  tt.return
}
