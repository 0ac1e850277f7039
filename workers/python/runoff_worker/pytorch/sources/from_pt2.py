"""A .pt2 file, as torch.export.save writes it."""

from __future__ import annotations

from typing import Any

import torch

from runoff_worker.errors import WorkerError, cause_of
from runoff_worker.pytorch.sources.built import Built, Source

# The argument that says whether an operator was captured in training mode.
TRAINING_ARGUMENTS = {"aten.dropout.default": 2, "aten.batch_norm.default": 5}


def build(source: Source) -> Built:
    try:
        program = torch.export.load(source.name)
    except Exception as error:
        raise WorkerError(
            f"torch {torch.__version__} cannot load it ({cause_of(error)}); "
            "save it again with this version"
        ) from error
    if program.example_inputs is None:
        raise WorkerError("it was saved without its example inputs; export and save it again")
    args, kwargs = program.example_inputs
    built = Built(program.module(), args, kwargs, own_example=True)
    if any(map(_trains, program.graph.nodes)):
        built.warnings.append(
            "The program was exported in training mode; call model.eval() and export it again."
        )
    return built


def _trains(node: Any) -> bool:
    index = TRAINING_ARGUMENTS.get(str(node.target))
    return index is not None and node.args[index] is True
