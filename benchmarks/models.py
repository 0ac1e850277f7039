"""The benchmark models. Each is exported once, into build/models.

As a program, it builds the models named and prints their paths.
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from harness import ROOT, RUNOFF, output_of

FOLDER = ROOT / "build" / "models"
GROUNDING_DINO = f"{ROOT}/suites/edge_models.py:grounding_dino"


def pretrained(name: str) -> Any:
    import timm

    return timm.create_model(name, pretrained=True)


def calibrated(model: Any) -> Any:
    """Gives the batch norms of a seeded model real statistics, so that activations keep a scale."""
    import torch

    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.reset_running_stats()
            module.momentum = None
    with torch.no_grad():
        model.train()(torch.randn(4, 3, 224, 224))
    return model


def seeded(name: str) -> Any:
    import torchvision

    return calibrated(torchvision.models.get_model(name))


def yolov8n() -> Any:
    from ultralytics import YOLO

    model = calibrated(YOLO("yolov8n.yaml").model).eval().fuse(verbose=False)
    model.model[-1].export = True
    model.model[-1].format = "onnx"
    return model


def unet() -> Any:
    from segmentation_models_pytorch import Unet

    return calibrated(Unet("resnext50_32x4d", encoder_weights=None))


def mlp() -> Any:
    from torch.nn import Linear, Sequential, Tanh

    return Sequential(Linear(28, 64), Tanh(), Linear(64, 64), Tanh(), Linear(64, 1))


resnet18 = partial(pretrained, "resnet18.a1_in1k")
resnet50 = partial(pretrained, "resnet50.a1_in1k")
IMAGE = (1, 3, 224, 224)
EIGHT_IMAGES = (8, 3, 224, 224)

MODELS: dict[str, tuple[Callable[[], Any], tuple[int, ...]]] = {
    "resnet18": (resnet18, IMAGE),
    "resnet18-256x260": (resnet18, (1, 3, 256, 260)),
    "resnet50": (resnet50, IMAGE),
    "mobilenet_v2": (partial(seeded, "mobilenet_v2"), IMAGE),
    "yolov8n": (yolov8n, (1, 3, 640, 640)),
    "unet": (unet, (1, 3, 1024, 1024)),
    "mlp": (mlp, (1, 28)),
    "resnet18-batch8": (resnet18, EIGHT_IMAGES),
    "mobilenet_v2-batch8": (partial(seeded, "mobilenet_v2"), EIGHT_IMAGES),
    "mobilenet_v3": (partial(seeded, "mobilenet_v3_large"), IMAGE),
    "efficientnet_b0": (partial(seeded, "efficientnet_b0"), IMAGE),
    # The engine has not been tuned on these. Keep it so.
    "densenet121": (partial(seeded, "densenet121"), IMAGE),
    "regnet_y_800mf": (partial(seeded, "regnet_y_800mf"), IMAGE),
}


# The functions of transformer_models.py. With "-traced", the TorchScript exporter writes one.
TRANSFORMERS = (
    "distilbert",
    "vit",
    "dinov2",
    "detr",
    "whisper_encoder",
    "gpt2_step",
    "grounding_dino",
)
# Optimum's export, whose sizes are open, and the tokens to give it.
MINILM = {f"minilm-{tokens}": tokens for tokens in (16, 128, 512)}


def export(name: str, path: Path) -> None:
    import torch

    if name == "grounding_dino":
        # PyTorch's exporter needs runoff's help with this one.
        output_of(RUNOFF, "export", GROUNDING_DINO, "-o", path)
        return
    torch.manual_seed(0)
    if name in MODELS:
        build, shape = MODELS[name]
        program = torch.onnx.export(build().eval(), (torch.zeros(shape),), verbose=False)
    else:
        import transformer_models

        module, example = getattr(transformer_models, name.removesuffix("-traced"))()
        if name.endswith("-traced"):
            inputs, names = tuple(example.values()), list(example)
            torch.onnx.export(module.eval(), inputs, path, dynamo=False, input_names=names)
            return
        program = torch.onnx.export(module.eval(), kwargs=example, verbose=False)
    program.save(path, external_data=False)


def shape_options(name: str) -> list[str]:
    if name not in MINILM:
        return []
    inputs = ("input_ids", "attention_mask", "token_type_ids")
    return [f"--shape={each}:1x{MINILM[name]}" for each in inputs]


def model_file(name: str) -> Path:
    if name in MINILM:
        from huggingface_hub import hf_hub_download

        return Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    if name not in MODELS and name.removesuffix("-traced") not in TRANSFORMERS:
        known = ", ".join([*MODELS, *MINILM, *TRANSFORMERS])
        raise SystemExit(f"there is no model {name}; the models are {known}")
    path = FOLDER / f"{name}.onnx"
    if not path.exists():
        print(f"exporting {name}", file=sys.stderr)
        FOLDER.mkdir(parents=True, exist_ok=True)
        export(name, path.with_suffix(".part.onnx"))
        path.with_suffix(".part.onnx").replace(path)
    return path


if __name__ == "__main__":
    for wanted in sys.argv[1:]:
        print(model_file(wanted))
