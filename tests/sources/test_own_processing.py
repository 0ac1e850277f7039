"""The settings that a source brings, and how `export` keeps them in the file."""

import json

import numpy as np
import onnx
import pytest
import tomllib
from mock_hub import serving

NAME = "hf:owner/name"
SCORES = """<ir_version: 8, opset_import: ["" : 17], metadata_props: ["licence": "mine"]>
g (float[1, 3] x) => (float[1, 3] y) { y = Identity(x) }"""
CONFIG = {
    "architectures": ["ViTForImageClassification"],
    "model_type": "vit",
    "id2label": {"0": "cat", "1": 'a "dog"', "2": "007"},
}
CLASSIFY = ("-i", "x.npy", "--task", "classify", "-r", "native")


@pytest.fixture
def hub(runoff):
    np.save(runoff.folder / "x.npy", np.array([[0, 2, 1]], np.float32))
    with serving(runoff) as mock:
        mock.files = {
            "onnx/model.onnx": onnx.parser.parse_model(SCORES).SerializeToString(),
            "config.json": json.dumps(CONFIG).encode(),
            "preprocessor_config.json": b'{"size": 32, "image_mean": [0.1, 0.2, 0.3]}',
            "tokenizer.json": '{"model": "é"}'.encode(),
        }
        yield mock


def names_of(runoff, model, **options):
    [prediction] = runoff.result("run", model, *CLASSIFY, **options)["predictions"]
    return [guess["name"] for guess in prediction["classes"]]


def exported(runoff, model, *options, target="out.onnx"):
    done = runoff("export", model, "-r", "native", "-r", "onnxruntime", *options, "-o", target)
    assert done.returncode == 0, done.stderr
    assert "no effect" not in done.stderr
    # It refuses a key that occurs twice.
    onnx.checker.check_model(runoff.folder / target)
    return {entry.key: entry.value for entry in onnx.load(runoff.folder / target).metadata_props}


@pytest.mark.parametrize("name", [NAME, f"{NAME}/onnx/model.onnx"])
def test_an_onnx_repository_brings_its_classes_without_python_and_then_offline(runoff, hub, name):
    expected = ['a "dog"', "007", "cat"]
    assert names_of(runoff, name, env={"PATH": "", "VIRTUAL_ENV": None}) == expected
    assert names_of(runoff, name, env={"HF_HUB_OFFLINE": "1"}) == expected
    assert (
        "could not be read" not in runoff("run", name, *CLASSIFY, env={"HF_HUB_OFFLINE": 1}).stderr
    )


def test_settings_beside_the_model_outrank_those_at_the_top(runoff, hub):
    hub.files["onnx/config.json"] = b'{"id2label": {"0": "a", "1": "b", "2": "c"}}'
    assert names_of(runoff, NAME) == ["b", "c", "a"]


def test_a_files_own_settings_outrank_the_repositorys(runoff, hub):
    model = onnx.parser.parse_model(SCORES)
    model.metadata_props.add(key="runoff.processing", value='classes = ["x", "y", "z"]')
    hub.files["onnx/model.onnx"] = model.SerializeToString()
    assert names_of(runoff, NAME) == ["y", "z", "x"]


@pytest.mark.parametrize(
    ("content", "words"),
    [(b"{", "not a JSON object"), (b" " * 17_000_000, "limit of 16 MiB")],
    ids=["broken", "huge"],
)
def test_unreadable_settings_are_a_warning_only_where_they_matter(runoff, hub, content, words):
    hub.files["config.json"] = content
    for arguments, warns in [(CLASSIFY, True), (("-r", "native"), False)]:
        done = runoff("run", NAME, *arguments)
        assert done.returncode == 0
        assert (words in " ".join(done.stderr.split())) == warns


def test_export_keeps_the_sources_settings_under_the_users(runoff, hub):
    metadata = exported(runoff, NAME, "--top-k", 2, "--filter", "lanczos")
    settings = tomllib.loads(metadata["runoff.processing"])
    assert settings["classes"] == list(CONFIG["id2label"].values())
    assert (settings["task"], settings["mean"]) == ("classify", [0.1, 0.2, 0.3])
    assert (settings["top_k"], settings["filter"]) == (2, "lanczos")
    assert (metadata["runoff.tokenizer"], metadata["licence"]) == ('{"model": "é"}', "mine")
    assert names_of(runoff, "out.onnx") == ['a "dog"', "007"]


def test_export_takes_in_the_files_that_settings_name(runoff, hub):
    exported(runoff, NAME, "--top-k", 1, target="first.onnx")
    (runoff.folder / "names.txt").write_text("x\ny\nz\n")
    (runoff.folder / "words.json").write_text("{}")
    (runoff.folder / "steps.toml").write_text('classes = "names.txt"\ntokenizer = "words.json"')
    metadata = exported(runoff, "first.onnx", "--processing", "steps.toml", "--task", "classify")
    assert metadata["runoff.tokenizer"] == "{}"
    for file in ("names.txt", "words.json"):
        (runoff.folder / file).unlink()
    assert names_of(runoff, "out.onnx") == ["y"]


def test_export_leaves_a_model_without_settings_as_it_is(runoff):
    onnx.save(onnx.parser.parse_model(SCORES), runoff.folder / "m.onnx")
    exported(runoff, "m.onnx")
    assert (runoff.folder / "out.onnx").read_bytes() == (runoff.folder / "m.onnx").read_bytes()
