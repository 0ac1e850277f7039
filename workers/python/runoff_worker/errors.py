"""The worker's own failures, and one-line accounts of other people's."""

from __future__ import annotations

import re

MAX_CAUSE_LENGTH = 300


class WorkerError(Exception):
    """A failure whose message is written for the user, with the cause and the cure."""


class UnavailableError(WorkerError):
    """A runtime or device is not on this machine."""


def root_of(error: BaseException) -> BaseException:
    """The exception that the others were raised from. Exporters wrap theirs in pages of advice."""
    while error.__cause__ is not None and not isinstance(error, WorkerError):
        error = error.__cause__
    return error


def cause_of(error: BaseException) -> str:
    root = root_of(error)
    if isinstance(root, WorkerError):
        return str(root)
    plain = re.sub(r"\x1b\[[0-9;]*m", "", str(root))
    lines = [line.strip() for line in plain.splitlines() if line.strip()]
    if not lines:
        return type(root).__name__
    # TorchScript's interpreter prints a traceback first and the error last.
    if "TorchScript interpreter" in lines[0]:
        cause = lines[-1]
    else:
        cause = f"{type(root).__name__}: {lines[0]}"
    return cause if len(cause) <= MAX_CAUSE_LENGTH else cause[: MAX_CAUSE_LENGTH - 3] + "..."


def missing_module(error: BaseException) -> str:
    """The top-level module whose absence caused `error`, or ""."""
    root = root_of(error)
    if isinstance(root, ModuleNotFoundError) and root.name and "." not in root.name:
        return root.name
    return ""


def some_of(names: list[str], limit: int = 4) -> str:
    rest = len(names) - limit
    return ", ".join(names[:limit]) + (f" and {rest} more" if rest > 0 else "")
