"""Offers `runoff serve` twice what it can answer, mixed with bad clients, and checks every reply.

.venv/bin/python benchmarks/soak.py [--time 120] [SERVE OPTIONS...]
"""

import argparse
import asyncio
import collections
import json
import random
import re
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import numpy as np
from onnx import TensorProto, helper, numpy_helper, save_model
from servers import runoff_server

WIDTH = 64
# Makes a call slow enough for one Python client to overload the server.
INNER = 1024
LAYERS = 24
DISTINCT_INPUTS = 500
MAX_BODY = 1 << 20
LIMITS = ("--threads", 1, "--queue", 32, "--max-body", f"{MAX_BODY}B", "--client-timeout", "2s")
# Each kind of request: its share, and the statuses that it may get. An abandoned one reads none.
KINDS = {
    "json": (40, {200, 503}),
    "binary": (40, {200, 503}),
    "malformed": (6, {400, 503}),
    "oversized": (2, {413}),
    "slow": (2, {408}),
    "abandoned": (6, {0}),
}


class Report(NamedTuple):
    capacity: float
    offered: float
    replies: collections.Counter[tuple[str, int]]
    faults: list[str]
    # Of the server and its workers, once a second.
    memory_mb: list[float]


def write_model(path: Path) -> tuple[Any, Any]:
    """Returns some inputs and their outputs."""
    generator = np.random.default_rng(0)
    inputs = generator.normal(size=(DISTINCT_INPUTS, WIDTH)).astype(np.float32)
    values, nodes, weights = inputs, [], []
    sizes = [WIDTH, *[INNER] * LAYERS, WIDTH]
    for layer in range(len(sizes) - 1):
        shape = sizes[layer : layer + 2]
        matrix = (generator.normal(size=shape) / np.sqrt(shape[0])).astype(np.float32)
        weights.append(numpy_helper.from_array(matrix, f"w{layer}"))
        nodes.append(helper.make_node("MatMul", [f"x{layer}", f"w{layer}"], [f"x{layer + 1}"]))
        values = values @ matrix
    ends = [
        helper.make_tensor_value_info(f"x{layer}", TensorProto.FLOAT, ["batch", WIDTH])
        for layer in (0, len(nodes))
    ]
    graph = helper.make_graph(nodes, "soak", ends[:1], ends[1:], weights)
    opsets = [helper.make_opsetid("", 18)]
    save_model(helper.make_model(graph, opset_imports=opsets, ir_version=9), path)
    return inputs, values


def resident_mb(process: int) -> float:
    status = Path(f"/proc/{process}/status").read_text()
    tasks = Path(f"/proc/{process}/task").glob("*/children")
    children = [int(child) for task in tasks for child in task.read_text().split()]
    return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) / 1e3 + sum(map(resident_mb, children))


class Client:
    def __init__(self, url: str, inputs: Any, outputs: Any) -> None:
        self.address = urlsplit(url)
        self.inputs, self.outputs = inputs, outputs
        self.random = random.Random(0)
        self.replies: collections.Counter[tuple[str, int]] = collections.Counter()
        self.faults: list[str] = []

    def post(self, body: bytes, headers: str = "", length: int | None = None) -> bytes:
        head = f"POST {self.address.path}/infer HTTP/1.1\r\nHost: soak\r\n{headers}"
        return f"{head}Content-Length: {length or len(body)}\r\n\r\n".encode() + body

    def sound_request(self, number: int, binary: bool) -> bytes:
        row = self.inputs[number % DISTINCT_INPUTS]
        values = (
            {"parameters": {"binary_data_size": row.nbytes}} if binary else {"data": row.tolist()}
        )
        tensor = {"name": "x0", "datatype": "FP32", "shape": [1, WIDTH], **values}
        body = json.dumps({"id": str(number), "inputs": [tensor]}).encode()
        if binary:
            return self.post(
                body + row.tobytes(), f"Inference-Header-Content-Length: {len(body)}\r\n"
            )
        return self.post(body)

    def request(self, kind: str, number: int) -> bytes:
        sound = self.sound_request(number, kind == "binary")
        if kind == "malformed":
            faulty = [
                self.post(b'{"inputs": ['),
                self.post(b"[" * 50_000),
                b"\x00\xff nonsense\r\n\r\n",
            ]
            return self.random.choice([*faulty, sound.replace(b"FP32", b"FP64")])
        if kind == "oversized":
            return self.post(bytes(2 * MAX_BODY))
        if kind == "slow" or (kind == "abandoned" and number % 2 == 0):
            return sound[: self.random.randrange(1, len(sound))]
        return sound

    def judge(self, kind: str, number: int, status: int, body: Any) -> None:
        self.replies[kind, status] += 1
        if status == 200:
            want = self.outputs[number % DISTINCT_INPUTS]
            right = body["id"] == str(number) and np.allclose(
                body["outputs"][0]["data"], want, atol=1e-2
            )
        else:
            right = status == 0 or bool(body["error"])
        if not right or status not in KINDS[kind][1]:
            self.faults.append(f"{kind} request {number} got {status}: {str(body)[:200]}")

    async def send(self, kind: str, number: int) -> None:
        try:
            reader, writer = await asyncio.open_connection(self.address.hostname, self.address.port)
            writer.write(self.request(kind, number))
            status, body = 0, None
            if kind != "abandoned":
                head = await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), 120)
                length = int(re.findall(rb"Content-Length: (\d+)", head)[0])
                status, body = int(head.split()[1]), json.loads(await reader.readexactly(length))
            writer.close()
            self.judge(kind, number, status, body)
        except (OSError, EOFError, asyncio.TimeoutError) as error:
            self.faults.append(f"{kind} request {number} got no reply: {error!r}")

    async def measure_capacity(self, time_s: float) -> float:
        start_s = time.monotonic()

        async def call_again_and_again() -> None:
            while time.monotonic() < start_s + time_s:
                await self.send("json", self.random.randrange(DISTINCT_INPUTS))

        await asyncio.gather(*(call_again_and_again() for _ in range(16)))
        return self.replies.pop(("json", 200)) / (time.monotonic() - start_s)

    async def overload(self, process: int, time_s: float) -> Report:
        capacity = await self.measure_capacity(min(time_s / 4, 5))
        shares = [share for share, _ in KINDS.values()]
        sound_share = (KINDS["json"][0] + KINDS["binary"][0]) / sum(shares)
        pending: set[asyncio.Task[None]] = set()
        memory_mb: list[float] = []
        start_s = due_s = time.monotonic()
        number = sound = 0
        while due_s < start_s + time_s:
            await asyncio.sleep(max(due_s - time.monotonic(), 0))
            if due_s - start_s >= len(memory_mb):
                memory_mb.append(resident_mb(process))
            [kind] = self.random.choices(list(KINDS), shares)
            task = asyncio.create_task(self.send(kind, number := number + 1))
            pending.add(task)
            task.add_done_callback(pending.discard)
            sound += kind in ("json", "binary")
            due_s += self.random.expovariate(2 * capacity / sound_share)
        offered = sound / (time.monotonic() - start_s)
        await asyncio.gather(*pending)
        return Report(capacity, offered, self.replies, self.faults, memory_mb)


def soak(time_s: float, *options: object) -> Report:
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "soak.onnx"
        inputs, outputs = write_model(model)
        with runoff_server(model, *LIMITS, *options) as (url, process):
            return asyncio.run(Client(url, inputs, outputs).overload(process, time_s))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--time", type=float, default=120, help="seconds of overload")
    options, others = parser.parse_known_args()
    report = soak(options.time, *others)
    print(f"It answers {report.capacity:.0f}/s, and was offered {report.offered:.0f}/s")
    for (kind, status), count in sorted(report.replies.items()):
        print(f"{count:8} {kind} {status or 'unread'}")
    print("Memory, MB, every 10 s:", *(f"{size:.1f}" for size in report.memory_mb[::10]))
    print(f"{len(report.faults)} faults", *report.faults[:20], sep="\n")
    raise SystemExit(bool(report.faults))


if __name__ == "__main__":
    main()
