"""timm:NAME."""

from __future__ import annotations

import functools
from pathlib import Path

import huggingface_hub
import timm
import torch

from runoff_worker.pytorch.sources.built import Built, Source, unknown_name
from runoff_worker.pytorch.sources.processing import timm_processing
from runoff_worker.pytorch.weights import classifier_with_weights

WEIGHTS_CURE = "give your own with --weights"


def build(source: Source) -> Built:
    _check_name(source.name)
    create = functools.partial(timm.create_model, source.name)
    if source.weights:
        return _with_example(classifier_with_weights(create, source.weights))
    if not timm.get_pretrained_cfg(source.name).has_weights:
        built = _with_example(create())
        built.use_seeded_weights(f"timm has no pretrained {source.name}", WEIGHTS_CURE)
        return built
    try:
        built = _with_example(create(pretrained=True))
    except Exception as error:
        # The hub's client raises a different family of errors in each major version.
        built = _with_example(create())
        built.stand_in_for_download(source, error, WEIGHTS_CURE)
    if repository := built.module.pretrained_cfg.get("hf_hub_id"):
        folder = "models--" + repository.replace("/", "--")
        cache = Path(huggingface_hub.constants.HF_HUB_CACHE)
        source.dependencies.add_file(cache / folder / "refs" / "main")
    return built


def _check_name(name: str) -> None:
    known = timm.list_models(include_tags="." in name)
    if name not in known:
        raise unknown_name("timm", name, known)


def _with_example(module: torch.nn.Module) -> Built:
    example = torch.randn(1, *module.pretrained_cfg["input_size"])
    processing = timm_processing(module.pretrained_cfg, module.num_classes)
    return Built(module, (example,), processing=processing)
