"""Runs clang-tidy on every C++ file of the project, on those named, or with --new on the new code.

A file that passed is not checked again until it, a header that it includes or the configuration
changes. Files that are compiled in one batch are checked as one text, which is several times
quicker, and then one by one only if that finds something.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
PASSED = BUILD / "tidy" / "passed"
# The last release in which CI checked every file. Move it only to a commit that has passed CI.
CHECKED_COMMIT = "8c422e9"
INCLUDE = re.compile(r'^#\s*include (?:"|<(?=runoff/))([^">]+)', re.MULTILINE)
# Clang refuses it.
GCC_TUNING = re.compile(r" \S*-mtune-ctrl=\S+")
MINGW = Path("/usr/lib/gcc/x86_64-w64-mingw32")
# Those files borrow the command of a neighbour, and this machine's libraries come last.
WINDOWS = [
    f"--extra-arg={word}"
    for include in MINGW.glob("*-posix/include/c++")
    for word in (
        *("--target=x86_64-w64-mingw32", "-D_WIN32_WINNT=0x0A00", "-DWIN32_LEAN_AND_MEAN"),
        *(f"-isystem{include}", f"-isystem{include}/x86_64-w64-mingw32", "-idirafter/usr/include"),
    )
]


def with_headers(file: Path, found: set[Path]) -> set[Path]:
    found.add(file)
    for name in INCLUDE.findall(file.read_text()):
        for folder in (
            file.parent,
            ROOT / "src",
            ROOT / "tests",
            ROOT / "benchmarks",
            ROOT / "include",
        ):
            header = folder / name
            if header.is_file() and header not in found:
                with_headers(header, found)
    return found


def batch_of(file: Path) -> list[Path]:
    """The files that a compiler's input stands for."""
    is_batch = file.parent.name == "Unity"
    return [Path(name) for name in INCLUDE.findall(file.read_text())] if is_batch else [file]


def text_of(batch: list[Path]) -> Path:
    """Where the batch is written out. Some checks pass over a file that is only included."""
    return PASSED.parent / (hashlib.sha256(bytes(batch[0])).hexdigest()[:16] + ".cpp")


def write_database() -> list[list[Path]]:
    """Keeps one command for each file, and returns the batches."""
    commands = {}
    batches = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        batch = batch_of(Path(entry["file"]))
        # Kernels are compiled once for each instruction set.
        batches[batch[0]] = batch
        for file in map(str, [*batch, text_of(batch)] if len(batch) > 1 else batch):
            command = GCC_TUNING.sub("", entry["command"]).removesuffix(entry["file"])
            commands[file] = {**entry, "file": file, "command": command + shlex.quote(file)}
    PASSED.mkdir(parents=True, exist_ok=True)
    (PASSED.parent / "compile_commands.json").write_text(json.dumps(list(commands.values())))
    return list(batches.values())


def stamp_of(file: Path) -> Path:
    digest = hashlib.sha256()
    for part in [ROOT / ".clang-tidy", *sorted(with_headers(file, set()))]:
        digest.update(part.read_bytes())
    return PASSED / digest.hexdigest()


def findings_in(file: Path) -> str | None:
    # The commands may be GCC's, whose warning options Clang does not all know.
    command = ["clang-tidy", "--quiet", "-p", str(PASSED.parent), "--extra-arg=-w"]
    command += WINDOWS if "windows" in file.parts else []
    command += [f"--config-file={ROOT / '.clang-tidy'}", str(file)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return None if done.returncode == 0 else done.stdout + done.stderr


def check(batch: list[Path], wanted: set[Path]) -> int:
    """Returns how many files have findings."""
    stamps = {file: stamp_of(file) for file in batch if file in wanted}
    due = [file for file, stamp in stamps.items() if not stamp.exists()]
    passed_together = False
    if len(due) > 1:
        text_of(batch).write_text("\n".join(file.read_text() for file in due))
        passed_together = findings_in(text_of(batch)) is None
    failed = 0
    for file in due:
        findings = None if passed_together else findings_in(file)
        if findings is not None:
            print(findings, flush=True)
            failed += 1
        else:
            stamps[file].touch()
    return failed


def new_among(files: set[Path]) -> set[Path]:
    """Those that changed, and for each header that did, one that includes it."""
    names = []
    for command in (
        ["diff", "--name-only", CHECKED_COMMIT],
        ["ls-files", "-o", "--exclude-standard"],
    ):
        done = subprocess.run(
            ["git", *command], cwd=ROOT, capture_output=True, text=True, check=False
        )
        names += done.stdout.splitlines()
        if done.returncode != 0 or ".clang-tidy" in names:
            return files
    unseen = {ROOT / name for name in names}
    chosen = set()
    for file in sorted(files, key=lambda each: (each not in unseen, each)):
        if seen := unseen & with_headers(file, set()):
            chosen.add(file)
            unseen -= seen
    return chosen


def main() -> int:
    batches = write_database()
    files = {
        file for folder in ("src", "tests", "benchmarks") for file in (ROOT / folder).rglob("*.cpp")
    }
    if sys.argv[1:] == ["--new"]:
        files = new_among(files)
    elif sys.argv[1:]:
        files = {Path(name).resolve() for name in sys.argv[1:]}
    # The fuzzers are not part of this build.
    batches += [[file] for file in sorted(files.difference(*batches))]
    batches.sort(key=len, reverse=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failed = sum(pool.map(lambda batch: check(batch, files), batches))
    print(f"clang-tidy: {failed} of {len(files)} files have findings")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
