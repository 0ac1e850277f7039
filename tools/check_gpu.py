"""Builds runoff, and runs all its GPU checks and benchmarks, with no network.

It is run from the bundle that `./dev package gpu` makes, on a machine with a GPU, nvcc, CMake, a
C++ compiler and PyTorch. Each step's output goes to a file in gpu-results/.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUNDLED = ROOT / "bundled"
RESULTS = ROOT / "gpu-results"
SOURCES = {"jpeg": "libjpeg-turbo", "utf8proc": "utf8proc", "zlib": "zlib", "gtest": "googletest"}


def step(name: str, *command: object, unwanted: tuple[str, ...] = ()) -> bool:
    """It fails too if its output has any of the `unwanted` phrases."""
    start = time.monotonic()
    log = RESULTS / f"{name.replace(' ', '-')}.txt"
    with log.open("w") as stream:
        try:
            words = [*map(str, command)]
            status = subprocess.run(words, stdout=stream, stderr=stream, check=False).returncode
        except OSError as error:
            status = stream.write(f"{error}\n")
    output = log.read_text(errors="replace")
    said = [line for line in output.splitlines() if any(phrase in line for phrase in unwanted)]
    passes = status == 0 and not said
    print(f"{'ok' if passes else 'FAILED':7}{name} ({time.monotonic() - start:.0f} s)", flush=True)
    if not passes or name == "benchmarks":
        print("\n".join(said) or output[-3000:], flush=True)
    return passes


def build(folder: Path, capability: str) -> bool:
    settings = [f"-DRUNOFF_{name}_SOURCE={BUNDLED / tree}" for name, tree in SOURCES.items()]
    settings += [f"-DCMAKE_INCLUDE_PATH={BUNDLED / 'include'}", f"-DRUNOFF_GPUS={capability}"]
    settings += ["-DRUNOFF_CUDA=REQUIRED"]
    jobs = f"-j{len(os.sched_getaffinity(0))}"
    return step(
        "configure", "cmake", "-S", ROOT, "-B", folder, "-DRUNOFF_TESTS=ON", *settings
    ) and step("build", "cmake", "--build", folder, jobs, "--target", "gpu_checks")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rehearse", action="store_true", help="on the stand-in, with no figures")
    rehearses = parser.parse_args().rehearse
    folder = ROOT / "build"
    RESULTS.mkdir(exist_ok=True)
    if rehearses:
        # The stand-in's tests turn it into a GPU that is too old for TF32.
        capability = "75;80"
        os.environ["LD_LIBRARY_PATH"] = str(folder / "tests/cuda/stand_in")
    else:
        import torch

        if not torch.cuda.is_available():
            raise SystemExit("PyTorch finds no GPU here; --rehearse tries the steps without one")
        capability = "{}{}".format(*torch.cuda.get_device_capability())
        os.environ["RUNOFF_TEST_GPU"] = "real"
    if not build(folder, capability):
        return 1

    runoff, tests = folder / "runoff", folder / "tests/cuda/cuda_test"
    passed = [step("doctor", runoff, "doctor"), step("kernels", tests)]
    rows = ["-rnative,device=cuda", "-rnative,device=cuda,opt.libraries=off"]
    # The engine goes on past both, with the right results. The real libraries refuse the stand-in.
    unwanted = ("could not be captured",) + ("could not be tried",) * (not rehearses)
    for model in sorted((BUNDLED / "models").glob("*.onnx")):
        shape = ["--shape=1x3x64x64"] if model.stem == "resnet18" else []
        check = (runoff, "check", model, "-rnative", *rows, *shape, "--json=-")
        passed.append(step(f"parity of {model.stem}", *check, unwanted=unwanted))
    benchmark = (ROOT / "benchmarks/gpu.py", BUNDLED / "models/resnet18.onnx")
    passed.append(step("benchmarks", sys.executable, *benchmark, *["--rehearse"] * rehearses))
    if not rehearses:
        sanitizer = shutil.which("compute-sanitizer") or "/usr/local/cuda/bin/compute-sanitizer"
        for tool, chosen in [("memcheck", "Gpu*"), ("racecheck", "*Twenty*:*Round*")]:
            words = (f"--tool={tool}", "--error-exitcode=1", tests, f"--gtest_filter={chosen}")
            passed.append(step(f"compute-sanitizer {tool}", sanitizer, *words))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
