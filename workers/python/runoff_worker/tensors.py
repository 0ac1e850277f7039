"""Tensors in files, as the protocol passes them, free of any one runtime's types."""

from __future__ import annotations

import math
import mmap
import os
from typing import BinaryIO, NamedTuple

from runoff_worker.channel import Message
from runoff_worker.errors import WorkerError

ALIGNMENT = 64
ELEMENT_BYTES = {
    "bool": 1,
    "bfloat16": 2,
    **{f"float{bits}": bits // 8 for bits in (16, 32, 64)},
    **{f"{kind}{bits}": bits // 8 for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
}


class RawTensor(NamedTuple):
    name: str
    dtype: str
    shape: list[int]
    data: memoryview


class Buffers:
    """Memory that is reused from call to call, as an application's would be."""

    def __init__(self) -> None:
        self._held: dict[str, memoryview] = {}

    def copy(self, tensors: list[RawTensor]) -> list[RawTensor]:
        copies = []
        for tensor in tensors:
            size = tensor.data.nbytes
            if tensor.name not in self._held or len(self._held[tensor.name]) < size:
                self._held[tensor.name] = memoryview(bytearray(size))
            copy = self._held[tensor.name][:size]
            copy[:] = tensor.data.cast("B")
            copies.append(tensor._replace(data=copy))
        return copies


class TensorFiles:
    """Opens each file once, and keeps it open."""

    def __init__(self) -> None:
        self._mappings: dict[str, memoryview] = {}
        self._outputs: dict[str, BinaryIO] = {}

    def read(self, reference: Message) -> RawTensor:
        name, dtype, shape = reference["name"], reference["dtype"], reference["shape"]
        if dtype not in ELEMENT_BYTES:
            raise WorkerError(f'input "{name}" has type {dtype}, which the protocol lacks')
        size = math.prod(shape) * ELEMENT_BYTES[dtype]
        # The file of an empty tensor may be empty, and then cannot be mapped.
        whole = self._mapping(reference["file"]) if size else memoryview(b"")
        data = whole[reference["offset"] :][:size]
        if len(data) != size:
            raise WorkerError(f'input "{name}" reaches past the end of {reference["file"]}')
        return RawTensor(name, dtype, shape, data)

    def write(self, path: str, tensors: list[RawTensor]) -> list[Message]:
        if path not in self._outputs:
            self._outputs[path] = os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b")
        file = self._outputs[path]
        references = []
        offset = 0
        for name, dtype, shape, data in tensors:
            file.seek(offset)
            file.write(data)
            references.append({"name": name, "dtype": dtype, "shape": shape, "offset": offset})
            offset += math.ceil(data.nbytes / ALIGNMENT) * ALIGNMENT
        # An empty tensor at the end must still lie inside the file.
        file.write(bytes(max(offset - file.seek(0, os.SEEK_END), 0)))
        file.flush()
        return references

    def release(self, path: str) -> None:
        self._mappings.pop(path, None)

    def _mapping(self, path: str) -> memoryview:
        if path not in self._mappings:
            # Copy on write, because runtimes ask for writable buffers even to read them.
            with open(path, "rb") as file:
                mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
            self._mappings[path] = memoryview(mapping)
        return self._mappings[path]
