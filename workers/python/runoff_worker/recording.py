"""What a profiler saw, as the reply to the protocol's `profile` request."""

from __future__ import annotations

import collections
from typing import Any, Mapping, NamedTuple

# Steps times samples. It keeps a recording within one message.
MAX_RECORDED_TIMES = 250_000

# By device, the number of nodes of each type.
Placement = Mapping[str, Mapping[str, int]]


class ProfileRequest(NamedTuple):
    folder: str
    warmup: int = 0
    min_calls: int = 1
    max_calls: int = 1
    duration_ns: int = 0

    def is_met(self, calls: int, spent_ns: int) -> bool:
        return calls >= self.max_calls or (calls >= self.min_calls and spent_ns >= self.duration_ns)


class Step(NamedTuple):
    type: str
    op_type: str
    device: str


class TimedStep(NamedTuple):
    step: Step
    start_ns: int
    time_ns: int


class RecordedCall(NamedTuple):
    call_ns: int
    steps: list[TimedStep]


def recording_reply(calls: list[RecordedCall]) -> dict[str, Any]:
    """A step has no name of its own, so it is known as the nth of its kind in a call."""
    places: dict[tuple[Step, int], int] = {}
    rows: list[dict[int, TimedStep]] = []
    for call in calls:
        if len(places) * (len(rows) + 1) > MAX_RECORDED_TIMES:
            break
        seen: collections.Counter[Step] = collections.Counter()
        rows.append({})
        for timed in call.steps:
            seen[timed.step] += 1
            rows[-1][places.setdefault((timed.step, seen[timed.step]), len(places))] = timed
    samples = [
        {
            "call_ns": call.call_ns,
            "times_ns": [row[at].time_ns if at in row else 0 for at in places.values()],
            "starts_ns": [row[at].start_ns if at in row else 0 for at in places.values()],
        }
        for call, row in zip(calls, rows)
    ]
    steps = [{"name": f"{step.type} {count}", **step._asdict()} for step, count in places]
    return {"by_node": False, "steps": steps, "samples": samples}


def placement_in(call: RecordedCall) -> Placement:
    devices: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for timed in call.steps:
        devices[timed.step.device][timed.step.op_type] += 1
    return devices
