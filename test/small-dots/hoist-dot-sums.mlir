// RUN: dotile-opt %s --hoist-dot-sums | FileCheck %s

// The numbers, from a C that is not zero: with no iterations and several, at rank 3, and with K not split.
// DEFINE: %{check} = FileCheck %s --check-prefix=LOOP
// RUN: %matmul 2x16x32 1,1/4,16/2,1 --tiles 0 --passes='--split-k-over-lanes=slices=8 --hoist-dot-sums' | %{check}
// RUN: %matmul 2x16x32 1,1/4,16/2,1 --tiles 3 --passes='--split-k-over-lanes=slices=8 --hoist-dot-sums' | %{check}
// RUN: %matmul 2x2x8x32 1,1,1/2,4,8/2,1,1 --types i8,i8,i32 --passes='--split-k-over-lanes=slices=4 --hoist-dot-sums' | %{check}
// RUN: %matmul 16x32x8 1,1/2,32/1,1 --passes='--split-k-over-lanes=slices=1 --hoist-dot-sums' | %{check}
// LOOP: scf.for {{.*}} iter_args(%[[WIDE:[a-z0-9]*]] =
// LOOP: %[[NEXT:.*]] = tt.dot %{{.*}}, %{{.*}}, %[[WIDE]] :
// LOOP: scf.yield %[[NEXT]]

#wide = #ttg.blocked<{sizePerThread = [1, 1, 1], threadsPerWarp = [4, 8, 2], warpsPerCTA = [1, 1, 1], order = [2, 1, 0]}>
#sum = #ttg.slice<{dim = 0, parent = #wide}>
!a = tensor<4x8x4xf32, #ttg.dot_op<{opIdx = 0, parent = #wide}>>
!b = tensor<4x4x2xf32, #ttg.dot_op<{opIdx = 1, parent = #wide}>>
!wide = tensor<4x8x2xf32, #wide>
!sum = tensor<8x2xf32, #sum>
module attributes {"ttg.num-warps" = 1 : i32, ttg.target = "hip:gfx942"} {

// The initial value goes in slice 0 alone. The other slices start at -0, which leaves even a sum of -0 as it is.
// CHECK-LABEL: @hoisted
// CHECK: arith.cmpi eq
// CHECK: tt.expand_dims %arg2 {axis = 0 : i32}
// CHECK: %[[NOTHING:.*]] = arith.constant dense<-0.0
// CHECK: %[[INIT:.*]] = arith.select %{{.*}}, %{{.*}}, %[[NOTHING]]
// CHECK: %[[LAST:.*]] = scf.for {{.*}} iter_args(%[[WIDE:.*]] = %[[INIT]])
// CHECK-NEXT: %[[NEXT:.*]] = tt.dot %arg0, %arg1, %[[WIDE]]
// CHECK-NEXT: scf.yield %[[NEXT]]
// CHECK: "tt.reduce"(%[[LAST]])
tt.func @hoisted(%a: !a, %b: !b, %init: !sum, %n: i32, %out: tensor<8x2x!tt.ptr<f32>, #sum>) -> !sum {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %start = arith.constant dense<0.0> : !wide
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %init) -> (!sum) : i32 {
    %d = tt.dot %a, %b, %start : !a * !b -> !wide
    %s = "tt.reduce"(%d) <{axis = 0 : i32}> ({
    ^bb0(%x: f32, %y: f32):
      %z = arith.addf %x, %y : f32
      tt.reduce.return %z : f32
    }) : (!wide) -> !sum
    %next = arith.addf %acc, %s : !sum
    scf.yield %next : !sum
  }
  tt.return %r : !sum
}

// CHECK-LABEL: @read_in_the_loop
// CHECK: "tt.reduce"
// CHECK: scf.yield
tt.func @read_in_the_loop(%a: !a, %b: !b, %init: !sum, %n: i32, %out: tensor<8x2x!tt.ptr<f32>, #sum>) -> !sum {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %start = arith.constant dense<0.0> : !wide
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %init) -> (!sum) : i32 {
    %d = tt.dot %a, %b, %start : !a * !b -> !wide
    %s = "tt.reduce"(%d) <{axis = 0 : i32}> ({
    ^bb0(%x: f32, %y: f32):
      %z = arith.addf %x, %y : f32
      tt.reduce.return %z : f32
    }) : (!wide) -> !sum
    %next = arith.addf %acc, %s : !sum
    tt.store %out, %acc : tensor<8x2x!tt.ptr<f32>, #sum>
    scf.yield %next : !sum
  }
  tt.return %r : !sum
}

// CHECK-LABEL: @not_a_sum
// CHECK: "tt.reduce"
// CHECK: scf.yield
tt.func @not_a_sum(%a: !a, %b: !b, %init: !sum, %n: i32, %out: tensor<8x2x!tt.ptr<f32>, #sum>) -> !sum {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %start = arith.constant dense<0.0> : !wide
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %init) -> (!sum) : i32 {
    %d = tt.dot %a, %b, %start : !a * !b -> !wide
    %s = "tt.reduce"(%d) <{axis = 0 : i32}> ({
    ^bb0(%x: f32, %y: f32):
      %z = arith.maxnumf %x, %y : f32
      tt.reduce.return %z : f32
    }) : (!wide) -> !sum
    %next = arith.addf %acc, %s : !sum
    scf.yield %next : !sum
  }
  tt.return %r : !sum
}

// CHECK-LABEL: @slices_start_at_one
// CHECK: "tt.reduce"
// CHECK: scf.yield
tt.func @slices_start_at_one(%a: !a, %b: !b, %init: !sum, %n: i32, %out: tensor<8x2x!tt.ptr<f32>, #sum>) -> !sum {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %start = arith.constant dense<1.0> : !wide
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %init) -> (!sum) : i32 {
    %d = tt.dot %a, %b, %start : !a * !b -> !wide
    %s = "tt.reduce"(%d) <{axis = 0 : i32}> ({
    ^bb0(%x: f32, %y: f32):
      %z = arith.addf %x, %y : f32
      tt.reduce.return %z : f32
    }) : (!wide) -> !sum
    %next = arith.addf %acc, %s : !sum
    scf.yield %next : !sum
  }
  tt.return %r : !sum
}
}
