"""What serving adds to a request, and how many requests a second it answers beside MLServer.

.venv/bin/python benchmarks/serve.py [--time 60]
"""

import argparse
import json

from harness import RUNOFF, bench, output_of, print_heading, print_row
from models import model_file
from servers import mlserver, runoff_server


def added_time(time_s: float) -> None:
    model = model_file("resnet18")
    print_heading("Runtime", "In process ms", "Served ms", "Serialisation ms", "Transport ms")
    for runtime in ("native", "onnxruntime"):
        with runoff_server(model, "-r", runtime) as (url, _):
            result = bench(model, "-r", runtime, "-r", f"remote,url={url}", "--time", time_s)
        own, served = result["contestants"]
        times = [row["end_to_end_ms"]["p50"] for row in (own, served)]
        times += [served["stages_ms"][stage] for stage in ("serialisation", "transport")]
        print_row(runtime, *(f"{time:.2f}" for time in times))


def requests_per_second(time_s: float) -> None:
    """Both get JSON from the same client, and run the model on one thread of ONNX Runtime."""
    model = model_file("mlp")
    with (
        runoff_server(model, "-r", "onnxruntime", "--threads", 1) as (ours, _),
        mlserver(model) as inline,
        mlserver(model, workers=2) as pooled,
    ):
        urls = {"runoff": ours, "mlserver": inline, "mlserver, 2 workers": pooled}
        rows = [
            f"-rremote,url={url},name={index},opt.encoding=json"
            for index, url in enumerate(urls.values())
        ]
        load = ("--batch", 1, "--concurrency", "1,4,16", "--time", time_s)
        result = json.loads(output_of(RUNOFF, "capacity", model, *rows, *load, "--json", "-"))
    print_heading("Server", "Callers", "Requests/s", "p50 ms", "p99 ms")
    for point in result["capacity"]["points"]:
        latency = point["latency_ms"]
        figures = (f"{point['throughput']:.0f}", f"{latency['p50']:.2f}", f"{latency['p99']:.2f}")
        print_row(list(urls)[int(point["name"])], point["concurrency"], *figures)
    [pair] = result["comparisons"]
    ratio, low, high = (1 / pair[key] for key in ("ratio", "high", "low"))
    print(f"\nBest against best, in paired rounds: {ratio:.1f}x ({low:.1f} to {high:.1f})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--time", type=float, default=60, help="seconds for each race")
    options = parser.parse_args()
    added_time(options.time)
    print()
    requests_per_second(options.time)


if __name__ == "__main__":
    main()
