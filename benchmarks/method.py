"""Proves the timing method on this machine. Exits with 1 if a target is missed.

.venv/bin/python benchmarks/method.py [self] [slowdown] [bare] [--races 20]
"""

import argparse
import json
import statistics
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from harness import RUNOFF, Result, bench, output_of
from models import model_file

HERE = Path(__file__).resolve().parent
THREADS = 2
# A tie can take the whole budget to prove, and a short race is the harder test of false winners.
SELF_RACE_S = 10
# Short turns, so that both sides of a pair meet the same load.
TURN_CALLS = 30
TURN_S = 0.6


def report(title: str, pairs: list[Result]) -> Counter[str]:
    outcomes = Counter(pair["outcome"] for pair in pairs)
    ratios = sorted(pair["ratio"] for pair in pairs)
    print(
        f"{title}: {', '.join(f'{count} {name}' for name, count in outcomes.most_common())}; "
        f"ratio {statistics.median(ratios):.3f} ({ratios[0]:.3f} to {ratios[-1]:.3f})",
        flush=True,
    )
    return outcomes


def race_against_itself(races: int) -> bool:
    """At most 3 in 20 may be called faster or slower, with half beside a busy process."""
    race = [model_file("resnet18"), "-ronnxruntime,name=a", "-ronnxruntime,name=b"]
    race += ["--time", SELF_RACE_S, "--threads", THREADS, "--json", "-"]
    outcomes: Counter[str] = Counter()
    for title, busy in (("quiet", False), ("beside a busy process", True)):
        pairs = []
        for seed in range(races // 2):
            neighbour = [sys.executable, HERE / "neighbour.py", seed] if busy else []
            result = json.loads(output_of(*neighbour, RUNOFF, "bench", *race, "--seed", seed))
            pairs.append(result["comparisons"][0])
        outcomes += report(f"against itself, {title}", pairs)
    return outcomes["faster"] + outcomes["slower"] <= 0.15 * races


def chain_of_products(path: Path, length: int) -> Path:
    """Multiplies by the identity `length` times, so that only the time depends on the length."""
    width = 512
    make = onnx.helper
    ends = [
        [make.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [128, width])] for name in "xy"
    ]
    names = ["x", *(f"t{index}" for index in range(1, length)), "y"]
    nodes = [make.make_node("MatMul", [names[i], "w"], [names[i + 1]]) for i in range(length)]
    identity = onnx.numpy_helper.from_array(np.eye(width, dtype=np.float32), "w")
    graph = make.make_graph(nodes, "chain", *ends, [identity])
    onnx.save(make.make_model(graph, opset_imports=[make.make_opsetid("", 18)], ir_version=9), path)
    return path


def find_planted_slowdown(races: int) -> bool:
    """A model with 10% more work must be called slower at least 18 times in 20."""
    with tempfile.TemporaryDirectory() as folder:
        plain = chain_of_products(Path(folder, "plain.onnx"), 10)
        slow = chain_of_products(Path(folder, "slow.onnx"), 11)
        race = [f"-ronnxruntime,model={slow}", "-ronnxruntime", "--threads", THREADS]
        pairs = [bench(plain, *race, "--seed", seed)["comparisons"][0] for seed in range(races)]
    return report("10% more work", pairs)["slower"] >= 0.9 * races


def match_bare_loop(races: int) -> bool:
    """The p50 must be within 3% of that of a plain loop over the runtime's Python API."""
    model = model_file("resnet18")
    met = True
    for runtime in ("onnxruntime", "openvino"):
        ratios = []
        for _ in range(2 * races):
            [row] = bench(model, "-r", runtime, "--threads", THREADS, "--runs", TURN_CALLS)[
                "contestants"
            ]
            bare = output_of(sys.executable, HERE / "bare_loop.py", runtime, model, THREADS, TURN_S)
            ratios.append(row["latency_ms"]["p50"] / float(bare))
        ratio = statistics.median(ratios)
        spread = f"{min(ratios):.3f} to {max(ratios):.3f}"
        print(f"p50 over a bare loop's, {runtime}: {ratio:.3f} ({spread})", flush=True)
        met = met and abs(ratio - 1) <= 0.03
    return met


PROOFS: dict[str, Callable[[int], bool]] = {
    "self": race_against_itself,
    "slowdown": find_planted_slowdown,
    "bare": match_bare_loop,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("proofs", nargs="*", default=list(PROOFS), help=", ".join(PROOFS))
    parser.add_argument("--races", type=int, default=20)
    options = parser.parse_args()
    missed = [name for name in options.proofs if not PROOFS[name](options.races)]
    print(f"missed: {', '.join(missed)}" if missed else "all targets are met")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
