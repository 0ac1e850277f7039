"""The worker's end of the pipes to runoff: one JSON object on each line."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator
from typing import Any, BinaryIO, Dict

Message = Dict[str, Any]


class Channel:
    def __init__(self, requests: BinaryIO, replies: BinaryIO) -> None:
        self._requests = requests
        self._replies = replies

    @classmethod
    def inherited(cls) -> Channel:
        try:
            requests = int(os.environ["RUNOFF_REQUEST_FD"])
            replies = int(os.environ["RUNOFF_REPLY_FD"])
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
