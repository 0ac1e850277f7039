"""Gives a PyTorch source's example inputs other shapes."""

from __future__ import annotations

import math

import torch

from runoff_worker.pytorch.calls import Named
from runoff_worker.shapes import ShapeSpec, wanted_shapes

CHANNEL_COUNTS = (1, 3, 4)


def reshape_inputs(inputs: Named, specs: list[ShapeSpec]) -> Named:
    shapes = wanted_shapes({name: [*tensor.shape] for name, tensor in inputs.items()}, specs)
    return {name: _resized(tensor, shapes[name]) for name, tensor in inputs.items()}


def is_picture(tensor: torch.Tensor) -> bool:
    return bool(tensor.dim() == 4 and tensor.shape[1] in CHANNEL_COUNTS)


def with_picture_size(inputs: Named, size: list[int]) -> Named:
    """The first picture at this height and width. Without either, the inputs as they are."""
    pictures = [name for name, tensor in inputs.items() if size and is_picture(tensor)]
    specs = [ShapeSpec(name, [*inputs[name].shape[:2], *size]) for name in pictures[:1]]
    return reshape_inputs(inputs, specs)


def _resized(example: torch.Tensor, shape: list[int]) -> torch.Tensor:
    """Repeats or cuts the example, so that its indices and masks stay valid."""
    if [*example.shape] == shape:
        return example.contiguous()
    if example.numel() == 0:
        return example.new_zeros(shape)
    if example.dim() != len(shape):
        return example.flatten()[torch.arange(math.prod(shape)) % example.numel()].reshape(shape)
    for axis, size in enumerate(shape):
        example = example.index_select(axis, torch.arange(size) % example.shape[axis])
    return example.contiguous()
