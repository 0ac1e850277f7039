"""The ways to compile a module. Each does so at once, so that it counts as loading."""

from __future__ import annotations

import importlib
import importlib.util
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any, Callable, NamedTuple

import torch

from runoff_worker import artefacts
from runoff_worker.errors import MAX_CAUSE_LENGTH, UnavailableError, WorkerError
from runoff_worker.pytorch import torchscript
from runoff_worker.runtime import LoadRequest, Signature


class Job(NamedTuple):
    module: torch.nn.Module  # Takes and returns flat tensors.
    example: tuple[torch.Tensor, ...]
    signatures: list[Signature]
    request: LoadRequest
    device: torch.device
    freezing: bool


class Compiled(NamedTuple):
    function: Callable[..., Any]
    settings: dict[str, str]
    was_cold: bool = False
    counters: Callable[[], dict[str, int]] = dict
    # It would read past the end of an input of another shape.
    trusts_shapes: bool = False


class Autocast(torch.nn.Module):
    """Inside the module, so that it is compiled with it."""

    def __init__(self, model: torch.nn.Module, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__()
        self.model = model
        self.training = False
        self._device_type = device.type
        self._dtype = dtype

    def forward(self, *inputs: torch.Tensor) -> Any:
        with torch.autocast(self._device_type, dtype=self._dtype, cache_enabled=False):
            return self.model(*inputs)


def made_up(value: Signature) -> torch.Tensor:
    """Every table has an index 0, and masks are full."""
    dtype = getattr(torch, value.dtype)
    is_index = not dtype.is_floating_point and "mask" not in value.name
    make = torch.rand if dtype.is_floating_point else torch.zeros if is_index else torch.ones
    # An axis whose size is 1 would be compiled as a constant.
    return make(value.max_shape or value.sizes, dtype=dtype)


def compile_in(mode: str, job: Job) -> Compiled:
    ways = {"script": _script, "compile": _compile, "aoti": _aoti}
    if mode not in ways:
        raise WorkerError(f"torch has no mode={mode}; it has eager, {', '.join(ways)}")
    if mode != "script":
        if any(isinstance(part, torch.jit.ScriptModule) for part in job.module.modules()):
            raise UnavailableError(
                f"mode={mode} cannot see into TorchScript; give the Python model"
            )
        if gap := missing_tool(job.device.type):
            raise UnavailableError(gap)
    return ways[mode](job)


def missing_tool(device_type: str) -> str:
    """What Inductor lacks here, or ""."""
    if not hasattr(torch, "compile"):
        return "compiling needs torch 2.0 or later"
    usual = {"win32": "cl", "darwin": "clang++"}.get(sys.platform, "g++")
    if not shutil.which(compiler := os.environ.get("CXX", usual)):
        return f"compiling needs a C++ compiler, and there is no {compiler}; install it or set CXX"
    if device_type == "cuda" and importlib.util.find_spec("triton") is None:
        if sys.platform == "win32":
            return "PyTorch ships no Triton for Windows, and a GPU needs it; install triton-windows"
        return "compiling for a GPU needs Triton; install triton"
    return ""


def _script(job: Job) -> Compiled:
    # The casts are in the trace already.
    torch._C._jit_set_autocast_mode(False)
    traced = torchscript.trace(job.module, job.example)
    function = torchscript.freeze(traced) if job.freezing else traced
    # Its executor watches one call, and optimises in the next.
    for _ in range(2):
        function(*job.example)
    return Compiled(function, {"freezing": str(job.freezing).lower()})


def _prepare_inductor(job: Job, product: str) -> tuple[Path, dict[str, str]]:
    gpu = torch.cuda.get_device_name(job.device) if job.device.type == "cuda" else ""
    # The thread count is written into the generated code.
    folder = artefacts.folder_for(job.request, torch.__version__, gpu, torch.get_num_threads())
    # What an interrupted run left would shorten the cold start.
    if not (folder / product).exists():
        shutil.rmtree(folder / "inductor", ignore_errors=True)
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(folder / "inductor")
    config: Any = importlib.import_module("torch._inductor.config")
    if hasattr(config, "freezing"):
        config.freezing = job.freezing
    # A pool of compiling processes would live on, and count as the row's memory and CPUs.
    config.compile_threads = 1
    return folder / product, {"freezing": str(getattr(config, "freezing", False)).lower()}


def _compile(job: Job) -> Compiled:
    marker, settings = _prepare_inductor(job, "done")
    counts = importlib.import_module("torch._dynamo.utils").counters
    function = torch.compile(job.module, dynamic=not job.request.fixed_shapes)
    function(*job.example)
    graphs = counts["stats"]["unique_graphs"]
    if graphs == 0 or counts["frames"]["ok"] == 0 < counts["frames"]["total"]:
        raise WorkerError(
            "torch.compile compiled nothing, and would run eagerly; unset TORCHDYNAMO_DISABLE and "
            "TORCH_COMPILE_DISABLE, or see why with TORCH_LOGS=graph_breaks"
        )
    if reasons := [*counts["graph_break"]]:
        settings["graph_break"] = reasons[0].strip().partition("\n")[0][:MAX_CAUSE_LENGTH]

    def counters() -> dict[str, int]:
        return {
            "graphs": graphs,
            "graph_breaks": max(sum(counts["graph_break"].values()), graphs - 1),
            "recompiles": counts["stats"]["unique_graphs"] - graphs,
            "eager_fallbacks": counts["frames"]["total"] - counts["frames"]["ok"],
        }

    return Compiled(function, settings, artefacts.make_once(marker, Path.touch), counters)


def _aoti(job: Job) -> Compiled:
    package, settings = _prepare_inductor(job, "model.pt2")
    inductor = importlib.import_module("torch._inductor")
    if not hasattr(inductor, "aoti_load_package"):
        raise UnavailableError(f"mode=aoti needs torch 2.6 or later, not {torch.__version__}")

    def write(file: Path) -> None:
        program = torch.export.export(job.module, job.example, dynamic_shapes=_open_axes(job))
        inductor.aoti_compile_and_package(program, package_path=str(file))

    was_cold = artefacts.make_once(package, write)
    # It unpacks itself there, and a worker that is killed cannot clean up.
    os.environ["TMPDIR"] = os.environ.get("RUNOFF_SCRATCH") or tempfile.gettempdir()
    function = inductor.aoti_load_package(str(package))
    return Compiled(function, settings, was_cold, trusts_shapes=job.request.fixed_shapes)


def _open_axes(job: Job) -> Any:
    if job.request.fixed_shapes:
        return None
    os.environ["AOTI_RUNTIME_CHECK_INPUTS"] = "1"
    axes = [
        {axis: torch.export.Dim.AUTO for axis in range(len(value.sizes))}
        for value in job.signatures
    ]
    # All inputs arrive in one parameter of `forward`.
    return (tuple(axes),)
