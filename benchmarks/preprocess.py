"""Times the decoding and preprocessing of a 1080p JPEG, beside the Python libraries that do it.

.venv/bin/python benchmarks/preprocess.py [--rounds 5] [--runs 20]

The sides take turns, on one thread each, and start from the file's bytes in memory. A row's tensor
is held against runoff's first.
"""

import argparse
import io
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnx
import torch
from harness import RUNOFF, bench, output_of, print_heading, print_row
from onnx import TensorProto, helper
from PIL import Image
from skimage import data
from torchvision import transforms
from torchvision.io import decode_image
from torchvision.transforms import v2

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
IMAGENET = ["--mean", ",".join(map(str, MEAN)), "--std", ",".join(map(str, STD))]
Pipeline = Callable[[bytes], Any]


@dataclass
class Case:
    name: str
    size: tuple[int, int]
    options: list[str]
    peers: dict[str, Pipeline]
    extension: str = "jpg"


def torchvision_peers(*steps: Any) -> dict[str, Pipeline]:
    on_pillow = transforms.Compose([*steps, transforms.ToTensor(), transforms.Normalize(MEAN, STD)])
    on_tensors = v2.Compose([*steps, v2.ToDtype(torch.float32, True), v2.Normalize(MEAN, STD)])
    return {
        "Pillow with torchvision": lambda content: on_pillow(Image.open(io.BytesIO(content))),
        "torchvision alone": lambda content: on_tensors(
            decode_image(torch.frombuffer(bytearray(content), dtype=torch.uint8))
        ),
    }


def opencv_letterbox(content: bytes) -> Any:
    picture: Any = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR_RGB)
    small = cv2.resize(picture, (640, 360))
    boxed = cv2.copyMakeBorder(small, 140, 140, 0, 0, cv2.BORDER_CONSTANT, value=(114,) * 3)
    return torch.from_numpy(np.ascontiguousarray(boxed.transpose(2, 0, 1))).float().div_(255)


def cases() -> list[Case]:
    crop = ["--resize", "crop", "--crop-fraction", "0.875", *IMAGENET]
    crops = [
        Case(
            f"224 crop, {way.value}",
            (224, 224),
            [*crop, "--filter", way.value],
            torchvision_peers(v2.Resize(256, way), v2.CenterCrop(224)),
        )
        for way in (v2.InterpolationMode.BILINEAR, v2.InterpolationMode.BICUBIC)
    ]
    letterbox = ["--resize", "letterbox", "--antialias", "false"]
    return [
        *crops,
        Case("750x1333", (750, 1333), IMAGENET, torchvision_peers(v2.Resize((750, 1333)))),
        Case("640 letterbox", (640, 640), letterbox, {"OpenCV": opencv_letterbox}),
        replace(crops[0], name=f"{crops[0].name}, from a PNG", extension="png"),
    ]


def save_photograph(path: Path) -> Path:
    """Tiled and not enlarged, so that it has a photograph's detail."""
    Image.fromarray(np.tile(data.coffee(), (3, 4, 1))[:1080, :1920]).save(path, quality=90)
    return path


def one_node_model(path: Path, operator: str, size: tuple[int, int]) -> Path:
    source = helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, 3, *size])
    target = helper.make_tensor_value_info("y", TensorProto.FLOAT, [1, 3, None, None])
    graph = helper.make_graph([helper.make_node(operator, ["x"], ["y"])], "one", [source], [target])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)]), path)
    return path


def mean_ms(pipeline: Pipeline, content: bytes, runs: int) -> float:
    pipeline(content)
    start_s = time.perf_counter()
    for _ in range(runs):
        pipeline(content)
    return (time.perf_counter() - start_s) / runs * 1000


def compare(case: Case, picture: Path, rounds: int, runs: int) -> None:
    content, folder = picture.read_bytes(), picture.parent
    options = ["-i", picture, "-r", "native", "--threads", 1, *case.options]
    identity = one_node_model(folder / "identity.onnx", "Identity", case.size)
    output_of(RUNOFF, "run", identity, *options, "-o", folder / "tensor.npy")
    ours = np.load(folder / "tensor.npy")[0]
    model = one_node_model(folder / "pool.onnx", "GlobalAveragePool", case.size)
    stages = []
    times_ms: dict[str, list[float]] = {name: [] for name in case.peers}
    for _ in range(rounds):
        result = bench(model, *options, "--runs", runs, "--warmup", 2)
        stages.append(result["contestants"][0]["stages_ms"])
        for name, pipeline in case.peers.items():
            times_ms[name].append(mean_ms(pipeline, content, runs))
    split = [statistics.median(one[stage] for one in stages) for stage in ("decode", "preprocess")]
    for name, pipeline in case.peers.items():
        pairs = zip(stages, times_ms[name], strict=True)
        ratios = [(one["decode"] + one["preprocess"]) / peer_ms for one, peer_ms in pairs]
        print_row(
            case.name,
            f"{split[0]:.1f} + {split[1]:.1f}",
            name,
            f"{statistics.median(times_ms[name]):.1f}",
            f"**{statistics.median(ratios):.2f}** ({min(ratios):.2f} to {max(ratios):.2f})",
            f"{np.abs(ours - pipeline(content).numpy()).max():.2g}",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--runs", type=int, default=20, help="for each side in a round")
    options = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    ours = "runoff ms (decode + preprocess)"
    print_heading("Steps", ours, "Peer", "Peer ms", "Time ratio (range)", "Largest difference")
    with tempfile.TemporaryDirectory() as folder:
        for case in cases():
            picture = save_photograph(Path(folder) / f"photograph.{case.extension}")
            compare(case, picture, options.rounds, options.runs)


if __name__ == "__main__":
    main()
