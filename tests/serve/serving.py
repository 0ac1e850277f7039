"""A running `runoff serve`, and the models that its tests use."""

import contextlib
import http.client
import json
import socket
from urllib.parse import urlsplit

import numpy as np
from prometheus_client.parser import text_string_to_metric_families
from scenes import FLOAT, INT64, node, save_model


def doubler(folder, name="double"):
    """y = 2x and total = sum(x), row by row."""
    nodes = [node("Add", ["x", "x"], ["y"]), node("ReduceSum", ["x", "one"], ["total"], keepdims=0)]
    outputs = {"y": (FLOAT, ["batch", "n"]), "total": (FLOAT, ["batch"])}
    inputs = {"x": (FLOAT, ["batch", "n"])}
    return save_model(folder / f"{name}.onnx", nodes, inputs, outputs, {"one": [1]})


def lookup(folder, direct=False):
    """Unless it is `direct`, only the runtime can tell that an index is out of range."""
    table = {"table": np.arange(10, dtype=np.float32).reshape(5, 2)}
    nodes = [node("Abs", ["x"], ["i"]), node("Gather", ["table", "x" if direct else "i"], ["y"])]
    ends = {"x": (INT64, ["batch"])}, {"y": (FLOAT, ["batch", 2])}
    return save_model(folder / "lookup.onnx", nodes, *ends, table)


def body_for(x, datatype="FP32", name="x", **fields):
    tensor = {
        "name": name,
        "datatype": datatype,
        "shape": np.shape(x),
        "data": np.ravel(x).tolist(),
    }
    return json.dumps({"inputs": [tensor], **fields})


class Server:
    def __init__(self, process):
        self.process = process
        line = process.stdout.readline()
        assert line, process.stderr.read()
        self.banner = line
        self.url = line.split()[-1]
        self.address = urlsplit(self.url)

    def ask(self, method, path, body=None, headers=None):
        """The status and the body, which is parsed if it is JSON."""
        connection = http.client.HTTPConnection(self.address.netloc, timeout=120)
        with contextlib.closing(connection):
            connection.request(method, path, body, headers or {})
            return parse(connection.getresponse())

    def post(self, body, headers=None):
        return self.ask("POST", f"{self.address.path}/infer", body, headers)

    def infer(self, x, **options):
        """The outputs by name."""
        status, reply = self.post(body_for(x, **options))
        assert status == 200, reply
        return {out["name"]: np.reshape(out["data"], out["shape"]) for out in reply["outputs"]}

    def connect(self):
        return socket.create_connection((self.address.hostname, self.address.port), timeout=120)

    def head(self, *lines):
        return "\r\n".join([f"POST {self.address.path}/infer HTTP/1.1", *lines, "", ""]).encode()

    def send_raw(self, data):
        with self.connect() as connection:
            connection.sendall(data)
            return read_reply(connection)

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.ask("GET", "/metrics")[1].decode())
        samples = [sample for family in families for sample in family.samples]
        [value] = [
            sample.value
            for sample in samples
            if sample.name == f"runoff_{name}" and labels.items() <= sample.labels.items()
        ]
        return value


def parse(response):
    body = response.read()
    is_json = body and response.getheader("Content-Type") == "application/json"
    return response.status, json.loads(body) if is_json else body


def read_reply(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return parse(response)


@contextlib.contextmanager
def serving(runoff, model, *options, **keywords):
    with runoff.start("serve", model, "--port", 0, "--threads", 1, *options, **keywords) as process:
        try:
            yield Server(process)
        finally:
            process.kill()
