"""Times the engine of the Windows build, under Wine, against the Linux one, in alternation.

./dev package windows && .venv/bin/python benchmarks/windows.py MODEL.onnx
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median, quantiles

from harness import RUNOFF, print_heading, print_row

PAIRS = 30
WINDOWS = ("wine", RUNOFF.parent.parent / "build-windows" / "runoff.exe")


def quietly(*command: object) -> None:
    """Wine's services would hold a pipe open."""
    words = [*map(str, command)]
    with tempfile.NamedTemporaryFile() as log:
        if status := subprocess.run(words, stdout=log, stderr=log, check=False).returncode:
            said = Path(log.name).read_text(errors="replace")
            raise SystemExit(f"{said}{' '.join(words)} ended with status {status}")


def p50_ms(program: tuple[object, ...], model: str, threads: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "result.json")
        race = ("-r", "native", "--threads", threads, "--runs", 30, "--json", result)
        quietly(*program, "bench", model, *race)
        return float(json.loads(result.read_text())["contestants"][0]["latency_ms"]["p50"])


def main() -> None:
    os.environ["WINEDEBUG"] = "-all"
    # Or else Wine's services would start during each race.
    quietly("wineboot")
    quietly("wineserver", "--wait")
    quietly("wineserver", "--persistent=30")
    print_heading("Threads", "Linux, ms", "Windows, ms", "Median ratio", "Quartiles", "Quickest")
    for threads in (1, 2):
        pairs = [
            [p50_ms(program, sys.argv[1], threads) for program in ((RUNOFF,), WINDOWS)]
            for _ in range(PAIRS)
        ]
        low, middle, high = quantiles(windows / linux for linux, windows in pairs)
        times = (f"{median(column):.1f}" for column in zip(*pairs, strict=True))
        # A busy host only ever adds time.
        linux_ms, windows_ms = map(min, zip(*pairs, strict=True))
        ratios = (f"{middle:.3f}", f"{low:.3f} to {high:.3f}", f"{windows_ms / linux_ms:.3f}")
        print_row(threads, *times, *ratios)


if __name__ == "__main__":
    main()
