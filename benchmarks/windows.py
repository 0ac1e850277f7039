"""Times the engine of the Windows build, under Wine, against the Linux one, in alternation.

./dev package windows && .venv/bin/python benchmarks/windows.py MODEL.onnx
"""

import json
import os
import subprocess
import sys
from statistics import median, quantiles

from harness import RUNOFF, output_of, print_heading, print_row

PAIRS = 30
WINDOWS = ("wine", RUNOFF.parent.parent / "build-windows" / "runoff.exe")


def p50_ms(program: tuple[object, ...], model: str, threads: int) -> float:
    race = ("bench", model, "-r", "native", "--threads", threads, "--runs", 30, "--json", "-")
    return float(json.loads(output_of(*program, *race))["contestants"][0]["latency_ms"]["p50"])


def main() -> None:
    os.environ["WINEDEBUG"] = "-all"
    # Or else Wine's services would start during each race.
    for command in (["wineserver", "--persistent=60"], ["wineboot"]):
        subprocess.run(command, stderr=subprocess.DEVNULL, check=False)
    print_heading("Threads", "Linux, ms", "Windows, ms", "Median ratio", "Quartiles")
    for threads in (1, 2):
        pairs = [
            [p50_ms(program, sys.argv[1], threads) for program in ((RUNOFF,), WINDOWS)]
            for _ in range(PAIRS)
        ]
        low, middle, high = quantiles(windows / linux for linux, windows in pairs)
        times = (f"{median(column):.1f}" for column in zip(*pairs, strict=True))
        print_row(threads, *times, f"{middle:.3f}", f"{low:.3f} to {high:.3f}")


if __name__ == "__main__":
    main()
