"""The `litert` contestant: a .tflite file in the interpreter, with its default XNNPACK delegate."""

from __future__ import annotations

import importlib
import importlib.util
from typing import Any

import numpy

from runoff_worker.arrays import Array
from runoff_worker.errors import WorkerError, cause_of
from runoff_worker.probing import Findings
from runoff_worker.runtime import InEffect, LoadedModel, LoadRequest, Options, Signature
from runoff_worker.tensors import RawTensor
from runoff_worker.tflow import mapping
from runoff_worker.timing import Call

OPTIONAL_OPERATIONS: list[str] = []
# Older boards have it under its earlier name.
PACKAGE = "ai_edge_litert" if importlib.util.find_spec("ai_edge_litert") else "tflite_runtime"
Interpreter = importlib.import_module(f"{PACKAGE}.interpreter").Interpreter


def version() -> str:
    return str(importlib.import_module(PACKAGE).__version__)


def load(request: LoadRequest) -> LiteModel:
    return LiteModel(request)


class Program:
    """An interpreter, whose tensors go by the names of the model's signature."""

    def __init__(self, file: str, threads: int) -> None:
        try:
            self.interpreter = Interpreter(model_path=file, num_threads=threads)
        except ValueError as error:
            raise WorkerError(
                f"LiteRT cannot load it ({cause_of(error)}); convert it again"
            ) from error
        self.inputs = {x["name"]: x for x in self.interpreter.get_input_details()}
        self.outputs = {y["name"]: y for y in self.interpreter.get_output_details()}
        if signatures := [*self.interpreter.get_signature_list()]:
            # A runner would keep the interpreter from being used directly.
            own = self.interpreter._get_full_signature_list()[signatures[0]]
            if len(signatures) == 1:
                self.inputs = _renamed(self.inputs, own["inputs"])
                self.outputs = _renamed(self.outputs, own["outputs"])
        self._shapes: dict[str, list[int]] = {}

    def precision(self) -> str:
        """Weights in fp16 are widened at load, but they have lost their digits by then."""
        types = {
            numpy.dtype(tensor["dtype"]).name
            for tensor in self.interpreter.get_tensor_details()
            if tensor["dtype"] == numpy.float16 or len(tensor["quantization_parameters"]["scales"])
        }
        return "int8" if types - {"float16"} else "fp16" if types else "fp32"

    def resize(self, shapes: dict[str, list[int]]) -> None:
        if shapes != self._shapes:
            for name, shape in shapes.items():
                self.interpreter.resize_tensor_input(self.inputs[name]["index"], shape)
            self.interpreter.allocate_tensors()
            self._shapes = shapes

    def bind(self, arrays: dict[str, Array]) -> Call:
        shapes = {name: [*array.shape] for name, array in arrays.items()}
        feed = [(self.inputs[name]["index"], array) for name, array in arrays.items()]

        def call() -> None:
            self.resize(shapes)
            for index, array in feed:
                self.interpreter.set_tensor(index, array)
            self.interpreter.invoke()

        return call

    def read(self, name: str) -> Array:
        return self.interpreter.get_tensor(self.outputs[name]["index"])


def signatures_of(details: dict[str, Any], as_floats: bool = False) -> list[Signature]:
    return [
        Signature(
            name,
            "float32" if as_floats and _scale(tensor) else numpy.dtype(tensor["dtype"]).name,
            tensor["shape_signature"].tolist(),
        )
        for name, tensor in details.items()
    ]


class LiteModel(LoadedModel):
    def __init__(self, request: LoadRequest) -> None:
        options = Options("litert", request.options, mapping.OPTIONS)
        self._program = program = Program(request.model, request.threads)
        # A quantised model stands in for one of floats, unless the workload is quantised too.
        self._floats_in = any(x.dtype.startswith("float") for x in request.inputs)
        self._floats_out = any(y.dtype.startswith("float") for y in request.outputs)
        inputs = signatures_of(program.inputs, self._floats_in)
        outputs = signatures_of(program.outputs, self._floats_out)
        self._mapping = mapping.Mapping(request, options, inputs, outputs)
        program.resize(self._mapping.own_shapes())
        settings = {"inputs": "copied in each call, because the interpreter owns their memory"}
        settings.update(self._mapping.settings())
        self.in_effect = InEffect("cpu", program.precision(), request.threads, None, settings)

    def bind(self, inputs: list[RawTensor]) -> Call:
        arrays = self._mapping.to_model(inputs)
        for name, tensor in self._program.inputs.items():
            if self._floats_in and _scale(tensor):
                steps = numpy.rint(arrays[name] / _scale(tensor)) + tensor["quantization"][1]
                limits = numpy.iinfo(tensor["dtype"])
                arrays[name] = steps.clip(limits.min, limits.max).astype(tensor["dtype"])
        return self._program.bind(arrays)

    def outputs(self, result: Any) -> list[RawTensor]:
        arrays = {name: self._program.read(name) for name in self._program.outputs}
        for name, tensor in self._program.outputs.items():
            if self._floats_out and _scale(tensor):
                steps = arrays[name].astype("float32") - tensor["quantization"][1]
                arrays[name] = steps * numpy.float32(_scale(tensor))
        return self._mapping.from_model(arrays)


def probe(thorough: bool) -> Findings:
    def infers() -> bool:
        interpreter = Interpreter(model_content=_doubling_model())
        interpreter.allocate_tensors()
        interpreter.set_tensor(0, numpy.float32([1, 2]))
        interpreter.invoke()
        return bool(interpreter.get_tensor(1).tolist() == [2, 4])

    findings = Findings()
    if PACKAGE == "ai_edge_litert":
        findings.attempt("cpu_inference", infers)
    else:
        findings.note("cpu_inference", "untried")
    return findings


def _doubling_model() -> bytes:
    import flatbuffers
    from ai_edge_litert import schema_py_generated as schema

    def part(kind: Any, **fields: Any) -> Any:
        made = kind()
        vars(made).update(fields)
        return made

    graph = part(
        schema.SubGraphT,
        tensors=[part(schema.TensorT, shape=[2], name=name) for name in "xy"],
        inputs=[0],
        outputs=[1],
        operators=[part(schema.OperatorT, inputs=[0, 0], outputs=[1])],
    )
    # Operator 0 is ADD, and type 0 is float32.
    model = part(
        schema.ModelT,
        version=3,
        operatorCodes=[schema.OperatorCodeT()],
        subgraphs=[graph],
        buffers=[schema.BufferT()],
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def _scale(tensor: dict[str, Any]) -> float:
    return float(tensor["quantization"][0])


def _renamed(details: dict[str, Any], indices: dict[str, int]) -> dict[str, Any]:
    by_index = {tensor["index"]: tensor for tensor in details.values()}
    return {name: by_index[index] for name, index in indices.items()}
