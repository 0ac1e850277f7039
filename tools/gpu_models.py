"""Writes the five networks that tools/check_gpu.py checks into the folder that is named.

Their weights are random and keep only their signs, so that the files compress well.
"""

import importlib
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import numpy_helper


class FirstOutput(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, values: Any) -> Any:
        return self.model(values)[0]


def transformer(kind: str, **sizes: int) -> Any:
    library = importlib.import_module("transformers")
    sizes |= {"hidden_size": 96, "num_hidden_layers": 3, "num_attention_heads": 3}
    config = library.AutoConfig.for_model(kind, intermediate_size=384, **sizes)
    return FirstOutput(library.AutoModel.from_config(config))


def calibrated(model: Any) -> Any:
    """Fresh normalisations do nothing, or zero their whole branch."""
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.weight.data.uniform_(0.5, 1)
            module.momentum = None
    with torch.no_grad():
        model.train()(torch.randn(8, 3, 96, 96))
    return model


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    os.environ["YOLO_OFFLINE"] = "true"
    torch.manual_seed(0)
    package = importlib.import_module
    image = torch.randn(1, 3, 64, 64)
    sides = {"x": {2: "height", 3: "width"}}
    unet = package("segmentation_models_pytorch").Unet("resnet18", encoder_weights=None)
    networks = {
        "resnet18": (calibrated(package("timm").create_model("resnet18")), image, sides),
        "unet": (calibrated(unet), image, None),
        "yolov8n": (
            FirstOutput(calibrated(package("ultralytics").YOLO("yolov8n.yaml").model)),
            image,
            None,
        ),
        "bert": (transformer("bert", vocab_size=1000), torch.randint(5, 90, (2, 40)), None),
        "vit": (transformer("vit", image_size=64, patch_size=8), image, None),
    }
    for name, (model, example, axes) in networks.items():
        file = folder / f"{name}.onnx"
        torch.onnx.export(
            model.eval(), (example,), file, input_names=["x"], dynamic_axes=axes, dynamo=False
        )
        written = onnx.load(file)
        for stored in written.graph.initializer:
            if (values := numpy_helper.to_array(stored)).size > 50_000:
                coarse = np.sign(values) * values.std()
                stored.CopyFrom(numpy_helper.from_array(coarse, stored.name))
        onnx.save(written, file)


if __name__ == "__main__":
    main()
