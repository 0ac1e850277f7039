"""What a Python runtime's adapter provides. The server does the rest of the protocol."""

from __future__ import annotations

from typing import Any, Callable, NamedTuple, Protocol

from runoff_worker.channel import Message
from runoff_worker.errors import WorkerError
from runoff_worker.probing import Findings
from runoff_worker.recording import Placement, ProfileRequest, RecordedCall, placement_in
from runoff_worker.tensors import RawTensor
from runoff_worker.timing import Call


class Signature(NamedTuple):
    """An input at the shape of the first call, or an output, whose unknown sizes are -1."""

    name: str
    dtype: str = ""
    shape: list[int] | None = None
    # Of an input, over all the calls to come.
    min_shape: list[int] | None = None
    max_shape: list[int] | None = None
    dimension_names: list[str] | None = None

    @classmethod
    def of(cls, value: Message) -> Signature:
        return cls(**{field: value[field] for field in cls._fields if field in value})

    @property
    def sizes(self) -> list[int]:
        return self.shape or []


class LoadRequest(NamedTuple):
    """docs/protocol.md explains the fields."""

    model: str
    device: str
    precision: str
    threads: int
    optimize: bool
    options: dict[str, str]
    inputs: list[Signature]
    outputs: list[Signature]
    fixed_shapes: bool = True
    model_precision: str = "fp32"
    cache_folder: str = ""

    @property
    def ordinal(self) -> int:
        """1 for cuda:1."""
        return int(self.device.partition(":")[2] or 0)


class InEffect(NamedTuple):
    device: str
    precision: str
    threads: int
    flush_denormals: bool | None
    settings: dict[str, str]
    # It found nothing in `cache_folder`, and compiled the model.
    compiled: bool = False


class LoadedModel:
    """Takes its inputs in the order of `LoadRequest.inputs`."""

    in_effect: InEffect
    # For a device that works on after a call has returned: waits until it is idle.
    synchronise: Callable[[], None] | None = None

    def bind(self, inputs: list[RawTensor]) -> Call:
        """Puts the inputs in place, on the device."""
        raise NotImplementedError

    def outputs(self, result: Any) -> list[RawTensor]:
        """From what a call returned, the outputs that were asked for, in the host's memory."""
        raise NotImplementedError

    def counters(self) -> dict[str, int]:
        return {}

    def profile(self, call: Call, request: ProfileRequest) -> list[RecordedCall]:
        """Makes the call under the runtime's profiler. The warm-up is left out."""
        raise NotImplementedError

    def placement(self, call: Call, request: ProfileRequest) -> Placement:
        return placement_in(self.profile(call, request)[0])


class Adapter(Protocol):
    """A module. Importing it loads the runtime's libraries."""

    # Which of `profile` and `placement` its models have.
    OPTIONAL_OPERATIONS: list[str]

    def version(self) -> str: ...

    def load(self, request: LoadRequest) -> LoadedModel: ...

    def probe(self, thorough: bool) -> Findings:
        """Tries a tiny model of its own, for `doctor`."""


class Options:
    """A row's `opt.` settings."""

    def __init__(self, runtime: str, given: dict[str, str], known: list[str]) -> None:
        for key in given:
            if key not in known and f"{key.partition('.')[0]}.NAME" not in known:
                listed = ", ".join(f"opt.{name}" for name in known if name != "mode")
                raise WorkerError(f"{runtime} has no option opt.{key}; it has {listed}")
        self.get = given.get

    def switch(self, key: str, default: bool = False) -> bool:
        value = self.get(key, str(default))
        if value.lower() not in ("true", "1", "false", "0"):
            raise WorkerError(f'opt.{key} is true or false, not "{value}"')
        return value.lower() in ("true", "1")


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
