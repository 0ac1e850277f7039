"""Stands in for the Python of an environment with PyTorch, so that the cache is quick to test.

It speaks the `export` job. The model's file holds JSON, which says how the job goes.
"""

import hashlib
import json
import os
import shutil
import signal
import sys
from pathlib import Path


def send(message):
    os.write(int(os.environ["RUNOFF_REPLY_FD"]), json.dumps(message).encode() + b"\n")


if sys.argv[-1] != "export":
    sys.exit("it can only export")
request = json.loads(os.fdopen(int(os.environ["RUNOFF_REQUEST_FD"])).readline())
source = Path(request["name"])
script = json.loads(source.read_text())
with open("jobs.log", "a") as log:
    print(os.environ["HF_HUB_DISABLE_TELEMETRY"], file=log)
if "missing" in script:
    send({"error": "No module", "missing_module": script["missing"]})
    sys.exit()

folder = Path(request["folder"])
(folder / "torch.json").write_text("{}")
shutil.copy("exported.onnx", folder / "model.onnx")
extra = Path("extra.txt").absolute()
value = {"dtype": "float32", "shape": [4]}
built = {
    "inputs": [{"name": "x", **value}],
    "outputs": [{"name": "y", **value}],
    "precision": "fp32",
    "weights_sha256": "",
    "seeded_weights": False,
    "provisional": script.get("provisional", False),
    "warnings": ["a warning from the build"],
    "settings": script.get("settings", {}),
    "processing_warnings": [],
    "dependencies": {
        "files": {
            str(extra): hashlib.sha256(extra.read_bytes()).hexdigest() if extra.exists() else ""
        },
        "variables": {"WIDTH": hashlib.sha256(os.environb.get(b"WIDTH", b"")).hexdigest()},
        "packages": {"helper": ""},
    },
}
send({"built": built})
if os.path.exists("gate"):
    # A pipe, which holds the job here until the test opens it.
    Path("gate").read_text()
if script.get("crash"):
    print("out of luck", flush=True)
    os.kill(os.getpid(), signal.SIGKILL)
if script.get("rewrite"):
    source.write_text("{}")
exported = {"exporter": "torch.export", "warnings": [], "error": "", "missing_module": ""}
send({"exported": exported | {"open_axes": []}})
