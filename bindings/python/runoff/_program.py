"""Finds and runs the `runoff` command that was installed with this package."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from runoff._errors import InputError, UnavailableError
from runoff._library import FILE

BAD_INPUT = 2


def program() -> Path:
    """Where the library looks for it too."""
    prefixes = list(FILE.parents)[1:6]
    for candidate in (FILE.with_name("runoff"), *(each / "bin" / "runoff" for each in prefixes)):
        if candidate.is_file():
            return candidate
    if found := shutil.which("runoff"):
        return Path(found)
    raise UnavailableError("the runoff command is missing; install the package again")


def run(arguments: Sequence[str]) -> subprocess.CompletedProcess[str]:
    """Raises InputError for bad usage. A check that failed is the caller's to read."""
    variables = dict(os.environ)
    # A notebook's kernel often runs in an environment that nobody activated.
    if sys.prefix != sys.base_prefix:
        variables["VIRTUAL_ENV"] = sys.prefix
    pipes = subprocess.PIPE
    command = [str(program()), *arguments]
    with subprocess.Popen(
        command, env=variables, stdout=pipes, stderr=pipes, encoding="utf-8", errors="replace"
    ) as process:
        try:
            output, notes = process.communicate()
        except BaseException:
            # Asked to stop, it removes its workers and its files.
            process.terminate()
            process.communicate()
            raise
    if process.returncode == BAD_INPUT:
        raise InputError(last_error(notes))
    return subprocess.CompletedProcess(command, process.returncode, output, notes)


def last_error(notes: str) -> str:
    return f"\n{notes}".rpartition("\nerror: ")[2].strip()
