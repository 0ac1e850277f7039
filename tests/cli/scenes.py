"""The models and workers that the command-line tests set up."""

import sys
import textwrap
import time
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
DIGITS = EXAMPLES / "digits.onnx"
DIGIT_IMAGES = EXAMPLES / "digits"
FLOAT, INT64 = TensorProto.FLOAT, TensorProto.INT64
QUICK = ("--runs", 30, "--warmup", 2)

node = helper.make_node


def save_model(path, nodes, inputs, outputs, weights=None, opset=18, **options):
    """`inputs` and `outputs` map each name to (type, shape)."""
    graph = helper.make_graph(
        nodes,
        "test",
        [helper.make_tensor_value_info(name, *kind) for name, kind in inputs.items()],
        [helper.make_tensor_value_info(name, *kind) for name, kind in outputs.items()],
        [numpy_helper.from_array(np.asarray(v), name) for name, v in (weights or {}).items()],
    )
    opsets = [helper.make_opsetid("", opset)]
    opsets += [helper.make_opsetid(domain, 1) for domain in {n.domain for n in nodes} - {""}]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=9), path, **options)
    return path


def edited_digits(path, edit):
    """The example model, after `edit` has changed its weights, which it gets by operator."""
    model = onnx.load(DIGITS)
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    names = {n.op_type: n.input[1] for n in model.graph.node if n.op_type in ("Conv", "Gemm")}
    weights = {kind: numpy_helper.to_array(stored[name]).copy() for kind, name in names.items()}
    edit(weights)
    for kind, name in names.items():
        stored[name].CopyFrom(numpy_helper.from_array(weights[kind], name))
    onnx.save(model, path)
    return path


def worker(folder, name, methods):
    """The -r value of the example worker with some methods replaced."""
    path = folder / f"{name}.py"
    lines = [
        f"#!{sys.executable}",
        "import os, signal, subprocess, sys, time",
        "sys.dont_write_bytecode = True",
        f"sys.path.insert(0, {str(EXAMPLES)!r})",
        "from command_worker import *",
        "class Faulty(Worker):",
        textwrap.indent(textwrap.dedent(methods), "    "),
        "serve(Faulty())",
    ]
    path.write_text("\n".join(lines))
    path.chmod(0o755)
    return f"command,exec={path},name={name}"


def held_worker(folder):
    """The -r value of a worker that waits to load, the file it makes, and the one it awaits."""
    started, release = folder / "started", folder / "release"
    methods = f"""
        def load(self, request):
            open({str(started)!r}, "w").close()
            while not os.path.exists({str(release)!r}):
                time.sleep(0.02)
            return super().load(request)
    """
    return worker(folder, "held", methods), started, release


def processes_of(runoff):
    """The state, by id, of every living process that has the fixture's environment."""
    mark = f"TMPDIR={runoff.temporary}\0".encode()
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if mark in (folder / "environ").read_bytes():
                found[int(folder.name)] = (folder / "stat").read_text().rpartition(") ")[2][0]
        except OSError:
            continue
    return found


def wait_until(condition, patience_s=60):
    deadline_s = time.monotonic() + patience_s
    while not condition():
        assert time.monotonic() < deadline_s, "it never happened"
        time.sleep(0.02)
