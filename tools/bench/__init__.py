"""Benchmarks, each run beside its peer as `python -m tools.bench.NAME`."""
