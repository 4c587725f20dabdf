"""Runs the `console` blocks of Markdown pages, and compares what they print with what they show.

A line that starts with `$ ` is a command, which a backslash continues. The lines under it are its output,
standard error included, where a line `...` stands for any lines and `...` within a line for any text.
A command must fail if and only if the output shown has `error:`. Each page gets a scratch folder with a
copy of examples/.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]


def commands(page):
    for block in re.findall(r"(?ms)^```console\n(.*?)^```", page.read_text()):
        for entry in re.split(r"(?m)^\$ ", block)[1:]:
            yield re.split(r"(?<!\\)\n", entry, maxsplit=1)


def pattern(shown):
    def line(text):
        return r"(?:.*\n)*?" if text.strip() == "..." else ".*".join(map(re.escape, text.split("..."))) + "\n"

    return "".join(map(line, shown.splitlines()))


def failures(page, folder):
    shutil.copytree(ROOT / "examples", folder / "examples")
    (folder / "target").mkdir()
    (folder / "target/release").symlink_to(Path(shutil.which("dotile")).parent)
    for command, shown in commands(page):
        ran = subprocess.run(
            ["bash", "-c", command], cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        if not re.fullmatch(pattern(shown), ran.stdout) or (ran.returncode != 0) != ("error:" in shown):
            yield f"{page}: $ {command}\nshows:\n{shown}but exits with {ran.returncode} after:\n{ran.stdout}"


found = []
for page in map(Path, sys.argv[1:]):
    with tempfile.TemporaryDirectory() as scratch:
        found += failures(page, Path(scratch))
sys.exit("\n".join(found) or None)
