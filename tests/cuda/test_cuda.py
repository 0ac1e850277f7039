"""The program and the library on the stand-in for the driver, and what nvcc made of the kernels."""

import ctypes
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import onnx.parser
import pytest
from scenes import DIGITS
from stand_in import FOLDER, GPU, VARIABLES, assert_passes_on_the_gpu

ROOT = Path(__file__).resolve().parents[2]
SHOP = ROOT / "tests/training/stored/shop.csv"
ONCE = ("--runs=3", "--warmup=1")
# `./dev test --all` fails without nvcc.
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="the build found no nvcc")


@pytest.fixture
def gpu(runoff):
    runoff.variables |= VARIABLES
    return runoff


def run_python(*arguments):
    variables = {
        "RUNOFF_LIBRARY": ROOT / "build/librunoff.so",
        "PYTHONPATH": ROOT / "bindings/python",
    }
    subprocess.run([sys.executable, *arguments], env={**VARIABLES, **variables}, check=True)


def test_every_kernel_is_compiled_for_every_gpu_and_no_product_spills():
    log = (ROOT / "build/kernels.fatbin.log").read_text()
    pattern = (
        r"function '(\w+)' for '(\w+)'\n.*\n *(\d+) bytes stack frame, (\d+) bytes spill stores"
    )
    compiled = re.findall(pattern, log)
    kernels = re.findall(r"X\((\w+)\)", (ROOT / "src/engine/cuda/kernels/all.h").read_text())
    gpus = {each for _, each, _, _ in compiled}
    assert {"sm_75", "sm_80"} <= gpus
    assert Counter(name for name, *_ in compiled) == dict.fromkeys(set(kernels) - {"X"}, len(gpus))
    assert [row for row in compiled if "Product" in row[0] and row[2:] != ("0", "0")] == []


def test_the_node_tests_pass_as_on_the_cpu():
    runner = ROOT / "build/tests/conformance/onnx_conformance"
    command = [runner, ROOT / "build/onnx-node-tests", "--cuda"]
    lines = subprocess.run(
        command, env=VARIABLES, capture_output=True, text=True, check=True
    ).stdout
    outcomes = [line.split("\t") for line in lines.splitlines()]
    assert [row for row in outcomes if row[1] in ("wrong", "error")] == []
    assert sum(row[1] == "pass" for row in outcomes) >= 1684


def test_without_a_driver_the_same_program_says_so(runoff):
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        done = runoff("train", SHOP, "--target=price", "--device=cuda", "-o", "m.onnx")
        assert (done.returncode, "no NVIDIA driver" in done.stderr) == (1, True), done.stderr
    assert runoff.binary.read_bytes().count(b"STAND_IN") == 0


def test_it_joins_a_race_unasked_and_each_precision_is_a_labelled_row(gpu):
    assert_passes_on_the_gpu(gpu, DIGITS)
    assert gpu.result("check", DIGITS)["rows"]["native-cuda"]["status"] == "ok"
    kinds = ["fp32", "tf32", "fp16"]
    rows = [f"-rnative,device=cuda,precision={kind}" for kind in kinds]
    result = gpu.result("bench", DIGITS, *rows, *ONCE)
    assert [(row["precision"], row["status"]) for row in result["contestants"]] == [
        (kind, "ok") for kind in kinds
    ]
    row = gpu.result("bench", DIGITS, f"-r{GPU},precision=bf16", *ONCE, status=1)["rows"]["gpu"]
    assert row["status"] == "unavailable"


def test_the_hosts_steps_and_a_failed_capture_are_told(gpu):
    graph = "(float[4, 4] x) => (float y) { r = Relu(x) d = Det(r) y = Tanh(d) }"
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> model {graph}')
    onnx.save(model, gpu.folder / "m.onnx")
    result = gpu.result("bench", "m.onnx", "-r", GPU, *ONCE, env={"STAND_IN_FAILS_CAPTURE": 1})
    devices = result["rows"]["gpu"]["placement"]["devices"]
    assert (devices["cpu"]["operators"], devices["cuda"]["nodes"]) == ({"Det": 1}, 2)
    warnings = " ".join(result["warnings"])
    assert ("falls back to the CPU" in warnings, "could not be captured" in warnings) == (
        True,
        True,
    )
    assert "cuda" in gpu("profile", "m.onnx", "-r", GPU, "--json=-").stdout


@pytest.mark.parametrize(
    ("knob", "words"),
    [({"MEMORY": 1000}, "out of memory"), ({"VERSION": 10020}, "update the driver")],
)
def test_a_gpu_that_will_not_do_costs_only_its_row(gpu, knob, words):
    variables = {f"STAND_IN_{name}": value for name, value in knob.items()}
    rows = gpu.result("bench", DIGITS, "-r", GPU, "-rnative", *ONCE, env=variables, status=1)[
        "rows"
    ]
    assert (rows["native"]["status"], words in rows["gpu"]["reason"]) == ("ok", True)


@pytest.mark.heavy
def test_the_real_libraries_load_and_are_done_without_where_they_fail(gpu, tmp_path):
    shutil.copy(FOLDER / "libcuda.so.1", tmp_path)
    graph = """(float[1, 16, 32, 32] x) => (float[1, 16, 30, 64] y)
        { c = Conv(x, w) y = MatMul(c, m) }"""
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> model {graph}')
    for name, shape in [("w", (16, 16, 3, 3)), ("m", (30, 64))]:
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(shape, "f"), name))
    onnx.save(model, tmp_path / "m.onnx")
    row = "-rnative,device=cuda,name=gpu"
    result = gpu.result("bench", tmp_path / "m.onnx", row, *ONCE, env={"LD_LIBRARY_PATH": tmp_path})
    assert result["rows"]["gpu"]["status"] == "ok"
    assert "could not be tried" in result["rows"]["gpu"]["settings"]["warning"]


@pytest.mark.parametrize("options", [["--dropout=0.1"], ["--optimizer=lbfgs", "--activation=tanh"]])
def test_train_gives_what_it_gives_on_the_cpu(gpu, options):
    train = ("train", SHOP, "--target=price", "--hidden=8", "--epochs=2", *options, "-o", "m.onnx")
    cpu, cuda = (gpu.result(*train, f"--device={device}") for device in ("cpu", "cuda"))
    assert "on cuda" in cuda["choices"]["run"]
    assert cuda["epochs"][0] == pytest.approx(cpu["epochs"][0], rel=1e-2)


def test_a_session_runs_on_it(gpu):
    script = f"""
import numpy, runoff
image = numpy.full((3, 1, 8, 8), 0.5, "f")
specs = ("native", "{GPU}")
results = [runoff.Session({str(DIGITS)!r}, spec).run(image)["logits"] for spec in specs]
numpy.testing.assert_allclose(*results, atol=1e-4)
"""
    run_python("-c", script)


def test_a_program_may_keep_its_tensors_on_the_gpu():
    run_python(Path(__file__).with_name("device_pointers.py"), DIGITS)


def test_a_winner_without_the_libraries_needs_no_trust(gpu):
    done = gpu("bench", DIGITS, "-r", GPU, *ONCE, "--json=w.json")
    assert ("runoff serve w.json" in done.stdout, "--trust" in done.stdout) == (True, False)
