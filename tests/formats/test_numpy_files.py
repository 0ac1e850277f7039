"""Files written by NumPy go through the program, and NumPy reads what comes out."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

TYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]


def save_copier(path, arrays):
    """A model that returns each input under the name "out/" + its name."""

    def declare(name, array):
        dtype = helper.np_dtype_to_tensor_dtype(array.dtype.newbyteorder("="))
        return helper.make_tensor_value_info(name, dtype, array.shape)

    graph = helper.make_graph(
        [helper.make_node("Identity", [name], [f"out/{name}"]) for name in arrays],
        "copier",
        [declare(name, array) for name, array in arrays.items()],
        [declare(f"out/{name}", array) for name, array in arrays.items()],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, path)
    return path


def assert_copied(runoff, arrays, source):
    model = save_copier(runoff.folder / "copier.onnx", arrays)
    done = runoff("run", model, "-r", "onnxruntime", "-i", source, "-o", "out.npz")
    assert done.returncode == 0, done.stderr
    got = np.load(runoff.folder / "out.npz")
    assert len(got) == len(arrays)
    for name, array in arrays.items():
        native = array.astype(array.dtype.newbyteorder("="))
        np.testing.assert_array_equal(got[f"out/{name}"], native, err_msg=name, strict=True)


@pytest.fixture
def variants():
    random = np.random.default_rng(0)
    arrays = {}
    for code in TYPES:
        for byte_order in "<>":
            for shape in [(), (5,), (2, 0), (2, 3, 4)]:
                for axis_order in "CF":
                    values = random.uniform(0, 100, shape) * random.integers(0, 2, shape)
                    arrays[f"µ:{len(arrays)}"] = np.array(
                        values, byte_order + code, order=axis_order
                    )
    return arrays


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_archive_gives_numpys_values(runoff, tmp_path, variants, save):
    save(tmp_path / "in.npz", **variants)
    assert_copied(runoff, variants, tmp_path / "in.npz")


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_format_version_gives_numpys_values(runoff, tmp_path, variants, version):
    for name, array in variants.items():
        with open(tmp_path / f"{name}.npy", "wb") as file:
            np.lib.format.write_array(file, array, version)
    assert_copied(runoff, variants, tmp_path)


def test_onnx_tensors_give_their_values_raw_or_typed(runoff, tmp_path):
    arrays = {}
    for code in TYPES:
        array = np.array([[-3, 0, 100]] if code[0] in "if" else [[3, 0, 200]]).astype(code)
        raw = numpy_helper.from_array(array)
        for tensor in (raw, helper.make_tensor("", raw.data_type, array.shape, array.flatten())):
            onnx.save_tensor(tensor, tmp_path / f"input_{len(arrays)}.pb")
            arrays[f"x{len(arrays)}"] = array
    assert_copied(runoff, arrays, tmp_path)


def test_one_output_is_saved_as_npy(runoff, tmp_path):
    array = np.arange(6, dtype=np.float32).reshape(2, 3)
    np.save(tmp_path / "x.npy", array)
    model = save_copier(tmp_path / "m.onnx", {"x": array})
    done = runoff("run", model, "-r", "onnxruntime", "-i", "x.npy", "-o", "y.npy", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), array, strict=True)


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (np.array([{}], dtype=object), "pickled"),
        (np.zeros(1, [("a", "f4")]), "structured"),
        (np.array(["text"]), "not a plain number"),
        (np.zeros(1, np.complex64), "not a plain number"),
    ],
)
def test_other_arrays_are_refused(runoff, tmp_path, array, words):
    np.save(tmp_path / "x.npy", array)
    model = save_copier(tmp_path / "m.onnx", {"x": np.zeros(1, np.float32)})
    done = runoff("run", model, "-i", tmp_path / "x.npy")
    assert done.returncode == 2
    assert "x.npy" in done.stderr
    assert words in done.stderr
