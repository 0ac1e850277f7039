"""The part of TensorRT's Python interface that runoff uses, on the simulated driver.

SIMULATED_TENSORRT chooses the version, and with it the differences between 8.5, 10 and 11.
"""

import ctypes
import enum
import os
import pickle
from types import SimpleNamespace

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

__version__ = os.environ.get("SIMULATED_TENSORRT", "10.3.0")
MAJOR = int(__version__.split(".")[0])
FLAGS = {8: "TF32 FP16 INT8", 10: "TF32 FP16 INT8 BF16", 11: "TF32"}
BuilderFlag = enum.Enum("BuilderFlag", FLAGS[MAJOR])
NetworkDefinitionCreationFlag = enum.IntEnum(
    "NetworkDefinitionCreationFlag", "EXPLICIT_BATCH" if MAJOR < 11 else "STRONGLY_TYPED", start=0
)
TensorIOMode = enum.Enum("TensorIOMode", "INPUT OUTPUT")
TensorLocation = enum.Enum("TensorLocation", "DEVICE HOST")
DataType = enum.Enum("DataType", {"FLOAT": "float32", "INT32": "int32", "INT64": "int64"})
DRIVER = ctypes.CDLL("libcuda.so.1")
WORK = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


class ILogger:
    INTERNAL_ERROR, ERROR = range(2)


class IOutputAllocator:
    pass


def init_libnvinfer_plugins(logger, namespace):
    return True


def _shape(value):
    return tuple(size.dim_value or -1 for size in value.type.tensor_type.shape.dim)


def _own_type(value):
    name = onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type).name
    return DataType("int32" if name == "int64" and MAJOR < 10 else name)


def _array_at(address, shape, dtype):
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return np.frombuffer((ctypes.c_char * size).from_address(address), dtype).reshape(shape)


class Network:
    def get_input(self, index):
        value = self.model.graph.input[index]
        return SimpleNamespace(name=value.name, shape=_shape(value), is_shape_tensor=False)


class OnnxParser:
    def __init__(self, network, logger):
        self._network = network

    def parse_from_file(self, model):
        self._network.model = onnx.load(model)
        self._network.num_inputs = len(self._network.model.graph.input)
        return True


class Profile(dict):
    def set_shape(self, input, min, opt, max):
        assert all(a <= b <= c for a, b, c in zip(min, opt, max, strict=True))
        self[input] = (min, max)


class Config:
    def __init__(self):
        flags = {BuilderFlag.TF32}
        self.set_flag, self.clear_flag, self.get_flag = flags.add, flags.discard, flags.__contains__
        self.profile = {}

    def add_optimization_profile(self, profile):
        self.profile = dict(profile)
        return 0


class Builder:
    create_builder_config = Config
    create_optimization_profile = Profile

    def __init__(self, logger):
        pass

    def create_network(self, flags):
        assert flags == (MAJOR < 10)
        return Network()

    def build_serialized_network(self, network, config):
        return pickle.dumps((__version__, network.model, config.profile))


class Runtime:
    def __init__(self, logger):
        self._logger = logger

    def deserialize_cuda_engine(self, plan):
        version, model, profile = pickle.loads(plan)
        return Engine(model, profile, self._logger) if version == __version__ else None


class Engine:
    def __init__(self, model, profile, logger):
        self.model, self.profile, self.logger = model, profile, logger
        self.values = {value.name: value for value in [*model.graph.output, *model.graph.input]}
        self.num_io_tensors = len(self.values)
        self.num_layers = len(model.graph.node)

    def get_tensor_name(self, index):
        return [*self.values][index]

    def get_tensor_dtype(self, name):
        return _own_type(self.values[name])

    def get_tensor_location(self, name):
        return TensorLocation.DEVICE

    def get_tensor_mode(self, name):
        is_input = self.values[name] in self.model.graph.input
        return TensorIOMode.INPUT if is_input else TensorIOMode.OUTPUT

    def create_execution_context(self):
        return Context(self)


class Context:
    def __init__(self, engine):
        self._engine = engine
        self._shapes, self._addresses, self._allocators = {}, {}, {}
        self._work = WORK(self._run)

    def set_input_shape(self, name, shape):
        fixed = _shape(self._engine.values[name])
        least, most = self._engine.profile.get(name, (fixed, fixed))
        if not all(a <= b <= c for a, b, c in zip(least, shape, most, strict=True)):
            self._engine.logger.log(ILogger.ERROR, "outside the profile")
            return False
        self._shapes[name] = shape
        return True

    def get_tensor_shape(self, name):
        named = {
            size.dim_param: given
            for input, shape in self._shapes.items()
            for size, given in zip(
                self._engine.values[input].type.tensor_type.shape.dim, shape, strict=True
            )
        }
        sizes = self._engine.values[name].type.tensor_type.shape.dim
        return tuple(size.dim_value or named.get(size.dim_param, -1) for size in sizes)

    def set_tensor_address(self, name, memory):
        self._addresses[name] = memory
        return True

    def set_output_allocator(self, name, output_allocator):
        self._allocators[name] = output_allocator
        return True

    def execute_async_v3(self, stream_handle):
        DRIVER.simulated_launch(self._work, None)
        return True

    def _run(self, _):
        types = {name: self._engine.get_tensor_dtype(name).value for name in self._engine.values}
        feed = {x: _array_at(self._addresses[x], self._shapes[x], types[x]) for x in self._shapes}
        evaluator = ReferenceEvaluator(self._engine.model)
        for name, array in zip(evaluator.output_names, evaluator.run(None, feed), strict=True):
            if allocator := self._allocators.get(name):
                self._addresses[name] = allocator.reallocate_output(name, 0, array.nbytes, 256)
                allocator.notify_shape(name, array.shape)
            _array_at(self._addresses[name], array.shape, types[name])[...] = array
