"""Compares `dotile layout --format json` with each row of a file of reference bases."""

import json
import subprocess
import sys
from pathlib import Path

rows = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
for row in rows:
    shape = "x".join(map(str, row["shape"]))
    command = ["dotile", "layout", row["layout"], "--shape", shape, "--format", "json"]
    bases = json.loads(subprocess.check_output(command))["bases"]
    if bases != row["bases"]:
        sys.exit(f"{row['layout']} on {shape}: {bases}, not {row['bases']}")
print(f"{len(rows)} layouts agree")
