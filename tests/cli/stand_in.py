"""The stand-in for NVIDIA's driver, which the program finds as it would the real one."""

from pathlib import Path

FOLDER = Path(__file__).resolve().parents[2] / "build/tests/cuda/stand_in"
VARIABLES = {"LD_LIBRARY_PATH": str(FOLDER)}
GPU = "native,device=cuda,opt.libraries=off,name=gpu"


def assert_passes_on_the_gpu(runoff, model, *options):
    """With no step on the host."""
    once = ("--runs=1", "--warmup=0")
    row = runoff.result("bench", model, "-r", GPU, *once, *options, env=VARIABLES)["rows"]["gpu"]
    assert (row["status"], set(row["placement"]["devices"])) == ("ok", {"cuda"}), row["placement"]
