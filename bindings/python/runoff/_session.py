"""A model that is loaded and ready to run."""

import atexit
import ctypes
import json
import os
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import count, takewhile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from runoff._errors import InputError, UnsupportedError
from runoff._library import STRICT, TRUST, Options, Pair, Tensor, check, library, text

# By ONNX's numbers.
DTYPES = {
    1: "float32", 2: "uint8", 3: "int8", 4: "uint16", 5: "int16", 6: "int32", 7: "int64", 9: "bool",
    10: "float16", 11: "float64", 12: "uint32", 13: "uint64", 16: "bfloat16",
}  # fmt: skip
NUMBERS = {name: number for number, name in DTYPES.items()}

Arrays = dict[str, NDArray[Any]]


class Value(NamedTuple):
    """An input or output. None stands for what the model leaves open."""

    name: str
    dtype: str | None
    shape: tuple[int | None, ...] | None


class _Handle:
    """Closes the session once neither its owner nor a call under way holds this."""

    def __init__(self, pointer: ctypes.c_void_p) -> None:
        self.pointer = pointer
        self._close = library.runoff_close

    def __del__(self) -> None:
        self._close(self.pointer)


def _listed(at: Callable[[Any, int], Any], handle: Any) -> Iterator[Any]:
    return takewhile(bool, (at(handle, index) for index in count()))


def _describe(tensor: Tensor) -> Value:
    sizes = tuple(None if size < 0 else size for size in tensor.shape[: max(tensor.rank, 0)])
    return Value(text(tensor.name), DTYPES.get(tensor.dtype), None if tensor.rank < 0 else sizes)


def _encode(words: str) -> bytes:
    if "\0" in words:
        raise InputError(f"{words!r} holds a null character")
    return os.fsencode(words)


def _cell(value: Any) -> str:
    """As a table would hold it. NaN is the only value that differs from itself."""
    if value is None or (isinstance(value, float | np.floating) and value != value):
        return ""
    if str(value) in ("<NA>", "NaT"):
        return ""
    return str(value).lower() if isinstance(value, bool | np.bool_) else str(value)


def _pairs(items: Iterable[tuple[Any, Any]]) -> "ctypes.Array[Pair]":
    pairs = [Pair(_encode(str(name)), _encode(_cell(value))) for name, value in items]
    return (Pair * len(pairs))(*pairs)


def _point_at(name: str | None, array: NDArray[Any]) -> Tensor:
    """The array must be dense and aligned, and outlive the result."""
    number = NUMBERS.get(array.dtype.name)
    if number is None or not array.dtype.isnative:
        raise InputError(f"an input of {array.dtype} cannot be given; convert it with astype()")
    shape = (ctypes.c_int64 * array.ndim)(*array.shape)
    label = None if name is None else _encode(name)
    return Tensor(label, number, array.ndim, shape, array.ctypes.data, array.nbytes)


def _copy_out(tensor: Tensor) -> NDArray[Any]:
    try:
        dtype = np.dtype(DTYPES[tensor.dtype])
    except (KeyError, TypeError):
        raise UnsupportedError(
            f'NumPy lacks the type of output "{text(tensor.name)}"; for bfloat16, import ml_dtypes'
        ) from None
    array = np.empty(tensor.shape[: tensor.rank], dtype)
    ctypes.memmove(array.ctypes.data, tensor.data, tensor.bytes)
    return array


def _setting(key: str, value: Any) -> str:
    """A line of TOML, which reads JSON's numbers, strings and lists."""
    return f"{json.dumps(key)} = {json.dumps(value, ensure_ascii=False, default=os.fspath)}"


class Session:
    """Opens a model on one runtime, or a result on its winner. Many threads may run it at once.

    `runtime` is as `-r` takes it, and `processing` holds settings for predict(), such as
    {"task": "classify"}. A result from another CPU or runtime version gives a warning, or with
    `strict` an InputError. `trust` lets a result name a program, Python code or a library to run.
    """

    def __init__(
        self,
        model: str | os.PathLike[str],
        runtime: str | None = None,
        *,
        processing: Mapping[str, Any] | None = None,
        strict: bool = False,
        trust: bool = False,
    ) -> None:
        settings = "\n".join(_setting(*pair) for pair in (processing or {}).items())
        flags = STRICT * bool(strict) | TRUST * bool(trust)
        options = Options(ctypes.sizeof(Options), _encode(runtime or ""), _encode(settings), flags)
        pointer = ctypes.c_void_p()
        check(library.runoff_open(_encode(os.fspath(model)), options, ctypes.byref(pointer)))
        self._handle: _Handle | None = _Handle(pointer)
        _OPEN.add(self)
        self.runtime = text(library.runoff_runtime(pointer))
        self.runtime_version = text(library.runoff_runtime_version(pointer))
        self.inputs = [_describe(each[0]) for each in _listed(library.runoff_input, pointer)]
        self.outputs = [_describe(each[0]) for each in _listed(library.runoff_output, pointer)]
        self.warnings = [text(line) for line in _listed(library.runoff_warning, pointer)]
        for line in self.warnings:
            warnings.warn(line, RuntimeWarning, stacklevel=2)

    def run(self, /, *inputs: ArrayLike | Mapping[str, ArrayLike], **named: ArrayLike) -> Arrays:
        """Takes arrays in the model's order, by name, or in one mapping. Outputs are by name.

        Dense arrays are read where they lie. A list takes the input's type; an array must have it.
        """
        given: list[tuple[str | None, Any]] = []
        for each in inputs:
            given += each.items() if isinstance(each, Mapping) else [(None, each)]
        given += named.items()
        arrays = [self._as_array(place, *pair) for place, pair in enumerate(given)]
        pointed = [_point_at(name, array) for (name, _), array in zip(given, arrays, strict=True)]
        tensors = (Tensor * len(pointed))(*pointed)
        return self._call(library.runoff_run, tensors, len(tensors))[0]

    def predict(
        self, item: bytes | str | os.PathLike[str] | NDArray[np.uint8] | Mapping[str, Any]
    ) -> dict[str, Any]:
        """The task's prediction for a text, or a picture: its Path, its file's bytes or its pixels.

        Pixels are [height, width, channels], in RGB. A segmentation has its classes in "mask".
        For a model that was trained on a table, it takes a row: raw values by their columns' names.
        """
        if hasattr(item, "items"):
            cells = _pairs(item.items())
            row: dict[str, Any] = json.loads(
                self._call(library.runoff_predict_row, cells, len(cells))[1]
            )
            return row
        if isinstance(item, os.PathLike):
            with open(item, "rb") as file:
                item = file.read()
        if isinstance(item, str) and len(self.inputs) == 1 and len(self.inputs[0].shape or ()) > 2:
            raise InputError("a str is a text, and the model takes a picture; give Path(name)")
        content = item.encode() if isinstance(item, str) else item
        array = np.frombuffer(content, np.uint8) if isinstance(content, bytes) else content
        array = np.ascontiguousarray(np.atleast_3d(array) if np.ndim(array) > 1 else array)
        outputs, line = self._call(library.runoff_predict, _point_at(None, array))
        prediction: dict[str, Any] = json.loads(line)
        del prediction["input"]
        if "runoff.mask" in outputs:
            prediction["mask"] = outputs["runoff.mask"]
        return prediction

    def close(self) -> None:
        """Frees the model, once the calls that are under way have ended."""
        self._handle = None

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<runoff.Session on {self.runtime} {self.runtime_version}>"

    def _as_array(self, place: int, name: str | None, values: Any) -> NDArray[Any]:
        if isinstance(values, list | tuple | int | float):
            known = (
                each
                for at, each in enumerate(self.inputs)
                if name == each.name or (name, at) == (None, place)
            )
            values = np.array(values, next((each.dtype for each in known), None))
        array = np.asarray(values)
        return array if array.flags.c_contiguous and array.flags.aligned else array.copy()

    def _call(self, function: Any, *arguments: Any) -> tuple[Arrays, str]:
        handle = self._handle
        if handle is None:
            raise InputError("the session is closed")
        outputs = ctypes.c_void_p()
        try:
            check(function(handle.pointer, *arguments, ctypes.byref(outputs)))
            tensors = (each[0] for each in _listed(library.runoff_outputs_at, outputs))
            arrays = {text(tensor.name): _copy_out(tensor) for tensor in tensors}
            return arrays, text(library.runoff_outputs_prediction(outputs))
        finally:
            library.runoff_outputs_free(outputs)


_OPEN: "weakref.WeakSet[Session]" = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    """A worker's files would otherwise stay behind."""
    for session in list(_OPEN):
        session.close()
