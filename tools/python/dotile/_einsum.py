"""`dotile.einsum`: contracts any two GPU arrays, with a kernel for their shapes and strides."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from dotile._arrays import Array
from dotile._compiler import find_compiler
from dotile._gpu import Kernel
from dotile._specs import broadcast_axes, memory_order, spelled_out

ALIGNMENT = 16
# An array's shape and strides.
Form = tuple[tuple[int, ...], tuple[int, ...]]


@dataclass(frozen=True)
class _Call:
    kernel: Kernel
    # As the kernel sees A and B.
    shapes: list[tuple[int, ...]]
    out_shape: tuple[int, ...]


def einsum(spec: str, a: Any, b: Any, out: Any = None) -> Any:
    """Contracts two GPU arrays with a kernel that `dotile` compiles for their shapes, once for each.

    The result has the type of `out`, or else the type in which the products are summed.
    Without `out`, PyTorch gets gradients.
    """
    if out is None and (getattr(a, "requires_grad", False) or getattr(b, "requires_grad", False)):
        from dotile._gradients import differentiable

        return differentiable(contract, spec, a, b)
    return contract(spec, a, b, out)


def contract(spec: str, a: Any, b: Any, out: Any = None) -> Any:
    first, second = _dense(Array.of("a", a)), _dense(Array.of("b", b))
    result = None if out is None else Array.of("out", out)
    forms = (first.shape, first.strides()), (second.shape, second.strides())
    call = _planned(spec, first.dtype, result and result.dtype, *forms)
    operands = first.seen_as(call.shapes[0]), second.seen_as(call.shapes[1])
    if result is None or result.shape != call.out_shape or _takes(call.kernel, result):
        return call.kernel._contract(*operands, result)
    out[...] = call.kernel._contract(*operands, None)
    return out


def _dense(array: Array) -> Array:
    is_dense = array.is_row_major or memory_order(array.shape, array.strides()) is not None
    return array if is_dense and array.address % ALIGNMENT == 0 else array.copy()


def _takes(kernel: Kernel, out: Array) -> bool:
    return (
        out.is_row_major
        and out.address % ALIGNMENT == 0
        and out.dtype == kernel.metadata["contraction"]["out"]["dtype"]
    )


@cache
def _planned(spec: str, dtype: str, result: str | None, *forms: Form) -> _Call:
    shapes = [tuple(shape) for shape, _ in forms]
    letters = spelled_out(spec, list(map(len, shapes)))
    if letters is None:
        # The compiler explains a spec that is none, and the kernel's own checks explain a rank.
        return _Call(_compiled(spec, dtype, None, {}), shapes, ())
    operands = []
    for own, (shape, strides) in enumerate(forms):
        dropped = broadcast_axes(letters[own], shape, letters[1 - own], shapes[1 - own])
        operands.append(
            [(letters[own][dim], shape[dim]) for dim in memory_order(shape, strides) or () if dim not in dropped]
        )
    spec = ",".join("".join(axis for axis, _ in operand) for operand in operands) + "->" + letters[2]
    sizes = {axis: size for operand in operands for axis, size in operand if axis.isalpha()}
    kernel = _compiled(spec, dtype, None, sizes)
    signature = kernel.metadata["contraction"]
    # Workgroups that share K add into a full sum, which is rounded afterwards.
    if result in ("f16", "bf16") and signature["out"]["dtype"] == "f32" and not signature["zeroed_out"]:
        kernel = _compiled(spec, dtype, result, sizes)
    return _Call(kernel, [tuple(size for _, size in operand) for operand in operands], tuple(signature["out"]["shape"]))


def _compiled(spec: str, dtype: str, result: str | None, sizes: dict[str, int]) -> Kernel:
    compiler = find_compiler()
    module = compiler.einsum(spec, dtype, result, sizes)
    [ptx], metadata = compiler.compile("contraction.mlir", module, ["asm"], ["--target=sm_90", "--tensor-maps=true"])
    return Kernel.__new__(Kernel)._adopt(ptx, metadata)
