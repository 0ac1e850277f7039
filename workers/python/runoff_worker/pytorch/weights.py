"""Where a module's weights come from when they are not pretrained: --weights, or a seed."""

from __future__ import annotations

import pickle
import re
from collections.abc import Callable, Mapping
from typing import Any

import torch

from runoff_worker.errors import WorkerError, cause_of, missing_module, some_of
from runoff_worker.pytorch.calls import Named
from runoff_worker.shapes import shape_text

# Where training scripts put the state dict, with averaged weights first as timm has it.
WRAPPER_KEYS = ["state_dict_ema", "model_ema", "state_dict", "model_state_dict", "model", "net"]
# What DataParallel, torch.compile and Lightning modules put before each key.
KEY_PREFIXES = ["module.", "_orig_mod.", "model.", "net."]
CALIBRATION_BATCH = 4


def read_state(path: str) -> Named:
    """Runs no code from the file."""
    try:
        content = _read_file(path)
    except pickle.UnpicklingError as error:
        raise WorkerError(
            f"{path} is not a plain state dict, and loading other objects could run their code; "
            "save it again with torch.save(model.state_dict(), FILE)"
        ) from error
    except Exception as error:
        if missing_module(error):
            raise
        raise WorkerError(
            f"cannot read {path} as a state dict or safetensors ({cause_of(error)}); save it again"
        ) from error
    while isinstance(content, Mapping):
        wrappers = [key for key in WRAPPER_KEYS if isinstance(content.get(key), Mapping)]
        if not wrappers:
            break
        content = content[wrappers[0]]
    values = content.values() if isinstance(content, Mapping) else []
    if not any(isinstance(value, torch.Tensor) for value in values):
        raise WorkerError(
            f"{path} holds no state dict; save one with torch.save(model.state_dict(), FILE)"
        )
    return dict(content)


def load_weights(module: torch.nn.Module, path: str) -> None:
    _load_state(module, read_state(path), path)


def classifier_with_weights(create: Callable[..., torch.nn.Module], path: str) -> torch.nn.Module:
    """Builds `create()`, or `create(num_classes=N)` if the weights are for another count."""
    module = create()
    own = module.state_dict()
    state = _without_prefixes(read_state(path), own)
    misfits = _misfits(state, own)
    counts = {state[key].shape[:1] for key in misfits}
    if len(counts) == 1 and all(state[key].shape[1:] == own[key].shape[1:] for key in misfits):
        module = create(num_classes=len(state[misfits[0]]))
    _load_state(module, state, path)
    return module


def make_seeded_weights_realistic(module: torch.nn.Module, example: torch.Tensor) -> None:
    """Without this, activations vanish: parity proves nothing, and denormals distort times."""
    module.eval()
    norms = [
        part for part in module.modules() if isinstance(part, torch.nn.modules.batchnorm._BatchNorm)
    ]
    with torch.no_grad():
        # Residual branches and heads often start at zero, which would hide all that feeds them.
        for name, weight in module.named_parameters():
            if name.endswith("weight") and not weight.any():
                weight.normal_(mean=0.5 if weight.dim() == 1 else 0.0, std=0.02)
        if not norms:
            return
        for norm in norms:
            norm.train()
            norm.momentum = 1.0
        module(torch.randn(CALIBRATION_BATCH, *example.shape[1:]))
    module.eval()


def _read_file(path: str) -> Any:
    with open(path, "rb") as file:
        # safetensors opens with the length of its JSON header.
        is_safetensors = file.read(9)[8:] == b"{"
    if is_safetensors:
        import safetensors.torch

        return safetensors.torch.load_file(path)
    import argparse

    # Training scripts commonly save their options beside the weights.
    with torch.serialization.safe_globals([argparse.Namespace]):
        return torch.load(path, map_location="cpu", weights_only=True)


def _without_prefixes(state: Named, own: Named) -> Named:
    """Strips prefixes one by one, and keeps the stage at which most keys are the module's."""
    stages = [state]
    while prefix := _common_prefix(stages[-1]):
        stages.append(
            {re.sub(f"^{re.escape(prefix)}", "", key): value for key, value in stages[-1].items()}
        )
    return max(stages, key=lambda stage: len(stage.keys() & own.keys()))


def _common_prefix(state: Named) -> str:
    shared = (prefix for prefix in KEY_PREFIXES if all(key.startswith(prefix) for key in state))
    return next(shared, "")


def _misfits(state: Named, own: Named) -> list[str]:
    shared = (key for key in own if isinstance(state.get(key), torch.Tensor))
    return [key for key in shared if state[key].shape != own[key].shape]


def _load_state(module: torch.nn.Module, state: Named, path: str) -> None:
    own = module.state_dict()
    state = _without_prefixes(state, own)
    if misfits := _misfits(state, own):
        key = misfits[0]
        problems = [
            f"{key} is {shape_text(state[key].shape)} in the file and "
            f"{shape_text(own[key].shape)} in the model"
        ]
    else:
        missing, unexpected = module.load_state_dict(state, strict=False)
        problems = [f"the file lacks {some_of(missing)}"] if missing else []
        problems += [f"the model has no {some_of(unexpected)}"] if unexpected else []
    if problems:
        raise WorkerError(
            f"the weights in {path} do not fit: {'; '.join(problems)}. Name the architecture that "
            "they were trained for, or build it in file.py:function"
        )
