"""Answers the requests of the worker protocol, for any runtime that has an adapter."""

import contextlib
import gc
import importlib
import json
import time
from collections.abc import Iterator
from typing import cast

from runoff_worker.channel import Channel, Message
from runoff_worker.errors import UnavailableError, WorkerError, cause_of
from runoff_worker.recording import (
    ProfileRequest,
    RecordedCall,
    placement_reply,
    recording_reply,
)
from runoff_worker.runtime import Adapter, LoadedModel, LoadRequest
from runoff_worker.tensors import Buffers, RawTensor, TensorFiles
from runoff_worker.timing import Call, Slice, time_slice

PROTOCOL_VERSION = 1
ADAPTERS = {"torch": "runoff_worker.pytorch.adapter"}


def serve(channel: Channel, runtime: str) -> None:
    greeting = {"protocol": PROTOCOL_VERSION, "runtime": runtime}
    try:
        with _long_lived_objects():
            adapter = cast(Adapter, importlib.import_module(ADAPTERS[runtime]))
    except Exception as error:
        unavailable = UnavailableError(f"cannot import {runtime}: {cause_of(error)}")
        channel.send(greeting | _failure(unavailable))
        return
    server = Server(adapter)
    capabilities = {"ops": list(server.operations), "max_in_flight": 1, "rereads_inputs": True}
    channel.send(greeting | {"version": adapter.version(), "capabilities": capabilities})
    for line in channel.lines():
        channel.send(server.answer(line))


class Server:
    def __init__(self, adapter: Adapter) -> None:
        self.operations = {
            "load": self._load,
            "infer": self._infer,
            "bind": self._bind,
            "time": self._time,
            "release": self._release,
            "profile": self._profile,
            "placement": self._placement,
        }
        self._adapter = adapter
        self._files = TensorFiles()
        self._buffers = Buffers()
        self._model: LoadedModel | None = None
        self._input_names: list[str] = []
        self._calls: list[Call] = []

    def answer(self, line: bytes) -> Message:
        reply: Message = {"id": None}
        try:
            request = json.loads(line)
            reply["id"] = request["id"]
            if request["op"] not in self.operations:
                raise WorkerError(f'this worker has no operation "{request["op"]}"')
            return reply | self.operations[request["op"]](request)
        except Exception as error:
            return reply | _failure(error)

    def _load(self, request: Message) -> Message:
        if self._model is not None:
            raise WorkerError("a worker loads one model; start another worker")
        self._input_names = [value["name"] for value in request["inputs"]]
        load = LoadRequest(
            model=request["model"],
            device=request.get("device", "cpu"),
            precision=request.get("precision", "default"),
            threads=request["threads"],
            optimize=request.get("optimize", True),
            options=request.get("options") or {},
            input_names=self._input_names,
            output_names=request["outputs"],
        )
        with _long_lived_objects():
            self._model = self._adapter.load(load)
        return self._model.in_effect._asdict()

    def _infer(self, request: Message) -> Message:
        model, inputs = self._loaded(), self._inputs(request["inputs"])
        start = time.perf_counter_ns()
        call = model.bind(inputs)
        bound = time.perf_counter_ns()
        result = call()
        run = time.perf_counter_ns()
        outputs = model.outputs(result)
        if not request.get("timed"):
            return {"outputs": self._files.write(request["output_file"], outputs)}
        outputs = self._buffers.copy(outputs)
        times = {
            "copy_in_ns": bound - start,
            "model_ns": run - bound,
            "copy_out_ns": time.perf_counter_ns() - run,
        }
        return {"outputs": self._files.write(request["output_file"], outputs), "times": times}

    def _release(self, request: Message) -> Message:
        self._files.release(request["file"])
        return {}

    def _bind(self, request: Message) -> Message:
        self._calls = [self._loaded().bind(self._inputs(sample)) for sample in request["samples"]]
        return {}

    def _time(self, request: Message) -> Message:
        if not self._calls:
            raise WorkerError("there is nothing to time; send `bind` first")
        plan = Slice(**{field: request[field] for field in Slice._fields if field in request})
        return time_slice(self._calls, plan)._asdict()

    def _profile(self, request: Message) -> Message:
        return recording_reply(self._record(request))

    def _placement(self, request: Message) -> Message:
        return placement_reply(self._record(request)[0])

    def _record(self, request: Message) -> list[RecordedCall]:
        fields = {field: request[field] for field in ProfileRequest._fields if field in request}
        model = self._loaded()
        return model.profile(model.bind(self._inputs(request["inputs"])), ProfileRequest(**fields))

    def _loaded(self) -> LoadedModel:
        if self._model is None:
            raise WorkerError("there is no model; send `load` first")
        return self._model

    def _inputs(self, references: list[Message]) -> list[RawTensor]:
        by_name = {reference["name"]: reference for reference in references}
        for name in self._input_names:
            if name not in by_name:
                raise WorkerError(f'the request lacks input "{name}"')
        return [self._files.read(by_name[name]) for name in self._input_names]


def _failure(error: Exception) -> Message:
    kind = "unavailable" if isinstance(error, UnavailableError) else "failed"
    return {"error": {"kind": kind, "message": cause_of(error)}}


@contextlib.contextmanager
def _long_lived_objects() -> Iterator[None]:
    """Hides what the block creates from the garbage collector, which stays on for the calls.

    A framework's import makes a million objects that never die. Scanning them slows the import,
    and would later put pauses into the timings.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
