// RUN: rm -rf %t && mkdir %t

// Each flag becomes an attribute of the module, so it survives `--emit ttgir`.
// RUN: dotile compile %s --target gfx90a --emit ttgir --no-fp-fusion --allow-flush-denorm --waves-per-eu 3 --unsafe-fp-atomics \
// RUN:   | dotile compile - --emit ttgir | FileCheck %s --check-prefix=AMD
// AMD: module attributes {dotile.flush_denormals = true, dotile.fp_fusion = false, dotile.unsafe_fp_atomics = true, dotile.waves_per_eu = 3 : i32,
// RUN: dotile compile %s --target sm_90 --emit ttgir --maxnreg 64 --launch-pdl -o %t/nvidia.ttgir --metadata %t/nvidia.json
// RUN: cat %t/nvidia.ttgir %t/nvidia.json | FileCheck %s --check-prefix=NVIDIA
// NVIDIA: module attributes {dotile.launch_pdl = true, ttg.maxnreg = 64 : i32,
// NVIDIA: "launch_pdl": true

// A flag overrides the module's attribute, and leaves the others.
// RUN: dotile compile %t/nvidia.ttgir --emit ttgir --maxnreg 0 | FileCheck %s --check-prefix=OVERRIDDEN
// OVERRIDDEN: module attributes {dotile.launch_pdl = true, ttg.maxnreg = 0 : i32,

// The kernel that is made from a contraction keeps them.
// RUN: dotile einsum mk,kn-\>mn --dtype f32 | dotile compile - --target gfx942 --emit ttgir --waves-per-eu 2 \
// RUN:   | FileCheck %s --check-prefix=CONTRACTION
// CONTRACTION: module attributes {{.*}}dotile.waves_per_eu = 2

// RUN: not dotile compile %s --target gfx942 --maxnreg 64 2> %t/errors
// RUN: not dotile report %s --target gfx942 --launch-pdl 2>> %t/errors
// RUN: not dotile compile %s --target sm_90 --waves-per-eu 2 2>> %t/errors
// RUN: not dotile run %s --launch none --target gfx942 --threads 64 --no-fp-fusion 2>> %t/errors
// RUN: FileCheck %s --check-prefix=REFUSED < %t/errors
// REFUSED: options.mlir: error: invalid: maxnreg is for NVIDIA's GPUs, and the target is gfx942
// REFUSED: options.mlir: error: invalid: launch-pdl is for NVIDIA's GPUs
// REFUSED: options.mlir: error: invalid: waves-per-eu is for AMD's GPUs, and the target is sm_90
// REFUSED: '--threads <N>' cannot be used with

module attributes {"ttg.num-warps" = 1 : i32} {
  tt.func public @k() {
    tt.return
  }
}
