"""The GPU rows, on a device that does its work only when it is waited for."""

import shutil

import numpy as np
import pytest
from contract import (
    ONCE,
    assert_keeps_the_contract,
    assert_waits_for_its_device,
    race_alone,
    save_graph,
)

WORK_MS = 20
END_TO_END = "--boundary=end-to-end"
both = pytest.mark.parametrize("runtime", ["onnxruntime", "tensorrt"])


@pytest.fixture
def race(runoff, subject, simulated):
    def run(spec, *arguments, **variables):
        arguments = arguments or (subject.onnx, *subject.same_shapes)
        spec = f"{spec},{simulated},threads=1" + ("" if "device" in spec else ",device=cuda")
        env = {f"SIMULATED_{key.upper()}": value for key, value in variables.items()}
        return race_alone(runoff, arguments[0], spec, END_TO_END, *arguments[1:], env=env)

    return run


@both
def test_a_row_keeps_the_contract_and_waits_for_its_device(race, subject, runtime):
    for samples in (subject.same_shapes, subject.mixed_shapes):
        row = race(runtime, subject.onnx, *samples)["row"]
        assert_keeps_the_contract(row, "cuda")
        assert_waits_for_its_device(row, WORK_MS)


@both
def test_a_missing_synchronisation_fails_both_checks(race, runtime):
    row = race(runtime, forgets_sync=1)["row"]
    with pytest.raises(AssertionError):
        assert_keeps_the_contract(row, "cuda")
    with pytest.raises(AssertionError):
        assert_waits_for_its_device(row, WORK_MS)


def test_the_gpu_is_recorded(race):
    result = race("tensorrt")
    row = result["row"]
    facts = {"gpu": "Simulated GPU", "gpu_driver": "550.1", "gpu_driver_cuda": "12.4"}
    assert facts.items() <= row["settings"].items()
    assert row["heats"][0]["gpu"] == {
        "clock_mhz": 1200,
        "memory_clock_mhz": 5000,
        "temperature_c": 83,
        "memory_mb": 300,
        "throttling": ["power"],
    }
    assert row["device_memory_mb"] == 300
    assert any("throttled (power)" in warning for warning in result["warnings"])


def test_without_nvml_the_figures_are_unknown_and_not_zero(race):
    row = race("tensorrt", jetson=1)["row"]
    assert (row["status"], row["settings"]["gpu"]) == ("ok", "Simulated GPU")
    assert set(row["heats"][0]["gpu"].values()) == {None}
    assert row["device_memory_mb"] is None


@pytest.mark.parametrize(
    ("spec", "variables", "wanted"),
    [
        ("onnxruntime,precision=tf32", {}, "tf32"),
        ("onnxruntime,precision=default", {}, "tf32"),
        ("onnxruntime,precision=default", {"capability": 7}, "fp32"),
        ("onnxruntime,precision=tf32", {"capability": 7}, "it computes in fp32"),
        ("onnxruntime,precision=fp16", {}, "it computes in fp32"),
        ("tensorrt,precision=default", {}, "tf32"),
        ("tensorrt,precision=fp16", {"tensorrt": "8.5.2"}, "fp16"),
        ("tensorrt,precision=bf16", {"tensorrt": "8.5.2"}, "converted file"),
        ("tensorrt,precision=fp16", {"tensorrt": "11.1.0"}, "converted file"),
        ("tensorrt,precision=int8", {}, "converted file"),
    ],
)
def test_the_precision_is_read_back_and_does_not_win_unasked(race, spec, variables, wanted):
    result = race(spec, **variables)
    row = result["row"]
    if " " in wanted:
        assert (row["status"], wanted in row["reason"]) == ("unavailable", True)
    else:
        assert (row["status"], row["precision"]) == ("ok", wanted)
        assert (result["verdict"]["winner"] is None) == (wanted != "fp32")


def test_an_engine_is_built_once_for_each_version(runoff, race):
    runoff.variables["RUNOFF_CACHE"] = str(runoff.folder / "own")
    rows = [race("tensorrt", tensorrt=version)["row"] for version in ("8.6.1", "8.6.1", "11.1.0")]
    assert [(row["status"], row["compiled_earlier"]) for row in rows] == [
        ("ok", False),
        ("ok", True),
        ("ok", False),
    ]
    assert rows[1]["cold_start"]["load_ms"] == pytest.approx(
        rows[0]["cold_start"]["load_ms"], abs=1e-3
    )
    assert all(row["cached_start_ms"] > 0 for row in rows)


@pytest.mark.parametrize("version", ["8.5.2", "11.1.0"])
def test_tensorrt_takes_int64_and_outputs_that_depend_on_the_data(race, tmp_path, version):
    graph = "(int64[4] x) => (int64[found, 1] y) { at = NonZero(x) y = Transpose(at) }"
    arguments = [save_graph(tmp_path / "m.onnx", graph, {})]
    for index, x in enumerate(np.int64([[0, 1, 0, 0], [5, 0, 1, 1]])):
        np.save(tmp_path / f"{index}.npy", x)
        arguments += ["-i", tmp_path / f"{index}.npy"]
    assert race("tensorrt", *arguments, tensorrt=version)["row"]["status"] == "ok"


def test_a_shape_outside_the_profile_names_its_cure(race, subject):
    row = race("tensorrt,opt.max.image=3x3x10x12", subject.onnx, *subject.mixed_shapes)["row"]
    assert (row["status"], "opt.max.image" in row["reason"]) == ("failed", True)


@both
def test_a_gpu_that_is_not_there_is_unavailable(race, runtime):
    row = race(f"{runtime},device=cuda:1")["row"]
    assert (row["status"], "no GPU 1" in row["reason"]) == ("unavailable", True)


def test_a_provider_that_takes_no_node_is_not_timed_as_a_gpu(race):
    row = race("onnxruntime", fallback=1)["row"]
    assert (row["status"], row["latency_ms"]) == ("unavailable", None)


@pytest.mark.parametrize("shapes", ["same_shapes", "mixed_shapes"])
def test_workers_that_do_not_fit_together_take_turns(runoff, subject, simulated, shapes):
    rows = [f"-rtensorrt,{simulated}", f"-rtensorrt,{simulated}", "-rnative"]
    arguments = ("bench", subject.onnx, *getattr(subject, shapes), *rows, *ONCE)
    result = runoff.result(*arguments, env={"SIMULATED_ROOM": 1})
    assert [row["takes_turns"] for row in result["contestants"]] == [True, True, False]
    assert all(row["latency_ms"]["count"] == 1 for row in result["contestants"])
    assert any("in turns" in warning for warning in result["warnings"])


def test_gpu_rows_join_unasked_and_their_winner_deploys(
    runoff, subject, simulated_prefix, simulated
):
    runoff.variables["VIRTUAL_ENV"] = str(simulated_prefix)
    result = runoff.result("bench", subject.onnx, *subject.same_shapes, *ONCE)
    assert {result["rows"][name]["status"] for name in ("onnxruntime-cuda", "tensorrt")} == {"ok"}
    assert set(result["verdict"]["by_device"]) == {"cpu", "cuda"}
    race_alone(runoff, subject.onnx, f"tensorrt,{simulated}", *subject.same_shapes)
    done = runoff("run", "alone.json", *subject.same_shapes[:2], "-o", "out.npz")
    assert done.returncode == 0, done.stderr
    right = np.load(subject.same_shapes[3])["scores"]
    np.testing.assert_allclose(np.load(runoff.folder / "out.npz")["scores"], right, atol=1e-4)


def test_doctor_runs_a_model_on_the_gpu_and_sees_a_driver_that_is_too_old(
    runoff, simulated_prefix, simulated, tmp_path
):
    capi = tmp_path / "lib/python3/site-packages/onnxruntime/capi"
    capi.mkdir(parents=True)
    (capi / "libonnxruntime.so.1").symlink_to(simulated_prefix / "lib/libonnxruntime.so")
    (capi / "build_and_package_info.py").write_text("cuda_version = '13.0'\n")
    runoff.binary = shutil.copy(runoff.binary, tmp_path / "runoff")
    checkup = runoff.result("doctor", env={"VIRTUAL_ENV": tmp_path, "PATH": tmp_path})
    assert checkup["gpu"]["gpu"] == "Simulated GPU"
    assert checkup["runtimes"][1]["devices"] == ["cpu", "cuda"]
    assert any("CUDA 13.0, and the driver runs at most 12.4" in x for x in checkup["warnings"])
