"""A Session's p50 over the race's for the same contestant, measured in alternation.

.venv/bin/python benchmarks/session.py [MODEL...] [--pairs 15]
"""

import argparse
import json
import statistics
import tempfile
from pathlib import Path

from harness import ROOT, bench, output_of, print_heading, print_row
from models import model_file

TIMER = ROOT / "build" / "benchmarks" / "library" / "session_timer"


def measure(model: Path, runtime: str, runs: int, folder: Path) -> tuple[float, float]:
    """The race's p50, and then that of a session on its result."""
    warmup = runs // 4
    result = bench(model, f"-r{runtime}", "--threads=2", "--runs", runs, "--warmup", warmup)
    (folder / "result.json").write_text(json.dumps(result))
    raced: float = result["contestants"][0]["latency_ms"]["p50"]
    return raced, float(output_of(TIMER, folder / "result.json", warmup, runs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["resnet18", "mlp"])
    parser.add_argument("--pairs", type=int, default=15)
    options = parser.parse_args()
    print_heading("Model", "Runtime", "Race ms", "Session ms", "Median ratio", "Quartiles")
    for name in options.models:
        runs = 2000 if name == "mlp" else 20
        for runtime in ("native", "onnxruntime", "openvino"):
            with tempfile.TemporaryDirectory() as folder:
                pairs = [
                    measure(model_file(name), runtime, runs, Path(folder))
                    for _ in range(options.pairs)
                ]
            low, middle, high = statistics.quantiles([ours / raced for raced, ours in pairs])
            medians = (f"{statistics.median(side):.3g}" for side in zip(*pairs, strict=True))
            print_row(name, runtime, *medians, f"**{middle:.3f}**", f"{low:.3f} to {high:.3f}")


if __name__ == "__main__":
    main()
