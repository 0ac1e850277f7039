"""Entry point of the Python worker: `python FOLDER serve [RUNTIME]` or `python FOLDER export`."""

import os
import sys

from runoff_worker.channel import Channel

# Ultralytics reads these on import, which unpickling a model is enough to cause. Being offline
# stops its usage reports.
QUIET_LIBRARIES = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_VERBOSE": "false"}


def main(arguments: list[str]) -> None:
    os.environ.update(QUIET_LIBRARIES)
    # Each job imports only its own code, since a worker's start-up is measured.
    match arguments:
        case ["serve", *runtime] if len(runtime) <= 1:
            from runoff_worker.server import serve

            serve(Channel.inherited(), runtime[0] if runtime else "torch")
        case ["export"]:
            from runoff_worker.export import export

            export(Channel.inherited())
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main(sys.argv[1:])
