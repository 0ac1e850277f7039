"""KServe v2 as clients see it, NVIDIA's own among them."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
import pytest
import tritonclient.http as triton
from onnx import helper
from scenes import DIGIT_IMAGES, DIGITS, FLOAT, QUICK, edited_digits, node, save_model, worker
from serving import body_for, doubler, lookup, serving
from tritonclient.utils import InferenceServerException, np_to_triton_dtype


def triton_infer(client, model, feed, binary, outputs=None, **options):
    inputs = [
        triton.InferInput(name, [*x.shape], np_to_triton_dtype(x.dtype)).set_data_from_numpy(
            x, binary
        )
        for name, x in feed.items()
    ]
    wanted = outputs and [triton.InferRequestedOutput(name, binary) for name in outputs]
    return client.infer(model, inputs, outputs=wanted, **options)


@pytest.mark.parametrize("runtime", ["native", "onnxruntime", "openvino"])
def test_tritonclient_gets_the_models_answers_as_json_and_as_binary(runoff, runtime):
    session = onnxruntime.InferenceSession(DIGITS)
    source, sink = session.get_inputs()[0].name, session.get_outputs()[0].name
    with (
        serving(runoff, DIGITS, "-r", runtime) as server,
        triton.InferenceServerClient(server.address.netloc) as client,
    ):
        assert server.address.hostname == "127.0.0.1"
        assert client.is_server_live() and client.is_server_ready()
        assert client.is_model_ready("digits") and client.is_model_ready("digits", "1")
        assert not client.is_model_ready("other") and not client.is_model_ready("digits", "2")
        assert client.get_server_metadata()["extensions"] == ["binary_tensor_data"]
        [described] = client.get_model_metadata("digits")["inputs"]
        assert (described["name"], described["datatype"]) == (source, "FP32")
        for digit in range(10):
            feed = {source: np.load(DIGIT_IMAGES / f"{digit}.npy")}
            binary = digit % 2 == 0
            reply = triton_infer(client, "digits", feed, binary, [sink], request_id=f"n{digit}")
            assert reply.get_response()["id"] == f"n{digit}"
            assert ("data" in reply.get_output(sink)) != binary
            np.testing.assert_allclose(reply.as_numpy(sink), session.run(None, feed)[0], atol=1e-4)
        with pytest.raises(InferenceServerException, match="its inputs are"):
            triton_infer(client, "digits", {"wrong": feed[source]}, True)


def test_every_type_comes_back_bit_for_bit(runoff, tmp_path):
    feed = {"bool": np.array([True, False]), "scalar": np.array(1.5, np.float32)}
    for kind in ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"):
        feed[kind] = np.array([np.iinfo(kind).min, np.iinfo(kind).max], kind)
    for kind in ("float16", "float32", "float64"):
        facts = np.finfo(kind)
        feed[kind] = np.array(
            [-0.0, 0.1, facts.max, facts.smallest_subnormal, -np.inf, np.nan], kind
        )
    feed["empty"] = np.zeros((0, 3), np.float32)
    types = {name: (helper.np_dtype_to_tensor_dtype(x.dtype), x.shape) for name, x in feed.items()}
    nodes = [node("Identity", [name], [f"{name}_out"]) for name in feed]
    outputs = {f"{name}_out": kind for name, kind in types.items()}
    model = save_model(tmp_path / "echo.onnx", nodes, types, outputs)
    with (
        serving(runoff, model, "-r", "onnxruntime") as server,
        triton.InferenceServerClient(server.address.netloc) as client,
    ):
        for binary in (True, False):
            reply = triton_infer(client, "echo", feed, binary, list(outputs))
            for name, x in feed.items():
                got = reply.as_numpy(f"{name}_out")
                assert (got.dtype, got.shape, got.tobytes()) == (x.dtype, x.shape, x.tobytes()), (
                    name
                )


def test_shapes_vary_and_outputs_can_be_chosen(runoff, tmp_path):
    with serving(runoff, doubler(tmp_path), "--shape", "n:4") as server:
        assert server.ask("GET", server.address.path)[1]["inputs"][0]["shape"] == [-1, -1]
        for shape in [(1, 4), (300, 700), (2, 1), (1, 4)]:
            x = np.arange(np.prod(shape)).reshape(shape) % 7
            assert (server.infer(x)["y"] == 2 * x).all()
        assert list(server.infer([[1, 2]], outputs=[{"name": "total"}])) == ["total"]
        nested = '{"inputs":[{"data":[[1,2],[3,4]],"name":"x","shape":[2,2],"datatype":"FP32"}]}'
        assert server.post(nested)[1]["outputs"][1]["data"] == [3, 7]
    with serving(runoff, doubler(tmp_path), "--shape", "n:4", "--fixed-shapes") as server:
        assert server.ask("GET", server.address.path)[1]["inputs"][0]["shape"] == [1, 4]
        assert server.post(body_for([[1, 2]]))[0] == 400


def test_each_mistake_is_named_and_the_server_goes_on(runoff, tmp_path):
    sound = body_for([1], "INT64")
    mistakes = {
        "": "not a JSON object",
        "{}": '"inputs" is missing',
        '{"inputs": []}': "is missing",
        "[" * 100_000: "nested",
        body_for([1]): "takes INT64, not FP32",
        body_for([[1]], "INT64"): "cannot be 1x1",
        body_for([1.5], "INT64"): "is not INT64",
        body_for([1], "INT64", name="z"): 'no input "z"',
        body_for([1], "INT64", outputs=[{"name": "z"}]): 'no output "z"',
        body_for([7], "INT64"): "ind",
        sound.replace('"shape": [1]', '"shape": [1000000000000]'): "but its data has 1",
        sound.replace('"shape": [1]', '"shape": [-1]'): "whole numbers",
    }
    with serving(runoff, lookup(tmp_path)) as server:
        for body, words in mistakes.items():
            status, reply = server.post(body)
            assert (status, words in reply["error"]) == (400, True), reply
        assert server.post(sound, {"Inference-Header-Content-Length": "9999"})[0] == 400
        assert server.post(sound, {"Content-Encoding": "gzip"})[0] == 415
        assert server.ask("GET", f"{server.address.path}/infer")[0] == 405
        assert (
            "/v2/models/lookup" in server.ask("POST", "/v2/models/other/infer", sound)[1]["error"]
        )
        assert server.infer([1], datatype="INT64")["y"].tolist() == [[2, 3]]
        assert server.metric("requests_total", code="400") == len(mistakes) + 1
        assert server.metric("request_duration_seconds_bucket", le="+Inf") == 1
        assert server.metric("worker_restarts_total") == 0


def test_a_name_stays_text_in_addresses_and_metrics(runoff, tmp_path):
    name = 'a "b"\\ 模型%'
    with serving(runoff, doubler(tmp_path, name), "--shape", "n:1") as server:
        assert server.post(body_for([[1]], id='"\n'))[1]["model_name"] == name
        assert server.metric("requests_total", model=name, code="200") == 1


def test_a_token_guards_all_but_the_health_checks(runoff):
    with serving(runoff, DIGITS, env={"RUNOFF_TOKEN": "sesame"}) as server:
        assert server.ask("GET", "/v2/health/ready")[0] == 200
        for path in ("/v2", "/metrics", server.address.path, "/v2/models/other"):
            for given in ("", "Bearer ", "Bearer sesam", "Basic sesame"):
                assert server.ask("GET", path, headers={"Authorization": given})[0] == 401
        assert server.post(bytes(5_000_000))[0] == 401
        assert server.ask("GET", "/v2", headers={"Authorization": "bearer sesame"})[0] == 200
    done = runoff("serve", DIGITS, "--token-env", "RUNOFF_NO_SUCH_VARIABLE")
    assert (done.returncode, "not set" in done.stderr) == (2, True)


def test_batched_requests_get_their_own_rows_and_a_bad_one_spoils_no_other(runoff, tmp_path):
    options = ("--max-batch", 6, "--batch-wait", "100s")
    with serving(runoff, lookup(tmp_path), *options) as server, ThreadPoolExecutor(4) as pool:
        for last in (4, 99):
            requests = [[0], [1, 2], [3], [last, 0]]
            replies = list(pool.map(lambda x: server.post(body_for(x, "INT64")), requests))
            for x, (status, reply) in zip(requests, replies, strict=True):
                assert status == (400 if 99 in x else 200)
                assert status == 400 or reply["outputs"][0]["data"][::2] == [2 * row for row in x]
        assert server.metric("batch_requests_sum") == 4 * 4 + 3


def test_batching_is_refused_where_it_would_change_answers(runoff, tmp_path):
    rows = {"x": (FLOAT, ["batch", 40])}, {"y": (FLOAT, ["batch", 40])}
    mixes = save_model(tmp_path / "a.onnx", [node("Softmax", ["x"], ["y"], axis=0)], *rows)
    ends = {"x": (FLOAT, [1, 2])}, {"y": (FLOAT, [1, 2])}
    fixed = save_model(tmp_path / "b.onnx", [node("Relu", ["x"], ["y"])], *ends)
    for model, words in ((mixes, "changes with the others"), (fixed, "no dynamic batch")):
        done = runoff("serve", model, "--port", 0, "--max-batch", 4)
        assert (done.returncode, words in done.stderr) == (2, True), done.stderr


def test_a_result_serves_its_winner_while_the_model_is_the_same(runoff, tmp_path):
    (tmp_path / "old").mkdir()
    model = edited_digits(tmp_path / "old" / "net.onnx", lambda weights: None)
    slow = "native,opt.kernels=reference"
    race = ("-r", slow, "-r", "onnxruntime,threads=1,name=ort", *QUICK, "--require", "disk:5GB")
    assert runoff("bench", model, *race, "--json", model.parent / "race.json").returncode == 0
    moved = model.parent.rename(tmp_path / "new")
    winner = json.loads((moved / "race.json").read_text())["verdict"]["winner"]
    with serving(runoff, moved / "race.json") as server:
        assert server.banner.startswith(f"Serving net on {winner} ")
        assert server.ask("GET", "/v2/models/net/ready")[0] == 200
    edited_digits(moved / "net.onnx", lambda weights: weights["Gemm"].fill(0))
    done = runoff("serve", moved / "race.json", "--port", 0)
    assert (done.returncode, "not the model that was raced" in done.stderr) == (2, True)


def test_a_result_runs_a_program_only_if_it_is_trusted(runoff, tmp_path):
    result = tmp_path / "race.json"
    runoff("bench", DIGITS, "-r", worker(tmp_path, "own", "pass"), *QUICK, "--json", result)
    done = runoff("serve", result, "--port", 0)
    assert (done.returncode, "--trust" in done.stderr) == (2, True)
    with serving(runoff, result, "--trust") as server:
        assert " on own " in server.banner
    for damaged in ("{}", "[" * 99, result.read_text().replace('"threads": ', '"threads": -')):
        result.write_text(damaged)
        assert runoff("serve", result, "--port", 0, "--trust").returncode == 2
