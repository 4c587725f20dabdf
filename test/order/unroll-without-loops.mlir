// RUN: dotile-opt %s --unroll-short-loops | FileCheck %s

// Only a loop needs a target.
// CHECK: tt.func @no_loops()
// CHECK-NEXT: tt.return
module {
  tt.func @no_loops() {
    tt.return
  }
}
