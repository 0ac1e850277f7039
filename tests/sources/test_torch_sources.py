"""PyTorch files and functions, from their name to parity, on the real PyTorch."""

import textwrap

import numpy as np
import onnx
import pytest
import torch
from torch.jit._script import script

PAIR = ["-r", "torch", "-r", "onnxruntime"]


@pytest.fixture(autouse=True)
def shared_bytecode(runoff):
    """Otherwise each test would compile PyTorch into its private cache."""
    runoff.variables["PYTHONDONTWRITEBYTECODE"] = None


def write(runoff, name, code):
    (runoff.folder / name).write_text(textwrap.dedent(code))


def small_net():
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Linear(8, 40), torch.nn.Tanh()).eval()


def assert_gives(runoff, source, module, x, *options):
    """On onnxruntime, against a module that runoff has never seen."""
    np.save(runoff.folder / "x.npy", x.numpy())
    done = runoff("run", source, *options, "-r", "onnxruntime", "-i", "x.npy", "-o", "y.npy")
    assert done.returncode == 0, done.stderr
    np.testing.assert_allclose(np.load(runoff.folder / "y.npy"), module(x).detach(), atol=1e-5)


def test_a_function_is_built_once_and_again_when_a_file_that_it_reads_changes(runoff):
    write(runoff, "sizes.py", "WIDTH = 40")
    write(
        runoff,
        "net.py",
        """
        import torch
        from sizes import WIDTH

        class Net(torch.nn.Linear):
            def forward(self, features, *, mask):
                return {"scores": super().forward(features) * mask, "label": "text"}

        def build():
            print("built", file=open("builds.log", "a"))
            return Net(8, WIDTH), (torch.randn(1, 8),), {"mask": torch.ones(1, 1)}
        """,
    )
    result = runoff.result("check", "net.py:build", "--shape", "batch:3", *PAIR)
    assert result["workload"]["exporter"] == "torch.export"
    assert result["rows"]["onnxruntime"]["status"] == "ok"
    assert any("label" in warning for warning in result["warnings"])

    def exported_shapes():
        file = runoff.result("inspect", "net.py:build", "--shape", "batch:3")["file"]
        graph = onnx.load(file).graph
        return {
            value.name: [size.dim_value for size in value.type.tensor_type.shape.dim]
            for value in [*graph.input, *graph.output]
        }

    assert exported_shapes() == {"features": [3, 8], "mask": [3, 1], "scores": [3, 40]}
    assert (runoff.folder / "builds.log").read_text() == "built\n"
    write(runoff, "sizes.py", "WIDTH = 50")
    assert exported_shapes()["scores"] == [3, 50]
    assert not (runoff.folder / "__pycache__").exists()


def test_an_exported_program_races_and_is_known_by_its_content(runoff):
    module, x = small_net(), torch.randn(2, 8)
    torch.export.save(torch.export.export(module, (x,)), runoff.folder / "net.pt2")
    result = runoff.result("check", "net.pt2", *PAIR)
    assert result["rows"]["onnxruntime"]["status"] == "ok"
    (runoff.folder / "net.pt2").rename(runoff.folder / "moved.pt2")
    assert runoff.result("inspect", "moved.pt2")["file"] == result["workload"]["file"]
    assert_gives(runoff, "moved.pt2", module, x)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_torchscript_races_at_the_shape_and_opset_given(runoff):
    module = small_net()
    script(module).save(str(runoff.folder / "net.pt"))
    options = ["--shape", "2x8", "--opset", "13"]
    result = runoff.result("check", "net.pt", *options, *PAIR)
    assert (result["workload"]["exporter"], result["workload"]["opset"]) == ("torchscript", 13)
    assert_gives(runoff, "net.pt", module, torch.randn(2, 8), *options)


def test_torch_races_alone_if_the_export_fails(runoff):
    write(
        runoff,
        "net.py",
        """
        import torch

        def build():
            class Local(torch.nn.Module):
                def forward(self, x):
                    return torch.linalg.eigvalsh(x + x.T)

            return Local(), torch.randn(8, 8)
        """,
    )
    result = runoff.result("bench", "net.py:build", "--runs", "5", "--warmup", "1")
    assert "eig" in result["workload"]["export_error"]
    assert result["rows"]["torch"]["latency_ms"]["count"] == 5
    assert result["rows"]["onnxruntime"]["status"] == "unavailable"


def test_an_error_in_a_function_is_shown_with_its_line(runoff):
    write(runoff, "net.py", "def build():\n    return {}['depth']")
    done = runoff("check", "net.py:build")
    assert done.returncode == 2
    assert "KeyError: 'depth' at net.py:2" in done.stderr


@pytest.mark.parametrize(
    ("content", "words"),
    [(small_net().state_dict(), "--weights"), (small_net(), "file.py:function")],
    ids=["state dict", "module"],
)
def test_a_checkpoint_is_not_taken_for_a_model(runoff, content, words):
    torch.save(content, runoff.folder / "net.pt")
    done = runoff("check", "net.pt")
    assert done.returncode == 2
    assert words in done.stderr
