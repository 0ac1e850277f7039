"""torchvision:NAME, or torchvision:NAME.WEIGHTS for other weights than the default."""

from __future__ import annotations

import functools
import http.client
import inspect
import socket
from pathlib import Path
from typing import Any

import torch
from torchvision import models

from runoff_worker.errors import WorkerError
from runoff_worker.pytorch.sources.built import Built, Source, unknown_name
from runoff_worker.pytorch.sources.processing import Processing
from runoff_worker.pytorch.weights import classifier_with_weights

# torch's downloader has no timeout of its own.
DOWNLOAD_TIMEOUT_S = 30
IMAGE_SIZE = 224
VIDEO_FRAMES = 16


def build(source: Source) -> Built:
    name, _, tag = source.name.partition(".")
    if name not in models.list_models():
        raise unknown_name("torchvision", name, models.list_models())
    choices = models.get_model_weights(name).__members__
    if tag and tag not in choices:
        raise WorkerError(f'{name} has no weights "{tag}"; it has {", ".join(choices)}')
    pretrained = choices.get(tag or "DEFAULT")
    built = _build(source, name, pretrained)
    if pretrained is not None:
        built.processing = _processing(name, pretrained, built.module)
        built.varying_pictures = name in models.list_models(models.segmentation) and all(
            spec.name == "batch" for spec in source.shapes
        )
    return built


def _build(source: Source, name: str, pretrained: Any) -> Built:
    create = models.get_model_builder(name)
    if "weights_backbone" in inspect.signature(create).parameters:
        create = functools.partial(create, weights_backbone=None)
    example = (_example(name, pretrained),)

    if source.weights:
        return Built(classifier_with_weights(create, source.weights), example)
    if pretrained is None:
        built = Built(create(), example)
        built.use_seeded_weights(f"torchvision has no pretrained {name}", "give --weights")
        return built
    checkpoint = Path(torch.hub.get_dir()) / "checkpoints" / Path(pretrained.url).name
    source.dependencies.add_file(checkpoint)
    source.dependencies.add_variable("TORCH_HOME")
    socket.setdefaulttimeout(DOWNLOAD_TIMEOUT_S)
    try:
        return Built(create(weights=pretrained, progress=False), example)
    except (OSError, http.client.HTTPException) as error:
        built = Built(create(), example)
        cure = f"give --weights, or save {pretrained.url} as {checkpoint}"
        built.stand_in_for_download(source, error, cure)
        return built


def _example(name: str, pretrained: Any) -> torch.Tensor:
    """At the size that the weights were evaluated at."""
    steps = pretrained.transforms() if pretrained else None
    crop = getattr(steps, "crop_size", None) or getattr(steps, "resize_size", None) or [IMAGE_SIZE]
    frames = [VIDEO_FRAMES] if name in models.list_models(models.video) else []
    return torch.randn(1, 3, *frames, crop[0], crop[-1])


def _processing(name: str, pretrained: Any, module: torch.nn.Module) -> Processing:
    steps = pretrained.transforms()
    processing = Processing()
    if name in models.list_models(models.detection):
        # It resizes and normalises within the model.
        processing.set(mean=0, std=1, resize="stretch")
        processing.warnings.append("The boxes of torchvision's detectors are left as raw outputs.")
        return processing
    if name in models.list_models(models.segmentation):
        processing.set(task="segment", output_name="out", size=steps.resize_size)
        processing.set(resize="shortest", longest_side=0)
    elif type(steps).__name__ == "ImageClassification":
        crop, resized = steps.crop_size[0], steps.resize_size[0]
        processing.set(task="classify", scores="softmax", size=crop)
        processing.set(resize="crop", crop_fraction=crop / resized)
    else:
        return processing
    processing.set(mean=steps.mean, std=steps.std)
    processing.set_filter(steps.interpolation.value)
    processing.set_classes(pretrained.meta.get("categories", []), _class_count(module))
    return processing


def _class_count(module: torch.nn.Module) -> int | None:
    """The width of the last layer."""
    layers = [
        getattr(part, "out_features", None) or getattr(part, "out_channels", None)
        for part in module.modules()
    ]
    return next((int(width) for width in reversed(layers) if width), None)
