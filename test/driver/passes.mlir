// RUN: dotile-opt %s --cse --canonicalize | FileCheck %s
// RUN: dotile-opt -cse -canonicalize < %s | FileCheck %s
// RUN: dotile-opt %s --pass-pipeline='builtin.module(tt.func(cse,canonicalize))' | FileCheck %s
// RUN: dotile-opt %s --cse --canonicalize=max-iterations=3 -o %t && FileCheck %s < %t

// CHECK:      module {
// CHECK:        %[[ZERO:.*]] = arith.constant 0 : i32
// CHECK-NEXT:   tt.return %[[ZERO]]
tt.func @difference() -> i32 {
  %0 = tt.get_program_id x : i32
  %1 = tt.get_program_id x : i32
  %2 = arith.subi %0, %1 : i32
  tt.return %2 : i32
}
