"""Decides where compiled Python code is kept.

Installed code is compiled once. Where Python may not keep the result beside the source, as with
PYTHONDONTWRITEBYTECODE or a read-only environment, it goes to runoff's cache; otherwise every heat
would compile PyTorch again, which takes several times as long as importing it. The user's own
files get no bytecode, so no __pycache__ appears among them.
"""

from __future__ import annotations

import contextlib
import os
import sys
from importlib import machinery
from typing import Any

PACKAGE_FOLDERS = {"site-packages", "dist-packages"}
STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
CACHE_VARIABLE = "LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME"
CACHE_HOME = os.environ.get(CACHE_VARIABLE) or os.path.expanduser("~/.cache")
CACHE = os.path.abspath(os.environ.get("RUNOFF_CACHE") or os.path.join(CACHE_HOME, "runoff"))


def keep_bytecode() -> None:
    _Loader.may_write_in_place = not sys.dont_write_bytecode
    sys.dont_write_bytecode = False
    finder = machinery.FileFinder.path_hook(
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (_Loader, machinery.SOURCE_SUFFIXES),
        (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
    )
    sys.path_hooks.insert(0, finder)
    sys.path_importer_cache.clear()


class _Loader(machinery.SourceFileLoader):
    """Python itself checks any bytecode against its source, wherever it was read from."""

    may_write_in_place = True

    def get_data(self, path: str) -> bytes:
        if path.endswith(".pyc") and not self._writes_in_place():
            with contextlib.suppress(OSError):
                return super().get_data(_in_cache(path))
        return super().get_data(path)

    def set_data(self, path: str, data: Any, *, _mode: int = 0o666) -> None:
        if _is_installed(self.path):
            super().set_data(path if self._writes_in_place() else _in_cache(path), data)

    def _writes_in_place(self) -> bool:
        return self.may_write_in_place and os.access(os.path.dirname(self.path), os.W_OK)


def _is_installed(file: str) -> bool:
    return file.startswith(STANDARD_LIBRARY) or not PACKAGE_FOLDERS.isdisjoint(file.split(os.sep))


def _in_cache(file: str) -> str:
    _, path = os.path.splitdrive(os.path.abspath(file))
    return os.path.join(CACHE, "bytecode", path.lstrip(os.sep))
