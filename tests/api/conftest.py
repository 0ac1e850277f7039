"""The Python package from the checkout, on the library that was built."""

import importlib
import os
import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
os.environ["RUNOFF_LIBRARY"] = str(ROOT / "build" / "librunoff.so")


@pytest.fixture
def module(runoff, monkeypatch):
    for name in ("RUNOFF_CACHE", "VIRTUAL_ENV"):
        monkeypatch.setenv(name, runoff.variables[name])
    return importlib.import_module("runoff")


@pytest.fixture
def race(runoff, tmp_path):
    """Races a copy of the example model on one contestant, and returns the result's file."""

    def run(spec, *options, model=None):
        model = model or shutil.copy(ROOT / "examples" / "digits.onnx", tmp_path / "net.onnx")
        file = tmp_path / "result.json"
        done = runoff("bench", model, "-r", spec, "--runs", 5, "--json", file, *options)
        assert done.returncode == 0, done.stderr
        return file

    return run


@pytest.fixture
def example():
    """The docs' example in a language."""

    def find(language, page="library"):
        content = (ROOT / "docs" / f"{page}.md").read_text()
        return re.search(rf"```{language}\n(.*?)```", content, re.DOTALL)[1]

    return find
