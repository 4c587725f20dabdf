// RUN: split-file %s %t
// RUN: dotile compile %t/fusion.mlir --target gfx942 --emit llvm | FileCheck %s --check-prefix=FUSED
// RUN: dotile run %t/fusion.mlir --target gfx942 --launch %t/fusion.json
// RUN: dotile run %t/fusion.mlir --target sm_90 --launch %t/fusion.json

// A product with one use joins its sum or difference, unrounded. One with two uses does not.
// FUSED-COUNT-3: call float @llvm.fma.f32
// FUSED: fmul float
// FUSED-NOT: call float @llvm.fma.f32

// The base of softmax is one instruction.
// RUN: dotile compile %t/exp2.mlir --target gfx942 | FileCheck %s --check-prefix=AMD
// RUN: dotile compile %t/exp2.mlir --target sm_90 | FileCheck %s --check-prefix=NVIDIA
// AMD-NOT: v_{{cndmask|ldexp|mul_f32}}
// AMD: v_exp_f32
// AMD-NOT: v_{{cndmask|ldexp|mul_f32}}
// NVIDIA: ex2.approx.ftz.f32

// Clamps, comparisons, tests and counts of bits.
// RUN: dotile run %t/others.mlir --target gfx90a --launch %t/others.json
// RUN: dotile run %t/others.mlir --target sm_90 --launch %t/others.json
// RUN: dotile compile %t/others.mlir --target gfx90a -o %t/out.s
// RUN: dotile compile %t/others.mlir --target gfx942 -o %t/out.s
// RUN: dotile compile %t/others.mlir --target gfx950 -o %t/out.s
// RUN: dotile compile %t/others.mlir --target sm_90 -o %t/out.s

//--- fusion.mlir
module attributes {"ttg.num-warps" = 1 : i32} {
  tt.func public @k(%x: f32, %y: f32, %a: !tt.ptr<f32>, %b: !tt.ptr<f32>, %c: !tt.ptr<f32>, %d: !tt.ptr<f32>) {
    %p = arith.mulf %x, %x : f32
    %below = arith.subf %p, %y : f32
    tt.store %a, %below : !tt.ptr<f32>
    %q = arith.mulf %x, %y : f32
    %above = arith.subf %y, %q : f32
    tt.store %b, %above : !tt.ptr<f32>
    %r = arith.mulf %x, %above : f32
    %sum = arith.addf %y, %r : f32
    tt.store %c, %sum : !tt.ptr<f32>
    %shared = arith.mulf %y, %y : f32
    %none = arith.subf %shared, %shared : f32
    tt.store %d, %none : !tt.ptr<f32>
    tt.return
  }
}

//--- fusion.json
{"grid": [1],
 "buffers": {"a": {"dtype": "f32", "shape": [1]}, "b": {"dtype": "f32", "shape": [1]},
             "c": {"dtype": "f32", "shape": [1]}, "d": {"dtype": "f32", "shape": [1], "fill": {"constant": 9}}},
 "args": [{"f32": 4097}, {"f32": 16785408}, {"buffer": "a"}, {"buffer": "b"}, {"buffer": "c"}, {"buffer": "d"}],
 "expect": [{"buffer": "a", "values": [1]}, {"buffer": "b", "values": [-68753031168]},
            {"buffer": "c", "values": [-281681151909888]}, {"buffer": "d", "values": [0]}]}

//--- exp2.mlir
module attributes {"ttg.num-warps" = 1 : i32} {
  tt.func public @k(%x: f32, %out: !tt.ptr<f32>) {
    %y = math.exp2 %x : f32
    tt.store %out, %y : !tt.ptr<f32>
    tt.return
  }
}

//--- others.mlir
module attributes {"ttg.num-warps" = 1 : i32} {
  tt.func public @k(%nan: f32, %three: bf16, %n: i32, %out: !tt.ptr<f32>) {
    %one = arith.constant 1.0 : f32
    %two = arith.constant 2.0 : f32
    %ignoring = tt.clampf %nan, %one, %two, propagateNan = none : f32
    %0 = tt.call @put(%out, %ignoring) : (!tt.ptr<f32>, f32) -> !tt.ptr<f32>
    %keeping = tt.clampf %nan, %one, %two, propagateNan = all : f32
    %1 = tt.call @put(%0, %keeping) : (!tt.ptr<f32>, f32) -> !tt.ptr<f32>

    %twelve = math.fma %three, %three, %three : bf16
    %large = arith.truncf %twelve : bf16 to f8E5M2FNUZ
    %small = arith.truncf %three : bf16 to f8E5M2FNUZ
    %negated = arith.negf %large : f8E5M2FNUZ
    %is_less = arith.cmpf olt, %negated, %small : f8E5M2FNUZ
    %least = arith.select %is_less, %negated, %small : f8E5M2FNUZ
    %wide = arith.extf %least : f8E5M2FNUZ to f32
    %2 = tt.call @put(%1, %wide) : (!tt.ptr<f32>, f32) -> !tt.ptr<f32>

    %cube = math.fpowi %wide, %n : f32, i32
    %3 = tt.call @put(%2, %cube) : (!tt.ptr<f32>, f32) -> !tt.ptr<f32>
    %scaled = tt.extern_elementwise %wide, %n {libname = "", libpath = "", pure = true, symbol = "__ocml_ldexp_f32"} : (f32, i32) -> f32
    %eight = tt.approx_divf %scaled, %wide : f32
    %rounded = math.round %eight : f32
    %4 = tt.call @put(%3, %rounded) : (!tt.ptr<f32>, f32) -> !tt.ptr<f32>

    %is_nan = tt.extern_elementwise %nan {libname = "", libpath = "", pure = true, symbol = "__nv_isnanf"} : (f32) -> i32
    %is_finite = math.isfinite %three : bf16
    %leading = math.ctlz %n : i32
    %trailing = math.cttz %leading : i32
    %long = arith.extsi %leading : i32 to i64
    %set = tt.extern_elementwise %long {libname = "", libpath = "", pure = true, symbol = "__nv_popcll"} : (i64) -> i32
    %some = arith.addi %is_nan, %trailing : i32
    %all = arith.addi %some, %set : i32
    %chosen = arith.select %is_finite, %all, %n : i32
    %count = arith.sitofp %chosen : i32 to f32
    tt.store %4, %count : !tt.ptr<f32>
    tt.return
  }

  tt.func private @put(%at: !tt.ptr<f32>, %value: f32) -> !tt.ptr<f32> {
    %one = arith.constant 1 : i32
    tt.store %at, %value : !tt.ptr<f32>
    %next = tt.addptr %at, %one : !tt.ptr<f32>, i32
    tt.return %next : !tt.ptr<f32>
  }
}

//--- others.json
{"grid": [1], "buffers": {"out": {"dtype": "f32", "shape": [6]}},
 "args": [{"f32": "nan"}, {"bf16": 3}, {"i32": 3}, {"buffer": "out"}],
 "expect": [{"buffer": "out", "values": [1, "nan", -12, -1728, 8, 6]}]}
