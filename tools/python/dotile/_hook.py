"""Puts Dotile into Triton's pipeline, through Triton's hook for editing compilation stages."""

import hashlib
import json
import tempfile
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

import triton
from triton import knobs
from triton._C.libtriton import ir

from dotile._command import CommandError, find_binary, run

Mode = Literal["refine", "backend"]
Metadata = dict[str, Any]
Stage = Callable[[Any, Metadata], Any]

# Triton calls the hook for its cache keys from this version on; Dotile prints this version's syntax.
TRITON_NEEDED = (3, 9)
# Triton's launcher and `make_llir` read these. A kernel from Dotile uses no such memory.
NO_SCRATCH = {
    "global_scratch_size": 0,
    "global_scratch_align": 1,
    "profile_scratch_size": 0,
    "profile_scratch_align": 1,
    "tmem_size": 0,
}
# Options that Triton's back end honours and Dotile's does not, and that a user could not do without.
TRITON_ONLY_OPTIONS = ("instrumentation_mode", "allow_flush_denorm", "llvm_fn_attrs", "launch_pdl", "maxnreg")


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
    if tuple(int(part) for part in triton.__version__.split(".")[:2]) < TRITON_NEEDED:
        raise RuntimeError(f"the hook needs Triton 3.9 or later, and this is {triton.__version__}")
    binary = find_binary()
    # The file's time tells apart two builds of one version.
    key = f"{run(binary, '--version').strip()} {binary.stat().st_mtime_ns} {mode} {json.dumps(list(options))}"
    uninstall()
    hook = _Hook(binary, mode, tuple(options), key, knobs.runtime.add_stages_inspection_hook)
    knobs.runtime.add_stages_inspection_hook = hook


def uninstall() -> None:
    """Undo `install`. A hook that was there before it is put back."""
    hook = knobs.runtime.add_stages_inspection_hook
    if isinstance(hook, _Hook):
        knobs.runtime.add_stages_inspection_hook = hook.earlier


@dataclass(frozen=True)
class _Hook:
    binary: Path
    mode: Mode
    options: tuple[str, ...]
    key: str
    earlier: Callable[..., Any] | None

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
            stages["llir"] = compilation.refine
            return None
        stages["llir"] = compilation.llvm
        # NVIDIA's assembler is closed, so the last stage stays Triton's there.
        for stage in stages.keys() & {"amdgcn", "ptx", "hsaco"}:
            stages[stage] = compilation.finished(stage)
        return None


@dataclass
class _Compilation:
    """One kernel on its way through the stages."""

    hook: _Hook
    target: str
    triton_stages: dict[str, Stage]
    # What Dotile made for each later stage. Empty after a fallback.
    results: dict[str, str | bytes] = field(default_factory=dict)

    def refine(self, module: Any, metadata: Metadata) -> Any:
        with tempfile.TemporaryDirectory(prefix="dotile-") as folder:
            try:
                refined = self._compile(self._write(module, folder), "ttgir")
                handed_back = ir.parse_mlir_module(str(refined), module.context)
                handed_back.context = module.context
                attempt = dict(metadata)
                llvm_ir = self.triton_stages["llir"](handed_back, attempt)
            except CommandError as why:
                return self._fall_back(module, metadata, str(why))
            except RuntimeError as why:
                return self._fall_back(module, metadata, f"Triton rejected the refined kernel: {why}")
        metadata.update(attempt, dotile="refine")
        return llvm_ir

    def llvm(self, module: Any, metadata: Metadata) -> Any:
        for option in filter(metadata.get, TRITON_ONLY_OPTIONS):
            return self._fall_back(module, metadata, f"Dotile does not implement the option `{option}`")
        amd = "hsaco" in self.triton_stages
        with tempfile.TemporaryDirectory(prefix="dotile-") as folder:
            source, facts = self._write(module, folder), Path(folder, "metadata.json")
            try:
                llvm_ir = self._compile(source, "llvm", "--metadata", facts).read_text(encoding="utf-8")
                results: dict[str, str | bytes] = {
                    "amdgcn" if amd else "ptx": self._compile(source, "asm").read_text(encoding="utf-8")
                }
                if amd:
                    results["hsaco"] = self._compile(source, "obj").read_bytes()
            except CommandError as why:
                return self._fall_back(module, metadata, str(why))
            kernel = json.loads(facts.read_text(encoding="utf-8"))
        self.results = results
        warps = kernel["threads"] // metadata["warp_size"]
        metadata.update(
            NO_SCRATCH, name=kernel["name"], shared=kernel["shared"], num_warps=warps, dotile="backend"
        )
        return llvm_ir

    def finished(self, stage: str) -> Stage:
        def result(source: Any, metadata: Metadata) -> Any:
            return self.results[stage] if self.results else self.triton_stages[stage](source, metadata)

        return result

    def _write(self, module: Any, folder: str) -> Path:
        source = Path(folder, "kernel.ttgir")
        source.write_text(str(module), encoding="utf-8")
        return source

    def _compile(self, source: Path, emit: str, *flags: object) -> Path:
        out = source.with_name(f"out.{emit}")
        arguments = ("--target", self.target, "--emit", emit, "-o", out, *flags, *self.hook.options)
        run(self.hook.binary, "compile", source, *arguments)
        return out

    def _fall_back(self, module: Any, metadata: Metadata, why: str) -> Any:
        message = f"Dotile left `{module.get_entry_func_name()}` to Triton: {why}"
        warnings.warn(message, FallbackWarning, stacklevel=1)
        metadata["dotile"] = "fallback"
        return self.triton_stages["llir"](module, metadata)
