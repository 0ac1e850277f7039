"""An export takes other sizes than its example's only where it computes them rightly."""

import numpy as np
import onnxruntime
import pytest
import torch
from runoff_worker.pytorch import to_onnx, varying
from runoff_worker.pytorch.calls import split_arguments

pytestmark = pytest.mark.filterwarnings("ignore")

PICTURE_AXES = {"x": {2: "height", 3: "width"}}


class Net(torch.nn.Module):
    def __init__(self, compute):
        super().__init__()
        self.compute = compute

    def forward(self, x):
        return self.compute(x)


def export(compute, folder):
    call, inputs = split_arguments((torch.randn(1, 3, 16, 16),), {}, ["x"])
    subject = to_onnx.Subject(Net(compute).eval(), call, inputs, ["output"], False)
    return varying.export_varying(subject, PICTURE_AXES, None, folder, lambda _: None)


def test_masks_share_the_tokens_length_and_a_decoder_keeps_its_own():
    ids = torch.ones(1, 8, dtype=torch.int64)
    inputs = {"ids": ids, "mask": ids.bool(), "decoder_ids": ids, "x": torch.ones(1, 3, 8, 8)}
    text = {"ids": {1: "sequence"}, "mask": {1: "sequence"}}
    assert varying.varying_axes(inputs, pictures=False, text=True) == text
    assert varying.varying_axes(inputs, pictures=True, text=False) == PICTURE_AXES


def test_a_model_that_takes_any_size_is_exported_so(tmp_path):
    exported, axes = export(lambda x: x.flatten(2) / x.shape[3], tmp_path)
    assert (exported.warnings, axes) == ([], PICTURE_AXES)
    x = np.full((1, 3, 5, 40), 40, np.float32)
    [y] = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"x": x})
    np.testing.assert_allclose(y, np.ones((1, 3, 200)))


@pytest.mark.parametrize(
    ("compute", "words"),
    [
        (lambda x: x + 1 if x.shape[2] > 12 else x - 1, "is wrong for 1x3x9x18"),
        (lambda x: x + torch.ones(16, 16), "fails at others"),
    ],
    ids=["a branch on the size", "one size"],
)
def test_any_other_model_keeps_its_size_and_says_so(tmp_path, compute, words):
    exported, axes = export(compute, tmp_path)
    assert not axes
    assert words in exported.warnings[-1]
    [x] = onnxruntime.InferenceSession(tmp_path / "model.onnx").get_inputs()
    assert x.shape == [1, 3, 16, 16]


def test_without_any_export_the_sizes_stay_open_for_torch(tmp_path):
    exported, axes = export(lambda x: torch.linalg.svdvals(x), tmp_path)
    assert not exported.exporter
    assert axes["x"] == PICTURE_AXES["x"]
