"""Trains in `runoff train` and in PyTorch by turns, and prints what each reached and how fast.

.venv/bin/python benchmarks/training.py [rosenbrock] [wide] [resnet18] [digits] [table]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import torch
from harness import RUNOFF, Result, output_of, print_heading, print_row
from training_tasks import export_for_training, rosenbrock, tanh_network, write_table

THREADS = 2
Step = Callable[[Any, Any], None]


def train(data: Path, *options: object) -> Result:
    model = data.with_suffix(".out.onnx")
    command = [RUNOFF, "train", data, "--threads", THREADS, *options, "-o", model, "--json", "-"]
    record: Result = json.loads(output_of(*command))
    return record


def stepper(model: Any, loss_of: Any, optimizer: Any, compiled: bool = False) -> Step:
    def forward(x: Any, y: Any) -> Any:
        return loss_of(model(x), y)

    loss = torch.compile(forward) if compiled else forward

    def step(x: Any, y: Any) -> None:
        optimizer.zero_grad()
        loss(x, y).backward()
        optimizer.step()

    return step


def run_epochs(step: Step, x: Any, y: Any, batch: int, epochs: int) -> float:
    """Returns the seconds."""
    start = time.perf_counter()
    for _ in range(epochs):
        for rows in torch.randperm(len(x)).split(batch):
            step(x[rows], y[rows])
    return time.perf_counter() - start


def rosenbrock_in_torch(seed: int) -> tuple[float, float]:
    torch.manual_seed(seed)
    x, y = (torch.tensor(each, dtype=torch.float32) for each in rosenbrock(seed))
    x, y = (
        (x - x[:8000].mean(0)) / x[:8000].std(0),
        ((y - y[:8000].mean()) / y[:8000].std())[:, None],
    )
    model = tanh_network(10, 50, 50, 1)
    step = stepper(model, torch.nn.MSELoss(), torch.optim.Adam(model.parameters(), 0.001))
    seconds = run_epochs(step, x[:8000], y[:8000], 64, 200)
    with torch.no_grad():
        return float(1 - (model(x[8000:]) - y[8000:]).square().mean() / y[8000:].var()), seconds


def compare_rosenbrock(folder: Path, with_torch: bool = True) -> None:
    """runoff's time is that of the whole command, and PyTorch's that of its loop alone."""
    print_heading("Seed", "R²", "s", "PyTorch's R²", "s", "Time ratio", "L-BFGS R²", "s")
    for seed in range(5):
        data = write_table(folder / "rosenbrock.csv", *rosenbrock(seed))
        network = ["--target=y", "--hidden=50,50", "--activation=tanh", f"--seed={seed}"]
        cells = []
        for options in (["--lr=0.001", "--batch=64"], ["--optimizer=lbfgs"]):
            start = time.perf_counter()
            record = train(data, *network, "--epochs=200", *options)
            cells.append((record["metrics"]["r2"], time.perf_counter() - start))
        peer = rosenbrock_in_torch(seed) if with_torch else (np.nan, np.nan)
        shown = [f"{r2:.4f} | {seconds:.2f}" for r2, seconds in (cells[0], peer, cells[1])]
        print_row(seed, shown[0], shown[1], f"{cells[0][1] / peer[1]:.3f}", shown[2])


def race(ours: Callable[[], float], peers: dict[str, Callable[[], float]], rounds: int) -> None:
    """Each gives its examples a second."""
    for peer in peers.values():
        peer()
    rates = [[each() for each in (ours, *peers.values())] for _ in range(rounds)]
    ratios = sorted(row[0] / max(row[1:]) for row in rates)
    print_heading("runoff", *peers, "Over the fastest")
    spread = f"**{median(ratios):.2f}** ({ratios[0]:.2f} to {ratios[-1]:.2f})"
    print_row(*(f"{median(column):,.0f}" for column in zip(*rates, strict=True)), spread)


def compare_wide(folder: Path) -> None:
    x, y = torch.randn(20_000, 28), torch.randn(20_000, 1)
    np.savez(folder / "wide.npz", x=x.numpy(), y=y.numpy())
    options = ["--hidden=300,300,300,300,300", "--activation=tanh", "--batch=100", "--lr=0.001"]

    def peer(compiled: bool, fused: bool) -> Callable[[], float]:
        model = tanh_network(28, *[300] * 5, 1)
        optimizer = torch.optim.Adam(model.parameters(), 0.001, fused=fused)
        step = stepper(model, torch.nn.MSELoss(), optimizer, compiled)
        return lambda: 2 * len(x) / run_epochs(step, x, y, 100, 2)

    race(
        lambda: train(folder / "wide.npz", *options, "--epochs=4", "--validation=0")[
            "examples_per_s"
        ],
        {
            "eager": peer(False, False),
            "compiled": peer(True, False),
            "eager, fused Adam": peer(False, True),
            "compiled, fused Adam": peer(True, True),
        },
        rounds=5,
    )


def compare_resnet(folder: Path) -> None:
    import torchvision

    x, y = torch.randn(320, 3, 64, 64), torch.arange(320) % 10
    np.savez(folder / "images.npz", x=x.numpy(), y=y.numpy())
    base = export_for_training(
        torchvision.models.resnet18(num_classes=10), x[:2], folder / "r.onnx"
    )
    options = [f"--from={base}", "--optimizer=sgd", "--lr=0.01", "--batch=32", "--validation=0"]

    def peer(compiled: bool, layout: Any) -> Callable[[], float]:
        model = torchvision.models.resnet18(num_classes=10).to(memory_format=layout)
        optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9, fused=True)
        step = stepper(model, torch.nn.CrossEntropyLoss(), optimizer, compiled)
        images = x.contiguous(memory_format=layout)
        return lambda: len(x) / run_epochs(step, images, y, 32, 1)

    race(
        lambda: train(folder / "images.npz", *options, "--epochs=2")["examples_per_s"],
        {
            "eager": peer(False, torch.contiguous_format),
            "eager, channels last": peer(False, torch.channels_last),
            "compiled, channels last": peer(True, torch.channels_last),
        },
        rounds=5,
    )


def score_digits(folder: Path) -> None:
    from sklearn.datasets import load_digits

    data = write_table(folder / "digits.csv", *load_digits(return_X_y=True))
    scores = [
        train(data, "--target=y", f"--seed={seed}")["metrics"]["accuracy"] for seed in range(10)
    ]
    print("digits, ten seeds:", " ".join(f"{score:.3f}" for score in sorted(scores)))


def load_table(folder: Path) -> None:
    values = np.random.default_rng(0).normal(size=(10_000, 30))
    header, body = (
        write_table(folder / "part.csv", values[:, 1:], values[:, 0]).read_text().split("\n", 1)
    )
    with (folder / "large.csv").open("w") as file:
        file.writelines([header, "\n", *[body] * 100])
    command = [RUNOFF, "train", folder / "large.csv", "--epochs=1", "-o", folder / "large.onnx"]
    # Through a small process, since a child inherits its parent's peak memory.
    measure = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); "
    measure += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    words = [sys.executable, "-c", measure, *map(str, command), "--json=-"]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    record, peak_kb = done.stdout.rstrip().rsplit("\n", 1)
    print(
        f"{len(body) * 100 / 1e6:.0f} MB of CSV: loaded in {json.loads(record)['load_s']:.2f} s;",
        f"the whole run's peak is {int(peak_kb) * 1024 / (30 * 4e6):.2f} times its floats",
    )


def main() -> None:
    parts = {
        "rosenbrock": compare_rosenbrock,
        "wide": compare_wide,
        "resnet18": compare_resnet,
        "digits": score_digits,
        "table": load_table,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    torch.set_num_threads(THREADS)
    with tempfile.TemporaryDirectory() as folder:
        for name in parser.parse_args().parts:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
