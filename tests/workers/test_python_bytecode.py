"""Where the Python worker keeps compiled code."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import runoff_worker

PROGRAM = """
from runoff_worker.bytecode import keep_bytecode
keep_bytecode()
import sys
sys.path[:0] = ["site-packages", "project"]
compiled = []
sys.addaudithook(lambda event, facts: event == "compile" and compiled.append(facts[1]))
import installed, own
print(installed.VALUE, any(file.endswith("installed.py") for file in compiled))
"""


@pytest.fixture
def folder(tmp_path):
    for file in [tmp_path / "site-packages" / "installed.py", tmp_path / "project" / "own.py"]:
        file.parent.mkdir()
        file.write_text("VALUE = 1")
    return tmp_path


def run(folder, forbidden):
    """The module's value, and whether it had to be compiled."""
    variables = os.environ | {
        "PYTHONPATH": str(Path(runoff_worker.__file__).parent.parent),
        "PYTHONDONTWRITEBYTECODE": "1" if forbidden else "",
        "RUNOFF_CACHE": str(folder / "cache"),
    }
    command = [sys.executable, "-c", PROGRAM]
    return subprocess.check_output(command, cwd=folder, env=variables, text=True).split()


@pytest.mark.parametrize(("forbidden", "place"), [(True, "cache"), (False, "site-packages")])
def test_installed_code_is_compiled_once_and_the_users_is_not_kept(folder, forbidden, place):
    assert run(folder, forbidden) == ["1", "True"]
    assert run(folder, forbidden) == ["1", "False"]
    assert [file.relative_to(folder).parts[0] for file in folder.rglob("installed*.pyc")] == [place]
    assert list(folder.rglob("own*.pyc")) == []


def test_an_upgrade_is_noticed(folder):
    run(folder, forbidden=True)
    (folder / "site-packages" / "installed.py").write_text("VALUE = 22")
    assert run(folder, forbidden=True) == ["22", "True"]
