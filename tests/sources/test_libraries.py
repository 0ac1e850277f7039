"""Sources that need a model library or a download, on the real ones."""

import numpy as np
import pytest
import torch

pytestmark = pytest.mark.heavy


@pytest.fixture(autouse=True)
def shared_bytecode(runoff):
    """Otherwise each test would compile the libraries into its private cache."""
    runoff.variables["PYTHONDONTWRITEBYTECODE"] = None


def checked(runoff, *arguments):
    result = runoff.result("check", *arguments, "-r", "torch", "-r", "onnxruntime")
    assert result["rows"]["onnxruntime"]["status"] == "ok"
    return result["workload"]


def assert_gives(runoff, module, x, *arguments):
    np.save(runoff.folder / "x.npy", x.numpy())
    done = runoff("run", *arguments, "-r", "onnxruntime", "-i", "x.npy", "-o", "y.npy")
    assert done.returncode == 0, done.stderr
    expected = module.eval()(x).detach()
    np.testing.assert_allclose(np.load(runoff.folder / "y.npy"), expected, rtol=1e-3, atol=1e-3)


def test_timm_gives_the_pretrained_weights(runoff):
    import timm

    assert not checked(runoff, "timm:resnet18.a1_in1k")["seeded_weights"]
    module = timm.create_model("resnet18.a1_in1k", pretrained=True)
    assert_gives(runoff, module, torch.randn(1, 3, 224, 224), "timm:resnet18.a1_in1k")


def test_timm_says_so_if_it_must_seed_the_weights(runoff, tmp_path):
    runoff.variables |= {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": tmp_path}
    assert checked(runoff, "timm:resnet10t", "--shape", "1x3x64x64")["seeded_weights"]


def test_torchvision_takes_a_training_checkpoint_with_other_classes(runoff):
    import torchvision

    module = torchvision.models.resnet18(num_classes=7)
    state = {f"module.{key}": value for key, value in module.state_dict().items()}
    torch.save({"epoch": 3, "state_dict": state}, runoff.folder / "mine.pth")
    options = ["--weights", "mine.pth", "--shape", "1x3x64x64"]
    assert_gives(runoff, module, torch.randn(1, 3, 64, 64), "torchvision:resnet18", *options)


@pytest.mark.parametrize("library", ["timm", "torchvision"])
def test_a_mistyped_name_gets_a_suggestion(runoff, library):
    done = runoff("check", f"{library}:resent18")
    assert done.returncode == 2
    assert "did you mean resnet18" in done.stderr


def test_ultralytics_architectures_and_checkpoints_race(runoff, monkeypatch, tmp_path):
    monkeypatch.setenv("YOLO_OFFLINE", "true")
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path))
    import ultralytics

    assert checked(runoff, "yolov8n.yaml", "--shape", "1x3x160x160")["seeded_weights"]
    ultralytics.YOLO("yolov8n-cls.yaml").save(runoff.folder / "best.pt")
    assert not checked(runoff, "best.pt", "--shape", "1x3x64x64")["seeded_weights"]


def test_a_transformers_model_races(runoff):
    workload = checked(runoff, "hf:sentence-transformers/all-MiniLM-L6-v2/config.json")
    assert workload["outputs"] == ["last_hidden_state", "pooler_output"]


def test_the_hubs_own_client_finds_what_runoff_downloaded(runoff, tmp_path):
    import huggingface_hub

    repository = "Xenova/all-MiniLM-L6-v2"
    result = runoff.result("check", f"hf:{repository}", env={"HF_HUB_CACHE": tmp_path})
    assert result["rows"]["openvino"]["status"] == "ok"
    assert result["workload"]["file"] == huggingface_hub.hf_hub_download(
        repository, "onnx/model.onnx", cache_dir=tmp_path, local_files_only=True
    )
