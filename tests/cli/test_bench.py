import hashlib
import itertools
import json
import os
import shutil

import numpy as np
import pytest
from scenes import DIGIT_IMAGES, DIGITS, EXAMPLES, FLOAT, QUICK, node, save_model

ONNX_RUNTIMES = ("native", "onnxruntime", "openvino")


def test_the_example_races_on_every_runtime_and_the_result_keeps_its_contract(runoff):
    result = runoff.result("bench", DIGITS, "-i", DIGIT_IMAGES, "--time", 3, "--label", "bench 1")
    assert result["schema"] == 1
    assert result["machine"]["label"] == "bench 1"
    assert result["machine"].keys() >= {"cpu", "os", "gpus", "cpu_features"}
    assert result["workload"]["sha256"] == hashlib.sha256(DIGITS.read_bytes()).hexdigest()
    assert result["workload"]["synthetic_inputs"] is False
    assert result["workload"]["opset"] == 18
    assert result["rows"]["torch"]["status"] == "unavailable"
    for name in ONNX_RUNTIMES:
        row = result["rows"][name]
        assert (row["status"], row["device"], row["precision"]) == ("ok", "cpu", "fp32")
        assert row["version"]
        assert row["cold_start_ms"] == pytest.approx(sum(row["cold_start"].values()))
        assert row["peak_rss_mb"] > 1
        assert row["disk_mb"] > 0.5
    pairs = {frozenset((pair["a"], pair["b"])) for pair in result["comparisons"]}
    assert pairs == set(map(frozenset, itertools.combinations(ONNX_RUNTIMES, 2)))
    assert result["verdict"]["winner"] in ONNX_RUNTIMES
    assert result["verdict"]["winner"] in result["verdict"]["text"]


def test_fixed_counts_give_figures_that_the_stored_samples_reproduce(runoff):
    rivals = ("-r", "native", "-r", "onnxruntime")
    result = runoff.result("bench", DIGITS, *rivals, "--runs", 990, "--warmup", 10)
    log_times = []
    for row in result["contestants"]:
        samples = np.concatenate([part for heat in row["heats"] for part in heat["rounds_ms"]])
        latency = row["latency_ms"]
        assert latency["count"] == len(samples) == 990
        assert {heat["warmup_calls"] for heat in row["heats"]} == {10}
        assert latency["mean"] == pytest.approx(samples.mean())
        assert latency["stddev"] == pytest.approx(samples.std(ddof=1))
        for percent in (50, 95, 99):
            assert latency[f"p{percent}"] == pytest.approx(np.percentile(samples, percent))
        medians = [[np.median(part) for part in heat["rounds_ms"]] for heat in row["heats"]]
        log_times.append([np.log(heat) for heat in medians])
    differences = np.array([np.median(a - b) for a, b in zip(*log_times, strict=True)])
    margin = 2.200985 * differences.std(ddof=1) / np.sqrt(12)
    [pair] = result["comparisons"]
    assert pair["ratio"] == pytest.approx(np.exp(differences.mean()))
    assert pair["high"] == pytest.approx(np.exp(differences.mean() + margin), rel=1e-5)


def test_people_get_a_table_on_stdout_and_the_result_goes_to_its_file(runoff, tmp_path):
    done = runoff("bench", DIGITS, *QUICK, "--json", tmp_path / "r.json")
    assert done.returncode == 0, done.stderr
    verdict = json.loads((tmp_path / "r.json").read_text())["verdict"]["text"]
    assert verdict in " ".join(done.stdout.split())
    # The lines that deploy it stay whole, so that they can be copied.
    assert max(map(len, done.stdout.partition("To deploy it:")[0].splitlines())) <= 100
    assert "\x1b" not in done.stdout + done.stderr
    assert list(runoff.temporary.iterdir()) == []


def test_a_runtime_may_enter_twice_and_any_program_may_race(runoff):
    specs = ["onnxruntime,name=a", "onnxruntime,name=b,threads=1"]
    specs.append(f"command,exec={EXAMPLES / 'command_worker.py'},name=mine")
    result = runoff.result("bench", DIGITS, *QUICK, "--threads", 2, *(f"-r{s}" for s in specs))
    rows = [(row["name"], row["threads"], row["status"]) for row in result["contestants"]]
    assert rows == [("a", 2, "ok"), ("b", 1, "ok"), ("mine", 2, "ok")]
    assert len(result["comparisons"]) == 3


def test_threads_follow_the_affinity_mask(runoff):
    pinned = ("taskset", "-c", str(min(os.sched_getaffinity(0))))
    result = runoff.result("bench", DIGITS, *QUICK, prefix=pinned)
    assert {result["rows"][name]["threads"] for name in ONNX_RUNTIMES} == {1}


def test_a_missing_gpu_is_unavailable_and_never_timed(runoff):
    specs = ("-r", "native", "-r", "onnxruntime,device=cuda,name=gpu")
    result = runoff.result("bench", DIGITS, *QUICK, *specs, status=1)
    assert result["rows"]["gpu"]["status"] == "unavailable"
    assert result["rows"]["gpu"]["latency_ms"] is None
    assert result["verdict"]["winner"] == "native"


def test_an_operator_that_one_runtime_lacks_costs_only_that_row(runoff, tmp_path):
    four_axes = (FLOAT, [1, 1, 2, 2, 2, 2])
    nodes = [node("Conv", ["x", "x"], ["y"], pads=[0] * 4 + [1] * 4)]
    model = save_model(tmp_path / "m.onnx", nodes, {"x": four_axes}, {"y": four_axes})
    result = runoff.result("bench", model, *QUICK)
    assert result["rows"]["native"]["status"] == "failed"
    assert "Conv" in result["rows"]["native"]["reason"]
    assert result["rows"]["onnxruntime"]["latency_ms"]["count"] == 30


def test_with_no_other_runtime_native_races_but_is_not_its_own_judge(runoff, tmp_path):
    runoff.binary = shutil.copy(runoff.binary, tmp_path / "runoff")
    bare = {"VIRTUAL_ENV": None, "CONDA_PREFIX": None, "PATH": tmp_path}
    result = runoff.result("bench", DIGITS, *QUICK, env=bare)
    assert result["rows"]["native"]["status"] == "inconclusive"
    assert "pip install onnxruntime" in result["rows"]["onnxruntime"]["reason"]
    assert result["verdict"]["winner"] == "native"
    assert "unproven" in result["verdict"]["text"]
    runoff.result("check", DIGITS, env=bare, status=1)


def test_every_shape_is_warmed_up_and_its_first_call_reported_apart(runoff, tmp_path):
    kind = (FLOAT, [1, "length"])
    model = save_model(tmp_path / "m.onnx", [node("Relu", ["x"], ["y"])], {"x": kind}, {"y": kind})
    (tmp_path / "in").mkdir()
    for length in (3, 5, 8):
        np.save(tmp_path / "in" / f"{length}.npy", np.ones((1, length), np.float32))
    result = runoff.result("bench", model, "-i", tmp_path / "in", *QUICK)
    assert result["workload"]["fixed_shapes"] is False
    for name in ONNX_RUNTIMES:
        assert len(result["rows"][name]["heats"][0]["other_first_calls_ms"]) == 2


def test_denormal_weights_get_a_warning_and_each_flush_setting_is_recorded(runoff, tmp_path):
    kind = (FLOAT, [1, 64])
    weights = {"w": np.full((64, 64), 1e-40, np.float32) + np.eye(64, dtype=np.float32)}
    nodes = [node("MatMul", ["x", "w"], ["y"])]
    model = save_model(tmp_path / "m.onnx", nodes, {"x": kind}, {"y": kind}, weights)
    result = runoff.result("bench", model, *QUICK)
    assert any("denormal" in warning for warning in result["warnings"])
    assert all(result["rows"][name]["flush_denormals"] is not None for name in ONNX_RUNTIMES)


def test_a_lower_precision_is_labelled_and_wins_only_if_allowed(runoff, tmp_path):
    from onnxruntime.quantization import quantize_dynamic

    kind = (FLOAT, [1, 64])
    weights = {"w": np.random.default_rng(0).normal(size=(64, 64)).astype(np.float32)}
    nodes = [node("MatMul", ["x", "w"], ["y"])]
    model = save_model(tmp_path / "m.onnx", nodes, {"x": kind}, {"y": kind}, weights)
    quantize_dynamic(model, tmp_path / "small.onnx", reduce_range=True)
    race = ("bench", model, *QUICK, "-r", f"onnxruntime,name=q,model={tmp_path / 'small.onnx'}")
    result = runoff.result(*race)
    assert (result["rows"]["q"]["precision"], result["rows"]["q"]["status"]) == ("int8", "ok")
    assert result["verdict"]["winner"] is None
    assert runoff.result(*race, "--allow-precision", "int8")["verdict"]["winner"] == "q"
