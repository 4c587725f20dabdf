// A thread has 65,536 products here, which is the limit. So the loop is neither peeled nor pipelined, since each repeats the dot.
// RUN: dotile compile %s --target gfx1100 --num-warps 1 --no-refine --emit ttgir | FileCheck %s --check-prefix=ONCE
// ONCE:     tt.dot
// ONCE-NOT: tt.dot

// With a quarter of them, there is room for both.
// RUN: dotile compile %s --target gfx1100 --num-warps 4 --no-refine --emit ttgir | FileCheck %s --check-prefix=REPEATED
// REPEATED-COUNT-3: tt.dot

tt.func public @long(%a: !tt.ptr<f32>, %out: !tt.ptr<f32>, %n: i32) {
  %c0 = arith.constant 0 : i32
  %c32 = arith.constant 32 : i32
  %zero = arith.constant dense<0.0> : tensor<256x256xf32>
  %b = arith.constant dense<1.0> : tensor<32x256xf32>
  %range = tt.make_range {start = 0 : i32, end = 32 : i32} : tensor<32xi32>
  %row = tt.expand_dims %range {axis = 0 : i32} : tensor<32xi32> -> tensor<1x32xi32>
  %columns = tt.broadcast %row : tensor<1x32xi32> -> tensor<256x32xi32>
  %base = tt.splat %a : !tt.ptr<f32> -> tensor<256x32x!tt.ptr<f32>>
  %end = tt.splat %n : i32 -> tensor<256x32xi32>
  %total = scf.for %k = %c0 to %n step %c32 iter_args(%sum = %zero) -> (tensor<256x256xf32>) : i32 {
    %start = tt.splat %k : i32 -> tensor<256x32xi32>
    %offsets = arith.addi %start, %columns : tensor<256x32xi32>
    %inside = arith.cmpi slt, %offsets, %end : tensor<256x32xi32>
    %pointers = tt.addptr %base, %offsets : tensor<256x32x!tt.ptr<f32>>, tensor<256x32xi32>
    %tile = tt.load %pointers, %inside : tensor<256x32x!tt.ptr<f32>>
    %next = tt.dot %tile, %b, %sum : tensor<256x32xf32> * tensor<32x256xf32> -> tensor<256x256xf32>
    scf.yield %next : tensor<256x256xf32>
  }
  %results = tt.splat %out : !tt.ptr<f32> -> tensor<256x256x!tt.ptr<f32>>
  tt.store %results, %total : tensor<256x256x!tt.ptr<f32>>
  tt.return
}
