"""An Ultralytics checkpoint (.pt) or architecture (.yaml), through the user's own package."""

from pathlib import Path

import torch
import ultralytics

from runoff_worker.errors import WorkerError, cause_of, missing_module
from runoff_worker.pytorch.sources.built import Built, Source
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
    return built


def _prepare_for_deployment(module: torch.nn.Module) -> None:
    """Folds the batch norms, as its predictor does, and drops the outputs that serve training."""
    module.fuse(verbose=False)
    for part in module.modules():
        if hasattr(part, "export"):
            part.export = True
            part.format = "onnx"
            # The head keeps the anchors of the last input's size.
            part.shape = None
