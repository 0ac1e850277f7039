"""Answers the requests of the worker protocol, for any runtime that has an adapter."""

from __future__ import annotations

import contextlib
import gc
import importlib
import json
import time
from collections.abc import Iterator
from typing import cast

from runoff_worker.channel import Channel, Message
from runoff_worker.errors import UnavailableError, WorkerError, cause_of
from runoff_worker.recording import ProfileRequest, recording_reply
from runoff_worker.runtime import Adapter, LoadedModel, LoadRequest, Signature
from runoff_worker.tensors import Buffers, RawTensor, TensorFiles
from runoff_worker.timing import Call, Slice, time_slice

PROTOCOL_VERSION = 1
ADAPTERS = {
    "torch": "runoff_worker.pytorch.adapter",
    "tensorflow": "runoff_worker.tflow.adapter",
    "litert": "runoff_worker.tflow.litert",
    "tensorrt": "runoff_worker.nvidia.adapter",
}


def serve(channel: Channel, runtime: str) -> None:
    greeting = {"protocol": PROTOCOL_VERSION, "runtime": runtime}
    try:
        with _long_lived_objects():
            adapter = cast(Adapter, importlib.import_module(ADAPTERS[runtime]))
    except Exception as error:
        unavailable = UnavailableError(f"cannot import {runtime}: {cause_of(error)}")
        channel.send({**greeting, **_failure(unavailable)})
        return
    server = Server(adapter)
    capabilities = {"ops": list(server.operations), "max_in_flight": 1, "rereads_inputs": True}
    channel.send({**greeting, "version": adapter.version(), "capabilities": capabilities})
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
            "probe": self._probe,
        }
        optional = {"profile": self._profile, "placement": self._placement}
        self.operations.update({name: optional[name] for name in adapter.OPTIONAL_OPERATIONS})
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
            return {**reply, **self.operations[request["op"]](request)}
        except Exception as error:
            return {**reply, **_failure(error)}

    def _load(self, request: Message) -> Message:
        if self._model is not None:
            raise WorkerError("a worker loads one model; start another worker")
        self._input_names = [value["name"] for value in request["inputs"]]
        declared = {value["name"]: value for value in request.get("output_types", [])}
        load = LoadRequest(
            model=request["model"],
            device=request.get("device", "cpu"),
            precision=request.get("precision", "default"),
            threads=request["threads"],
            optimize=request.get("optimize", True),
            options=request.get("options") or {},
            inputs=[Signature.of(value) for value in request["inputs"]],
            outputs=[
                Signature.of(declared.get(name, {"name": name})) for name in request["outputs"]
            ],
            fixed_shapes=request.get("fixed_shapes", True),
            model_precision=request.get("model_precision", "fp32"),
            cache_folder=request.get("cache_folder", ""),
        )
        with _long_lived_objects():
            self._model = self._adapter.load(load)
        return self._model.in_effect._asdict()

    def _infer(self, request: Message) -> Message:
        model, inputs = self._loaded(), self._inputs(request["inputs"])
        start = time.perf_counter_ns()
        call = self._bound(inputs)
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
        self._calls = [self._bound(self._inputs(sample)) for sample in request["samples"]]
        return {}

    def _time(self, request: Message) -> Message:
        if not self._calls:
            raise WorkerError("there is nothing to time; send `bind` first")
        plan = Slice(**{field: request[field] for field in Slice._fields if field in request})
        return {**time_slice(self._calls, plan)._asdict(), "counters": self._loaded().counters()}

    def _probe(self, request: Message) -> Message:
        return self._adapter.probe(request.get("thorough", False)).as_message()

    def _profile(self, request: Message) -> Message:
        return recording_reply(self._loaded().profile(*self._to_record(request)))

    def _placement(self, request: Message) -> Message:
        return {"devices": self._loaded().placement(*self._to_record(request))}

    def _to_record(self, request: Message) -> tuple[Call, ProfileRequest]:
        fields = {field: request[field] for field in ProfileRequest._fields if field in request}
        return self._bound(self._inputs(request["inputs"])), ProfileRequest(**fields)

    def _bound(self, inputs: list[RawTensor]) -> Call:
        """Every call is made here, so no adapter's clock can stop before its device has."""
        model = self._loaded()
        start, synchronise = model.bind(inputs), model.synchronise
        if synchronise is None:
            return start
        synchronise()

        def call() -> object:
            result = start()
            synchronise()
            return result

        return call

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
