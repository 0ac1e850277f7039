"""The parts of the Python worker that build, store and run a PyTorch model."""

import collections
import copy
import hashlib
import os
import sys

import onnx
import pytest
import torch
from runoff_worker.dependencies import Dependencies
from runoff_worker.errors import UnavailableError, WorkerError
from runoff_worker.pytorch import adapter, sources, stored, to_onnx, torchscript, weights
from runoff_worker.pytorch.calls import flatten_result, raw, split_arguments
from runoff_worker.pytorch.shapes import reshape_inputs
from runoff_worker.runtime import LoadRequest, Signature
from runoff_worker.shapes import ShapeSpec, wanted_shapes
from runoff_worker.tensors import RawTensor
from torch.jit._script import script

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit", "ignore:TypedStorage")

TEXT_AND_IMAGE = {"ids": [1, 128], "mask": [1, 128], "image": [1, 3, 32, 32]}


def request(kind, file, part=""):
    return {"kind": kind, "name": str(file), "part": part, "weights": "", "shapes": []}


@pytest.fixture
def code(tmp_path, monkeypatch):
    """Writes a file with a function `build`, and gives the request for it."""
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(sys, "argv", sys.argv)

    def write(body):
        # Named after its test, since a module is imported only once.
        file = tmp_path / f"{tmp_path.name}.py"
        file.write_text(f"import os, torch\ndef build():\n    {body}")
        return request("function", file, "build")

    return write


def test_nested_arguments_are_named_and_put_back():
    a, b, c = torch.zeros(1), torch.ones(1), torch.ones(2)
    form, inputs = split_arguments((a, [b, 5]), {"extra": {"key": c}}, ["x", "pair"])
    assert list(inputs) == ["x", "pair_0", "extra_key"]
    assert form.fill("abc") == (("a", ["b", 5]), {"extra": {"key": "c"}})


def test_outputs_are_named_apart_from_inputs():
    x = torch.zeros(1)
    Pair = collections.namedtuple("Pair", ["boxes", "scores"])
    assert list(flatten_result(x)) == ["output"]
    assert list(flatten_result([x, None, Pair(x, 1)])) == ["output_0", "output_2_boxes"]
    assert list(flatten_result({"x": x}, ["x"])) == ["x_2"]


def test_a_named_input_outranks_a_named_dimension():
    specs = [ShapeSpec("image", [1, 3, 8, 8]), ShapeSpec("batch", [4]), ShapeSpec("sequence", [9])]
    expected = {"ids": [4, 9], "mask": [4, 9], "image": [1, 3, 8, 8]}
    assert wanted_shapes(TEXT_AND_IMAGE, specs) == expected


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        (ShapeSpec("", [1, 8]), "say which one"),
        (ShapeSpec("imgae", [1]), "neither an input"),
        (ShapeSpec("batch", [1, 2]), "one number"),
    ],
)
def test_an_unclear_shape_is_refused(spec, words):
    with pytest.raises(WorkerError, match=words):
        wanted_shapes(TEXT_AND_IMAGE, [spec])


def test_a_resized_example_keeps_to_its_own_values():
    resized = reshape_inputs({"ids": torch.tensor([[7, 8, 9]])}, [ShapeSpec("", [2, 4])])
    assert resized["ids"].tolist() == [[7, 8, 9, 7]] * 2


def test_weights_are_found_under_wrappers_and_prefixes_with_their_own_class_count(tmp_path):
    def create(num_classes=1000):
        return torch.nn.Linear(4, num_classes)

    trained = create(num_classes=3)
    state = {f"module._orig_mod.{key}": value for key, value in trained.state_dict().items()}
    torch.save({"epoch": 1, "state_dict": state}, tmp_path / "w.pth")
    loaded = weights.classifier_with_weights(create, str(tmp_path / "w.pth"))
    assert torch.equal(loaded.weight, trained.weight)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ({"weight": torch.zeros(2, 4)}, "lacks bias"),
        ({"weight": torch.zeros(2, 4), "bias": torch.zeros(2), "gain": torch.ones(1)}, "no gain"),
        ({"weight": torch.zeros(2, 5)}, "2x5 in the file and 2x4 in the model"),
        ({"epoch": 3}, "holds no state dict"),
        (torch.nn.Linear(4, 2), "not a plain state dict"),
    ],
)
def test_weights_that_do_not_fit_are_refused(tmp_path, content, words):
    torch.save(content, tmp_path / "w.pth")
    with pytest.raises(WorkerError, match=words):
        weights.load_weights(torch.nn.Linear(4, 2), str(tmp_path / "w.pth"))


def test_seeded_weights_keep_a_deep_net_from_fading():
    torch.manual_seed(0)
    layers = [(torch.nn.Conv2d(4, 4, 1, bias=False), torch.nn.BatchNorm2d(4)) for _ in range(30)]
    module = torch.nn.Sequential(*(part for layer in layers for part in layer)).eval()
    x = torch.randn(1, 4, 16, 16)
    assert module(x).std() < 1e-3
    weights.make_seeded_weights_realistic(module, x)
    assert 0.5 < module(x).std() < 2


def test_a_build_records_the_files_and_variables_that_it_reads(code, tmp_path, monkeypatch):
    monkeypatch.setenv("WIDTH", "3")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "size.txt").write_text("2")
    body = (
        "open('log.txt', 'w').close(); size = int(open('size.txt').read()); "
        "return torch.nn.Linear(size, int(os.getenv('WIDTH'))), torch.ones(size)"
    )
    dependencies = Dependencies()
    assert not sources.build(code(body), dependencies).module.training
    facts = dependencies.describe()
    assert facts["variables"] == {"WIDTH": hashlib.sha256(b"3").hexdigest()}
    assert facts["files"][str(tmp_path / "size.txt")] == hashlib.sha256(b"2").hexdigest()
    assert str(tmp_path / "log.txt") not in facts["files"]
    assert "torch" in facts["packages"]


@pytest.mark.parametrize(
    ("body", "function", "words"),
    [
        ("return torch.nn.ReLU()", "build", "returned a ReLU, but must return"),
        ("pass", "biuld", 'no function "biuld"; it defines build'),
        ("raise SystemExit(3)", "build", "SystemExit: 3 at "),
    ],
)
def test_a_function_that_gives_no_model_is_explained(code, body, function, words):
    with pytest.raises(WorkerError, match=words):
        sources.build(code(body) | {"part": function}, Dependencies())


def test_a_module_that_cannot_be_pickled_comes_back_with_the_same_weights(code, tmp_path):
    source = code(
        "net = torch.nn.Linear(2, 2); net.hook = lambda: 0; "
        "net.bias.data += os.urandom(1)[0] + torch.tensor(list(os.urandom(2))); "
        "return net, torch.ones(2)"
    )
    module = sources.build(source, Dependencies()).module
    description = stored.Description(
        stored.save_module(module, source, tmp_path), source, [], ["x"], {}, "fp32", False
    )
    stored.save_description(description, split_arguments((), {}, [])[0], tmp_path)
    assert description.storage == "rebuild"
    assert torch.equal(stored.load_module(description, tmp_path)[0].bias, module.bias)


def test_scripted_torchscript_asks_for_a_shape_and_finds_that_it_takes_indices(tmp_path):
    script(torch.nn.Embedding(4, 2)).save(str(tmp_path / "net.pt"))
    source = request("torchscript", tmp_path / "net.pt")
    with pytest.raises(WorkerError, match="--shape input:"):
        sources.build(source, Dependencies())
    built = sources.build(source | {"shapes": [{"name": "", "shape": [1, 5]}]}, Dependencies())
    assert (built.args[0].dtype, built.args[0].shape) == (torch.int64, (1, 5))


def test_traced_torchscript_knows_the_types_and_shapes_of_its_inputs(tmp_path):
    ids = torch.zeros(3, 4, dtype=torch.int32)
    torchscript.trace(torch.nn.Embedding(4, 2), (ids,)).save(str(tmp_path / "net.pt"))
    built = sources.build(request("torchscript", tmp_path / "net.pt"), Dependencies())
    assert (built.args[0].dtype, built.args[0].shape) == (ids.dtype, ids.shape)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("prepare", "exporter"), [(copy.copy, "torch.export"), (script, "torchscript")]
)
def test_weights_past_the_limit_of_one_file_go_beside_it(tmp_path, monkeypatch, prepare, exporter):
    monkeypatch.setattr(to_onnx, "MAX_INLINE_BYTES", 1000)
    module = torch.nn.Linear(64, 64).eval()
    call, inputs = split_arguments((torch.ones(1, 64),), {}, ["x"])
    subject = to_onnx.Subject(prepare(module), call, inputs, ["y"], False)
    assert to_onnx.export_to_onnx(subject, None, tmp_path, print).exporter == exporter
    [data] = tmp_path.glob("*.onnx.data")
    assert module.weight.detach().numpy().tobytes() in data.read_bytes()
    onnx.checker.check_model(tmp_path / "model.onnx")


@pytest.mark.parametrize("opset", [1, 1000])
def test_an_opset_that_no_exporter_has_is_refused(opset):
    with pytest.raises(WorkerError, match=f"no export to opset {opset}"):
        to_onnx.check_opset(opset)


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"device": "cuda:99"}, UnavailableError, "GPU|CUDA"),
        ({"options": {"fast": "1"}}, WorkerError, "no option opt.fast"),
        ({"options": {"channels_last": "maybe"}}, WorkerError, "true or false"),
        ({"model": os.devnull}, WorkerError, "not a model that runoff has built"),
    ],
)
def test_the_contestant_refuses_what_it_cannot_do(change, error, words):
    load = LoadRequest("torch.json", "cpu", "fp32", 1, True, {}, [Signature("x")], [Signature("y")])
    with pytest.raises(error, match=words):
        adapter.load(load._replace(**change))


def test_at_bf16_the_weights_are_converted_once_and_not_in_every_call(tmp_path):
    storage = stored.save_module(torch.nn.Linear(4, 2), request("function", ""), tmp_path)
    description = stored.Description(storage, {}, [], ["x"], {"output": "float32"}, "fp32", False)
    stored.save_description(description, split_arguments([torch.ones(4)], {}, [])[0], tmp_path)
    file = str(tmp_path / stored.DESCRIPTION_FILE)
    model = adapter.load(
        LoadRequest(file, "cpu", "bf16", 1, True, {}, [Signature("x")], [Signature("output")])
    )
    with model._modes:
        call = model.bind([RawTensor("x", "float32", [1, 4], memoryview(bytearray(16)))])
        assert call().dtype == torch.bfloat16
        with torch.profiler.profile() as profile:
            call()
    assert [event.name for event in profile.events()].count("aten::_to_copy") == 1


def test_outputs_are_sent_row_major_whatever_their_strides():
    assert list(raw(torch.tensor([[1, 2], [3, 4]], dtype=torch.uint8).T).cast("B")) == [
        1,
        3,
        2,
        4,
    ]


def test_a_function_can_say_that_its_weights_are_seeded(code):
    body = "net = torch.nn.Linear(2, 2); net.seeded_weights = True; return net, torch.ones(2)"
    built = sources.build(code(body), Dependencies())
    assert built.seeded_weights
    assert "seeded" in built.warnings[0]


class Scans(torch.nn.Module):
    def forward(self, x):
        torch._check_tensor_all(x != 9)
        return *x.cummax(1), *x.cummin(-1), *x[:1].nan_to_num().long().cummax(0)


def test_running_extremes_are_exported_with_their_ties_and_nans(tmp_path):
    import onnxruntime

    torch.manual_seed(0)
    x = torch.randint(0, 4, (3, 7, 9)).float()
    x[torch.rand(x.shape) < 0.1] = torch.nan
    call, inputs = split_arguments((x,), {}, ["x"])
    subject = to_onnx.Subject(Scans(), call, inputs, [*"abcdef"], writes_to_inputs=False)
    (tmp_path / "out").mkdir()
    assert to_onnx.export_to_onnx(subject, None, tmp_path / "out", print).exporter == "torch.export"
    session = onnxruntime.InferenceSession(tmp_path / "out" / to_onnx.ONNX_FILE)
    for got, want in zip(session.run(None, {"x": x.numpy()}), Scans()(x), strict=True):
        torch.testing.assert_close(torch.from_numpy(got), want, equal_nan=True, rtol=0, atol=0)
