import json
import shlex
import signal
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from scenes import FLOAT, INT64, node, processes_of, save_model, wait_until, worker

ROW = (FLOAT, [1, 64])


def residual_net(path, edit=lambda nodes, weights: None, blocks=4, **options):
    """Block N is mixN > actN > addN. `edit` gets the nodes by name, and the weights."""
    random = np.random.default_rng(0)
    nodes, weights = [], {}
    for n in range(blocks):
        weights[f"w{n}"] = random.normal(0, 0.1, (64, 64)).astype(np.float32)
        nodes += [
            node("MatMul", [f"x{n}", f"w{n}"], [f"m{n}"], f"mix{n}"),
            node("LeakyRelu", [f"m{n}"], [f"a{n}"], f"act{n}", alpha=0.25),
            node("Add", [f"x{n}", f"a{n}"], [f"x{n + 1}"], f"add{n}"),
        ]
    edit({each.name: each for each in nodes}, weights)
    return save_model(path, nodes, {"x0": ROW}, {f"x{blocks}": ROW}, weights, **options)


def nudge(nodes, weights):
    weights["w2"][3, 5] += 1


def locate(runoff, *arguments, contestant=None):
    """The one location, after checking what holds for every run."""
    result = runoff.result("check", *arguments, "--reproducers", "out", status=1)
    assert list(runoff.temporary.iterdir()) == []
    assert list(runoff.folder.glob("runoff-*")) == []
    [location] = [each for each in result["locations"] if contestant in (None, each["contestant"])]
    location["names"] = [each["name"] or each["outputs"][0] for each in location["nodes"]]
    return location


def against(other, runtime="onnxruntime"):
    return ("-r", "onnxruntime", "-r", f"{runtime},model={other}")


def reproduced(runoff, location):
    """The reproducer's model, after it has passed ONNX's checker and failed its own command."""
    written = location["reproducer"]
    assert written, location["no_reproducer"]
    assert written["confirmed"]
    folder = runoff.folder / written["folder"]
    onnx.checker.check_model(folder / "model.onnx", full_check=True)
    assert written["command"] in (folder / "README.txt").read_text()
    [row] = runoff.result(*shlex.split(written["command"])[1:], cwd=folder, status=1)["contestants"]
    assert row["status"] == "mismatch"
    return onnx.load(folder / "model.onnx")


def faulty_worker(folder, condition):
    """A runtime that takes LeakyRelu for Relu if `condition` holds for the request and `model`."""
    methods = f"""
        def load(self, request):
            model = Path(request["model"]).read_bytes()
            if {condition}:
                key = b"alpha" + bytes([0x15])
                model = model.replace(key + np.float32(0.25).tobytes(), key + bytes(4))
            return super().load({{**request, "model": model}})
    """
    return worker(folder, "bad", methods)


@pytest.mark.parametrize("runtime", ["onnxruntime", "openvino", "native"])
def test_names_the_node_and_the_weight_that_differ_between_two_files(runoff, tmp_path, runtime):
    other = residual_net(tmp_path / "other.onnx", nudge)
    location = locate(runoff, residual_net(tmp_path / "m.onnx"), *against(other, runtime))
    assert (location["finding"], location["names"]) == ("fault", ["mix2"])
    assert location["explains_outputs"]
    [difference] = location["differences"]
    assert difference.startswith('weight "w2" differs in 1 of 4096 values; at [3,5]')
    model = reproduced(runoff, location)
    assert [each.name for each in [*model.graph.node, *model.graph.initializer]] == ["mix2", "w2"]


def test_the_reproducer_holds_the_references_answer_and_overwrites_nothing(runoff, tmp_path):
    taken = runoff.folder / "out" / "onnxruntime"
    taken.mkdir(parents=True)
    (taken / "model.onnx").write_text("mine")
    other = residual_net(tmp_path / "other.onnx", nudge)
    spec = f"onnxruntime,model={other},name=../\x1b[31m"
    done = runoff("check", residual_net(tmp_path / "m.onnx"), "-r", spec, "--reproducers", "out")
    assert 'leaves the reference at MatMul "mix2"' in done.stdout
    assert (taken / "model.onnx").read_text() == "mine"
    folder = runoff.folder / "out" / "onnxruntime-2"
    report = (folder / "README.txt").read_text()
    assert onnxruntime.__version__ in report
    assert "\x1b" not in done.stdout + report
    given, expected = (
        numpy_helper.to_array(onnx.load_tensor(folder / "test_data_set_0" / f"{kind}_0.pb"))
        for kind in ("input", "output")
    )
    [right] = onnxruntime.InferenceSession(folder / "reference.onnx").run(None, {"x2": given})
    np.testing.assert_allclose(right, expected, atol=1e-5)


def test_names_an_attribute_of_an_unnamed_node_in_a_model_with_external_weights(runoff, tmp_path):
    def build(name, alpha):
        def edit(nodes, weights):
            nodes["act1"].attribute[0].f = alpha
            weights["w3"][0, 0] += alpha
            for each in nodes.values():
                each.name = ""

        (tmp_path / name).mkdir()
        external = {"save_as_external_data": True, "location": "probe.onnx"}
        return residual_net(tmp_path / name / "m.onnx", edit, **external)

    first, other = build("first", 0.25), build("other", 0.5)
    weights = (other.parent / "probe.onnx").read_bytes()
    location = locate(runoff, first, *against(other))
    assert location["differences"] == ['attribute alpha of LeakyRelu "a1" is 0.5, not 0.25']
    assert location["explains_outputs"] is False
    assert (other.parent / "probe.onnx").read_bytes() == weights


def test_gives_a_span_where_only_some_names_are_shared(runoff, tmp_path):
    def edit(nodes, weights):
        nudge(nodes, weights)
        for n in range(4):
            nodes[f"mix{n}"].output[0] = nodes[f"act{n}"].input[0] = f"renamed{n}"

    other = residual_net(tmp_path / "other.onnx", edit, save_as_external_data=True)
    location = locate(runoff, residual_net(tmp_path / "m.onnx"), *against(other))
    assert location["names"] == ["mix2", "act2"]
    assert [each["why"] for each in location["passed_over"]] == ["not_shared"]
    assert len(location["differences"]) == 1
    assert len(reproduced(runoff, location).graph.node) == 2


def test_finds_where_openvino_cuts_an_integer_to_32_bits(runoff, tmp_path):
    kind = (INT64, [4])
    nodes = [node("Abs", ["x"], ["a"]), node("Mul", ["a", "a"], ["b"]), node("Neg", ["b"], ["y"])]
    model = save_model(tmp_path / "m.onnx", nodes, {"x": kind}, {"y": kind})
    (tmp_path / "inputs").mkdir()
    for name, value in {"a": 5, "b": 100_000, "c": 7}.items():
        np.save(tmp_path / "inputs" / f"{name}.npy", np.full(4, value))
    location = locate(runoff, model, "-i", tmp_path / "inputs", "-r", "openvino")
    assert (location["names"], location["error"]) == (["b"], "inf")
    assert "not 10000000000" in location["text"]
    assert [each.op_type for each in reproduced(runoff, location).graph.node] == ["Mul"]


def test_reports_the_fused_span_when_exposing_hides_the_fault(runoff, tmp_path):
    spec = faulty_worker(tmp_path, "b'mix0' in model and 'm0' not in request['outputs']")
    location = locate(runoff, residual_net(tmp_path / "m.onnx", blocks=1), "-r", spec)
    assert location["names"] == ["mix0", "act0"]
    assert 'Exposing "m0" hides the fault' in location["text"]
    assert len(reproduced(runoff, location).graph.node) == 2


def test_a_probe_that_crashes_costs_only_its_tensor(runoff, tmp_path):
    spec = faulty_worker(tmp_path, "'m0' not in request['outputs'] or os.abort()")
    location = locate(runoff, residual_net(tmp_path / "m.onnx", blocks=1), "-r", spec)
    assert location["names"] == ["act0"]
    assert "SIGABRT" in location["passed_over"][0]["message"]


def elementwise(path, steps, weights):
    """A chain in which each step is an operator and the names of its further inputs."""
    nodes = [node(op, [f"t{n}", *more], [f"t{n + 1}"]) for n, (op, *more) in enumerate(steps)]
    values = {name: np.float32(value) for name, value in weights.items()}
    return save_model(path, nodes, {"t0": ROW}, {f"t{len(steps)}": ROW}, values)


def test_blames_a_small_fault_and_not_the_node_that_amplifies_it(runoff, tmp_path):
    steps = [("Tanh",), ("Add", "offset"), ("Abs",), ("Sub", "hundred"), ("Neg",)]
    first = elementwise(tmp_path / "m.onnx", steps, {"offset": 100, "hundred": 100})
    other = elementwise(tmp_path / "other.onnx", steps, {"offset": 100.02, "hundred": 100})
    location = locate(runoff, first, *against(other))
    assert (location["finding"], location["names"]) == ("fault", ["t2"])
    assert location["amplified_at"]["tensor"] == "t4"
    assert len(reproduced(runoff, location).graph.node) == 1


def plain_net(path, edit=lambda weights: None):
    """Layer N is mixN > actN, with no way round it."""
    random = np.random.default_rng(0)
    weights = {f"w{n}": random.normal(0, 0.18, (64, 64)).astype(np.float32) for n in range(6)}
    nodes = []
    for n in range(6):
        nodes.append(node("MatMul", [f"x{n}", f"w{n}"], [f"m{n}"], f"mix{n}"))
        nodes.append(node("Relu", [f"m{n}"], [f"x{n + 1}"], f"act{n}"))
    edit(weights)
    return save_model(path, nodes, {"x0": ROW}, {"x6": ROW}, weights)


def rounded(weights):
    for values in weights.values():
        values[:] = np.round(values * 1024) / 1024


def rescaled(weights):
    weights["w2"] /= 2
    weights["w3"] *= 2


@pytest.mark.parametrize("innocent", [rounded, rescaled])
def test_looks_past_a_difference_that_the_outputs_do_not_owe_their_error_to(
    runoff, tmp_path, innocent
):
    def edit(weights):
        innocent(weights)
        weights["w4"][:, :32] *= 2

    other = plain_net(tmp_path / "other.onnx", edit)
    location = locate(runoff, plain_net(tmp_path / "m.onnx"), *against(other))
    assert (location["finding"], location["names"]) == ("fault", ["mix4"])
    assert "not_the_cause" in [each["why"] for each in location["passed_over"]]
    assert [each.name for each in reproduced(runoff, location).graph.node] == ["mix4"]


def test_names_no_node_where_the_files_mean_other_things_by_a_name(runoff, tmp_path):
    def edit(weights):
        weights["w1"] /= 4
        weights["w2"] *= 4.1

    other = plain_net(tmp_path / "other.onnx", edit)
    location = locate(runoff, plain_net(tmp_path / "m.onnx"), *against(other))
    assert (location["finding"], location["names"]) == ("not_located", [])
    assert 'first differ in "m1"' in location["reason"]


def test_a_fault_in_preparing_a_weight_gets_a_reproducer_that_runs(runoff, tmp_path):
    def build(name, scale):
        nodes = [node("DequantizeLinear", ["q", "scale"], ["w"]), node("Mul", ["x", "w"], ["y"])]
        weights = {"q": np.arange(64, dtype=np.int8), "scale": np.float32(scale)}
        return save_model(tmp_path / name, nodes, {"x": ROW}, {"y": ROW}, weights)

    location = locate(runoff, build("m.onnx", 0.1), *against(build("other.onnx", 0.3)))
    assert [each.op_type for each in reproduced(runoff, location).graph.node] == [
        "DequantizeLinear"
    ]


def test_says_why_the_check_of_a_reproducer_failed(runoff, tmp_path):
    spec = faulty_worker(tmp_path, "'/reproducer/' not in request['model'] or os.abort()")
    done = runoff("check", residual_net(tmp_path / "m.onnx", blocks=1), "-r", spec, "--locate")
    _, failure = " ".join(done.stdout.split()).split("but its check failed:")
    assert "SIGABRT" in failure


def test_says_that_two_files_share_no_inner_tensors(runoff, tmp_path):
    def build(name, op):
        nodes = [node(op, ["x"], [name]), node("Neg", [name], ["y"])]
        return save_model(tmp_path / f"{name}.onnx", nodes, {"x": ROW}, {"y": ROW})

    location = locate(runoff, build("first", "Tanh"), *against(build("other", "Abs")))
    assert "The files share no inner tensors" in location["text"]


def test_finds_where_a_nan_starts(runoff, tmp_path):
    steps = [("Abs",), ("Pow", "power"), ("Add", "one"), ("Neg",), ("Pow", "last"), ("Tanh",)]
    first = elementwise(tmp_path / "m.onnx", steps, {"power": 2, "one": 1, "last": 2})
    other = elementwise(tmp_path / "other.onnx", steps, {"power": 2, "one": 1, "last": 2.5})
    location = locate(runoff, first, *against(other))
    assert location["names"] == ["t5"]
    assert "it is NaN" in location["text"]


def test_blames_no_node_of_a_half_precision_file_for_its_rounding(runoff, tmp_path):
    first = residual_net(tmp_path / "m.onnx")
    model = onnx.load(first)
    for weight in model.graph.initializer:
        half = numpy_helper.to_array(weight).astype(np.float16)
        weight.CopyFrom(numpy_helper.from_array(half, weight.name))
    nodes = model.graph.node
    nodes[0].input[0] = nodes[2].input[0] = "half_in"
    nodes[-1].output[0] = "half_out"
    nodes.insert(0, node("Cast", ["x0"], ["half_in"], to=TensorProto.FLOAT16))
    nodes.append(node("Cast", ["half_out"], ["x4"], to=FLOAT))
    onnx.save(model, tmp_path / "half.onnx")
    spec = f"onnxruntime,model={tmp_path / 'half.onnx'}"
    location = locate(runoff, first, "-r", spec, "--tolerance", 1e-4)
    assert location["finding"] == "drift"
    reproduced(runoff, location)


def test_a_branch_that_reads_outer_tensors_is_one_node(runoff, tmp_path):
    def build(name, op):
        def branch(op_type):
            result = helper.make_tensor_value_info("inner", *ROW)
            return helper.make_graph([node(op_type, ["a", "w"], ["inner"])], "b", [], [result])

        nodes = [
            node("Tanh", ["x"], ["a"]),
            node("Size", ["x"], ["size"]),
            node("Cast", ["size"], ["flag"], to=TensorProto.BOOL),
            node(
                "If", ["flag"], ["b"], "choice", then_branch=branch(op), else_branch=branch("Sub")
            ),
            node("Neg", ["b"], ["y"]),
        ]
        return save_model(tmp_path / name, nodes, {"x": ROW}, {"y": ROW}, {"w": np.float32(2)})

    location = locate(runoff, build("m.onnx", "Add"), *against(build("other.onnx", "Mul")))
    assert location["names"] == ["choice"]
    assert 'Mul "inner" stands in place of Add "inner"' in location["differences"][0]
    assert [each.name for each in reproduced(runoff, location).graph.input] == ["a"]


def test_a_runtime_stands_in_for_expected_outputs_only_if_it_agrees_with_them(runoff, tmp_path):
    first = residual_net(tmp_path / "m.onnx")
    given = np.ones((1, 64), np.float32)
    [right] = onnxruntime.InferenceSession(first).run(None, {"x0": given})
    np.savez(tmp_path / "right.npz", x0=given, x4=right)
    np.savez(tmp_path / "wrong.npz", x0=given, x4=right + 1)
    check = (first, "-r", f"onnxruntime,model={residual_net(tmp_path / 'other.onnx', nudge)}")
    check += ("-i", tmp_path / "right.npz", "--expected")
    location = locate(runoff, *check, tmp_path / "right.npz")
    assert (location["names"], location["reference"]) == (["mix2"], "onnxruntime (unoptimised)")
    location = locate(runoff, *check, tmp_path / "wrong.npz")
    assert location["finding"] == "not_located"
    assert "agrees with the expected outputs" in location["reason"]


def test_writes_nothing_if_all_agree_and_refuses_a_file_as_the_folder(runoff, tmp_path):
    check = ("check", residual_net(tmp_path / "m.onnx"), "-r", "native", "--reproducers")
    assert runoff.result(*check, "out")["locations"] == []
    assert not (runoff.folder / "out").exists()
    done = runoff(*check, tmp_path / "m.onnx")
    assert done.returncode == 2
    assert "--reproducers" in done.stderr


@pytest.mark.parametrize(("stage", "finding"), [("probe", "not_located"), ("reproducer", "fault")])
def test_an_interrupt_keeps_what_was_found_and_leaves_nothing(runoff, tmp_path, stage, finding):
    mark = tmp_path / "reached"
    stall = f"Path('{mark}').touch() or time.sleep(600)"
    spec = faulty_worker(tmp_path, f"'/{stage}' not in request['model'] or {stall}")
    model = residual_net(tmp_path / "m.onnx", blocks=1)
    with runoff.start(
        "check", model, "-r", spec, "--reproducers", "out", "--json", "r.json"
    ) as run:
        wait_until(mark.exists)
        run.send_signal(signal.SIGINT)
        run.communicate()
    assert run.returncode == -signal.SIGINT
    result = json.loads((runoff.folder / "r.json").read_text())
    assert result["partial"]
    assert result["locations"][0]["finding"] == finding
    assert {Path(each).name for each in runoff.folder.rglob("*")} == {"temporary", "r.json"}
    wait_until(lambda: not processes_of(runoff))


def test_the_flag_alone_writes_to_the_default_folder(runoff, tmp_path):
    other = residual_net(tmp_path / "other.onnx", nudge)
    done = runoff("check", "--locate", residual_net(tmp_path / "m.onnx"), *against(other))
    assert done.returncode == 1
    assert 'MatMul "mix2"' in done.stdout
    assert (runoff.folder / "runoff-reproducers" / "onnxruntime" / "model.onnx").is_file()
