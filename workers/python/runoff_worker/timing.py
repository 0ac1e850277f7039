"""The timing loop of the protocol's `time` request."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterator, Sequence
from typing import Callable, NamedTuple

Call = Callable[[], object]
Clock = Callable[[], int]

OVERHEAD_SAMPLES = 31


class Slice(NamedTuple):
    first: int = 0
    untimed: int = 0
    batch: int = 1
    group: int = 1
    min_samples: int = 1
    max_samples: int = 1
    duration_ns: int = 0


class Timings(NamedTuple):
    untimed_ns: int
    samples_ns: list[int]
    overhead_ns: int


def time_slice(calls: Sequence[Call], plan: Slice, clock: Clock = time.perf_counter_ns) -> Timings:
    """`calls` holds one call for each bound sample."""
    overheads_ns = sorted(_time_batch([], clock) for _ in range(OVERHEAD_SAMPLES))
    untimed = list(itertools.islice(_rotation(calls, plan.first), plan.untimed))
    untimed_ns = _time_batch(untimed, clock) if untimed else 0

    rotation = _rotation(calls, plan.first)
    samples_ns: list[int] = []
    total_ns = 0
    for count in range(1, plan.max_samples + 1):
        sample_ns = _time_batch(list(itertools.islice(rotation, plan.batch)), clock)
        samples_ns.append(sample_ns)
        total_ns += sample_ns
        if total_ns >= plan.duration_ns and count >= plan.min_samples and count % plan.group == 0:
            break
    return Timings(untimed_ns, samples_ns, overheads_ns[OVERHEAD_SAMPLES // 2])


def _rotation(calls: Sequence[Call], first: int) -> Iterator[Call]:
    return itertools.islice(itertools.cycle(calls), first % len(calls), None)


def _time_batch(batch: list[Call], clock: Clock) -> int:
    start_ns = clock()
    for call in batch:
        call()
    return clock() - start_ns
