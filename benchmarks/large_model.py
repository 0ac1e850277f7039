"""Times `inspect` on a 1 GB model, and measures the coordinator's memory while it races one.

Exits with 1 if the first takes a second, or the second grows with the model.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from harness import RUNOFF, output_of, print_heading, print_row

WIDTH = 2048


def stack_of_layers(path: Path, count: int) -> None:
    make = onnx.helper
    ends = [
        [make.make_tensor_value_info(f"x{index}", onnx.TensorProto.FLOAT, [1, WIDTH])]
        for index in (0, count)
    ]
    nodes = [make.make_node("MatMul", [f"x{i}", f"w{i}"], [f"x{i + 1}"]) for i in range(count)]
    identity: Any = np.eye(WIDTH, dtype=np.float32)
    weights = [onnx.numpy_helper.from_array(np.roll(identity, i, 0), f"w{i}") for i in range(count)]
    graph = make.make_graph(nodes, "stack", *ends, weights)
    onnx.save(make.make_model(graph, opset_imports=[make.make_opsetid("", 18)], ir_version=9), path)


def coordinator_peak_mb(model: Path) -> float:
    command = [str(RUNOFF), "bench", str(model), "-ronnxruntime", "--runs", "10"]
    peak_kb = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                if line.startswith("VmHWM"):
                    peak_kb = max(peak_kb, int(line.split()[1]))
            time.sleep(0.002)
    if process.returncode != 0:
        raise SystemExit("the race failed")
    return peak_kb * 1024 / 1e6


def main() -> int:
    peaks_mb = []
    print_heading("Model", "`inspect`", "Coordinator's peak memory in `bench`")
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "stack.onnx")
        for layers in (1, 60):
            stack_of_layers(model, layers)
            start_s = time.perf_counter()
            output_of(RUNOFF, "inspect", model)
            inspect_ms = (time.perf_counter() - start_s) * 1e3
            size_mb = model.stat().st_size / 1e6
            peaks_mb.append(coordinator_peak_mb(model))
            print_row(f"{size_mb:.0f} MB", f"{inspect_ms:.0f} ms", f"{peaks_mb[-1]:.1f} MB")
    return 0 if inspect_ms < 1000 and peaks_mb[1] < 1.2 * peaks_mb[0] else 1


if __name__ == "__main__":
    sys.exit(main())
