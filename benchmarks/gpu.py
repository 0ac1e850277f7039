"""Times the engine on a GPU against PyTorch, by turns and both in FP32. It needs only PyTorch.

python benchmarks/gpu.py RESNET18.onnx
"""

import argparse
import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import torch
from harness import RUNOFF, bench, output_of, print_heading, print_row
from torch import nn
from training_tasks import tanh_network

Work = Callable[[], object]
BATCH = 100


class Block(nn.Module):
    def __init__(self, channels: int, filters: int) -> None:
        super().__init__()
        stride = filters // channels
        self.path = nn.Sequential(
            *unit(channels, filters, 3, stride), nn.ReLU(), *unit(filters, filters, 3)
        )
        self.shortcut = nn.Sequential(*unit(channels, filters, 1, stride) * (stride > 1))

    def forward(self, x: Any) -> Any:
        return (self.path(x) + self.shortcut(x)).relu()


def unit(channels: int, filters: int, kernel: int, stride: int = 1) -> list[Any]:
    return [
        nn.Conv2d(channels, filters, kernel, stride, kernel // 2, bias=False),
        nn.BatchNorm2d(filters),
    ]


def resnet18() -> Any:
    widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
    return nn.Sequential(
        *(*unit(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)),
        *map(Block, widths, widths[1:]),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 1000)),
    )


class Comparison:
    def __init__(self, rehearses: bool) -> None:
        self.rehearses = rehearses
        self.device = "cpu" if rehearses else "cuda"
        self.rounds, self.calls = (1, 1) if rehearses else (5, 500)
        self.captured: list[Work] = []

    def median_ms(self, work: Work) -> float:
        times = []
        for _ in range(self.calls):
            start = time.perf_counter()
            work()
            if not self.rehearses:
                torch.cuda.synchronize()
            times.append(time.perf_counter() - start)
        return median(times) * 1e3

    def report(self, ours: Callable[[], float], peers: dict[str, Callable[[], float]]) -> None:
        """Each gives its milliseconds."""
        for peer in peers.values():
            peer()
        rows = [[each() for each in (ours, *peers.values())] for _ in range(self.rounds)]
        print_heading("Peer", "runoff, ms", "The peer, ms", "runoff's time over the peer's")
        for place, name in enumerate(peers, 1):
            ratios = sorted(row[0] / row[place] for row in rows)
            times = (f"{median(row[at] for row in rows):.3f}" for at in (0, place))
            spread = f"{median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})"
            print_row(name, *(["rehearsed"] * 3 if self.rehearses else [*times, spread]))

    def infer(self, file: Path) -> None:
        """Each call copies its input from the host, and its output back."""
        side = 32 if self.rehearses else 224
        model = resnet18().eval().to(self.device)
        image = torch.randn(1, 3, side, side, pin_memory=not self.rehearses)

        def peer(network: Any) -> Callable[[], float]:
            def call() -> None:
                with torch.no_grad():
                    network(image.to(self.device, non_blocking=True)).cpu()

            return lambda: self.median_ms(call)

        def ours() -> float:
            race = (
                "-r",
                "native,device=cuda",
                "--shape",
                f"1x3x{side}x{side}",
                "--runs",
                self.calls,
            )
            return float(bench(file, *race)["contestants"][0]["latency_ms"]["p50"])

        compiled = torch.compile(model, mode="reduce-overhead", disable=self.rehearses)
        self.report(
            ours, {"eager (target 0.5)": peer(model), "compiled (target 1)": peer(compiled)}
        )

    def stepper(self, x: Any, y: Any, is_graph: bool) -> Work:
        model = tanh_network(28, *[300] * 5, 1).to(self.device)
        optimizer = torch.optim.Adam(model.parameters(), 0.001, fused=True, capturable=is_graph)

        def step() -> None:
            rows = torch.randint(len(x), (BATCH,), device=self.device)
            optimizer.zero_grad()
            loss: Any = nn.functional.mse_loss(model(x[rows]), y[rows])
            loss.backward()
            optimizer.step()

        if not is_graph:
            return step
        cuda: Any = torch.cuda
        with cuda.stream(cuda.Stream()):
            for _ in range(3):
                step()
        cuda.synchronize()
        graph = cuda.CUDAGraph()
        with cuda.graph(graph):
            step()
        # A graph holds only addresses, so `step` must keep the weights, moments and examples alive.
        self.captured.append(step)
        replay: Work = graph.replay
        return replay

    def train(self, folder: Path) -> None:
        """The time of a step, among many that nobody waits for."""
        steps = 1 if self.rehearses else 200
        x, y = torch.randn(steps * BATCH, 28), torch.randn(steps * BATCH, 1)
        np.savez(folder / "wide.npz", x=x.numpy(), y=y.numpy())
        options = [
            "--hidden=300,300,300,300,300",
            "--activation=tanh",
            f"--batch={BATCH}",
            "--lr=0.001",
        ]
        options += ["--device=cuda", "--validation=0", f"--epochs={self.rounds}", "--json=-"]

        def ours() -> float:
            record = output_of(
                RUNOFF, "train", folder / "wide.npz", *options, "-o", folder / "m.onnx"
            )
            return float(BATCH * 1e3 / json.loads(record)["examples_per_s"])

        def peer(is_graph: bool) -> Callable[[], float]:
            step = self.stepper(
                x.to(self.device), y.to(self.device), is_graph and not self.rehearses
            )
            return lambda: self.median_ms(lambda: [step() for _ in range(steps)]) / steps

        self.calls = self.rounds
        self.report(
            ours, {"eager (target 0.2)": peer(False), "CUDA graph (target 0.83)": peer(True)}
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("resnet18", type=Path)
    parser.add_argument("--rehearse", action="store_true", help="once, with PyTorch on the CPU")
    arguments = parser.parse_args()
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    comparison = Comparison(arguments.rehearse)
    comparison.infer(arguments.resnet18.resolve())
    with tempfile.TemporaryDirectory() as folder:
        comparison.train(Path(folder))


if __name__ == "__main__":
    main()
