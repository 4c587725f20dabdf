"""The launcher's checks and the arguments it passes, with stand-ins for CuPy and the driver."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

import dotile
from dotile._command import CommandError, run


class DeviceArray:
    """A NumPy array with the attributes of a CuPy one."""

    def __init__(self, host):
        self.host, self.data = host, SimpleNamespace(ptr=host.ctypes.data)
        self.device = Device()

    def __getattr__(self, name):
        return getattr(self.host, name)

    def __setitem__(self, index, value):
        self.host[index] = value


class Device:
    id = 0

    def __enter__(self):
        pass

    def __exit__(self, *error):
        pass


def ones(*shape, dtype="float32"):
    return DeviceArray(np.ones(shape, dtype))


@pytest.fixture
def launches(monkeypatch):
    seen = []
    stream = SimpleNamespace(get_current_stream=lambda device: SimpleNamespace(ptr=7))
    cupy = SimpleNamespace(
        __name__="cupy", ndarray=DeviceArray, cuda=stream, empty=lambda shape, dtype: ones(*shape, dtype=dtype)
    )

    def launch(grid, arguments, stream):
        seen.append((grid, [int.from_bytes(argument, "little") for argument in arguments], stream))

    driver = SimpleNamespace(Function=lambda *facts: SimpleNamespace(launch=launch))
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    monkeypatch.setitem(sys.modules, "dotile._driver", driver)
    return seen


@pytest.fixture
def build(binary, tmp_path):
    def build(*flags, target="sm_90"):
        module, ptx, metadata = (tmp_path / name for name in ("k.mlir", "k.ptx", "k.json"))
        run(binary, "einsum", "mk,kn->mn", "--dtype=f32", "--size=n=40", "-o", module)
        fixed = ("--tile=32x32x8", "--multiple-of=k=4", "-o", ptx, "--metadata", metadata)
        run(binary, "compile", module, "--target", target, *fixed, *flags)
        return dotile.Kernel(ptx, metadata)

    return build


def test_the_shapes_give_the_grid_and_the_sizes(build, launches):
    a, b = ones(70, 8), ones(8, 40)
    out = build()(a, b)
    assert out.shape == (70, 40)
    assert launches == [([6, 1, 1], [a.data.ptr, b.data.ptr, out.data.ptr, 70, 8, 0, 0], 7)]


def test_an_output_that_workgroups_add_into_is_zeroed(build, launches):
    out = build("--split-k=3")(ones(70, 8), ones(8, 40), ones(70, 40))
    assert launches[0][0] == [18, 1, 1] and not out.host.any()


def test_an_empty_output_launches_nothing(build, launches):
    assert build()(ones(0, 8), ones(8, 40)).shape == (0, 40)
    assert not launches


def test_arrays_that_do_not_fit_are_refused(build, launches):
    kernel, a, b = build(), ones(70, 8), ones(8, 40)
    both = np.ones(70 * 40, "float32")
    for arrays, message in [
        ((a.host, b), "`a` must be a PyTorch tensor or a CuPy array"),
        ((ones(70, 8, dtype="float16"), b), "`a` is f16, but the kernel takes f32"),
        ((ones(70), b), r"`a` has the shape \[70\], but the kernel takes \[m, k\]"),
        ((a, ones(12, 40)), r"`b` has the shape \[12, 40\], but the kernel takes \[8, 40\]"),
        ((a, b, ones(40, 70)), "`out` has the shape"),
        ((a, DeviceArray(np.ones((40, 8), "float32").T)), "`b` must be contiguous and row-major"),
        ((DeviceArray(both[1:561].reshape(70, 8)), b), "`a` must start at a multiple of 16 bytes"),
        ((ones(70, 6), ones(6, 40)), "k is 6, but the kernel needs a multiple of 4"),
        ((DeviceArray(both[:560].reshape(70, 8)), b, DeviceArray(both.reshape(70, 40))), "shares memory"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            kernel(*arrays)
    assert not launches


def test_a_plain_launch_checks_each_argument(build, launches):
    kernel, arrays = build(), (ones(70, 8), ones(8, 40), ones(70, 40))
    kernel.launch([6], *arrays, 70, 8)
    assert launches[0][1][3:] == [70, 8, 0, 0]
    for grid, args, message in [
        ([6], (*arrays, 70), "takes 5 arguments, not 4"),
        ([6], (*arrays, 70, 6), "`k` to be a multiple of 4"),
        ([6], (*arrays, 2**64, 8), "does not fit i64"),
        ([6], (ones(8, dtype="int32"), *arrays[1:], 70, 8), "`a` is i32, but the kernel takes f32"),
        ([1, 70000], (*arrays, 70, 8), "the grid is"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            kernel.launch(grid, *args)


def test_only_ptx_is_loaded(build):
    with pytest.raises(ValueError, match="is for gfx942"):
        build(target="gfx942")


def test_einsum_compiles_for_the_shapes(launches):
    assert dotile.einsum("gk,gk->g", ones(3, 5), ones(3, 5)).shape == (3,)
    assert len(launches) == 1
    with pytest.raises(CommandError, match="no axis is summed"):
        dotile.einsum("m,n->mn", ones(3), ones(5))
