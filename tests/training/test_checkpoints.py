"""Runs that are repeated, killed or that diverge, and what an earlier release stored."""

import shutil
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from tables import read_rows, save, shop, weights_of

STORED = Path(__file__).parent / "stored"
TRAIN = ("train", "t.csv", "--target=price", "--threads=2")


def test_the_seed_alone_decides_the_model(runoff):
    save(runoff, "t.csv", shop())
    for name, seed in [("a", 1), ("b", 1), ("c", 2)]:
        runoff.result(*TRAIN, "--dropout=0.1", "--epochs=20", "--seed", seed, "-o", f"{name}.onnx")
    a, b, c = ((runoff.folder / f"{name}.onnx").read_bytes() for name in "abc")
    assert a == b != c


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.parametrize(
    "options",
    [["--dropout=0.1", "--epochs=300", "--patience=290"], ["--optimizer=lbfgs", "--epochs=30"]],
)
def test_a_resumed_run_ends_where_an_unbroken_one_does(runoff, options, ending):
    save(runoff, "t.csv", shop(1000))
    whole = runoff.result(*TRAIN, *options, "-o", "whole.onnx")
    checkpoint = runoff.folder / "m.onnx.checkpoint"
    with runoff.start(*TRAIN, *options, "--checkpoint-every=0", "-o", "m.onnx") as process:
        while not checkpoint.exists() or len(np.load(checkpoint)["losses"]) < 3:
            assert process.poll() is None
            time.sleep(0.002)
        process.send_signal(ending)
    assert not (runoff.folder / "m.onnx").exists()
    resumed = runoff.result(*TRAIN, *options, "--resume", "-o", "m.onnx")
    assert any("resuming in epoch" in note for note in resumed["notes"])
    assert resumed["epochs"] == whole["epochs"]
    assert (runoff.folder / "m.onnx").read_bytes() == (runoff.folder / "whole.onnx").read_bytes()
    assert not checkpoint.exists()


def test_a_diverging_run_stops_with_advice_and_goes_on_at_a_lower_rate(runoff):
    save(runoff, "t.csv", shop())
    (runoff.folder / "m.onnx").write_text("the last model")
    options = ("--optimizer=sgd", "--epochs=50", "-o", "m.onnx")
    done = runoff(*TRAIN, *options, "--lr=50")
    assert (done.returncode, "Lower the learning rate" in done.stderr) == (1, True), done.stderr
    assert (runoff.folder / "m.onnx").read_text() == "the last model"
    done = runoff(*TRAIN, *options, "--seed=5", "--resume")
    assert (done.returncode, "leave out --resume" in done.stderr) == (2, True), done.stderr
    assert runoff.result(*TRAIN, *options, "--lr=0.01", "--resume")["metrics"]["r2"] > 0.95


def test_the_files_of_format_1_open(runoff):
    for file in STORED.iterdir():
        shutil.copy(file, runoff.folder)
    assert runoff("run", "model-1.onnx", "-i", "shop.csv", "-o", "out.csv").returncode == 0
    prices = [
        [float(row["prediction"]) for row in read_rows(runoff.folder / name)]
        for name in ("out.csv", "predictions-1.csv")
    ]
    assert prices[0] == pytest.approx(prices[1], rel=1e-5)
    assert (
        f"{runoff.read('record-1.json')['metrics']['r2']:.4f}"
        in runoff("report", "record-1.json").stdout
    )

    options = ("--target=price", "--hidden=4", "--epochs=400", "--checkpoint=checkpoint-1.npz")
    record = runoff.result("train", "shop.csv", *options, "--resume", "-o", "m.onnx")
    assert any("resuming in epoch" in note for note in record["notes"])
    weights = weights_of(runoff.folder / "m.onnx")
    for name, values in weights_of(runoff.folder / "model-1.onnx").items():
        np.testing.assert_allclose(weights[name], values, atol=2e-3)
