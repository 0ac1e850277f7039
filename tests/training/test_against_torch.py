"""Ten steps from the same weights on the same batches end where PyTorch's do."""

import numpy as np
import pytest
import torch
from tables import assert_deployable, weights_of
from torch import nn
from torchvision.models.resnet import BasicBlock
from training_tasks import export_for_training, tanh_network

BATCH = 8
STEPS = 10
OPTIMIZERS = {
    "sgd": lambda groups: torch.optim.SGD(groups, 0.01, momentum=0.9),
    "adam": lambda groups: torch.optim.Adam(groups, 0.01),
    "adamw": lambda groups: torch.optim.AdamW(groups, 0.01),
}


def compare(runoff, model, x, y, loss, optimizer, *options, clip=None, decay=0.0):
    export_for_training(model, x[:2], runoff.folder / "base.onnx")
    np.savez(runoff.folder / "data.npz", x=x.numpy(), y=y.numpy())
    record = runoff.result(
        *("train", "data.npz", "--from=base.onnx", "-o", "m.onnx", "--shuffle=false"),
        *("--validation=0", "--epochs=1", f"--batch={BATCH}", "--lr=0.01"),
        *(f"--optimizer={optimizer}", f"--weight-decay={decay}", f"--clip={clip or 0}", *options),
    )
    before = {name: value.clone().numpy() for name, value in model.state_dict().items()}
    groups = [{"params": [p], "weight_decay": decay * (p.dim() > 1)} for p in model.parameters()]
    stepper, losses = OPTIMIZERS[optimizer](groups), []
    for inputs, targets in zip(x.split(BATCH), y.split(BATCH), strict=True):
        stepper.zero_grad()
        losses.append(loss(model(inputs), targets))
        losses[-1].backward()
        nn.utils.clip_grad_norm_(model.parameters(), clip or np.inf)
        stepper.step()
    assert record["epochs"][0]["loss"] == pytest.approx(torch.stack(losses).mean().item(), rel=1e-4)
    ours = weights_of(runoff.folder / "m.onnx")
    for name, value in model.state_dict().items():
        if not name.endswith("num_batches_tracked"):
            moved = np.abs(value.numpy() - before[name]).max()
            assert moved > 0, name
            assert np.abs(ours[name] - value.numpy()).max() < 2e-3 * moved, name
    assert_deployable(runoff, "m.onnx")


@pytest.mark.parametrize(
    ("optimizer", "name", "loss", "settings"),
    [
        ("adam", "squared", nn.MSELoss(), {}),
        ("sgd", "absolute", nn.L1Loss(), {"decay": 0.1}),
        ("adamw", "huber", nn.HuberLoss(), {"decay": 0.1, "clip": 0.1}),
    ],
)
def test_a_perceptron(runoff, optimizer, name, loss, settings):
    torch.manual_seed(0)
    x, y = torch.randn(BATCH * STEPS, 7), torch.randn(BATCH * STEPS, 2)
    compare(runoff, tanh_network(7, 33, 20, 2), x, y, loss, optimizer, f"--loss={name}", **settings)


def test_a_small_resnet_with_class_weights(runoff):
    torch.manual_seed(0)
    shortcut = nn.Sequential(nn.Conv2d(16, 24, 1, 2, bias=False), nn.BatchNorm2d(24))
    model = nn.Sequential(
        *(nn.Conv2d(3, 16, 7, 2, 3, bias=False), nn.BatchNorm2d(16), nn.ReLU()),
        *(nn.MaxPool2d(3, 2, 1), BasicBlock(16, 16), BasicBlock(16, 24, 2, shortcut)),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(24, 3)),
    )
    # So that the exporter keeps each under its own name.
    for value in model.state_dict().values():
        if value.dim() == 1:
            value += torch.rand_like(value) / 10
    x, y = torch.randn(BATCH * STEPS, 3, 24, 24), torch.arange(BATCH * STEPS) % 3
    loss = nn.CrossEntropyLoss(torch.tensor([1.0, 3.0, 0.5]))
    compare(runoff, model, x, y, loss, "sgd", "--class-weights=1=3,2=0.5")
