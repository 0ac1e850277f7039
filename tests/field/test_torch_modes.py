"""What the compiled modes report. The contract covers their outputs."""

import numpy as np
import pytest
from contract import race_alone

pytestmark = pytest.mark.heavy

BREAKS = """
import torch

class Net(torch.nn.Module):
    def forward(self, x):
        y = x.sin()
        if y.sum() > 0:
            return y * 2
        return y.cos()

def build():
    return Net(), torch.ones(1, 4)
"""


def test_compiling_counts_in_the_cold_start_beside_the_cached_one(runoff, subject, shared_cache):
    row = race_alone(runoff, subject.torch, "torch,mode=aoti,threads=1", *subject.same_shapes)[
        "row"
    ]
    assert (row["name"], row["settings"]["mode"]) == ("torch-1t-aoti", "aoti")
    assert row["cached_start_ms"] == pytest.approx(sum(row["heats"][0]["cold_start"].values()))
    assert row["cold_start"]["load_ms"] != row["heats"][0]["cold_start"]["load_ms"]
    assert not list(shared_cache.glob("aotinductor_*"))
    done = runoff("run", "alone.json", "--trust", *subject.same_shapes[:2], "-o", "out.npz")
    assert done.returncode == 0, done.stderr
    right = np.load(subject.same_shapes[3])["scores"]
    np.testing.assert_allclose(np.load(runoff.folder / "out.npz")["scores"], right, atol=1e-4)


def test_graph_breaks_and_recompiles_are_reported(runoff, tmp_path):
    (tmp_path / "breaks.py").write_text(BREAKS)
    np.save(tmp_path / "x.npy", np.float32([[-1, -1, -1, -1]]))
    source = f"{tmp_path}/breaks.py:build"
    result = race_alone(runoff, source, "torch,mode=compile,threads=1", "-i", tmp_path / "x.npy")
    counters = result["row"]["heats"][0]["counters"]
    assert min(counters["graph_breaks"], counters["recompiles"]) > 0
    warnings = " ".join(result["warnings"])
    assert "graph break" in warnings
    assert "after loading" in warnings


@pytest.mark.parametrize(
    ("variables", "status", "words"),
    [
        ({"TORCH_COMPILE_DISABLE": 1}, "failed", "would run eagerly"),
        ({"CXX": "no-compiler"}, "unavailable", "C++ compiler"),
    ],
)
def test_eager_never_passes_for_compiled(runoff, subject, variables, status, words):
    spec = "torch,mode=compile"
    row = race_alone(runoff, subject.torch, spec, *subject.same_shapes, env=variables)["row"]
    assert (row["status"], words in row["reason"]) == (status, True)


def test_the_default_output_mentions_the_slow_modes(runoff, subject):
    done = runoff("bench", subject.torch, "--runs=1")
    assert "--all adds torch-script, torch-compile, torch-aoti" in " ".join(done.stdout.split())
