"""The published schema, and the results that released versions wrote."""

import csv
import io
import json
from pathlib import Path

import jsonschema
import pytest
from scenes import DIGIT_IMAGES, DIGITS, QUICK, edited_digits

HERE = Path(__file__).resolve().parent
SCHEMA = json.loads((HERE.parents[1] / "docs" / "result.schema.json").read_text())
STORED = sorted(HERE.glob("stored/schema-*.json"))


def closed(schema):
    """With no room for a field that it does not describe."""
    if isinstance(schema, list):
        return [*map(closed, schema)]
    if not isinstance(schema, dict):
        return schema
    extra = {"additionalProperties": False} if "properties" in schema else {}
    return {key: closed(value) for key, value in schema.items()} | extra


@pytest.mark.parametrize(
    "arguments",
    [
        ("bench", "-rnative,via=http", "-i", DIGIT_IMAGES, "--task", "classify", *QUICK),
        ("bench", "-rtensorrt", "--require", "memory:1kB", *QUICK),
        ("check", "-ronnxruntime,model=wrong.onnx", "--locate"),
        ("capacity", "--batch", 1, "--concurrency", 1, "--require", "p50:50ms", "--time", 1),
    ],
)
def test_the_schema_describes_every_field(runoff, arguments):
    edited_digits(runoff.folder / "wrong.onnx", lambda weights: weights["Gemm"].fill(1))
    done = runoff(arguments[0], DIGITS, "-rnative", *arguments[1:], "--json", "-")
    jsonschema.validate(json.loads(done.stdout), closed(SCHEMA))


def test_there_is_a_stored_result_of_each_schema():
    newest = SCHEMA["properties"]["schema"]["const"]
    assert [json.loads(file.read_text())["schema"] for file in STORED] == [*range(1, newest + 1)]
    jsonschema.validate(json.loads(STORED[-1].read_text()), SCHEMA)


@pytest.mark.parametrize("file", STORED, ids=lambda file: file.stem)
def test_a_stored_result_opens_whole(runoff, file):
    stored = json.loads(file.read_text())
    lines = csv.DictReader(io.StringIO(runoff("report", file, "--format", "csv").stdout))
    for row, line in zip(stored["contestants"], lines, strict=True):
        assert (line["name"], line["status"]) == (row["name"], row["status"])
        figures = {f"{key}_ms": (row["latency_ms"] or {}).get(key) for key in ("p50", "stddev")}
        figures |= {key: row[key] for key in ("cold_start_ms", "peak_rss_mb", "disk_mb")}
        assert {key: float(line[key]) if line[key] else None for key in figures} == figures
    page = runoff("report", file, "--format", "html").stdout
    assert stored["verdict"]["text"][:12] in page
    assert "Through the race" in page
    assert runoff("compare", file, file).returncode == 0
