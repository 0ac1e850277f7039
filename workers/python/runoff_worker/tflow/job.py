"""The `export` job for a TensorFlow or LiteRT source: describe it, and convert it."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Callable, NamedTuple

import numpy

from runoff_worker.channel import Channel, Message
from runoff_worker.errors import WorkerError, cause_of, missing_module
from runoff_worker.runtime import Signature
from runoff_worker.shapes import ShapeSpec, shape_text, wanted_shapes
from runoff_worker.tensors import ELEMENT_BYTES

ONNX_FILE = "model.onnx"
LITERT_FILE = "model.tflite"
USUAL_OPSET = 17
CHANNEL_COUNTS = (1, 3, 4)


class Described(NamedTuple):
    inputs: list[Signature]
    outputs: list[Signature]
    precision: str
    # The model, and for each of its tensors the name that it should have.
    to_onnx: Callable[[int], tuple[Any, dict[str, str]]]
    to_litert: Callable[[], bytes] | None = None


def describe_and_convert(request: Message, channel: Channel) -> None:
    folder = Path(request["folder"])
    channel.send({"step": "reading the model"})
    model = _litert(request) if request["kind"] == "litert" else _tensorflow(request)
    facts = {
        "inputs": _describe(model.inputs),
        "outputs": _describe(model.outputs),
        "precision": model.precision,
        "weights_sha256": "",
        "seeded_weights": False,
        "provisional": False,
        "warnings": [],
        "settings": {},
        "processing_warnings": [],
        "dependencies": {"files": {}, "variables": {}, "packages": {}},
    }
    channel.send({"built": facts})
    exported: Message = {"exporter": "", "warnings": [], "open_axes": [], "missing_module": ""}
    if model.to_litert:
        channel.send({"step": "converting to LiteRT"})
        try:
            (folder / LITERT_FILE).write_bytes(model.to_litert())
        except Exception as error:
            exported["warnings"].append(f"The conversion to LiteRT failed: {cause_of(error)}.")
    channel.send({"step": "converting to ONNX by tf2onnx"})
    try:
        _save_onnx(*model.to_onnx(request["opset"] or USUAL_OPSET), model, folder / ONNX_FILE)
        exported["exporter"] = "tf2onnx"
    except Exception as error:
        exported.update(error=cause_of(error), missing_module=missing_module(error))
    channel.send({"exported": exported})


def _tensorflow(request: Message) -> Described:
    import tensorflow as tf
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    from runoff_worker.tflow import functions

    tf.config.set_visible_devices([], "GPU")
    function = functions.load_function(request["name"])
    inputs = _fixed(function.inputs, request)
    traced = function.trace(inputs)
    outputs = functions.outputs_of(traced)

    def to_litert() -> bytes:
        frozen = convert_variables_to_constants_v2(traced.get_concrete_function())
        names = sorted(value.name for value in outputs)
        holder = tf.Module()
        holder.run = tf.function(
            lambda *tensors: dict(zip(names, frozen(*tensors))),
            input_signature=traced.input_signature,
            autograph=False,
        )
        concrete = holder.run.get_concrete_function()
        return bytes(tf.lite.TFLiteConverter.from_concrete_functions([concrete], holder).convert())

    def to_onnx(opset: int) -> tuple[Any, dict[str, str]]:
        import tf2onnx

        proto, _ = tf2onnx.convert.from_function(traced, traced.input_signature, opset=opset)
        return proto, {x.name: own.name for x, own in zip(proto.graph.input, inputs)}

    return Described(inputs, outputs, functions.precision_of(traced), to_onnx, to_litert)


def _litert(request: Message) -> Described:
    from runoff_worker.tflow import litert

    program = litert.Program(request["name"], threads=1)
    inputs = _fixed(litert.signatures_of(program.inputs), request)
    program.bind({x.name: numpy.zeros(x.sizes, x.dtype) for x in inputs})()
    outputs = [
        value._replace(shape=[*program.read(value.name).shape])
        for value in litert.signatures_of(program.outputs)
    ]

    def to_onnx(opset: int) -> tuple[Any, dict[str, str]]:
        import tf2onnx

        proto, _ = tf2onnx.convert.from_tflite(request["name"], opset=opset)
        tensors = [*program.inputs.items(), *program.outputs.items()]
        return proto, {tensor["name"]: name for name, tensor in tensors}

    return Described(inputs, outputs, program.precision(), to_onnx)


def _fixed(inputs: list[Signature], request: Message) -> list[Signature]:
    """At the sizes of --shape, and otherwise with a batch of 1."""
    shapes = {value.name: [*value.sizes] for value in inputs}
    for shape in shapes.values():
        if shape[:1] == [-1]:
            shape[0] = 1
        if request["picture_size"] and shape[1:3] == [-1, -1] and shape[-1] in CHANNEL_COUNTS:
            shape[1:3] = request["picture_size"]
    shapes = wanted_shapes(
        shapes, [ShapeSpec(**spec) for spec in request["shapes"]], channels_last=True
    )
    for value in inputs:
        own, shape = value.shape, shapes[value.name]
        declared = "of any shape" if own is None else shape_text(own).replace("-1", "?")
        fits = own is None or (
            len(own) == len(shape) and all(a in (-1, b) for a, b in zip(own, shape))
        )
        if not fits or -1 in shape or (own is None and not shape):
            raise WorkerError(
                f'input "{value.name}" is {declared}; give a shape like that, in full, with '
                f"--shape {value.name}:SHAPE"
            )
    return [value._replace(shape=shapes[value.name]) for value in inputs]


def _describe(values: list[Signature]) -> list[Message]:
    for value in values:
        if value.dtype not in ELEMENT_BYTES:
            raise WorkerError(f'"{value.name}" has type {value.dtype}; only numbers can be raced')
    return [{"name": x.name, "dtype": x.dtype, "shape": x.sizes} for x in values]


def _save_onnx(proto: Any, names: dict[str, str], model: Described, file: Path) -> None:
    """Under the source's own names."""
    graph = proto.graph
    for value in [*graph.input, *graph.output, *graph.value_info]:
        value.name = names.get(value.name, value.name)
    graphs = [graph]
    while graphs:
        for node in graphs.pop().node:
            node.input[:] = [names.get(name, name) for name in node.input]
            node.output[:] = [names.get(name, name) for name in node.output]
            graphs += [attribute.g for attribute in node.attribute if attribute.HasField("g")]
    written = sorted(value.name for value in [*graph.input, *graph.output])
    if written != sorted(value.name for value in model.inputs + model.outputs):
        raise WorkerError(f"tf2onnx wrote other inputs or outputs: {', '.join(written)}")
    file.write_bytes(proto.SerializeToString())
