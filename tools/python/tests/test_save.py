import json
import re
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
import triton
import triton.language as tl
from safetensors.numpy import load_file
from sample_kernels import matmul, matmul_arguments, scale

import dotile


def read(saved):
    launch = json.loads(saved.launch.read_text())
    header = re.search(r"tt\.func public .*", saved.kernel.read_text())[0]
    parameters = dict(re.findall(r"%([\w.]+): (.*?) loc\(", header))
    assert len(parameters) == len(launch["args"])
    return parameters, launch, load_file(saved.launch.with_name(launch["data"]))


def simulate(binary, saved):
    return subprocess.run([binary, "run", saved.kernel, "--launch", saved.launch], capture_output=True, text=True)


def floats(count=64):
    return np.arange(count, dtype=np.float32)


def test_arguments_are_specialized_as_the_jit_would(tmp_path):
    args, _ = matmul_arguments(c=np.zeros((128, 67), np.float32)[:, :64])
    saved = dotile.save(matmul, tmp_path, grid=(2,), args=args, kwargs={"BLOCK": 64, "num_warps": 2})
    parameters, launch, _ = read(saved)
    assert list(parameters) == ["a", "b", "c", "K", "sam", "sbn", "scm"]
    assert parameters["a"] == "!tt.ptr<f16> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}"
    assert (parameters["K"], parameters["scm"]) == ("i32 {tt.divisibility = 16 : i32}", "i32")
    assert launch["args"] == [*({"buffer": name} for name in "abc"), *({"i32": n} for n in (96, 96, 96, 67))]
    assert (launch["kernel"], launch["grid"]) == ("matmul", [2, 1, 1])
    assert '"ttg.num-warps" = 2' in saved.kernel.read_text()


@pytest.mark.parametrize(
    ("target", "dtype"), [("gfx942", np.float16), ("gfx950", ml_dtypes.bfloat16), ("sm_90", np.float32)]
)
def test_a_saved_launch_runs_and_is_judged(tmp_path, binary, target, dtype):
    args, want = matmul_arguments(dtype, c=np.full((128, 80), 7, np.float32)[:, 4:68])

    def run(expect):
        launch = {"grid": (2,), "args": args, "kwargs": {"BLOCK": 64}, "expect": {"c": expect}}
        return simulate(binary, dotile.save(matmul, tmp_path / "größe 1", target=target, **launch))

    right = run(want)
    assert right.returncode == 0, right.stderr
    want[5, 6] += 1
    assert run(want).returncode == 1
    assert run(dotile.Expect(want, atol=1)).returncode == 0


def test_buffer_ops_can_be_turned_off_for_one_call(tmp_path):
    def text(**options):
        return dotile.save(scale, tmp_path, grid=(1,), args=(floats(), floats(), 2.0), **options).kernel.read_text()

    assert "amdg.buffer_load" not in text(buffer_ops=False)
    assert "amdg.buffer_load" in text()


def test_a_view_keeps_its_gaps_and_its_alignment(tmp_path):
    y = floats(12).reshape(3, 4)[:, 1:3]
    saved = dotile.save(scale, tmp_path, grid=(1,), args=(floats(), y, 2.0), expect={"y": -np.ones((3, 2))})
    parameters, _, data = read(saved)
    assert "divisibility" in parameters["x"] and "divisibility" not in parameters["y"]
    assert data["y"].tolist() == list(range(1, 11))
    assert data["y.expected"].tolist() == [-1, -1, 3, 4, -1, -1, 7, 8, -1, -1]
    assert y[0, 0] == 1


def test_an_array_passed_twice_is_one_buffer(tmp_path, binary):
    x = floats()
    saved = dotile.save(scale, tmp_path, grid=(1,), args=(x, x, 2.0), expect={"y": x * 2})
    assert read(saved)[1]["args"] == [{"buffer": "x"}, {"buffer": "x"}, {"f32": 2.0}]
    assert simulate(binary, saved).returncode == 0


@pytest.mark.parametrize(
    ("value", "written"),
    [
        (True, {"i1": 1}),
        (np.int64(-5), {"i32": -5}),
        (2**31, {"i64": 2**31}),
        (2**64 - 2, {"i64": -2}),
        (np.float32(0.5), {"f32": 0.5}),
    ],
)
def test_scalars(tmp_path, binary, value, written):
    args = (floats(), floats(), value)
    saved = dotile.save(scale, tmp_path, grid=(1,), args=args, expect={"y": floats() * np.float32(value)})
    assert read(saved)[1]["args"][2] == written
    assert simulate(binary, saved).returncode == 0


def test_overlapping_and_reversed_views_point_into_one_buffer(tmp_path, binary):
    @triton.jit
    def copy(x, y, step):
        index = tl.arange(0, 64)
        values = tl.load(x + index)
        tl.debug_barrier()
        tl.store(y + index * step, values)

    memory = floats(100)
    args = (memory[4:68], memory[:35:-1], -1)
    saved = dotile.save(copy, tmp_path, grid=(1,), args=args, expect={"y": memory[4:68]})
    _, launch, data = read(saved)
    assert launch["args"] == [{"buffer": "x"}, {"buffer": "x", "offset": 95}, {"i32": -1}]
    assert data["x"].tolist() == list(range(4, 100))
    assert data["x.expected"].tolist() == [*range(4, 36), *range(67, 3, -1)]
    assert simulate(binary, saved).returncode == 0


def test_an_infinite_scalar(tmp_path, binary):
    args = (floats() + 1, floats(), -np.inf)
    saved = dotile.save(scale, tmp_path, grid=(1,), args=args, expect={"y": np.full(64, -np.inf)})
    assert read(saved)[1]["args"][2] == {"f32": "-inf"}
    assert simulate(binary, saved).returncode == 0


def test_fp8_is_stored_as_bits(tmp_path):
    x = np.ones(64, ml_dtypes.float8_e4m3fnuz)
    parameters, _, data = read(dotile.save(scale, tmp_path, grid=(1,), args=(x, floats(), 2.0)))
    assert parameters["x"].startswith("!tt.ptr<f8E4M3FNUZ>")
    assert data["x"].dtype == np.uint8 and set(data["x"]) == {0x40}


def test_tuples_are_flattened_and_none_is_folded(tmp_path):
    @triton.jit
    def copy(pair, bias, sizes):
        index = tl.arange(0, 64) * sizes[0]
        tl.store(pair[1] + index, tl.load(pair[0] + index), mask=index < sizes[1])

    saved = dotile.save(copy, tmp_path, grid=(1,), args=((floats(), floats()), None, (1, 50)))
    assert read(saved)[1]["args"] == [{"buffer": "pair.0"}, {"buffer": "pair.1"}, {"i32": 50}]


def test_autotuner_heuristics_and_a_grid_function(tmp_path):
    configs = [triton.Config({"BLOCK": 128}, num_warps=2), triton.Config({"BLOCK": 256})]
    tuned = triton.autotune(configs, key=[])(triton.heuristics({"factor": lambda args: args["BLOCK"] / 2})(scale))

    def launch(**kwargs):
        args = (floats(512), floats(512))
        return read(dotile.save(tuned, tmp_path, grid=lambda meta: (512 // meta["BLOCK"],), args=args, kwargs=kwargs))[
            1
        ]

    assert (launch()["grid"], launch()["args"][2]) == ([4, 1, 1], {"f32": 64.0})
    assert launch(BLOCK=512)["grid"] == [1, 1, 1]


SHARED = floats(128)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"target": "mi300"}, "unknown target 'mi300'"),
        ({"grid": (1, 1, 1, 1)}, "one to three sizes"),
        ({"expect": {"out": floats()}}, "the array arguments are: x, y"),
        ({"expect": {"y": floats(3)}}, r"shape \(64,\), but its expected values have \(3,\)"),
        ({"args": (SHARED, SHARED.view(np.int32), 2.0)}, "the same bytes as different elements"),
        ({"expect": {"y": floats() * np.nan}}, "a NaN never passes"),
        (
            {"args": (SHARED, SHARED, 2.0), "expect": {"x": SHARED, "y": dotile.Expect(SHARED, atol=1)}},
            "need the same tolerances",
        ),
    ],
)
def test_what_cannot_be_saved_is_refused_and_writes_nothing(tmp_path, change, message):
    with pytest.raises(ValueError, match=message):
        dotile.save(scale, tmp_path / "case", **{"grid": (1,), "args": (floats(), floats(), 2.0)} | change)
    assert not (tmp_path / "case").exists()


def test_a_plain_function_is_refused(tmp_path):
    with pytest.raises(TypeError, match="expected a @triton.jit"):
        dotile.save(print, tmp_path, grid=(1,))


def test_importing_the_package_does_not_import_triton():
    subprocess.run([sys.executable, "-c", "import sys, dotile; sys.exit('triton' in sys.modules)"], check=True)
