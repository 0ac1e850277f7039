"""ONNX's own node tests, and the table of operators in the docs."""

import subprocess
from collections import defaultdict
from pathlib import Path

import onnx

ROOT = Path(__file__).resolve().parents[2]
RUNNER = ROOT / "build" / "tests" / "conformance" / "onnx_conformance"
NODE_TESTS = ROOT / "build" / "onnx-node-tests"


def run(argument):
    done = subprocess.run([RUNNER, argument], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout[-200:] + done.stderr
    return done.stdout


def test_each_node_test_passes_or_is_refused_by_name():
    outcomes = defaultdict(dict)
    for line in run(NODE_TESTS).splitlines():
        name, outcome, why = line.split("\t")
        outcomes[outcome][name] = why
    assert outcomes["wrong"] | outcomes["error"] == {}
    assert sum(map(len, outcomes.values())) == 1765
    assert len(outcomes["pass"]) >= 1684
    assert all("bernoulli" in name for name in outcomes["random"])
    for name, why in outcomes["refused"].items():
        nodes = onnx.load(NODE_TESTS / name / "model.onnx").graph.node
        culprits = {node.op_type for node in nodes} | {"string", "float8e8m0"}
        assert any(culprit in why for culprit in culprits), name


def test_the_table_of_operators_is_the_registry():
    table = run("--operators")
    assert "| Attention | 23 |" in table
    assert (ROOT / "docs" / "operators.md").read_text().endswith(table)
