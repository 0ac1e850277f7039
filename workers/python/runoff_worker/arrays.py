"""Between the protocol's tensors and NumPy's arrays."""

from __future__ import annotations

from typing import Any

import numpy

from runoff_worker.errors import WorkerError
from runoff_worker.tensors import RawTensor

Array = Any


def to_array(tensor: RawTensor) -> Array:
    if tensor.dtype == "bfloat16":
        raise WorkerError(f'input "{tensor.name}" is bfloat16; give the model float32 inputs')
    return numpy.frombuffer(tensor.data, tensor.dtype).reshape(tensor.shape)


def to_tensor(name: str, array: Array) -> RawTensor:
    flat = numpy.ascontiguousarray(array).reshape(-1)
    return RawTensor(name, array.dtype.name, [*array.shape], flat.view("uint8").data)


def cast(array: Array, dtype: str) -> Array:
    """Integers are narrowed only if they all fit."""
    converted = array.astype(dtype, copy=False)
    if converted is not array and converted.dtype.kind in "iub" and (converted != array).any():
        raise WorkerError(f"the model takes {dtype}, which cannot hold this {array.dtype} input")
    return converted
