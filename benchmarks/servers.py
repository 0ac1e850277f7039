"""Starts `runoff serve` and MLServer on loopback, for the benchmarks and the tests."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from harness import ROOT, RUNOFF

MLSERVER = ROOT / "build" / "mlserver" / "bin" / "mlserver"
START_LIMIT_S = 180
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextlib.contextmanager
def runoff_server(model: Path, *options: object) -> Iterator[tuple[str, int]]:
    """Gives the model's address and the server's process id."""
    command = [str(word) for word in (RUNOFF, "serve", model, "--port", 0, *options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT) as process:
        try:
            assert process.stdout
            yield process.stdout.readline().split()[-1], process.pid
        finally:
            process.terminate()


@contextlib.contextmanager
def mlserver(*models: Path, workers: int = 0) -> Iterator[str]:
    """Gives the server's address. All that costs MLServer time and can be turned off is."""
    port = free_port()
    settings = {
        "host": "127.0.0.1",
        "http_port": port,
        "grpc_port": free_port(),
        "metrics_endpoint": None,
        "debug": False,
        "gzip_enabled": False,
        "parallel_workers": workers,
    }
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "settings.json").write_text(json.dumps(settings))
        for model in models:
            entry = {"name": model.stem, "implementation": "mlserver_model.OnnxModel"}
            (folder / model.stem).mkdir()
            (folder / model.stem / "model-settings.json").write_text(
                json.dumps({**entry, "parameters": {"uri": str(model)}})
            )
        variables = {"PYTHONPATH": str(Path(__file__).parent), "ORT_DISABLE_TELEMETRY": "1"}
        with (
            (folder / "log").open("w") as log,
            subprocess.Popen(
                [MLSERVER, "start", folder],
                cwd=folder,
                env={**os.environ, **variables},
                stdout=log,
                stderr=log,
                start_new_session=True,
            ) as process,
        ):
            try:
                url = f"http://127.0.0.1:{port}"
                deadline_s = time.monotonic() + START_LIMIT_S
                while not all(_answers(f"{url}/v2/models/{model.stem}/ready") for model in models):
                    if process.poll() is not None or time.monotonic() > deadline_s:
                        raise RuntimeError(
                            f"MLServer did not start:\n{(folder / 'log').read_text()}"
                        )
                    time.sleep(0.1)
                yield url
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def _answers(url: str) -> bool:
    try:
        with DIRECT.open(url, timeout=10):
            return True
    except OSError:
        return False
