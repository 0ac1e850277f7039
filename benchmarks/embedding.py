"""What each runtime costs a program: size, memory, and the time to an MLP's first prediction.

.venv/bin/python benchmarks/embedding.py
"""

import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from harness import ROOT, bench, print_heading, print_row
from models import model_file

PROGRAMS = ROOT / "build" / "benchmarks" / "library"
SYSTEM = re.compile(r"lib(c|m|dl|rt|pthread|util|stdc\+\+|gcc_s)\.so|ld-linux")
TORCH = """
import torch
from torch.nn import Linear, Sequential, Tanh
torch.set_num_threads(1)
model = Sequential(Linear(28, 64), Tanh(), Linear(64, 64), Tanh(), Linear(64, 1))
with torch.inference_mode():
    print(model(torch.full((1, 28), 0.5)).item(), flush=True)
open(0).read()
"""


class Cost(NamedTuple):
    time_ms: float
    peak_mb: float
    # Without the C and C++ runtimes.
    code: set[Path]


def start(command: list[object]) -> Cost:
    variables = {**os.environ, "ORT_DISABLE_TELEMETRY": "1"}
    pipe = subprocess.PIPE
    started = time.perf_counter()
    with subprocess.Popen([*map(str, command)], stdin=pipe, stdout=pipe, env=variables) as process:
        assert process.stdout
        float(process.stdout.readline())
        time_ms = (time.perf_counter() - started) * 1e3
        status = Path(f"/proc/{process.pid}/status").read_text()
        maps = Path(f"/proc/{process.pid}/maps").read_text()
    code = {Path(name) for name in re.findall(r" r-xp .*? (/.*)", maps)}
    peak_kb = int(status.split("VmHWM:")[1].split()[0])
    return Cost(
        time_ms, peak_kb * 1024 / 1e6, {file for file in code if not SYSTEM.match(file.name)}
    )


def main() -> None:
    model = model_file("mlp")
    result = bench(model, "-ronnxruntime", "-ropenvino", "--runs=1")
    (given,), (output,) = result["workload"]["inputs"], result["workload"]["outputs"]
    peer = PROGRAMS / "embedded_peer"
    commands: dict[str, list[object]] = {"native": [PROGRAMS / "embedded_engine", model]}
    for row in result["contestants"]:
        signature = [given["name"], given["shape"][1], output]
        commands[row["name"]] = [peer, row["name"], row["location"], model, *signature]
    commands["torch, in Python"] = [sys.executable, "-c", TORCH]
    # In turn, so that all meet the same noise.
    rounds = [{name: start(command) for name, command in commands.items()} for _ in range(11)]
    print_heading("Runtime", "Code MB", "Libraries", "To the first prediction, ms", "Peak MB")
    for name in commands:
        costs = [each[name] for each in rounds]
        code = costs[0].code - {peer.resolve()}
        size_mb = sum(file.stat().st_size for file in code) / 1e6
        time_ms = statistics.median(cost.time_ms for cost in costs)
        libraries = sum(".so" in file.name for file in code)
        print_row(name, f"{size_mb:.2f}", libraries, f"{time_ms:.1f}", f"{costs[0].peak_mb:.1f}")


if __name__ == "__main__":
    main()
