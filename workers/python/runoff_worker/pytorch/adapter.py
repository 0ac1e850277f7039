"""The `torch` contestant: the original module, run eagerly in inference mode."""

import contextlib
import ctypes
import functools
from pathlib import Path
from typing import Any

import torch

from runoff_worker.errors import UnavailableError, WorkerError
from runoff_worker.pytorch import stored
from runoff_worker.pytorch.calls import dtype_name, flatten_result
from runoff_worker.pytorch.profiling import record_calls
from runoff_worker.recording import ProfileRequest, RecordedCall
from runoff_worker.runtime import InEffect, LoadRequest, match_names
from runoff_worker.tensors import RawTensor
from runoff_worker.timing import Call

SWITCHES = ["channels_last", "flush_denormals"]
SWITCH_VALUES = {"true": True, "1": True, "false": False, "0": False}
DENORMAL = 1e-40


def version() -> str:
    return str(torch.__version__)


def load(request: LoadRequest) -> "TorchModel":
    if request.device != "cpu":
        raise UnavailableError(f'torch races only on device=cpu so far, not on "{request.device}"')
    return TorchModel(request)


class TorchModel:
    def __init__(self, request: LoadRequest) -> None:
        switches = _parse_switches(request.options)
        description = stored.read_description(Path(request.model))
        precision = _precision_in_effect(request.precision, description.precision)
        self._input_order = _input_order(request.input_names, description.input_names)
        own_outputs = list(description.output_types)
        indices = match_names(request.output_names, own_outputs, "outputs")
        self._outputs = {
            name: own_outputs[index]
            for name, index in zip(request.output_names, indices, strict=True)
        }
        self._description = description
        self._autocast = precision != description.precision
        self._channels_last = switches["channels_last"]

        # Threads inherit the floating-point mode, so it is set before the pool starts.
        torch.set_flush_denormal(switches["flush_denormals"])
        _set_threads(request.threads)
        self._module, self._call = stored.load_module(description, Path(request.model).parent)
        # Again, because importing a model's library may have changed it.
        _set_threads(request.threads)
        if request.precision != "default":
            _turn_off_tf32()
        if self._channels_last:
            self._module.to(memory_format=torch.channels_last)

        # Entered for the worker's life, so that no call pays for them.
        self._modes = contextlib.ExitStack()
        # In inference mode, autocast would convert the weights again in every call.
        self._modes.enter_context(torch.no_grad() if self._autocast else torch.inference_mode())
        if self._autocast:
            self._modes.enter_context(torch.autocast("cpu", dtype=torch.bfloat16))
        if description.storage == "torchscript":
            self._modes.enter_context(torch.jit.optimized_execution(request.optimize))

        self.in_effect = InEffect(
            device="cpu",
            precision=precision,
            threads=torch.get_num_threads(),
            flush_denormals=bool(torch.tensor(DENORMAL, dtype=torch.float32) * 1 == 0),
            settings=self._settings(),
        )

    def outputs(self, result: object) -> list[RawTensor]:
        results = flatten_result(result, self._description.input_names)
        outputs = []
        for name, own_name in self._outputs.items():
            if own_name not in results:
                raise WorkerError(f'the model returned no "{own_name}" for this input')
            tensor = results[own_name]
            if self._autocast:
                tensor = tensor.to(getattr(torch, self._description.output_types[own_name]))
            outputs.append(RawTensor(name, dtype_name(tensor.dtype), [*tensor.shape], raw(tensor)))
        return outputs

    def bind(self, inputs: list[RawTensor]) -> Call:
        tensors = self._tensors(inputs)
        if self._description.writes_to_inputs:
            return lambda: self._run([tensor.clone() for tensor in tensors])
        args, kwargs = self._call.fill(tensors)
        return functools.partial(self._module, *args, **kwargs)

    def profile(self, call: Call, request: ProfileRequest) -> list[RecordedCall]:
        return record_calls(call, request, self.in_effect.device)

    def _run(self, tensors: list[torch.Tensor]) -> Any:
        args, kwargs = self._call.fill(tensors)
        return self._module(*args, **kwargs)

    def _tensors(self, inputs: list[RawTensor]) -> list[torch.Tensor]:
        tensors = [_copy_in(inputs[index]) for index in self._input_order]
        if not self._channels_last:
            return tensors
        return [
            tensor.contiguous(memory_format=torch.channels_last) if tensor.dim() == 4 else tensor
            for tensor in tensors
        ]

    def _settings(self) -> dict[str, str]:
        modes = {"pt2": "exported program", "torchscript": "torchscript"}
        settings = {
            "mode": modes.get(self._description.storage, "eager"),
            "inter_op_threads": str(torch.get_num_interop_threads()),
            "memory_format": "channels_last" if self._channels_last else "contiguous",
        }
        if self._description.writes_to_inputs:
            settings["inputs"] = "copied in each call, because the model writes to them"
        return settings


def raw(tensor: torch.Tensor) -> memoryview:
    """The elements in row-major order. Works without NumPy, and for the types that it lacks."""
    dense = tensor.detach().to_dense().contiguous()
    size = dense.numel() * dense.element_size()
    if size == 0:
        return memoryview(b"")
    elements = (ctypes.c_ubyte * size).from_address(dense.data_ptr())
    vars(elements)["owner"] = dense
    return memoryview(elements)


def _copy_in(tensor: RawTensor) -> torch.Tensor:
    dtype = getattr(torch, tensor.dtype)
    if not tensor.data:
        return torch.empty(tensor.shape, dtype=dtype)
    return torch.frombuffer(tensor.data, dtype=dtype).reshape(tensor.shape).clone()


def _input_order(given: list[str], own: list[str]) -> list[int]:
    """For each of the model's inputs, its index among the request's."""
    indices = match_names(given, own, "inputs")
    for index, name in enumerate(own):
        if index not in indices:
            raise WorkerError(f'it also needs input "{name}"; give another form of the same model')
    return [indices.index(index) for index in range(len(own))]


def _parse_switches(options: dict[str, str]) -> dict[str, bool]:
    switches = dict.fromkeys(SWITCHES, False)
    for key, value in options.items():
        if key not in switches:
            known = " and ".join(f"opt.{name}" for name in SWITCHES)
            raise WorkerError(f"torch has no option opt.{key}; it has {known}")
        if value.lower() not in SWITCH_VALUES:
            raise WorkerError(f'opt.{key} is true or false, not "{value}"')
        switches[key] = SWITCH_VALUES[value.lower()]
    return switches


def _precision_in_effect(wanted: str, own: str) -> str:
    if wanted in ("default", "fp32", own):
        return own
    if (wanted, own) == ("bf16", "fp32"):
        return wanted
    choices = "fp32 or bf16" if own == "fp32" else own
    raise WorkerError(f"torch cannot run this {own} model at {wanted}; use precision={choices}")


def _set_threads(threads: int) -> None:
    torch.set_num_threads(threads)
    # Operators run one after another, as in the other runtimes. It can be set only once.
    with contextlib.suppress(RuntimeError):
        torch.set_num_interop_threads(1)


def _turn_off_tf32() -> None:
    """Also oneDNN's bf16 shortcuts, which a model's own code may have allowed."""
    torch.set_float32_matmul_precision("highest")
    torch.backends.cudnn.allow_tf32 = False
