// Ops that cut tensors and put them together.
// RUN: dotile-opt %s --split-input-file --verify-diagnostics

#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
tt.func @negative(%x: tensor<16x16xf32, #rows>) {
  // expected-error @+1 {{takes 8x8 at [-8, 0], which is outside 16x16}}
  %0 = amdg.extract_slice %x [-8, 0] : tensor<16x16xf32, #rows> to tensor<8x8xf32, #rows>
  tt.return
}

// -----

#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
tt.func @past_the_end(%x: tensor<16x16xf32, #rows>) {
  // expected-error @+1 {{takes 8x8 at [0, 16], which is outside 16x16}}
  %0 = amdg.extract_slice %x [0, 16] : tensor<16x16xf32, #rows> to tensor<8x8xf32, #rows>
  tt.return
}

// -----

#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
tt.func @few_offsets(%x: tensor<16x16xf32, #rows>) {
  // expected-error @+1 {{needs one offset for each of the 2 dimensions, but has 1}}
  %0 = amdg.extract_slice %x [8] : tensor<16x16xf32, #rows> to tensor<8x8xf32, #rows>
  tt.return
}

// -----

#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [64], warpsPerCTA = [1], order = [0]}>
#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
tt.func @rank(%x: tensor<16x16xf32, #rows>) {
  // expected-error @+1 {{cannot change the rank from 2 to 1}}
  %0 = amdg.extract_slice %x [0, 0] : tensor<16x16xf32, #rows> to tensor<64xf32, #row>
  tt.return
}

// -----

#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
tt.func @within_a_tile(%x: tensor<16x16xf32, #rows>) {
  // expected-error @+1 {{at a multiple of its [8, 8] tile}}
  %0 = amdg.extract_slice %x [4, 0] : tensor<16x16xf32, #rows> to tensor<8x8xf32, #rows>
  tt.return
}

// -----

#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
tt.func @unlike(%x: tensor<16x16xf32, #rows>, %y: tensor<8x8xf32, #rows>) {
  // expected-error @+1 {{needs operands of one type}}
  %0 = amdg.concat %x, %y : tensor<16x16xf32, #rows>, tensor<8x8xf32, #rows> -> tensor<16x16xf32, #rows>
  tt.return
}

// -----

#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
tt.func @nothing() {
  // expected-error @+1 {{needs an operand}}
  %0 = "amdg.concat"() : () -> tensor<16x16xf32, #rows>
  tt.return
}

// -----

#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
tt.func @too_few(%x: tensor<8x8xf32, #rows>) {
  // expected-error @+1 {{cannot fill 16x16 exactly with 2 of 8x8}}
  %0 = amdg.concat %x, %x : tensor<8x8xf32, #rows>, tensor<8x8xf32, #rows> -> tensor<16x16xf32, #rows>
  tt.return
}

// -----

#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
#columns = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [0, 1]}>
tt.func @other_lanes(%x: tensor<8x8xf32, #rows>) {
  // expected-error @+1 {{would move elements between threads}}
  %0 = amdg.concat %x, %x : tensor<8x8xf32, #rows>, tensor<8x8xf32, #rows> -> tensor<16x8xf32, #columns>
  tt.return
}

// -----

#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
tt.func @register(%x: tensor<16x16xf32, #rows>) {
  // expected-error @+1 {{names a register past the 4 held}}
  %0 = dotile.unpack %x[4] : tensor<16x16xf32, #rows> -> f32
  tt.return
}

// -----

#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
tt.func @no_register(%x: tensor<16x16xf32, #rows>) {
  // expected-error @+1 {{needs a register}}
  %0 = dotile.unpack %x[] : tensor<16x16xf32, #rows> -> f32
  tt.return
}

// -----

#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [64], warpsPerCTA = [1], order = [0]}>
tt.func @pointers(%x: tensor<64x!tt.ptr<f32>, #row>) {
  // expected-error @+1 {{takes numbers, not !tt.ptr<f32>}}
  %0 = dotile.unpack %x[0] : tensor<64x!tt.ptr<f32>, #row> -> i64
  tt.return
}

// -----

#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
tt.func @piece(%x: tensor<16x16xf32, #rows>) {
  // expected-error @+1 {{needs a result of type vector<2xf32>}}
  %0 = dotile.unpack %x[0, 1] : tensor<16x16xf32, #rows> -> f32
  tt.return
}

// -----

#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
tt.func @twice(%x: vector<4xf32>) {
  // expected-error @+1 {{must list each of the 4 registers once}}
  %0 = dotile.pack %x [0, 1, 2, 2] : vector<4xf32> -> tensor<16x16xf32, #rows>
  tt.return
}

// -----

#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
tt.func @uneven(%x: f32) {
  // expected-error @+1 {{cannot share 4 registers among 3 pieces}}
  %0 = dotile.pack %x, %x, %x [0, 1, 2, 3] : f32, f32, f32 -> tensor<16x16xf32, #rows>
  tt.return
}

// -----

#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
tt.func @narrow(%x: f32) {
  // expected-error @+1 {{needs pieces of type vector<4xf32>}}
  %0 = dotile.pack %x [0, 1, 2, 3] : f32 -> tensor<16x16xf32, #rows>
  tt.return
}
