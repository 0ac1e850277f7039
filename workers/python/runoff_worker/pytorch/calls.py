"""Between a module's nested arguments and results, and the flat named tensors of an ONNX file."""

from __future__ import annotations

import ctypes
import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Dict, NamedTuple

import torch

Named = Dict[str, torch.Tensor]


@dataclasses.dataclass(frozen=True)
class Slot:
    """Stands where the input of this index goes."""

    index: int


class CallForm(NamedTuple):
    """A module's arguments, with a Slot for each tensor. Other values stay as constants."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def fill(self, inputs: Sequence[torch.Tensor]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        def place(_: str, leaf: Any) -> Any:
            return inputs[leaf.index] if isinstance(leaf, Slot) else leaf

        return _map_leaves(self.args, "", place), _map_leaves(self.kwargs, "", place)


class FlatModule(torch.nn.Module):
    """Takes and returns plain tensors, so that every tracer sees the worker's order and names."""

    def __init__(self, module: torch.nn.Module, call: CallForm, writes_to_inputs: bool) -> None:
        super().__init__()
        self.model = module
        self.training = False
        self._call = call
        self._copies = writes_to_inputs

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        args, kwargs = self._call.fill([x.clone() for x in inputs] if self._copies else inputs)
        return tuple(flatten_result(self.model(*args, **kwargs)).values())

    def train(self, mode: bool = True) -> FlatModule:
        """The model is in eval mode already, and an exported program refuses to be told again."""
        return self


def split_arguments(
    args: Sequence[Any], kwargs: Mapping[str, Any], parameter_names: Sequence[str]
) -> tuple[CallForm, Named]:
    """Names each tensor after its parameter and its place inside it."""
    inputs: Named = {}

    def take(name: str, leaf: Any) -> Any:
        if not isinstance(leaf, torch.Tensor):
            return leaf
        inputs[_unused(name, inputs)] = leaf.detach().cpu()
        return Slot(len(inputs) - 1)

    def name_of(index: int) -> str:
        if index < len(parameter_names):
            return parameter_names[index]
        return "input" if len(args) == 1 else f"input_{index}"

    form = CallForm(
        tuple(_map_leaves(value, name_of(index), take) for index, value in enumerate(args)),
        {name: _map_leaves(value, name, take) for name, value in kwargs.items()},
    )
    return form, inputs


def flatten_result(result: Any, input_names: Sequence[str] = ()) -> Named:
    """The tensors in a result: "output" for a lone one, else named by key, field or position."""
    outputs: Named = {}
    for name, leaf in _leaves(result, ""):
        if isinstance(leaf, torch.Tensor):
            outputs[_unused(name, [*outputs, *input_names])] = leaf
    return outputs


def left_out_of(result: Any) -> list[str]:
    """The names of the parts of a result that are not tensors."""
    leaves = _leaves(result, "")
    return [name for name, leaf in leaves if leaf is not None and not torch.is_tensor(leaf)]


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).rpartition(".")[2]


def raw(tensor: torch.Tensor) -> memoryview:
    """The elements in row-major order. Works without NumPy, and for the types that it lacks."""
    dense = tensor.detach().to_dense().contiguous().cpu()
    size = dense.numel() * dense.element_size()
    if size == 0:
        return memoryview(b"")
    elements = (ctypes.c_ubyte * size).from_address(dense.data_ptr())
    vars(elements)["owner"] = dense
    return memoryview(elements)


def _leaves(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping):
        parts = list(value.items())
    elif dataclasses.is_dataclass(value):
        parts = [(field.name, getattr(value, field.name)) for field in dataclasses.fields(value)]
    elif isinstance(value, tuple) and hasattr(value, "_fields"):
        parts = list(zip(value._fields, value))
    elif isinstance(value, (tuple, list)):
        parts = list(enumerate(value))
        name = name or "output"
    else:
        yield name or "output", value
        return
    for key, part in parts:
        yield from _leaves(part, f"{name}_{key}" if name else str(key))


def _map_leaves(value: Any, name: str, change: Callable[[str, Any], Any]) -> Any:
    if isinstance(value, Mapping):
        return {key: _map_leaves(part, f"{name}_{key}", change) for key, part in value.items()}
    if isinstance(value, (tuple, list)):
        parts = [_map_leaves(part, f"{name}_{index}", change) for index, part in enumerate(value)]
        container = type(value)
        return getattr(container, "_make", container)(parts)
    return change(name, value)


def _unused(name: str, taken: Sequence[str] | Named) -> str:
    candidate = name
    repeat = 1
    while candidate in taken:
        repeat += 1
        candidate = f"{name}_{repeat}"
    return candidate
