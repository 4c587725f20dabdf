// RUN: dotile-opt %s --skip-shared-memory | FileCheck %s

// With K = 1 down a column, the load of A is in its operand layout already.
// RUN: %matmul 64x4x1 1,4/64,1/1,1 --transposed a --passes=--skip-shared-memory | FileCheck %s --check-prefix=NUMBERS
// NUMBERS: ttg.convert_layout {{.*}} -> tensor<64x1xf32, #ttg.dot_op

#c = #ttg.blocked<{sizePerThread = [2, 4], threadsPerWarp = [16, 4], warpsPerCTA = [4, 1], order = [1, 0]}>
#a = #ttg.dot_op<{opIdx = 0, parent = #c}>
#rows = #ttg.blocked<{sizePerThread = [2, 16], threadsPerWarp = [16, 4], warpsPerCTA = [4, 1], order = [1, 0]}>
#quarters = #ttg.blocked<{sizePerThread = [2, 4], threadsPerWarp = [16, 4], warpsPerCTA = [4, 1], order = [1, 0]}>
#reordered = #ttg.linear<{register = [[0, 8], [1, 0], [0, 1], [0, 4], [0, 2]],
                          lane = [[0, 0], [0, 0], [2, 0], [4, 0], [8, 0], [16, 0]], warp = [[32, 0], [64, 0]], block = []}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
!buffer = !ttg.memdesc<128x16xf16, #shared, #ttg.shared_memory, mutable>
!operand = tensor<128x16xf16, #a>
module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "hip:gfx942"} {

// CHECK-LABEL: @holds_all_of_k
// CHECK-NEXT: %[[A:.*]] = ttg.convert_layout %arg0
// CHECK-NEXT: tt.return %[[A]]
tt.func @holds_all_of_k(%x: tensor<128x16xf16, #rows>) -> !operand {
  %buffer = ttg.local_alloc %x : (tensor<128x16xf16, #rows>) -> !buffer
  %a = ttg.local_load %buffer : !buffer -> !operand
  ttg.local_dealloc %buffer : !buffer
  tt.return %a : !operand
}

// CHECK-LABEL: @any_order_of_registers
// CHECK-NEXT: ttg.convert_layout %arg0
tt.func @any_order_of_registers(%x: tensor<128x16xf16, #reordered>) -> !operand {
  %buffer = ttg.local_alloc %x : (tensor<128x16xf16, #reordered>) -> !buffer
  %a = ttg.local_load %buffer : !buffer -> !operand
  tt.return %a : !operand
}

// CHECK-LABEL: @holds_a_quarter_of_k
// CHECK-NEXT: ttg.local_alloc
// CHECK-NEXT: ttg.local_load
tt.func @holds_a_quarter_of_k(%x: tensor<128x16xf16, #quarters>) -> !operand {
  %buffer = ttg.local_alloc %x : (tensor<128x16xf16, #quarters>) -> !buffer
  %a = ttg.local_load %buffer : !buffer -> !operand
  tt.return %a : !operand
}

// CHECK-LABEL: @overwritten
// CHECK: ttg.local_load
tt.func @overwritten(%x: tensor<128x16xf16, #rows>, %y: tensor<128x16xf16, #rows>) -> !operand {
  %buffer = ttg.local_alloc %x : (tensor<128x16xf16, #rows>) -> !buffer
  ttg.local_store %y, %buffer : tensor<128x16xf16, #rows> -> !buffer
  %a = ttg.local_load %buffer : !buffer -> !operand
  tt.return %a : !operand
}
}
