"""ONNX forms of operators that PyTorch's exporter lacks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from onnxscript import opset18 as op


def _running_extreme(values: Any, axis: int, beats: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
    """A scan in doubling steps. As in PyTorch, NaN beats all, and of equals the later one wins."""
    rank = len(values.shape)
    if rank == 0:
        return op.Identity(values), op.Constant(value_int=0)
    axis %= rank
    size = values.shape[axis]
    if not isinstance(size, int):
        raise NotImplementedError("cummax and cummin are exported only along a fixed size")
    is_floating = values.dtype.is_floating_point()
    places = op.Reshape(op.Constant(value_ints=[*range(size)]), [-1] + [1] * (rank - 1 - axis))
    indices = op.Expand(places, op.Shape(values))
    for power in range(max(size - 1, 1).bit_length()):
        sources = op.Constant(value_ints=[max(place - 2**power, 0) for place in range(size)])
        earlier = op.Gather(values, sources, axis=axis)
        wins = beats(earlier, values)
        if is_floating:
            wins = op.Or(wins, op.And(op.IsNaN(earlier), op.Not(op.IsNaN(values))))
        values = op.Where(wins, earlier, values)
        indices = op.Where(wins, op.Gather(indices, sources, axis=axis), indices)
    return values, indices


def cummax(self: Any, dim: int) -> tuple[Any, Any]:
    return _running_extreme(self, dim, op.Greater)


def cummin(self: Any, dim: int) -> tuple[Any, Any]:
    return _running_extreme(self, dim, op.Less)


def is_all_true(self: Any) -> Any:
    """What `torch._check_tensor_all` asserts, as transformers does of its shapes."""
    return op.Equal(op.Size(op.NonZero(op.Not(self))), op.Constant(value_int=0))


TRANSLATIONS = {
    torch.ops.aten.cummax.default: cummax,
    torch.ops.aten.cummin.default: cummin,
    torch.ops.aten._is_all_true.default: is_all_true,
}
