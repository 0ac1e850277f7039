#!/usr/bin/env python3
"""A complete worker for `-r command,exec=examples/command_worker.py`; see docs/protocol.md.

It runs the model through ONNX Runtime's Python API. To race something else, replace `load` and
`call`.
"""

import json
import os
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

Message = dict[str, Any]
Feed = dict[str, Any]
ALIGNMENT = 64
OPERATIONS = ["load", "infer", "bind", "time", "release"]
CAPABILITIES = {"ops": OPERATIONS, "max_in_flight": 1, "rereads_inputs": True}


def read_tensors(places: list[Message]) -> Feed:
    feed = {}
    for place in places:
        count = int(np.prod(place["shape"]))
        values = np.fromfile(place["file"], place["dtype"], count, offset=place["offset"])
        feed[place["name"]] = values.reshape(place["shape"])
    return feed


class Worker:
    """Has one method for each operation."""

    def load(self, request: Message) -> Message:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = request["threads"]
        self.session = onnxruntime.InferenceSession(request["model"], options)
        self.outputs = request["outputs"]
        return {"device": "cpu", "threads": request["threads"]}

    def call(self, feed: Feed) -> Any:
        return self.session.run(self.outputs, feed)

    def infer(self, request: Message) -> Message:
        start_ns = time.perf_counter_ns()
        feed = read_tensors(request["inputs"])
        fed_ns = time.perf_counter_ns()
        arrays = self.call(feed)
        model_ns = time.perf_counter_ns() - fed_ns
        # The call returns arrays that are the caller's own, so nothing is left to copy out.
        times = {"copy_in_ns": fed_ns - start_ns, "model_ns": model_ns, "copy_out_ns": 0}
        places = []
        path = Path(request["output_file"])
        path.touch()
        with path.open("r+b") as file:
            for name, array in zip(self.outputs, arrays, strict=True):
                kind = {"dtype": array.dtype.name, "shape": array.shape}
                places.append({"name": name, "offset": file.tell(), **kind})
                file.write(array.tobytes() + bytes(-array.nbytes % ALIGNMENT))
        return {"outputs": places, "times": times}

    def release(self, request: Message) -> Message:
        """There is nothing to do, since no input file is kept open."""
        return {}

    def bind(self, request: Message) -> Message:
        self.samples = [read_tensors(sample) for sample in request["samples"]]
        return {}

    def time_calls(self, first: int, count: int) -> int:
        feeds = [self.samples[index % len(self.samples)] for index in range(first, first + count)]
        start_ns = time.perf_counter_ns()
        for feed in feeds:
            self.call(feed)
        return time.perf_counter_ns() - start_ns

    def time(self, request: Message) -> Message:
        first, batch = request["first"], request["batch"]
        untimed_ns = self.time_calls(first, request["untimed"])
        samples_ns: list[int] = []
        total_ns = 0
        while len(samples_ns) < request["max_samples"]:
            samples_ns.append(self.time_calls(first + len(samples_ns) * batch, batch))
            total_ns += samples_ns[-1]
            enough = len(samples_ns) >= request["min_samples"]
            whole_groups = len(samples_ns) % request["group"] == 0
            if enough and whole_groups and total_ns >= request["duration_ns"]:
                break
        overhead_ns = min(self.time_calls(0, 0) for _ in range(16))
        return {"untimed_ns": untimed_ns, "samples_ns": samples_ns, "overhead_ns": overhead_ns}


def serve(worker: Worker) -> None:
    with (
        open(int(os.environ["RUNOFF_REQUEST_FD"]), encoding="utf-8") as requests,
        open(int(os.environ["RUNOFF_REPLY_FD"]), "w", encoding="utf-8") as replies,
    ):
        greeting = {
            "protocol": 1,
            "runtime": "onnxruntime-python",
            "version": onnxruntime.__version__,
            "capabilities": CAPABILITIES,
        }
        print(json.dumps(greeting), file=replies, flush=True)
        for line in requests:
            request = json.loads(line)
            try:
                reply = getattr(worker, request["op"])(request)
            except Exception as error:
                reply = {"error": {"kind": "failed", "message": str(error)}}
            print(json.dumps({"id": request["id"], **reply}), file=replies, flush=True)


if __name__ == "__main__":
    serve(Worker())
