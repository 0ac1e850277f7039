"""Trains the example, a small CNN that reads handwritten digits, and writes it with some inputs.

The data is "Optical Recognition of Handwritten Digits" (E. Alpaydin and C. Kaynak, 1998; UCI
Machine Learning Repository, CC BY 4.0), in the 8x8 form that scikit-learn ships.

    .venv/bin/python examples/make_digits.py     # needs torch, onnxscript and scikit-learn
"""

from pathlib import Path

import numpy as np
import onnx
import torch
from sklearn.datasets import load_digits
from torch import nn

HERE = Path(__file__).resolve().parent
HELD_OUT = 360
EPOCHS = 30
BATCH = 32


def block(inputs: int, outputs: int) -> list[nn.Module]:
    return [nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU()]


def train(images: torch.Tensor, labels: torch.Tensor) -> nn.Module:
    layers = [*block(1, 16), *block(16, 32), nn.MaxPool2d(2), *block(32, 32)]
    model = nn.Sequential(*layers, nn.Flatten(), nn.Linear(32 * 4 * 4, 10))
    optimizer = torch.optim.AdamW(model.parameters(), lr=2e-3, weight_decay=0.05)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(images)).split(BATCH):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images[rows]), labels[rows]).backward()
            optimizer.step()
    return model.eval()


def export(model: nn.Module, example: torch.Tensor, path: Path) -> None:
    program = torch.onnx.export(
        model,
        (example,),
        input_names=["image"],
        output_names=["logits"],
        dynamic_shapes=({0: "batch"},),
        opset_version=18,
        verbose=False,
    )
    proto = program.model_proto
    graph = proto.graph
    # The exporter's notes hold stack traces, with the paths of the machine that ran it.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]
    del graph.value_info[:]
    onnx.save(proto, path)


def main() -> None:
    torch.manual_seed(0)
    digits = load_digits()
    images = torch.tensor(digits.images, dtype=torch.float32).unsqueeze(1) / 16
    labels = torch.tensor(digits.target)
    model = train(images[:-HELD_OUT], labels[:-HELD_OUT])
    images, labels = images[-HELD_OUT:], labels[-HELD_OUT:]
    accuracy = (model(images).argmax(1) == labels).float().mean()
    print(f"accuracy on {HELD_OUT} held-out images: {accuracy:.1%}")

    export(model, images[:2], HERE / "digits.onnx")
    (HERE / "digits").mkdir(exist_ok=True)
    for digit in range(10):
        np.save(HERE / "digits" / f"{digit}.npy", images[labels == digit][:1].numpy())


if __name__ == "__main__":
    main()
