"""The data and networks that the training benchmarks and tests share."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np


def write_table(file: Path, x: Any, y: Any, digits: str = "%.9g") -> Path:
    header = ",".join([*(f"x{index}" for index in range(x.shape[1])), "y"])
    np.savetxt(file, np.column_stack([x, y]), digits, ",", header=header, comments="")
    return file


def rosenbrock(seed: int, rows: int = 10_000) -> tuple[Any, Any]:
    x = np.random.default_rng(seed).uniform(-1, 1, (rows, 10))
    return x, (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(1)


def tanh_network(*widths: int) -> Any:
    from torch import nn

    layers: list[Any] = []
    for index in range(1, len(widths)):
        layers += [nn.Linear(widths[index - 1], widths[index]), nn.Tanh()]
    return nn.Sequential(*layers[:-1])


def export_for_training(model: Any, example: Any, file: Path) -> Path:
    """With its batch normalisations as they are, which the exporter would otherwise fold."""
    import torch

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            model.eval(),
            (example,),
            file,
            input_names=["x"],
            dynamic_axes={"x": {0: "batch"}},
            do_constant_folding=False,
            opset_version=17,
            dynamo=False,
        )
    model.train()
    return file


def write_textures(folder: Path, count: int) -> Path:
    """Class folders of crops from scikit-image's photographs of three surfaces."""
    import skimage.data
    from PIL import Image

    random = np.random.default_rng(0)
    for name in ("brick", "grass", "gravel"):
        (folder / name).mkdir(parents=True)
        for index in range(count):
            top, left = random.integers(0, 384, 2)
            crop = getattr(skimage.data, name)()[top : top + 128, left : left + 128]
            Image.fromarray(crop).save(folder / name / f"{index}.jpg")
    return folder
