"""`runoff profile` and placement, on the real runtimes."""

import json
import re
import signal

import numpy as np
import onnx
import onnx.parser
import pytest
from onnx import numpy_helper
from scenes import DIGIT_IMAGES, DIGITS, processes_of, wait_until, worker

RUNTIMES = ["native", "onnxruntime", "openvino"]
FEW = ("--runs", 6, "--warmup", 2, "--threads", 1)
BLOCK = """(float[1, 16, 24, 24] x) => (float[1, 10] y) {
    first = Conv<pads = [1, 1, 1, 1]>(x, narrow)
    gate = Relu(first)
    second = Conv<pads = [1, 1, 1, 1]>(gate, wide)
    sum = Add(second, gate)
    out = Relu(sum)
    flat = Flatten(out)
    turned = Transpose(dense)
    y = MatMul(flat, turned)
}"""
LOOP = """(float[64, 256] x) => (float[64, 256] y) {
    times = Constant<value = int64 {8}>()
    yes = Constant<value = bool {1}>()
    y = Loop(times, yes, x) <body = body (int64 i, bool go, float[64, 256] v)
                                         => (bool again, float[64, 256] next) {
        again = Identity(go)
        next = Tanh(v)
    }>
}"""


def save(path, graph, name_of=lambda output: "", **shapes):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> model {graph}')
    random = np.random.default_rng(0)
    for name, shape in shapes.items():
        values = random.standard_normal(shape, np.float32)
        model.graph.initializer.append(numpy_helper.from_array(values, name))
    for node in model.graph.node:
        node.name = name_of(node.output[0])
    onnx.save(model, path)
    return path


def block(folder, name_of=lambda output: ""):
    shapes = {"narrow": (32, 16, 3, 3), "wide": (32, 32, 3, 3), "dense": (10, 32 * 24 * 24)}
    return save(folder / "block.onnx", BLOCK, name_of, **shapes)


def contestants(*specs):
    return [word for spec in specs for word in ("-r", spec)]


def total(items):
    return sum(item["time_ms"] or 0 for item in items)


def assert_adds_up(row):
    steps_ms = row["profiled_ms"] - row["unattributed_ms"]
    assert total(row["operators"]) == pytest.approx(steps_ms)
    assert total(row["steps"]) == pytest.approx(steps_ms)


def tracks_of(file):
    """By contestant: the track's title, the call, and the steps in their order."""
    events = json.loads(file.read_text())["traceEvents"]
    tracks = {}
    for process in (event for event in events if event["name"] == "process_name"):
        _, thread, call, *steps = (event for event in events if event["pid"] == process["pid"])
        steps.sort(key=lambda step: step["ts"])
        tracks[process["args"]["name"]] = thread["args"]["name"], call, steps
    return tracks


def assert_lie_apart(call, steps):
    end = 0
    for step in steps:
        assert step["ts"] >= end - 1e-6
        end = step["ts"] + step["dur"]
    assert 0 < end <= call["dur"] + 1e-6


@pytest.mark.parametrize("pattern", ["", '/a "b\\\x1b[31m/{}'], ids=["unnamed", "awkward names"])
def test_every_runtimes_steps_are_traced_to_the_same_nodes(runoff, tmp_path, pattern):
    model = block(tmp_path, pattern.format)
    trace = tmp_path / "trace.json"
    rows = runoff.result("profile", model, *FEW, *contestants(*RUNTIMES), "--trace", trace)["rows"]

    def name(output):
        return pattern.format(output) or output

    for runtime, (title, call, steps) in tracks_of(trace).items():
        assert ("end to end" in title) == (runtime != "onnxruntime")
        assert_lie_apart(call, steps)
        row = rows.pop(runtime)
        nodes = {node["name"]: node for node in row["nodes"]}
        for output in ("first", "second", "y"):
            assert nodes[name(output)]["time_ms"] > 0, runtime
        assert nodes[name("gate")]["fused_into"] == name("first"), runtime
        assert nodes[name("gate")]["time_ms"] is None
        # A sum may be a step of its own.
        leader = nodes[name("sum")]["fused_into"] or name("sum")
        assert nodes[name("out")]["fused_into"] == leader in (name("second"), name("sum"))
        assert nodes[name("turned")]["fate"] == "folded"
        assert {step["kind"] for step in row["steps"]} <= {"node", "inserted"}
        assert (row["profiled_calls"], row["unprofiled_calls"]) == (6, 6)
        assert_adds_up(row)
    assert not rows
    assert not list(runoff.temporary.iterdir())


def test_what_runs_inside_a_loop_is_counted_once(runoff, tmp_path):
    model = save(tmp_path / "loop.onnx", LOOP)
    rows = runoff.result("profile", model, *FEW)["rows"]
    for runtime in ("native", "onnxruntime", "openvino"):
        assert [step["op_type"] for step in rows[runtime]["steps"]] == ["Loop"]


@pytest.mark.parametrize("pattern", ["", "node {}"], ids=["unnamed", "named"])
def test_a_quantised_kernel_is_traced_to_the_node_that_it_replaces(runoff, tmp_path, pattern):
    graph = """(float[1, 16, 24, 24] x) => (float[1, 16, 1, 1] y)
            <float scale = {0.1}, uint8 zero = {128}, int8 none = {0},
             int8[16, 16, 1, 1] w = {ONES}> {
        xq = QuantizeLinear(x, scale, zero)
        xd = DequantizeLinear(xq, scale, zero)
        wd = DequantizeLinear(w, scale, none)
        first = Conv(xd, wd)
        aq = QuantizeLinear(first, scale, zero)
        ad = DequantizeLinear(aq, scale, zero)
        vd = DequantizeLinear(w, scale, none)
        second = Conv(ad, vd)
        bq = QuantizeLinear(second, scale, zero)
        bd = DequantizeLinear(bq, scale, zero)
        pool = GlobalAveragePool(bd)
        pq = QuantizeLinear(pool, scale, zero)
        y = DequantizeLinear(pq, scale, zero)
    }""".replace("ONES", ", ".join(["1"] * 256))
    model = save(tmp_path / "qdq.onnx", graph, pattern.format)
    row = runoff.result("profile", model, *FEW, "-r", "onnxruntime")["rows"]["onnxruntime"]
    kernels = [step for step in row["steps"] if step["type"] == "QLinearConv"]
    assert [step["op_type"] for step in kernels] == ["Conv", "Conv"]
    # Without names, nothing tells which is which.
    leaders = ["node first", "node second"] if pattern else []
    assert [name for step in kernels for name in step["nodes"][:1]] == leaders
    fused = [node["op_type"] for node in row["nodes"] if node["fate"] == "fused"]
    assert "Conv" not in fused


def test_openvinos_mvn_is_traced_to_its_normalisation(runoff, tmp_path):
    graph = """(float[1, 64, 128] x) => (float[1, 64, 128] y) <int64[1] size = {128}> {
        a = MatMul(x, w)
        scaled = LayerNormalization(a, gain, bias)
        b = MatMul(scaled, w)
        ones = ConstantOfShape<value = float[1] {1}>(size)
        plain = LayerNormalization(b, ones)
        y = MatMul(plain, w)
    }"""
    model = save(tmp_path / "norm.onnx", graph, w=(128, 128), gain=128, bias=128)
    row = runoff.result("profile", model, *FEW, "-r", "openvino")["rows"]["openvino"]
    traced = [(step["op_type"], step["nodes"]) for step in row["steps"] if step["type"] == "MVN"]
    assert traced == [("LayerNormalization", ["scaled"]), ("LayerNormalization", ["plain"])]


def test_a_profile_in_which_nobody_ran_leaves_an_earlier_trace(runoff, tmp_path):
    trace = tmp_path / "trace.json"
    trace.write_text("earlier")
    done = runoff(
        "profile",
        save(tmp_path / "loop.onnx", LOOP),
        "-rnative,opt.max_iterations=1",
        "--trace",
        trace,
    )
    assert done.returncode == 1
    assert trace.read_text() == "earlier"
    assert "was not written" in done.stderr


def test_the_tables_fit_and_show_no_fused_node_as_zero(runoff, tmp_path):
    model = block(tmp_path, ("/a/very/long" * 8 + "\x1b[31m/{}").format)
    more = [f"native,name=another-native-{number}" for number in range(2)]
    specs = contestants(*RUNTIMES, *more)
    done = runoff("profile", model, *FEW, *specs, "--top", "all")
    assert done.returncode == 0, done.stderr
    assert max(map(len, done.stdout.splitlines())) <= 100
    assert "\x1b" not in done.stdout
    assert re.search(r"\n  Relu +2 +fused +fused +fused", done.stdout)
    assert re.search(r"/gate +Relu +fused +fused", done.stdout)
    for words in ("(Reorder)", "unattributed", "unprofiled call", "another-native-1"):
        assert words in done.stdout


def test_another_file_is_traced_to_its_own_nodes(runoff, tmp_path):
    other = block(tmp_path, "other {}".format).rename(tmp_path / "other.onnx")
    result = runoff.result("profile", block(tmp_path), *FEW, "-r", f"native,model={other}")
    assert result["contestants"][0]["nodes"][0]["name"] == "other first"


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_torch_is_profiled_by_onnxs_operator_types(runoff, tmp_path):
    import torch
    from torch.jit._script import script

    layers = [torch.nn.Linear(8, 8), torch.nn.ReLU(inplace=True), torch.nn.Softplus()]
    script(torch.nn.Sequential(*layers).eval()).save(tmp_path / "net.pt")
    trace = tmp_path / "trace.json"
    arguments = ("--shape", "2x8", "-r", "torch", "--trace", trace)
    row = runoff.result("profile", tmp_path / "net.pt", *FEW, *arguments)["rows"]["torch"]
    assert [step["op_type"] for step in row["steps"]] == ["Gemm", "Relu", "aten::softplus"]
    assert (row["nodes"], row["profiled_calls"]) == ([], 6)
    assert row["placement"]["devices"]["cpu"]["nodes"] == 3
    assert_adds_up(row)
    title, call, steps = tracks_of(trace)["torch"]
    assert "as measured" in title
    assert_lie_apart(call, steps)


def offering(op, reply):
    """Methods of a worker that claims the device it is asked for, and has one more operation."""
    return f"""
        OPERATIONS.append({op!r})
        def load(self, r): return super().load(r) | {{"device": r["device"]}}
        def {op}(self, r): return {reply!r}
        """


def test_a_worker_that_cannot_profile_or_lies_costs_only_its_row(runoff, tmp_path):
    step = {"name": "all", "type": "Conv"}
    replies = {
        "honest": {"steps": [step], "samples": [{"call_ns": 900, "times_ns": [500]}]},
        "short": {"steps": [step], "samples": [{"call_ns": 900, "times_ns": []}]},
        "slow": {"steps": [step], "samples": [{"call_ns": 1e15, "times_ns": [5]}]},
    }
    specs = [worker(tmp_path, name, offering("profile", reply)) for name, reply in replies.items()]
    specs = contestants(worker(tmp_path, "plain", "pass"), *specs, "native")
    rows = runoff.result("profile", DIGITS, "-i", DIGIT_IMAGES, *FEW, *specs, status=1)["rows"]
    statuses = [row["status"] for row in rows.values()]
    assert statuses == ["no profiler", "ok", "failed", "failed", "ok"]
    assert rows["plain"]["unprofiled_ms"] > 0
    assert rows["plain"]["operators"] is None
    assert rows["honest"]["unattributed_ms"] == pytest.approx(400e-6)
    assert "one time for each step" in rows["short"]["reason"]
    assert "do not add up" in rows["slow"]["reason"]


def test_an_interrupted_profile_keeps_the_rows_before(runoff, tmp_path):
    mark = tmp_path / "reached"
    stuck = worker(tmp_path, "stuck", f"def bind(s, r): open({str(mark)!r}, 'w'); time.sleep(999)")
    specs = contestants("native", stuck)
    with runoff.start("profile", DIGITS, *FEW, *specs, "--json", "-") as process:
        wait_until(mark.exists)
        process.send_signal(signal.SIGINT)
        result = json.loads(process.communicate()[0])
    assert result["partial"]
    assert [row["status"] for row in result["contestants"]] == ["ok", "interrupted"]
    wait_until(lambda: not processes_of(runoff))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("--top", "0"), "--top takes"),
        (("--trace", "-"), "takes a file"),
        (("--trace", "nowhere/trace.json"), "nowhere"),
        (("--trace", "same.json", "--json", "./same.json"), "two files"),
        (("--trace", "block.onnx"), "would overwrite"),
    ],
)
def test_a_bad_option_is_refused_before_the_work(runoff, arguments, words):
    done = runoff("profile", block(runoff.folder), *arguments)
    assert done.returncode == 2
    assert words in done.stderr


def test_every_row_of_a_race_has_its_placement(runoff, tmp_path):
    rows = runoff.result("bench", block(tmp_path), "--runs", 2, "--warmup", 0)["rows"]
    for runtime in RUNTIMES:
        placement = rows[runtime]["placement"]
        assert not placement["cpu_fallback"]
        assert list(placement["devices"]) == ["cpu"]
        on_cpu = placement["devices"]["cpu"]
        assert on_cpu["operators"]["Conv"] == 2
        assert on_cpu["nodes"] == sum(on_cpu["operators"].values())


def test_a_cpu_fallback_is_flagged_in_its_row(runoff, tmp_path):
    devices = {
        "partly": {"cuda": {"Conv": 5}, "CPU": {"Resize": 1, "TopK": 2}},
        "wholly": {"cpu": {"Conv": 8}},
        "garbled": {"cuda": 5},
    }
    methods = {name: offering("placement", {"devices": own}) for name, own in devices.items()}
    specs = [worker(tmp_path, name, code) + ",device=cuda" for name, code in methods.items()]
    file = tmp_path / "result.json"
    done = runoff("bench", DIGITS, "--runs", 2, *contestants(*specs), "--json", file)
    assert done.returncode == 1
    flag = r"\n  partly .*\n +CPU fallback\s+3 of 8 nodes ran on the CPU, not on cuda: 2 TopK and"
    assert re.search(flag, done.stdout)
    result = json.loads(file.read_text())
    partly, wholly, garbled = result["contestants"]
    assert (partly["status"], partly["placement"]["cpu_fallback"]) == ("ok", True)
    assert (wholly["status"], wholly["latency_ms"]) == ("unavailable", None)
    assert (garbled["status"], garbled["placement"]) == ("ok", None)
    assert any("Where garbled runs its nodes is not known" in line for line in result["warnings"])


def test_placement_is_asked_of_one_worker_that_is_never_timed(runoff, tmp_path):
    log = tmp_path / "log"
    methods = f"""
        OPERATIONS.append("placement")
        def note(self, op): print(op, os.getpid(), file=open({str(log)!r}, "a"), flush=True)
        def time(self, r): self.note("time"); return super().time(r)
        def placement(self, r): self.note("placement"); return {{"devices": {{}}}}
        """
    runoff.result("bench", DIGITS, "--runs", 2, "-r", worker(tmp_path, "watched", methods))
    lines = [line.split() for line in log.read_text().splitlines()]
    (asked,) = [process for op, process in lines if op == "placement"]
    timed = {process for op, process in lines if op == "time"}
    assert timed and asked not in timed
