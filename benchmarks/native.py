"""Races `native` against ONNX Runtime and OpenVINO, and prints its time over the faster one's.

.venv/bin/python benchmarks/native.py [MODEL...] [--threads 1 2] [--time 30]
"""

import argparse
from operator import itemgetter

from harness import Result, bench, print_heading, print_row
from models import MODELS, model_file, shape_options

PEERS = ("onnxruntime", "openvino")


def summary(result: Result) -> list[str]:
    native, *peers = result["contestants"]
    ours = [pair for pair in result["comparisons"] if pair["a"] == "native"]
    pair = max(ours, key=itemgetter("ratio"))
    interval = f" ({pair['low']:.2f} to {pair['high']:.2f})" if pair["low"] else ""
    p50s = [row["latency_ms"]["p50"] for row in (native, *peers)]
    cells = [f"{float(f'{p50:.3g}'):g}" for p50 in p50s]
    cells.append(f"**{pair['ratio']:.2f}**{interval}")
    for cost in ("cold_start_ms", "peak_rss_mb"):
        cells.append(f"{native[cost] / min(peer[cost] for peer in peers):.2f}")
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(MODELS))
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--time", type=float, default=30, help="seconds for each race")
    parser.add_argument("--native", default="native", help="its -r value, to pass opt.KEY")
    options = parser.parse_args()
    files = [model_file(name) for name in options.models]
    rivals = [f"-r{spec}" for spec in (f"{options.native},name=native", *PEERS)]
    times = [f"{name} ms" for name in ("native", *PEERS)]
    print_heading("Model", "Threads", *times, "Time ratio", "Cold start ratio", "Memory ratio")
    for name, file in zip(options.models, files, strict=True):
        for threads in options.threads:
            settings = [*shape_options(name), "--threads", threads, "--time", options.time]
            result = bench(file, *rivals, *settings)
            print_row(name, threads, *summary(result))


if __name__ == "__main__":
    main()
