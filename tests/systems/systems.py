"""The three packages, unpacked, and how each is run here. `./dev test --all` builds them first."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryFile

ROOT = Path(__file__).resolve().parents[2]
DOWNLOADS = ROOT / "build" / "downloads"


def output_of(*command, status=0, **options):
    # A pipe would stay open for as long as a service that Wine starts on the way.
    with TemporaryFile() as out, TemporaryFile() as errors:
        words = [*map(str, command)]
        done = subprocess.run(words, stdout=out, stderr=errors, check=False, timeout=900, **options)
        texts = [
            os.pread(file.fileno(), 1 << 30, 0).decode(errors="replace") for file in (out, errors)
        ]
    assert done.returncode == status, texts[0][-3000:] + texts[1][-3000:]
    return texts[status != 0]


class System:
    def __init__(self, package, folder, starter, variables):
        (archive,) = (ROOT / "dist").glob(f"runoff-*-{package}")
        self.folder = folder / "Prüfung 模型"
        shutil.unpack_archive(archive, self.folder)
        (self.prefix,) = self.folder.iterdir()
        (self.program,) = (self.prefix / "bin").glob("runoff.exe" if "zip" in package else "runoff")
        self.starter = starter
        self.variables = {"PATH": "/usr/bin:/bin", "HOME": str(folder), "LANG": "C.UTF-8"}
        self.variables |= {name: str(value) for name, value in variables.items()}
        shutil.copy(ROOT / "examples" / "digits.onnx", self.folder / "größe 1.onnx")
        shutil.copytree(ROOT / "examples" / "digits", self.folder / "Ziffern ü")

    def run(self, program, *arguments, **options):
        command = (*self.starter, program, *arguments)
        return output_of(*command, cwd=self.folder, env=self.variables, **options)

    def __call__(self, *arguments, **options):
        return self.run(self.program, *arguments, **options)

    def result(self, *arguments):
        document = json.loads(self(*arguments, "--json", "-"))
        return document | {"rows": {row["name"]: row for row in document.get("contestants", [])}}

    def start(self, *arguments):
        return subprocess.Popen(
            [*self.starter, self.program, *map(str, arguments)],
            cwd=self.folder,
            env=self.variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )


def on_drive(path):
    """As Wine knows it."""
    return "Z:" + os.fspath(path).replace("/", "\\")
