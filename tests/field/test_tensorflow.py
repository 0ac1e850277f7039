"""TensorFlow and LiteRT as the model's source, and beside an ONNX file."""

import numpy as np
import pytest
from contract import ONCE, race_alone

pytestmark = pytest.mark.heavy


@pytest.fixture(autouse=True)
def find_tensorflow_first(runoff, tensorflow_env):
    runoff.variables["CONDA_PREFIX"] = str(tensorflow_env)


@pytest.mark.parametrize(
    ("file", "reference"),
    [("net.keras", "tensorflow"), ("saved", "tensorflow"), ("net.tflite", "litert")],
)
def test_a_source_is_converted_for_the_others(runoff, forms, file, reference):
    result = runoff.result("check", forms / file)
    names = {"native", "onnxruntime", "openvino", "litert", reference}
    assert {row["name"]: row["status"] for row in result["contestants"]} == dict.fromkeys(
        names, "ok"
    )
    assert result["method"]["reference"] == reference


def test_a_quantised_file_stands_in_for_floats_and_may_not_win(runoff, subject, forms):
    rows = ("-rnative", f"-rlitert,model={forms}/int8.tflite,name=int8")
    result = runoff.result("bench", subject.onnx, *subject.same_shapes, *rows, *ONCE)
    row = result["rows"]["int8"]
    assert (row["status"], row["precision"], row["precision_allowed"]) == ("ok", "int8", False)
    assert "image is picture, transposed" in row["settings"]["mapping"]
    assert result["verdict"]["winner"] == "native"


def test_a_litert_winner_runs_from_its_result_only_on_trust(runoff, forms):
    result = race_alone(runoff, forms / "fp16.tflite", "litert")
    assert (result["workload"]["precision"], result["verdict"]["winner"]) == ("fp16", "litert")
    assert "--trust" in runoff("run", "alone.json").stderr
    done = runoff("run", "alone.json", "--trust", "-o", "out.npz")
    assert done.returncode == 0, done.stderr
    assert {x.shape for x in np.load(runoff.folder / "out.npz").values()} == {(1, 5), (1, 8, 10, 6)}


@pytest.mark.parametrize(
    ("content", "words"), [(b"<html>", "HTML page"), (b"\0\0\0\0TFL3cut", "cannot load it")]
)
def test_a_damaged_file_is_bad_input(runoff, tmp_path, content, words):
    (tmp_path / "m.tflite").write_bytes(content)
    done = runoff("check", tmp_path / "m.tflite")
    assert (done.returncode, words in done.stderr) == (2, True)
