"""Whole requests beside the model's own time, figures for each shape, and corpora in chunks."""

import numpy as np
import pytest
from scenes import DIGIT_IMAGES, DIGITS, FLOAT, QUICK, node, save_model, worker

END_TO_END = ("--boundary", "end-to-end")
# More than one chunk holds.
MANY = 4200


def test_both_boundaries_are_timed_and_the_stages_add_up(runoff):
    rows = ("-r", "native", "-r", "onnxruntime", "-r", "openvino")
    result = runoff.result("bench", DIGITS, "-i", DIGIT_IMAGES, *rows, *QUICK, *END_TO_END)
    assert result["method"]["boundary"] == "end-to-end"
    assert len(result["comparisons"]) == len(result["other_comparisons"]) == 3
    for row in result["contestants"]:
        assert row["latency_ms"]["count"] == row["end_to_end_ms"]["count"] == 30
        assert sum(row["stages_ms"].values()) == pytest.approx(row["end_to_end_ms"]["mean"])
        assert min(row["stages_ms"][stage] for stage in ("copy_in", "model", "copy_out")) > 0
        requests = [heat["end_to_end"] for heat in row["heats"]]
        samples = [time for heat in requests for times in heat["rounds_ms"] for time in times]
        assert np.median(samples) == pytest.approx(row["end_to_end_ms"]["p50"])


def test_without_processing_only_the_model_is_timed(runoff):
    result = runoff.result("bench", DIGITS, "-i", DIGIT_IMAGES, "-r", "native", *QUICK)
    assert result["method"]["boundary"] == "model"
    assert result["rows"]["native"]["end_to_end_ms"] is None


def test_a_worker_without_times_is_flagged_and_one_with_false_times_fails(runoff, tmp_path):
    plain = "def infer(self, request):\n  return {'outputs': super().infer(request)['outputs']}"
    false = """
        def infer(self, request):
            reply = super().infer(request)
            reply["times"]["model_ns"] *= 10**9 if request.get("timed") else 1
            return reply
        """
    rows = ("-r", worker(tmp_path, "plain", plain), "-r", worker(tmp_path, "false", false))
    result = runoff.result("bench", DIGITS, *rows, "--runs", 3, *END_TO_END, status=1)
    assert result["rows"]["plain"]["stages_ms"]["copy_in"] == 0
    assert any("plain's worker does not time" in warning for warning in result["warnings"])
    assert "impossible times" in result["rows"]["false"]["reason"]


@pytest.fixture
def negation(tmp_path):
    kind = (FLOAT, [1, "n"])
    return save_model(tmp_path / "neg.onnx", [node("Neg", ["x"], ["y"])], {"x": kind}, {"y": kind})


def test_each_shape_gets_its_own_figures(runoff, tmp_path, negation):
    (folder := tmp_path / "samples").mkdir()
    for index, size in enumerate([7, 3, 7]):
        np.save(folder / f"{index}.npy", np.ones((1, size), np.float32))
    # Each call takes, and is reported as, a millisecond for each element.
    sized = """
        def time_calls(self, first, count):
            turns = range(first, first + count)
            size = sum(self.samples[turn % len(self.samples)]["x"].size for turn in turns)
            time.sleep(size / 1000)
            return size * 10**6
        """
    arguments = ("bench", negation, "-i", folder, "-r", worker(tmp_path, "sized", sized), *QUICK)
    figures = runoff.result(*arguments)["rows"]["sized"]["by_shape"]
    assert [one["shapes"] for one in figures] == [[[1, 3]], [[1, 7]]]
    assert [one["latency_ms"]["max"] for one in figures] == pytest.approx([3, 7])
    assert [one["latency_ms"]["min"] for one in figures] == pytest.approx([3, 7])
    assert [one["latency_ms"]["count"] for one in figures] == [10, 20]


@pytest.fixture
def many(tmp_path):
    np.save(path := tmp_path / "many.npy", np.arange(1, MANY + 1, dtype=np.float32)[:, None, None])
    return path


def test_a_fault_in_the_last_chunk_is_found_and_named(runoff, tmp_path, negation, many):
    late = f"def call(self, feed):\n  return [-feed['x'] * (2 if feed['x'] == {MANY} else 1)]"
    rows = ("-r", "native", "-r", worker(tmp_path, "late", late))
    result = runoff.result("check", negation, "-i", many, *rows, status=1)
    assert result["method"]["parity_samples"] == MANY
    assert result["rows"]["native"]["status"] == "ok"
    assert f"1 of {MANY} values; at [0,0] of sample {MANY}" in result["rows"]["late"]["reason"]


def test_a_reference_that_gives_out_leaves_the_rest_unproven(runoff, tmp_path, negation, many):
    dies = f"def call(self, feed):\n  return [-feed['x']] if feed['x'] < {MANY} else os._exit(3)"
    rows = ("-r", "native", "-r", worker(tmp_path, "dies", dies), "--reference", "dies")
    native = runoff.result("check", negation, "-i", many, *rows, status=1)["rows"]["native"]
    assert native["status"] == "inconclusive"
    assert "failed after 4096 samples" in native["reason"]


def test_a_worker_without_release_is_started_again_for_each_chunk(runoff, tmp_path, negation, many):
    keeps = """
        files = set()
        def infer(self, request):
            self.files.add(request["inputs"][0]["file"])
            assert all(map(os.path.exists, self.files))
            return super().infer(request)
        OPERATIONS.remove("release")
        """
    row = worker(tmp_path, "keeps", keeps)
    assert runoff("run", negation, "-i", many, "-r", row, "-o", tmp_path / "y.npy").returncode == 0
    assert (np.load(tmp_path / "y.npy") == -np.load(many)[:, 0]).all()
    assert (
        runoff.result("check", negation, "-i", many, "-r", row)["rows"]["keeps"]["status"] == "ok"
    )
