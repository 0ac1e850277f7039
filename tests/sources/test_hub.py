"""hf:REPO[/FILE] for ONNX files, against a mock hub."""

import hashlib
import os
from pathlib import Path

import numpy as np
import onnx
import pytest
from mock_hub import serving

NAME = "hf:owner/name"
WEIGHTS = np.arange(4, dtype=np.float32)


def adder(producer="main", location=None):
    """y = x + WEIGHTS."""
    weights = onnx.numpy_helper.from_array(WEIGHTS, "w")
    if location:
        onnx.external_data_helper.set_external_data(weights, location)
        weights.ClearField("raw_data")
    x, y = (onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [4]) for name in "xy")
    add = onnx.helper.make_node("Add", ["x", "w"], ["y"])
    graph = onnx.helper.make_graph([add], "adder", [x], [y], [weights])
    opsets = [onnx.helper.make_opsetid("", 17)]
    model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8)
    model.producer_name = producer
    return model.SerializeToString()


@pytest.fixture
def hub(runoff):
    with serving(runoff) as mock:
        mock.files = {"onnx/model.onnx": adder(), "onnx/model_int8.onnx": adder("int8")}
        yield mock


def producer_of(runoff, name=NAME, **options):
    return runoff.result("inspect", name, **options)["producer"]


def refusal(runoff, *arguments, **options):
    done = runoff("inspect", *(arguments or [NAME]), **options)
    assert done.returncode == 2, done.stderr
    return " ".join(done.stderr.split())


def files_below(folder):
    return [path for path in folder.rglob("*") if not path.is_dir()]


def test_a_download_needs_no_python_and_has_the_hubs_layout(runoff, hub):
    inspection = runoff.result("inspect", NAME, env={"PATH": "", "VIRTUAL_ENV": None})
    link = hub.cache / "snapshots" / hub.commit / "onnx" / "model.onnx"
    assert Path(inspection["file"]) == link
    assert os.readlink(link) == f"../../../blobs/{hashlib.sha256(adder()).hexdigest()}"
    assert link.read_bytes() == adder()
    assert (hub.cache / "refs" / "main").read_text() == hub.commit


def test_a_file_is_downloaded_again_only_if_its_content_changes(runoff, hub):
    producer_of(runoff)
    producer_of(runoff, f"{NAME}/onnx/model.onnx")
    hub.commit = "2" * 40
    assert producer_of(runoff) == "main"
    assert hub.downloads() == ["onnx/model.onnx"]
    hub.commit = "3" * 40
    hub.files["onnx/model.onnx"] = adder("retrained")
    assert producer_of(runoff) == "retrained"


def test_a_file_and_a_revision_can_be_named(runoff, hub):
    hub.files["odd #1.onnx"] = adder("odd")
    assert producer_of(runoff, f"{NAME}@v2/odd #1.onnx") == "odd"
    assert hub.front.requests[0].path == "/owner/name/resolve/v2/odd #1.onnx"
    assert os.listdir(hub.cache / "refs") == ["v2"]


def test_a_renamed_repository_is_followed(runoff, hub):
    assert producer_of(runoff, "hf:owner/renamed") == "main"


@pytest.mark.parametrize("runtime", ["native", "onnxruntime", "openvino"])
def test_external_data_comes_along(runoff, hub, runtime):
    hub.files["onnx/model.onnx"] = adder(location="parts/w.bin")
    hub.files["onnx/parts/w.bin"] = WEIGHTS.tobytes()
    np.save(runoff.folder / "x.npy", np.ones(4, np.float32))
    done = runoff("run", NAME, "-r", runtime, "-i", "x.npy", "-o", "y.npy")
    assert done.returncode == 0, done.stderr
    np.testing.assert_array_equal(np.load(runoff.folder / "y.npy"), WEIGHTS + 1)
    assert hub.downloads() == ["onnx/model.onnx", "onnx/parts/w.bin"]


def test_a_path_into_the_cache_loads_like_the_name(runoff, hub):
    hub.files = {"model.onnx": adder(location="w.bin"), "w.bin": WEIGHTS.tobytes()}
    gathered = Path(runoff.result("inspect", NAME)["file"])
    link = hub.cache / "snapshots" / hub.commit / "model.onnx"
    assert Path(runoff.result("inspect", link)["file"]) == gathered
    assert Path(runoff.result("inspect", gathered)["file"]) == gathered
    assert gathered.with_name("w.bin").samefile(link.with_name("w.bin"))


def test_hf_hub_cache_outranks_hf_home(runoff, hub):
    inspection = runoff.result("inspect", NAME, env={"HF_HUB_CACHE": "elsewhere"})
    assert Path(inspection["file"]).is_relative_to(runoff.folder / "elsewhere")


def test_offline_uses_the_cache_and_asks_nothing(runoff, hub):
    offline = {"HF_HUB_OFFLINE": "1"}
    assert "HF_HUB_OFFLINE is set" in refusal(runoff, env=offline)
    assert hub.front.requests == []
    producer_of(runoff)
    hub.front.requests.clear()
    assert producer_of(runoff, env=offline) == "main"
    assert hub.front.requests == []


def test_the_cache_stands_in_for_a_hub_that_is_down(runoff, hub):
    producer_of(runoff)
    hub.down = True
    done = runoff("inspect", NAME)
    assert done.returncode == 0
    assert "using the cached copy" in done.stderr
    assert "check the network" in refusal(runoff, f"{NAME}/onnx/model_int8.onnx")


def test_offline_a_cached_variant_is_not_taken_for_the_main_file(runoff, hub):
    producer_of(runoff, f"{NAME}/onnx/model_int8.onnx")
    assert "not in the hub's cache" in refusal(runoff, env={"HF_HUB_OFFLINE": "1"})


def test_a_lone_onnx_file_needs_no_name_even_offline(runoff, hub):
    hub.files = {"README.md": b"", "voice.onnx": adder("lone")}
    assert producer_of(runoff) == "lone"
    assert producer_of(runoff, env={"HF_HUB_OFFLINE": "1"}) == "lone"


def test_onnx_is_chosen_over_pytorch_weights_and_the_other_is_named(runoff, hub):
    hub.files |= {"config.json": b"{}", "model.safetensors": b""}
    done = runoff("inspect", NAME)
    assert done.returncode == 0
    assert f"{NAME}/config.json" in done.stderr


@pytest.mark.parametrize(
    ("files", "name", "words"),
    [
        (["a.onnx", "b.onnx"], NAME, f"a.onnx and b.onnx; name one, as in {NAME}/a.onnx"),
        (["best.pt"], NAME, "neither an ONNX file nor a transformers model, but best.pt"),
        (["best.pt"], f"{NAME}/best.pt", "not an .onnx file"),
        (["a.onnx"], f"{NAME}/b.onnx", "no file b.onnx in owner/name"),
        (["a.onnx"], f"{NAME}/config.json", "no config.json with PyTorch weights"),
        (["a.onnx"], "hf:owner/nmae", "no model owner/nmae"),
    ],
)
def test_a_name_that_settles_no_model_is_refused(runoff, hub, files, name, words):
    hub.files = dict.fromkeys(files, adder())
    assert words in refusal(runoff, name)
    assert hub.downloads() == []


def test_the_token_goes_to_the_hub_and_not_where_it_redirects(runoff, hub):
    hub.token = "letmein"
    assert "set HF_TOKEN" in refusal(runoff)
    assert producer_of(runoff, env={"HF_TOKEN": "letmein"}) == "main"
    assert [request.authorization for request in hub.storage.requests] == [None]


def test_the_token_of_a_login_is_used(runoff, hub):
    hub.token = "letmein"
    (runoff.folder / "hf").mkdir()
    (runoff.folder / "hf" / "token").write_text("letmein\n")
    assert producer_of(runoff) == "main"
    assert "set HF_TOKEN" in refusal(runoff, env={"HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"})


@pytest.mark.parametrize(
    ("deliver", "words"),
    [
        (lambda whole: (200, {"Content-Length": len(whole)}, whole[:9]), "try again"),
        (lambda whole: (200, {}, whole[:9]), "size"),
        (lambda whole: (200, {}, whole * 2), "size"),
        (lambda whole: (200, {}, whole[::-1]), "SHA-256"),
        (lambda whole: (503, {}, b"busy"), "HTTP 503"),
        (lambda whole: (302, {"Location": "/onnx/model.onnx"}, b""), "more than 10 times"),
    ],
)
def test_a_bad_download_leaves_nothing_in_the_cache(runoff, hub, deliver, words):
    hub.deliver = deliver
    assert words in refusal(runoff)
    assert files_below(hub.cache) == []


def test_a_redirect_to_a_local_file_is_refused(runoff, hub, tmp_path):
    (tmp_path / "local.onnx").write_bytes(adder())
    hub.headers = {"Location": (tmp_path / "local.onnx").as_uri()}
    assert "not an HTTP address" in refusal(runoff)


@pytest.mark.parametrize("header", ["X-Repo-Commit", "X-Linked-Etag"])
def test_a_header_cannot_climb_out_of_the_cache(runoff, hub, header):
    hub.headers = {header: "../../../escaped"}
    assert "unusable" in refusal(runoff, f"{NAME}/onnx/model.onnx")
    assert files_below(runoff.folder) == []


def test_a_listing_cannot_climb_out_of_the_cache(runoff, hub):
    hub.files = {"../../../../escaped.onnx": adder()}
    assert "neither an ONNX file" in refusal(runoff)
    hub.files, hub.commit = {"model.onnx": adder()}, "../../../escaped"
    assert "unusable commit" in refusal(runoff)
    assert files_below(runoff.folder) == []


def test_external_data_cannot_climb_out_of_the_cache(runoff, hub):
    hub.files["onnx/model.onnx"] = adder(location="../../../../escaped")
    assert "outside the model's folder" in refusal(runoff)
    assert hub.downloads() == ["onnx/model.onnx"]


def test_runs_may_download_at_once(runoff, hub):
    processes = [runoff.start("inspect", NAME) for _ in range(4)]
    errors = [process.communicate()[1] for process in processes]
    assert [process.returncode for process in processes] == [0] * 4, errors
    assert [blob.read_bytes() for blob in files_below(hub.cache / "blobs")] == [adder()]


def test_options_for_pytorch_are_refused_for_onnx(runoff, hub):
    assert "--opset applies to a PyTorch source" in refusal(runoff, NAME, "--opset", "18")
