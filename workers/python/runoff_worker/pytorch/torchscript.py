"""TorchScript's entry points, which torch 2.16 no longer offers under torch.jit.

The modules that define them are the same in older versions. They are imported on use, so that
their going would cost only TorchScript files.
"""

from __future__ import annotations

import collections
import pickle
import zipfile
from pathlib import Path
from typing import Any

import torch


def load(file: str | Path, device: Any = "cpu") -> Any:
    from torch.jit import _serialization

    return _serialization.load(file, map_location=device).eval()


def trace(module: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> Any:
    from torch.jit import _trace

    return _trace.trace(module, inputs, check_trace=False)


def freeze(traced: Any) -> Any:
    from torch.jit import _freeze

    traced.training = False
    return _freeze.freeze(traced)


def traced_inputs(file: str | Path) -> tuple[Any, ...]:
    """Made-up inputs like those of the trace, if the file records their types and shapes."""
    with zipfile.ZipFile(file) as archive:
        folder = archive.namelist()[0].partition("/")[0]
        try:
            with archive.open(f"{folder}/traced_inputs.pkl") as record:
                return tuple(_InputReader(record).load()["forward"])
        except (KeyError, pickle.UnpicklingError):
            return ()


class _InputReader(pickle.Unpickler):
    """torch's own reader expects the values too, which the file leaves out."""

    def find_class(self, module: str, name: str) -> Any:
        if module == "torch" and name.endswith("Storage"):
            return getattr(torch, name).dtype
        if module == "torch.jit._pickle":
            # These only tag a container with its TorchScript type.
            return lambda container, *_: container
        return {"OrderedDict": collections.OrderedDict, "_rebuild_tensor_v2": _made_up}[name]

    def persistent_load(self, pid: Any) -> torch.dtype:
        _, dtype, *_ = pid
        return dtype


def _made_up(dtype: torch.dtype, offset: int, shape: tuple[int, ...], *_: Any) -> torch.Tensor:
    return (torch.randn if dtype.is_floating_point else torch.ones)(shape, dtype=dtype)
