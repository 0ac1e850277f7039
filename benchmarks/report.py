"""The time and size of a report on a million real samples.

.venv/bin/python benchmarks/report.py
"""

import tempfile
import time
from pathlib import Path

from harness import ROOT, RUNOFF, output_of, print_heading, print_row

# Each gives a million samples from two contestants. A request is stored with its eight stages.
RACES = {
    "The model alone": ("--runs", 500_000),
    "Half of them whole requests": ("--runs", 250_000, "--boundary", "end-to-end"),
}


def main() -> None:
    print_heading("Samples", "Result MB", "Seconds, the slowest of 3", "Report kB")
    with tempfile.TemporaryDirectory() as folder:
        result, page = Path(folder, "result.json"), Path(folder, "report.html")
        for title, options in RACES.items():
            race = (ROOT / "examples" / "digits.onnx", "-rnative", "-ronnxruntime", "--threads", 1)
            output_of(RUNOFF, "bench", *race, *options, "--json", result)
            times = []
            for _ in range(3):
                start = time.perf_counter()
                output_of(RUNOFF, "report", result, "-o", page)
                times.append(time.perf_counter() - start)
            megabytes, kilobytes = result.stat().st_size / 1e6, page.stat().st_size / 1e3
            print_row(title, f"{megabytes:.0f}", f"{max(times):.2f}", f"{kilobytes:.0f}")


if __name__ == "__main__":
    main()
