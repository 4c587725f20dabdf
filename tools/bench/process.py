"""Time and peak memory of a whole process."""

import json
import subprocess
import sys
from dataclasses import dataclass
from statistics import median

from dotile._command import CommandError

# Linux counts a parent's memory in its child's peak, so a small process does the starting.
STARTER = """
import json, os, sys, time
start = time.perf_counter()
pid = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)])
_, status, usage = os.wait4(pid, 0)
print(json.dumps([time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024]))
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class Cost:
    wall_ms: float
    cpu_ms: float
    peak_mb: float


def cost(*command: object, runs: int = 1) -> Cost:
    """Medians over `runs` runs."""
    samples = []
    for _ in range(runs):
        starter = [sys.executable, "-S", "-c", STARTER, *map(str, command)]
        done = subprocess.run(starter, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise CommandError(done.stderr.strip() or f"{command[0]} failed with no message")
        samples.append(json.loads(done.stdout))
    wall, cpu, peak = map(median, zip(*samples, strict=True))
    return Cost(wall * 1000, cpu * 1000, peak / 1e6)
