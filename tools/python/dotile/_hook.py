"""Puts Dotile into Triton's pipeline, through Triton's hook for editing compilation stages."""

import hashlib
import json
import tempfile
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, get_args

import triton
from triton import knobs
from triton._C.libtriton import ir
from triton.runtime.errors import OutOfResources

from dotile import _caches, _inductor
from dotile._command import CommandError, find_binary, run
from dotile._older_syntax import respelled
from dotile._options import with_options

Mode = Literal["refine", "backend"]
Metadata = dict[str, Any]
Stage = Callable[[Any, Metadata], Any]

# The first with a stage hook.
TRITON_NEEDED = (3, 6)
TRITON_VERSION = tuple(int(part) for part in triton.__version__.split(".")[:2])
# What `dotile compile` emits for each of Triton's stages. NVIDIA's last one, `cubin`, stays Triton's.
EMITS = {"llir": "llvm", "amdgcn": "asm", "ptx": "asm", "hsaco": "obj"}
# Triton's launcher reads these. A kernel from Dotile uses no such memory.
NO_SCRATCH = {
    "global_scratch_size": 0,
    "global_scratch_align": 1,
    "profile_scratch_size": 0,
    "profile_scratch_align": 1,
    "tmem_size": 0,
}
# Options that Triton's back end honours and Dotile's does not, and that a user could not do without.
TRITON_ONLY_OPTIONS = ("instrumentation_mode", "llvm_fn_attrs")


class FallbackWarning(UserWarning):
    """Dotile could not take a kernel, and Triton compiled it alone."""


def install(mode: Mode = "backend", *, options: Sequence[str] = ()) -> None:
    """Compile Triton's kernels with Dotile from now on.

    In mode `refine`, Dotile refines and orders the TTGIR and hands it back to Triton. In mode `backend`,
    Dotile does everything from TTGIR on. `options` are further flags for `dotile compile`.

    A kernel that Dotile cannot take goes on through Triton, with a `FallbackWarning` that says why.
    """
    if mode not in get_args(Mode):
        raise ValueError(f"mode is 'refine' or 'backend', not {mode!r}")
    if isinstance(options, str):
        raise TypeError(f"options is a list of flags, such as [{options!r}]")
    if TRITON_VERSION < TRITON_NEEDED:
        raise RuntimeError(f"the hook needs Triton 3.6 or later, and this is {triton.__version__}")
    binary = find_binary()
    # The file's time tells apart two builds of one version.
    key = f"{run(binary, '--version').strip()} {binary.stat().st_mtime_ns} {mode} {json.dumps(list(options))}"
    _use(_Hook(binary, mode, tuple(options), key))


def uninstall() -> None:
    """Undo `install`. A hook that was there before it is put back."""
    if isinstance(knobs.runtime.add_stages_inspection_hook, _Hook):
        _use(None)


def _use(hook: "_Hook | None") -> None:
    earlier = knobs.runtime.add_stages_inspection_hook
    earlier = earlier.earlier if isinstance(earlier, _Hook) else earlier
    _caches.key_by(_compiler_key)
    knobs.runtime.add_stages_inspection_hook = replace(hook, earlier=earlier) if hook else earlier
    _inductor.follow(_compiler_key(), partial(_use, hook))


def _compiler_key() -> str:
    hook = knobs.runtime.add_stages_inspection_hook
    return hook.key if isinstance(hook, _Hook) else ""


@dataclass(frozen=True)
class _Hook:
    binary: Path
    mode: Mode
    options: tuple[str, ...]
    key: str
    earlier: Callable[..., Any] | None = None

    def __call__(self, *args: Any) -> tuple[str, str] | None:
        """Triton calls this with nothing for its cache keys, and with its stages for them to be edited."""
        if not args:
            key = self.key + (self.earlier()[0] if self.earlier else "")
            return key, hashlib.sha256(key.encode()).hexdigest()
        if self.earlier:
            self.earlier(*args)
        backend, stages, *_ = args
        target = backend.target
        name = target.arch if target.backend == "hip" else f"sm_{target.arch}"
        compilation = _Compilation(self, name, dict(stages))
        if self.mode == "refine":
            stages.update(ttgir=compilation.refine, llir=compilation.lower_refined)
            return None
        stages.update({stage: compilation.finished(stage) for stage in stages.keys() & EMITS})
        stages["llir"] = compilation.back_end
        return None


@dataclass
class _Compilation:
    """One kernel on its way through the stages."""

    hook: _Hook
    target: str
    triton_stages: dict[str, Stage]
    # What Dotile made for each stage. Empty after a fallback.
    results: dict[str, str | bytes] = field(default_factory=dict)
    # Triton's own module, once a refined one has taken its place.
    unrefined: Any = None

    def refine(self, module: Any, metadata: Metadata) -> Any:
        """Triton's TTGIR stage and then Dotile, so that dumps and `kernel.asm` show the refined kernel."""
        module = self.triton_stages["ttgir"](module, metadata)
        with tempfile.TemporaryDirectory(prefix="dotile-") as folder:
            try:
                path = Path(folder, "refined.ttgir")
                self._compile(str(module), folder, "--emit", "ttgir", "-o", path)
                path.write_text(respelled(path.read_text("utf-8"), TRITON_VERSION), "utf-8")
                refined = ir.parse_mlir_module(str(path), module.context)
            except CommandError as why:
                return _leave_to_triton(module, metadata, str(why))
            except RuntimeError as why:
                return _leave_to_triton(module, metadata, f"Triton rejected the refined kernel: {why}")
        refined.context = module.context
        metadata["dotile"] = "refine"
        self.unrefined = module
        return refined

    def lower_refined(self, module: Any, metadata: Metadata) -> Any:
        try:
            return self.triton_stages["llir"](module, metadata)
        except RuntimeError as why:
            if self.unrefined is None:
                raise
            return self._fall_back(self.unrefined, metadata, f"Triton rejected the refined kernel: {why}")

    def back_end(self, module: Any, metadata: Metadata) -> Any:
        for option in filter(metadata.get, TRITON_ONLY_OPTIONS):
            return self._fall_back(module, metadata, f"Dotile does not implement the option `{option}`")
        with tempfile.TemporaryDirectory(prefix="dotile-") as folder:
            paths = {stage: Path(folder, stage) for stage in EMITS if stage in self.triton_stages}
            others = [f"--also-emit={EMITS[stage]}={path}" for stage, path in paths.items() if stage != "llir"]
            facts = Path(folder, "metadata.json")
            try:
                outputs = ("--emit", "llvm", "-o", paths["llir"], *others, "--metadata", facts)
                self._compile(with_options(str(module), metadata), folder, *outputs)
            except CommandError as why:
                if why.shortage:
                    raise OutOfResources(*(why.shortage[key] for key in ("required", "limit", "resource"))) from why
                return self._fall_back(module, metadata, str(why))
            for stage, path in paths.items():
                self.results[stage] = path.read_bytes() if stage == "hsaco" else path.read_text("utf-8")
            kernel = json.loads(facts.read_text("utf-8"))
        warps = kernel["threads"] // metadata["warp_size"]
        metadata.update(NO_SCRATCH, name=kernel["name"], shared=kernel["shared"], num_warps=warps, dotile="backend")
        return self.results["llir"]

    def finished(self, stage: str) -> Stage:
        def result(source: Any, metadata: Metadata) -> Any:
            return self.results[stage] if self.results else self.triton_stages[stage](source, metadata)

        return result

    def _compile(self, ttgir: str, folder: str, *outputs: object) -> None:
        source = Path(folder, "kernel.ttgir")
        source.write_text(ttgir, encoding="utf-8")
        arguments = (source, "--target", self.target, *outputs, "--error-format=json", *self.hook.options)
        run(self.hook.binary, "compile", *arguments)

    def _fall_back(self, module: Any, metadata: Metadata, why: str) -> Any:
        return self.triton_stages["llir"](_leave_to_triton(module, metadata, why), metadata)


def _leave_to_triton(module: Any, metadata: Metadata, why: str) -> Any:
    warnings.warn(f"Dotile left `{module.get_entry_func_name()}` to Triton: {why}", FallbackWarning, stacklevel=1)
    metadata["dotile"] = "fallback"
    return module
