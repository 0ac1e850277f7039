"""The ARM tarball and its tests, under QEMU."""

import os
import re
import shutil
from collections import Counter

import numpy as np
import pytest
import torch
import torchvision
from systems import DOWNLOADS, ROOT, output_of
from training_tasks import export_for_training

pytestmark = pytest.mark.heavy
BUILD = ROOT / "build-arm64"


def test_the_kernels_pass_their_properties(arm):
    assert "kernels: neon" in arm("doctor")
    assert "PASSED" in arm.run(BUILD / "tests/engine_test", "--gtest_brief=1")


def test_the_node_tests_pass(arm):
    lines = arm.run(BUILD / "tests/conformance/onnx_conformance", ROOT / "build/onnx-node-tests")
    outcomes = Counter(line.split("\t")[1] for line in lines.splitlines())
    assert (outcomes["wrong"], outcomes["error"], outcomes["pass"] >= 1684) == (0, 0, True)


def test_resnet18_agrees_with_outputs_stored_on_x86(arm, linux, runoff):
    torch.manual_seed(0)
    image = torch.rand(1, 3, 224, 224)
    model = export_for_training(torchvision.models.resnet18(), image, arm.folder / "resnet18.onnx")
    np.save(arm.folder / "image.npy", image.numpy())
    given = (model, "-i", arm.folder / "image.npy")
    stored = arm.folder / "x86.npy"
    assert runoff("run", *given, "-r", "onnxruntime", "-o", stored).returncode == 0
    result = arm.result("check", *given, "-r", "native", "--expected", stored)
    assert result["rows"]["native"]["status"] == "ok"


def inner_loops(function):
    """Those that hold no other branch."""
    lines = re.findall(r"^ +([0-9a-f]+):\t(.*)", function, re.MULTILINE)
    places = {address: index for index, (address, _) in enumerate(lines)}
    for index, (_, line) in enumerate(lines):
        if (jump := re.match(r"b\.\w+\s+([0-9a-f]+) ", line)) and places.get(
            jump[1], index
        ) < index:
            body = [each for _, each in lines[places[jump[1]] : index]]
            if not any(re.match(r"b\b|bl|cbn?z|tbn?z|ret", each) for each in body):
                yield body


@pytest.mark.parametrize(
    ("file", "kernel"), [("multiply", "multiply_tiles"), ("learning", "contract_tiles")]
)
def test_the_inner_loops_of_the_products_keep_to_the_registers(file, kernel):
    (built,) = BUILD.glob(f"src/engine/CMakeFiles/runoff_simd_neon.dir/**/{file}.cpp.o")
    code = output_of("aarch64-linux-gnu-objdump", "-dC", "--no-show-raw-insn", built)
    functions = [each for each in code.split("\n\n") if kernel in each.split("\n")[0]]
    products = {}
    for body in (loop for function in functions for loop in inner_loops(function)):
        if count := sum(line.startswith("fmla") for line in body):
            products[count] = body
            assert [line for line in body if re.search(r"\[(sp|x29)|^st", line)] == []
    # Six rows of four vectors.
    assert max(products) == 24


def test_a_result_says_that_it_was_emulated(arm):
    result = arm.result("bench", "größe 1.onnx", "-r", "native", "--runs", 10)
    assert (result["machine"]["architecture"], result["machine"]["emulated"]) == ("aarch64", True)
    assert any("emulated" in warning for warning in result["warnings"])


def test_it_races_onnxruntime_on_a_made_up_board(arm, tmp_path, monkeypatch):
    # QEMU looks here first for any file. ONNX Runtime crashes on the cpuinfo of an x86.
    board = shutil.copytree(DOWNLOADS / "glibc-arm64", tmp_path / "board", symlinks=True)
    (board / "proc/device-tree").mkdir(parents=True)
    (board / "proc/device-tree/model").write_text("Some Board\0")
    core = "processor\t: {}\nFeatures\t: fp asimd\nCPU implementer\t: 0x41\nCPU architecture: 8\n"
    core += "CPU variant\t: 0x0\nCPU part\t: 0xd03\nCPU revision\t: 4\n\n"
    (board / "proc/cpuinfo").write_text("".join(map(core.format, range(os.cpu_count()))))
    monkeypatch.setitem(arm.variables, "QEMU_LD_PREFIX", str(board))
    peer = f"onnxruntime,env={DOWNLOADS / 'manylinux_2_28_aarch64'}"
    result = arm.result("bench", "größe 1.onnx", "-r", "native", "-r", peer, "--runs", 10)
    assert [row["status"] for row in result["rows"].values()] == ["ok", "ok"]
    machine = result["machine"]
    assert (machine["board"], machine["cpu"].endswith("Cortex-A53")) == ("Some Board", True)
