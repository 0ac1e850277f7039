"""One contract for every contestant that this machine can run.

    .venv/bin/pytest tests/field/test_contract.py -m heavy -rs

A row on a GPU or an NPU, or one that needs NuGet, is skipped with the reason if it is unavailable.
"""

import ctypes

import numpy as np
import pytest
from contract import assert_keeps_the_contract, assert_waits_for_its_device, race_alone, save_graph

pytestmark = pytest.mark.heavy

TORCH = ["torch", *(f"torch,mode={mode}" for mode in ("script", "compile", "aoti"))]
TENSORFLOW = ["tensorflow", "tensorflow,mode=xla"]
NUGET = ["onnxruntime-csharp", "mlnet"]
REQUIRED = ["native", "native,via=dotnet", "onnxruntime", "openvino", "litert", *TORCH, *TENSORFLOW]
ONNX_ON_CUDA = ["native", "onnxruntime", "onnxruntime,mode=tensorrt", "tensorrt", *NUGET]
ROWS = [(spec, "cpu") for spec in REQUIRED + NUGET]
ROWS += [(spec, "cuda") for spec in ONNX_ON_CUDA + TORCH + TENSORFLOW]
ROWS += [("onnxruntime", "dml"), ("openvino", "gpu")]
# No GPU multiplies FP32 matrices faster.
MOST_FLOPS_PER_MS = 500e9


def has_nvidia_gpu():
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


@pytest.fixture
def race(runoff, subject, request):
    def run(spec, device, *arguments, model=None):
        if device == "cuda" and not has_nvidia_gpu() and spec not in ("torch", "tensorflow"):
            pytest.skip("there is no NVIDIA GPU")
        full = f"{spec},device={device},threads=1"
        if "dotnet" in spec:
            request.getfixturevalue("dotnet")
        if spec in (*TENSORFLOW, "litert"):
            file = request.getfixturevalue("forms") / (
                "net.tflite" if spec == "litert" else "saved"
            )
            full += f",model={file},env={request.getfixturevalue('tensorflow_env')}"
        model = model or (subject.torch if spec in TORCH else subject.onnx)
        row = race_alone(runoff, model, full, "--boundary=end-to-end", *arguments)["row"]
        if row["status"] == "unavailable" and (device != "cpu" or spec in NUGET):
            pytest.skip(row["reason"])
        return row

    return run


@pytest.mark.parametrize(("spec", "device"), ROWS)
def test_it_gives_right_outputs_and_tells_what_it_ran_on(race, subject, spec, device):
    assert_keeps_the_contract(race(spec, device, *subject.same_shapes), device)


@pytest.mark.parametrize(
    ("spec", "device"), [row for row in ROWS if row[0] not in (*TORCH, "mlnet")]
)
def test_it_takes_several_shapes(race, subject, spec, device):
    assert_keeps_the_contract(race(spec, device, *subject.mixed_shapes), device)


def test_an_npu_is_right_at_the_precision_that_it_has(race, subject):
    row = race("openvino", "npu", *subject.same_shapes, "--allow-precision=fp16")
    assert (row["status"], row["device"], row["precision"]) == ("ok", "npu", "fp16")


@pytest.mark.skipif(not has_nvidia_gpu(), reason="there is no NVIDIA GPU")
@pytest.mark.parametrize("spec", ONNX_ON_CUDA + TORCH)
def test_its_clock_stops_after_the_gpu(race, tmp_path, spec):
    size = 8192
    nodes = "p = MatMul(x, x) y = ReduceMax (p)"
    graph = f"(float[{size}, {size}] x) => (float[1, 1] y) {{ {nodes} }}"
    model = save_graph(tmp_path / "square.onnx", graph, {})
    if spec in TORCH:
        (tmp_path / "square.py").write_text(
            "import torch\n"
            "class Net(torch.nn.Module):\n"
            "    def forward(self, x): return (x @ x).max()[None, None]\n"
            f"def build(): return Net(), torch.ones({size}, {size})\n"
        )
        model = f"{tmp_path}/square.py:build"
    np.save(tmp_path / "x.npy", np.ones((size, size), np.float32))
    np.save(tmp_path / "y.npy", np.float32([[size]]))
    row = race(
        spec, "cuda", "-i", tmp_path / "x.npy", "--expected", tmp_path / "y.npy", model=model
    )
    assert_waits_for_its_device(row, 2 * size**3 / MOST_FLOPS_PER_MS)
