"""Fits another form of a model to the workload, whose tensors may have other names and layouts.

A converter renames tensors, sorts them anew, and moves the channels last. So tensors are paired by
name where that can be done, else by shape, else in order. Parity shows whether that was right.
"""

from __future__ import annotations

import re
from typing import Callable, NamedTuple

from runoff_worker.arrays import Array, cast, to_array, to_tensor
from runoff_worker.errors import WorkerError
from runoff_worker.runtime import LoadRequest, Options, Signature
from runoff_worker.shapes import shape_text
from runoff_worker.tensors import RawTensor

OPTIONS = ["inputs", "outputs", "channels_last"]


class Link(NamedTuple):
    wanted: Signature
    own: Signature
    # The workload's axes in the order that the model has them; empty if that is the same.
    axes: list[int]


class Mapping:
    def __init__(
        self,
        request: LoadRequest,
        options: Options,
        inputs: list[Signature],
        outputs: list[Signature],
    ) -> None:
        if len(inputs) != len(request.inputs):
            raise _unmatched("inputs", request.inputs, inputs)
        paired = _pair("inputs", request.inputs, inputs, options.get("inputs"))
        forced = options.switch("channels_last")
        self.inputs = [_link(*pair, "last" if forced else "") for pair in paired]
        moved = next((link.axes for link in self.inputs if link.axes), [])
        like_inputs = "" if not moved else "last" if moved[-1] == 1 else "first"
        paired = _pair("outputs", request.outputs, outputs, options.get("outputs"))
        self.outputs = [_link(*pair, like_inputs) for pair in paired]

    def own_shapes(self) -> dict[str, list[int]]:
        return {link.own.name: _moved(link.wanted.sizes, link.axes) for link in self.inputs}

    def to_model(self, tensors: list[RawTensor]) -> dict[str, Array]:
        """Copies, under the model's own names."""
        arrays = {}
        for link, tensor in zip(self.inputs, tensors):
            array = to_array(tensor).transpose(link.axes or range(len(tensor.shape)))
            arrays[link.own.name] = cast(array, link.own.dtype).copy()
        return arrays

    def from_model(self, arrays: dict[str, Array]) -> list[RawTensor]:
        tensors = []
        for link in self.outputs:
            array = arrays[link.own.name]
            if link.axes:
                array = array.transpose([link.axes.index(axis) for axis in range(array.ndim)])
            if _kind(link.wanted.dtype) == _kind(array.dtype.name) != "":
                array = cast(array, link.wanted.dtype)
            tensors.append(to_tensor(link.wanted.name, array))
        return tensors

    def settings(self) -> dict[str, str]:
        changes = [
            f"{link.wanted.name} is {link.own.name}" + (", transposed" if link.axes else "")
            for link in self.inputs + self.outputs
            if link.axes or link.wanted.name != link.own.name
        ]
        return {"mapping": "; ".join(changes)} if changes else {}


def _kind(dtype: str) -> str:
    return "float" if dtype.startswith("float") else "int" if "int" in dtype else ""


def _plain(name: str) -> str:
    return re.sub(r"^serving_default_|:0$", "", name)


def _natural_order(value: Signature) -> list[str]:
    """output_2 before output_10."""
    return [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", value.name)]


def _moved(sizes: list[int], axes: list[int]) -> list[int]:
    return [sizes[axis] for axis in axes] if axes else sizes


def _layouts(wanted: Signature, own: Signature) -> dict[str, list[int]]:
    """Those that fit: as it is, with the channels moved last, or with them moved first."""
    if wanted.shape is None or own.shape is None:
        return {"": []}
    rank = len(wanted.shape)
    if rank != len(own.shape):
        return {}
    layouts: dict[str, list[int]] = {"": []}
    if rank > 2:
        layouts.update(last=[0, *range(2, rank), 1], first=[0, rank - 1, *range(1, rank - 1)])
    return {
        name: axes
        for name, axes in layouts.items()
        if all(a == b or min(a, b) < 0 for a, b in zip(_moved(wanted.sizes, axes), own.sizes))
    }


def _link(wanted: Signature, own: Signature, preferred: str) -> Link:
    layouts = _layouts(wanted, own)
    if not layouts:
        raise WorkerError(
            f"its {_listed([own])} does not fit {_listed([wanted])} in any layout; "
            "give another form of the same model, or --shape"
        )
    # A sequence has three axes too, and converters leave those alone.
    if len(wanted.sizes) < 4 and "" in layouts:
        preferred = ""
    return Link(wanted, own, layouts.get(preferred, next(iter(layouts.values()))))


def _pair(
    what: str, wanted: list[Signature], own: list[Signature], chosen: str | None
) -> list[tuple[Signature, Signature]]:
    left = {value.name: value for value in sorted(own, key=_natural_order)}
    if chosen is not None:
        names = chosen.split(",")
        if len(set(names)) != len(wanted) or not set(names) <= set(left):
            raise _unmatched(what, wanted, own)
        return [(value, left[name]) for value, name in zip(wanted, names)]
    partners: dict[str, Signature] = {}
    tests: list[Callable[[Signature, Signature], object]] = [
        lambda a, b: _plain(a.name) == _plain(b.name),
        lambda a, b: _layouts(a, b) and _kind(a.dtype) == _kind(b.dtype),
        _layouts,
        lambda a, b: len(wanted) == 1 == len(own),
    ]
    for fits in tests:
        for value in wanted:
            names = [name for name, other in left.items() if fits(value, other)]
            if names and value.name not in partners:
                partners[value.name] = left.pop(names[0])
    if len(partners) < len(wanted):
        raise _unmatched(what, wanted, own)
    return [(value, partners[value.name]) for value in wanted]


def _listed(values: list[Signature]) -> str:
    return ", ".join(f"{x.name} {shape_text(x.sizes).replace('-1', '?')}" for x in values)


def _unmatched(what: str, wanted: list[Signature], own: list[Signature]) -> WorkerError:
    return WorkerError(
        f"its {what} are {_listed(own)}, which cannot be matched to {_listed(wanted)}; "
        f"list its names in that order with opt.{what}=, or give another form of the same model"
    )
