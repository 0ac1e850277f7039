"""The worker's end of the pipes to runoff: one JSON object on each line."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator
from typing import Any, BinaryIO, Dict

Message = Dict[str, Any]


def _descriptor(pipe: str) -> int:
    # The launcher of a virtual environment is sure to pass on only the handles.
    if sys.platform == "win32":
        import msvcrt

        return msvcrt.open_osfhandle(int(os.environ[f"RUNOFF_{pipe}_HANDLE"]), 0)
    return int(os.environ[f"RUNOFF_{pipe}_FD"])


class Channel:
    def __init__(self, requests: BinaryIO, replies: BinaryIO) -> None:
        self._requests = requests
        self._replies = replies

    @classmethod
    def inherited(cls) -> Channel:
        try:
            requests = _descriptor("REQUEST")
            replies = _descriptor("REPLY")
            os.set_inheritable(requests, False)
            os.set_inheritable(replies, False)
        except (KeyError, ValueError, OSError):
            sys.exit("a worker is started by runoff itself; try `runoff bench MODEL`")
        return cls(os.fdopen(requests, "rb"), os.fdopen(replies, "wb"))

    def lines(self) -> Iterator[bytes]:
        """Ends when runoff closes the pipe."""
        return iter(self._requests)

    def send(self, message: Message) -> None:
        line = json.dumps(message, ensure_ascii=False) + "\n"
        self._replies.write(line.encode(errors="replace"))
        self._replies.flush()
