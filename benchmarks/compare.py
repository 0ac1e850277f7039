"""How often `runoff compare` raises a false alarm, and finds a model that was made 15% slower.

.venv/bin/python benchmarks/compare.py [--pairs 20] [--time 5]
"""

import argparse
import itertools
import subprocess
import tempfile
from pathlib import Path

from harness import ROOT, RUNOFF, output_of, print_heading, print_row
from method import chain_of_products


def fails(*arguments: object) -> bool:
    command = [str(word) for word in (RUNOFF, "compare", *arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False, cwd=ROOT)
    if done.returncode not in (0, 1) or "Cannot judge" in done.stdout:
        raise SystemExit(done.stdout + done.stderr)
    return done.returncode == 1


def measure(folder: Path, pairs: int, time_s: float) -> None:
    plain = chain_of_products(folder / "plain.onnx", 20)
    slow = chain_of_products(folder / "slow.onnx", 23)
    print_heading("Given", "Unchanged: passed", "15% slower: failed")
    race = ("-ronnxruntime", "--time", time_s)
    false_alarms = sum(fails(plain, plain, *race, "--seed", seed) for seed in range(pairs))
    found = sum(fails(plain, slow, *race, "--seed", seed) for seed in range(pairs))
    print_row("Two models", f"{pairs - false_alarms} of {pairs}", f"{found} of {pairs}")

    def result(model: Path, seed: int) -> Path:
        file = folder / f"{model.stem}-{seed}.json"
        control = f"-ronnxruntime,name=control,model={plain}"
        output_of(RUNOFF, "bench", model, *race, control, "--seed", seed, "--json", file)
        return file

    unchanged = [result(plain, seed) for seed in range(pairs + 1)]
    false_alarms = sum(fails(old, new) for old, new in itertools.pairwise(unchanged))
    found = sum(fails(unchanged[seed], result(slow, seed)) for seed in range(pairs))
    title = "Two results, with a control"
    print_row(title, f"{pairs - false_alarms} of {pairs}", f"{found} of {pairs}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=20)
    parser.add_argument("--time", type=float, default=5, help="seconds for each race")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(folder), options.pairs, options.time)


if __name__ == "__main__":
    main()
