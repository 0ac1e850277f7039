"""How the engine's costs grow: load time with a graph's nodes, and memory with a sequence.

.venv/bin/python benchmarks/scaling.py
"""

import json
import tempfile
from pathlib import Path

import numpy as np
import onnx
from harness import RUNOFF, Result, output_of, print_heading, print_row
from onnx import helper, numpy_helper

WIDTH = 16


def save(
    path: Path, nodes: list[onnx.NodeProto], weights: list[onnx.TensorProto], shape: list[int]
) -> Path:
    given, result = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
        for name in ("x0", nodes[-1].output[0])
    )
    graph = helper.make_graph(nodes, "scaling", [given], [result], weights)
    onnx.save(
        helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 18)]), path
    )
    return path


def attention_block(index: int) -> list[onnx.NodeProto]:
    x, keys, scores, weights = (f"{letter}{index}" for letter in "xksw")
    return [
        helper.make_node("Transpose", [x], [keys], perm=[0, 2, 1]),
        helper.make_node("MatMul", [x, keys], [scores]),
        helper.make_node("Softmax", [scores], [weights]),
        helper.make_node("MatMul", [weights, x], [f"x{index + 1}"]),
    ]


def long_graph(path: Path, count: int) -> Path:
    """Blocks of ten nodes with a weight each, and a skip from the block before."""
    random = np.random.default_rng(0)
    nodes, weights = [], []
    for index in range(0, count // 5, 2):
        matrix = random.normal(0, 0.05, (WIDTH, WIDTH)).astype(np.float32)
        weights.append(numpy_helper.from_array(matrix, f"m{index}"))
        nodes += attention_block(index)
        last = f"x{index + 1}"
        steps = [
            ("MatMul", f"m{index}"),
            ("Relu",),
            ("Neg",),
            ("Add", f"x{index}"),
            ("Add", "x0"),
            ("Tanh",),
        ]
        for step, (op_type, *others) in enumerate(steps, 1):
            name = f"x{index + 2}" if step == len(steps) else f"t{index}_{step}"
            nodes.append(helper.make_node(op_type, [last, *others], [name]))
            last = name
    return save(path, nodes, weights, [1, 4, WIDTH])


def native_alone(model: Path) -> Result:
    """Its parity is not judged, since a peer would take far more time and memory."""
    options = ("-rnative", "--reference=native", "--threads=2", "--runs=3", "--warmup=0")
    result = json.loads(output_of(RUNOFF, "bench", model, *options, "--json", "-"))
    row: Result = result["contestants"][0]
    return row


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        print_heading("Nodes", "Cold start ms", "µs a node")
        for count in (12_500, 25_000, 50_000, 100_000):
            cold_ms = native_alone(long_graph(path, count))["cold_start_ms"]
            print_row(count, f"{cold_ms:.0f}", f"{1e3 * cold_ms / count:.1f}")
        print()
        print_heading("Tokens", "Peak MB", "MB that the scores would take")
        for tokens in (4096, 8192, 16384, 32768):
            row = native_alone(save(path, attention_block(0), [], [1, tokens, 64]))
            print_row(
                tokens,
                f"{row['peak_rss_mb']:.0f}",
                f"{4 * tokens**2 / 1e6:.0f}",
            )


if __name__ == "__main__":
    main()
