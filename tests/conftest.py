"""The `runoff` fixture, which runs the built program as a user would."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
# For the tests that import ONNX Runtime themselves.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


class Runoff:
    def __init__(self, folder):
        self.binary = Path(os.environ.get("RUNOFF_BINARY", ROOT / "build" / "runoff")).resolve()
        self.folder = folder
        self.temporary = folder / "temporary"
        self.temporary.mkdir()
        self.variables = {
            "RUNOFF_CACHE": str(folder / "cache"),
            "TMPDIR": str(self.temporary),
            "VIRTUAL_ENV": sys.prefix,
            "PYTHONDONTWRITEBYTECODE": None,
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        }

    def start(self, *arguments, env=None, cwd=None, prefix=(), **options):
        """`env` adds variables; None as a value removes one."""
        variables = {**os.environ, **self.variables, **(env or {})}
        return subprocess.Popen(
            [*prefix, self.binary, *map(str, arguments)],
            env={name: str(value) for name, value in variables.items() if value is not None},
            cwd=cwd or self.folder,
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options},
        )

    def __call__(self, *arguments, timeout=600, **options):
        with self.start(*arguments, **options) as process:
            try:
                stdout, stderr = process.communicate(timeout=timeout)
            except subprocess.TimeoutExpired:
                process.kill()
                raise
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def result(self, *arguments, status=0, **options):
        """The JSON document of a command that must exit with `status`, plus `rows` by name."""
        done = self(*arguments, "--json", "-", **options)
        assert done.returncode == status, done.stderr
        return with_rows(json.loads(done.stdout))

    def read(self, file):
        """The same, of a result that it wrote."""
        return with_rows(json.loads((self.folder / file).read_text()))


def with_rows(document):
    return document | {"rows": {row["name"]: row for row in document.get("contestants", [])}}


@pytest.fixture
def runoff(tmp_path_factory):
    return Runoff(tmp_path_factory.mktemp("runoff"))
