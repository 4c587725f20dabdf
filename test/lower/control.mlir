// RUN: split-file %s %t

// An early return, a while loop, a branch with a result, and a call of a function with several blocks.
// RUN: dotile run %t/collatz.mlir --launch %t/collatz.json

// A division leaves its loop only with a divisor that is safe, since the loop does not run when that is zero.
// RUN: dotile-opt %t/guarded.mlir --lower-to-llvm | FileCheck %s
// RUN: dotile run %t/guarded.mlir --launch %t/guarded.json
// RUN: sed 's/"i32": 0/"i32": 5/; s/"values": .0./"values": [10]/' %t/guarded.json > %t/five.json
// RUN: dotile run %t/guarded.mlir --launch %t/five.json
// CHECK: llvm.intr.umax
// CHECK: llvm.sdiv
// CHECK: llvm.cond_br
// CHECK-NOT: llvm.sdiv

// RUN: sed 's/step %%c1/step %%c0/' %t/guarded.mlir | not dotile compile - 2>&1 | FileCheck %s --check-prefix=STEP
// STEP: error: invalid: 'scf.for' {{.*}}step

//--- collatz.mlir
module attributes {"ttg.num-warps" = 2 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32} {
  tt.func private @clamped(%x: i32) -> i32 {
    %limit = arith.constant 10 : i32
    %is_over = arith.cmpi sgt, %x, %limit : i32
    cf.cond_br %is_over, ^done(%limit : i32), ^done(%x : i32)
  ^done(%result: i32):
    tt.return %result : i32
  }
  // Each workgroup but the first writes min(10, the steps in which Collatz's sequence gets from its number to 1).
  tt.func public @collatz(%out: !tt.ptr<i32>) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c3 = arith.constant 3 : i32
    %id = tt.get_program_id x : i32
    %is_first = arith.cmpi eq, %id, %c0 : i32
    cf.cond_br %is_first, ^early, ^count
  ^early:
    tt.return
  ^count:
    %end:2 = scf.while (%n = %id, %steps = %c0) : (i32, i32) -> (i32, i32) {
      %goes_on = arith.cmpi ne, %n, %c1 : i32
      scf.condition(%goes_on) %n, %steps : i32, i32
    } do {
    ^bb0(%n: i32, %steps: i32):
      %is_odd = arith.trunci %n : i32 to i1
      %next = scf.if %is_odd -> i32 {
        %tripled = arith.muli %n, %c3 : i32
        %up = arith.addi %tripled, %c1 : i32
        scf.yield %up : i32
      } else {
        %down = arith.shrui %n, %c1 : i32
        scf.yield %down : i32
      }
      %more = arith.addi %steps, %c1 : i32
      scf.yield %next, %more : i32, i32
    }
    %answer = tt.call @clamped(%end#1) : (i32) -> i32
    %to = tt.addptr %out, %id : !tt.ptr<i32>, i32
    tt.store %to, %answer : !tt.ptr<i32>
    tt.return
  }
}

//--- collatz.json
{"grid": [8], "buffers": {
  "out": {"dtype": "i32", "shape": [8], "fill": {"constant": -1}}},
 "args": [{"buffer": "out"}],
 "expect": [{"buffer": "out", "values": [-1, 0, 1, 7, 2, 5, 8, 10]}]}

//--- guarded.mlir
module attributes {"ttg.num-warps" = 1 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @guarded(%out: !tt.ptr<i32>, %n: i32, %total: i32) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %sum = scf.for %k = %c0 to %n step %c1 iter_args(%partial = %c0) -> i32 : i32 {
      %share = arith.divsi %total, %n : i32
      %next = arith.addi %partial, %share : i32
      scf.yield %next : i32
    }
    tt.store %out, %sum : !tt.ptr<i32>
    tt.return
  }
}

//--- guarded.json
{"grid": [1], "buffers": {
  "out": {"dtype": "i32", "shape": [1], "fill": {"constant": -1}}},
 "args": [{"buffer": "out"}, {"i32": 0}, {"i32": 12}],
 "expect": [{"buffer": "out", "values": [0]}]}
