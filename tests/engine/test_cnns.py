"""Common networks as users export them, checked at another size than they were exported at."""

import importlib

import pytest
import torch
from stand_in import assert_passes_on_the_gpu


def timm(name):
    return lambda: importlib.import_module("timm").create_model(name)


def torchvision(name):
    return lambda: importlib.import_module("torchvision").models.get_model(name)


def unet():
    return importlib.import_module("segmentation_models_pytorch").Unet(
        "resnet18", encoder_weights=None
    )


def tf_efficientnet_start():
    model = timm("tf_efficientnet_b0")()
    return torch.nn.Sequential(model.conv_stem, model.bn1, model.blocks[0], model.blocks[1][0])


def calibrate(model):
    """Fresh normalisations do nothing, or zero their whole branch."""
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.weight.data.uniform_(0.5, 1)
            module.bias.data.normal_(0, 0.1)
            module.reset_running_stats()
            module.momentum = None
    with torch.no_grad():
        model.train()(torch.randn(8, 3, 96, 128))
    return model.eval()


def check(runoff, path, name):
    result = runoff.result("check", path, "-r", "native", "--shape", f"{name}:3x3x96x128")
    assert result["rows"]["native"]["status"] == "ok"


MODELS = {
    "timm-resnet18": timm("resnet18"),
    "resnet18": torchvision("resnet18"),
    "mobilenet_v3": torchvision("mobilenet_v3_small"),
    # It computes its padding from the image's size.
    "tf_efficientnet": timm("tf_efficientnet_b0"),
    "tf_efficientnet_start": tf_efficientnet_start,
    "unet": unet,
}
EXPORTS = [(name, dynamo) for name in MODELS for dynamo in (True, False)]
# torch.export itself takes minutes over the symbolic sizes of five such paddings, so it gets two.
EXPORTS.remove(("tf_efficientnet", True))
EXPORTS.remove(("tf_efficientnet_start", False))


@pytest.mark.heavy
@pytest.mark.parametrize(("name", "dynamo"), EXPORTS)
def test_a_network_passes_parity(runoff, tmp_path, name, dynamo):
    torch.manual_seed(0)
    axes = {0: "batch", 2: "height", 3: "width"}
    dynamic = {"dynamic_shapes": (axes,)} if dynamo else {"dynamic_axes": {"x": axes}}
    path = tmp_path / "model.onnx"
    example = (torch.randn(2, 3, 128, 160),)
    model = calibrate(MODELS[name]())
    torch.onnx.export(model, example, path, dynamo=dynamo, input_names=["x"], **dynamic)
    check(runoff, path, "x")
    if name in ("resnet18", "unet", "mobilenet_v3"):
        assert_passes_on_the_gpu(runoff, path, "--shape=1x3x32x64")


@pytest.mark.heavy
def test_yolov8_from_its_own_exporter_passes_parity(runoff, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path))
    monkeypatch.setenv("YOLO_OFFLINE", "true")
    monkeypatch.setenv("YOLO_AUTOINSTALL", "false")
    torch.manual_seed(0)
    detector = importlib.import_module("ultralytics").YOLO("yolov8n.yaml")
    calibrate(detector.model)
    path = detector.export(format="onnx", imgsz=160, dynamic=True, simplify=False)
    check(runoff, tmp_path / path, "images")
    assert_passes_on_the_gpu(runoff, tmp_path / path, "--shape=1x3x32x64")
