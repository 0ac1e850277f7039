"""Real GPU builds, with no GPU."""

import sys
from pathlib import Path

import pytest
from contract import race_alone

GPU_BUILD = Path(__file__).resolve().parents[2] / "build/onnxruntime-gpu"
NO_GPU = {"CUDA_VISIBLE_DEVICES": "-1"}


@pytest.mark.heavy
@pytest.mark.parametrize("mode", ["usual", "tensorrt"])
def test_the_gpu_build_of_onnxruntime_is_unavailable_with_the_reason(runoff, subject, mode):
    spec = f"onnxruntime,device=cuda,mode={mode},env={GPU_BUILD}"
    row = race_alone(runoff, subject.onnx, spec, env=NO_GPU)["row"]
    assert (row["status"], row["latency_ms"]) == ("unavailable", None)
    assert "NVIDIA driver" in row["reason"]
    assert row["location"].startswith(str(GPU_BUILD))


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        (f"onnxruntime,device=cuda,env={sys.prefix}", "onnxruntime-gpu"),
        ("onnxruntime,device=dml", "onnxruntime-directml"),
        ("openvino,device=gpu:9", "finds no GPU.9"),
        ("openvino,device=npu:9", "finds no NPU.9"),
        ("openvino,device=cuda", "runs on cpu, gpu and npu"),
        ("onnxruntime,device=cuda:x", "cannot be used"),
        ("mlnet,device=cuda", "NVIDIA driver"),
        ("litert", "needs a .tflite file"),
    ],
)
def test_what_cannot_run_says_why(runoff, subject, spec, words):
    row = race_alone(runoff, subject.onnx, spec, env=NO_GPU)["row"]
    assert row["status"] == "unavailable"
    assert words in row["reason"]
