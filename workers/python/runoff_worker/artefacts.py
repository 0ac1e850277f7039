"""What a runtime compiles once, and finds again in the `cache_folder` of a later `load`."""

from __future__ import annotations

import hashlib
import os
import tempfile
from pathlib import Path
from typing import Callable

from runoff_worker.runtime import LoadRequest


def folder_for(request: LoadRequest, *identity: object) -> Path:
    """runoff's folder stands for the model and the row. `identity` adds what only we can know."""
    shapes = [(x.shape, x.min_shape, x.max_shape) for x in request.inputs]
    key = hashlib.sha256(repr((identity, shapes, request.fixed_shapes)).encode()).hexdigest()
    folder = Path(request.cache_folder or tempfile.mkdtemp()) / key[:32]
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def make_once(file: Path, write: Callable[[Path], object]) -> bool:
    """Whether it had to be made. The file appears whole or not at all."""
    if file.is_file():
        return False
    with tempfile.TemporaryDirectory(dir=file.parent) as unfinished:
        write(Path(unfinished) / file.name)
        os.replace(Path(unfinished) / file.name, file)
    return True
