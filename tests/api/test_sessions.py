"""Sessions on each runtime and from results, through the Python module."""

import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from scenes import DIGITS

ROOT = Path(__file__).resolve().parents[2]
WORKER = ROOT / "examples" / "command_worker.py"
IN_PROCESS = ("native", "onnxruntime", "openvino")
ORACLE = onnxruntime.InferenceSession(DIGITS)


def images(seed, batch=1):
    return np.random.default_rng(seed).random((batch, 1, 8, 8), np.float32)


def assert_right(session, x):
    want = ORACLE.run(None, {"image": x})[0]
    np.testing.assert_allclose(session.run(x)["logits"], want, atol=1e-4)


def edit(file, change):
    document = json.loads(file.read_text())
    change(document)
    file.write_text(json.dumps(document))


def children():
    tasks = Path("/proc/self/task").glob("*/children")
    return {int(pid) for task in tasks for pid in task.read_text().split()}


@pytest.mark.parametrize("runtime", IN_PROCESS)
def test_eight_threads_get_their_own_answers_in_this_process(module, race, runtime):
    before = children()
    with module.Session(race(runtime)) as session, ThreadPoolExecutor(8) as pool:
        assert (session.runtime, session.warnings) == (runtime, [])
        assert session.inputs == [("image", "float32", (None, 1, 8, 8))]
        list(pool.map(lambda seed: assert_right(session, images(seed, 1 + seed % 3)), range(200)))
        assert children() == before
    with pytest.raises(module.InputError, match="closed"):
        session.run(images(0))


@pytest.mark.parametrize("runtime", IN_PROCESS)
def test_a_model_opens_without_a_race(module, runtime):
    session = module.Session(DIGITS, f"{runtime},threads=1")
    assert_right(session, images(0, 5)[::2])
    assert session.run({"image": images(1).tolist()})["logits"].shape == (1, 10)
    with pytest.raises(module.InputError, match="takes float32, not float64"):
        session.run(image=np.zeros((1, 1, 8, 8)))
    with pytest.raises(module.UnavailableError, match=r"runs on cpu|onnxruntime-gpu|NVIDIA driver"):
        module.Session(DIGITS, f"{runtime},device=cuda")


@pytest.mark.parametrize("runtime", IN_PROCESS)
def test_an_index_out_of_range_is_refused(module, tmp_path, runtime):
    source = """<ir_version: 9, opset_import: ["": 18]>
        g (int64[2] ids) => (float[2] y) <float[3] table = {5, 6, 7}> { y = Gather(table, ids) }"""
    onnx.save(onnx.parser.parse_model(source), tmp_path / "m.onnx")
    session = module.Session(tmp_path / "m.onnx", runtime)
    with pytest.raises(module.InputError, match="out of range"):
        session.run([1, 3])
    assert session.run([2, 0])["y"].tolist() == [7, 5]


def test_a_result_moves_with_its_model_and_notices_another(module, runoff, race, tmp_path):
    file = race("onnxruntime")
    moved = tmp_path / "elsewhere"
    moved.mkdir()
    for each in (file, tmp_path / "net.onnx"):
        shutil.move(each, moved)
    assert_right(module.Session(moved / file.name), images(0))
    np.save(tmp_path / "x.npy", images(0, 2))
    done = runoff("run", moved / file.name, "-i", tmp_path / "x.npy")
    assert (done.returncode, "the winner, onnxruntime" in done.stderr) == (0, True), done.stderr

    model = onnx.load(DIGITS)
    model.doc_string = "another"
    onnx.save(model, moved / "net.onnx")
    with pytest.raises(module.InputError, match="hash differs"):
        module.Session(moved / file.name)
    assert runoff("run", moved / file.name).returncode == 2


@pytest.mark.parametrize("change", [
    lambda document: document["machine"].update(cpu="Z80"),
    lambda document: document["contestants"][0].update(version="0.0.Z80"),
])  # fmt: skip
def test_another_cpu_or_version_warns_or_is_refused(module, race, change):
    edit(file := race("native"), change)
    with pytest.warns(RuntimeWarning, match="Z80"):
        assert_right(module.Session(file), images(0))
    with pytest.raises(module.InputError, match="Z80"):
        module.Session(file, strict=True)


def test_a_result_loads_and_executes_nothing_that_it_names_without_trust(module, race, tmp_path):
    planted = tmp_path / "libonnxruntime.so"
    planted.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    planted.chmod(0o755)
    edit(file := race("onnxruntime"), lambda it: it["contestants"][0].update(location=str(planted)))
    assert_right(module.Session(file), images(0))
    with pytest.raises(module.UnavailableError, match="cannot load"):
        module.Session(file, trust=True)

    edit(file, lambda it: it["contestants"][0].update(runtime="command"))
    with pytest.raises(module.InputError, match="executes a program"):
        module.Session(file)
    assert not (tmp_path / "ran").exists()
    with pytest.raises(module.RunoffError):
        module.Session(file, trust=True)
    assert (tmp_path / "ran").exists()


def test_a_worker_that_dies_is_replaced_and_takes_nobody_with_it(module, runoff, monkeypatch):
    monkeypatch.setenv("PATH", runoff.variables["PATH"])
    before = children()
    session = module.Session(DIGITS, f"command,exec={WORKER}")
    assert_right(session, images(0))
    (worker,) = (
        pid
        for pid in children() - before
        if "guardian" not in Path(f"/proc/{pid}/comm").read_text()
    )
    os.kill(worker, signal.SIGKILL)
    os.waitid(os.P_PID, worker, os.WEXITED | os.WNOWAIT)
    assert_right(session, images(1, 3))
    session.close()
    assert children() == before


FORKS = """
import os, signal, sys, numpy, runoff
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
x = numpy.zeros((1, 1, 8, 8), "f")
session = runoff.Session(*sys.argv[1:])
done, stays = os.pipe(), os.pipe()
if os.fork() == 0:
    try:
        session.run(x)
    except runoff.InputError as error:
        print(error, flush=True)
    session.close()
    os.close(stays[1])
    os.write(done[1], b".")
    os.read(stays[0], 1)
    sys.exit()
os.read(done[0], 1)
print(session.run(x)["logits"].shape)
"""


@pytest.mark.parametrize("spec", ["native,threads=2", f"command,exec={WORKER}"])
def test_a_fork_neither_hangs_nor_harms_the_parent(runoff, spec):
    own = {name: value for name, value in runoff.variables.items() if value}
    variables = {**os.environ, **own, "PYTHONPATH": str(ROOT / "bindings" / "python")}
    command = [sys.executable, "-c", FORKS, DIGITS, spec]
    lines = subprocess.check_output(command, env=variables, text=True, timeout=120).splitlines()
    assert ("survive a fork" in lines[0], lines[1]) == (True, "(1, 10)")
    assert list(runoff.temporary.glob("runoff-*")) == []


def test_a_second_load_refuses_a_file_that_has_changed(module, race, tmp_path):
    session = module.Session(race("openvino"))
    (tmp_path / "net.onnx").unlink()
    assert_right(session, images(0))
    with pytest.raises(module.InputError, match="changed or gone"):
        session.run(images(0, 2))


def test_a_rows_own_model_is_checked_and_carried(module, race, tmp_path):
    onnx.save(onnx.load(DIGITS), tmp_path / "own.onnx", save_as_external_data=True, location="w")
    file = race(f"native,model={tmp_path}/own.onnx")
    (tmp_path / "kept").mkdir()
    module.Result(file).save(tmp_path / "kept" / "a.json")
    (tmp_path / "w").write_bytes(bytes((tmp_path / "w").stat().st_size))
    with pytest.raises(module.InputError, match="hash differs"):
        module.Session(file)
    assert_right(module.Session(tmp_path / "kept" / "a.json"), images(0))


def test_a_capacity_winner_keeps_its_batch(runoff, tmp_path):
    file, out = tmp_path / "c.json", tmp_path / "out.npz"
    load = ["--batch=16", "--concurrency=1", "--time=2"]
    assert runoff("capacity", DIGITS, "-rnative", *load, "--json", file).returncode == 0
    assert runoff("run", file, "-o", out).returncode == 0
    assert np.load(out)["logits"].shape == (16, 10)


def test_no_line_is_given_that_would_drop_a_setting(runoff):
    done = runoff("bench", DIGITS, "-rnative", "--runs=5", "--task=classify")
    assert "--json result.json" in done.stdout.splitlines()[-1]


def test_a_result_carries_the_processing_of_its_race(module, runoff, race, tmp_path):
    from PIL import Image

    pixels = (images(3)[0, 0] * 255).astype(np.uint8)
    Image.fromarray(pixels).save(picture := tmp_path / "digit.png")
    (tmp_path / "names.txt").write_text("\n".join(f"digit {n}" for n in range(10)))
    steps = ["--task=classify", "--mean=0", "--std=1", "--resize=stretch", "--top-k=2"]
    file = race("native", "-i", picture, "--classes", tmp_path / "names.txt", *steps)
    (tmp_path / "names.txt").unlink()

    best = ORACLE.run(None, {"image": pixels[None, None] / np.float32(255)})[0].argmax()
    (from_command,) = runoff.result("run", file, "-i", picture)["predictions"]
    assert [guess["name"] for guess in from_command["classes"]][::2] == [f"digit {best}"]
    session = module.Session(file)
    for item in (picture, picture.read_bytes(), pixels):
        assert session.predict(item) == {"classes": from_command["classes"]}
    assert len(module.Session(file, processing={"top_k": 4}).predict(pixels)["classes"]) == 4
    with pytest.raises(module.InputError, match="names no task"):
        module.Session(DIGITS).predict(pixels)


@pytest.mark.heavy
def test_a_text_is_embedded_as_the_command_does(module, runoff, tmp_path):
    source = "hf:Xenova/all-MiniLM-L6-v2"
    (tmp_path / "line.txt").write_text("Zwölf boxers chase Viktor.\n")
    (want,) = runoff.result("run", source, "-rnative", "-i", tmp_path / "line.txt")["predictions"]
    assert (
        module.Session(source).predict("Zwölf boxers chase Viktor.")["embedding"]
        == want["embedding"]
    )


@pytest.mark.parametrize("saved", [True, False])
def test_the_verdict_ends_in_lines_that_work(module, runoff, tmp_path, monkeypatch, saved):
    monkeypatch.chdir(tmp_path)
    model = shutil.copy(DIGITS, tmp_path / 'it\'s "mine".onnx')
    target = ["--json", "it's.json"] if saved else []
    done = runoff("bench", model, "-ropenvino", "--runs=5", *target, cwd=tmp_path)
    command, python, _ = map(str.strip, done.stdout.splitlines()[-3:])
    exec(python, names := {"runoff": module})
    assert names["session"].runtime == "openvino"
    words = subprocess.check_output(["sh", "-c", f"printf '%s\\n' {command}"], text=True)
    assert words.splitlines()[:3] == ["runoff", "serve", "it's.json" if saved else str(model)]


def test_a_live_module_is_raced_shown_saved_and_run(module, tmp_path):
    import torch

    net = torch.nn.Sequential(torch.nn.Linear(6, 3), torch.nn.Dropout(0.5))
    x = torch.randn(2, 6)
    result = module.bench(net, x, runtimes=["native"], threads=1, runs=5)
    assert net.training
    assert (result.winner, result.contestants["native"]["status"]) == ("native", "ok")
    assert "p50" in repr(result)
    assert "&lt;table" in result._repr_html_()
    result.save(tmp_path / "kept.json")
    del result
    session = module.Session(tmp_path / "kept.json")
    (got,) = session.run(x.numpy()).values()
    np.testing.assert_allclose(got, net.eval()(x).detach(), atol=1e-5)


@pytest.mark.heavy
def test_a_torch_winner_runs_behind_its_worker(module):
    import torch

    net, x = torch.nn.Linear(6, 3), torch.randn(2, 6)
    session = module.bench(net, x, runtimes="torch", runs=3).session()
    assert session.runtime == "torch"
    np.testing.assert_allclose(*session.run(x.numpy()).values(), net(x).detach(), atol=1e-5)


def test_bench_raises_what_the_command_says(module):
    with pytest.raises(module.InputError, match=r"^--threads takes"):
        module.bench(DIGITS, threads=0)
    with pytest.raises(module.InputError, match="a path or a torch"):
        module.bench(3)


def test_python_runs_the_command(module):
    variables = {**os.environ, "PYTHONPATH": str(ROOT / "bindings" / "python")}
    command = [sys.executable, "-m", "runoff", "--version"]
    assert (
        subprocess.check_output(command, env=variables, text=True).split()[1] == module.__version__
    )
