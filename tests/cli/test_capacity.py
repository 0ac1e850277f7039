"""`runoff capacity`, and verdicts under constraints."""

import json
import signal

import numpy as np
import open_loop
import pytest
from scenes import (
    DIGIT_IMAGES,
    DIGITS,
    FLOAT,
    QUICK,
    node,
    processes_of,
    save_model,
    wait_until,
    worker,
)

FEW = ("--runs", 12, "--warmup", 2, "--threads", 2)


def relu(folder, batch):
    ends = {"x": (FLOAT, [batch, 64])}, {"y": (FLOAT, [batch, 64])}
    return save_model(folder / "relu.onnx", [node("Relu", ["x"], ["y"])], *ends)


def setups(result, *keys):
    return [tuple(point[key] for key in keys) for point in result["capacity"]["points"]]


def test_every_split_and_throughput_mode_runs_at_every_batch(runoff, tmp_path):
    rows = ("native", "onnxruntime", "openvino")
    arguments = ("capacity", relu(tmp_path, "n"), *(f"-r{row}" for row in rows), *FEW)
    result = runoff.result(*arguments, "--batch", "1,4", "--concurrency", "1,2", "--shape", "1x64")
    layouts = [(1, 2, False, 1), (1, 2, False, 2), (2, 1, False, 2), (2, 2, True, 2)]
    assert setups(
        result, "batch", "name", "instances", "threads", "throughput_mode", "concurrency"
    ) == [(batch, row, *layout) for batch in (1, 4) for row in rows for layout in layouts]
    assert [parity["status"] for parity in result["capacity"]["parity"]] == ["ok"] * 6
    points = result["capacity"]["points"]
    for point in points:
        [trial] = point["trials"]
        assert point["latency_ms"]["p95"] == pytest.approx(
            np.percentile(trial["latency_ms"], 95), 1e-2
        )
        callers_per_ms = point["concurrency"] / point["latency_ms"]["mean"]
        assert point["throughput"] == pytest.approx(1e3 * point["batch"] * callers_per_ms)
    assert any(point["pareto"] for point in points)
    assert result["verdict"]["setup"]["name"] == result["verdict"]["winner"]


def test_a_fixed_batch_is_said_and_the_rest_is_swept_into_finals(runoff, tmp_path):
    arguments = ("capacity", relu(tmp_path, 3), "-rnative", "-ronnxruntime", "--threads", 2)
    done = runoff(*arguments, "--time", 4, "--json", "result.json", env={"COLUMNS": 80})
    assert done.returncode == 0, done.stderr
    assert "fixed batch of 3, so 1, 4 and 16" in " ".join(done.stdout.split())
    assert max(map(len, done.stdout.splitlines())) <= 100
    result = json.loads((runoff.folder / "result.json").read_text())
    assert set(setups(result, "batch", "concurrency")) == {(3, 1), (3, 2), (3, 4)}
    assert sum(point["in_finals"] for point in result["capacity"]["points"]) == 2
    assert len(result["comparisons"]) == 1


def test_a_row_that_is_wrong_at_one_batch_or_layout_is_not_timed_there(runoff, tmp_path):
    methods = """
        def load(self, request):
            self.alone = request["threads"] == 2
            return super().load(request)
        def call(self, feed):
            return [y + (len(y) > 1 or not self.alone) for y in super().call(feed)]
        """
    rows = ("-r", worker(tmp_path, "odd", methods), "--batch", "1,4", "--concurrency", 2)
    result = runoff.result("capacity", relu(tmp_path, "n"), *rows, *FEW, status=1)
    assert setups(result, "batch", "instances", "status") == [(1, 1, "ok"), (1, 2, "mismatch")]
    assert "Do not use odd at batch 4" in result["verdict"]["text"]


def test_a_batch_that_the_graph_cannot_take_is_left_out(runoff, tmp_path):
    ends = {"x": (FLOAT, ["n", 64])}, {"y": (FLOAT, [1, 64])}
    model = save_model(
        tmp_path / "m.onnx", [node("Reshape", ["x", "s"], ["y"])], *ends, {"s": [1, 64]}
    )
    result = runoff.result("capacity", model, "-rnative", "--batch", "1,2", *FEW)
    assert set(setups(result, "batch")) == {(1,)}
    assert any("Batch 2 is left out" in warning for warning in result["warnings"])


def test_a_stall_counts_for_every_request_that_it_delays(runoff, tmp_path):
    """A busy machine can only add to these; tests/worker/drive_test.cpp has them exactly."""
    arguments = open_loop.arguments(open_loop.write_worker(tmp_path))
    [point] = runoff.result(*arguments, "--request-timeout", "60s")["capacity"]["points"]
    [trial] = point["trials"]
    assert (np.sort(trial["latency_ms"]) >= np.sort(open_loop.BY_HAND_MS)).all()
    assert point["lag_ms"]["count"] <= 160


def test_time_outs_are_misses_and_rule_a_row_out(runoff, tmp_path):
    slow = worker(
        tmp_path, "slow", "def call(s, feed): time.sleep(0.05); return super().call(feed)"
    )
    load = ("--rate", 200, "--request-timeout", "40ms", "--concurrency", 1, *FEW)
    result = runoff.result("capacity", DIGITS, "-r", slow, *load, status=1)
    [point] = result["capacity"]["points"]
    assert (point["misses"], point["latency_ms"]["p50"], point["keeps_up"]) == (12, None, False)
    assert result["verdict"]["winner"] is None
    assert "slow is ruled out: it cannot keep up with 200/s" in result["verdict"]["text"]


def test_the_highest_rate_is_searched_for_and_a_hopeless_row_is_not(runoff, tmp_path):
    slow = worker(
        tmp_path, "slow", "def call(s, feed): time.sleep(0.26); return super().call(feed)"
    )
    rows = ("-r", "native,via=http", "-r", slow, "--batch", 1, "--concurrency", 1, "--warmup", 1)
    result = runoff.result("capacity", DIGITS, *rows, "--require", "p90:250ms", "--time", 4)
    [search] = result["capacity"]["searches"]
    assert search["name"] == "native-http"
    assert search["rate"] in [step["rate"] for step in search["steps"] if step["confirms"]]
    assert "% confidence" in result["verdict"]["text"]
    assert [row["name"] for row in result["verdict"]["ruled_out"]] == ["slow"]


def test_an_interrupted_sweep_is_written_and_leaves_nothing(runoff, tmp_path):
    mark = tmp_path / "mark"
    methods = f"""
        def infer(self, request):
            if request.get("timed"):
                open({str(mark)!r}, "w")
            return super().infer(request)
        """
    load = ("--rate", 0.1, "--concurrency", 2, "--json", "result.json")
    with runoff.start("capacity", DIGITS, "-r", worker(tmp_path, "own", methods), *load) as process:
        wait_until(mark.exists)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
    assert json.loads((runoff.folder / "result.json").read_text())["partial"]
    assert (processes_of(runoff), list(runoff.temporary.iterdir())) == ({}, [])


def test_bench_says_who_was_ruled_out_and_by_what(runoff):
    race = ("bench", DIGITS, "-rnative", "-ropenvino", *QUICK)
    result = runoff.result(
        *race, "--require", "memory:35MB", "--require", "p99:1min", "--prefer", "memory"
    )
    [shortfall] = result["verdict"]["ruled_out"]
    assert (shortfall["name"], shortfall["requirement"]) == ("openvino", "memory:35MB")
    assert shortfall["measured"] == result["rows"]["openvino"]["peak_rss_mb"]
    assert result["verdict"]["winner"] == "native"
    result = runoff.result(*race, "--require", "cold-start:1us", status=1)
    assert (result["verdict"]["winner"], len(result["verdict"]["ruled_out"])) == (None, 2)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("--require", "p99:50"), "with its unit"),
        (("--require", "speed:1"), "throughput:100/s"),
        (("--prefer", "size"), "cold-start"),
        (("--batch", "1,,4"), "such as 1,2,4"),
        (("--concurrency", "0"), "from 1 to"),
        (("--rate", "nan"), "above 0"),
        (("--request-timeout", "5"), "with its unit"),
        (("-r", "remote"), "url="),
        (("-r", "native,via=grpc"), "takes http"),
    ],
)
def test_a_bad_option_names_its_cure(runoff, arguments, words):
    done = runoff("capacity", DIGITS, *arguments)
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr


def test_a_batch_that_the_arrays_do_not_fit_runs_on_generated_inputs(runoff):
    sweep = ("--batch", "1,4", "--concurrency", 1, "-i", DIGIT_IMAGES)
    result = runoff.result("capacity", DIGITS, "-ronnxruntime", *sweep, *FEW)
    assert setups(result, "batch", "status") == [(1, "ok"), (4, "ok")]
    assert any("Batch 4 ran on generated inputs" in line for line in result["warnings"])
