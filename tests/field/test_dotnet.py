"""The .NET worker itself, through the adapter that needs no package."""

import pytest
from contract import race_alone, save_graph

pytestmark = [pytest.mark.heavy, pytest.mark.usefixtures("dotnet")]
SPEC = "native,via=dotnet"


def test_every_type_and_an_empty_tensor_pass(runoff, tmp_path):
    types = ["float16", "float", "double", "bool"]
    types += [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
    shapes = dict.fromkeys(types, "2, 3") | {"double": "0, 3"}
    inputs = ", ".join(f"{name}[{shapes[name]}] x_{name}" for name in types)
    outputs = ", ".join(
        f"{name}[{shapes[name][::-1].replace(' ,', ', ')}] y_{name}" for name in types
    )
    nodes = " ".join(f"y_{name} = Transpose(x_{name})" for name in types)
    model = save_graph(tmp_path / "m.onnx", f"({inputs}) => ({outputs}) {{ {nodes} }}", {})
    done = runoff("run", model, "-r", SPEC, "-o", "dotnet.npz")
    assert done.returncode == 0, done.stderr
    assert runoff("run", model, "-r", "onnxruntime", "-o", "right.npz").returncode == 0
    assert (runoff.folder / "dotnet.npz").read_bytes() == (runoff.folder / "right.npz").read_bytes()


def test_the_jit_is_warmed_up_and_collections_are_reported(runoff, subject):
    done = runoff("bench", subject.onnx, "-r", SPEC, "--runs=3", "--json=r.json")
    assert "garbage collection" in " ".join(done.stdout.split())
    for heat in runoff.read("r.json")["rows"]["native-dotnet"]["heats"]:
        assert heat["counters"]["jit_warmup_calls"] > 0
        assert (
            heat["counters"]["garbage_collections"] >= heat["counters"]["full_garbage_collections"]
        )


def test_it_is_driven_on_several_threads_in_both_loops(runoff, subject):
    limits = ("--batch=1", "--concurrency=2", "--rate=200", "--time=4", "--threads=2")
    points = runoff.result("capacity", subject.onnx, "-r", SPEC, *limits)["capacity"]["points"]
    assert {point["status"] for point in points} == {"ok"}
    assert {point["instances"] for point in points} >= {2}
    assert not any(point["driven_by_messages"] for point in points)


def test_its_failures_carry_the_reason(runoff, subject):
    row = race_alone(runoff, subject.onnx, f"{SPEC},opt.invented=1")["row"]
    assert (row["status"], "invented" in row["reason"]) == ("failed", True)


def test_without_an_sdk_it_is_unavailable(runoff, subject, tmp_path):
    row = race_alone(runoff, subject.onnx, SPEC, env={"DOTNET_ROOT": None, "PATH": tmp_path})["row"]
    assert (row["status"], ".NET SDK" in row["reason"]) == ("unavailable", True)


def test_packages_that_cannot_be_restored_are_named(runoff, subject, tmp_path):
    empty = {"RestoreSources": tmp_path, "NUGET_PACKAGES": tmp_path, "RUNOFF_CACHE": tmp_path}
    row = race_alone(runoff, subject.onnx, "mlnet", env=empty)["row"]
    assert (row["status"], "Microsoft.ML" in row["reason"]) == ("unavailable", True)
