// torch.compile's maximum and minimum with a constant take one instruction, and keep their NaNs and zeros.
// RUN: split-file %s %t
// RUN: sed 's/LANES/32/' %t/clamp.mlir > %t/nvidia.mlir
// RUN: sed 's/LANES/64/' %t/clamp.mlir > %t/amd.mlir
// RUN: dotile compile %t/nvidia.mlir --target sm_90 | FileCheck %s --check-prefix=NVIDIA
// RUN: dotile compile %t/amd.mlir --target gfx942 | FileCheck %s --check-prefix=AMD
// RUN: dotile run %t/nvidia.mlir --target sm_90 --launch %t/clamp.json
// RUN: dotile run %t/amd.mlir --target gfx942 --launch %t/clamp.json
// RUN: dotile run %t/amd.mlir --target gfx950 --launch %t/clamp.json
// NVIDIA: max.NaN.f32
// NVIDIA-NOT: min.NaN.f32
// AMD: v_cmp_nge_f32
// AMD-NOT: v_cmp_u_f32

//--- clamp.mlir
#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [LANES], warpsPerCTA = [1], order = [0]}>
!floats = tensor<4xf32, #row>
!ints = tensor<4xi32, #row>
!truths = tensor<4xi1, #row>
!pointers = tensor<4x!tt.ptr<i32>, #row>
module attributes {"ttg.num-warps" = 1 : i32} {
  tt.func public @clamp(%bits: !tt.ptr<i32>) {
    %zero = arith.constant dense<0.0> : !floats
    %four = arith.constant dense<4> : !ints
    %i = tt.make_range {start = 0 : i32, end = 4 : i32} : !ints
    %base = tt.splat %bits : !tt.ptr<i32> -> !pointers
    %first = tt.addptr %base, %i : !pointers, !ints
    %second = tt.addptr %first, %four : !pointers, !ints
    %loaded = tt.load %first : !pointers
    %x = tt.bitcast %loaded : !ints -> !floats
    %nan = arith.cmpf une, %x, %x : !floats
    %above = arith.cmpf ogt, %x, %zero : !floats
    %keeps = arith.ori %above, %nan : !truths
    %max = arith.select %keeps, %x, %zero : !truths, !floats
    // This gives 0 for -0, which a minimum would not.
    %below = arith.cmpf olt, %x, %zero : !floats
    %stays = arith.ori %below, %nan : !truths
    %min = arith.select %stays, %x, %zero : !truths, !floats
    %max_bits = tt.bitcast %max : !floats -> !ints
    %min_bits = tt.bitcast %min : !floats -> !ints
    tt.store %first, %max_bits : !pointers
    tt.store %second, %min_bits : !pointers
    tt.return
  }
}

//--- clamp.json
{"grid": [1], "buffers": {"bits": {"dtype": "i32", "shape": [8],
  "fill": {"values": [-2147483648, 1065353216, -1082130432, 2143289344, 0, 0, 0, 0]}}},
 "args": [{"buffer": "bits"}],
 "expect": [{"buffer": "bits", "values": [0, 1065353216, 0, 2143289344, 0, 0, -1082130432, 2143289344]}]}
