"""The `export` job: builds a source into a folder, and exports it to ONNX there.

runoff sends one request. The job answers with any number of {"step"}, then {"built"}, then
{"exported"}; or it ends early with {"error"}. The build is reported on its own, so that it can
race even if an exporter takes the process down.
"""

from __future__ import annotations

import json

from runoff_worker.channel import Channel
from runoff_worker.errors import cause_of, missing_module


def export(channel: Channel) -> None:
    request = json.loads(next(channel.lines()))
    try:
        if request["kind"] in ("tensorflow", "litert"):
            from runoff_worker.tflow.job import describe_and_convert

            describe_and_convert(request, channel)
        else:
            from runoff_worker.pytorch.job import build_and_export

            build_and_export(request, channel)
    except Exception as error:
        channel.send({"error": cause_of(error), "missing_module": missing_module(error)})
