"""Sources that need a model library or a download, on the real ones."""

import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
import skimage.data
import torch
from mock_hub import serving
from PIL import Image

pytestmark = pytest.mark.heavy

PHOTOS = ["astronaut.png", "chelsea.png", "coffee.png", "rocket.jpg"]
ANY_PICTURE = """<ir_version: 8, opset_import: ["" : 17]>
g (float[1, 3, h, w] x) => (float[1, 3, h, w] y) { y = Identity(x) }"""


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


def photos(runoff, names):
    """Puts them into photos/."""
    (runoff.folder / "photos").mkdir()
    files = [
        shutil.copy(Path(skimage.data.data_dir, name), runoff.folder / "photos") for name in names
    ]
    return [Image.open(file).convert("RGB") for file in files]


def predictions(runoff, model, inputs, *options, runtime="onnxruntime"):
    return runoff.result("run", model, "-i", inputs, "-r", runtime, *options)["predictions"]


def test_timm_races_on_photographs_and_its_export_gives_timms_own_answers(runoff):
    import timm

    name, pictures = "resnet18.a1_in1k", photos(runoff, PHOTOS)
    rows = ("-r", "native", "-r", "onnxruntime")
    result = runoff.result(
        "bench", f"timm:{name}", "-i", "photos", *rows, "--runs", 2, "--warmup", 1
    )
    row = result["rows"]["onnxruntime"]
    assert (result["method"]["reference"], result["workload"]["seeded_weights"]) == ("torch", False)
    assert row["latency_ms"]["count"] == row["end_to_end_ms"]["count"] == 2
    assert row["task_parity"]["agreement"]["top1"] == 1

    module = timm.create_model(name, pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(module))
    expected = module(torch.stack([*map(transform, pictures)])).softmax(1).max(1)
    found = predictions(runoff, f"timm:{name}", "photos")
    best = [prediction["classes"][0] for prediction in found]
    assert [guess["class"] for guess in best] == expected.indices.tolist()
    assert [guess["score"] for guess in best] == pytest.approx(expected.values.tolist(), abs=0.01)
    assert best[2]["name"] == "espresso"

    done = runoff("export", f"timm:{name}", *rows, "--reference", "onnxruntime", "-o", "m.onnx")
    assert done.returncode == 0, done.stderr
    assert predictions(runoff, "m.onnx", "photos") == found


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
    [picture] = photos(runoff, ["coffee.png"])
    steps = torchvision.models.ResNet18_Weights.DEFAULT.transforms(crop_size=64, resize_size=73)
    expected = module(steps(picture)[None]).softmax(1)[0]
    [prediction] = predictions(runoff, "torchvision:resnet18", "photos", *options)
    for guess in prediction["classes"]:
        assert guess["name"] == f"class {guess['class']}"
        assert guess["score"] == pytest.approx(expected[guess["class"]].item(), abs=1e-3)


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


def test_minilm_embeds_text_as_transformers_does(runoff):
    import transformers

    name = "sentence-transformers/all-MiniLM-L6-v2"
    lines = ["Hi", "A naïve café owner in 東京 sells coffee.", "It goes on, and on. " * 50]
    (runoff.folder / "lines.txt").write_text("\n".join(lines), "utf-8")
    workload = checked(runoff, f"hf:{name}/config.json", "-i", "lines.txt")
    assert workload["outputs"] == ["last_hidden_state", "pooler_output"]
    assert (workload["task"], workload["distinct_shapes"]) == ("embed", 3)

    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    module = transformers.AutoModel.from_pretrained(name)
    # sentence-transformers cuts at 256 tokens. The ONNX repository leaves it at the model's 512.
    for source, limit in [(f"hf:{name}/config.json", 256), ("hf:Xenova/all-MiniLM-L6-v2", 512)]:
        for line, found in zip(lines, predictions(runoff, source, "lines.txt"), strict=True):
            tokens = tokenizer(line, truncation=True, max_length=limit, return_tensors="pt")
            mean = module(**tokens).last_hidden_state[0].mean(0).detach()
            np.testing.assert_allclose(found["embedding"], mean / mean.norm(), atol=1e-5)


def test_detr_finds_the_boxes_that_transformers_does(runoff):
    import transformers

    name, pictures = "facebook/detr-resnet-50", photos(runoff, ["astronaut.png", "coffee.png"])
    processor = transformers.AutoImageProcessor.from_pretrained(name)
    module = transformers.AutoModelForObjectDetection.from_pretrained(name)
    for picture, found in zip(pictures, predictions(runoff, f"hf:{name}", "photos"), strict=True):
        with torch.no_grad():
            outputs = module(**processor(picture, return_tensors="pt"))
        [expected] = processor.post_process_object_detection(outputs, 0.5, [picture.size[::-1]])
        order = expected["scores"].argsort(descending=True)
        boxes = found["boxes"]
        assert boxes
        names = [module.config.id2label[index] for index in expected["labels"][order].tolist()]
        assert [box["name"] for box in boxes] == names
        np.testing.assert_allclose(
            [x["score"] for x in boxes], expected["scores"][order], atol=0.01
        )
        np.testing.assert_allclose([x["box"] for x in boxes], expected["boxes"][order], atol=1)


@pytest.mark.parametrize(
    ("kind", "stated"),
    [
        *[(kind, {}) for kind in ("Beit", "Bit", "CLIP", "ConditionalDetr", "ConvNext")],
        *[(kind, {}) for kind in ("DeformableDetr", "Detr", "MobileNetV1", "MobileNetV2")],
        *[(kind, {}) for kind in ("RTDetr", "Segformer", "Siglip", "ViT")],
        ("ConvNext", {"size": 224, "crop_pct": 0.9}),
        ("DeiT", {"size": 224}),
        ("Detr", {"size": 300, "max_size": 400}),
        ("ViT", {"size": {"height": 90, "width": 120}, "do_rescale": False, "image_std": 64}),
    ],
)
def test_pictures_are_prepared_as_by_transformers_own_processor(runoff, kind, stated):
    import transformers

    # For this size, each crop falls between pixels, where torchvision would round up.
    picture = Image.fromarray(skimage.data.astronaut()[:342])
    picture.save(runoff.folder / "x.png")
    expected = getattr(transformers, f"{kind}ImageProcessor")(**stated)(picture).pixel_values[0]
    with serving(runoff) as hub:
        config = stated | {"image_processor_type": f"{kind}ImageProcessor"}
        hub.files["model.onnx"] = onnx.parser.parse_model(ANY_PICTURE).SerializeToString()
        hub.files["preprocessor_config.json"] = json.dumps(config).encode()
        done = runoff("run", "hf:owner/name", "-r", "native", "-i", "x.png", "-o", "y.npy")
    assert done.returncode == 0, done.stderr
    assert "image processor" not in done.stderr
    # Its resizing rounds otherwise than Pillow's, by up to two levels of grey.
    level = float(expected.max() - expected.min()) / 255
    np.testing.assert_allclose(np.load(runoff.folder / "y.npy")[0], expected, atol=2.5 * level)


def test_the_hubs_own_client_finds_what_runoff_downloaded(runoff, tmp_path):
    import huggingface_hub

    repository = "Xenova/all-MiniLM-L6-v2"
    result = runoff.result("check", f"hf:{repository}", env={"HF_HUB_CACHE": tmp_path})
    assert result["rows"]["openvino"]["status"] == "ok"
    assert result["workload"]["file"] == huggingface_hub.hf_hub_download(
        repository, "onnx/model.onnx", cache_dir=tmp_path, local_files_only=True
    )
