"""Builds a TensorRT engine from an ONNX file, in versions 8.5 to 11."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, NamedTuple

import tensorrt as trt

from runoff_worker import artefacts
from runoff_worker.errors import UnavailableError, WorkerError
from runoff_worker.nvidia.driver import Gpu
from runoff_worker.runtime import LoadRequest, Options, Signature
from runoff_worker.shapes import shape_text

RELEASE = tuple(int(part) for part in trt.__version__.split(".")[:2])
if RELEASE < (8, 5):
    raise UnavailableError(f"version {trt.__version__} is too old; install 8.5 or later")
# From the highest precision to the lowest: the builder's flag, and the oldest GPU that has it.
PRECISION_FLAGS = {
    "tf32": ("TF32", (8, 0)),
    "fp16": ("FP16", (5, 3)),
    "bf16": ("BF16", (8, 0)),
    "int8": ("INT8", (6, 1)),
}


class Log(trt.ILogger):
    """Its calls fail by returning nothing, and give the reason here."""

    def __init__(self) -> None:
        trt.ILogger.__init__(self)
        self.errors: list[str] = []

    def log(self, severity: Any, message: str) -> None:
        if severity in (trt.ILogger.ERROR, trt.ILogger.INTERNAL_ERROR):
            self.errors.append(message)

    def require(self, outcome: Any, what: str) -> Any:
        reasons = self.errors[:2]
        self.errors.clear()
        if outcome is None or outcome is False:
            raise WorkerError(
                f"TensorRT could not {what}: {'; '.join(reasons) or 'no reason given'}"
            )
        return outcome


LOG = Log()


class Plan(NamedTuple):
    content: memoryview
    precision: str
    was_built: bool


def plan_for(request: LoadRequest, options: Options, gpu: Gpu) -> Plan:
    """The file holds one line of facts, and then the engine."""
    trt.init_libnvinfer_plugins(LOG, "")
    file = artefacts.folder_for(request, trt.__version__, gpu.name(), gpu.capability()) / "engine"
    was_built = artefacts.make_once(file, lambda new: _build(request, options, gpu, new))
    with file.open("rb") as stored:
        facts = json.loads(stored.readline())
        return Plan(memoryview(stored.read()), facts["precision"], was_built)


def new_network(builder: Any) -> Any:
    # From 10 on it is the only kind, and in 11 the flag is gone.
    explicit = 0 if RELEASE >= (10,) else 1 << int(trt.NetworkDefinitionCreationFlag.EXPLICIT_BATCH)
    return builder.create_network(explicit)


def _build(request: LoadRequest, options: Options, gpu: Gpu, file: Path) -> None:
    builder = trt.Builder(LOG)
    config = builder.create_builder_config()
    precision = _set_precision(config, request, gpu)
    network = new_network(builder)
    parser = trt.OnnxParser(network, LOG)
    if not parser.parse_from_file(request.model):
        reasons = [parser.get_error(index).desc() for index in range(min(parser.num_errors, 2))]
        raise WorkerError(f"TensorRT cannot read the model: {'; '.join(reasons or LOG.errors)}")
    _add_profile(builder, network, config, request, options)
    plan = LOG.require(builder.build_serialized_network(network, config), "build the engine")
    with file.open("wb") as stored:
        stored.write(json.dumps({"precision": precision}).encode() + b"\n")
        stored.write(plan)


def _set_precision(config: Any, request: LoadRequest, gpu: Gpu) -> str:
    """Returns the lowest that the builder may use on this GPU."""
    asked, own = request.precision, request.model_precision
    if asked not in ("default", "tf32"):
        config.clear_flag(trt.BuilderFlag.TF32)
    wanted = own if asked in ("default", "tf32", "fp32") else asked
    if wanted in PRECISION_FLAGS:
        # In 11 a network computes in its own types, and these flags are gone.
        flag = getattr(trt.BuilderFlag, PRECISION_FLAGS[wanted][0], None)
        if wanted != own and (flag is None or wanted == "int8"):
            raise UnavailableError(
                f"TensorRT {trt.__version__} cannot turn this {own} model into {wanted}; "
                "give a converted file with model="
            )
        if flag is not None:
            config.set_flag(flag)
    lowest = "fp32"
    for name, (flag_name, oldest_gpu) in PRECISION_FLAGS.items():
        flag = getattr(trt.BuilderFlag, flag_name, None)
        if flag is not None and config.get_flag(flag) and gpu.capability() >= oldest_gpu:
            lowest = name
    return lowest


def _add_profile(
    builder: Any, network: Any, config: Any, request: LoadRequest, options: Options
) -> None:
    given = {value.name: value for value in request.inputs}
    inputs = [network.get_input(index) for index in range(network.num_inputs)]
    for tensor in inputs:
        if tensor.is_shape_tensor:
            raise WorkerError(
                f'the values of input "{tensor.name}" decide a shape, which an engine must know '
                "beforehand; make it a constant of the model"
            )
    dynamic = [given[tensor.name] for tensor in inputs if -1 in tuple(tensor.shape)]
    if not dynamic:
        return
    profile = builder.create_optimization_profile()
    for value in dynamic:
        profile.set_shape(value.name, *shape_range(value, options))
    if config.add_optimization_profile(profile) < 0:
        LOG.require(False, "take these shapes")


def shape_range(value: Signature, options: Options) -> tuple[list[int], list[int], list[int]]:
    """The least shape, the one to tune for, and the greatest."""

    def bound(key: str, otherwise: list[int] | None) -> list[int]:
        typed = options.get(f"{key}.{value.name}")
        if typed is None:
            return otherwise or value.sizes
        sizes = typed.split("x")
        if len(sizes) != len(value.sizes) or not all(size.isdigit() for size in sizes):
            raise WorkerError(
                f"opt.{key}.{value.name} takes a shape like {shape_text(value.sizes)}"
            )
        return [int(size) for size in sizes]

    least, most = bound("min", value.min_shape), bound("max", value.max_shape)
    middle = [(low + high + 1) // 2 for low, high in zip(least, most)]
    return least, bound("best", middle), most
