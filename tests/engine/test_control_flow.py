"""Branches, loops, functions and sequences against ONNX Runtime, and the limits on them."""

import numpy as np
import onnx
import onnxruntime
import pytest

HEADER = '<ir_version: 9, opset_import: ["": 20, "own": 1]>'
MODELS = {
    "a branch inside a loop reads outer values": """
        g (float[3] x) => (float[3] y, float[N, 3] steps) {
          limit = Constant<value_float = 40.0>()
          go = Constant<value = bool {1}>()
          y, steps = Loop("", go, x) <body = b (int64 i, bool c, float[3] v)
              => (bool more, float[3] w, float[3] each) {
            two = Constant<value_int = 2>()
            rest = Mod(i, two)
            odd = Cast<to = 9>(rest)
            w = If(odd) <then_branch = t () => (float[3] a) { a = Add(v, x) },
                         else_branch = e () => (float[3] s) { s = Add(v, v) }>
            total = ReduceSum<keepdims = 0>(w)
            more = Less(total, limit)
            each = Neg(w)
          }>
        }""",
    "a carried value grows": """
        g (float[3] x) => (float[N] y) {
          n = Constant<value_int = 12>()
          y = Loop(n, "", x) <body = b (int64 i, bool c, float[M] v) => (bool d, float[K] w) {
            d = Identity(c)
            w = Concat<axis = 0>(v, x)
          }>
        }""",
    "a scan runs backwards": """
        g (float[3] x) => (float y, float[3] sums) {
          zero = Constant<value_float = 0.0>()
          y, sums = Scan(zero, x) <num_scan_inputs = 1, scan_input_directions = [1],
              body = b (float s, float v) => (float t, float u) {
            t = Add(s, v)
            u = Identity(t)
          }>
        }""",
    "data decides a shape": """
        g (float[3] x) => (float[N] y) {
          one = Constant<value_float = 1.0>()
          big = Greater(x, one)
          kept = Compress(x, big)
          size = Shape(kept)
          fill = ConstantOfShape<value = float[1] {2}>(size)
          y = Mul(kept, fill)
        }""",
    "functions pass attributes on": """
        g (float[3] x) => (float[3] y) { y = own.Twice<slope = 0.25>(x) }
        <domain: "own", opset_import: ["": 20, "own": 1]>
        Twice<slope>(a) => (b) {
          c = own.Once<factor: float = @slope>(a)
          b = own.Once<factor: float = @slope>(c)
        }
        <domain: "own", opset_import: ["": 20]>
        Once<factor>(a) => (b) {
          c = Neg(a)
          b = LeakyRelu<alpha: float = @factor>(c)
        }""",
    "nodes are out of order": """
        g (float[3] x) => (float[3] y) {
          y = Add(t, u)
          t = Neg(u)
          u = Exp(x)
        }""",
    "a branch that is never taken is at fault": """
        g (float[3] x) => (float y) {
          table = Constant<value = float[2] {1, 2}>()
          five = Constant<value_int = 5>()
          most = ReduceMax<keepdims = 0>(x)
          taken = Cast<to = 9>(most)
          y = If(taken) <then_branch = t () => (float a) { a = Neg(most) },
                         else_branch = e () => (float b) { b = Gather(table, five) }>
        }""",
    "16 bits overflow": """
        g (float[3] x) => (bool[3] y) {
          large = Constant<value_float = 30000.0>()
          wide = Mul(x, large)
          half = Cast<to = 10>(wide)
          twice = Add(half, half)
          y = IsInf(twice)
        }""",
    "a sequence is edited": """
        g (float[3] x) => (float[N] y) {
          parts = SplitToSequence(x)
          first = Constant<value_int = 0>()
          fewer = SequenceErase(parts, first)
          more = SequenceInsert(fewer, x, first)
          y = ConcatFromSequence<axis = 0>(more)
        }""",
}
X = np.float32([0.5, 2, 1.5])


def run_native(runoff, folder, source, options=""):
    onnx.save(onnx.parser.parse_model(HEADER + source), folder / "m.onnx")
    np.savez(folder / "in.npz", x=X)
    return runoff("run", "m.onnx", f"-rnative{options}", "-iin.npz", "-oout.npz", cwd=folder)


@pytest.mark.parametrize("name", MODELS)
def test_it_agrees_with_onnxruntime(runoff, tmp_path, name):
    done = run_native(runoff, tmp_path, MODELS[name])
    assert done.returncode == 0, done.stderr
    got = np.load(tmp_path / "out.npz")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    for output, want in zip(session.get_outputs(), session.run(None, {"x": X}), strict=True):
        np.testing.assert_allclose(got[output.name], want, rtol=1e-6, strict=True)


def test_an_endless_loop_ends_at_the_limit(runoff, tmp_path):
    source = """
        g (float[3] x) => (float[3] y) {
          y = Loop("", "", x) <body = b (int64 i, bool c, float[3] v) => (bool d, float[3] w) {
            d = Identity(c)
            w = Neg(v)
          }>
        }"""
    done = run_native(runoff, tmp_path, source, ",opt.max_iterations=1000")
    assert done.returncode != 0
    assert "1000" in done.stderr
    assert "max_iterations" in done.stderr


def test_a_function_that_calls_itself_is_refused(runoff, tmp_path):
    source = """
        g (float[3] x) => (float[3] y) { y = own.Again(x) }
        <domain: "own", opset_import: ["own": 1]>
        Again(a) => (b) { b = own.Again(a) }"""
    done = run_native(runoff, tmp_path, source)
    assert done.returncode != 0
    assert "64" in done.stderr
