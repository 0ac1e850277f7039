"""When a PyTorch source is built, and when it comes from the cache."""

import json
import os
import signal
import sys
import time
from pathlib import Path

import numpy as np
import onnx
import pytest

SOURCE = "net.py:build"
DAY_S = 24 * 3600
MODEL = """<ir_version: 8, opset_import: ["" : 17]>
g (float[4] x) => (float[4] y) { y = Relu(x) }"""


class Project:
    def __init__(self, runoff):
        self.runoff = runoff
        self.folder = runoff.folder
        self.packages = self.folder / "env" / "lib" / "python3" / "site-packages"
        for package in ["torch", "torch-1.0.dist-info", "helper-1.0.dist-info"]:
            (self.packages / package).mkdir(parents=True)
        (self.packages / "torch" / "__init__.py").touch()
        python = self.folder / "env" / "bin" / "python3"
        python.parent.mkdir()
        code = Path(__file__).with_name("fake_exporter.py").read_text()
        python.write_text(f"#!{sys.executable} -S\n{code}")
        python.chmod(0o755)
        onnx.save(onnx.parser.parse_model(MODEL), self.folder / "exported.onnx")
        runoff.variables["VIRTUAL_ENV"] = self.folder / "env"
        self.script()

    def script(self, **steps):
        (self.folder / "net.py").write_text(json.dumps(steps))

    def inspect(self, *arguments, **options):
        return self.runoff.result("inspect", SOURCE, *arguments, **options)

    def jobs(self):
        return len((self.folder / "jobs.log").read_text().splitlines())

    def builds(self):
        return list(self.folder.glob("cache/builds/*/*"))

    def unfinished(self):
        return list(self.folder.glob("cache/unfinished-builds/*"))

    def upgrade(self, package):
        (self.packages / f"{package}-1.0.dist-info").rename(
            self.packages / f"{package}-2.0.dist-info"
        )

    def start_held(self):
        """A run whose job has written its files, and the gate whose closing lets it finish."""
        os.mkfifo(self.folder / "gate")
        process = self.runoff.start("inspect", SOURCE, "--json", "-")
        gate = (self.folder / "gate").open("w")
        (self.folder / "gate").unlink()
        return process, gate


@pytest.fixture
def project(runoff):
    return Project(runoff)


def make_old(path, age_s):
    os.utime(path, (time.time() - age_s,) * 2)


def test_a_cache_hit_starts_no_python_and_keeps_the_warnings(project):
    first = project.inspect()
    assert project.inspect() == first
    assert first["warnings"] == ["a warning from the build"]
    assert project.jobs() == 1
    assert project.unfinished() == []


def test_the_job_runs_with_telemetry_off(project):
    project.inspect(env={"HF_HUB_DISABLE_TELEMETRY": "0"})
    assert (project.folder / "jobs.log").read_text() == "1\n"


@pytest.mark.parametrize(
    "change",
    [
        lambda project: project.script(edited=True),
        lambda project: project.upgrade("torch"),
        lambda project: project.upgrade("helper"),
        lambda project: (project.folder / "extra.txt").touch(),
        lambda project: project.runoff.variables.update(WIDTH="2"),
        lambda project: (project.builds()[0] / "model.onnx").write_bytes(b""),
        lambda project: (project.builds()[0] / "torch.json").unlink(),
        lambda project: (project.builds()[0] / "build.json").write_text('{"sizes": '),
    ],
    ids=["source", "torch", "package", "file", "variable", "cut", "deleted", "record"],
)
def test_a_change_or_damage_causes_one_new_build(project, change):
    project.inspect()
    change(project)
    assert project.inspect() == project.inspect()
    assert project.jobs() == 2


def test_options_have_builds_of_their_own(project):
    choices = [[], ["--opset", "18"], ["--shape", "batch:4"]]
    for options in choices * 2:
        project.inspect(*options)
    assert project.jobs() == len(choices)


def test_weights_count_by_their_content(project):
    for name, content, jobs in [("a.pth", "1", 1), ("b.pth", "1", 1), ("a.pth", "2", 2)]:
        (project.folder / name).write_text(content)
        project.inspect("--weights", name)
        assert project.jobs() == jobs


def test_the_cache_defaults_to_the_users_cache_folder(project, tmp_path):
    inspection = project.inspect(env={"RUNOFF_CACHE": None, "XDG_CACHE_HOME": tmp_path})
    assert Path(inspection["file"]).is_relative_to(tmp_path / "runoff")


def test_a_failed_download_is_tried_again_after_an_hour(project):
    project.script(provisional=True)
    project.inspect()
    project.inspect()
    assert project.jobs() == 1
    make_old(project.builds()[0] / "build.json", 2 * 3600)
    project.inspect()
    assert project.jobs() == 2


def test_a_stale_build_outlasts_any_race_that_may_use_it(project):
    first = Path(project.inspect()["file"])
    project.inspect(env={"WIDTH": "2"})
    assert first.exists()
    make_old(first.parent, 2 * DAY_S)
    project.inspect(env={"WIDTH": "3"})
    assert not first.exists()
    assert len(project.builds()) == 2


def test_two_runs_at_once_end_with_one_build(project):
    process, gate = project.start_held()
    with gate:
        second = project.inspect()
    assert json.loads(process.communicate()[0])["file"] == second["file"]
    assert (project.jobs(), len(project.builds()), project.unfinished()) == (2, 1, [])


@pytest.mark.parametrize(("ending", "left"), [(signal.SIGINT, 0), (signal.SIGKILL, 1)])
def test_an_interrupted_export_is_never_used(project, ending, left):
    process, gate = project.start_held()
    with gate:
        process.send_signal(ending)
        process.communicate()
    assert (project.builds(), len(project.unfinished())) == ([], left)
    for folder in project.unfinished():
        make_old(folder, 2 * DAY_S)
    project.inspect()
    assert (project.jobs(), project.unfinished()) == (2, [])


def test_an_exporter_that_dies_is_reported_and_tried_again(project, runoff):
    project.script(crash=True)
    for _ in range(2):
        result = runoff.result("check", SOURCE, "-r", "native", status=1)
    assert "SIGKILL" in result["workload"]["export_error"]
    assert "out of luck" in result["workload"]["export_error"]
    assert project.jobs() == 2


@pytest.mark.parametrize(
    ("script", "options", "words"),
    [
        ({"missing": "cv2"}, [], "-m pip install opencv-python"),
        ({"rewrite": True}, [], "changed during the export"),
        ({}, ["--weights", "absent.pth"], "absent.pth"),
    ],
)
def test_a_failed_build_gives_its_cure_and_is_not_kept(project, runoff, script, options, words):
    project.script(**script)
    done = runoff("inspect", SOURCE, *options)
    assert done.returncode == 2
    assert words in " ".join(done.stderr.split())
    assert (project.builds(), project.unfinished()) == ([], [])


def test_a_cache_that_cannot_be_made_names_its_variable(project, runoff):
    done = runoff("inspect", SOURCE, env={"RUNOFF_CACHE": "net.py/cache"})
    assert done.returncode == 2
    assert "RUNOFF_CACHE" in done.stderr


def test_without_pytorch_the_error_has_the_command_that_installs_it(runoff, tmp_path):
    done = runoff("check", "timm:resnet18", "-r", f"torch,env={tmp_path}")
    assert done.returncode == 2
    assert "install torch onnx onnxscript timm" in " ".join(done.stderr.split())


def test_settings_come_from_the_cache_and_a_build_without_them_is_made_again(project):
    project.script(settings={"classes": ["a", "b", "c", "d"]})
    np.save(project.folder / "x.npy", np.array([0, 0, 1, 0], np.float32))

    def best_class():
        arguments = ("run", SOURCE, "-r", "native", "-i", "x.npy", "--task", "classify")
        return project.runoff.result(*arguments)["predictions"][0]["classes"][0]["name"]

    assert (best_class(), best_class(), project.jobs()) == ("c", "c", 1)
    file = project.builds()[0] / "build.json"
    record = json.loads(file.read_text())
    del record["settings"]
    file.write_text(json.dumps(record))
    assert (best_class(), project.jobs()) == ("c", 2)
