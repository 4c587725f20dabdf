"""Dump kernels with the installed Triton, a folder each, with their data and right answers."""

import argparse
import multiprocessing
import sys
from fnmatch import fnmatch
from pathlib import Path

from tools.kernels import peer
from tools.kernels.catalog import Case, cases


def write(case: Case, folder: Path, with_peer: bool) -> None:
    peer.record(case, case.save(folder).kernel, with_peer)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.kernels", description=__doc__)
    parser.add_argument("out", type=Path, help="the folder to fill")
    parser.add_argument("patterns", nargs="*", default=["*"], help="only cases that match, as in 'skinny-*'")
    parser.add_argument("--skip", action="append", default=[], metavar="PATTERN", help="cases to leave out")
    parser.add_argument(
        "--peer", action="store_true", help="record Triton's own LLVM IR and code figures too"
    )
    options = parser.parse_args()

    def matches(case: Case, patterns: list[str]) -> bool:
        return any(fnmatch(case.name, pattern) for pattern in patterns)

    chosen = [case for case in cases() if matches(case, options.patterns) and not matches(case, options.skip)]
    if not chosen:
        parser.error("no case matches")
    failures = 0
    for case in chosen:
        # A process each, because a failed assertion inside Triton aborts.
        arguments = (case, options.out / case.name, options.peer)
        worker = multiprocessing.get_context("fork").Process(target=write, args=arguments)
        worker.start()
        worker.join()
        failures += worker.exitcode != 0
        print(f"{case.name}: FAILED" if worker.exitcode else case.name, flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
