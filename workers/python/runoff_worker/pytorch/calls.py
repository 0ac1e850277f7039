"""Between a module's nested arguments and results, and the flat named tensors of an ONNX file."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import torch

Named = dict[str, torch.Tensor]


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
    return [name for name, leaf in leaves if not isinstance(leaf, torch.Tensor | None)]


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def _leaves(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping):
        parts = list(value.items())
    elif dataclasses.is_dataclass(value):
        parts = [(field.name, getattr(value, field.name)) for field in dataclasses.fields(value)]
    elif isinstance(value, tuple) and hasattr(value, "_fields"):
        parts = list(zip(value._fields, value, strict=True))
    elif isinstance(value, tuple | list):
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
    if isinstance(value, tuple | list):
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
