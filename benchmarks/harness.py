"""What the benchmarks share: running the program, and printing tables."""

import json
import os
import shlex
import subprocess
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
RUNOFF = Path(os.environ.get("RUNOFF_BINARY", ROOT / "build" / "runoff"))
# A command to put before each measured one, such as `taskset -c 2,3`.
PREFIX = shlex.split(os.environ.get("RUNOFF_BENCHMARK_PREFIX", ""))
os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", YOLO_OFFLINE="true")

Result = dict[str, Any]


def output_of(*command: object) -> str:
    words = [*PREFIX, *map(str, command)]
    done = subprocess.run(words, capture_output=True, text=True, check=False, cwd=ROOT)
    if done.returncode != 0:
        raise SystemExit(f"{shlex.join(words)} exited with {done.returncode}:\n{done.stderr}")
    return done.stdout


def bench(model: Path, *options: object) -> Result:
    """The result of a race in which every contestant must pass parity."""
    result: Result = json.loads(output_of(RUNOFF, "bench", model, *options, "--json", "-"))
    for row in result["contestants"]:
        if row["status"] != "ok":
            raise SystemExit(f"{row['name']} is {row['status']} on {model}: {row['reason']}")
    return result


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_heading(*cells: str) -> None:
    print_row(*cells)
    print("|" + "---|" * len(cells))
