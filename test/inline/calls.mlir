// RUN: dotile-opt %s --split-input-file --verify-diagnostics --inline-calls | FileCheck %s

// CHECK-LABEL: @nested(
// CHECK-SAME: %[[X:.*]]: i32)
// CHECK-NEXT: %[[TWICE:.*]] = arith.addi %[[X]], %[[X]]
// CHECK-NEXT: %[[FOUR:.*]] = arith.addi %[[TWICE]], %[[TWICE]]
// CHECK-NEXT: tt.return %[[FOUR]], %[[X]]
// CHECK-NOT: @double
// CHECK-NOT: @quadruple
// CHECK: private @never_called
tt.func @nested(%x: i32) -> (i32, i32) {
  %y:2 = tt.call @quadruple(%x) : (i32) -> (i32, i32)
  tt.return %y#0, %y#1 : i32, i32
}
tt.func private @quadruple(%x: i32) -> (i32, i32) {
  %y = tt.call @double(%x) : (i32) -> i32
  %z = tt.call @double(%y) : (i32) -> i32
  tt.return %z, %x : i32, i32
}
tt.func private @double(%x: i32) -> i32 {
  %y = arith.addi %x, %x : i32
  tt.return %y : i32
}
tt.func private @never_called() {
  tt.return
}

// -----

// CHECK-LABEL: @early_return(
// CHECK-SAME: %[[C:.*]]: i1, %[[X:.*]]: i32, %[[Y:.*]]: i32)
// CHECK-NEXT: %[[R:.*]] = scf.execute_region -> i32
// CHECK-NEXT: cf.cond_br %[[C]], ^bb1, ^bb2
// CHECK: scf.yield %[[X]]
// CHECK: scf.yield %[[Y]]
// CHECK: tt.return %[[R]]
tt.func @early_return(%c: i1, %x: i32, %y: i32) -> i32 {
  %r = tt.call @pick(%c, %x, %y) : (i1, i32, i32) -> i32
  tt.return %r : i32
}
tt.func private @pick(%c: i1, %x: i32, %y: i32) -> i32 {
  cf.cond_br %c, ^first, ^second
^first:
  tt.return %x : i32
^second:
  tt.return %y : i32
}

// -----

tt.func @ping() {
  tt.call @pong() : () -> ()
  tt.return
}
tt.func private @pong() {
  // expected-error @+1 {{unsupported: 'tt.call' is recursive}}
  tt.call @ping() : () -> ()
  tt.return
}

// -----

tt.func @caller() {
  // expected-error @+1 {{calls @elsewhere, which has no body}}
  tt.call @elsewhere() : () -> ()
  tt.return
}
tt.func private @elsewhere()
