"""The `tensorrt` contestant."""

from __future__ import annotations

import math
import weakref
from typing import Any

import numpy
import tensorrt as trt

from runoff_worker.arrays import Array, cast, to_array, to_tensor
from runoff_worker.errors import WorkerError
from runoff_worker.nvidia import engines
from runoff_worker.nvidia.driver import Buffer, Gpu
from runoff_worker.nvidia.engines import LOG
from runoff_worker.probing import Findings
from runoff_worker.recording import Placement, ProfileRequest
from runoff_worker.runtime import InEffect, LoadedModel, LoadRequest, Options
from runoff_worker.shapes import shape_text
from runoff_worker.tensors import RawTensor
from runoff_worker.timing import Call

OPTIONAL_OPERATIONS = ["placement"]
OPTIONS = ["min.NAME", "best.NAME", "max.NAME"]
# Its own trt.nptype fails on NumPy 1.24 in 8.5.
DTYPES = {"FLOAT": "float32", "HALF": "float16", "BOOL": "bool", "UINT8": "uint8"}
DTYPES.update(INT8="int8", INT32="int32", INT64="int64")
NARROWED = {("int32", "int64"), ("float32", "float64")}


def version() -> str:
    return str(trt.__version__)


def load(request: LoadRequest) -> EngineModel:
    return EngineModel(request)


class Output(trt.IOutputAllocator):
    """TensorRT asks it for memory in each call, if the output's shape depends on the data."""

    def __init__(self, gpu: Gpu, dtype: str) -> None:
        trt.IOutputAllocator.__init__(self)
        self.buffer = Buffer(gpu)
        self.dtype = dtype
        self.shape: tuple[int, ...] = ()
        self.is_attached = False

    def reallocate_output(self, name: str, memory: int, size: int, alignment: int) -> int:
        return self.buffer.reserve(size)

    def notify_shape(self, name: str, shape: Any) -> None:
        self.shape = tuple(shape)

    def read(self) -> Array:
        array: Array = numpy.empty(self.shape, self.dtype)
        self.buffer.read_into(array)
        return array


class Execution:
    """An engine on a stream of its own, since the default one makes TensorRT wait more often."""

    def __init__(self, plan: memoryview, gpu: Gpu) -> None:
        self._gpu = gpu
        self._runtime = trt.Runtime(LOG)
        self.engine = engine = LOG.require(self._runtime.deserialize_cuda_engine(plan), "load it")
        self._context = LOG.require(engine.create_execution_context(), "make a context")
        self._stream = gpu.new_stream()
        self.input_types: dict[str, str] = {}
        self.outputs: dict[str, Output] = {}
        for name in map(engine.get_tensor_name, range(engine.num_io_tensors)):
            kind = engine.get_tensor_dtype(name).name
            if kind not in DTYPES or engine.get_tensor_location(name) != trt.TensorLocation.DEVICE:
                raise WorkerError(f'"{name}" is {kind}, or a shape; only plain tensors can pass')
            if engine.get_tensor_mode(name) == trt.TensorIOMode.INPUT:
                self.input_types[name] = DTYPES[kind]
            else:
                self.outputs[name] = Output(gpu, DTYPES[kind])
        self._shapes: dict[str, tuple[int, ...]] | None = None
        # Those of a call that is gone serve the next, since allocating is slow.
        self._spare: list[dict[str, Buffer]] = []

    def bind(self, arrays: dict[str, Array]) -> Call:
        buffers = self._spare.pop() if self._spare else {x: Buffer(self._gpu) for x in arrays}
        shapes, addresses = {}, {}
        for name, dtype in self.input_types.items():
            shapes[name] = arrays[name].shape
            # Before 10, an int64 input becomes int32.
            addresses[name] = buffers[name].write(cast(arrays[name], dtype))

        def call() -> None:
            if shapes != self._shapes:
                self._reshape(shapes)
            for name, address in addresses.items():
                LOG.require(self._context.set_tensor_address(name, address), "take an input")
            LOG.require(self._context.execute_async_v3(self._stream), "run")

        weakref.finalize(call, self._spare.append, buffers)
        return call

    def _reshape(self, shapes: dict[str, tuple[int, ...]]) -> None:
        self._shapes = None
        for name, shape in shapes.items():
            LOG.require(
                self._context.set_input_shape(name, shape),
                f'take "{name}" at {shape_text([*shape])} (opt.min.{name} and opt.max.{name} '
                "widen its range)",
            )
        for name, output in self.outputs.items():
            shape = tuple(self._context.get_tensor_shape(name))
            if -1 in shape and not output.is_attached:
                LOG.require(self._context.set_output_allocator(name, output), "take an allocator")
                output.is_attached = True
            elif not output.is_attached:
                output.shape = shape
                size = math.prod(shape) * numpy.dtype(output.dtype).itemsize
                address = output.buffer.reserve(size)
                LOG.require(self._context.set_tensor_address(name, address), "place an output")
        self._shapes = shapes


class EngineModel(LoadedModel):
    def __init__(self, request: LoadRequest) -> None:
        options = Options("tensorrt", request.options, OPTIONS)
        gpu = Gpu(request.ordinal)
        plan = engines.plan_for(request, options, gpu)
        self._execution = Execution(plan.content, gpu)
        self._wanted = request.outputs
        self.synchronise = gpu.synchronise
        settings = {
            f"profile.{x.name}": " to ".join(map(shape_text, engines.shape_range(x, options)))
            for x in request.inputs
            if not request.fixed_shapes
        }
        self.in_effect = InEffect(request.device, plan.precision, 1, None, settings, plan.was_built)

    def bind(self, inputs: list[RawTensor]) -> Call:
        return self._execution.bind({tensor.name: to_array(tensor) for tensor in inputs})

    def outputs(self, result: Any) -> list[RawTensor]:
        tensors = []
        for wanted in self._wanted:
            array = self._execution.outputs[wanted.name].read()
            if (array.dtype.name, wanted.dtype) in NARROWED:
                array = array.astype(wanted.dtype)
            tensors.append(to_tensor(wanted.name, array))
        return tensors

    def placement(self, call: Call, request: ProfileRequest) -> Placement:
        """It has no CPU to fall back to."""
        return {self.in_effect.device: {"layer": self._execution.engine.num_layers}}


def probe(thorough: bool) -> Findings:
    def infers() -> bool:
        gpu = Gpu(0)
        builder = trt.Builder(LOG)
        network = engines.new_network(builder)
        x = network.add_input("x", trt.float32, (1, 2))
        y = network.add_elementwise(x, x, trt.ElementWiseOperation.SUM).get_output(0)
        y.name = "y"
        network.mark_output(y)
        plan = builder.build_serialized_network(network, builder.create_builder_config())
        execution = Execution(memoryview(LOG.require(plan, "build an engine")), gpu)
        call = execution.bind({"x": numpy.float32([[1, 2]])})
        gpu.synchronise()
        call()
        gpu.synchronise()
        return bool(execution.outputs["y"].read().tolist() == [[2, 4]])

    findings = Findings()
    findings.attempt("gpu_inference", infers)
    findings.copy("gpu_inference", "graph_compilation")
    return findings
