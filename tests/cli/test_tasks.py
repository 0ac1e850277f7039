"""Predictions, and the parity that rests on them."""

import json

import numpy as np
import pytest
from PIL import Image
from scenes import DIGIT_IMAGES, DIGITS, FLOAT, QUICK, node, save_model, worker

CLASSIFY = ("--task", "classify")


def test_run_prints_and_writes_predictions(runoff, tmp_path):
    (tmp_path / "names.txt").write_text("".join(f"digit \x1b[31m{n}\n" for n in range(10)))
    (steps := tmp_path / "steps.toml").write_text('task = "classify"\nclasses = "names.txt"')
    arguments = ("run", DIGITS, "-i", DIGIT_IMAGES, "--processing", steps, "--top-k", 2)
    done = runoff(*arguments, "-o", tmp_path / "out.json")
    assert done.stdout.count("digit") == 20
    assert "\x1b" not in done.stdout
    predictions = json.loads((tmp_path / "out.json").read_text())["predictions"]
    assert [one["classes"][0]["class"] for one in predictions] == list(range(10))


@pytest.fixture
def scores(tmp_path):
    """A model that passes on 20 rows of 8 scores, and those rows."""
    kind = (FLOAT, [1, 8])
    model = save_model(tmp_path / "m.onnx", [node("Relu", ["x"], ["y"])], {"x": kind}, {"y": kind})
    rows = np.tile(np.arange(1, 9, dtype=np.float32), (20, 1, 1))
    rows[0, 0, 0] = 9
    rows[6, 0, 6] = 7.99
    np.save(tmp_path / "x.npy", rows)
    return model, "-i", tmp_path / "x.npy", *CLASSIFY


def low_precision(folder, name, answer):
    methods = f"""
        def load(self, request):
            return {{**super().load({{**request, "precision": "fp32"}}), "precision": "int8"}}
        def call(self, feed):
            x = feed["x"]
            return [{answer}]
        """
    return ("-r", "onnxruntime", "-r", worker(folder, name, methods) + ",precision=int8")


def test_predictions_decide_for_a_low_precision_and_values_do_not(runoff, tmp_path, scores):
    rows = low_precision(tmp_path, "scaled", "x * 3")
    result = runoff.result("bench", *scores, *rows, *QUICK)
    row = result["rows"]["scaled"]
    assert row["parity"]["error"] > row["parity"]["limit"]
    assert row["status"] == "ok"
    assert row["task_parity"]["agreement"] == {"top1": 1, "top5": 1}
    assert row["task_parity"]["threshold"] == 0.95
    assert any("20 inputs" in warning for warning in result["warnings"])


def test_the_threshold_can_be_set_and_the_worst_input_is_named(runoff, tmp_path, scores):
    rows = low_precision(tmp_path, "rounded", "np.round(x)")
    assert runoff.result("check", *scores, *rows)["rows"]["rounded"]["status"] == "ok"
    strict = ("check", *scores, *rows, "--min-agreement", 0.99)
    row = runoff.result(*strict, status=1)["rows"]["rounded"]
    assert row["status"] == "mismatch"
    assert row["task_parity"]["agreement"]["top1"] == 0.95
    [worst] = row["task_parity"]["worst"]
    assert worst["input"] == "sample 7"
    assert "rounded on sample 7: class 6" in runoff(*strict).stdout


def test_inputs_of_one_class_do_not_let_a_constant_pass(runoff, tmp_path, scores):
    np.save(tmp_path / "x.npy", np.tile(np.arange(8, 0, -1, dtype=np.float32), (20, 1, 1)))
    rows = low_precision(tmp_path, "zero", "x * 0")
    assert (
        "several classes"
        in runoff.result("check", *scores, *rows, status=1)["rows"]["zero"]["reason"]
    )


def test_no_output_replaces_a_rows_model_or_external_weights(runoff, tmp_path, scores):
    kind = (FLOAT, [1, 8])
    model = save_model(
        tmp_path / "outer.onnx",
        [node("Add", ["x", "w"], ["y"])],
        {"x": kind},
        {"y": kind},
        {"w": np.ones(8, np.float32)},
        save_as_external_data=True,
        location="w.data",
        size_threshold=0,
    )
    for command, option in (("check", "--json"), ("profile", "--trace")):
        for victim in (scores[0], tmp_path / "w.data"):
            done = runoff(command, model, "-r", f"native,model={scores[0]}", option, victim)
            assert "would overwrite" in done.stderr


def test_at_full_precision_the_values_still_decide(runoff, tmp_path, scores):
    row = worker(tmp_path, "scaled", "def call(self, feed):\n  return [feed['x'] * 3]")
    found = runoff.result("check", *scores, "-r", row, status=1)["rows"]["scaled"]
    assert found["status"] == "mismatch"
    assert found["task_parity"]["agreement"]["top1"] == 1


def test_a_task_that_the_outputs_do_not_suit_is_bad_input(runoff, scores):
    done = runoff("check", *scores, "--task", "detect")
    assert done.returncode == 2
    assert "choose another --task" in done.stderr


def test_the_result_records_the_steps_as_they_applied(runoff, tmp_path):
    kind = (FLOAT, [1, 1, 8, 12])
    model = save_model(tmp_path / "m.onnx", [node("Neg", ["x"], ["y"])], {"x": kind}, {"y": kind})
    Image.new("RGB", (30, 20), "red").save(picture := tmp_path / "x.png")
    asked = ("--size", 99, "--resize", "shortest")
    steps = runoff.result("check", model, "-i", picture, *asked)["workload"]["processing"]
    assert (steps["size"], steps["resize"], steps["layout"]) == ("8x12", "stretch", "nchw")
