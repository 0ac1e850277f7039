"""Trains in the built-in engine, in this process."""

import csv
import ctypes
import json
import os
import signal
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from runoff._errors import InputError
from runoff._library import Listener, Training, check, library, text
from runoff._session import Session, _cell, _encode, _pairs, _point_at


class Network:
    """A network, layer by layer. A last dense layer for the targets is added if need be.

    Each method returns a longer network, and leaves this one as it is.
    """

    def __init__(self, layers: str = "") -> None:
        self.layers = layers

    def __str__(self) -> str:
        return self.layers

    def __repr__(self) -> str:
        return f"runoff.Network({self.layers!r})"

    def _then(self, *parts: object) -> "Network":
        return Network(f"{self.layers},{':'.join(map(str, parts))}".lstrip(","))

    def dense(self, width: int) -> "Network":
        return self._then("dense", width)

    def conv(self, filters: int, kernel: int = 3, stride: int = 1, groups: int = 1) -> "Network":
        """Padded to keep the image's size. With as many groups as channels it is depthwise."""
        return self._then("conv", filters, kernel, stride, groups)

    def max_pool(self, size: int = 2) -> "Network":
        return self._then("maxpool", size)

    def average_pool(self, size: int = 2) -> "Network":
        return self._then("avgpool", size)

    def global_pool(self) -> "Network":
        """The mean over all pixels or tokens."""
        return self._then("globalpool")

    def upsample(self, factor: int = 2) -> "Network":
        return self._then("upsample", factor)

    def batch_norm(self) -> "Network":
        return self._then("batchnorm")

    def layer_norm(self) -> "Network":
        return self._then("layernorm")

    def dropout(self, share: float) -> "Network":
        return self._then("dropout", share)

    def activation(self, name: str) -> "Network":
        """relu, tanh, sigmoid, gelu, silu, elu or leaky-relu."""
        return self._then(name)

    def relu(self) -> "Network":
        return self._then("relu")

    def embedding(self, tokens: int, width: int) -> "Network":
        return self._then("embedding", tokens, width)

    def positions(self) -> "Network":
        """Adds a learned vector to each token."""
        return self._then("positions")

    def attention(self, heads: int) -> "Network":
        return self._then("attention", heads)

    def flatten(self) -> "Network":
        return self._then("flatten")

    def reshape(self, *sizes: int) -> "Network":
        """Of one example."""
        return self._then("reshape", *sizes)

    def residual(self, block: "Network") -> "Network":
        """Adds what `block` makes of a value to that value."""
        return self._then("skip")._then(block)._then("add")


class Trained:
    """A model's file, and the `record` of its training as `runoff train --json` writes it."""

    def __init__(self, model: Path, record: dict[str, Any], html: str) -> None:
        self.model = model
        self.record = record
        self.metrics: dict[str, Any] = record["metrics"]
        self.html = html

    def session(self, runtime: str | None = None) -> Session:
        return Session(self.model, runtime)

    def __repr__(self) -> str:
        figures = {key: value for key, value in self.metrics.items() if isinstance(value, float)}
        return f"<runoff.Trained {self.model} {figures}>"


def _spelled(options: Mapping[str, Any]) -> list[tuple[str, Any]]:
    pairs: list[tuple[str, Any]] = []
    for given, value in options.items():
        key = {"base": "from", "network": "layers"}.get(given, given)
        if isinstance(value, Mapping):
            pairs.append((key, ",".join(f"{name}={each}" for name, each in value.items())))
        elif isinstance(value, list | tuple) and key in ("target", "ignore", "categorical"):
            pairs += [(key, each) for each in value]
        elif isinstance(value, list | tuple):
            pairs.append((key, ("x" if key == "size" else ",").join(map(str, value)) or "none"))
        elif value is not None:
            pairs.append((key, value))
    return pairs


def _write_table(columns: Any, file: Path) -> None:
    names = list(columns.keys())
    with file.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream)
        writer.writerow(names)
        for row in zip(*(columns[name] for name in names), strict=True):
            writer.writerow(map(_cell, row))


def _run(request: Training, progress: Callable[[str, float | None], object] | None) -> list[str]:
    failures: list[BaseException] = []

    def listen(_: object, line: bytes, left_s: float) -> int:
        try:
            if progress is not None:
                progress(text(line), None if left_s < 0 else left_s)
        except BaseException as failure:
            failures.append(failure)
        return len(failures)

    request.progress = Listener(listen)
    # Python would raise it on entering the listener, where ctypes drops it.
    defers_interrupt = (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )
    if defers_interrupt:
        signal.signal(signal.SIGINT, lambda *_: failures.append(KeyboardInterrupt()))
    report = ctypes.c_void_p()
    try:
        status = library.runoff_train(request, ctypes.byref(report))
        if failures:
            raise failures[0]
        check(status)
        return [text(library.runoff_report_json(report)), text(library.runoff_report_html(report))]
    finally:
        library.runoff_report_free(report)
        if defers_interrupt:
            signal.signal(signal.SIGINT, signal.default_int_handler)


def train(
    data: str | os.PathLike[str] | Mapping[str, Sequence[Any]] | tuple[Any, Any],
    output: str | os.PathLike[str],
    *,
    progress: Callable[[str, float | None], object] | None = None,
    **options: Any,
) -> Trained:
    """Trains a model and writes it to `output`, as `runoff train` does.

    `data` is a CSV table, a folder of class folders, a data frame or a dict of columns, or a pair
    of arrays (x, y). Each option of the command is a keyword: target="price", hidden=[50, 50].
    `base` stands for --from, and `network` takes a Network. `progress` gets a line and the seconds
    left. If it raises, or on Ctrl-C, training stops and leaves a checkpoint for resume=True.
    """
    pairs = _pairs(_spelled(options))
    request = Training(size=ctypes.sizeof(Training), output=_encode(os.fspath(output)))
    request.options, request.option_count = pairs, len(pairs)
    with tempfile.TemporaryDirectory(prefix="runoff-") as folder:
        if isinstance(data, str | os.PathLike):
            request.data = _encode(os.fspath(data))
        elif hasattr(data, "keys"):
            _write_table(data, Path(folder, "table.csv"))
            request.data = _encode(os.path.join(folder, "table.csv"))
        elif isinstance(data, tuple) and len(data) == 2:
            arrays = [np.require(each, requirements=["C", "A"]) for each in data]
            request.x, request.y = (ctypes.pointer(_point_at(None, each)) for each in arrays)
        else:
            raise InputError("the data is a path, a table of columns, or a tuple (x, y) of arrays")
        record, html = _run(request, progress)
    return Trained(Path(output), json.loads(record), html)
