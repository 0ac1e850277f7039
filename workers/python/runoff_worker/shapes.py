"""Applies --shape to a source that is built for one shape of each input."""

from __future__ import annotations

from typing import Dict, List, NamedTuple

from runoff_worker.errors import WorkerError

DIMENSIONS = ["batch", "sequence", "height", "width"]
Shapes = Dict[str, List[int]]


class ShapeSpec(NamedTuple):
    name: str  # Of an input or a dimension; empty for a bare shape.
    shape: list[int]


def shape_text(shape: list[int]) -> str:
    return "x".join(map(str, shape)) or "scalar"


def wanted_shapes(examples: Shapes, specs: list[ShapeSpec], channels_last: bool = False) -> Shapes:
    """A named input outranks a named dimension, which outranks a bare shape."""
    shapes = {name: list(shape) for name, shape in examples.items()}
    for spec in sorted(specs, key=lambda spec: (spec.name in examples, bool(spec.name))):
        if spec.name in shapes:
            shapes[spec.name] = list(spec.shape)
        elif not spec.name:
            _apply_bare(shapes, spec.shape)
        elif spec.name in DIMENSIONS:
            _apply_dimension(shapes, spec, channels_last)
        else:
            raise WorkerError(
                f'--shape names "{spec.name}", which is neither an input ({_listed(examples)}) '
                f"nor a dimension ({', '.join(DIMENSIONS)})"
            )
    return shapes


def _apply_bare(shapes: Shapes, shape: list[int]) -> None:
    first = next(iter(shapes.values()))
    if any(other != first for other in shapes.values()):
        raise WorkerError(
            f"the inputs differ in shape ({_listed(shapes)}), so say which one is meant: "
            f"--shape {next(iter(shapes))}:{shape_text(shape)}"
        )
    shapes.update({name: list(shape) for name in shapes})


def _apply_dimension(shapes: Shapes, spec: ShapeSpec, channels_last: bool) -> None:
    """One name means one size, so it covers the axes that match its first occurrence."""
    if len(spec.shape) != 1:
        raise WorkerError(f"a dimension takes one number, as in --shape {spec.name}:8")
    places = [
        (shape, axis)
        for shape in shapes.values()
        if (axis := _axis_of(spec.name, len(shape), channels_last)) is not None
    ]
    if not places:
        raise WorkerError(f"no input has a {spec.name} dimension; the inputs are {_listed(shapes)}")
    first_shape, first_axis = places[0]
    size = first_shape[first_axis]
    for shape, axis in places:
        if shape[axis] == size:
            shape[axis] = spec.shape[0]


def _axis_of(dimension: str, rank: int, channels_last: bool) -> int | None:
    if dimension == "batch":
        return 0 if rank >= 1 else None
    if dimension == "sequence":
        return 1 if rank in (2, 3) else None
    width = rank - (2 if channels_last else 1)
    return {"height": width - 1, "width": width}[dimension] if rank >= 4 else None


def _listed(shapes: Shapes) -> str:
    return ", ".join(f"{name} {shape_text(shape)}" for name, shape in shapes.items())
