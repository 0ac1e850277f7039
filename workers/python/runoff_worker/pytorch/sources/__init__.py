"""Builds a module and its example inputs from each kind of PyTorch source."""

from __future__ import annotations

import contextlib
import importlib
import random
import sys

import torch

from runoff_worker.channel import Message
from runoff_worker.dependencies import Dependencies
from runoff_worker.pytorch.sources.built import Built, Source
from runoff_worker.shapes import ShapeSpec

SEED = 0


def build(request: Message, dependencies: Dependencies) -> Built:
    """Kind K is built by `build` in from_K.py, which alone imports K's library."""
    builder = importlib.import_module(f"{__name__}.from_{request['kind']}")
    source = Source(
        name=request["name"],
        part=request["part"],
        weights=request["weights"],
        shapes=[ShapeSpec(**spec) for spec in request["shapes"]],
        dependencies=dependencies,
        without_head=request.get("without_head", False),
    )
    random.seed(SEED)
    torch.manual_seed(SEED)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(SEED)
    built: Built = builder.build(source)
    built.module.cpu()
    # An exported program refuses, since its mode was fixed by the export.
    with contextlib.suppress(NotImplementedError):
        built.module.eval()
    return built
