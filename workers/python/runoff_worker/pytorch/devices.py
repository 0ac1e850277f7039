"""PyTorch's devices, and the arithmetic that it uses on them."""

from __future__ import annotations

import collections
import warnings
from typing import Any

import torch

from runoff_worker.errors import UnavailableError, WorkerError, cause_of
from runoff_worker.pytorch.calls import flatten_result
from runoff_worker.pytorch.operator_types import onnx_type
from runoff_worker.recording import Placement
from runoff_worker.timing import Call

HALF_TYPES = {"fp16": torch.float16, "bf16": torch.bfloat16}
AMPERE = (8, 0)


def find_device(name: str) -> torch.device:
    device = torch.device(name)
    if device.type == "cpu":
        return device
    if not torch.backends.cuda.is_built():
        raise UnavailableError("this build of torch has no CUDA; install one from pytorch.org")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            torch.cuda.init()
    except Exception as error:
        raise UnavailableError(f"torch finds no GPU ({cause_of(error)})") from None
    if (device.index or 0) >= torch.cuda.device_count():
        raise UnavailableError(f"there is no {name}: torch finds {torch.cuda.device_count()} GPUs")
    device = torch.device("cuda", device.index or 0)
    torch.cuda.set_device(device)
    return device


def library_versions() -> dict[str, str]:
    versions = {"cuda": torch.version.cuda} if torch.version.cuda else {}
    if number := torch.backends.cudnn.version():
        major, rest = divmod(number, 10_000 if number >= 90_000 else 1000)
        versions["cudnn"] = f"{major}.{rest // 100}.{rest % 100}"
    return versions


def autocast_type(wanted: str, own: str, device: torch.device) -> torch.dtype | None:
    """None if the model runs in its own types."""
    others = ["bf16"] if device.type == "cpu" else ["tf32", "fp16", "bf16"]
    if wanted in ("default", "fp32", own):
        return None
    if own == "fp32" and wanted in others:
        return HALF_TYPES.get(wanted)
    choices = " or ".join(["fp32", *others]) if own == "fp32" else own
    raise WorkerError(f"torch cannot run this {own} model at {wanted}; use precision={choices}")


def allow_tf32(precision: str) -> None:
    """Off, it also turns off oneDNN's bf16 shortcuts, which a model's own code may have allowed."""
    if precision != "default":
        torch.set_float32_matmul_precision("high" if precision == "tf32" else "highest")
        torch.backends.cudnn.allow_tf32 = precision == "tf32"


def precision_in_effect(own: str, autocast: torch.dtype | None, device: torch.device) -> str:
    if autocast:
        # It turns itself off, with a warning, where the device lacks the type.
        with torch.autocast(device.type, dtype=autocast):
            used = torch.mm(*torch.ones(2, 1, 1, device=device)).dtype
        return next((name for name, dtype in HALF_TYPES.items() if dtype == used), own)
    if own == "fp32" and device.type == "cuda":
        allowed = torch.backends.cudnn.allow_tf32 or torch.backends.cuda.matmul.allow_tf32
        return "tf32" if allowed and torch.cuda.get_device_capability(device) >= AMPERE else own
    return own


def watch_operators(call: Call, device: str) -> Placement:
    """An operator ran on the CPU if all its tensors lie there."""
    from torch.utils._python_dispatch import TorchDispatchMode

    nodes: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)

    class Watcher(TorchDispatchMode):
        def __torch_dispatch__(self, op: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
            result = op(*args, **(kwargs or {}))
            if places := {x.device.type for x in flatten_result([args, result]).values()}:
                nodes["cpu" if places == {"cpu"} else device][
                    onnx_type(op._schema.name, set())
                ] += 1
            return result

    with Watcher():
        call()
    return nodes
