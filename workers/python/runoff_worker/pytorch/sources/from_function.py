"""file.py:function, which returns a module and its example inputs."""

from __future__ import annotations

import importlib
import os
import sys
import traceback
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from runoff_worker.dependencies import is_local
from runoff_worker.errors import WorkerError, cause_of, missing_module, some_of
from runoff_worker.pytorch.sources.built import Built, Source
from runoff_worker.pytorch.weights import load_weights


def build(source: Source) -> Built:
    file = Path(source.name)
    root, module_name = _place_in_package(file)
    folders = list(dict.fromkeys([str(root), str(file.parent), os.getcwd()]))
    sys.path[:0] = folders
    # A script's own parser sees no options.
    sys.argv = [str(file)]
    try:
        with source.dependencies.watch():
            returned = _function(_import(file, module_name), source.part)()
    except (Exception, SystemExit) as error:
        if isinstance(error, WorkerError) or missing_module(error):
            raise
        raise WorkerError(f"it raised {cause_of(error)}{_place_of(error, root)}") from error
    built = _interpret(returned, source.part)
    built.import_folders = folders
    if source.weights:
        load_weights(built.module, source.weights)
    elif getattr(built.module, "seeded_weights", False) is True:
        built.label_as_seeded(f"{source.part}() says so", "give --weights")
    return built


def _place_in_package(file: Path) -> tuple[Path, str]:
    """The folder to import from and the dotted name, so that relative imports work."""
    root, names = file.parent, [file.stem]
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        names.insert(0, root.name)
        root = root.parent
    return root, ".".join(names)


def _import(file: Path, name: str) -> ModuleType:
    if "." in file.stem or name.partition(".")[0] in sys.modules:
        # Under its own name it would be another module. Its classes then stay out of a pickle.
        return _run_unregistered(file)
    return importlib.import_module(name)


def _run_unregistered(file: Path) -> ModuleType:
    module = ModuleType("runoff_model")
    module.__file__ = str(file)
    exec(compile(file.read_bytes(), file, "exec"), vars(module))
    return module


def _function(module: ModuleType, name: str) -> Any:
    if callable(getattr(module, name, None)):
        return getattr(module, name)
    defined = [
        key
        for key, value in vars(module).items()
        if callable(value) and getattr(value, "__module__", "") == module.__name__
    ]
    raise WorkerError(f'the file has no function "{name}"; it defines {some_of(defined) or "none"}')


def _interpret(returned: Any, function: str) -> Built:
    if isinstance(returned, Sequence) and len(returned) > 1:
        module, first, *rest = returned
        if isinstance(module, torch.nn.Module):
            if isinstance(first, torch.Tensor):
                return Built(module, (first, *rest), own_example=True)
            if isinstance(first, Mapping) and not rest:
                return Built(module, kwargs=dict(first), own_example=True)
            kwargs, *surplus = rest or [{}]
            if isinstance(first, (tuple, list)) and isinstance(kwargs, Mapping) and not surplus:
                return Built(module, tuple(first), dict(kwargs), own_example=True)
    raise WorkerError(
        f"{function}() returned a {type(returned).__name__}, but must return a torch.nn.Module and "
        "its example inputs, as in `return model, (torch.randn(1, 3, 224, 224),)`"
    )


def _place_of(error: BaseException, root: Path) -> str:
    """The last line of the user's own code that the error passed through."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        file = Path(frame.filename)
        if root in file.parents and is_local(file):
            return f" at {file.relative_to(root)}:{frame.lineno}"
    return ""
