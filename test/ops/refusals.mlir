// RUN: dotile-opt %s --split-input-file --lower-to-llvm=target=gfx942 --verify-diagnostics

module attributes {"ttg.num-warps" = 1 : i32} {
  tt.func @unknown(%x: f32) -> f32 {
    // expected-error @below {{calls __ocml_j0_f32, which Dotile's math library lacks}}
    %y = tt.extern_elementwise %x {libname = "", libpath = "", pure = true, symbol = "__ocml_j0_f32"} : (f32) -> f32
    tt.return %y : f32
  }
}

// -----

module attributes {"ttg.num-warps" = 1 : i32} {
  tt.func @mistyped(%x: f32) -> f32 {
    // expected-error @below {{calls __nv_powf as (f32) -> f32, which it is not}}
    %y = tt.extern_elementwise %x {libname = "", libpath = "", pure = true, symbol = "__nv_powf"} : (f32) -> f32
    tt.return %y : f32
  }
}

// -----

module attributes {"ttg.num-warps" = 1 : i32} {
  tt.func @rounding(%x: f32) -> f8E5M2 {
    // expected-error @below {{can round to f8E5M2 only to_nearest_even or toward_zero}}
    %y = arith.truncf %x upward : f32 to f8E5M2
    tt.return %y : f8E5M2
  }
}

// -----

module attributes {"ttg.num-warps" = 1 : i32} {
  tt.func @sum(%at: !tt.ptr<f8E5M2>, %x: f8E5M2) {
    // expected-error @below {{computes in f8E5M2, which atomics can only exchange}}
    %y = tt.atomic_rmw fadd, relaxed, gpu, %at, %x : (!tt.ptr<f8E5M2>, f8E5M2) -> f8E5M2
    tt.return
  }
}
