"""What `doctor` learns from a runtime, as the reply to the protocol's `probe` request."""

from __future__ import annotations

from typing import Callable

from runoff_worker.channel import Message
from runoff_worker.errors import WorkerError, cause_of


class Findings:
    def __init__(self) -> None:
        self._abilities: dict[str, Message] = {}
        # Of CUDA and cuDNN, as the runtime was built with them.
        self.versions: dict[str, str] = {}

    def note(self, ability: str, state: str, detail: str = "") -> None:
        self._abilities[ability] = {"state": state, "detail": detail}

    def attempt(self, ability: str, gives_right_answer: Callable[[], bool]) -> None:
        try:
            if not gives_right_answer():
                raise WorkerError("a tiny model gave a wrong answer")
        except Exception as error:
            self.note(ability, "no", cause_of(error))
        else:
            self.note(ability, "yes")

    def copy(self, ability: str, to: str) -> None:
        self._abilities[to] = self._abilities[ability]

    def as_message(self) -> Message:
        return {"abilities": self._abilities, "versions": self.versions}
