"""Transformers as their exporters write them: they pass parity, and are fused."""

import importlib
import subprocess
from collections import Counter
from pathlib import Path

import pytest
import torch
from stand_in import assert_passes_on_the_gpu

PROFILER = Path(__file__).resolve().parents[2] / "build/benchmarks/engine/engine_profile"
SMALL = dict(hidden_size=32, num_hidden_layers=2, num_attention_heads=2, intermediate_size=48)
SWIN = dict(embed_dim=16, depths=[2], num_heads=[2], image_size=64)
TOKENS, IMAGE = torch.randint(5, 90, (2, 11)), torch.randn(1, 3, 64, 64)
MODELS = {
    "bert": (SMALL, TOKENS),
    "gpt2": (dict(SMALL, use_cache=False), TOKENS),
    "llama": (dict(SMALL, num_key_value_heads=1, use_cache=False), TOKENS),
    "vit": (dict(SMALL, image_size=64), IMAGE),
    "swin": (SWIN, IMAGE),
}
# The tracing exporter lacks an operator of the decoders' masks.
EXPORTS = [(name, True) for name in MODELS] + [(name, False) for name in ("bert", "vit", "swin")]


class Hidden(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, values):
        return self.model(values).last_hidden_state


def methods_of(path, *options):
    command = [PROFILER, path, "runs=1", *options]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return Counter(line.split()[-7] for line in lines[3:-3])


@pytest.mark.heavy
@pytest.mark.parametrize(("name", "dynamo"), EXPORTS)
def test_an_export_is_fused_and_passes_parity(runoff, tmp_path, name, dynamo):
    transformers = importlib.import_module("transformers")
    sizes, example = MODELS[name]
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(name, initializer_range=0.2, **sizes)
    # The exporter cannot follow the strides of Swin's fused attention.
    attention = "eager" if name == "swin" else "sdpa"
    model = transformers.AutoModel.from_config(config, attn_implementation=attention)
    path = tmp_path / "model.onnx"
    torch.onnx.export(Hidden(model).eval(), (example,), path, dynamo=dynamo)
    assert runoff.result("check", path, "-r", "native")["rows"]["native"]["status"] == "ok"
    methods = methods_of(path)
    assert (methods["attention"], methods["softmax"], methods["reduce"]) == (2, 0, 0)
    assert_passes_on_the_gpu(runoff, path)


@pytest.mark.heavy
def test_optimums_minilm_is_fused_and_passes_parity(runoff):
    hub = importlib.import_module("huggingface_hub")
    path = hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    shapes = [f"--shape={name}:2x19" for name in ("input_ids", "attention_mask", "token_type_ids")]
    assert runoff.result("check", path, "-r", "native", *shapes)["rows"]["native"]["status"] == "ok"
    methods = methods_of(path, "shape=2x19")
    assert (methods["attention"], methods["normalize"], methods["direct"]) == (6, 13, 36)
