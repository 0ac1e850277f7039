"""Runs calls under PyTorch's profiler, and keeps the operators that the model itself asked for."""

from __future__ import annotations

import json
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import torch

from runoff_worker.errors import WorkerError
from runoff_worker.pytorch.operator_types import onnx_type
from runoff_worker.recording import ProfileRequest, RecordedCall, Step, TimedStep
from runoff_worker.timing import Call

CALL_LABEL = "runoff call"


class Span(NamedTuple):
    name: str
    start_ns: int
    end_ns: int


def record_calls(call: Call, request: ProfileRequest, device: str) -> list[RecordedCall]:
    # The warm-up is profiled too, since the profiler has a first call of its own.
    with torch.autograd.profiler.profile(use_kineto=True) as profiler:
        for _ in range(request.warmup):
            _labelled(call)
        calls = 0
        start_ns = time.perf_counter_ns()
        while not request.is_met(calls, time.perf_counter_ns() - start_ns):
            _labelled(call)
            calls += 1
    # Far quicker than the profiler's own list, which makes an object for each event.
    with tempfile.TemporaryDirectory(dir=request.folder) as folder:
        file = Path(folder) / "trace.json"
        profiler.export_chrome_trace(str(file))
        events = json.loads(file.read_text("utf-8", errors="replace"), strict=False)["traceEvents"]
    recorded = calls_in(events, device)[request.warmup :]
    if not recorded:
        raise WorkerError("PyTorch's profiler recorded no call; is the model running one itself?")
    return recorded


def calls_in(events: list[dict[str, Any]], device: str) -> list[RecordedCall]:
    """An operator that another one calls is part of that one."""
    calls: list[tuple[Span, list[list[Span]]]] = []
    for span in _spans(events):
        if span.name == CALL_LABEL:
            calls.append((span, []))
        elif calls and span.start_ns < calls[-1][0].end_ns:
            families = calls[-1][1]
            if families and span.start_ns < families[-1][0].end_ns:
                families[-1].append(span)
            else:
                families.append([span])
    return [
        RecordedCall(
            call.end_ns - call.start_ns, [_timed(family, call, device) for family in families]
        )
        for call, families in calls
    ]


def _labelled(call: Call) -> None:
    with torch.autograd.profiler.record_function(CALL_LABEL):
        call()


def _spans(events: list[dict[str, Any]]) -> list[Span]:
    """Of the calls and of their thread's operators, each before those inside it."""
    threads = {event["tid"] for event in events if event.get("name") == CALL_LABEL}
    spans = []
    for event in events:
        name = event.get("name", "")
        # What has no namespace, such as TorchScript's `forward`, only wraps operators.
        is_operator = event.get("cat") == "cpu_op" and "::" in name
        if (is_operator or name == CALL_LABEL) and event["ph"] == "X" and event["tid"] in threads:
            start_ns = round(event["ts"] * 1000)
            spans.append(Span(name, start_ns, start_ns + round(event["dur"] * 1000)))
    return sorted(spans, key=lambda span: (span.start_ns, -span.end_ns))


def _timed(family: list[Span], call: Span, device: str) -> TimedStep:
    outer, *inner = family
    step = Step(outer.name, onnx_type(outer.name, {span.name for span in inner}), device)
    return TimedStep(step, outer.start_ns - call.start_ns, outer.end_ns - outer.start_ns)
