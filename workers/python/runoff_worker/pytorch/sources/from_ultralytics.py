"""An Ultralytics checkpoint (.pt) or architecture (.yaml), through the user's own package."""

from __future__ import annotations

from pathlib import Path

import torch
import ultralytics

from runoff_worker.errors import WorkerError, cause_of, missing_module
from runoff_worker.pytorch.sources.built import Built, Source
from runoff_worker.pytorch.sources.processing import Processing
from runoff_worker.pytorch.weights import load_weights

DETECTION_SIZE = 640
CLASSIFICATION_SIZE = 224


def build(source: Source) -> Built:
    is_architecture = Path(source.name).suffix in (".yaml", ".yml")
    if not is_architecture and Path(source.name).suffix != ".pt":
        raise WorkerError("Ultralytics loads a checkpoint only if its name ends in .pt; rename it")
    try:
        # yolov8n.yaml may stand for a yolov8.yaml beside it.
        with source.dependencies.watch():
            model = ultralytics.YOLO(source.name)
    except Exception as error:
        if missing_module(error):
            raise
        raise WorkerError(
            f"Ultralytics cannot load it ({cause_of(error)}); check its name and content"
        ) from error
    module = model.model.float().eval()
    size = CLASSIFICATION_SIZE if model.task == "classify" else DETECTION_SIZE
    if not is_architecture:
        size = model.overrides.get("imgsz", size)
    height, width = (size, size) if isinstance(size, int) else (size[0], size[-1])
    example = torch.rand(1, module.yaml.get("channels", 3), height, width)
    built = Built(module, (example,), parameter_names=["images"])

    if source.weights:
        load_weights(module, source.weights)
    elif is_architecture:
        built.use_seeded_weights("a .yaml file holds none", "give the trained .pt file instead")
    _prepare_for_deployment(module)
    built.processing = _processing(model.task, module, [height, width])
    return built


def _processing(task: str, module: torch.nn.Module, size: list[int]) -> Processing:
    """What its predictor does for an exported model."""
    processing = Processing()
    processing.set(size=size, mean=0, std=1, filter="bilinear")
    names = [str(module.names[index]) for index in sorted(module.names)]
    # An architecture's classes are named by their numbers.
    if names != [str(index) for index in range(len(names))]:
        processing.set(classes=names)
    if task == "classify":
        processing.set(task="classify", scores="none", antialias=True, crop_fraction=1)
        processing.set(resize="crop" if size[0] == size[1] else "stretch")
        for step in getattr(getattr(module, "transforms", None), "transforms", []):
            if hasattr(step, "std"):
                processing.set(mean=[*map(float, step.mean)], std=[*map(float, step.std)])
        return processing
    head = module.model[-1]
    # Its boxes are shares of the picture's sides, which it stretches.
    is_transformer = type(head).__name__ == "RTDETRDecoder"
    processing.set(resize="stretch" if is_transformer else "letterbox", antialias=False)
    if task not in ("detect", "segment") or is_transformer:
        processing.warnings.append(f"The outputs of its {type(head).__name__} head are left raw.")
        return processing
    processing.set(task="detect", boxes="corners" if getattr(head, "end2end", False) else "yolo")
    if task == "segment":
        processing.warnings.append("Its boxes are decoded, but not the mask of each.")
    return processing


def _prepare_for_deployment(module: torch.nn.Module) -> None:
    """Folds the batch norms, as its predictor does, and drops the outputs that serve training."""
    module.fuse(verbose=False)
    for part in module.modules():
        if hasattr(part, "export"):
            part.export = True
            part.format = "onnx"
            # The head keeps the anchors of the last input's size.
            part.shape = None
