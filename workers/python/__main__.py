"""Entry point of the Python worker: `python FOLDER serve [RUNTIME]` or `python FOLDER export`."""

from __future__ import annotations

import io
import os
import sys

from runoff_worker.bytecode import keep_bytecode
from runoff_worker.channel import Channel

# Libraries read these on import, which unpickling a model is enough to cause.
QUIET_LIBRARIES = {
    # Being offline stops the usage reports of Ultralytics.
    "YOLO_OFFLINE": "true",
    "YOLO_AUTOINSTALL": "false",
    "YOLO_VERBOSE": "false",
    # transformers would ask a service on the hub to convert older weights.
    "DISABLE_SAFETENSORS_CONVERSION": "1",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "TF_CPP_MIN_LOG_LEVEL": "2",
}


def main(arguments: list[str]) -> None:
    os.environ.update(QUIET_LIBRARIES)
    # Windows gives a pipe the locale's code page, which lacks the marks that exporters print.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    keep_bytecode()
    # Each job imports only its own code, since a worker's start-up is measured.
    if arguments[:1] == ["serve"] and len(arguments) <= 2:
        from runoff_worker.server import serve

        serve(Channel.inherited(), arguments[1] if arguments[1:] else "torch")
    elif arguments == ["export"]:
        from runoff_worker.export import export

        export(Channel.inherited())
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main(sys.argv[1:])
