"""The ONNX Runtime and OpenVINO adapters, against the real runtimes.

Neither Python module is imported here, because importing them sends telemetry.
"""

import importlib.metadata
import importlib.util
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest
from onnx import numpy_helper

both = pytest.mark.parametrize("runtime", ["onnxruntime", "openvino"])
ONNX_TYPES = {"float32": "float", "float64": "double"}


def save_model(path, graph, weights=None, **options):
    """`graph` is in ONNX's textual syntax."""
    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": 17, "ai.onnx.ml": 2]> model {graph}'
    )
    for name, values in (weights or {}).items():
        model.graph.initializer.append(numpy_helper.from_array(values, name))
    onnx.save(model, path, **options)
    return path


def predict(runoff, model, runtime, *samples):
    arguments = []
    for index, sample in enumerate(samples):
        np.savez(runoff.folder / f"in{index}.npz", **sample)
        arguments += ["-i", f"in{index}.npz"]
    done = runoff("run", model, "-r", runtime, *arguments, "-o", "out.npz")
    assert done.returncode == 0, done.stderr
    return dict(np.load(runoff.folder / "out.npz"))


def checked(runoff, model, *runtimes, status=0):
    contestants = [word for runtime in runtimes for word in ("-r", runtime)]
    return runoff.result("check", model, *contestants, status=status)["contestants"]


def error_of(got, want):
    return np.abs(got - want).max() / np.abs(want).max()


class Dense:
    """A matrix product, whose error shows the precision that it was computed in."""

    def __init__(self, path, **options):
        random = np.random.default_rng(0)
        weight = random.standard_normal((256, 256), np.float32)
        self.sample = {"x": random.standard_normal((8, 256), np.float32)}
        self.exact = self.sample["x"].astype(np.float64) @ weight
        graph = "(float[n, 256] x) => (float[n, 256] y) { y = MatMul(x, w) }"
        self.path = save_model(path, graph, {"w": weight}, **options)

    def error(self, runoff, runtime):
        return error_of(predict(runoff, self.path, runtime, self.sample)["y"], self.exact)


@pytest.fixture
def dense(tmp_path):
    return Dense(tmp_path / "dense.onnx")


@both
def test_every_type_goes_in_and_comes_out(runoff, tmp_path, runtime):
    names = ["float16", "float32", "float64", "bool"]
    names += [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
    inputs = ", ".join(f"{ONNX_TYPES.get(name, name)}[2, 3] x_{name}" for name in names)
    outputs = ", ".join(f"{ONNX_TYPES.get(name, name)}[3, 2] y_{name}" for name in names)
    nodes = "\n".join(f"y_{name} = Transpose(x_{name})" for name in names)
    model = save_model(tmp_path / "m.onnx", f"({inputs}) => ({outputs}) {{ {nodes} }}")
    values = np.array([[0, 1, 2], [100, 0, 127]])
    got = predict(runoff, model, runtime, {f"x_{name}": values.astype(name) for name in names})
    for name in names:
        np.testing.assert_array_equal(got[f"y_{name}"], values.astype(name).T, strict=True)


@both
def test_bfloat16_goes_in_and_is_saved_as_float32(runoff, tmp_path, runtime):
    graph = "(bfloat16[1, 2] x) => (bfloat16[2, 1] y) { y = Transpose(x) }"
    got = predict(runoff, save_model(tmp_path / "m.onnx", graph), runtime, {"x": [[1.5, -3.0]]})
    np.testing.assert_array_equal(got["y"], np.float32([[1.5], [-3]]), strict=True)


@both
def test_output_shapes_are_read_after_each_call(runoff, tmp_path, runtime):
    graph = "(float[4] x) => (int64[found, 1] y) { at = NonZero(x) y = Transpose(at) }"
    samples = [{"x": np.float32(x)} for x in ([0, 1, 0, 0], [0, 0, 0, 0], [1, 0, 1, 1])]
    got = predict(runoff, save_model(tmp_path / "m.onnx", graph), runtime, *samples)
    assert got["y"].tolist() == [[1], [0], [2], [3]]


@both
def test_samples_of_different_shapes_share_one_worker(runoff, tmp_path, runtime):
    model = save_model(tmp_path / "m.onnx", "(float[n] x) => (float[n] y) { y = Neg(x) }")
    samples = [{"x": np.float32(x)} for x in ([1], [2, 3, 4], [], [5])]
    assert predict(runoff, model, runtime, *samples)["y"].tolist() == [-1, -2, -3, -4, -5]


@both
def test_scalars_and_empty_tensors_pass(runoff, tmp_path, runtime):
    graph = """(float s, float[n, 2] e) => (float t, float[n, 2] f) { t = Neg(s) f = Add(e, s) }"""
    sample = {"s": np.float32(2), "e": np.zeros((0, 2), np.float32)}
    got = predict(runoff, save_model(tmp_path / "m.onnx", graph), runtime, sample)
    assert got["t"].tolist() == -2
    assert got["f"].shape == (0, 2)


@both
def test_names_survive_the_removal_of_idle_nodes(runoff, tmp_path, runtime):
    graph = """(float[n] idle, float[n] x, float[n] z)
               => (float[n] same, float[n] a, float[n] b, float[n] z, float[1] w) {
        same = Identity(x)  a = Neg(x)  b = Identity(a)
    }"""
    model = save_model(tmp_path / "m.onnx", graph, {"w": np.float32([7])})
    sample = {"idle": np.float32([9]), "x": np.float32([1]), "z": np.float32([2])}
    got = {name: array.item() for name, array in predict(runoff, model, runtime, sample).items()}
    assert got == {"same": 1, "a": -1, "b": -1, "z": 2, "w": 7}


@both
def test_inputs_are_not_written_to(runoff, tmp_path, runtime):
    """They lie in read-only memory, so a runtime that worked in place would die."""
    graph = """(float[1, 4] x, int64[1, 1] at, float[1, 4] new) => (float[1, 4] y, float[1, 4] r) {
        y = ScatterND(x, at, new)  r = Relu(new)
    }"""
    sample = {"x": np.ones((1, 4)), "at": [[0]], "new": [[-1.0, 1e-40, 2, 3]]}
    got = predict(runoff, save_model(tmp_path / "m.onnx", graph), runtime, sample, sample)
    np.testing.assert_allclose(got["y"], [[-1, 0, 2, 3]] * 2, atol=1e-30)


@both
@pytest.mark.parametrize("data_beside", ["link", "target"])
def test_external_weights_load_through_links(runoff, tmp_path, runtime, data_beside):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshot"
    blobs.mkdir()
    snapshot.mkdir()
    dense = Dense(blobs / "1", save_as_external_data=True, location="m.onnx.data")
    dense.path = snapshot / "m.onnx"
    dense.path.symlink_to("../blobs/1")
    if data_beside == "link":
        (blobs / "m.onnx.data").rename(blobs / "2")
        (snapshot / "m.onnx.data").symlink_to("../blobs/2")
    assert dense.error(runoff, runtime) < 1e-5


@both
def test_an_unknown_operator_fails_with_the_runtimes_reason(runoff, tmp_path, runtime):
    model = save_model(tmp_path / "m.onnx", "(float[1] x) => (float[1] y) { y = Invented(x) }")
    [row] = checked(runoff, model, runtime, status=1)
    assert row["status"] == "failed"
    assert "Invented" in row["reason"]


ZIPMAP = 'scores = ai.onnx.ml.ZipMap <classlabels_strings = ["a", "b"]> (x)'


def test_maps_and_strings_are_left_out_by_name(runoff, tmp_path):
    graph = f"""(float[1, 2] x)
        => (seq(map(string, float)) scores, string[1, 2] words, float[1, 2] y)
        {{ {ZIPMAP}  words = Cast <to = 8> (x)  y = Neg(x) }}"""
    model = save_model(tmp_path / "m.onnx", graph)
    got = predict(runoff, model, "onnxruntime", {"x": np.float32([[1, 2]])})
    assert {name: array.tolist() for name, array in got.items()} == {"y": [[-1, -2]]}
    result = runoff.result("bench", model, "-r", "onnxruntime", "--runs", 5)
    assert result["workload"]["outputs_left_out"] == ["scores", "words"]


def test_a_model_with_nothing_to_compare_is_still_timed(runoff, tmp_path):
    graph = f"(float[1, 2] x) => (seq(map(string, float)) scores) {{ {ZIPMAP} }}"
    model = save_model(tmp_path / "m.onnx", graph)
    [row] = runoff.result("bench", model, "-r", "onnxruntime", "--runs", 5)["contestants"]
    assert row["status"] == "inconclusive"
    assert row["latency_ms"]["count"] == 5


@both
def test_fp32_is_fp32_arithmetic(runoff, dense, runtime):
    assert dense.error(runoff, runtime) < 1e-5
    assert checked(runoff, dense.path, runtime, "native")[0]["precision"] == "fp32"


@pytest.mark.parametrize("spec", ["precision=default", "opt.INFERENCE_PRECISION_HINT=bf16"])
def test_openvino_reports_the_precision_in_effect(runoff, dense, spec):
    [row] = runoff.result(
        "check", dense.path, "-r", f"openvino,{spec}", "--reference", "native", "--tolerance", 1
    )["contestants"]
    error = dense.error(runoff, f"openvino,{spec}")
    assert row["precision"] in (["fp32"] if error < 1e-5 else ["fp16", "bf16"])


def test_onnxruntime_is_never_labelled_with_a_precision_that_it_does_not_use(runoff, dense):
    rows = checked(
        runoff, dense.path, "onnxruntime,precision=default", "onnxruntime,precision=bf16", status=1
    )
    assert rows[0]["precision"] == "fp32"
    assert rows[1]["status"] == "unavailable"


def test_openvino_reports_the_threads_that_it_really_has(runoff, dense):
    rows = checked(runoff, dense.path, "openvino,threads=1", "openvino,threads=4096")
    assert rows[0]["threads"] == 1
    assert 1 <= rows[1]["threads"] <= len(os.sched_getaffinity(0))
    assert rows[0]["settings"]["NUM_STREAMS"] == "1"


def test_options_reach_the_runtimes(runoff, dense):
    rows = checked(
        runoff,
        dense.path,
        "onnxruntime,opt.enable_cpu_mem_arena=0,opt.enable_mem_pattern=0",
        "onnxruntime,opt.session.set_denormal_as_zero=1,opt.graph_optimization_level=basic",
        "openvino",
        "openvino,opt.CPU_DENORMALS_OPTIMIZATION=YES",
    )
    assert [row["flush_denormals"] for row in rows] == [False, True, False, True]
    assert [row["settings"]["graph_optimization_level"] for row in rows[:2]] == ["all", "basic"]


@both
def test_an_unknown_option_fails_its_row(runoff, dense, runtime):
    [row] = checked(runoff, dense.path, f"{runtime},opt.INVENTED=1", status=1)
    assert row["status"] == "failed"
    assert "INVENTED" in row["reason"]


@both
def test_env_chooses_the_installation(runoff, dense, tmp_path, runtime):
    packages = tmp_path / "other/lib/python3/site-packages"
    packages.mkdir(parents=True)
    (packages / runtime).symlink_to(Path(importlib.util.find_spec(runtime).origin).parent)
    found, missing = checked(
        runoff, dense.path, f"{runtime},env={tmp_path}/other", f"{runtime},env={tmp_path}", status=1
    )
    assert found["location"].startswith(str(packages))
    assert found["version"] == importlib.metadata.version(runtime)
    assert missing["status"] == "unavailable"
    assert f"pip install {runtime}" in missing["reason"]


@both
def test_telemetry_that_is_off_leaves_no_device_identifier(runoff, dense, tmp_path, runtime):
    home = tmp_path / "home"
    home.mkdir()
    variables = {"HOME": home, "XDG_CACHE_HOME": None, "ORT_DISABLE_TELEMETRY": 1}
    assert runoff("run", dense.path, "-r", runtime, env=variables).returncode == 0
    assert list(home.iterdir()) == []


class Worker:
    """The C++ worker, spoken to as docs/protocol.md says."""

    def __init__(self, runoff, runtime, library):
        variables = {"RUNOFF_REQUEST_FD": 0, "RUNOFF_REPLY_FD": 1, "ORT_DISABLE_TELEMETRY": 1}
        self.process = runoff.start(
            "worker", runtime, library, env=variables, stdin=subprocess.PIPE
        )
        self.greeting = json.loads(self.process.stdout.readline())

    def ask(self, op, **fields):
        print(json.dumps({"id": 7, "op": op, **fields}), file=self.process.stdin, flush=True)
        reply = json.loads(self.process.stdout.readline())
        assert reply["id"] == 7
        return reply

    def load(self, model, threads):
        return self.ask(
            "load",
            model=str(model),
            device="cpu",
            precision="fp32",
            threads=threads,
            optimize=True,
            fixed_shapes=False,
            options={},
            inputs=[],
            outputs=["y"],
        )

    def thread_count(self):
        return len(os.listdir(f"/proc/{self.process.pid}/task"))

    def close(self):
        self.process.communicate(timeout=60)
        return self.process.returncode


def test_onnxruntime_starts_the_threads_asked_for(runoff, dense):
    library = checked(runoff, dense.path, "onnxruntime")[0]["location"]
    for threads in (1, 5):
        worker = Worker(runoff, "onnxruntime", library)
        before = worker.thread_count()
        assert worker.load(dense.path, threads)["threads"] == threads
        assert worker.thread_count() - before == threads - 1
        assert worker.close() == 0


@both
def test_a_worker_survives_bad_requests_and_ends_with_its_pipe(runoff, dense, runtime):
    worker = Worker(runoff, runtime, checked(runoff, dense.path, runtime)[0]["location"])
    assert worker.greeting["runtime"] == runtime
    assert "out of order" in worker.ask("infer")["error"]["message"]
    assert worker.load("missing.onnx", 1)["error"]["kind"] == "failed"
    assert worker.load(dense.path, 1)["device"] == "cpu"
    assert worker.ask("bind", samples=5)["error"]["kind"] == "failed"
    assert worker.close() == 0


@both
def test_a_broken_library_is_unavailable(runoff, dense, runtime):
    worker = Worker(runoff, runtime, dense.path)
    assert worker.greeting["error"]["kind"] == "unavailable"
    assert worker.close() == 0
