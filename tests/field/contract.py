"""What every contestant must do, on a small CNN whose right outputs come from NumPy."""

import numpy as np
import onnx
import onnx.parser
from numpy.lib.stride_tricks import sliding_window_view
from onnx import numpy_helper

GRAPH = """(float[batch, 3, 10, 12] image, float[batch, 5] offset)
           => (float[batch, 6, 8, 10] features, float[batch, 5] scores) {
    convolved = Conv(image, kernel)
    features = Relu(convolved)
    pooled = ReduceMean <axes = [2, 3], keepdims = 0> (features)
    product = MatMul(pooled, matrix)
    scores = Add(product, offset)
}"""
TORCH_SOURCE = """
import numpy, pathlib, torch

class Net(torch.nn.Module):
    def __init__(self, weights):
        super().__init__()
        self.kernel = torch.nn.Parameter(torch.from_numpy(weights["kernel"]))
        self.matrix = torch.nn.Parameter(torch.from_numpy(weights["matrix"]))

    def forward(self, image, offset):
        features = torch.conv2d(image, self.kernel).relu()
        return {"features": features, "scores": features.mean((2, 3)) @ self.matrix + offset}

def build():
    weights = numpy.load(pathlib.Path(__file__).with_name("weights.npz"))
    return Net(weights), (torch.zeros(2, 3, 10, 12), torch.zeros(2, 5))
"""
ONCE = ("--runs", 1, "--warmup", 2)


def save_graph(path, graph, weights):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> model {graph}')
    model.graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in weights.items())
    onnx.save(model, path)
    return path


class Subject:
    def __init__(self, folder):
        self.folder = folder
        self._random = np.random.default_rng(0)
        self.weights = {"kernel": self._normal(6, 3, 3, 3), "matrix": self._normal(6, 5)}
        np.savez(folder / "weights.npz", **self.weights)
        self.onnx = save_graph(folder / "net.onnx", GRAPH, self.weights)
        (folder / "contract_net.py").write_text(TORCH_SOURCE)
        self.torch = f"{folder}/contract_net.py:build"
        self.same_shapes = self._samples("same", [2, 2, 2])
        self.mixed_shapes = self._samples("mixed", [2, 4, 3])

    def _normal(self, *shape):
        return self._random.standard_normal(shape, np.float32)

    def _samples(self, name, batches):
        arguments = []
        for index, batch in enumerate(batches):
            image, offset = self._normal(batch, 3, 10, 12), self._normal(batch, 5)
            windows = sliding_window_view(image, (3, 3), axis=(2, 3))
            features = np.einsum("nchwij,ocij->nohw", windows, self.weights["kernel"]).clip(0)
            scores = features.mean((2, 3)) @ self.weights["matrix"] + offset
            given, right = (self.folder / f"{name}-{index}-{side}.npz" for side in ("in", "out"))
            np.savez(given, image=image, offset=offset)
            np.savez(right, features=features, scores=scores)
            arguments += ["-i", given, "--expected", right]
        return arguments


def race_alone(runoff, model, spec, *arguments, **options):
    """The result, with `row`, whatever became of it."""
    output = runoff.folder / "alone.json"
    done = runoff("bench", model, "-r", spec, *ONCE, *arguments, "--json", output, **options)
    assert done.returncode in (0, 1), done.stderr
    result = runoff.read(output)
    [result["row"]] = result["contestants"]
    return result


def assert_keeps_the_contract(row, device):
    """Of a race from end to end, at one thread, against expected outputs."""
    assert (row["status"], row["reason"]) == ("ok", "")
    assert row["parity"]["error"] < 1e-4
    assert (row["device"], row["precision"], row["threads"]) == (device, "fp32", 1)
    assert row["version"]
    assert row["latency_ms"]["count"] == 1
    assert min(row["stages_ms"][stage] for stage in ("copy_in", "model", "copy_out")) > 0
    assert row["heats"][0]["end_to_end"]["split"]
    assert row["cold_start_ms"] > 0 < row["peak_rss_mb"]
    if device != "cpu":
        assert set(row["placement"]["devices"]) - {"cpu"}


def assert_waits_for_its_device(row, least_ms):
    """A launch alone is far shorter than the work can be."""
    assert row["status"] == "ok", row["reason"]
    assert row["latency_ms"]["min"] >= least_ms
    assert row["stages_ms"]["model"] >= least_ms
