"""Services as contestants: a real MLServer, runoff's own server, and `via=http`."""

import contextlib
import http.server
import json
import ssl
import subprocess
import threading

import pytest
from scenes import DIGIT_IMAGES, DIGITS, QUICK, edited_digits, processes_of
from servers import free_port, mlserver
from serving import doubler, serving

TOKEN = "very-secret-token"


@pytest.fixture(scope="module")
def hosted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hosted")
    wrong = edited_digits(folder / "wrong.onnx", lambda weights: weights["Gemm"][0].fill(0))
    with mlserver(DIGITS, wrong, doubler(folder)) as url:
        yield url


def test_mlserver_races_after_parity_and_claims_nothing_unmeasured(runoff, hosted):
    rows = ["onnxruntime", f"remote,url={hosted}", f"remote,url={hosted},model=wrong,name=wrong"]
    arguments = ("bench", DIGITS, "-i", DIGIT_IMAGES, *(f"-r{row}" for row in rows), *QUICK)
    result = runoff.result(*arguments, "--require", "memory:10GB", status=1)
    remote = result["rows"]["remote"]
    assert (remote["status"], result["rows"]["wrong"]["status"]) == ("ok", "mismatch")
    assert (remote["settings"]["server"], remote["settings"]["encoding"]) == ("mlserver", "json")
    assert result["method"]["boundary"] == "end-to-end"
    assert remote["end_to_end_ms"]["count"] == 30
    assert remote["includes_transport"] and remote["stages_ms"]["serialisation"] > 0
    assert [remote[key] for key in ("peak_rss_mb", "cold_start_ms", "disk_mb", "threads")] == [
        None
    ] * 4
    [shortfall] = result["verdict"]["ruled_out"]
    assert (shortfall["name"], shortfall["measured"]) == ("remote", None)
    assert "≤" in runoff(*arguments).stdout


def test_mlserver_takes_batches_and_connections(runoff, hosted, tmp_path):
    load = ("--batch", "1,3", "--concurrency", "1,4", "--runs", 10, "--shape", "n:5")
    result = runoff.result("capacity", doubler(tmp_path), "-r", f"remote,url={hosted}/v2/", *load)
    points = result["capacity"]["points"]
    assert [(point["batch"], point["concurrency"]) for point in points] == [
        (1, 1),
        (1, 4),
        (3, 1),
        (3, 4),
    ]
    assert {(point["status"], point["latency_ms"]["count"]) for point in points} == {("ok", 10)}


def test_a_server_or_model_that_is_not_there_costs_only_its_row(runoff, hosted):
    rows = [f"remote,url=http://127.0.0.1:{free_port()}", f"remote,url={hosted},model=no,name=no"]
    result = runoff.result(
        "bench", DIGITS, *(f"-r{row}" for row in rows), "-rnative", *QUICK, status=1
    )
    assert [row["status"] for row in result["contestants"]] == ["unavailable", "unavailable", "ok"]
    assert "model=" in result["rows"]["no"]["reason"]


@contextlib.contextmanager
def tls_gateway(server, folder):
    """HTTPS in front of the server. Like some real gateways, it repeats a token that is refused."""
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-keyout", key, "-out", certificate]
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject, *files]
    subprocess.run(command, check=True, capture_output=True)

    class Gateway(http.server.BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, reply = server.ask(self.command, self.path, body, dict(self.headers))
            if status == 401:
                reply = {"error": f"{self.headers['Authorization']} is refused"}
            self.send_response(status)
            self.send_header("Content-Length", len(data := json.dumps(reply).encode()))
            self.end_headers()
            self.wfile.write(data)

        do_GET = do_POST = relay

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Gateway) as gateway:
        gateway.socket = context.wrap_socket(gateway.socket, server_side=True)
        threading.Thread(target=gateway.serve_forever, daemon=True).start()
        yield f"https://127.0.0.1:{gateway.server_port}", certificate
        gateway.shutdown()


def test_https_and_a_token_work_and_the_token_stays_out_of_the_result(runoff, tmp_path):
    with (
        serving(runoff, DIGITS, env={"RUNOFF_TOKEN": TOKEN}) as server,
        tls_gateway(server, tmp_path) as (url, certificate),
    ):
        row = f"remote,url={url},opt.encoding=json"
        rows = ("-r", f"{row},name=right", "-r", f"{row},name=wrong,token_env=OTHER")
        variables = {"RUNOFF_TOKEN": TOKEN, "OTHER": f"{TOKEN}-2"}
        trusting = dict.fromkeys(
            ["SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"], certificate
        )
        done = runoff("bench", DIGITS, *rows, *QUICK, "--json", "-", env=variables | trusting)
        right, wrong = json.loads(done.stdout)["contestants"]
        assert (right["status"], wrong["status"]) == ("ok", "failed")
        assert "answered 401; put the right token" in wrong["reason"]
        assert TOKEN not in done.stdout + done.stderr
        [row] = runoff.result("check", DIGITS, *rows[:2], env=variables, status=1)["contestants"]
        assert "certificate" in row["reason"]


@pytest.mark.parametrize("url", [f"http://me:{TOKEN}@127.0.0.1", f"http://127.0.0.1/?key={TOKEN}"])
def test_a_secret_in_the_address_is_refused_and_not_repeated(runoff, url):
    done = runoff("bench", DIGITS, "-r", f"remote,url={url}")
    assert (done.returncode, "RUNOFF_TOKEN" in done.stderr, TOKEN in done.stderr) == (
        2,
        True,
        False,
    )


def test_a_server_that_turns_requests_away_has_misses(runoff):
    with serving(runoff, DIGITS, "--queue", 1, "-r", "native,opt.kernels=reference") as server:
        load = ("--batch", 1, "--concurrency", "1,16", "--runs", 300)
        result = runoff.result("capacity", DIGITS, "-r", f"remote,url={server.url}/infer", *load)
    alone, crowd = result["capacity"]["points"]
    assert alone["misses"] == 0 < crowd["misses"] == crowd["trials"][0]["latency_ms"].count(None)


def test_an_open_loop_opens_the_connections_that_its_rate_needs(runoff):
    load = ("--rate", 50_000, "--runs", 20, "--concurrency", 1, "--threads", 1)
    done = runoff("capacity", DIGITS, "-ronnxruntime,via=http", *load, "--json", "-")
    [point] = json.loads(done.stdout)["capacity"]["points"]
    assert point["concurrency"] > 4


def test_pytorch_behind_a_service_meets_a_runtime_in_process(runoff):
    code = "import torch\ndef build():\n  return torch.nn.Linear(8, 40).eval(), (torch.ones(1, 8),)"
    (runoff.folder / "net.py").write_text(code)
    rows = ("-r", "torch,via=http", "-r", "onnxruntime")
    result = runoff.result("bench", "net.py:build", *rows, "--runs", 3, "--warmup", 2)
    served, own = result["contestants"]
    assert (served["name"], served["status"], served["includes_transport"]) == (
        "torch-http",
        "ok",
        False,
    )
    assert result["method"]["boundary"] == "end-to-end"
    assert min(served["stages_ms"][stage] for stage in ("model", "serialisation", "transport")) > 0
    assert own["stages_ms"]["transport"] == own["stages_ms"]["serialisation"] == 0
    assert sum(served["stages_ms"].values()) == pytest.approx(served["end_to_end_ms"]["mean"])
    assert served["peak_rss_mb"] > own["peak_rss_mb"] and served["placement"]
    assert (processes_of(runoff), list(runoff.temporary.glob("runoff*"))) == ({}, [])
    with serving(runoff, "net.py:build", "-r", "torch") as server:
        first, second = (server.infer([[value] * 8], name="input")["output"] for value in (0, 1))
        assert server.address.path == "/v2/models/net"
        assert (first != second).all()
