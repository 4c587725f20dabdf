"""Programs whose kernels torch.compile writes, for `tools/bench/compare.py`.

Each name maps to a function that returns the compiled program and its eager reference. The lowering was tuned on
`TUNED`. `HELD_OUT` is only ever measured: set the variable of that name to choose it.
"""

import os
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F

Pair = tuple[Callable[[], Any], Callable[[], Any]]


def bf16(*shape: int) -> torch.Tensor:
    return torch.randn(*shape, device="cuda", dtype=torch.bfloat16)


def f16(*shape: int) -> torch.Tensor:
    return torch.randn(*shape, device="cuda", dtype=torch.float16)


def f32(*shape: int) -> torch.Tensor:
    return torch.randn(*shape, device="cuda")


def indices(end: int, *shape: int) -> torch.Tensor:
    return torch.randint(end, shape, device="cuda")


def both(function: Callable[..., Any], *args: Any, dynamic: bool = False) -> Pair:
    compiled = torch.compile(function, dynamic=dynamic)
    return lambda: compiled(*args), lambda: function(*args)


def gradient(function: Callable[..., Any], *args: Any) -> Pair:
    """Runs the forward and backward passes, and gives the gradient of the first float argument."""
    inputs = [arg.requires_grad_() for arg in args if arg.is_floating_point()]
    compiled, weights = torch.compile(function), torch.randn_like(function(*args))
    return (
        lambda: torch.autograd.grad(compiled(*args), inputs, weights)[0],
        lambda: torch.autograd.grad(function(*args), inputs, weights)[0],
    )


def for_inference(model: Any) -> Any:
    return model.cuda().bfloat16().eval().requires_grad_(False)


def vision(name: str, batch: int) -> Pair:
    import timm

    return both(for_inference(timm.create_model(name)), bf16(batch, 3, 224, 224))


def language(family: str, **sizes: Any) -> Pair:
    import transformers

    config = transformers.AutoConfig.for_model(family, num_hidden_layers=2, vocab_size=8000, use_cache=False, **sizes)
    model = for_inference(transformers.AutoModel.from_config(config))
    return both(lambda ids: model(ids).last_hidden_state, indices(8000, 16, 512))


def rope(x: Any, cos: Any, sin: Any) -> Any:
    low, high = x.chunk(2, -1)
    return x * cos + torch.cat([-high, low], -1) * sin


def adam(p: Any, g: Any, m: Any, v: Any) -> Any:
    return p - 1e-3 * (0.9 * m + 0.1 * g) / ((0.99 * v * v + 0.01 * g * g).sqrt() + 1e-3)


def quantize(x: Any, dtype: torch.dtype, largest: float) -> Any:
    scaled = x.float() * (largest / x.abs().amax(-1, keepdim=True).float())
    return (scaled if dtype.is_floating_point else scaled.round()).clamp(-largest, largest).to(dtype)


def unpack_int4(packed: Any, scales: Any) -> Any:
    return (torch.stack([packed & 15, packed >> 4], -1).flatten(1).bfloat16() - 8) * scales.repeat_interleave(128, 1)


def dropout(x: Any) -> Any:
    """The two compilers draw the same numbers, but eager mode does not, so only the mean is compared."""
    return F.dropout(x.abs(), 0.1).float().mean(-1)


TUNED: dict[str, Callable[[], Pair]] = {
    "softmax": lambda: both(lambda x: x.softmax(-1), bf16(16384, 4096)),
    "softmax-wide": lambda: both(lambda x: x.softmax(-1), bf16(1024, 50257)),
    "layer-norm": lambda: both(
        lambda x, w, b: F.layer_norm(x, (4096,), w, b), bf16(16384, 4096), bf16(4096), bf16(4096)
    ),
    "gelu": lambda: both(lambda x, b: F.gelu(x + b), bf16(16384, 4096), bf16(4096)),
    "swiglu": lambda: both(lambda x, y: F.silu(x) * y, bf16(16384, 4096), bf16(16384, 4096)),
    "cross-entropy": lambda: both(
        lambda x, t: F.cross_entropy(x.float(), t, reduction="none"), bf16(4096, 32000), indices(32000, 4096)
    ),
    "rope": lambda: both(rope, bf16(16, 32, 1024, 128), bf16(1024, 128), bf16(1024, 128)),
    "cumsum": lambda: both(lambda x: x.cumsum(-1) * 2, f32(8192, 4096)),
    "transpose": lambda: both(lambda x, y: x.t() + y, bf16(8192, 8192), bf16(8192, 8192)),
    "column-sum": lambda: both(lambda x: x.float().square().sum(0), bf16(32768, 4096)),
    "argmax": lambda: both(lambda x: (x * 2).argmax(-1), f32(8192, 8192)),
    "adam": lambda: both(adam, *(f32(1 << 24) for _ in range(4))),
    "tanh-sin": lambda: both(lambda x: (x.tanh() + x.sin()).abs().log1p(), f32(1 << 25)),
    "pool": lambda: both(lambda x: F.avg_pool2d(F.max_pool2d(x, 3, 2, 1), 2), bf16(128, 64, 112, 112)),
    "upsample": lambda: both(lambda x: F.interpolate(x, scale_factor=2, mode="bilinear"), f32(16, 64, 128, 128)),
    "resnet-18": lambda: vision("resnet18", 128),
    "llama": lambda: language("llama", hidden_size=1024, intermediate_size=2816, num_attention_heads=8),
    "layer-norm-backward": lambda: gradient(
        lambda x, w, b: F.layer_norm(x, (1024,), w, b), bf16(32768, 1024), bf16(1024), bf16(1024)
    ),
    "batch-norm-backward": lambda: gradient(
        lambda x, w, b: F.batch_norm(x, None, None, w, b, True).relu(), f16(64, 128, 56, 56), f16(128), f16(128)
    ),
    "embedding-backward": lambda: gradient(lambda w, i: F.embedding(i, w).tanh(), f32(8000, 512), indices(8000, 32768)),
    "pool-backward": lambda: gradient(lambda x: F.max_pool2d(x, 3, 2, 1), f16(64, 64, 112, 112)),
    "dropout": lambda: both(dropout, bf16(8192, 4096)),
    "sort": lambda: both(lambda x: x.sort(-1).values * 2, f32(65536, 128)),
    "long-cumsum": lambda: both(lambda x: x.cumsum(0), indices(100, 1 << 24)),
    "bucketize": lambda: both(lambda x, ends: torch.bucketize(x, ends) + 1, f32(1 << 24), f32(256).sort().values),
    "power": lambda: both(lambda x, y: x.pow(y) + y.exp() + x.log(), f32(1 << 25).abs() + 0.1, f32(1 << 25)),
    "special": lambda: both(lambda x: x.tanh().mul(0.99).erfinv() + x.abs().add(1).lgamma() + x.erfc(), f32(1 << 25)),
    "angles": lambda: both(lambda x, y: x.atan2(y) + x.hypot(y) + y.cos() + x.fmod(0.7), f32(1 << 25), f32(1 << 25)),
    "mish": lambda: both(lambda x: F.mish(x) + F.elu(x), bf16(1 << 26)),
    "integer-division": lambda: both(
        lambda x, y: x // (y + 1) + x % 7, indices(1 << 20, 1 << 24), indices(99, 1 << 24)
    ),
    "fp8-quantize": lambda: both(lambda x: quantize(x, torch.float8_e4m3fn, 448), bf16(16384, 4096)),
    "unpack-int4": lambda: both(unpack_int4, indices(256, 8192, 4096).byte(), bf16(8192, 64)),
    "dynamic-permute": lambda: both(
        lambda x, b: (x + b).permute(0, 2, 1, 3).contiguous(), f16(33, 500, 12, 80), f16(12, 80), dynamic=True
    ),
    "pad-cat": lambda: both(
        lambda x, y: torch.cat([F.pad(x, (1, 2, 1, 2)), y], 1), *(f16(64, 48, n, n) for n in (61, 64))
    ),
    "grid-sample": lambda: both(
        lambda x, grid: F.grid_sample(x, grid.tanh(), align_corners=False), f32(16, 32, 128, 128), f32(16, 128, 128, 2)
    ),
    "double": lambda: both(lambda x: (x.exp() / (x * x + 1).sqrt()).log().sum(-1), f32(4096, 4096).double()),
    "gpt-2": lambda: language("gpt2"),
    "mobilenet": lambda: vision("mobilenetv3_small_100", 256),
}

HELD_OUT: dict[str, Callable[[], Pair]] = {
    "rms-norm-backward": lambda: gradient(lambda x, w: F.rms_norm(x, (2048,), w), bf16(16384, 2048), bf16(2048)),
    "group-norm": lambda: both(lambda x, w: F.silu(F.group_norm(x, 32, w)), f16(32, 320, 64, 64), f16(320)),
    "log-softmax-backward": lambda: gradient(lambda x: x.log_softmax(-1), f32(8192, 3000)),
    "masked-softmax": lambda: both(
        lambda x, m: x.mul(0.125).masked_fill(m, -1e4).softmax(-1), f16(32, 12, 384, 384), indices(2, 384, 384).bool()
    ),
    "geglu-backward": lambda: gradient(
        lambda x, y: F.gelu(x, approximate="tanh") * y, bf16(8192, 5000), bf16(8192, 5000)
    ),
    "variance": lambda: both(lambda x: x.var(1) + x.logsumexp(1), f32(64, 300, 2000)),
    "scatter-add": lambda: both(
        lambda x, i, s: x.index_add(0, i, s * 2), f32(4096, 256), indices(4096, 65536), f32(65536, 256)
    ),
    "gather": lambda: both(lambda x, i: x.gather(1, i).sigmoid(), bf16(8192, 4096), indices(4096, 8192, 1000)),
    "bicubic": lambda: both(lambda x: F.interpolate(x, size=(300, 300), mode="bicubic"), f32(32, 3, 224, 224)),
    "pixel-shuffle": lambda: both(lambda x: F.pixel_shuffle(x, 2).roll(3, -1).flip(-2), f16(32, 64, 128, 128)),
    "int8-quantize": lambda: both(lambda x: quantize(x, torch.int8, 127), f16(32768, 1536)),
    "cumulative-product": lambda: both(lambda x: x.sigmoid().cumprod(-1), f32(65536, 300)),
    "binary-cross-entropy": lambda: both(
        lambda x, t: F.binary_cross_entropy_with_logits(x, t.sigmoid()), f32(1 << 25), f32(1 << 25)
    ),
    "hyperbolic": lambda: both(lambda x: x.sinh() / x.cosh() + x.asinh() + x.atan() + x.tanh().acos(), f32(1 << 25)),
    "bert": lambda: language("bert"),
    "convnext": lambda: vision("convnext_atto", 128),
}

PROGRAMS = HELD_OUT if os.environ.get("HELD_OUT") else TUNED
