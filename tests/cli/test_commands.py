"""`run`, `export`, `inspect`, `doctor`, and usage."""

import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
from scenes import DIGIT_IMAGES, DIGITS, FLOAT, edited_digits, node, save_model

COMMANDS = ("bench", "check", "capacity", "export", "run", "serve", "inspect", "doctor")
COMMANDS += ("suite", "report", "compare")


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_with_examples(runoff, command):
    done = runoff(command, "--help")
    assert done.returncode == 0
    assert f"Examples:\n  runoff {command}" in done.stdout
    assert max(map(len, done.stdout.splitlines())) <= 100
    assert f"\n  {command} " in runoff("--help").stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((), "no command"),
        (("race",), "the commands are"),
        (("bench",), "MODEL"),
        (("bench", "absent.onnx"), "absent.onnx"),
        (("bench", DIGITS, "--frobnicate"), "--frobnicate"),
        (("bench", DIGITS, "--threads", "0"), "--threads"),
        (("bench", DIGITS, "--runs", "1.5"), "whole number"),
        (("bench", DIGITS, "--time", "nan"), "--time"),
        (("bench", DIGITS, "--time", "-1"), "--time"),
        (("bench", DIGITS, "-r", "onnx"), "the runtimes are"),
        (("bench", DIGITS, "--reference", "nobody"), "--reference"),
        (("bench", DIGITS, "--allow-precision", "fp4"), "fp4"),
        (("bench", DIGITS, "--shape", "image:1x3x8x8"), "image"),
        (("bench", DIGITS, "--json", "absent/r.json"), "absent"),
        (("run", DIGITS, "-o", "out.txt"), ".npz"),
        (("run", DIGITS, "-r", "native", "-r", "openvino"), "one -r"),
        (("export", DIGITS), "--output"),
    ],
)
def test_bad_usage_exits_2_and_names_the_cause(runoff, arguments, words):
    done = runoff(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr


@pytest.mark.parametrize("shape", ["image:3x1x8x8", "image:[3,1,8,8]", "[3,1,8,8]", "batch:3"])
def test_a_shape_may_stand_before_the_model(runoff, shape):
    assert "float32 3x10" in runoff("run", "--shape", shape, DIGITS).stdout


@pytest.mark.parametrize("runtime", ["native", "onnxruntime", "openvino"])
def test_run_reads_the_example_digits(runoff, tmp_path, runtime):
    done = runoff("run", DIGITS, "-r", runtime, "-i", DIGIT_IMAGES, "-o", tmp_path / "out.npz")
    assert done.returncode == 0, done.stderr
    assert np.load(tmp_path / "out.npz")["logits"].argmax(1).tolist() == list(range(10))


def test_an_output_never_replaces_an_input(runoff, tmp_path):
    image = shutil.copy(DIGIT_IMAGES / "7.npy", tmp_path)
    model = shutil.copy(DIGITS, tmp_path)
    assert runoff("run", model, "-i", f"image={image}", "-o", image).returncode == 2
    assert runoff("check", model, "--json", model).returncode == 2
    assert np.load(image).shape == (1, 1, 8, 8)
    onnx.checker.check_model(model)


def test_export_writes_a_checked_file_that_runs_elsewhere(runoff, tmp_path):
    (tmp_path / "net.py").write_text(
        "import torch\ndef build():\n    return torch.nn.Linear(4, 3), (torch.ones(1, 4),)\n"
    )
    target = tmp_path / "net.onnx"
    result = runoff.result("export", f"{tmp_path / 'net.py'}:build", "-o", target, "--opset", 19)
    assert result["method"]["reference"] == "torch"
    assert {row["status"] for row in result["contestants"]} == {"ok"}
    shutil.rmtree(runoff.folder / "cache")
    assert runoff.result("check", target)["workload"]["opset"] == 19


def test_export_refuses_a_file_that_fails_parity(runoff, tmp_path):
    wrong = edited_digits(tmp_path / "wrong.onnx", lambda weights: weights["Gemm"].fill(1))
    assert runoff("run", wrong, "-i", DIGIT_IMAGES, "-o", tmp_path / "y.npz").returncode == 0
    data = ("-i", DIGIT_IMAGES, "--expected", tmp_path / "y.npz")
    rows = ("-r", "onnxruntime", "-r", f"onnxruntime,model={wrong}")
    done = runoff("export", DIGITS, *data, *rows, "-o", tmp_path / "out.onnx")
    assert done.returncode == 1
    assert "was not written" in done.stderr
    assert not (tmp_path / "out.onnx").exists()


def test_export_carries_external_weights_and_spares_another_models(runoff, tmp_path):
    external = {"save_as_external_data": True, "location": "weights.bin"}
    onnx.save(onnx.load(DIGITS), tmp_path / "m.onnx", **external)
    (tmp_path / "out").mkdir()
    export = ("export", tmp_path / "m.onnx", "-o", tmp_path / "out" / "copy.onnx")
    assert runoff(*export).returncode == 0
    assert runoff("check", export[-1]).returncode == 0
    (tmp_path / "out" / "weights.bin").write_text("another model's")
    assert runoff(*export).returncode == 2
    assert (tmp_path / "out" / "weights.bin").read_text() == "another model's"


def test_inspect_shows_what_a_model_holds(runoff):
    found = runoff.result("inspect", DIGITS)
    [image] = found["inputs"]
    assert (image["name"], image["shape"]) == ("image", ["batch", 1, 8, 8])
    assert found["operators"]["Conv"] == 3
    sizes = [np.prod(tensor.dims) for tensor in onnx.load(DIGITS).graph.initializer]
    assert found["parameters"] == sum(sizes)
    assert "float32 [batch, 10]" in runoff("inspect", DIGITS).stdout


def test_inspect_names_the_operators_that_native_lacks(runoff, tmp_path):
    kind = (FLOAT, [1])
    nodes = [node("Strange", ["x"], ["y"], domain="my.own")]
    model = save_model(tmp_path / "m.onnx", nodes, {"x": kind}, {"y": kind})
    assert "lacks my.own.Strange" in runoff("inspect", model).stdout


def test_inspect_says_whether_native_can_run_a_model(runoff, tmp_path):
    assert runoff.result("inspect", DIGITS)["native_runs"] is True
    kind = (FLOAT, [1] * 6)
    nodes = [node("Conv", ["x", "x"], ["y"])]
    model = save_model(tmp_path / "wide.onnx", nodes, {"x": kind}, {"y": kind})
    assert runoff.result("inspect", model)["native_runs"] is False
    assert 'cannot run it: Conv "y"' in runoff("inspect", model).stdout
    nodes = [node("NonZero", ["x"], ["z"]), node("Cast", ["z"], ["y"], to=FLOAT)]
    model = save_model(tmp_path / "open.onnx", nodes, {"x": kind}, {"y": (FLOAT, None)})
    assert runoff.result("inspect", model)["native_runs"] is None


def test_doctor_runs_a_model_on_each_runtime(runoff):
    rows = {row["name"]: row for row in runoff.result("doctor")["runtimes"]}
    assert rows["remote"]["ready"]
    for name in ("native", "onnxruntime", "openvino", "torch"):
        assert rows[name]["ready"] and rows[name]["version"] and "cpu" in rows[name]["devices"]
        assert rows[name]["abilities"]["cpu_inference"]["state"] == "yes"
    assert rows["torch"]["abilities"]["training"]["state"] == "yes"
    assert "only infer" in rows["onnxruntime"]["abilities"]["training"]["detail"]
    assert [rows[name]["tested_on"] for name in ("litert", "tensorrt", "mlnet")] == [
        ["cpu"],
        [],
        [],
    ]


def test_doctor_gives_the_command_that_closes_each_gap(runoff, tmp_path):
    runoff.binary = shutil.copy(runoff.binary, tmp_path / "runoff")
    venv = tmp_path / "empty"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    [packages] = venv.glob("lib/*/site-packages")
    (packages / "onnxruntime" / "capi").mkdir(parents=True)
    (packages / "onnxruntime" / "capi" / "libonnxruntime.so.1").write_text("damaged")
    done = runoff("doctor", env={"VIRTUAL_ENV": venv, "CONDA_PREFIX": None, "PATH": tmp_path})
    assert done.returncode == 0
    for wanted in ("openvino", "--force-reinstall onnxruntime", "torch onnx onnxscript timm"):
        assert f"{venv}/bin/python3 -m pip install {wanted}" in done.stdout
