"""A hub on 127.0.0.1 with one repository, which answers in the way that the real one does."""

import contextlib
import hashlib
import http.server
import json
import os
import threading
import urllib.parse
from typing import NamedTuple

REPOSITORY = "owner/name"


class Request(NamedTuple):
    method: str
    path: str
    authorization: str | None


class Server:
    """`answer(method, path)` gives a status, headers and a body, or None to hang up."""

    def __init__(self, answer):
        self.requests = requests = []

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                path = urllib.parse.unquote(self.path)
                requests.append(Request(self.command, path, self.headers["Authorization"]))
                if reply := answer(self.command, path):
                    status, headers, body = reply
                    self.send_response(status)
                    for name, value in {"Content-Length": len(body), **headers}.items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(body if self.command == "GET" else b"")

            def do_HEAD(self):
                self.do_GET()

            def log_message(self, *arguments):
                pass

        self._server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class MockHub:
    """Files are served by a second server, as large files are."""

    def __init__(self):
        self.files = {}
        self.commit = "1" * 40
        self.token = None
        self.down = False
        # Replace headers of the answer about a file, and the answers of the storage.
        self.headers = {}
        self.deliver = lambda content: (200, {}, content)
        self.front = Server(self._answer)
        self.storage = Server(lambda _, path: self.deliver(self.files[path[1:]]))

    def close(self):
        self.front.close()
        self.storage.close()

    def downloads(self):
        return [request.path[1:] for request in self.storage.requests if request.method == "GET"]

    def _answer(self, method, path):
        if self.down:
            return None
        if self.token and self.front.requests[-1].authorization != f"Bearer {self.token}":
            return 401, {}, b""
        if "/owner/renamed" in path:
            location = urllib.parse.quote(path.replace("owner/renamed", REPOSITORY))
            return 307, {"Location": location}, b"moved"
        if path.partition("/revision/")[0] == f"/api/models/{REPOSITORY}":
            siblings = [{"rfilename": name} for name in self.files]
            return 200, {}, json.dumps({"sha": self.commit, "siblings": siblings}).encode()
        file = path.removeprefix(f"/{REPOSITORY}/resolve/").partition("/")[2]
        if file not in self.files:
            return 404, {}, b""
        headers = {
            "Location": f"{self.storage.url}/{urllib.parse.quote(file)}",
            "X-Repo-Commit": self.commit,
            "X-Linked-Etag": f'"{hashlib.sha256(self.files[file]).hexdigest()}"',
            "X-Linked-Size": len(self.files[file]),
        }
        return 302, headers | self.headers, b"found"


@contextlib.contextmanager
def serving(runoff):
    """A hub that stands for the real one in every run of the `runoff` fixture."""
    mock = MockHub()
    mock.cache = runoff.folder / "hf" / "hub" / "models--owner--name"
    runoff.variables |= {name: None for name in os.environ if name.startswith(("HF_", "HUGGING"))}
    runoff.variables |= {
        "HF_ENDPOINT": mock.front.url + "/",
        "HF_HOME": runoff.folder / "hf",
        "no_proxy": "127.0.0.1",
    }
    with contextlib.closing(mock):
        yield mock
