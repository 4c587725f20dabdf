"""Kernels from TTIR on, in the simulator and, where there is one, on an H100."""

import pytest
import test_tensor_cores as cores
import triton
import triton.language as tl
from test_tensor_cores import BF16, F16, F32, I8, I32, assert_equal, integers, torch
from triton.tools.tensor_descriptor import TensorDescriptor

pytestmark = cores.pytestmark
on_all_targets = pytest.mark.parametrize("target", ["gfx942", "gfx950", "gfx1100", "gfx1201", "sm_80", "sm_90"])

test_every_matrix_instruction = cores.test_every_matrix_instruction
test_partial_sums = cores.test_fp8_sums_move_to_a_full_accumulator
test_tf32 = cores.test_tf32_drops_low_bits_and_tf32x3_keeps_them
test_chained_and_batched_dots = cores.test_chained_and_batched_dots
test_blocks = cores.test_a_block_is_padded_where_it_is_read_and_cut_where_it_is_written
test_bulk_reductions = cores.test_bulk_reductions
test_descriptors = cores.test_a_persistent_matmul_with_descriptors


@pytest.fixture
def mode():
    return "full"


@triton.jit(do_not_specialize=["M"])
def masked_matmul(a, b, c, M, N, K, bk, bn, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    for tile in range(tl.program_id(0), tl.cdiv(M, BM) * tl.cdiv(N, BN), 2):
        rows = tile // tl.cdiv(N, BN) * BM + tl.arange(0, BM)[:, None]
        columns, ks = tile % tl.cdiv(N, BN) * BN + tl.arange(0, BN)[None, :], tl.arange(0, BK)
        xs, ys = a + rows % M * K + ks[None, :], b + ks[:, None] * bk + columns % N * bn
        total = tl.zeros((BM, BN), c.dtype.element_ty)
        for k in range(0, K, BK):
            x, y = tl.load(xs, ks[None, :] < K - k, 0.0), tl.load(ys, ks[:, None] < K - k, 0.0)
            total = tl.dot(x, y.to(x.dtype), total, out_dtype=total.dtype)
            xs, ys = xs + BK, ys + BK * bk
        tl.store(c + rows * N + columns, total, (rows < M) & (columns < N))


def check_matmul(depth, tile, types=(F16, F16, F32), is_turned=False, **options):
    a, c = integers(150, depth, dtype=types[0]), torch.empty(150, 144, dtype=types[2], device="cuda")
    b = integers(144, depth, dtype=types[1]).T if is_turned else integers(depth, 144, dtype=types[1])
    kernel = masked_matmul[(2,)](a, b, c, 150, 144, depth, *b.stride(), *tile, **options)
    assert_equal(c, a.cpu().double() @ b.cpu().double())
    assert kernel.metadata.dotile == "full"
    return kernel.asm["ttgir"]


@on_all_targets
@pytest.mark.parametrize("tile", [(128, 128, 32), (16, 64, 32)], ids=str)
@pytest.mark.parametrize("stages", [1, 2, 4])
def test_a_pipeline_is_right_for_any_number_of_iterations(gpu, target, tile, stages):
    for depth in 0, 16, 64, 208:
        ttgir = check_matmul(depth, tile, num_stages=stages)
    assert ("warp_specialize" in ttgir) == (target == "sm_90" and stages > 1 and tile[0] == 128)
    assert ("async_copy" in ttgir) == (target.startswith("sm_") and stages > 1)


@on_all_targets
@pytest.mark.parametrize("types", [(I8, I8, I32), (BF16, I8, F32), (F32, F32, F32)], ids=str)
@pytest.mark.parametrize(("depth", "is_turned"), [(160, False), (160, True), (77, True)])
def test_tiles_that_no_copy_can_move_go_through_registers(gpu, types, depth, is_turned):
    check_matmul(depth, (64, 64, 32), types, is_turned)


@pytest.mark.parametrize("target", ["gfx942", "sm_90"])
def test_a_tile_too_large_for_its_stages_gets_fewer(gpu):
    check_matmul(256, (512, 128, 128), (BF16, BF16, F32), num_warps=8, num_stages=4)


@triton.jit
def attention(q, k, v, pages, out, L, D: tl.constexpr, M: tl.constexpr, N: tl.constexpr, CAUSAL: tl.constexpr):
    rows, ds = tl.program_id(0) * M + tl.arange(0, M), tl.arange(0, D)[None, :]
    queries = tl.load(q + rows[:, None] * D + ds)
    top, mass, total = tl.full((M,), -1e30, tl.float32), tl.zeros((M,), tl.float32), tl.zeros((M, D), tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * M if CAUSAL else L, N):
        columns = start + tl.arange(0, N)
        at = (columns if pages is None else tl.load(pages + columns))[:, None] * D + ds
        scores = tl.dot(queries, tl.load(k + at).T) * (1.44269504 / D**0.5)
        if CAUSAL:
            scores = tl.where(rows[:, None] >= columns[None, :], scores, -1e30)
        new_top = tl.maximum(top, tl.max(scores, 1))
        weights, fade = tl.exp2(scores - new_top[:, None]), tl.exp2(top - new_top)
        top, mass = new_top, mass * fade + tl.sum(weights, 1)
        total = tl.dot(weights.to(queries.dtype), tl.load(v + at), total * fade[:, None])
    tl.store(out + rows[:, None] * D + ds, total / mass[:, None])


@on_all_targets
@pytest.mark.parametrize(
    ("tile", "warps"), [((128, 128, 128), 4), ((128, 128, 128), 8), ((64, 128, 64), 8), ((32, 16, 32), 2)], ids=str
)
@pytest.mark.parametrize(("is_causal", "is_paged"), [(False, False), (True, False), (False, True)])
def test_attention(gpu, tile, warps, is_causal, is_paged):
    q, k, v, out = (torch.randn(384, tile[0], dtype=F16, device="cuda") for _ in range(4))
    pages = torch.randperm(384, dtype=I32).cuda() if is_paged else None
    attention[(384 // tile[1],)](q, k, v, pages, out, 384, *tile, is_causal, num_warps=warps, num_stages=3)
    want = torch.nn.functional.scaled_dot_product_attention(q.float(), k.float(), v.float(), is_causal=is_causal)
    torch.testing.assert_close(out.float(), want, atol=3e-3, rtol=3e-3)


@triton.jit
def powers(chain, step, count):
    at = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)
    for index in range(count):
        product = tl.dot(tl.load(chain + index * 4096 + at), tl.load(step + at))
        tl.store(chain + (index + 1) * 4096 + at, product)
        tl.debug_barrier()


@on_all_targets
def test_no_load_overtakes_the_store_that_it_reads(gpu):
    chain, step = integers(5, 64, 64), torch.eye(64, dtype=F16).roll(1, 1).cuda()
    powers[(1,)](chain, step, 4)
    assert_equal(chain, torch.stack([chain[0].roll(index, 1) for index in range(5)]))


@triton.jit
def softmax(x, out):
    scaled = tl.load(x + tl.arange(0, 64)) * 0.18033688
    weights = tl.exp2(scaled - tl.max(scaled))
    tl.store(out + tl.arange(0, 64), weights / tl.sum(weights))


def test_a_row_that_is_all_masked_stays_finite(gpu):
    x, out = torch.full((64,), -1e30, device="cuda"), torch.empty(64, device="cuda")
    softmax[(1,)](x, out)
    torch.testing.assert_close(out, torch.full_like(out, 1 / 64))


@triton.jit
def row_totals(x, out, steps, OP: tl.constexpr, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    rows = tl.arange(0, ROWS)
    total = tl.load(out + rows)
    for step in range(steps):
        tile = tl.load(x + (step * ROWS + rows[:, None]) * COLUMNS + tl.arange(0, COLUMNS)[None, :])
        total = total + tl.sum(tile, 1) if OP == "sum" else tl.maximum(total, tl.max(tile, 1))
    tl.store(out + rows, total)


@pytest.mark.parametrize("target", ["gfx942", "sm_90"])
@pytest.mark.parametrize(("op", "dtype"), [("sum", F32), ("amax", F32), ("amax", I32)], ids=str)
@pytest.mark.parametrize(("steps", "rows", "columns"), [(3, 16, 64), (0, 4, 32), (2, 1, 4096)])
def test_threads_combine_their_totals_after_the_loop(gpu, op, dtype, steps, rows, columns):
    x, out = (torch.randint(-999, -1, shape).to(dtype).cuda() for shape in [(3, rows, columns), (rows,)])
    want = getattr(torch, op)(torch.cat([out[:, None], *x[:steps]], 1), 1)
    kernel = row_totals[(1,)](x, out, steps, op, rows, columns)
    assert_equal(out, want)
    assert kernel.asm["ttgir"].count('"tt.reduce"') == 2


@triton.jit(do_not_specialize=["rows", "steps"])
def window_sums(x, out, rows, steps, FLATTEN: tl.constexpr, GROWS: tl.constexpr):
    columns, visits = tl.arange(0, 512), 0
    for row in tl.range(0, rows, flatten=FLATTEN):
        first, total = x + row // 2 * 512 + columns, tl.zeros((512,), tl.float32)
        end = row + 1 if GROWS else steps
        if GROWS:
            tl.assume(end > 0)
        for step in tl.range(0, end, num_stages=4):
            total += tl.load(first + step * 512)
            visits += 1
        tl.store(out + row * 512 + columns, total + visits)


@pytest.mark.parametrize("target", ["gfx942", "sm_90"])
@pytest.mark.parametrize("flatten", [False, True])
@pytest.mark.parametrize(("rows", "steps"), [(3, 5), (3, 1), (3, 0), (0, 2), (3, None)])
def test_a_loop_that_asks_for_stages_or_flattening_gets_them(gpu, target, flatten, rows, steps):
    x, out = integers(8, 512, dtype=F32), torch.zeros(3, 512, device="cuda")
    kernel = window_sums[(1,)](x, out, rows, steps or 0, flatten, steps is None)
    want, visits = torch.zeros_like(out), 0
    for row in range(rows):
        count = row + 1 if steps is None else steps
        visits += count
        want[row] = x[row // 2 : row // 2 + count].sum(0) + visits
    assert_equal(out, want)
    assert ("ttg.async_copy_global_to_local" in kernel.asm["ttgir"]) == (target == "sm_90")
    assert (": i64 {" in kernel.asm["ttgir"]) == flatten


@triton.jit
def counts(out, rows, end, step):
    for row in tl.range(0, rows, flatten=True):
        count = 0
        for _ in range(0, end, step):
            count += 1
        tl.store(out + row, count)


@pytest.mark.parametrize("target", ["gfx942"])
def test_a_flattened_loop_ends_where_its_counter_would_wrap(gpu):
    out = torch.zeros(3, dtype=I32, device="cuda")
    counts[(1,)](out, 3, 2**31 - 5, 2**30)
    assert out.tolist() == [2, 2, 2]


@triton.jit
def turned_product(a, b, c, K, SIDE: tl.constexpr):
    sides, ks = tl.arange(0, SIDE), tl.arange(0, 32)
    total = tl.zeros((SIDE, SIDE), tl.float32)
    for k in range(0, K, 32):
        offsets = (k + ks)[:, None] * SIDE + sides[None, :]
        total = tl.dot(tl.load(a + offsets).T, tl.load(b + offsets), total)
    tl.store(c + sides[:, None] * SIDE + sides[None, :], total)


def test_wgmma_transposes_a_loaded_first_factor_itself(gpu):
    a, b, c = integers(160, 128), integers(160, 128), torch.empty(128, 128, device="cuda")
    ttgir = turned_product[(1,)](a, b, c, 160, 128).asm["ttgir"]
    assert_equal(c, a.cpu().double().T @ b.cpu().double())
    assert "isAsync = true" in ttgir
    assert "local_load" not in ttgir


@triton.jit
def few_rows_by_blocks(a, b, c, steps, M: tl.constexpr, K: tl.constexpr):
    total = tl.zeros((M, 64), tl.float32)
    for step in range(steps):
        total = tl.dot(a.load([0, step * K]), b.load([step * K, 0]), total)
    tl.store(c + tl.arange(0, M)[:, None] * 64 + tl.arange(0, 64)[None, :], total)


@pytest.mark.parametrize(("rows", "depth"), [(1, 32), (2, 16), (1, 64), (2, 64), (4, 128)])
def test_small_blocks_are_copied_to_aligned_places(gpu, rows, depth):
    a, b, c = integers(rows, 5 * depth), integers(5 * depth, 64), torch.empty(rows, 64, device="cuda")
    blocks = TensorDescriptor.from_tensor(a, [rows, depth]), TensorDescriptor.from_tensor(b, [depth, 64])
    few_rows_by_blocks[(1,)](*blocks, c, 5, rows, depth, num_stages=3)
    assert_equal(c, a.cpu().double() @ b.cpu().double())


@triton.jit
def few_rows_in_place(a, b, c, M: tl.constexpr, SIDE: tl.constexpr, K: tl.constexpr):
    rows, columns, ks = tl.arange(0, M)[:, None], tl.arange(0, SIDE), tl.arange(0, K)
    total = tl.zeros((M, SIDE), tl.float32)
    for k in range(0, SIDE, K):
        x, y = tl.load(a + rows * SIDE + k + ks[None, :]), tl.load(b + columns[:, None] * SIDE + k + ks[None, :])
        total = tl.dot(x, y.T, total, input_precision="ieee")
    tl.store(c + rows * SIDE + columns[None, :], total)


@on_all_targets
@pytest.mark.parametrize(("rows", "stages"), [(1, 1), (2, 3)])
def test_a_skinny_product_can_go_over_its_operand(gpu, rows, stages):
    a, b = integers(rows, 128).float(), integers(128, 128).float()
    wanted = a.cpu().double() @ b.cpu().double().T
    few_rows_in_place[(1,)](a, b, a, rows, 128, 32, num_stages=stages)
    assert_equal(a, wanted)
