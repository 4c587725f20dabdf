// Ops that make tensors, rearrange them, or work on each element.
// RUN: dotile-opt %s --split-input-file --verify-diagnostics

tt.func @backwards() {
  // expected-error @+1 {{needs start < end, but has 4 and 0}}
  %0 = tt.make_range {start = 4 : i32, end = 0 : i32} : tensor<4xi32>
  tt.return
}

// -----

tt.func @short() {
  // expected-error @+1 {{needs a result of shape 8, not 4}}
  %0 = tt.make_range {start = 0 : i32, end = 8 : i32} : tensor<4xi32>
  tt.return
}

// -----

tt.func @splat(%x: f32) {
  // expected-error @+1 {{cannot change the element type from f32 to f16}}
  %0 = tt.splat %x : f32 -> tensor<4xf16>
  tt.return
}

// -----

tt.func @unsplat(%x: tensor<2xf32>) {
  // expected-error @+1 {{needs a tensor of one element, not 2}}
  %0 = tt.unsplat %x : tensor<2xf32>
  tt.return
}

// -----

tt.func @stretch(%x: tensor<2x8xf32>) {
  // expected-error @+1 {{stretches only extents of 1, so 2x8 cannot become 8x8}}
  %0 = tt.broadcast %x : tensor<2x8xf32> -> tensor<8x8xf32>
  tt.return
}

// -----

#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
#columns = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [0, 1]}>
tt.func @broadcast(%x: tensor<1x8xf32, #rows>) {
  // expected-error @+1 {{would move elements between threads}}
  %0 = tt.broadcast %x : tensor<1x8xf32, #rows> -> tensor<8x8xf32, #columns>
  tt.return
}

// -----

#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
tt.func @half_laid_out(%x: tensor<1x8xf32>) {
  // expected-error @+1 {{mixes a tensor that has a layout with one that has none}}
  %0 = tt.broadcast %x : tensor<1x8xf32> -> tensor<8x8xf32, #rows>
  tt.return
}

// -----

tt.func @axis(%x: tensor<8xf32>) {
  // expected-error @+1 {{has axis = 2, outside the 2 dimensions}}
  %0 = tt.expand_dims %x {axis = 2 : i32} : tensor<8xf32> -> tensor<8x1xf32>
  tt.return
}

// -----

#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
tt.func @expand(%x: tensor<8xf32, #ttg.slice<{dim = 0, parent = #rows}>>) {
  // expected-error @+1 {{would move elements between threads}}
  %0 = tt.expand_dims %x {axis = 1 : i32} : tensor<8xf32, #ttg.slice<{dim = 0, parent = #rows}>> -> tensor<8x1xf32, #rows>
  tt.return
}

// -----

tt.func @order(%x: tensor<8x8xf32>) {
  // expected-error @+1 {{must list each of the 2 dimensions once}}
  %0 = tt.trans %x {order = array<i32: 1, 1>} : tensor<8x8xf32> -> tensor<8x8xf32>
  tt.return
}

// -----

#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
tt.func @trans(%x: tensor<8x8xf32, #rows>) {
  // expected-error @+1 {{would move elements between threads}}
  %0 = tt.trans %x {order = array<i32: 1, 0>} : tensor<8x8xf32, #rows> -> tensor<8x8xf32, #rows>
  tt.return
}

// -----

tt.func @count(%x: tensor<8x8xf32>) {
  // expected-error @+1 {{cannot change the number of elements from 64 to 32}}
  %0 = tt.reshape %x : tensor<8x8xf32> -> tensor<32xf32>
  tt.return
}

// -----

#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [64], warpsPerCTA = [1], order = [0]}>
#columns = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [0, 1]}>
tt.func @reshape(%x: tensor<8x8xf32, #columns>) {
  // expected-error @+1 {{would move elements between threads}}
  %0 = tt.reshape %x : tensor<8x8xf32, #columns> -> tensor<64xf32, #row>
  tt.return
}

// -----

tt.func @join(%x: tensor<8xf32>) {
  // expected-error @+1 {{needs the pairs in a 8x2 tensor, not 2x8}}
  %0 = tt.join %x, %x : tensor<8xf32> -> tensor<2x8xf32>
  tt.return
}

// -----

#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
tt.func @split(%x: tensor<8x2xf32, #rows>) {
  // expected-error @+1 {{would move elements between threads}}
  %0:2 = tt.split %x : tensor<8x2xf32, #rows> -> tensor<8xf32, #ttg.slice<{dim = 1, parent = #rows}>>
  tt.return
}

// -----

tt.func @cat(%x: tensor<4x4xf32>) {
  // expected-error @+1 {{needs operands of rank 1, not 4x4}}
  %0 = tt.cat %x, %x : tensor<4x4xf32> -> tensor<32xf32>
  tt.return
}

// -----

#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [64], warpsPerCTA = [1], order = [0]}>
#wide = #ttg.blocked<{sizePerThread = [2], threadsPerWarp = [64], warpsPerCTA = [1], order = [0]}>
tt.func @convert(%x: tensor<64xf32, #row>) {
  // expected-error @+1 {{needs a result of shape 64, not 128}}
  %0 = ttg.convert_layout %x : tensor<64xf32, #row> -> tensor<128xf32, #wide>
  tt.return
}

// -----

#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
#columns = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [0, 1]}>
tt.func @transpose(%x: tensor<8x8xf32, #rows>) {
  // expected-error @+1 {{would move elements between threads}}
  %0 = amdg.in_thread_transpose %x : tensor<8x8xf32, #rows> -> tensor<8x8xf32, #columns>
  tt.return
}

// -----

tt.func @scalar_pointer(%p: !tt.ptr<f32>, %x: tensor<4xi32>) {
  // expected-error @+1 {{needs one shape, but has 4 and scalar}}
  %0 = tt.addptr %p, %x : !tt.ptr<f32>, tensor<4xi32>
  tt.return
}

// -----

#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [64], warpsPerCTA = [1], order = [0]}>
#wide = #ttg.blocked<{sizePerThread = [2], threadsPerWarp = [64], warpsPerCTA = [1], order = [0]}>
tt.func @cast_layout(%x: tensor<128xf16, #row>) {
  // expected-error @+1 {{needs one layout}}
  %0 = tt.fp_to_fp %x : tensor<128xf16, #row> -> tensor<128xf32, #wide>
  tt.return
}

// -----

tt.func @bits(%x: f32) {
  // expected-error @+1 {{cannot read the bits of f32 as i16}}
  %0 = tt.bitcast %x : f32 -> i16
  tt.return
}

// -----

tt.func @address(%x: !tt.ptr<f32>) {
  // expected-error @+1 {{cannot read the bits of !tt.ptr<f32> as i64}}
  %0 = tt.bitcast %x : !tt.ptr<f32> -> i64
  tt.return
}

// -----

tt.func @rounding(%x: f32) {
  // expected-error @+1 {{narrows, so it needs a rounding}}
  %0 = tt.fp_to_fp %x : f32 -> f8E5M2
  tt.return
}

// -----

tt.func @vector(%x: vector<2xf32>) {
  // expected-error @+1 {{unsupported: 'arith.negf' works on vector<2xf32>}}
  %0 = arith.negf %x : vector<2xf32>
  tt.return
}
