"""The server under overload, bad clients, dying workers and signals."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scenes import DIGITS, FLOAT, node, processes_of, save_model, wait_until, worker
from serving import body_for, doubler, lookup, read_reply, serving
from soak import soak

SMALL = ("--shape", "n:1")


@pytest.fixture
def gated(tmp_path):
    """A worker that waits while the file `gate` exists, and dies on 13 or if `broken` exists."""
    methods = f"""
        def load(self, request):
            assert not os.path.exists({str(tmp_path / "broken")!r}), "no licence"
            return super().load(request)
        def call(self, feed):
            open({str(tmp_path / "pid")!r}, "w").write(str(os.getpid()))
            while os.path.exists({str(tmp_path / "gate")!r}):
                time.sleep(0.01)
            if feed["x"][0, 0] == 13:
                os.kill(os.getpid(), signal.SIGSEGV)
            return super().call(feed)
        """
    return (doubler(tmp_path), *SMALL, "-r", worker(tmp_path, "gated", methods))


def fill(server, pool, folder, count):
    """Requests of which one runs and the others wait."""
    (folder / "gate").touch()
    (folder / "pid").unlink()
    futures = [pool.submit(server.post, body_for([[0]]))]
    wait_until((folder / "pid").exists)
    futures += [pool.submit(server.post, body_for([[number]])) for number in range(1, count)]
    wait_until(lambda: server.metric("queue_length") == count - 1)
    return futures


def assert_all_answered(futures):
    answers = [future.result()[1]["outputs"][0]["data"] for future in futures]
    assert answers == [[2 * number] for number in range(len(futures))]


def test_a_full_queue_answers_503_and_loses_nothing_that_it_took(runoff, tmp_path, gated):
    with serving(runoff, *gated, "--queue", 3) as server, ThreadPoolExecutor(4) as pool:
        futures = fill(server, pool, tmp_path, 4)
        status, reply = server.post(body_for([[9]]))
        assert (status, "queue is full" in reply["error"]) == (503, True)
        (tmp_path / "gate").unlink()
        assert_all_answered(futures)


def test_sigterm_drains_and_leaves_nothing(runoff, tmp_path, gated):
    with serving(runoff, *gated) as server, ThreadPoolExecutor(4) as pool, server.connect() as idle:
        futures = fill(server, pool, tmp_path, 4)
        server.process.terminate()
        assert idle.recv(1) == b""
        with pytest.raises(ConnectionRefusedError):
            server.connect()
        (tmp_path / "gate").unlink()
        assert_all_answered(futures)
        assert server.process.wait(60) == 0
    assert (processes_of(runoff), list(runoff.temporary.iterdir())) == ({}, [])


def test_a_drain_that_cannot_end_is_given_up(runoff, tmp_path, gated):
    with (
        serving(runoff, *gated, "--drain-timeout", "100ms") as server,
        ThreadPoolExecutor(1) as pool,
    ):
        fill(server, pool, tmp_path, 1)
        server.process.terminate()
        assert server.process.wait(60) == 1
        assert "1 request had no answer" in server.process.stderr.read()
    assert processes_of(runoff) == {}


def test_a_dead_worker_is_started_again(runoff, tmp_path, gated):
    with serving(runoff, *gated) as server:
        status, reply = server.post(body_for([[13]]))
        assert (status, "SIGSEGV" in reply["error"]) == (500, True)
        assert server.infer([[2]])["y"] == 4
        pid = int((tmp_path / "pid").read_text())
        assert not any("socket" in os.readlink(fd.path) for fd in os.scandir(f"/proc/{pid}/fd"))

        (tmp_path / "broken").touch()
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: server.ask("GET", "/v2/health/ready")[0] == 503)
        status, reply = server.post(body_for([[1]]))
        assert (status, "no licence" in reply["error"]) == (503, True)
        assert server.ask("GET", "/v2/health/live")[0] == 200
        (tmp_path / "broken").unlink()
        wait_until(lambda: server.ask("GET", "/v2/health/ready")[0] == 200)
        assert server.infer([[3]])["y"] == 6
        assert server.metric("worker_restarts_total") == 2


def test_a_worker_that_remembers_its_input_files_still_answers_each_request(runoff, tmp_path):
    methods = """
        import command_worker, functools
        del command_worker.CAPABILITIES["rereads_inputs"]
        OPERATIONS.remove("release")
        read = functools.cache(lambda places, read=read_tensors: read(json.loads(places)))
        command_worker.read_tensors = lambda places, read=read: read(json.dumps(places))
        """
    with serving(
        runoff, doubler(tmp_path), *SMALL, "-r", worker(tmp_path, "old", methods)
    ) as server:
        assert [server.infer([[number]])["y"] for number in range(600)] == [*range(0, 1200, 2)]
        assert server.metric("worker_restarts_total") == 0


def test_requests_past_a_limit_or_outside_http_get_a_reason(runoff, tmp_path):
    with serving(runoff, doubler(tmp_path), *SMALL, "--max-body", "1MB") as server:
        chunked = server.head("Transfer-Encoding: chunked")
        for status, data in [
            (413, server.head("Content-Length: 9000000") + bytes(9_000_000)),
            (413, server.head("Content-Length: 999999999999999")),
            (413, chunked + (b"10000\r\n" + bytes(65536) + b"\r\n") * 16),
            (431, server.head("X: " + "x" * 100_000)),
            (431, server.head(*[f"X{number}: x" for number in range(5000)])),
            (431, chunked + b"1;" + b"x" * 100_000),
            (400, server.head("Content-Length: -1")),
            (400, server.head("Content-Length: 1", "Content-Length: 2")),
            (400, server.head("Content-Length: 5", "Transfer-Encoding: chunked")),
            (400, server.head("Transfer-Encoding: gzip")),
            (400, b"\x16\x03\x01 not HTTP\r\n\r\n"),
        ]:
            got, reply = server.send_raw(data)
            assert (got, bool(reply["error"])) == (status, True), (data[:80], reply)
        assert server.infer([[1]])["y"] == 2


def test_chunks_expectations_and_requests_sent_together(runoff, tmp_path):
    body = body_for([[5]]).encode()
    with serving(runoff, doubler(tmp_path), *SMALL) as server, server.connect() as connection:
        connection.sendall(server.head(f"Content-Length: {len(body)}", "Expect: 100-continue"))
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(body)
        assert read_reply(connection)[0] == 200
        pieces = b"".join(b"1\r\n%c\r\n" % letter for letter in body) + b"0\r\n\r\n"
        last = b"HEAD /v2 HTTP/1.1\r\nConnection: close\r\n\r\n"
        connection.sendall((server.head("Transfer-Encoding: chunked") + pieces) * 50 + last)
        replies = connection.makefile("rb").read()
        assert replies.count(b'"data":[10.0]') == 50
        assert replies.endswith(b"Connection: close\r\n\r\n")


def test_slow_clients_time_out_and_hold_up_nobody(runoff, tmp_path):
    with serving(runoff, doubler(tmp_path), *SMALL, "--client-timeout", "2s") as server:
        slow = [server.connect() for _ in range(3)]
        slow[0].sendall(b"POST /v2/mo")
        slow[1].sendall(server.head("Content-Length: 100") + b"{")
        assert server.infer([[1]])["y"] == 2
        assert [read_reply(connection)[0] for connection in slow[:2]] == [408, 408]
        assert slow[2].recv(1) == b""
        for connection in slow:
            connection.close()
        wait_until(lambda: server.metric("connections") == 1)


def test_a_scale_taken_from_the_whole_batch_is_refused(runoff, tmp_path):
    nodes = [node("Abs", ["x"], ["size"]), node("ReduceMax", ["size"], ["most"])]
    ends = ({name: (FLOAT, ["batch", 100_000])} for name in "xy")
    model = save_model(tmp_path / "m.onnx", [*nodes, node("Div", ["x", "most"], ["y"])], *ends)
    done = runoff("serve", model, "-ronnxruntime", "--port", 0, "--max-batch", 2, timeout=60)
    assert (done.returncode, "changes with the others" in done.stderr) == (2, True)


def test_openvino_recovers_from_a_request_that_it_failed(runoff):
    with serving(runoff, DIGITS, "-ropenvino") as server:
        bodies = [body_for(np.zeros((rows, 1, 8, 8)), name="image") for rows in (1, 0, 1, 1)]
        assert [server.post(body)[0] for body in bodies][2:] == [200, 200]


def test_an_index_out_of_range_is_refused_where_the_runtime_would_answer(runoff, tmp_path):
    with serving(runoff, lookup(tmp_path, direct=True), "-ropenvino") as server:
        statuses = [server.post(body_for([at], "INT64"))[0] for at in (4, -5, 5, 2**32 + 1)]
        assert statuses == [200, 200, 400, 400]


def test_connections_past_the_limit_are_told_so(runoff):
    options = ("--max-connections", 2, "--client-timeout", "100s")
    with serving(runoff, DIGITS, *options) as server, server.connect(), server.connect():
        status, reply = server.ask("GET", "/v2")
        assert (status, "2 connections" in reply["error"]) == (503, True)
        done = runoff("serve", DIGITS, "--port", server.address.port)
        assert (done.returncode, "--port" in done.stderr) == (1, True)


def test_under_overload_every_request_gets_its_own_answer_or_a_reason():
    report = soak(4, "--max-batch", 2, "--instances", 2)
    assert report.faults == []
    assert report.replies["json", 200] and report.replies["binary", 200]
    assert report.replies["slow", 408] or report.replies["malformed", 400]
