"""A SavedModel or a Keras file, as one function from named tensors to named tensors."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, Callable, NamedTuple

import tensorflow as tf

from runoff_worker.errors import WorkerError, cause_of
from runoff_worker.runtime import Signature

DEFAULT_SIGNATURE = "serving_default"
HEAVY_OPERATORS = ("Conv", "DepthwiseConv", "MatMul", "BatchMatMul", "Einsum")
# From the highest to the lowest.
PRECISIONS = {"float64": "fp64", "float32": "fp32", "float16": "fp16", "bfloat16": "bf16"}


class Function(NamedTuple):
    call: Callable[[dict[str, Any]], dict[str, Any]]
    inputs: list[Signature]
    owner: object  # Of the weights, which go when it does.

    def trace(self, inputs: list[Signature], xla: bool = False) -> Any:
        """It takes the inputs by position."""
        names = [value.name for value in inputs]
        specs = [
            tf.TensorSpec(
                None if x.shape is None else [None if size < 0 else size for size in x.shape],
                x.dtype,
                x.name,
            )
            for x in inputs
        ]
        return tf.function(
            lambda *tensors: self.call(dict(zip(names, tensors))),
            input_signature=specs,
            autograph=False,
            jit_compile=xla or None,
        )


def signature_of(name: str, tensor: Any) -> Signature:
    shape = tf.TensorShape(tensor.shape)
    sizes = None if shape.rank is None else [-1 if size is None else size for size in shape]
    return Signature(name, tf.as_dtype(tensor.dtype).name, sizes)


def outputs_of(traced: Any) -> list[Signature]:
    outputs = traced.get_concrete_function().structured_outputs
    return [signature_of(name, tensor) for name, tensor in outputs.items()]


def precision_of(traced: Any) -> str:
    """The lowest type that a convolution or a product computes in."""
    graph = traced.get_concrete_function().graph.as_graph_def()
    nodes = [*graph.node, *(node for inner in graph.library.function for node in inner.node_def)]
    used = {
        tf.as_dtype(node.attr["T"].type).name
        for node in nodes
        if node.op.startswith(HEAVY_OPERATORS) and "T" in node.attr
    }
    return next((PRECISIONS[name] for name in reversed(PRECISIONS) if name in used), "fp32")


def load_function(path: str, signature: str | None = None) -> Function:
    try:
        return _saved_model(path, signature) if Path(path).is_dir() else _keras(path)
    except (WorkerError, ModuleNotFoundError):
        raise
    except Exception as error:
        raise WorkerError(
            f"TensorFlow {tf.__version__} cannot load it ({cause_of(error)}); "
            "save it as a SavedModel, with model.export()"
        ) from error


def _saved_model(folder: str, wanted: str | None) -> Function:
    loaded = tf.saved_model.load(folder)
    names = [*loaded.signatures]
    name = wanted or (names[0] if len(names) == 1 else DEFAULT_SIGNATURE)
    if name not in names:
        raise WorkerError(
            f'it has no signature "{name}", but {", ".join(names) or "none at all"}; '
            "choose one with opt.signature=, or save it with that one"
        )
    function = loaded.signatures[name]
    specs = function.structured_input_signature[1]
    inputs = [signature_of(key, specs[key]) for key in sorted(specs)]
    return Function(lambda tensors: function(**tensors), inputs, loaded)


def _keras(file: str) -> Function:
    os.environ["KERAS_BACKEND"] = "tensorflow"
    model = tf.keras.models.load_model(file, compile=False)
    inputs = [signature_of(value.name.partition(":")[0], value) for value in model.inputs]
    structure = getattr(model, "_inputs_struct", model.inputs[0] if len(inputs) == 1 else inputs)

    def call(tensors: dict[str, Any]) -> dict[str, Any]:
        given = [tensors[value.name] for value in inputs]
        if isinstance(structure, dict):
            result = model(tf.nest.pack_sequence_as(structure, given), training=False)
        else:
            result = model(given[0] if len(given) == 1 else given, training=False)
        if isinstance(result, dict):
            return result
        return {f"output_{index}": y for index, y in enumerate(tf.nest.flatten(result))}

    return Function(call, inputs, model)
