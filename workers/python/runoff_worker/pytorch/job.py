"""The steps of the `export` job: build the module, try it, store it, and export it."""

from __future__ import annotations

import collections
import hashlib
import inspect
import zipfile
from pathlib import Path
from typing import NamedTuple

import torch

from runoff_worker.channel import Channel, Message
from runoff_worker.dependencies import Dependencies
from runoff_worker.errors import WorkerError, cause_of, some_of
from runoff_worker.pytorch import sources, stored, to_onnx, varying
from runoff_worker.pytorch.calls import (
    CallForm,
    Named,
    dtype_name,
    flatten_result,
    left_out_of,
    raw,
    split_arguments,
)
from runoff_worker.pytorch.shapes import reshape_inputs, with_picture_size
from runoff_worker.pytorch.sources.built import Built
from runoff_worker.shapes import ShapeSpec, shape_text
from runoff_worker.tensors import ELEMENT_BYTES

EXAMPLE_FILE = "example.npz"
TOKENIZER_FILE = "tokenizer.json"
PRECISIONS = {"float64": "fp64", "float32": "fp32", "float16": "fp16", "bfloat16": "bf16"}


class Trial(NamedTuple):
    outputs: Named
    left_out: list[str]
    writes_to_inputs: bool


def build_and_export(request: Message, channel: Channel) -> None:
    folder = Path(request["folder"])
    to_onnx.check_opset(request["opset"])
    channel.send({"step": "building the model"})
    dependencies = Dependencies()
    built = sources.build(request, dependencies)
    call, examples = split_arguments(built.args, built.kwargs, _parameter_names(built))
    if not examples:
        raise WorkerError("the example inputs hold no tensor; give at least one")
    examples = with_picture_size(examples, request["picture_size"])
    inputs = reshape_inputs(examples, [ShapeSpec(**spec) for spec in request["shapes"]])
    trial = _try_once(built.module, call, inputs)
    if trial.left_out:
        built.warnings.append(
            f"Outputs that are not tensors are left out: {some_of(trial.left_out)}."
        )

    description = stored.Description(
        storage=stored.save_module(built.module, request, folder),
        request=request,
        import_folders=built.import_folders,
        input_names=[*inputs],
        output_types={name: dtype_name(tensor.dtype) for name, tensor in trial.outputs.items()},
        precision=_precision(built.module, inputs),
        writes_to_inputs=trial.writes_to_inputs,
    )
    stored.save_description(description, call, folder)
    if description.storage == "rebuild":
        # The cache knows these by their content, but each worker will look for them by name.
        for file in (request["name"], request["weights"]):
            if Path(file).is_absolute():
                dependencies.add_file(file)
    if built.own_example:
        _save_example(inputs, folder / EXAMPLE_FILE)
    if built.processing.tokenizer:
        (folder / TOKENIZER_FILE).write_text(built.processing.tokenizer, "utf-8")
    facts = {
        "inputs": _describe(inputs),
        "outputs": _describe(trial.outputs),
        "precision": description.precision,
        "weights_sha256": _weights_sha256(built.module),
        "seeded_weights": built.seeded_weights,
        "provisional": built.provisional,
        "warnings": built.warnings,
        "settings": built.processing.settings,
        "processing_warnings": built.processing.warnings,
        "dependencies": dependencies.describe(),
    }
    channel.send({"built": facts})

    subject = to_onnx.Subject(built.module, call, inputs, [*trial.outputs], trial.writes_to_inputs)
    pictures = request["varying_pictures"] or built.varying_pictures
    axes = varying.varying_axes(inputs, pictures=pictures, text=request["varying_text"])
    with torch.no_grad():
        exported, axes = varying.export_varying(
            subject, axes, request["opset"], folder, lambda step: channel.send({"step": step})
        )
    open_axes = [
        {"value": name, "axis": axis, "name": dimension}
        for name, named in axes.items()
        for axis, dimension in named.items()
    ]
    channel.send({"exported": {**exported._asdict(), "open_axes": open_axes}})


def _parameter_names(built: Built) -> list[str]:
    if built.parameter_names:
        return built.parameter_names
    if isinstance(built.module, torch.jit.ScriptModule):
        return [argument.name for argument in built.module.forward.schema.arguments[1:]]
    parameters = inspect.signature(built.module.forward).parameters.values()
    return [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]


def _try_once(module: torch.nn.Module, call: CallForm, inputs: Named) -> Trial:
    copies = [tensor.clone() for tensor in inputs.values()]
    args, kwargs = call.fill(copies)
    try:
        with torch.no_grad():
            result = module(*args, **kwargs)
    except Exception as error:
        given = ", ".join(f"{name} {shape_text(tensor.shape)}" for name, tensor in inputs.items())
        raise WorkerError(
            f"the model does not run on {given} ({cause_of(error)}); check --shape and the example"
        ) from error
    outputs = flatten_result(result, [*inputs])
    if not outputs:
        raise WorkerError(f"the model returns no tensor, but a {type(result).__name__}")
    # The version counter sees writes that change nothing; the bytes see those through `.data`.
    written = any(
        copy._version != 0 or bytes(raw(copy)) != bytes(raw(original))
        for copy, original in zip(copies, inputs.values())
    )
    return Trial(outputs, left_out_of(result), written)


def _describe(tensors: Named) -> list[Message]:
    values = []
    for name, tensor in tensors.items():
        dtype = dtype_name(tensor.dtype)
        if dtype not in ELEMENT_BYTES:
            raise WorkerError(f'"{name}" has type {dtype}; wrap the model to use plain real types')
        values.append({"name": name, "dtype": dtype, "shape": [*tensor.shape]})
    return values


def _precision(module: torch.nn.Module, inputs: Named) -> str:
    """The type of most of the floating-point weights or, if there are none, of the inputs."""
    if any(".quantized." in type(part).__module__ for part in module.modules()):
        return "int8"
    for tensors in (module.parameters(), inputs.values()):
        counts: collections.Counter[str] = collections.Counter()
        for tensor in tensors:
            if precision := PRECISIONS.get(dtype_name(tensor.dtype)):
                counts[precision] += tensor.numel()
        if counts:
            return counts.most_common(1)[0][0]
    return "fp32"


def _weights_sha256(module: torch.nn.Module) -> str:
    digest = hashlib.sha256()
    for name, tensor in stored.tensors_of(module):
        digest.update(name.encode())
        digest.update(raw(tensor.dequantize() if tensor.is_quantized else tensor))
    return digest.hexdigest()


def _save_example(inputs: Named, file: Path) -> None:
    import numpy

    # numpy.savez takes names as keywords, so it cannot hold an input called "file".
    with zipfile.ZipFile(file, "w") as archive:
        for name, tensor in inputs.items():
            array = (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy()
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                numpy.lib.format.write_array(member, array)
