"""`runoff compare`, on results with chosen times and on real models."""

import numpy as np
import pytest
from results import contestant, result, save
from scenes import DIGITS, FLOAT, QUICK, edited_digits, node, save_model

BASE = {"native": 10, "openvino": 20, "onnxruntime": 21}
NEW_MODEL = {"sha256": "b" * 64}


def compare(runoff, old, new, *more, status):
    files = save(runoff.folder / "old.json", old), save(runoff.folder / "new.json", new)
    [pair] = runoff.result("compare", *files, *more, status=status)["pairs"]
    return pair | {(check["name"], check["aspect"]): check for check in pair["checks"]}


def rows(drift=1.0, **changed):
    times = {name: changed.get(name, {}).pop("slower", 1) * drift * ms for name, ms in BASE.items()}
    return [contestant(name, ms, **changed.get(name, {})) for name, ms in times.items()]


@pytest.mark.parametrize("drift", [0.8, 1.2, 2])
def test_controls_take_out_the_drift(runoff, drift):
    pair = compare(runoff, result(BASE), result(rows(drift)), status=0)
    assert pair["native", "speed"]["ratio"] == pytest.approx(1)
    assert bool(pair["warnings"]) == (drift == 2)
    upgraded = rows(drift, openvino={"slower": 1.15, "version": "2.0"})
    pair = compare(runoff, result(BASE), result(upgraded), status=1)
    speed = pair["openvino", "speed"]
    assert (speed["grade"], speed["controls"]) == ("regression", ["native", "onnxruntime"])
    assert speed["ratio"] == pytest.approx(1.15)
    assert pair["native", "speed"]["controls"] == ["onnxruntime"]
    assert pair["changes"] == [{"what": "openvino version", "old": "1.0", "new": "2.0"}]


def test_a_new_system_leaves_no_control(runoff):
    new = result(rows(3))
    new["machine"]["os"] = "Another system"
    compare(runoff, result(BASE), new, status=1)


def test_a_control_that_gains_blames_nobody(runoff):
    compare(runoff, result(BASE), result(rows(native={"slower": 0.5})), status=0)


@pytest.mark.parametrize(
    ("slower", "more", "grade"),
    [
        (1.05, (), "ok"),
        (1.2, (), "suspect"),
        (1.3, (), "regression"),
        (1.2, ("--margin", 10), "regression"),
    ],
)
def test_a_new_model_has_no_control_and_a_wide_margin(runoff, slower, more, grade):
    new = result(rows(slower), **NEW_MODEL)
    pair = compare(runoff, result(BASE), new, *more, status=int(grade == "regression"))
    assert (pair["native", "speed"]["grade"], pair["native", "speed"]["controls"]) == (grade, [])
    assert f"wide margin of {10 if more else 25}%" in pair["notes"][0]


def test_a_row_that_keeps_the_old_model_is_a_control(runoff):
    pinned = contestant("control", 30, runtime="openvino", model="old.onnx", model_sha256="c" * 64)
    new = result([*rows(1.15), pinned], **NEW_MODEL)
    pair = compare(runoff, result([*rows(), pinned]), new, status=1)
    assert pair["native", "speed"]["controls"] == ["control"]


def test_what_changed_is_listed(runoff):
    new = result(BASE, **NEW_MODEL)
    new["workload"] |= {"exporter": "torchscript"}
    new["machine"] |= {"cpu": "Another CPU", "gpu_driver": "580.1"}
    pair = compare(runoff, result(BASE), new, status=0)
    assert [change["what"] for change in pair["changes"]] == [
        "model",
        "exporter",
        "GPU driver",
        "CPU",
    ]
    assert "hardware differs" in pair["warnings"][0]


def on_gpu(cpu_nodes):
    devices = {"cuda": {"operators": {"Conv": 9}}, "cpu": {"operators": {"TopK": cpu_nodes}}}
    return {"device": "cuda", "placement": {"devices": devices}}


@pytest.mark.parametrize(
    ("aspect", "old", "new"),
    [
        ("parity", {}, {"status": "mismatch", "latency_ms": None}),
        ("parity", {}, {"status": "inconclusive"}),
        ("parity", {}, {"status": "unavailable", "latency_ms": None}),
        ("memory", {}, {"peak_rss_mb": 200}),
        ("placement", on_gpu(1), on_gpu(2)),
        ("accuracy", *({"task_parity": {"accuracy": {"top1": share}}} for share in (0.9, 0.8))),
    ],
)
def test_more_than_speed_can_regress(runoff, aspect, old, new):
    pair = compare(runoff, result(rows(native=old)), result(rows(native=new)), status=1)
    failed = [(c["name"], c["aspect"]) for c in pair["checks"] if c["grade"] == "regression"]
    assert failed == [("native", aspect)]


@pytest.mark.parametrize("new", [result(BASE, shape=(8, 3)), result(BASE) | {"partial": True}])
def test_what_cannot_be_judged_does_not_pass(runoff, new):
    pair = compare(runoff, result(BASE), new, status=1)
    assert pair["checks"][-1]["grade"] == "cannot judge"


def test_folders_are_matched_by_model_and_machine(runoff):
    for name, slower in (("old", 1), ("new", 2)):
        for machine, model in (("a", "x"), ("b", "x"), ("a", "y")):
            time_ms = 10 * (slower if machine == "b" else 1)
            file = runoff.folder / name / f"{machine}{model}.json"
            save(file, result({"native": time_ms}, machine, model))
    done = runoff("compare", "old", "new", "-o", "gate.md")
    assert done.returncode == 1
    verdict = "**Regression in the speed of native for x at 1x3x224x224 on b (+100%).**"
    assert verdict in (runoff.folder / "gate.md").read_text()
    assert runoff("compare", "old", "new", "--json", "old/ax.json").returncode == 2
    assert runoff("compare", "old", "new", "--json", "new/gate.json").returncode == 1
    (runoff.folder / "new" / "bx.json").unlink()
    assert "Cannot judge" in runoff.result("compare", "old", "new", status=1)["text"]


def products(path, count):
    names = ["x", *(f"t{index}" for index in range(1, count)), "y"]
    nodes = [node("MatMul", [names[index], "w"], [names[index + 1]]) for index in range(count)]
    ends = ({name: (FLOAT, [64, 256])} for name in "xy")
    return save_model(path, nodes, *ends, {"w": np.eye(256, dtype=np.float32)})


def test_two_models_race_on_each_runtime(runoff, tmp_path):
    small, large = products(tmp_path / "small.onnx", 1), products(tmp_path / "large.onnx", 40)
    race = ("-rnative", "-ronnxruntime", "--runs", 120, "--threads", 1)
    for old, new, status, grade in ((small, large, 1, "regression"), (large, small, 0, "better")):
        [pair] = runoff.result("compare", old, new, *race, status=status)["pairs"]
        assert [c["grade"] for c in pair["checks"] if c["aspect"] == "speed"] == [grade] * 2
        assert pair["checks"][-1]["new"] == "the same"


def test_a_budget_too_short_for_an_interval_still_finds_a_large_loss(runoff, tmp_path):
    models = products(tmp_path / "small.onnx", 1), products(tmp_path / "large.onnx", 40)
    found = runoff.result("compare", *models, "-ronnxruntime", "--time", 0.01, status=1)
    assert "Regression in the speed" in found["text"]


def test_other_outputs_fail_only_on_request(runoff, tmp_path):
    retrained = edited_digits(tmp_path / "new.onnx", lambda weights: weights["Gemm"].fill(1))
    race = ("compare", DIGITS, retrained, "-ronnxruntime", *QUICK, "--margin", 1000)
    assert "Look again at the outputs" in runoff.result(*race)["text"]
    assert "Regression in the outputs" in runoff.result(*race, "--same-outputs", status=1)["text"]


def test_a_result_goes_with_a_result_and_no_race_option(runoff):
    file = save(runoff.folder / "r.json", result(BASE))
    for arguments, words in (((DIGITS,), "two of a kind"), ((file, "--time", 3), "--time")):
        done = runoff("compare", file, *arguments)
        assert done.returncode == 2
        assert words in done.stderr
