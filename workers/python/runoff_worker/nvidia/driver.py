"""The CUDA driver, which every machine with a working GPU has, a Jetson too."""

from __future__ import annotations

import ctypes
import sys
from typing import Any

from runoff_worker.arrays import Array
from runoff_worker.errors import UnavailableError, WorkerError

LIBRARY = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
CAPABILITY_ATTRIBUTES = (75, 76)
NON_BLOCKING_STREAM = 1


class Gpu:
    """Its primary context, which the runtimes use as well, becomes this thread's."""

    def __init__(self, ordinal: int) -> None:
        try:
            self._library = ctypes.CDLL(LIBRARY)
        except OSError:
            raise UnavailableError(f"there is no NVIDIA driver ({LIBRARY}); install it") from None
        try:
            self.call("cuInit", 0)
            self._device = self._made(ctypes.c_int, "cuDeviceGet", ordinal)
        except WorkerError as error:
            raise UnavailableError(f"the driver has no GPU {ordinal} ({error})") from None
        self._context = self._made(ctypes.c_void_p, "cuDevicePrimaryCtxRetain", self._device)
        self.call("cuCtxSetCurrent", self._context)

    def call(self, function: str, *arguments: Any) -> None:
        if status := getattr(self._library, function)(*arguments):
            words = ctypes.c_char_p()
            self._library.cuGetErrorString(status, ctypes.byref(words))
            raise WorkerError(f"{function}: {words.value.decode() if words.value else status}")

    def name(self) -> str:
        letters = ctypes.create_string_buffer(256)
        self.call("cuDeviceGetName", letters, len(letters), self._device)
        return letters.value.decode()

    def capability(self) -> tuple[int, ...]:
        return tuple(
            self._made(ctypes.c_int, "cuDeviceGetAttribute", attribute, self._device).value
            for attribute in CAPABILITY_ATTRIBUTES
        )

    def new_stream(self) -> int:
        return int(self._made(ctypes.c_void_p, "cuStreamCreate", NON_BLOCKING_STREAM).value)

    def synchronise(self) -> None:
        """Waits for every stream."""
        self.call("cuCtxSetCurrent", self._context)
        self.call("cuCtxSynchronize")

    def allocate(self, size: int) -> Any:
        return self._made(ctypes.c_uint64, "cuMemAlloc_v2", ctypes.c_size_t(size))

    def _made(self, kind: Any, function: str, *arguments: Any) -> Any:
        made = kind()
        self.call(function, ctypes.byref(made), *arguments)
        return made


class Buffer:
    """Device memory that only grows. The driver aligns it to 256 bytes or more."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._address = ctypes.c_uint64()
        self._size = 0

    def __del__(self) -> None:
        self._free()

    def reserve(self, size: int) -> int:
        """Its address. Even an empty tensor needs one."""
        if max(size, 1) > self._size:
            self._free()
            self._address = self._gpu.allocate(max(size, 1))
            self._size = max(size, 1)
        return self._address.value

    def write(self, array: Array) -> int:
        address = self.reserve(array.nbytes)
        self._gpu.call("cuMemcpyHtoD_v2", self._address, *_extent(array))
        return address

    def read_into(self, array: Array) -> None:
        pointer, size = _extent(array)
        self._gpu.call("cuMemcpyDtoH_v2", pointer, self._address, size)

    def _free(self) -> None:
        if self._size:
            self._size = 0
            self._gpu.call("cuMemFree_v2", self._address)


def _extent(array: Array) -> tuple[ctypes.c_void_p, ctypes.c_size_t]:
    return ctypes.c_void_p(array.ctypes.data), ctypes.c_size_t(array.nbytes)
