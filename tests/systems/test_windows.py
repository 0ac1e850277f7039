"""The zip, under Wine, in a folder whose name has spaces and letters beyond ASCII."""

import json
import re
import shutil
import signal
import time
import urllib.request
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from systems import DOWNLOADS, ROOT, on_drive, output_of

pytestmark = pytest.mark.heavy
BUILD = ROOT / "build-windows"
MODEL = "größe 1.onnx"
PEER = f"onnxruntime,env={on_drive(DOWNLOADS / 'win_amd64')}"
OBJDUMP = "x86_64-w64-mingw32-objdump"
SYSTEM_LIBRARIES = re.compile(
    r"(advapi32|cfgmgr32|kernel32|msvcrt|mswsock|powrprof|psapi|winhttp|ws2_32|api-ms-win-core-.*)\.dll"
)


def logits_of(image):
    return onnxruntime.InferenceSession(ROOT / "examples/digits.onnx").run(None, {"image": image})[
        0
    ]


def workers():
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            words = (process / "cmdline").read_bytes().split(b"\0")
        except OSError:
            continue
        found += [process] * (words[0].endswith(b"runoff.exe") and words[1:2] == [b"worker"])
    return found


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_the_system_layer_and_the_kernels_pass_their_tests(windows):
    assert "PASSED" in windows.run(BUILD / "tests/os_test.exe", "--gtest_brief=1")
    assert "PASSED" in windows.run(BUILD / "tests/engine_test.exe", "--gtest_brief=1")


def test_training_on_the_stand_in_for_a_gpu_matches_the_cpu(windows):
    chosen = "--gtest_filter=GpuTraining.*:*Streamed"
    assert "PASSED  ] 4" in windows.run(BUILD / "tests/cuda/cuda_test.exe", chosen)
    train = ("train", on_drive(ROOT / "tests/training/stored/shop.csv"), "--target=price")
    train += ("--hidden=8", "--epochs=10", "-o", "gpu.onnx")
    assert "nvcuda.dll" in windows(*train, "--device=cuda", status=1)
    driver = Path(shutil.copy(BUILD / "tests/cuda/stand_in/nvcuda.dll", windows.program.parent))
    cpu, cuda = (windows.result(*train, f"--device={device}") for device in ("cpu", "cuda"))
    driver.unlink()
    assert cuda["epochs"][-1] == pytest.approx(cpu["epochs"][-1], rel=1e-3)


def test_it_needs_only_windows_and_aligns_no_wide_vector(windows):
    for file in (windows.program, windows.prefix / "bin/runoff.dll"):
        needed = re.findall(r"DLL Name: (.*)", output_of(OBJDUMP, "-p", file))
        assert needed
        assert [name for name in needed if not SYSTEM_LIBRARIES.fullmatch(name.lower())] == []
    code = output_of(OBJDUMP, "-d", "--no-show-raw-insn", windows.program)
    assert re.search(r"vfmadd231ps .*%ymm", code)
    assert re.search(r"vfmadd231ps .*%zmm", code)
    # libjpeg-turbo's assembly aligns its own frames.
    own = output_of(OBJDUMP, "-d", "--no-show-raw-insn", windows.prefix / "lib/librunoff-engine.a")
    assert re.search(r"vmovups %zmm\d+,.*\(%rsp\)", own)
    assert re.findall(r"vmov(?:ap[sd]|dqa\d*) .*(?:%[yz]mm.*\(|\).*%[yz]mm).*", own) == []


def test_native_races_the_windows_build_of_onnxruntime(windows):
    inputs = on_drive(windows.folder / "Ziffern ü")
    race = (on_drive(windows.folder / MODEL), "-r", "native", "-r", PEER, "--shape", "1x1x8x8")
    result = windows.result("bench", *race, "-i", f"image={inputs}", "--time", "2", "-o", "ü.html")
    assert [row["status"] for row in result["rows"].values()] == ["ok", "ok"]
    assert result["machine"]["os"].startswith("Windows")
    assert f"<title>{MODEL}" in (windows.folder / "ü.html").read_text()
    assert "onnxruntime" in windows("check", *race, "-i", inputs)
    assert list(Path(windows.variables["WINEPREFIX"]).glob("drive_c/users/*/Temp/runoff-*")) == []


def test_run_gives_the_numbers_of_linux(windows):
    windows("run", MODEL, "-i", "Ziffern ü\\3.npy", "-o", "äus.npy")
    expected = logits_of(np.load(ROOT / "examples/digits/3.npy").reshape(1, 1, 8, 8))
    np.testing.assert_allclose(np.load(windows.folder / "äus.npy"), expected, atol=1e-4)
    assert "fehlt ü.onnx" in windows("run", "fehlt ü.onnx", status=2)


def test_an_unpacked_archive_serves_and_doctor_says_so(windows):
    assert "-r onnxruntime,env=FOLDER" in windows("doctor")
    libraries = windows.folder / "Archiv ü" / "onnxruntime-win-x64" / "lib"
    libraries.mkdir(parents=True)
    shutil.copy(DOWNLOADS / "win_amd64/onnxruntime/capi/onnxruntime.dll", libraries)
    windows("check", MODEL, "-r", "native", "-r", "onnxruntime,env=Archiv ü")


def test_locate_writes_a_reproducer_with_a_command_for_windows(windows):
    model = onnx.load(windows.folder / MODEL)
    weight = next(each for each in model.graph.initializer if len(each.dims) > 1)
    doubled = 2 * onnx.numpy_helper.to_array(weight)
    weight.CopyFrom(onnx.numpy_helper.from_array(doubled, weight.name))
    onnx.save(model, windows.folder / "anders.onnx")
    race = (MODEL, "-r", PEER, "-r", f"{PEER},model=anders.onnx")
    windows("check", *race, "--locate", "--reproducers", "Belege", status=1)
    (readme,) = windows.folder.glob("Belege/*/README.txt")
    assert " -r onnxruntime,env=Z:" in readme.read_text()


def test_it_trains_and_predicts(windows):
    shutil.copy(ROOT / "tests/training/stored/shop.csv", windows.folder / "Läden.csv")
    record = windows.result("train", "Läden.csv", "--target=price", "-o", "Läden.onnx")
    assert record["metrics"]["r2"] > 0.9
    windows("run", "Läden.onnx", "-r", PEER, "-i", "Läden.csv", "-o", "Preise ü.csv")
    assert len((windows.folder / "Preise ü.csv").read_text().splitlines()) == 61


def test_it_serves_and_races_a_server(windows):
    with windows.start("serve", MODEL, "-r", "native", "--port", 0, "--name", "m") as server:
        try:
            url = next(
                found for line in server.stdout if (found := re.search(r"http://[\d.:]+", line))
            )[0]
            image = {"name": "image", "datatype": "FP32", "shape": [1, 1, 8, 8], "data": [0.5] * 64}
            body = json.dumps({"inputs": [image]}).encode()
            with urllib.request.urlopen(f"{url}/v2/models/m/infer", body) as answer:
                served = json.load(answer)["outputs"][0]["data"]
            windows("check", MODEL, "-r", "native", "-r", f"remote,url={url}/v2/models/m")
        finally:
            server.send_signal(signal.SIGINT)
    assert served == pytest.approx(logits_of(np.full((1, 1, 8, 8), 0.5, np.float32))[0], abs=1e-4)


def test_killing_it_leaves_no_worker(windows):
    with windows.start("bench", MODEL, "-r", "native", "-r", PEER, "--time", "60") as race:
        wait_for(lambda: len(workers()) >= 2)
        race.kill()
    wait_for(lambda: not workers())


def test_a_program_for_microsofts_linker_uses_the_library(windows):
    # With no C runtime, since Microsoft's is not at hand.
    (windows.folder / "use.c").write_text("""#include <runoff/runoff.h>
int _fltused;
static float pixels[64];
static const int64_t shape[] = {1, 1, 8, 8};
static const runoff_tensor image = {"image", RUNOFF_FLOAT32, 4, shape, pixels, sizeof pixels};
__declspec(dllimport) void ExitProcess(int);
void start(void) {
  runoff_session* session;
  runoff_outputs* outputs;
  if (!runoff_open("absent.onnx", NULL, &session) || runoff_open("größe 1.onnx", NULL, &session) ||
      runoff_run(session, &image, 1, &outputs)) ExitProcess(1);
  ExitProcess(100 + (int)(10 * *(const float*)runoff_outputs_at(outputs, 0)->data));
}""")
    program = windows.prefix / "bin" / "use.exe"
    output_of(
        *("clang", "--target=x86_64-pc-windows-msvc", "-ffreestanding", "-nostdlib", "use.c"),
        *("-fuse-ld=lld", "-Wl,/entry:start,/subsystem:console,/opt:ref", "-o", program),
        *(f"-I{windows.prefix}/include", windows.prefix / "lib/runoff.lib"),
        "/usr/x86_64-w64-mingw32/lib/libkernel32.a",
        cwd=windows.folder,
    )
    windows.run(program, status=100 + int(10 * logits_of(np.zeros((1, 1, 8, 8), np.float32))[0, 0]))
