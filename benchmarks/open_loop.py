"""Holds the open loop's percentiles, on the real clock, against those worked out by hand.

.venv/bin/python benchmarks/open_loop.py

A worker takes 10 ms for each of 200 requests that come every 20 ms, but 410 ms for one. Each
request behind the stall waits 10 ms less than the one before, so the latencies are 410, 400, ...
20 ms, and 10 ms for the other 160.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import ROOT, RUNOFF, output_of, print_heading, print_row

BY_HAND_MS = [*range(410, 10, -10), *[10] * 160]
WORKER = """#!{python}
import sys, time
sys.path.insert(0, {examples!r})
from command_worker import *

class Stalling(Worker):
    requests = 0

    def infer(self, request):
        end_s = time.perf_counter()
        self.requests += request.get("timed", False)
        end_s += 0.41 if self.requests == 50 else 0.01
        reply = super().infer(request)
        while time.perf_counter() < end_s:
            pass
        return reply

serve(Stalling())
"""


def write_worker(folder: Path) -> Path:
    path = folder / "stalling.py"
    path.write_text(WORKER.format(python=sys.executable, examples=str(ROOT / "examples")))
    path.chmod(0o755)
    return path


def arguments(worker: Path) -> list[object]:
    load = ("--rate", 50, "--arrivals", "even", "--runs", 200, "--warmup", 0, "--concurrency", 1)
    return ["capacity", ROOT / "examples" / "digits.onnx", "-r", f"command,exec={worker}", *load]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        output = output_of(RUNOFF, *arguments(write_worker(Path(folder))), "--json", "-")
    [point] = json.loads(output)["capacity"]["points"]
    print_heading("Percentile", "By hand ms", "Measured ms")
    for percent in (50, 95, 99):
        measured = point["latency_ms"][f"p{percent}"]
        print_row(f"p{percent}", f"{np.percentile(BY_HAND_MS, percent):.1f}", f"{measured:.1f}")


if __name__ == "__main__":
    main()
