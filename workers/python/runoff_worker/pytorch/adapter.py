"""The `torch` contestant: the original module, run eagerly or compiled."""

from __future__ import annotations

import contextlib
import functools
from pathlib import Path
from typing import Any

import torch

from runoff_worker.errors import WorkerError
from runoff_worker.probing import Findings
from runoff_worker.pytorch import devices, stored
from runoff_worker.pytorch.calls import FlatModule, dtype_name, flatten_result, raw
from runoff_worker.pytorch.profiling import record_calls
from runoff_worker.recording import Placement, ProfileRequest, RecordedCall
from runoff_worker.runtime import InEffect, LoadedModel, LoadRequest, Options, match_names
from runoff_worker.tensors import RawTensor
from runoff_worker.timing import Call

OPTIONAL_OPERATIONS = ["profile", "placement"]
OPTIONS = ["mode", "channels_last", "flush_denormals", "freezing"]
DENORMAL = 1e-40


def version() -> str:
    return str(torch.__version__)


def load(request: LoadRequest) -> TorchModel:
    return TorchModel(request, devices.find_device(request.device))


def probe(thorough: bool) -> Findings:
    from runoff_worker.pytorch.trials import try_out

    return try_out(thorough)


class TorchModel(LoadedModel):
    def __init__(self, request: LoadRequest, device: torch.device) -> None:
        options = Options("torch", request.options, OPTIONS)
        self._channels_last = options.switch("channels_last")
        self._description = description = stored.read_description(Path(request.model))
        self._device = device
        self._autocast = devices.autocast_type(request.precision, description.precision, device)
        self._input_order = _input_order([x.name for x in request.inputs], description.input_names)
        wanted, own = [y.name for y in request.outputs], list(description.output_types)
        self._outputs = {
            name: own[index] for name, index in zip(wanted, match_names(wanted, own, "outputs"))
        }

        # Threads inherit the floating-point mode, so it is set before the pool starts.
        torch.set_flush_denormal(options.switch("flush_denormals"))
        _set_threads(request.threads)
        self._module, self._call = stored.load_module(
            description, Path(request.model).parent, device
        )
        # Again, because importing a model's library may have changed it.
        _set_threads(request.threads)
        devices.allow_tf32(request.precision)
        if device.type == "cuda":
            torch.backends.cudnn.benchmark = request.fixed_shapes
            self.synchronise = functools.partial(torch.cuda.synchronize, device)
        if self._channels_last:
            self._module.to(memory_format=torch.channels_last)

        # Entered for the worker's life, so that no call pays for them.
        self._modes = contextlib.ExitStack()
        mode = options.get("mode", "eager")
        self._compiled = None if mode == "eager" else self._compile(mode, request, options)
        if self._compiled is None:
            self._enter_eager_mode(request.optimize)
        self.in_effect = InEffect(
            device=request.device,
            precision=devices.precision_in_effect(description.precision, self._autocast, device),
            threads=torch.get_num_threads(),
            flush_denormals=bool(torch.tensor(DENORMAL, dtype=torch.float32) * 1 == 0),
            settings=self._settings(mode),
            compiled=self._compiled is not None and self._compiled.was_cold,
        )

    def outputs(self, result: Any) -> list[RawTensor]:
        if self._compiled is None:
            results = flatten_result(result, self._description.input_names)
        else:
            results = dict(zip(self._description.output_types, result))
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
        tensors = [self._placed(_view_of(inputs[index])) for index in self._input_order]
        if self._compiled is not None:
            shapes = [[x.shape for x in group] for group in (tensors, self._example)]
            if self._compiled.trusts_shapes and shapes[0] != shapes[1]:
                raise WorkerError("it was compiled for other shapes; race it with these")
            return functools.partial(self._compiled.function, *tensors)
        if self._description.writes_to_inputs:
            return lambda: self._run([tensor.clone() for tensor in tensors])
        args, kwargs = self._call.fill(tensors)
        return functools.partial(self._module, *args, **kwargs)

    def counters(self) -> dict[str, int]:
        return {} if self._compiled is None else self._compiled.counters()

    def profile(self, call: Call, request: ProfileRequest) -> list[RecordedCall]:
        if self.synchronise is not None:
            raise WorkerError(
                "on a GPU its steps would show launches, not work; use Nsight Systems"
            )
        return record_calls(call, request, self.in_effect.device)

    def placement(self, call: Call, request: ProfileRequest) -> Placement:
        if self._device.type == "cpu" and self._compiled is None:
            return super().placement(call, request)
        # Compiled code hides its operators, but runs them where the module's own would run.
        with torch.inference_mode(False), torch.no_grad():
            return devices.watch_operators(
                call if self._compiled is None else functools.partial(self._run, self._example),
                self.in_effect.device,
            )

    def _enter_eager_mode(self, optimize: bool) -> None:
        # In inference mode, autocast would convert the weights again in every call.
        self._modes.enter_context(torch.no_grad() if self._autocast else torch.inference_mode())
        if self._autocast:
            self._modes.enter_context(torch.autocast(self._device.type, dtype=self._autocast))
        if self._description.storage == "torchscript":
            self._modes.enter_context(torch.jit.optimized_execution(optimize))

    def _compile(self, mode: str, request: LoadRequest, options: Options) -> Any:
        from runoff_worker.pytorch import modes

        self._modes.enter_context(torch.no_grad())
        signatures = [request.inputs[index] for index in self._input_order]
        self._example = [self._placed(modes.made_up(value)) for value in signatures]
        flat = FlatModule(self._module, self._call, self._description.writes_to_inputs)
        job = modes.Job(
            module=modes.Autocast(flat, self._device, self._autocast) if self._autocast else flat,
            example=tuple(self._example),
            signatures=signatures,
            request=request,
            device=self._device,
            freezing=options.switch("freezing", default=True),
        )
        return modes.compile_in(mode, job)

    def _run(self, tensors: list[torch.Tensor]) -> Any:
        args, kwargs = self._call.fill(tensors)
        return self._module(*args, **kwargs)

    def _placed(self, tensor: torch.Tensor) -> torch.Tensor:
        last = self._channels_last and tensor.dim() == 4
        layout = torch.channels_last if last else torch.contiguous_format
        return tensor.to(self._device, copy=True, memory_format=layout)

    def _settings(self, mode: str) -> dict[str, str]:
        if mode == "eager":
            forms = {"pt2": "exported program", "torchscript": "torchscript"}
            mode = forms.get(self._description.storage, mode)
        settings = {
            "mode": mode,
            "inter_op_threads": str(torch.get_num_interop_threads()),
            "memory_format": "channels_last" if self._channels_last else "contiguous",
            **({} if self._compiled is None else self._compiled.settings),
            **({} if self._device.type == "cpu" else devices.library_versions()),
        }
        if self._description.writes_to_inputs:
            settings["inputs"] = "copied in each call, because the model writes to them"
        return settings


def _view_of(tensor: RawTensor) -> torch.Tensor:
    dtype = getattr(torch, tensor.dtype)
    if not tensor.data:
        return torch.empty(tensor.shape, dtype=dtype)
    return torch.frombuffer(tensor.data, dtype=dtype).reshape(tensor.shape)


def _input_order(given: list[str], own: list[str]) -> list[int]:
    """For each of the model's inputs, its index among the request's."""
    indices = match_names(given, own, "inputs")
    for index, name in enumerate(own):
        if index not in indices:
            raise WorkerError(f'it also needs input "{name}"; give another form of the same model')
    return [indices.index(index) for index in range(len(own))]


def _set_threads(threads: int) -> None:
    torch.set_num_threads(threads)
    # Operators run one after another, as in the other runtimes. It can be set only once.
    if torch.get_num_interop_threads() != 1:
        with contextlib.suppress(RuntimeError):
            torch.set_num_interop_threads(1)
