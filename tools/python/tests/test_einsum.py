"""`dotile.einsum` on PyTorch's tensors, on an H100. Without one, the simulator stands in for the driver."""

import json
from math import prod
from types import SimpleNamespace

import pytest
from test_tensor_cores import BF16, E4M3, F16, F32, I8, I32, assert_equal, integers, torch

import dotile
from dotile import _einsum
from dotile._arguments import TENSOR_MAP
from dotile._compiler import InProcess


@pytest.fixture(autouse=True)
def simulated_driver(request, gpu, monkeypatch):
    _einsum._planned.cache_clear()
    if request.node.callspec.params["gpu"] != "simulator":
        return
    from dotile._simulation.launcher import Checks, LoadedKernel

    compile_, contract = InProcess.compile, dotile.Kernel._contract

    def compile_to_run(compiler, name, text, forms, flags):
        return [json.dumps(compiler.compile_to_run(name, text, flags)).encode()], compile_(
            compiler, name, text, forms, flags
        )[1]

    def keeping_operands(kernel, a, b, out):
        kernel.operands = a, b
        return contract(kernel, a, b, out)

    def launch(kernel, grid, _, out):
        arguments = [(array.name, "*", array.source) for array in (*kernel.operands, out)]
        for index, form in kernel._mapped:
            strides = [prod(form.shape[dim + 1 :]) for dim in range(len(form.shape))]
            view = SimpleNamespace(base=arguments[index][2], shape=form.shape, strides=strides, padding="zero")
            arguments.append(("map", TENSOR_MAP, view))
        LoadedKernel("contraction", kernel._ptx).launch(grid, arguments, Checks((), None))

    monkeypatch.delenv("DOTILE_BIN", raising=False)
    monkeypatch.setattr(InProcess, "compile", compile_to_run)
    monkeypatch.setattr(dotile.Kernel, "_contract", keeping_operands)
    monkeypatch.setattr(dotile.Kernel, "_launch", launch)
    monkeypatch.setattr(dotile.Kernel, "_tensor_maps", lambda *_: [])
    monkeypatch.setattr(torch.Tensor, "get_device", lambda _: 0)


def reference(spec, a, b):
    return torch.einsum(spec, a.cpu().double(), b.cpu().double())


@pytest.mark.parametrize(
    ("spec", "shapes"),
    [
        ("mk,nk->mn", [(200, 328), (136, 328)]),
        ("km,kn->nm", [(77, 130), (77, 70)]),
        ("mk,nk->mn", [(16, 4096), (96, 4096)]),
        ("bqhd,bkhd->bhqk", [(2, 70, 3, 64), (2, 96, 3, 64)]),
        ("...mk,...kn", [(3, 1, 20, 48), (5, 48, 24)]),
        ("...k,k", [(3, 9, 200), (200,)]),
        ("k,nk->n", [(512,), (1040, 512)]),
    ],
    ids=str,
)
@pytest.mark.parametrize("types", [(F16, F32), (BF16, BF16), (E4M3, F16), (I8, I32), (F32, F16)], ids=str)
@pytest.mark.filterwarnings("ignore::dotile.KernelWarning")
def test_the_result_has_the_type_of_out(spec, shapes, types):
    a, b = (integers(*shape, dtype=types[0]) for shape in shapes)
    want = reference(spec, a, b).to(types[1])
    assert_equal(dotile.einsum(spec, a, b, torch.empty(want.shape, dtype=types[1], device="cuda")), want)


@pytest.mark.parametrize("sizes", [(1536, 1536, 64), (2200, 2104, 200)], ids=str)
def test_tiles_that_fill_the_gpu(sizes):
    m, n, k = sizes
    a, b = integers(m, k), integers(k, n)
    for _ in range(2):
        # The second round has other addresses, and so other tensor maps.
        a, kept = a.clone(), a
        assert a.data_ptr() != kept.data_ptr()
        assert_equal(dotile.einsum("mk,kn->mn", a.neg_(), b), reference("mk,kn->mn", a, b))


def test_operands_and_results_may_be_any_view():
    a, b, out = integers(40, 3, 64).permute(1, 2, 0), integers(81, 50)[1::2, 1:49], integers(3, 48, 64).mT
    assert_equal(dotile.einsum("gmk,kn->gmn", a, b, out), reference("gmk,kn->gmn", a, b))


@pytest.mark.parametrize(
    ("spec", "shapes"),
    [
        ("mk,nk", [(40, 32), (24, 32)]),
        ("mk,k->m", [(9, 7), (7,)]),
        ("k,k", [(9,), (9,)]),
        ("...k,...k", [(3, 1, 8), (5, 8)]),
    ],
    ids=str,
)
def test_gradients(spec, shapes):
    operands = [integers(*shape).requires_grad_() for shape in shapes]
    result = dotile.einsum(spec, *operands)
    incoming = integers(1, *result.shape, dtype=F32)[0]
    wanted = torch.autograd.grad(torch.einsum(spec, *(x.float() for x in operands)), operands, incoming)
    for got, want in zip(torch.autograd.grad(result, operands, incoming), wanted, strict=True):
        assert_equal(got, want)
