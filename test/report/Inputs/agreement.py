"""Reads a report with a launch, and checks what it predicts against the simulator and the assembly."""

import json
import sys

report = json.load(sys.stdin)
assert not report["measured"]["mismatches"]
for counted in report["measured"]["accesses"]:
    here = [
        access
        for access in report["accesses"]
        if (access["source"], access["name"]) == (counted["source"], counted["name"])
    ]
    if any(access["route"] in ("LDS scratch", "global atomic") for access in here):
        continue
    alike = [a for a in here if a["route"].startswith(counted["route"]) and a["bytes"] == counted["bytes"]]
    assert alike, f"the report lacks {counted}"
    if counted["lds_cycles"]:
        ways = counted["lds_cycles"] / (counted["lds_cycles"] - counted["conflict_cycles"])
        predicted = [access["conflict_ways"] for access in alike]
        assert min(predicted) <= ways <= max(predicted), f"{predicted} ways predicted for {counted}"
        print(f"{counted['name']}: {counted['route']} of {counted['bytes']} bytes, {ways:g}-way")

in_loop = [dot["count"] for dot in report["dots"] if dot["in_loop"] and dot["matrix_cycles"]]
if len(in_loop) == 1 and report["hot_loop"]:
    (matrix,) = (group["count"] for group in report["hot_loop"]["classes"] if group["class"] == "matrix")
    assert matrix == in_loop[0], f"{in_loop[0]} MFMAs predicted, and {matrix} in the assembly"
    print(f"{matrix} MFMAs")
