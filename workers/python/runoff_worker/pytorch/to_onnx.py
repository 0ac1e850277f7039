"""Exports a module to one ONNX file, by torch.export if it can and by TorchScript otherwise."""

from __future__ import annotations

import inspect
import tempfile
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, Dict, NamedTuple

import torch

from runoff_worker.errors import WorkerError, cause_of, missing_module
from runoff_worker.pytorch import torchscript
from runoff_worker.pytorch.calls import CallForm, FlatModule, Named, dtype_name

ONNX_FILE = "model.onnx"
# Protobuf stops at 2 GiB, and the graph needs room beside the weights.
MAX_INLINE_BYTES = 2_000_000_000
OLDEST_OPSET = 7
# A Jetson's PyTorch may know only the exporter that traces.
HAS_TORCH_EXPORT = "dynamo" in inspect.signature(torch.onnx.export).parameters

# For an input or output, the name of each axis whose size is left open.
Axes = Dict[str, Dict[int, str]]


class Subject(NamedTuple):
    module: torch.nn.Module
    call: CallForm
    inputs: Named
    output_names: list[str]
    writes_to_inputs: bool
    axes: Axes | None = None


class Exported(NamedTuple):
    exporter: str  # Empty if none succeeded.
    warnings: list[str]
    error: str = ""
    missing_module: str = ""


def check_opset(opset: int | None) -> None:
    if opset is None:
        return
    import onnx

    newest = onnx.defs.onnx_opset_version()
    if not OLDEST_OPSET <= opset <= newest:
        raise WorkerError(f"there is no export to opset {opset}; give {OLDEST_OPSET} to {newest}")


def export_to_onnx(
    subject: Subject,
    opset: int | None,
    folder: Path,
    on_step: Callable[[str], None],
    verify: Callable[[Path], None] = lambda _: None,
) -> Exported:
    """The first export at the opset asked for; failing that, the first at any opset.

    One for which `verify` raises has failed.
    """
    exporters = {"torch.export": _by_torch_export, "torchscript": _by_torchscript}
    if not HAS_TORCH_EXPORT or isinstance(subject.module, torch.jit.ScriptModule):
        del exporters["torch.export"]
    failures: dict[str, Exception] = {}
    best = Exported("", [])
    for name, exporter in exporters.items():
        on_step(f"exporting to ONNX by {name}")
        try:
            with tempfile.TemporaryDirectory(dir=folder.parent) as attempt:
                written = exporter(subject, opset, Path(attempt) / ONNX_FILE)
                verify(Path(attempt) / ONNX_FILE)
                honoured = opset in (None, written)
                if honoured or not best.exporter:
                    _replace_onnx_files(Path(attempt), folder)
        except Exception as error:
            failures[name] = error
            continue
        notes = [
            f"{failed} could not export the model ({cause_of(error)}), so it was traced, which "
            "keeps only the branches that the example takes."
            for failed, error in failures.items()
        ]
        if honoured:
            return Exported(name, notes)
        if not best.exporter:
            notes.append(
                f"No exporter could write opset {opset}, so the ONNX file has opset {written}."
            )
            best = Exported(name, notes)
    return best if best.exporter else _failed(failures)


def _failed(failures: dict[str, Exception]) -> Exported:
    missing = next(filter(None, map(missing_module, failures.values())), "")
    causes = {cause_of(error): name for name, error in failures.items()}
    if len(causes) == 1:
        return Exported("", [], next(iter(causes)), missing)
    return Exported("", [], "; ".join(f"{name}: {why}" for why, name in causes.items()), missing)


def _by_torch_export(subject: Subject, opset: int | None, file: Path) -> int:
    import onnx
    from onnxscript import ir

    from runoff_worker.pytorch.translations import TRANSLATIONS

    axes = subject.axes
    # All inputs arrive in one parameter of `forward`.
    dynamic = (tuple(axes.get(name) for name in subject.inputs),) if axes else None
    program = torch.onnx.export(
        FlatModule(subject.module, subject.call, subject.writes_to_inputs),
        _fresh_inputs(subject),
        input_names=[*subject.inputs],
        output_names=subject.output_names,
        opset_version=opset,
        dynamic_shapes=dynamic,
        custom_translation_table=TRANSLATIONS,
        dynamo=True,
        verbose=False,
    )
    graph = program.model.graph
    _check_names(subject, [x.name for x in graph.inputs], [y.name for y in graph.outputs])
    for node in ir.traversal.RecursiveGraphIterator(graph):
        # It holds the user's paths and source lines, and the file is meant to travel.
        node.metadata_props.pop("pkg.torch.onnx.stack_trace", None)
    weight_bytes = sum(value.const_value.nbytes for value in graph.initializers.values())
    ir.save(program.model, file, external_data=_data_file_name(weight_bytes))
    if opset is not None:
        # The conversion to another opset can leave attributes that it does not have.
        onnx.checker.check_model(file)
    return int(program.model.opset_imports[""])


def _by_torchscript(subject: Subject, opset: int | None, file: Path) -> int:
    import onnx

    module = FlatModule(subject.module, subject.call, subject.writes_to_inputs)
    if any(isinstance(part, torch.jit.ScriptModule) for part in module.modules()):
        # The exporter's own tracer cannot step into scripted parts.
        module = torchscript.trace(module, _fresh_inputs(subject))
    # Past 2 GB this exporter writes a file for each weight.
    with tempfile.TemporaryDirectory(dir=file.parent) as scattered:
        torch.onnx.export(
            module,
            _fresh_inputs(subject),
            str(Path(scattered) / ONNX_FILE),
            input_names=[*subject.inputs],
            output_names=subject.output_names,
            opset_version=opset,
            dynamic_axes=subject.axes,
            **({"dynamo": False} if HAS_TORCH_EXPORT else {}),
        )
        model = onnx.load(str(Path(scattered) / ONNX_FILE))
    graph = model.graph
    _restore_unused_inputs(graph, subject.inputs, subject.axes or {})
    _check_names(subject, [x.name for x in graph.input], [y.name for y in graph.output])
    data_file = _data_file_name(sum(len(weight.raw_data) for weight in graph.initializer))
    onnx.save(model, str(file), save_as_external_data=data_file is not None, location=data_file)
    return next(int(used.version) for used in model.opset_import if not used.domain)


def _restore_unused_inputs(graph: Any, inputs: Named, axes: Axes) -> None:
    """The tracer drops them, but every contestant is fed the same inputs."""
    import onnx

    types = {torch.float32: "FLOAT", torch.float64: "DOUBLE"}
    present = {value.name for value in graph.input}
    for index, (name, tensor) in enumerate(inputs.items()):
        if name not in present:
            type_name = types.get(tensor.dtype, dtype_name(tensor.dtype).upper())
            element_type = onnx.TensorProto.DataType.Value(type_name)
            shape = [axes.get(name, {}).get(axis, size) for axis, size in enumerate(tensor.shape)]
            value = onnx.helper.make_tensor_value_info(name, element_type, shape)
            graph.input.insert(index, value)


def _fresh_inputs(subject: Subject) -> tuple[torch.Tensor, ...]:
    """Copies, since a tracer takes one tensor given twice for one input."""
    return tuple(tensor.clone() for tensor in subject.inputs.values())


def _check_names(subject: Subject, inputs: list[str], outputs: list[str]) -> None:
    wanted = [*subject.inputs, *subject.output_names]
    if inputs + outputs != wanted:
        raise WorkerError(f"it wrote {', '.join(inputs + outputs)} in place of {', '.join(wanted)}")


def _data_file_name(weight_bytes: int) -> str | None:
    """Unique, so that several exports can be copied into one folder."""
    return f"weights-{uuid.uuid4().hex[:16]}.onnx.data" if weight_bytes > MAX_INLINE_BYTES else None


def _replace_onnx_files(source: Path, target: Path) -> None:
    for earlier in target.glob("*.onnx*"):
        earlier.unlink()
    for file in source.iterdir():
        file.rename(target / file.name)
