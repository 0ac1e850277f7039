"""Class folders: a network from scratch, and fine-tuning."""

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from tables import assert_deployable, read_rows, weights_of
from training_tasks import export_for_training, write_textures

NO_PYTHON = {"PATH": "/nonexistent", "VIRTUAL_ENV": None}


def write_stripes(folder, count, seed=0):
    random = np.random.default_rng(seed)
    for name in ("across", "down", "schräg"):
        (folder / name).mkdir(parents=True)
        for index in range(count):
            rows, columns = np.mgrid[:32, :32]
            along = {"across": rows, "down": columns, "schräg": rows + columns}[name]
            wave = np.sin(along * random.uniform(0.6, 1.2) + random.uniform(0, 6))[..., None]
            pixels = 128 + wave * random.uniform(40, 90, 3) + random.normal(0, 10, (32, 32, 3))
            Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(
                folder / name / f"{index}.png"
            )


def share_right(runoff, folder):
    done = runoff("run", "m.onnx", "-r", "onnxruntime", "-i", folder, "-o", "out.csv")
    assert done.returncode == 0, done.stderr
    rows = read_rows(runoff.folder / "out.csv")
    return np.mean([row["input"].split("/")[-2] == row["prediction"] for row in rows])


def test_a_small_network_learns_from_scratch(runoff):
    write_stripes(runoff.folder / "photos", 30)
    write_stripes(runoff.folder / "later", 5, seed=1)
    record = runoff.result("train", "photos", "--epochs=15", "-o", "m.onnx", env=NO_PYTHON)
    assert record["classes"] == ["across", "down", "schräg"]
    assert record["metrics"]["accuracy"] == share_right(runoff, "later") == 1
    assert_deployable(runoff, "m.onnx", "-i", "later")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("mobilenetv3_small_050", {}),
        ("test_convnext", {}),
        ("test_efficientnet_gn", {}),
        ("test_vit", {"img_size": 32, "patch_size": 8}),
    ],
)
def test_a_graph_of_another_family_gets_a_new_head_and_all_of_it_learns(runoff, name, options):
    torch.manual_seed(0)
    model = timm.create_model(name, **options)
    export_for_training(model, torch.randn(2, 3, 32, 32), runoff.folder / "base.onnx")
    write_stripes(runoff.folder / "photos", 20)
    tune = ("train", "photos", "--from=base.onnx", "--lr=0.002", "--epochs=15", "-o", "m.onnx")
    before = weights_of(runoff.folder / "base.onnx")

    def changed():
        after = weights_of(runoff.folder / "m.onnx")
        kept = [key for key in after if key in before and after[key].ndim > 1]
        return [not np.array_equal(before[key], after[key]) for key in kept]

    epochs = runoff.result(*tune)["epochs"]
    assert epochs[-1]["loss"] < 0.8 * epochs[0]["loss"]
    assert set(changed()) == {True}
    assert_deployable(runoff, "m.onnx")
    runoff.result(*tune, "--freeze")
    assert set(changed()) == {False}


def test_a_broken_picture_and_a_lone_class_are_named(runoff):
    write_stripes(runoff.folder / "photos", 3)
    done = runoff("train", "photos/down", "-o", "m.onnx")
    assert (done.returncode, "class" in done.stderr) == (2, True), done.stderr
    (runoff.folder / "photos/down/1.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    assert "1.png" in runoff("train", "photos", "--epochs=1", "-o", "m.onnx").stderr


@pytest.mark.heavy
def test_pretrained_resnet18_is_fine_tuned_without_python(runoff):
    assert runoff("export", "timm:resnet18.a1_in1k", "-o", "resnet18.onnx").returncode == 0
    write_textures(runoff.folder / "photos", 15)
    tune = ("train", "photos", "--from=resnet18.onnx", "--freeze=75%", "-o", "m.onnx")
    assert runoff.result(*tune, env=NO_PYTHON)["metrics"]["accuracy"] >= 0.9
    assert_deployable(runoff, "m.onnx", "-i", "photos")
