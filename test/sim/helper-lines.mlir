// A fault in an inlined helper is reported at the helper's line, not in the library that it calls, nor at its call.
// RUN: split-file %s %t
// RUN: not dotile run %t/kernel.mlir --launch %t/launch.json 2>&1 | FileCheck %s
// CHECK: out of bounds
// CHECK: kernel.py:7:5

//--- kernel.mlir
module attributes {"ttg.num-warps" = 1 : i32, ttg.target = "hip:gfx942"} {
  tt.func public @stray(%out: !tt.ptr<i32>, %at: i32) {
    %to = tt.addptr %out, %at : !tt.ptr<i32>, i32
    tt.store %to, %at : !tt.ptr<i32> loc(callsite("standard.py":90:1 at callsite("kernel.py":7:5 at "kernel.py":21:9)))
    tt.return
  } loc("kernel.py":20:1)
}

//--- launch.json
{"grid": [1], "buffers": {"out": {"dtype": "i32", "shape": [4]}}, "args": [{"buffer": "out"}, {"i32": 4}]}
