"""Dump kernels with the installed Triton, a folder each, with their data and right answers."""

import argparse
import multiprocessing
import sys
from fnmatch import fnmatch
from pathlib import Path

import triton

from tools.kernels import peer
from tools.kernels.catalog import Case, cases

LIT_HEADER = """\
// Made by `python -m tools.kernels --lit test/kernels {name}`, with Triton {version}.
// RUN: dotile run %s --launch %S/launch.json
// RUN: dotile run %s --launch %S/launch.json --no-refine
// RUN: dotile compile %s --emit obj -o %t

"""


def write(case: Case, options: argparse.Namespace) -> None:
    kernel = case.save(options.out / case.name).kernel
    if options.lit:
        kernel.write_text(LIT_HEADER.format(name=case.name, version=triton.__version__) + kernel.read_text())
    else:
        peer.record(case, kernel, compiled=options.peer)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.kernels", description=__doc__)
    parser.add_argument("out", type=Path, help="the folder to fill")
    parser.add_argument("patterns", nargs="*", default=["*"], help="only cases that match, as in 'skinny-*'")
    parser.add_argument("--skip", action="append", default=[], metavar="PATTERN", help="cases to leave out")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--lit", action="store_true", help="write lit tests")
    form.add_argument("--peer", action="store_true", help="record Triton's own LLVM IR and code figures too")
    options = parser.parse_intermixed_args()

    def matches(case: Case, patterns: list[str]) -> bool:
        return any(fnmatch(case.name, pattern) for pattern in patterns)

    chosen = [case for case in cases() if matches(case, options.patterns) and not matches(case, options.skip)]
    if not chosen:
        parser.error("no case matches")
    failures = 0
    for case in chosen:
        # A process each, because a failed assertion inside Triton aborts.
        worker = multiprocessing.get_context("fork").Process(target=write, args=(case, options))
        worker.start()
        worker.join()
        failures += worker.exitcode != 0
        print(f"{case.name}: FAILED" if worker.exitcode else case.name, flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
