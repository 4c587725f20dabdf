"""Checks that the manual names every pass, option, command and flag that `--help` lists."""

import re
import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).resolve().parents[3] / "docs"


def help_of(*command):
    return subprocess.check_output([*command, "--help"], text=True)


def flags(text):
    return re.findall(r"(?m)^ +(?:-\w, )?(--[\w-]+)", text)


faults = []
driver, passes = re.split(r"\nPasses \(.*", help_of("dotile-opt"))
rows = dict(re.findall(r"(?m)^\| `(--[\w-]+)` \|(.*)", (DOCS / "passes.md").read_text()))
for entry in re.split(r"(?m)^ +(?=--[\w-]+\[)", passes)[1:]:
    name = entry.split("[")[0]
    options = re.findall(r"(?m)^ +([\w-]+)=:", entry)
    if name not in rows:
        faults.append(f"passes.md lacks {name}")
    row = rows.pop(name, "")
    faults += [f"passes.md lacks {option} of {name}" for option in options if f"`{option}`" not in row]
faults += [f"passes.md has {name}, which is no pass" for name in rows]

manual = (DOCS / "commands.md").read_text()
names = re.findall(r"(?m)^  (?!help)([a-z-]+) ", help_of("dotile").split("Options:")[0])
for command, text in [("dotile-opt", driver + passes[passes.index("Examples:") :])] + [
    (f"dotile {name}", help_of("dotile", name)) for name in names
]:
    if f"## {command}\n" not in manual:
        faults.append(f"commands.md lacks {command}")
    if "Examples:" not in text:
        faults.append(f"{command} --help has no examples")
    faults += [f"commands.md lacks {flag}" for flag in flags(text) if not re.search(f"`{flag}[ `]", manual)]
print(f"{len(names)} commands")
sys.exit("\n".join(faults) or None)
