"""Tables, labels and ONNX's test data, from the command line to the verdict."""

import numpy as np
import pytest
from onnx import numpy_helper
from PIL import Image
from scenes import FLOAT, node, save_model


@pytest.fixture
def negation(tmp_path):
    kind = (FLOAT, ["n", 2])
    return save_model(
        tmp_path / "model.onnx", [node("Neg", ["x"], ["y"])], {"x": kind}, {"y": kind}
    )


def test_labels_give_the_accuracy_of_a_tables_rows_and_are_not_overwritten(
    runoff, tmp_path, negation
):
    (table := tmp_path / "rows.csv").write_text("a;b\n1,5;2\n4;3\n5;6\n8;7\n")
    (labels := tmp_path / "truth.csv").write_text("0\n1\n0\n0\n")
    # The last row of the second batch is wrong, and the copies that fill it must not count.
    data = ("-i", table, "--labels", labels, "--shape", "batch:3", "-r", "onnxruntime")
    done = runoff("check", negation, *data)
    assert done.returncode == 0, done.stderr
    assert "classify, 4 inputs" in done.stdout
    assert "0.7500" in done.stdout
    assert "would overwrite" in runoff("check", negation, *data, "--json", labels).stderr


def test_a_picture_in_an_input_folder_is_not_overwritten(runoff, tmp_path, negation):
    Image.new("RGB", (2, 2)).save(picture := tmp_path / "a.png")
    done = runoff("check", negation, "-i", tmp_path, "--json", picture)
    assert done.returncode == 2
    assert "one of the pictures" in done.stderr


@pytest.mark.parametrize(("factor", "status"), [(-1, 0), (-2, 1)])
def test_the_outputs_of_test_data_are_the_reference(runoff, tmp_path, negation, factor, status):
    values = np.array([[1, 2]], np.float32)
    for index, output in enumerate([-values, factor * values]):
        (folder := tmp_path / f"test_data_set_{index}").mkdir()
        (folder / "input_0.pb").write_bytes(numpy_helper.from_array(values).SerializeToString())
        (folder / "output_0.pb").write_bytes(numpy_helper.from_array(output).SerializeToString())
    result = runoff.result("check", negation, "-i", tmp_path, "-r", "native", status=status)
    assert result["method"]["reference"] == "the expected outputs"
    assert ("test_data_set_1" in result["rows"]["native"]["reason"]) == (status == 1)
