"""Results with chosen times, as reports and `compare` read them."""

import itertools
import json

import numpy as np

HOSTILE = ["<script>alert(1)</script>", "=1+1", "a|b", "snake_case", "100%", "模型"]
RUNTIMES = ["torch", "onnxruntime", "openvino", "tensorrt"]


def contestant(name, time_ms, samples=240, runtime=None, **fields):
    times = time_ms * np.exp(0.02 * np.random.default_rng(0).normal(size=(12, 4, samples // 48)))
    percentiles = {f"p{share}": np.percentile(times, share) for share in (50, 95, 99)}
    return {
        "name": name,
        "runtime": runtime or name,
        "version": "1.0",
        "device": "cpu",
        "precision": "fp32",
        "threads": 2,
        "status": "ok",
        "reason": "",
        "latency_ms": percentiles | {"mean": times.mean(), "stddev": times.std(), "count": samples},
        "cold_start_ms": 640,
        "peak_rss_mb": 171,
        "heats": [{"rounds_ms": heat.tolist()} for heat in times],
    } | fields


def comparison(a, b):
    ratio = a["latency_ms"]["p50"] / b["latency_ms"]["p50"]
    outcome = "tie" if abs(ratio - 1) < 0.01 else "faster" if ratio < 1 else "slower"
    interval = {"ratio": ratio, "low": ratio / 1.02, "high": ratio * 1.02, "outcome": outcome}
    return {"a": a["name"], "b": b["name"]} | interval


def result(rows, machine="box", model="net.onnx", shape=(1, 3, 224, 224), sha256="a" * 64):
    """`rows` is a list of contestants, or a dict of times by name."""
    rows = [contestant(*row) for row in rows.items()] if isinstance(rows, dict) else rows
    timed = [row for row in rows if row["latency_ms"]]
    winner = min(timed, key=lambda row: row["latency_ms"]["p50"])["name"]
    inputs = [{"name": "x", "dtype": "float32", "shape": shape}]
    return {
        "schema": 1,
        "command": ["runoff", "bench", model, "--label", machine, "--json", "r.json"],
        "machine": {"label": machine, "cpu": "Some CPU", "os": "Linux", "gpus": []},
        "workload": {"model": model, "sha256": sha256, "inputs": inputs, "synthetic_inputs": True},
        "contestants": rows,
        "comparisons": [comparison(*pair) for pair in itertools.combinations(timed, 2)],
        "verdict": {"winner": winner, "tied": [], "text": f"Use {winner}."},
        "warnings": [],
    }


def save(path, document):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(document))
    return path


def hostile_result(machine=HOSTILE[0]):
    rows = [
        contestant(name, 10 + index, settings={name: name}) for index, name in enumerate(HOSTILE)
    ]
    return result(rows, machine, "=1+1_%|模型<script>.onnx") | {"warnings": HOSTILE}


def fleet(folder):
    """9 devices, 4 runtimes and 3 models, from 1.5 ms to 100 s. OpenVINO loses on three."""
    for device, (model, base_ms) in itertools.product(
        range(9), {"small": 1.5, "middle": 40, "large": 100_000 / 8 / 256}.items()
    ):
        factors = [4, 2, 1.3 if device < 6 else 8, 1]
        times = {n: base_ms * 2**device * f for n, f in zip(RUNTIMES, factors, strict=True)}
        document = result(times, f"device-{device}", model, sha256=model)
        save(folder / f"{model}-{device}.json", document)
    return folder
