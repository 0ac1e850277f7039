"""The coordinator's memory does not depend on the model's size."""

import time
from pathlib import Path

import numpy as np
import pytest
from scenes import FLOAT, QUICK, node, save_model

WIDTH = 2048
LAYER_MB = WIDTH * WIDTH * 4 / 1e6


def stack_of_layers(path, count, **options):
    nodes = [node("MatMul", [f"x{i}", f"w{i}"], [f"x{i + 1}"]) for i in range(count)]
    weights = {f"w{i}": np.roll(np.eye(WIDTH, dtype=np.float32), i, 0) for i in range(count)}
    kind = (FLOAT, [1, WIDTH])
    return save_model(path, nodes, {"x0": kind}, {f"x{count}": kind}, weights, **options)


def peak_mb(runoff, *arguments):
    process = runoff.start(*arguments)
    status = Path(f"/proc/{process.pid}/status")
    peak_kb = 0
    while process.poll() is None:
        peaks = [line for line in status.read_text().splitlines() if line.startswith("VmHWM")]
        peak_kb = max([peak_kb, *(int(line.split()[1]) for line in peaks)])
        time.sleep(0.002)
    errors = process.communicate()[1]
    assert process.returncode == 0, errors
    return peak_kb / 1000


@pytest.mark.parametrize("external", [False, True])
def test_a_larger_model_takes_no_more_of_the_coordinators_memory(runoff, tmp_path, external):
    peaks = []
    for layers in (1, 12):
        model = stack_of_layers(tmp_path / f"{layers}.onnx", layers, save_as_external_data=external)
        peaks.append(peak_mb(runoff, "bench", model, "-r", "onnxruntime", *QUICK))
    assert peaks[0] > 1
    assert peaks[1] < peaks[0] + LAYER_MB / 2
