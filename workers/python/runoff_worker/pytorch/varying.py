"""An export that takes pictures or texts of any size, if it can be shown to compute them rightly.

Both exporters may write the example's size into a graph that is declared dynamic, and say nothing.
So the file is run at other sizes, and held against the module.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import torch

from runoff_worker.errors import WorkerError, cause_of, missing_module
from runoff_worker.pytorch.calls import Named, flatten_result
from runoff_worker.pytorch.shapes import is_picture, reshape_inputs
from runoff_worker.pytorch.to_onnx import Axes, Exported, Subject, export_to_onnx
from runoff_worker.shapes import ShapeSpec, shape_text

# Of an output's largest value. A size that was written into the graph gives far more.
TOLERANCE = 2e-3
SHORT_TEXT = 3


class Probe(NamedTuple):
    inputs: Named
    outputs: Named


def varying_axes(inputs: Named, *, pictures: bool, text: bool) -> Axes:
    """Of the first picture or text, and of the other inputs that have its size."""
    axes: Axes = {}
    if pictures:
        sizes = {name: x.shape[2:] for name, x in inputs.items() if is_picture(x)}
        axes.update({name: {2: "height", 3: "width"} for name in _like_the_first(sizes)})
    if text:
        sizes = {name: x.shape[1:] for name, x in inputs.items() if _is_text(name, x)}
        axes.update({name: {1: "sequence"} for name in _like_the_first(sizes)})
    return axes


def export_varying(
    subject: Subject, axes: Axes, opset: int | None, folder: Path, on_step: Callable[[str], None]
) -> tuple[Exported, Axes]:
    """Also returns the axes that are open in the end, for every contestant that can race."""
    export = functools.partial(export_to_onnx, opset=opset, folder=folder, on_step=on_step)
    if not axes:
        return export(subject), {}
    on_step("trying the model at other sizes")
    try:
        probes = _probes(subject, axes)
    except Exception as error:
        return _noted(export(subject), subject, axes, f"it fails at others: {cause_of(error)}"), {}
    try:
        import onnxruntime  # noqa: F401
    except ImportError as error:
        attempt = Exported("", [], "checking other sizes needs onnxruntime", missing_module(error))
    else:
        attempt = export(subject._replace(axes=axes), verify=functools.partial(_verify, probes))
    if attempt.exporter:
        return attempt, axes
    fixed = export(subject)
    if not fixed.exporter:
        return fixed, {**axes, **_output_axes(probes)}
    fixed = fixed._replace(missing_module=attempt.missing_module)
    return _noted(fixed, subject, axes, attempt.error), {}


def _is_text(name: str, tensor: torch.Tensor) -> bool:
    # What a decoder has written so far has a length of its own.
    return tensor.dim() == 2 and not tensor.is_floating_point() and not name.startswith("decoder_")


def _like_the_first(sizes: dict[str, torch.Size]) -> list[str]:
    return [name for name, size in sizes.items() if size == next(iter(sizes.values()))]


def _probes(subject: Subject, axes: Axes) -> list[Probe]:
    """Each axis is tried below and above the example's size, and at odd and even sizes."""
    own = {
        dimension: subject.inputs[name].shape[axis]
        for name, named in axes.items()
        for axis, dimension in named.items()
    }
    less = {dimension: size // 2 | 1 for dimension, size in own.items()}
    more = {dimension: (size + size // 16 | 1) + 1 for dimension, size in own.items()}
    wide = {**less, "width": more.get("width", 0), "sequence": SHORT_TEXT}
    tall = {**less, "height": more.get("height", 0)}
    probes = [_probe(subject, axes, sizes) for sizes in (wide, tall)]
    if "sequence" in own:
        try:
            probes.append(_probe(subject, axes, {**less, "sequence": more["sequence"]}))
        except (RuntimeError, IndexError, ValueError):
            # The example fills the model's table of positions.
            return probes
    return probes


def _probe(subject: Subject, axes: Axes, sizes: dict[str, int]) -> Probe:
    specs = []
    for name, named in axes.items():
        shape = [*subject.inputs[name].shape]
        for axis, dimension in named.items():
            shape[axis] = sizes[dimension]
        specs.append(ShapeSpec(name, shape))
    inputs = reshape_inputs(subject.inputs, specs)
    for name, named in axes.items():
        if "sequence" in named.values():
            # Some classifiers read their answer at the token that ends the example.
            inputs[name] = torch.cat([inputs[name][:, :-1], subject.inputs[name][:, -1:]], dim=1)
    args, kwargs = subject.call.fill([tensor.clone() for tensor in inputs.values()])
    return Probe(inputs, flatten_result(subject.module(*args, **kwargs), [*inputs]))


def _verify(probes: list[Probe], file: Path) -> None:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    for probe in probes:
        feed = {name: tensor.numpy() for name, tensor in probe.inputs.items()}
        results = session.run([*probe.outputs], feed)
        for (name, wanted), got in zip(probe.outputs.items(), results):
            if not _agree(torch.from_numpy(got), wanted):
                shapes = ", ".join(shape_text(x.shape) for x in probe.inputs.values())
                raise WorkerError(f'its "{name}" is wrong for {shapes}')


def _agree(got: torch.Tensor, wanted: torch.Tensor) -> bool:
    if got.shape != wanted.shape or got.dtype != wanted.dtype:
        return False
    if not wanted.is_floating_point() or wanted.numel() == 0:
        return bool(torch.equal(got, wanted))
    largest = float(wanted.nan_to_num(0, 0, 0).abs().max())
    return bool(torch.allclose(got, wanted, rtol=0, atol=TOLERANCE * largest, equal_nan=True))


def _output_axes(probes: list[Probe]) -> Axes:
    axes: Axes = {}
    for name, first in probes[0].outputs.items():
        for probe in probes[1:]:
            sizes = zip(first.shape, probe.outputs.get(name, first).shape)
            changed = {axis: f"{name}_{axis}" for axis, (a, b) in enumerate(sizes) if a != b}
            axes[name] = {**axes.get(name, {}), **changed}
    return axes


def _noted(exported: Exported, subject: Subject, axes: Axes, cause: str) -> Exported:
    shape = shape_text(subject.inputs[next(iter(axes))].shape)
    note = (
        f"The model is built for {shape} alone, and inputs are made to fit, which can change its "
        f"predictions; --shape gives another size. It takes no others ({cause})."
    )
    return exported._replace(warnings=[*exported.warnings, note])
