"""`--from` on tables and arrays: what the new model keeps of the old one."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper, parser
from tables import assert_deployable, predict, save, shop

BARELY = ("--from=base.onnx", "--lr=1e-9", "--epochs=1", "-o", "m.onnx")
X = np.random.default_rng(0).normal(size=(60, 3)).astype(np.float32)


def save_base(runoff, batch, nodes):
    model = parser.parse_model(
        f"""<ir_version: 8, opset_import: ["": 17]>
        base (float[{batch}, 3] x) => (float[{batch}, 1] y) <int64[2] row = {{1, -1}}> {{
            h = MatMul(x, first) {nodes} }}"""
    )
    for name, values in {"first": X[:3], "last": X[:3, :1]}.items():
        model.graph.initializer.append(numpy_helper.from_array(values, name))
    onnx.save(model, runoff.folder / "base.onnx")


def assert_unchanged(runoff):
    before = predict(runoff.folder / "base.onnx", X)
    assert predict(runoff.folder / "m.onnx", X) == pytest.approx(before, rel=1e-4)


@pytest.mark.parametrize("flattening", ["Reshape(h, row)", "Flatten<axis = 0>(h)"])
@pytest.mark.parametrize("head", ["new", "keep"])
def test_a_graph_that_flattens_its_batch_of_one_learns(runoff, flattening, head):
    save_base(runoff, 1, f"flat = {flattening} y = MatMul(flat, last)")
    np.savez(runoff.folder / "d.npz", x=X, y=X.sum(1))
    tune = ("--from=base.onnx", f"--head={head}", "--lr=0.03", "--epochs=200", "-o", "m.onnx")
    assert runoff.result("train", "d.npz", *tune)["metrics"]["r2"] > 0.95
    assert_deployable(runoff, "m.onnx")


def test_a_regression_keeps_its_last_sigmoid(runoff):
    save_base(runoff, "n", "score = MatMul(h, last) y = Sigmoid(score)")
    np.savez(runoff.folder / "d.npz", x=X, y=np.linspace(0, 1, len(X)))
    runoff.result("train", "d.npz", *BARELY)
    assert_unchanged(runoff)


@pytest.mark.parametrize("options", [[], ["--head=keep"]])
def test_a_regression_on_arrays_goes_on_in_its_own_units(runoff, options):
    np.savez(runoff.folder / "d.npz", x=X, y=500 + 30 * X[:, 0])
    runoff.result("train", "d.npz", "-o", "base.onnx")
    runoff.result("train", "d.npz", *BARELY, *options)
    assert_unchanged(runoff)


@pytest.mark.parametrize(("task", "rows"), [("regression", 60), ("classification", 8)])
def test_a_table_keeps_its_task_whatever_the_new_rows_suggest(runoff, task, rows):
    table = [["x", "stars"], *([x, x % 5] for x in range(60))]
    first = ("--target=stars", f"--task={task}", "--epochs=1", "-o", "base.onnx")
    runoff.result("train", save(runoff, "t.csv", table), *first)
    record = runoff.result("train", save(runoff, "more.csv", table[: rows + 1]), *BARELY)
    assert (record["task"], "its own head" in record["choices"]["network"]) == (task, True)


def test_an_input_of_the_old_model_stays_an_input(runoff):
    save(runoff, "t.csv", shop())
    runoff.result("train", "t.csv", "--target=price", "--epochs=1", "-o", "base.onnx")
    for option in ("--target", "--ignore", "--categorical"):
        done = runoff("train", "t.csv", f"{option}=pressure", *BARELY)
        assert (done.returncode, "as an input" in done.stderr) == (2, True), done.stderr
    runoff.result("train", "t.csv", "--categorical=line", *BARELY)
