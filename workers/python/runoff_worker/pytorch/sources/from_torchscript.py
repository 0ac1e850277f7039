"""A TorchScript file, as torch.jit.save writes it."""

from __future__ import annotations

import torch

from runoff_worker.errors import WorkerError, cause_of
from runoff_worker.pytorch import torchscript
from runoff_worker.pytorch.calls import Named
from runoff_worker.pytorch.sources.built import Built, Source
from runoff_worker.shapes import ShapeSpec


def build(source: Source) -> Built:
    try:
        module = torchscript.load(source.name)
    except Exception as error:
        raise WorkerError(
            f"torch {torch.__version__} cannot load it ({cause_of(error)}); "
            "use the version that saved it, with -r torch,env=FOLDER"
        ) from error
    if traced := torchscript.traced_inputs(source.name):
        return Built(module, traced)
    parameters = module.forward.schema.arguments[1:]
    names = [parameter.name for parameter in parameters if not parameter.has_default_value()]
    shapes = _shapes(names, source.shapes)
    return Built(module, tuple(_typed_inputs(module, shapes).values()))


def _shapes(names: list[str], specs: list[ShapeSpec]) -> dict[str, list[int]]:
    given = {spec.name: spec.shape for spec in specs}
    shapes = {}
    for name in names:
        if (shape := given.get(name, given.get(""))) is None:
            raise WorkerError(
                f"this TorchScript file holds no example of its inputs ({', '.join(names)}); "
                f"give the shape of each, as in --shape {name}:1x3x224x224"
            )
        shapes[name] = shape
    return shapes


def _typed_inputs(module: torch.jit.ScriptModule, shapes: dict[str, list[int]]) -> Named:
    """The file states no types. Inputs are floats, unless the model runs only on indices."""
    weights = (weight.dtype for weight in module.parameters() if weight.is_floating_point())
    dtype = next(weights, torch.float32)
    floats = {name: torch.randn(shape, dtype=dtype) for name, shape in shapes.items()}
    indices = {name: torch.ones(shape, dtype=torch.int64) for name, shape in shapes.items()}
    return indices if not _runs(module, floats) and _runs(module, indices) else floats


def _runs(module: torch.jit.ScriptModule, inputs: Named) -> bool:
    try:
        with torch.no_grad():
            module(*(tensor.clone() for tensor in inputs.values()))
    except (RuntimeError, torch.jit.Error):
        return False
    return True
