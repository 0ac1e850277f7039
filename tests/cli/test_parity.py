import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto
from scenes import (
    DIGIT_IMAGES,
    DIGITS,
    FLOAT,
    INT64,
    QUICK,
    edited_digits,
    node,
    save_model,
    worker,
)


def logits(model):
    images = np.concatenate([np.load(file) for file in sorted(DIGIT_IMAGES.iterdir())])
    return onnxruntime.InferenceSession(model).run(None, {"image": images})[0]


def assert_caught(runoff, spec, words):
    race = ("bench", DIGITS, "-i", DIGIT_IMAGES, *QUICK, "-r", "native", "-r", spec)
    result = runoff.result(*race, status=1)
    row = result["rows"]["bad"]
    assert row["status"] == "mismatch"
    assert words in row["reason"]
    assert row["latency_ms"] is None
    assert result["verdict"]["winner"] == "native"


def test_catches_one_changed_weight_that_moves_an_output_by_one_percent(runoff, tmp_path):
    def nudged(step):
        def edit(weights):
            weights["Gemm"][3, 100] += step

        return edited_digits(tmp_path / "bad.onnx", edit)

    def largest_move(model):
        return np.abs(logits(model) / logits(DIGITS) - 1).max()

    model = nudged(0.01 / largest_move(nudged(1.0)))
    assert largest_move(model) == pytest.approx(0.01, rel=0.01)
    assert_caught(runoff, f"onnxruntime,name=bad,model={model}", "at [0,3]")


def test_catches_two_swapped_channels(runoff, tmp_path):
    def edit(weights):
        weights["Conv"][[0, 1]] = weights["Conv"][[1, 0]]

    model = edited_digits(tmp_path / "bad.onnx", edit)
    assert_caught(runoff, f"openvino,name=bad,model={model}", "differs")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("y.reshape(10, 1)", "shape 10x1, not 1x10"),
        ("np.where(np.arange(10) == 4, np.float32('nan'), y)", "it is NaN"),
        ("y.astype(np.float64)", "type float64"),
    ],
)
def test_catches_a_wrong_shape_a_nan_and_a_wrong_type(runoff, tmp_path, change, words):
    method = f"def call(self, feed): [y] = super().call(feed); return [{change}]"
    assert_caught(runoff, worker(tmp_path, "bad", method), words)


def test_a_worker_that_repeats_its_first_answer_is_caught(runoff, tmp_path):
    method = "def call(self, feed): return vars(self).setdefault('first', super().call(feed))"
    assert_caught(runoff, worker(tmp_path, "bad", method), "differs")


def test_expected_outputs_are_the_reference_and_are_doubted_if_all_disagree(runoff, tmp_path):
    np.save(tmp_path / "right.npy", logits(DIGITS))
    np.save(tmp_path / "wrong.npy", logits(DIGITS) * 1.05)
    check = ("check", DIGITS, "-i", DIGIT_IMAGES, "--expected")
    assert runoff.result(*check, tmp_path / "right.npy")["method"]["parity_samples"] == 10
    result = runoff.result(*check, tmp_path / "wrong.npy", status=1)
    assert any("agree with each other" in warning for warning in result["warnings"])
    runoff.result(*check, tmp_path / "wrong.npy", "--tolerance", 0.1)


def test_outputs_that_prove_little_or_were_not_checked_are_named(runoff, tmp_path):
    kind = (FLOAT, [4])
    nodes = [node("Sub", ["x", "x"], ["zeros"]), node("Relu", ["x"], ["other"])]
    model = save_model(tmp_path / "m.onnx", nodes, {"x": kind}, {"zeros": kind, "other": kind})
    np.savez(tmp_path / "data.npz", x=np.ones(4, np.float32), zeros=np.zeros(4, np.float32))
    result = runoff.result(
        "check", model, "-i", tmp_path / "data.npz", "--expected", tmp_path / "data.npz"
    )
    assert result["workload"]["outputs_left_out"] == ["other"]
    assert '"zeros" is all zeros' in result["warnings"][0]
    assert '"other" was not checked' in result["warnings"][1]


def test_a_named_reference_that_cannot_run_fails_the_command(runoff):
    runoff.result("bench", DIGITS, *QUICK, "--reference", "torch", status=1)


def test_the_reference_can_be_named(runoff):
    result = runoff.result("check", DIGITS, "--reference", "openvino")
    assert result["rows"]["openvino"]["parity"]["reference"]
    assert 0 <= result["rows"]["onnxruntime"]["parity"]["error"] < 1e-4


def test_large_integers_are_compared_exactly(runoff, tmp_path):
    kind = (INT64, [1])
    nodes = [node("Add", ["a", "b"], ["y"])]
    model = save_model(tmp_path / "m.onnx", nodes, {"a": kind, "b": kind}, {"y": kind})
    np.savez(tmp_path / "in.npz", a=[5 * 10**9], b=[3 * 10**9])
    rows = runoff.result("check", model, "-i", tmp_path / "in.npz", status=1)["rows"]
    assert rows["native"]["status"] == rows["onnxruntime"]["status"] == "ok"
    assert "not 8000000000" in rows["openvino"]["reason"]


def test_another_choice_among_equal_values_is_a_tie(runoff, tmp_path):
    def model(name, last):
        nodes = [
            node("Sign", ["x"], ["signs"]),
            node("ArgMax", ["signs"], ["y"], axis=1, select_last_index=last),
        ]
        return save_model(tmp_path / name, nodes, {"x": (FLOAT, [4, 64])}, {"y": (INT64, [4, 1])})

    spec = f"onnxruntime,name=last,model={model('last.onnx', 1)}"
    row = runoff.result("check", model("first.onnx", 0), "-r", spec)["rows"]["last"]
    assert row["status"] == "ok"
    assert "ties between equal values" in row["reason"]


@pytest.mark.parametrize(
    ("nodes", "output", "words"),
    [
        ([node("RandomNormalLike", ["x"], ["y"])], FLOAT, "differs from itself"),
        ([node("Sub", ["x", "x"], ["z"]), node("Div", ["z", "z"], ["y"])], FLOAT, "NaN"),
        ([node("Sub", ["x", "x"], ["z"]), node("NonZero", ["z"], ["y"])], INT64, "empty"),
    ],
)
def test_what_proves_nothing_is_inconclusive_and_still_timed(
    runoff, tmp_path, nodes, output, words
):
    model = save_model(tmp_path / "m.onnx", nodes, {"x": (FLOAT, [8])}, {"y": (output, None)})
    runoff.result("check", model, "-r", "onnxruntime", status=1)
    [row] = runoff.result("bench", model, "-r", "onnxruntime", *QUICK)["contestants"]
    assert row["status"] == "inconclusive"
    assert words in row["reason"]
    assert row["latency_ms"]["count"] == 30


def test_an_index_out_of_range_is_the_inputs_fault(runoff, tmp_path):
    nodes = [node("Add", ["i", "i"], ["twice"]), node("Gather", ["table", "twice"], ["y"])]
    table = {"table": np.ones((4, 3), np.float32)}
    model = save_model(
        tmp_path / "m.onnx", nodes, {"i": (INT64, [1])}, {"y": (FLOAT, [1, 3])}, table
    )
    np.save(tmp_path / "i.npy", [3])
    done = runoff("bench", model, "-i", tmp_path / "i.npy", *QUICK)
    assert done.returncode == 2
    assert "out of range" in done.stderr


def test_a_saturating_reference_does_not_condemn_the_exact_answer(runoff, tmp_path):
    nodes = [node("MatMulInteger", ["x", "w"], ["y"])]
    inputs, outputs = {"x": (TensorProto.UINT8, [1, 64])}, {"y": (TensorProto.INT32, [1, 1])}
    weights = {"w": np.full((64, 1), 127, np.int8)}
    model = save_model(tmp_path / "m.onnx", nodes, inputs, outputs, weights)
    np.save(tmp_path / "x.npy", np.full((1, 64), 255, np.uint8))
    assert "2072640" in runoff("run", model, "-i", tmp_path / "x.npy", "-r", "native").stdout
    result = runoff.result("bench", model, "-i", tmp_path / "x.npy", *QUICK)
    assert result["rows"]["native"]["status"] != "mismatch"


@pytest.mark.heavy
def test_honest_runtimes_pass_on_resnet50(runoff):
    result = runoff.result("check", "timm:resnet50.a1_in1k", "--reference", "onnxruntime")
    assert {row["status"] for row in result["contestants"]} == {"ok"}


@pytest.mark.heavy
def test_honest_runtimes_pass_on_a_unet(runoff, tmp_path):
    (tmp_path / "unet.py").write_text(
        "import segmentation_models_pytorch as smp, torch\n"
        "def build():\n"
        "    torch.manual_seed(0)\n"
        "    model = smp.Unet('resnext50_32x4d', encoder_weights=None, classes=3)\n"
        "    with torch.no_grad():\n"
        "        for _ in range(20):\n"
        "            model(torch.randn(2, 3, 64, 64))\n"
        "    return model, (torch.randn(1, 3, 256, 256),)\n"
    )
    peers = ("-r", "onnxruntime", "-r", "openvino", "--reference", "onnxruntime")
    result = runoff.result("check", f"{tmp_path / 'unet.py'}:build", *peers)
    assert result["rows"]["openvino"]["status"] == "ok"
