"""torchvision:NAME, or torchvision:NAME.WEIGHTS for other weights than the default."""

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
    crop = (
        getattr(pretrained.transforms(), "crop_size", [IMAGE_SIZE]) if pretrained else [IMAGE_SIZE]
    )
    frames = [VIDEO_FRAMES] if name in models.list_models(models.video) else []
    return torch.randn(1, 3, *frames, crop[0], crop[-1])
