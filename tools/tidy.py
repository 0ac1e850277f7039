"""Runs clang-tidy on every C++ file of the project, or on those named.

A file that passed is not checked again until it, a header that it includes or the configuration
changes.
"""

import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
PASSED = BUILD / "tidy" / "passed"
INCLUDE = re.compile(r'^#\s*include "([^"]+)"', re.MULTILINE)
# Clang refuses it.
GCC_TUNING = re.compile(r" \S*-mtune-ctrl=\S+")


def with_headers(file: Path, found: set[Path]) -> set[Path]:
    found.add(file)
    for name in INCLUDE.findall(file.read_text()):
        for folder in (file.parent, ROOT / "src", ROOT / "tests", ROOT / "benchmarks"):
            header = folder / name
            if header.is_file() and header not in found:
                with_headers(header, found)
    return found


def write_database() -> None:
    """Keeps one command for each file. Kernels are compiled once for each instruction set."""
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    for entry in entries:
        entry["command"] = GCC_TUNING.sub("", entry["command"])
    by_file = {entry["file"]: entry for entry in entries}
    PASSED.mkdir(parents=True, exist_ok=True)
    (PASSED.parent / "compile_commands.json").write_text(json.dumps(list(by_file.values())))


def check(file: Path) -> bool:
    digest = hashlib.sha256()
    for part in [ROOT / ".clang-tidy", *sorted(with_headers(file, set()))]:
        digest.update(part.read_bytes())
    stamp = PASSED / digest.hexdigest()
    if stamp.exists():
        return True
    # The commands may be GCC's, whose warning options Clang does not all know.
    command = ["clang-tidy", "--quiet", "-p", str(PASSED.parent), "--extra-arg=-w", str(file)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode == 0:
        stamp.touch()
    else:
        print(done.stdout + done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    write_database()
    files = [Path(name).resolve() for name in sys.argv[1:]] or [
        file for folder in ("src", "tests", "benchmarks") for file in (ROOT / folder).rglob("*.cpp")
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failed = list(pool.map(check, files)).count(False)
    print(f"clang-tidy: {failed} of {len(files)} files have findings")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
