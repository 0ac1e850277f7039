"""Training from Python, and raw rows in a Session."""

import shutil
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def columns():
    random = np.random.default_rng(0)
    size, line = random.uniform(1, 9, 300), random.choice(["north", "south"], 300)
    return {"size": size, "line": line, "price": 10 * size + 40 * (line == "south")}


def test_a_session_takes_a_raw_row_by_its_column_names(module, columns, tmp_path):
    trained = module.train(columns, tmp_path / "m.onnx", target="price", hidden=[16], epochs=100)
    assert trained.metrics["r2"] > 0.99
    for runtime in ("native", "onnxruntime"):
        session = trained.session(runtime)
        prediction = session.predict({"Line": "south", "size": 5, "remark": None})
        assert prediction["prediction"] == pytest.approx(90, abs=3)
    with pytest.raises(module.InputError, match='"size"'):
        session.predict({"line": "south"})


def test_the_example_of_the_docs_runs(module, example, tmp_path, monkeypatch, capsys):
    shutil.copy(Path(__file__).parent.parent / "training/stored/shop.csv", tmp_path)
    monkeypatch.chdir(tmp_path)
    exec(example("python", "training"), {})
    assert float(capsys.readouterr().out) == pytest.approx(550, abs=10)


def test_a_network_of_tokens_is_defined_layer_by_layer(module, tmp_path):
    tokens = np.random.default_rng(0).integers(0, 4, (600, 6))
    block = module.Network().layer_norm().attention(2)
    network = module.Network().embedding(4, 16).positions().residual(block).global_pool().dense(16)
    pair = (tokens, (tokens[:, 0] > 1).astype(np.int64))
    trained = module.train(pair, tmp_path / "m.onnx", network=network.relu(), epochs=40)
    assert trained.metrics["accuracy"] > 0.95
    (scores,) = trained.session("onnxruntime").run(tokens).values()
    assert np.mean(scores.argmax(1) == pair[1]) > 0.95


def test_a_listener_that_raises_stops_training_and_leaves_a_checkpoint(module, columns, tmp_path):
    def listen(line, _):
        if line.startswith("epoch 3 "):
            raise TimeoutError

    options = {"target": "price", "epochs": 5}
    with pytest.raises(TimeoutError):
        module.train(columns, tmp_path / "m.onnx", progress=listen, **options)
    module.train(columns, tmp_path / "m.onnx", resume=True, **options)
    module.train(columns, tmp_path / "whole.onnx", **options)
    assert (tmp_path / "m.onnx").read_bytes() == (tmp_path / "whole.onnx").read_bytes()
    with pytest.raises(module.InputError, match="the nearest is epochs"):
        module.train(columns, tmp_path / "m.onnx", epoch=5)
