// RUN: dotile-opt %s --specialize-low-programs | FileCheck %s
// RUN: dotile compile %s --emit llvm | FileCheck %s --check-prefix=LLVM

#row = #ttg.blocked<{sizePerThread = [8], threadsPerWarp = [64], warpsPerCTA = [1], order = [0]}>
!ints = tensor<512xi32, #row>
!pointers = tensor<512x!tt.ptr<i32>, #row>
module attributes {"ttg.num-warps" = 1 : i32, ttg.target = "hip:gfx942"} {

// `pid * 512 + 511` fits up to program 2^22 - 1. There, a thread's eight elements share one unsigned division.
// CHECK-LABEL: @rows
// CHECK: %[[LAST:.*]] = arith.constant 4194303
// CHECK: %[[LOW:.*]] = arith.cmpi sle, %{{.*}}, %[[LAST]]
// CHECK: scf.if %[[LOW]]
// CHECK: arith.andi %{{.*}}, %[[LAST]]
// CHECK: arith.divsi
// CHECK: } else {
// CHECK: arith.divsi
// LLVM-LABEL: @rows
// LLVM: udiv
// LLVM-NOT: udiv
// LLVM-COUNT-2: sdiv
// LLVM-NOT: div
// LLVM: ret void
tt.func public @rows(%out: !tt.ptr<i32> {tt.divisibility = 16 : i32}) {
  %size = arith.constant 512 : i32
  %width = arith.constant dense<56> : !ints
  %id = tt.get_program_id x : i32
  %start = arith.muli %id, %size : i32
  %starts = tt.splat %start : i32 -> !ints
  %range = tt.make_range {start = 0 : i32, end = 512 : i32} : !ints
  %i = arith.addi %starts, %range : !ints
  %row = arith.divsi %i, %width : !ints
  %base = tt.splat %out : !tt.ptr<i32> -> !pointers
  %to = tt.addptr %base, %i : !pointers, !ints
  tt.store %to, %row : !pointers
  tt.return
}

// No bound on the program id tells the sign of an argument.
// CHECK-LABEL: @shifted
// CHECK-NOT: scf.if
tt.func public @shifted(%to: !tt.ptr<i32>, %shift: i32) {
  %width = arith.constant dense<56> : !ints
  %id = tt.get_program_id x : i32
  %start = arith.addi %id, %shift : i32
  %starts = tt.splat %start : i32 -> !ints
  %row = arith.divsi %starts, %width : !ints
  %base = tt.splat %to : !tt.ptr<i32> -> !pointers
  tt.store %base, %row : !pointers
  tt.return
}

}
