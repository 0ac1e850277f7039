"""ResNet18 as users export it."""

import importlib

import pytest
import torch


@pytest.mark.heavy
@pytest.mark.parametrize("dynamo", [True, False])
@pytest.mark.parametrize("library", ["timm", "torchvision"])
def test_resnet18_passes_parity_at_another_batch_size(runoff, tmp_path, library, dynamo):
    torch.manual_seed(0)
    package = importlib.import_module(library)
    model = package.create_model("resnet18") if library == "timm" else package.models.resnet18()
    # Fresh normalisations do nothing, or zero their whole branch.
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            for values in (module.weight.data, module.running_var):
                values.uniform_(0.5, 1.5)
            for values in (module.bias.data, module.running_mean):
                values.normal_(0, 0.1)
    batch = {"dynamic_shapes": ({0: "batch"},)} if dynamo else {"dynamic_axes": {"x": {0: "batch"}}}
    path = tmp_path / "resnet18.onnx"
    example = (torch.randn(2, 3, 96, 100),)
    torch.onnx.export(model.eval(), example, path, dynamo=dynamo, input_names=["x"], **batch)

    result = runoff.result("check", path, "-r", "native", "--shape", "batch:3")
    assert result["rows"]["native"]["status"] == "ok"
