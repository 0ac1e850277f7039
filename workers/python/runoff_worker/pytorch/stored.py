"""A built model on disk: written once by the export job, and loaded by the worker of each heat."""

from __future__ import annotations

import inspect
import json
import pickle
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import torch

from runoff_worker.channel import Message
from runoff_worker.errors import WorkerError
from runoff_worker.pytorch import torchscript
from runoff_worker.pytorch.calls import CallForm

DESCRIPTION_FILE = "torch.json"
CALL_FILE = "call.pickle"
CPU = torch.device("cpu")
MODULE_FILES = {
    "pickle": "module.pt",
    "rebuild": "tensors.pt",
    "pt2": "program.pt2",
    "torchscript": "script.pt",
}


class Description(NamedTuple):
    """The content of torch.json, the file that a `load` request names."""

    storage: str  # A key of MODULE_FILES.
    request: Message  # From which the module can be built again.
    import_folders: list[str]
    input_names: list[str]
    output_types: dict[str, str]
    precision: str
    writes_to_inputs: bool


def save_module(module: torch.nn.Module, request: Message, folder: Path) -> str:
    """Returns the kind of storage used."""
    kind: str = request["kind"]
    if kind in ("pt2", "torchscript"):
        shutil.copyfile(request["name"], folder / MODULE_FILES[kind])
        return kind
    pickled = folder / MODULE_FILES["pickle"]
    try:
        torch.save(module, pickled)
        can_map = "mmap" in inspect.signature(torch.load).parameters
        torch.load(pickled, weights_only=False, **({"mmap": True} if can_map else {}))
    except Exception:
        # Local classes, lambdas and hooks cannot be pickled.
        pickled.unlink(missing_ok=True)
        tensors = {name: tensor.detach() for name, tensor in tensors_of(module)}
        torch.save(tensors, folder / MODULE_FILES["rebuild"])
        return "rebuild"
    return "pickle"


def save_description(description: Description, call: CallForm, folder: Path) -> None:
    (folder / CALL_FILE).write_bytes(pickle.dumps(call))
    (folder / DESCRIPTION_FILE).write_text(json.dumps(description._asdict()))


def read_description(file: Path) -> Description:
    if file.name != DESCRIPTION_FILE or not file.is_file():
        raise WorkerError(
            f"{file} is not a model that runoff has built for torch; "
            "give runoff a PyTorch source, such as a .pt2 file or timm:NAME"
        )
    return Description(**json.loads(file.read_text()))


def load_module(
    description: Description, folder: Path, device: torch.device = CPU
) -> tuple[torch.nn.Module, CallForm]:
    sys.path[:0] = description.import_folders
    file = folder / MODULE_FILES[description.storage]
    if description.storage == "pickle":
        module = torch.load(file, weights_only=False, map_location=device)
    elif description.storage == "pt2":
        program = torch.export.load(file)
        if device != CPU:
            from torch.export.passes import move_to_device_pass

            program = move_to_device_pass(program, device)
        module = program.module()
    elif description.storage == "torchscript":
        module = torchscript.load(file, device)
    else:
        module = _rebuild(description.request, file, device)
    return module, pickle.loads((folder / CALL_FILE).read_bytes())


def tensors_of(module: torch.nn.Module) -> Iterator[tuple[str, torch.Tensor]]:
    """Unlike a state dict, with non-persistent buffers and tensors held as plain attributes."""
    yield from module.named_parameters()
    yield from module.named_buffers()
    for prefix, part in module.named_modules():
        for name, value in vars(part).items():
            if isinstance(value, torch.Tensor):
                yield f"{prefix}.{name}".lstrip("."), value


def _rebuild(request: Message, file: Path, device: torch.device) -> Any:
    """A second build may draw other random numbers, so the first one's tensors replace them."""
    from runoff_worker.dependencies import Dependencies
    from runoff_worker.pytorch.sources import build

    module = build(request, Dependencies()).module.to(device)
    for name, saved in torch.load(file, weights_only=True, map_location=device).items():
        *path, last = name.split(".")
        owner = module
        for step in path:
            owner = getattr(owner, step)
        present = getattr(owner, last, None)
        if isinstance(present, torch.Tensor) and present.device == saved.device:
            present.data = saved
        else:
            setattr(owner, last, saved)
    return module
