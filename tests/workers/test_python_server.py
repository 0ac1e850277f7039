"""The Python worker's side of the protocol, with no runtime behind it."""

import array
import json
import random

import pytest
from runoff_worker.errors import UnavailableError, WorkerError, cause_of, missing_module
from runoff_worker.runtime import InEffect, LoadedModel, match_names
from runoff_worker.server import Server
from runoff_worker.tensors import RawTensor, TensorFiles
from runoff_worker.timing import Slice, time_slice

LOAD = {"model": "m", "threads": 2, "inputs": [{"name": "a"}, {"name": "b"}], "outputs": ["a"]}


class Echo(LoadedModel):
    """An adapter, and its model, which returns the first input."""

    OPTIONAL_OPERATIONS = ()
    in_effect = InEffect("cpu", "fp32", 2, False, {})

    def __init__(self):
        self.calls = []

    def load(self, request):
        if request.device != "cpu":
            raise UnavailableError("no such device")
        return self

    def outputs(self, result):
        return [result]

    def bind(self, inputs):
        return lambda: self.calls.append(bytes(inputs[0].data)) or inputs[0]


def ask(server, op, **fields):
    return server.answer(json.dumps({"id": 7, "op": op, **fields}).encode())


def placed(file, **contents):
    tensors = [RawTensor(name, "uint8", [len(x)], memoryview(x)) for name, x in contents.items()]
    return [{**place, "file": str(file)} for place in TensorFiles().write(str(file), tensors)]


def test_inputs_reach_the_model_in_its_own_order(tmp_path):
    server = Server(Echo())
    assert ask(server, "load", **LOAD)["threads"] == 2
    inputs = placed(tmp_path / "in", b=b"22", a=b"111")
    reply = ask(server, "infer", inputs=inputs, output_file=str(tmp_path / "out"))
    output = {"name": "a", "dtype": "uint8", "shape": [3], "offset": 0}
    assert reply == {"id": 7, "outputs": [output]}
    assert (tmp_path / "out").read_bytes()[:3] == b"111"


def test_untimed_and_timed_calls_each_rotate_from_the_first_sample(tmp_path):
    server = Server(model := Echo())
    ask(server, "load", **LOAD)
    ask(server, "bind", samples=[placed(tmp_path / x, a=x.encode(), b=b"") for x in "012"])
    reply = ask(server, "time", first=2, untimed=2, batch=2, min_samples=2, max_samples=2)
    assert len(reply["samples_ns"]) == 2
    assert b"".join(model.calls) == b"20" + b"2012"


def test_the_device_is_waited_for_after_a_copy_and_after_every_call(tmp_path):
    server = Server(model := Echo())
    model.synchronise = lambda: model.calls.append(b"!")
    ask(server, "load", **LOAD)
    ask(server, "bind", samples=[placed(tmp_path / "in", a=b"0", b=b"")])
    ask(server, "time", untimed=1, batch=2)
    assert b"".join(model.calls) == b"!0!0!0!"


@pytest.mark.parametrize(
    ("op", "fields", "kind", "words"),
    [
        ("dance", {}, "failed", "no operation"),
        ("infer", {"inputs": []}, "failed", "send `load` first"),
        ("time", {}, "failed", "send `bind` first"),
        ("load", {**LOAD, "device": "tpu"}, "unavailable", "no such device"),
    ],
)
def test_a_failure_is_answered_under_its_id(op, fields, kind, words):
    reply = ask(Server(Echo()), op, **fields)
    assert (reply["id"], reply["error"]["kind"]) == (7, kind)
    assert words in reply["error"]["message"]


@pytest.mark.parametrize(
    ("plan", "count"),
    [
        (Slice(max_samples=100, duration_ns=45), 5),
        (Slice(max_samples=100, duration_ns=45, group=4), 8),
        (Slice(max_samples=100, duration_ns=45, min_samples=7), 7),
        (Slice(max_samples=3, duration_ns=45), 3),
        (Slice(max_samples=100, duration_ns=45, batch=3, untimed=2), 2),
    ],
)
def test_a_slice_stops_as_the_protocol_says(plan, count):
    spent_ns = []
    timings = time_slice([lambda: spent_ns.append(10)], plan, clock=lambda: sum(spent_ns))
    assert timings == (10 * plan.untimed, [10 * plan.batch] * count, 0)


def test_tensors_come_back_from_their_files_unchanged_and_aligned(tmp_path):
    generator = random.Random(1)
    for trial in range(50):
        file = str(tmp_path / str(trial))
        values = [array.array("i", generator.randbytes(4 * generator.randrange(40))) for _ in "abc"]
        tensors = [RawTensor("t", "int32", [len(x)], memoryview(x)) for x in values]
        for place, original in zip(TensorFiles().write(file, tensors), values, strict=True):
            assert place["offset"] % 64 == 0
            assert bytes(TensorFiles().read({**place, "file": file}).data) == original.tobytes()


def test_a_tensor_past_the_end_of_its_file_is_refused(tmp_path):
    [place] = placed(tmp_path / "in", a=b"1")
    with pytest.raises(WorkerError, match="past the end"):
        TensorFiles().read({**place, "shape": [65]})


def test_names_match_by_name_then_by_position():
    assert match_names(["b", "a"], ["a", "b", "c"], "inputs") == [1, 0]
    assert match_names(["x", "y"], ["a", "b"], "inputs") == [0, 1]
    with pytest.raises(WorkerError, match="cannot be matched"):
        match_names(["x"], ["a", "b"], "inputs")


def test_the_cause_is_one_plain_line_of_the_innermost_error():
    wrapper = RuntimeError("pages of advice")
    wrapper.__cause__ = ModuleNotFoundError("\x1b[1mno timm\x1b[0m\nmore", name="timm")
    assert cause_of(wrapper) == "ModuleNotFoundError: no timm"
    assert missing_module(wrapper) == "timm"
