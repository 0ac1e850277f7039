"""What a Python runtime's adapter provides. The server does the rest of the protocol."""

from typing import NamedTuple, Protocol

from runoff_worker.errors import WorkerError
from runoff_worker.recording import ProfileRequest, RecordedCall
from runoff_worker.tensors import RawTensor
from runoff_worker.timing import Call


class LoadRequest(NamedTuple):
    model: str
    device: str
    precision: str
    threads: int
    optimize: bool
    options: dict[str, str]
    input_names: list[str]
    output_names: list[str]


class InEffect(NamedTuple):
    device: str
    precision: str
    threads: int
    flush_denormals: bool
    settings: dict[str, str]


class LoadedModel(Protocol):
    """Takes its inputs in the order of `LoadRequest.input_names`."""

    in_effect: InEffect

    def bind(self, inputs: list[RawTensor]) -> Call:
        """Puts the inputs in place. The call returns once its outputs can be read."""

    def outputs(self, result: object) -> list[RawTensor]:
        """From what a call returned, the outputs that were asked for, under those names."""

    def profile(self, call: Call, request: ProfileRequest) -> list[RecordedCall]:
        """Makes the call under the runtime's profiler. The warm-up is left out."""


class Adapter(Protocol):
    """A module. Importing it loads the runtime's libraries."""

    def version(self) -> str: ...

    def load(self, request: LoadRequest) -> LoadedModel: ...


def match_names(wanted: list[str], own: list[str], what: str) -> list[int]:
    """For each wanted name, an index into `own`: by name if all are known, else by position."""
    if set(wanted) <= set(own):
        return [own.index(name) for name in wanted]
    if len(wanted) == len(own):
        return list(range(len(own)))
    raise WorkerError(
        f"its {what} are {', '.join(own)}, which cannot be matched to {', '.join(wanted)}; "
        "give it another form of the same model"
    )
