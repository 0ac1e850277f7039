"""Records what a build reads, so that runoff can tell without Python when it has gone stale."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import importlib.metadata
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from runoff_worker.bytecode import PACKAGE_FOLDERS
from runoff_worker.channel import Message

# Installed code is covered by its version, and the system's files say nothing about a model.
FOREIGN_FOLDERS = [
    Path(os.__file__).parent,
    Path(__file__).parent.parent,
    *map(Path, ["/dev", "/etc", "/proc", "/sys", "/usr/lib", "/usr/share"]),
]


class Dependencies:
    def __init__(self) -> None:
        self._files: set[Path] = set()
        self._variables: dict[str, str] = {}
        self._opened: set[Path] = set()
        self._written: set[Path] = set()
        self._watching = False

    def add_file(self, path: str | Path) -> None:
        """The file need not exist: then its appearing makes the build stale."""
        self._files.add(Path(path).absolute())

    def add_variable(self, name: str) -> None:
        self._variables.setdefault(name, os.environ.get(name, ""))

    @contextlib.contextmanager
    def watch(self) -> Iterator[None]:
        """Adds the files that the block reads, and the variables that the user's code reads."""
        # An audit hook can never be removed, so it has a switch.
        sys.addaudithook(self._on_audit_event)
        self._watching = True
        try:
            with self._watch_variables(), self._watch_native_readers():
                yield
        finally:
            self._watching = False
        read = self._opened - self._written
        self._files |= {path for path in read if is_local(path) and path.is_file()}

    def describe(self) -> Message:
        modules = _module_files()
        files = self._files | {path for path in modules.values() if is_local(path)}
        owners = _package_owners()
        return {
            "files": {str(path): _file_sha256(path) for path in files},
            # Hashed, since a variable may hold a secret.
            "variables": {
                name: hashlib.sha256(os.fsencode(value)).hexdigest()
                for name, value in self._variables.items()
            },
            # runoff fills in the versions.
            "packages": {owner: "" for name in modules for owner in owners.get(name, []) if owner},
        }

    def _on_audit_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and self._watching:
            path, _, flags = arguments
            writes = flags & (os.O_WRONLY | os.O_RDWR)
            _note(self._written if writes else self._opened, path)

    @contextlib.contextmanager
    def _watch_variables(self) -> Iterator[None]:
        environ_type = type(os.environ)
        look_up = environ_type.__getitem__

        def noting(environ: Any, name: Any) -> Any:
            caller = sys._getframe(1)
            # Past os.getenv and Mapping.get.
            while caller.f_back and caller.f_globals.get("__name__") in ("os", "collections.abc"):
                caller = caller.f_back
            file = Path(caller.f_code.co_filename)
            if isinstance(name, str) and file.is_absolute() and is_local(file):
                self.add_variable(name)
            return look_up(environ, name)

        with _replaced(environ_type, "__getitem__", noting):
            yield

    @contextlib.contextmanager
    def _watch_native_readers(self) -> Iterator[None]:
        """These open their files in Rust or C++, which raises no audit event."""
        with contextlib.ExitStack() as stack:
            for module_name, name in [("safetensors", "safe_open"), ("torch.jit", "load")]:
                with contextlib.suppress(ImportError, AttributeError):
                    module = importlib.import_module(module_name)
                    reader = self._noting_reader(getattr(module, name))
                    stack.enter_context(_replaced(module, name, reader))
            yield

    def _noting_reader(self, reader: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(reader, updated=())
        def noting(*args: Any, **kwargs: Any) -> Any:
            _note(self._opened, next(iter([*args, *kwargs.values()]), None))
            return reader(*args, **kwargs)

        return noting


@contextlib.contextmanager
def _replaced(owner: object, name: str, replacement: object) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, replacement)
    try:
        yield
    finally:
        setattr(owner, name, original)


def _note(paths: set[Path], opened: object) -> None:
    if isinstance(opened, (str, bytes, os.PathLike)):
        paths.add(Path(os.fsdecode(opened)).absolute())


def is_local(path: Path) -> bool:
    return not (
        path.suffix == ".pyc"
        or PACKAGE_FOLDERS.intersection(path.parts)
        or any(folder in path.parents for folder in FOREIGN_FOLDERS)
    )


def _package_owners() -> Mapping[str, list[str]]:
    if sys.version_info >= (3, 10):
        return importlib.metadata.packages_distributions()
    return {
        module: [package.metadata["Name"]]
        for package in importlib.metadata.distributions()
        for module in (package.read_text("top_level.txt") or package.metadata["Name"] or "").split()
    }


def _module_files() -> dict[str, Path]:
    files = {}
    for name, module in list(sys.modules.items()):
        # Asking a lazy module for an attribute could import anything.
        file = getattr(module, "__dict__", {}).get("__file__")
        # torch writes its _remote_module files afresh in each process, in a temporary folder.
        if isinstance(file, str) and os.path.isabs(file) and not name.startswith("_remote_module"):
            files[name] = Path(file)
    return files


def _file_sha256(path: Path) -> str:
    if not path.is_file():
        return ""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()
