"""The `tensorflow` contestant: a SavedModel or a Keras model as one graph, with or without XLA."""

from __future__ import annotations

import collections
import functools
import sys
from typing import Any

import tensorflow as tf

from runoff_worker.errors import UnavailableError, WorkerError
from runoff_worker.nvidia.driver import Gpu
from runoff_worker.probing import Findings
from runoff_worker.recording import Placement, ProfileRequest
from runoff_worker.runtime import InEffect, LoadedModel, LoadRequest, Options
from runoff_worker.tensors import RawTensor
from runoff_worker.tflow import functions, mapping
from runoff_worker.timing import Call

OPTIONAL_OPERATIONS = ["placement"]
OPTIONS = ["mode", "signature", *mapping.OPTIONS]
# They pass values on, and compute nothing.
PLUMBING = {"Const", "Identity", "NoOp", "ReadVariableOp", "_Arg", "_DeviceArg", "_DeviceRetval"}
PLUMBING |= {"_Retval", "_Send", "_Recv", "_HostSend", "_HostRecv"}
AMPERE = (8, 0)


def version() -> str:
    return str(tf.__version__)


def load(request: LoadRequest) -> TensorFlowModel:
    return TensorFlowModel(request)


class TensorFlowModel(LoadedModel):
    def __init__(self, request: LoadRequest) -> None:
        options = Options("tensorflow", request.options, OPTIONS)
        mode = options.get("mode", "graph")
        if mode not in ("graph", "xla"):
            raise WorkerError(f"tensorflow has no mode={mode}; it has graph and xla")
        tf.config.threading.set_intra_op_parallelism_threads(request.threads)
        tf.config.threading.set_inter_op_parallelism_threads(1)
        if request.precision != "default":
            tf.config.experimental.enable_tensor_float_32_execution(request.precision == "tf32")
        gpu = None if request.device == "cpu" else _take_gpu(request.ordinal)
        if gpu is None:
            tf.config.set_visible_devices([], "GPU")
        else:
            self.synchronise = gpu.synchronise

        self._function = functions.load_function(request.model, options.get("signature"))
        inputs = self._function.inputs
        self._traced = self._function.trace(inputs)
        outputs = functions.outputs_of(self._traced)
        self._mapping = mapping.Mapping(request, options, inputs, outputs)
        if request.fixed_shapes:
            shapes = self._mapping.own_shapes()
            inputs = [value._replace(shape=shapes[value.name]) for value in inputs]
        if mode == "xla" or inputs != self._function.inputs:
            self._traced = self._function.trace(inputs, xla=mode == "xla")
        self._concrete = self._traced.get_concrete_function()

        precision = functions.precision_of(self._traced)
        allows_tf32 = tf.config.experimental.tensor_float_32_execution_enabled()
        if precision == "fp32" and allows_tf32 and gpu and gpu.capability() >= AMPERE:
            precision = "tf32"
        self._is_one_kernel = mode == "xla"
        self.in_effect = InEffect(
            device=request.device,
            precision=precision,
            threads=tf.config.threading.get_intra_op_parallelism_threads(),
            flush_denormals=None,
            settings={"mode": mode, **self._mapping.settings(), **(_versions() if gpu else {})},
        )

    def bind(self, inputs: list[RawTensor]) -> Call:
        arrays = self._mapping.to_model(inputs)
        # A constant stays on the host until an operator asks for it.
        tensors = [tf.identity(arrays[value.name]) for value in self._function.inputs]
        return functools.partial(self._concrete, *tensors)

    def outputs(self, result: Any) -> list[RawTensor]:
        names = [link.own.name for link in self._mapping.outputs]
        return self._mapping.from_model({name: result[name].numpy() for name in names})

    def placement(self, call: Call, request: ProfileRequest) -> Placement:
        from tensorflow.python.eager import context

        if self._is_one_kernel:
            output = next(iter(tf.nest.flatten(call())))
            return {self._name_of(output.device): {"XLA cluster": 1}}
        with context.collect_graphs(optimized=True) as graphs:
            call()
        nodes: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
        for graph in graphs:
            for node in graph.node:
                if node.op not in PLUMBING:
                    nodes[self._name_of(node.device)][node.op] += 1
        return nodes

    def _name_of(self, device: str) -> str:
        return self.in_effect.device if "GPU" in device else "cpu"


def probe(thorough: bool) -> Findings:
    def infers(device: str, xla: bool = False) -> bool:
        with tf.device(device):
            y = tf.function(lambda x: x @ x, jit_compile=xla, autograph=False)(tf.ones([2, 2]))
        return device in y.device and y.numpy().tolist() == [[2, 2], [2, 2]]

    def trains() -> bool:
        weight = tf.Variable(3.0)
        with tf.GradientTape() as tape:
            loss = weight * weight
        return float(tape.gradient(loss, weight)) == 6

    findings = Findings()
    findings.attempt("gpu_inference", lambda: bool(_take_gpu(0)) and infers("GPU"))
    findings.attempt("cpu_inference", lambda: infers("CPU"))
    findings.attempt("training", trains)
    findings.attempt("graph_compilation", lambda: infers("CPU", xla=True))
    findings.versions = _versions()
    return findings


def _take_gpu(ordinal: int) -> Gpu:
    if not tf.test.is_built_with_cuda():
        if sys.platform == "win32":
            raise UnavailableError("TensorFlow has no GPU on Windows after 2.10; run it in WSL2")
        raise UnavailableError("this build has no CUDA; install tensorflow[and-cuda]")
    gpu = Gpu(ordinal)
    found = tf.config.list_physical_devices("GPU")
    if ordinal >= len(found):
        raise UnavailableError("TensorFlow cannot load CUDA; install tensorflow[and-cuda]")
    tf.config.set_visible_devices(found[ordinal], "GPU")
    # Left alone, it takes all the memory, and no other contestant could start.
    tf.config.experimental.set_memory_growth(found[ordinal], True)
    return gpu


def _versions() -> dict[str, str]:
    build = tf.sysconfig.get_build_info()
    return {
        key: str(build[f"{key}_version"]) for key in ("cuda", "cudnn") if f"{key}_version" in build
    }
