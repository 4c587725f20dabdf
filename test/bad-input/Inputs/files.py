"""Writes, into a folder, inputs that are too large or too odd to keep as files."""

import sys
from pathlib import Path

folder, kernel = Path(sys.argv[1]), Path(sys.argv[2]).read_text()
ones = [1] * 24
BLOCKED = f"sizePerThread = {ones}, threadsPerWarp = {ones}, warpsPerCTA = {ones}, order = {list(range(24))}"

FILES = {
    "windows": ("\ufeff// größe\n" + kernel).replace("\n", "\r\n").rstrip(),
    "utf-16": kernel.encode("utf-16"),
    "latin-1": b"\n\xe9",
    "no-break-space": "module\u00a0{}",
    "cut": kernel[: kernel.index("tt.dot") + 10],
    "long": " " * ((64 << 20) + 1),
    "brackets": "#a = " + "[" * 100_000,
    "hidden": "// " + "[" * 1000 + '\n#a = "\\"' + "[" * 1000 + '"',
    "regions": "module {" * 100_000,
    "chain": "#a0 = []\n" + "".join(f"#a{i + 1} = [#a{i}]\n" for i in range(1000)),
    "doubling": "#a0 = []\n" + "".join(f"#a{i + 1} = [#a{i}, #a{i}]\n" for i in range(60)),
    "repeated": f'#a = "{"x" * 500_000}"\nmodule attributes {{t.a = [{"#a, " * 1000}#a]}} {{}}',
    "number": "#a = " + "9" * 1_000_000,
    "wide": "#a = dense<[1, 2]> : tensor<2xi16000000>",
    "result": "tt.return %x#4000000000 : i32",
    "array": "#a = array<index: 1>",
    "affine": "#a = affine_map<(d0) -> (" + "- " * 100_000 + "d0)>",
    "parts": "// -----\n" * 1000,
    "wordy": f'#a = #ttg.slice<{{dim = "{"x" * 1_000_000}"}}>',
    "slices": "#a = " + "#ttg.slice<{dim = 0, parent = " * 23 + f"#ttg.blocked<{{{BLOCKED}}}>" + "}>" * 23,
}

folder.mkdir(exist_ok=True)
for name, text in FILES.items():
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
