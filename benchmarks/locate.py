"""Alters a weight in the middle of ResNet50, and times how long `check` takes to name its node.

Exits with 1 if it names another, or takes more than a minute. Arguments choose among the cases.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from harness import PREFIX, RUNOFF, print_heading, print_row
from models import model_file

LIMIT_S = 60


def scale_tensor(values: Any) -> None:
    values *= 1.05


def negate_element(values: Any) -> None:
    values.flat[np.abs(values).argmax()] *= -1


CASES: dict[str, Callable[[Any], None]] = {"tensor": scale_tensor, "element": negate_element}


def alter_middle(source: Path, target: Path, alter: Callable[[Any], None]) -> str:
    """Returns the name of the node whose weight was altered."""
    model = onnx.load(source)
    convolutions = [node for node in model.graph.node if node.op_type == "Conv"]
    middle = convolutions[len(convolutions) // 2]
    [weight] = [tensor for tensor in model.graph.initializer if tensor.name == middle.input[1]]
    values = onnx.numpy_helper.to_array(weight).copy()
    alter(values)
    weight.CopyFrom(onnx.numpy_helper.from_array(values, weight.name))
    onnx.save(model, target)
    return str(middle.name)


def measure(case: str, folder: Path) -> bool:
    source, altered = model_file("resnet50"), folder / "altered.onnx"
    planted = alter_middle(source, altered, CASES[case])
    command = [*PREFIX, str(RUNOFF), "check", str(source), "--json", "-"]
    command += ["-r", "onnxruntime", "-r", f"onnxruntime,model={altered}"]
    command += ["--reproducers", str(folder)]
    start_s = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    elapsed_s = time.perf_counter() - start_s
    if done.returncode != 1:
        raise SystemExit(f"check exited with {done.returncode}, not 1:\n{done.stderr}")
    result = json.loads(done.stdout)
    [location] = result["locations"]
    named = [node["name"] for node in location["nodes"]]
    confirmed = bool(location["reproducer"] and location["reproducer"]["confirmed"])
    error = result["contestants"][1]["parity"]["error"]
    outcome = (", ".join(named), location["probes"], "yes" if confirmed else "no")
    print_row(case, f"{error:.1e}", planted, *outcome, f"{elapsed_s:.1f} s")
    return named == [planted] and confirmed and elapsed_s < LIMIT_S


def main() -> int:
    cases = sys.argv[1:] or list(CASES)
    if not set(cases) <= set(CASES):
        raise SystemExit(f"the cases are {', '.join(CASES)}")
    print_heading("Altered", "Output error", "Node", "Named", "Probes", "Reproduces", "Time")
    with tempfile.TemporaryDirectory() as folder:
        passed = [measure(case, Path(folder)) for case in cases]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
