"""runoff.h through ctypes, which serves every Python version and releases the GIL in each call."""

import ctypes
import os
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path

from runoff._errors import InputError, RunoffError, UnavailableError, UnsupportedError

STRICT, TRUST = 1, 2
# RUNOFF_LIBRARY is for a checkout, where the library lies in the build folder.
NAME = "runoff.dll" if os.name == "nt" else "librunoff.so"
FILE = Path(os.environ.get("RUNOFF_LIBRARY") or Path(__file__).with_name(NAME)).absolute()


class Tensor(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("dtype", c_int32),
        ("rank", c_int32),
        ("shape", POINTER(c_int64)),
        ("data", c_void_p),
        ("bytes", c_size_t),
    )


class Options(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("runtime", c_char_p),
        ("processing", c_char_p),
        ("flags", c_uint64),
    )


class Pair(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("value", c_char_p))


Listener = ctypes.CFUNCTYPE(c_int32, c_void_p, c_char_p, ctypes.c_double)


class Training(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("data", c_char_p),
        ("x", POINTER(Tensor)),
        ("y", POINTER(Tensor)),
        ("output", c_char_p),
        ("options", POINTER(Pair)),
        ("option_count", c_size_t),
        ("progress", Listener),
        ("context", c_void_p),
    )


def _load() -> ctypes.CDLL:
    library = ctypes.CDLL(str(FILE))
    result = POINTER(c_void_p)
    functions = {
        "version": (c_char_p,),
        "last_error": (c_char_p,),
        "open": (c_int32, c_char_p, POINTER(Options), result),
        "close": (None, c_void_p),
        "runtime": (c_char_p, c_void_p),
        "runtime_version": (c_char_p, c_void_p),
        "warning": (c_char_p, c_void_p, c_size_t),
        "input": (POINTER(Tensor), c_void_p, c_size_t),
        "output": (POINTER(Tensor), c_void_p, c_size_t),
        "run": (c_int32, c_void_p, POINTER(Tensor), c_size_t, result),
        "predict": (c_int32, c_void_p, POINTER(Tensor), result),
        "predict_row": (c_int32, c_void_p, POINTER(Pair), c_size_t, result),
        "train": (c_int32, POINTER(Training), result),
        "report_json": (c_char_p, c_void_p),
        "report_html": (c_char_p, c_void_p),
        "report_free": (None, c_void_p),
        "outputs_at": (POINTER(Tensor), c_void_p, c_size_t),
        "outputs_prediction": (c_char_p, c_void_p),
        "outputs_free": (None, c_void_p),
    }
    for name, (returned, *taken) in functions.items():
        function = getattr(library, f"runoff_{name}")
        function.restype, function.argtypes = returned, taken
    return library


library = _load()
_ERRORS = {1: InputError, 2: UnsupportedError, 3: UnavailableError, 4: MemoryError}


def text(raw: bytes) -> str:
    return raw.decode(errors="replace")


def check(status: int) -> None:
    if status != 0:
        raise _ERRORS.get(status, RunoffError)(text(library.runoff_last_error()))


def version() -> str:
    return text(library.runoff_version())
