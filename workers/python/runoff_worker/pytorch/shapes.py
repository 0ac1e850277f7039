"""Applies --shape to a PyTorch source, whose inputs are examples and declare no dimensions."""

import math
from typing import NamedTuple

import torch

from runoff_worker.errors import WorkerError
from runoff_worker.pytorch.calls import Named

DIMENSIONS = ["batch", "sequence", "height", "width"]
CHANNEL_COUNTS = (1, 3, 4)
Shapes = dict[str, list[int]]


class ShapeSpec(NamedTuple):
    name: str  # Of an input or a dimension; empty for a bare shape.
    shape: list[int]


def shape_text(shape: list[int]) -> str:
    return "x".join(map(str, shape)) or "scalar"


def wanted_shapes(examples: Shapes, specs: list[ShapeSpec]) -> Shapes:
    """A named input outranks a named dimension, which outranks a bare shape."""
    shapes = {name: list(shape) for name, shape in examples.items()}
    for spec in sorted(specs, key=lambda spec: (spec.name in examples, bool(spec.name))):
        if spec.name in shapes:
            shapes[spec.name] = list(spec.shape)
        elif not spec.name:
            _apply_bare(shapes, spec.shape)
        elif spec.name in DIMENSIONS:
            _apply_dimension(shapes, spec)
        else:
            raise WorkerError(
                f'--shape names "{spec.name}", which is neither an input ({_listed(examples)}) '
                f"nor a dimension ({', '.join(DIMENSIONS)})"
            )
    return shapes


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


def _apply_bare(shapes: Shapes, shape: list[int]) -> None:
    first = next(iter(shapes.values()))
    if any(other != first for other in shapes.values()):
        raise WorkerError(
            f"the inputs differ in shape ({_listed(shapes)}), so say which one is meant: "
            f"--shape {next(iter(shapes))}:{shape_text(shape)}"
        )
    shapes.update({name: list(shape) for name in shapes})


def _apply_dimension(shapes: Shapes, spec: ShapeSpec) -> None:
    """One name means one size, so it covers the axes that match its first occurrence."""
    if len(spec.shape) != 1:
        raise WorkerError(f"a dimension takes one number, as in --shape {spec.name}:8")
    places = [
        (shape, axis)
        for shape in shapes.values()
        if (axis := _axis_of(spec.name, len(shape))) is not None
    ]
    if not places:
        raise WorkerError(f"no input has a {spec.name} dimension; the inputs are {_listed(shapes)}")
    first_shape, first_axis = places[0]
    size = first_shape[first_axis]
    for shape, axis in places:
        if shape[axis] == size:
            shape[axis] = spec.shape[0]


def _axis_of(dimension: str, rank: int) -> int | None:
    if dimension == "batch":
        return 0 if rank >= 1 else None
    if dimension == "sequence":
        return 1 if rank in (2, 3) else None
    return {"height": rank - 2, "width": rank - 1}[dimension] if rank >= 4 else None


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


def _listed(shapes: Shapes) -> str:
    return ", ".join(f"{name} {shape_text(shape)}" for name, shape in shapes.items())
