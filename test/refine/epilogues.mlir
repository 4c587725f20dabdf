// RUN: dotile-opt %s --tighten-epilogues | FileCheck %s

#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [1, 1], order = [1, 0]}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
!t = tensor<8x8xf32, #blocked>
!m = !ttg.memdesc<8x8xf32, #plain, #ttg.shared_memory, mutable>

// CHECK-LABEL: @peeled
// CHECK-NEXT: %[[RESULT:.*]] = scf.if
// CHECK-NEXT: ttg.local_load
// CHECK: } else {
// CHECK-NEXT: scf.yield %arg3
// CHECK-NEXT: }
// CHECK-NEXT: tt.return %[[RESULT]]
tt.func @peeled(%ran: i1, %m: !m, %scaled: !t, %before: !t) -> !t {
  %x = ttg.local_load %m : !m -> !t
  %r = scf.if %ran -> !t {
    %sum = arith.addf %x, %scaled : !t
    scf.yield %sum : !t
  } else {
    scf.yield %scaled : !t
  }
  %s = arith.select %ran, %r, %before : !t
  tt.return %s : !t
}

// The load would pass a store. Of the selects, one has another condition, one's alternative is made after the
// branch, and one's result is also used as it is.
// CHECK-LABEL: @left_alone
// CHECK-NEXT: ttg.local_load
// CHECK-NEXT: ttg.local_store
// CHECK-COUNT-3: arith.select
tt.func @left_alone(%ran: i1, %other: i1, %m: !m, %y: !t, %z: !t) -> (!t, !t, !t, !t) {
  %x = ttg.local_load %m : !m -> !t
  ttg.local_store %y, %m : !t -> !m
  %r:3 = scf.if %ran -> (!t, !t, !t) {
    %sum = arith.addf %x, %y : !t
    scf.yield %sum, %sum, %sum : !t, !t, !t
  } else {
    scf.yield %y, %y, %y : !t, !t, !t
  }
  %late = arith.negf %z : !t
  %p = arith.select %other, %r#0, %z : !t
  %q = arith.select %ran, %r#1, %late : !t
  %s = arith.select %ran, %r#2, %z : !t
  tt.return %p, %q, %s, %r#2 : !t, !t, !t, !t
}
