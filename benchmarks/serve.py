"""What serving adds to a request, and how many requests a second it answers beside MLServer.

.venv/bin/python benchmarks/serve.py [--time 60]
"""

import argparse
import json
import multiprocessing
import re
import socket
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import numpy as np
from harness import RUNOFF, bench, output_of, print_heading, print_row
from models import model_file
from servers import mlserver, runoff_server

IMAGE = (1, 3, 224, 224)
ANSWER_BYTES = 4000
REQUESTS_IN_TURN = 20


def binary_request(path: str) -> bytes:
    tensor = np.ones(IMAGE, np.float32).tobytes()
    given = {"name": "x", "datatype": "FP32", "shape": IMAGE}
    inputs = [given | {"parameters": {"binary_data_size": len(tensor)}}]
    head = json.dumps({"inputs": inputs, "parameters": {"binary_data_output": True}})
    return (
        f"POST {path}/infer HTTP/1.1\r\nHost: localhost\r\n"
        f"Inference-Header-Content-Length: {len(head)}\r\n"
        f"Content-Length: {len(head) + len(tensor)}\r\n\r\n{head}"
    ).encode() + tensor


def bare_socket(listener: socket.socket, request_bytes: int) -> None:
    """The least that any server could do: read the bytes, be as busy as the model, and answer."""
    connection, _ = listener.accept()
    request = bytearray(request_bytes)
    weights: Any = np.ones(12_000_000, np.float32)
    while connection.recv_into(request, request_bytes, socket.MSG_WAITALL):
        start = time.perf_counter()
        while time.perf_counter() - start < 0.01:
            weights.sum()
        busy_ms = 1e3 * (time.perf_counter() - start)
        connection.sendall(f"model;dur={busy_ms:.4f}".encode() + bytes(ANSWER_BYTES))


def round_trips(connection: socket.socket, request: bytes) -> Callable[[], float]:
    """Each call gives the milliseconds that one request spent outside the model."""
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def one() -> float:
        start = time.perf_counter()
        connection.sendall(request)
        answer = connection.recv(1 << 16)
        elapsed_ms = 1e3 * (time.perf_counter() - start)
        model = re.search(rb"model;dur=([\d.]+)", answer)
        if not model or len(answer) < ANSWER_BYTES:
            raise SystemExit(f"the answer is not whole: {answer[:200]!r}")
        return elapsed_ms - float(model[1])

    return one


def added_time(time_s: float) -> None:
    with (
        runoff_server(model_file("resnet18"), "-r", "native") as (url, _),
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        address = urlsplit(url)
        request = binary_request(address.path)
        multiprocessing.Process(
            target=bare_socket, args=(listener, len(request)), daemon=True
        ).start()
        places = {"runoff": ("127.0.0.1", address.port), "A bare socket": listener.getsockname()}
        calls = {
            name: round_trips(socket.create_connection(place), request)
            for name, place in places.items()
        }
        times: dict[str, list[float]] = {name: [] for name in calls}
        end = time.monotonic() + time_s
        while time.monotonic() < end:
            for name, call in calls.items():
                times[name] += [call() for _ in range(REQUESTS_IN_TURN)]
    print_heading("Server", "Outside the model, p50 ms")
    for name, samples in times.items():
        print_row(name, f"{statistics.median(samples):.2f}")


def beside_the_own_process(time_s: float) -> None:
    print_heading("Runtime", "In process ms", "Served ms", "Serialisation ms", "Transport ms")
    for runtime in ("native", "onnxruntime"):
        rows = ("-r", runtime, "-r", f"{runtime},via=http")
        own, served = bench(model_file("resnet18"), *rows, "--time", time_s)["contestants"]
        times = [row["end_to_end_ms"]["p50"] for row in (own, served)]
        times += [served["stages_ms"][stage] for stage in ("serialisation", "transport")]
        print_row(runtime, *(f"{time_ms:.2f}" for time_ms in times))


def requests_per_second(instances: int, time_s: float) -> None:
    """Both get JSON from the same client, and run the model on one thread of ONNX Runtime."""
    model = model_file("mlp")
    options = ("-r", "onnxruntime", "--threads", 1, "--instances", instances)
    with (
        runoff_server(model, *options) as (ours, _),
        mlserver(model) as inline,
        mlserver(model, workers=2) as pooled,
    ):
        urls = {
            f"runoff --instances {instances}": ours,
            "mlserver": inline,
            "mlserver, 2 workers": pooled,
        }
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


PARTS: dict[str, Callable[[float], None]] = {
    "added": added_time,
    "stages": beside_the_own_process,
    "one-instance": partial(requests_per_second, 1),
    "two-instances": partial(requests_per_second, 2),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--time", type=float, default=60, help="seconds for each race")
    parser.add_argument("--part", dest="parts", action="append", choices=PARTS)
    options = parser.parse_args()
    for part in options.parts or PARTS:
        PARTS[part](options.time)
        print()


if __name__ == "__main__":
    main()
