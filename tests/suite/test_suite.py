"""`runoff suite` on this machine."""

import json
import shlex
import shutil
import signal
from pathlib import Path

import pytest
from scenes import DIGITS, held_worker, processes_of, wait_until

SHIPPED = Path(__file__).resolve().parents[2] / "suites"
HEAD = 'runtimes = ["native", "tensorrt"]\nruns = 12\nwarmup = 1\n'


def write_suite(folder, text):
    shutil.copy(DIGITS, folder / "net.onnx")
    (folder / "s.toml").write_text(text)
    return folder / "s.toml"


def model(name, *lines):
    return "\n".join(["[[model]]", f"name = '{name}'", "source = 'net.onnx'", *lines, ""])


def saved(runoff):
    return {f.stem: f.read_text() for f in runoff.folder.glob("s-results/*/*.json")}


def test_models_and_shapes_are_raced_saved_and_reported(runoff, tmp_path):
    shapes = model("../a", "shapes = ['batch:1', ['image:2x1x8x8']]")
    suite = write_suite(tmp_path, HEAD + shapes + model("b", "runtimes = 'onnxruntime'"))
    done = runoff("suite", suite, "--label", "here", "-o", "r.md", "--json", "all.json")
    assert done.returncode == 0, done.stderr
    assert sorted(saved(runoff)) == ["a-batch-1", "a-image-2x1x8x8", "b"]
    assert done.stdout.count("absent") == 2
    results = json.loads((runoff.folder / "all.json").read_text())["results"]
    assert [one["workload"]["inputs"][0]["shape"][0] for one in results] == [1, 2, 1]
    assert [one["contestants"][0]["latency_ms"]["count"] for one in results] == [12] * 3
    assert (
        runoff("report", "all.json", "--format=md").stdout == (runoff.folder / "r.md").read_text()
    )
    command = (runoff.folder / "r.md").read_text().splitlines()[-2]
    assert runoff.result(*shlex.split(command)[1:])["verdict"]["winner"] == "onnxruntime"


def test_an_interrupted_suite_goes_on_where_it_stopped(runoff, tmp_path):
    row, started, release = held_worker(tmp_path)
    suite = write_suite(
        tmp_path, HEAD + model("a") + model("b", f"runtimes = '{row}'") + model("c")
    )
    with runoff.start("suite", suite) as process:
        wait_until(started.exists)
        process.send_signal(signal.SIGINT)
        assert "interrupted" in process.communicate(timeout=60)[0]
    first = saved(runoff)
    assert {name: json.loads(text)["partial"] for name, text in first.items()} == dict(
        a=False, b=True
    )
    assert (process.returncode, processes_of(runoff)) == (-signal.SIGINT, {})
    release.touch()
    done = runoff("suite", suite)
    assert done.returncode == 0, done.stderr
    assert "1 of 3 races kept" in done.stderr
    assert saved(runoff)["a"] == first["a"]
    assert not any(json.loads(text)["partial"] for text in saved(runoff).values())


def test_a_changed_race_runs_again_and_its_old_result_is_kept(runoff, tmp_path):
    suite = write_suite(tmp_path, HEAD + model("a"))
    seen = []
    for more in ((), ("--fresh",), ("--time", 0.3), ("--time", 0.3)):
        if len(seen) == 3:
            with open(tmp_path / "net.onnx", "ab") as file:
                file.write(b"\x32\x01x")
        assert runoff("suite", suite, *more).returncode == 0
        seen.append(saved(runoff)["a"])
    assert len(set(seen)) == 4
    assert {f.read_text() for f in runoff.folder.glob("s-results/*/.replaced/*")} == set(seen[:3])
    method = json.loads(seen[2])["method"]
    assert (method["budget_s"], method["runs"], method["warmup"]) == (0.3, None, None)


def test_a_bad_model_does_not_spoil_the_rest(runoff, tmp_path):
    (tmp_path / "bad.onnx").write_text("<html>")
    suite = write_suite(tmp_path, HEAD + "[[model]]\nsource = 'bad.onnx'\n" + model("a"))
    done = runoff("suite", suite)
    assert (done.returncode, [*saved(runoff)]) == (1, ["a"])
    assert "bad.onnx gave no result" in done.stdout


def test_no_old_result_passes_for_a_race_that_failed_or_was_dropped(runoff, tmp_path):
    suite = write_suite(tmp_path, HEAD + model("a") + model("b"))
    assert runoff("suite", suite).returncode == 0
    write_suite(tmp_path, HEAD + model("a"))
    (tmp_path / "net.onnx").write_text("<html>")
    assert (runoff("suite", suite).returncode, saved(runoff)) == (1, {})


def test_long_names_that_begin_alike_stay_apart(runoff, tmp_path):
    suite = write_suite(tmp_path, HEAD + model("m" * 50 + "1") + model("m" * 50 + "2"))
    for label in ("lab a", "lab/a"):
        assert runoff("suite", suite, "--label", label).returncode == 0
    assert len(list(runoff.folder.glob("s-results/*/*.json"))) == 4


@pytest.mark.parametrize("first", [0, 1])
def test_shards_share_the_models_out(runoff, tmp_path, first):
    models = [model(name, "shapes = ['batch:1', 'batch:2']") for name in "abc"]
    suite = write_suite(tmp_path, HEAD + "".join(models))
    for index in (first, first + 1):
        assert runoff("suite", suite, "--shard", f"{index}/2", "--label", index).returncode == 0
    folders = (runoff.folder / "s-results").iterdir()
    assert sorted("".join(sorted(f.name[0] for f in d.iterdir())) for d in folders) == [
        "aacc",
        "bb",
    ]


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("runs = 5\nruntims = ['native']\n" + model("a"), 2, "the nearest is runtimes"),
        (model("a", "", "shape = '1x2'"), 5, "the nearest is shapes"),
        ("[[model]]\npath = 'net.onnx'", 2, "the nearest is source"),
        ("[[models]]\nsource = 'net.onnx'", 1, "the nearest is model"),
        ("\n[model]\nsource = 'net.onnx'", 2, "[[model]]"),
        ("\n\n[[model]]\nname = 'a'", 3, "needs a source"),
        (model("a", "runs = 0"), 4, "whole number"),
        (model("a", "threads = [1]"), 4, "threads takes"),
        (model("a", "runtimes = [", "'native',", "'onxruntime']"), 6, "onnxruntime"),
        (model("a", "shapes = ['1xx']"), 4, "1xx"),
        (model("a", "inputs = 'absent/'"), 4, "absent/"),
        (model("a", "task = 'guess'"), 4, "classify"),
        (model("a", "runs = 3", "time = 3"), 5, "not both"),
        (model("a") + model("A"), 4, "its own name"),
        ("runs = \n", 1, "TOML"),
    ],
)
def test_a_mistake_is_reported_with_its_line(runoff, tmp_path, text, line, words):
    done = runoff("suite", write_suite(tmp_path, text))
    assert (done.returncode, saved(runoff)) == (2, {})
    assert f"s.toml, line {line}: " in done.stderr
    assert words in done.stderr


@pytest.mark.parametrize(
    "option", ["--shard=3/2", "--shard=1", "--host=-oProxyCommand=x", "--host=a b"]
)
def test_bad_options_are_refused(runoff, tmp_path, option):
    done = runoff("suite", write_suite(tmp_path, model("a")), option)
    assert done.returncode == 2
    assert option.split("=")[0] in done.stderr


@pytest.mark.parametrize("name", ["edge-vision", "resnet18-deployment"])
def test_the_shipped_suites_are_valid(runoff, name):
    done = runoff("suite", SHIPPED / f"{name}.toml", "--shard", "9/9")
    assert done.returncode == 0
    assert "no model" in done.stderr
