"""What the tests of the whole field share, since it is slow to build."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from contract import Subject

HERE = Path(__file__).resolve().parent
BUILD = HERE.parent.parent / "build"


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def use_shared_cache(runoff, shared_cache):
    # Inductor keeps its precompiled headers among the temporary files.
    runoff.variables |= dict.fromkeys(("RUNOFF_CACHE", "TMPDIR"), str(shared_cache))


@pytest.fixture(scope="session")
def subject(tmp_path_factory):
    return Subject(tmp_path_factory.mktemp("subject"))


@pytest.fixture(scope="session")
def tensorflow_env():
    own = BUILD / "tensorflow"
    return own if own.is_dir() else Path(sys.prefix)


@pytest.fixture(scope="session")
def forms(subject, tensorflow_env):
    """The folder of the subject's TensorFlow and LiteRT forms."""
    command = [tensorflow_env / "bin/python", HERE / "tensorflow_forms.py", subject.folder]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return subject.folder


@pytest.fixture
def dotnet():
    if not shutil.which("dotnet") and not shutil.which("micromamba"):
        pytest.skip("needs the .NET SDK, or micromamba to install it")


@pytest.fixture(scope="session")
def simulated_prefix(tmp_path_factory):
    """An environment with a driver, NVML, TensorRT and a GPU build of ONNX Runtime, all made up."""
    prefix = tmp_path_factory.mktemp("simulated")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", prefix], check=True)
    [packages] = prefix.glob("lib/*/site-packages")
    [real] = Path(sys.prefix).glob("lib/*/site-packages")
    (packages / "real.pth").write_text(str(real))
    shutil.copytree(HERE / "simulated/tensorrt", packages / "tensorrt")
    driver = prefix / "lib/libcuda.so.1"
    build = [os.environ.get("CXX", "c++"), "-std=c++20", "-shared", "-fPIC", "-DFMT_HEADER_ONLY"]
    build += ["-I", HERE.parent.parent / "src"]
    subprocess.run([*build, HERE / "simulated/driver.cpp", "-o", driver], check=True)
    (prefix / "lib/libnvidia-ml.so.1").symlink_to(driver)
    [library] = real.glob("onnxruntime/capi/libonnxruntime.so*")
    provider = [HERE / "simulated/provider.cpp", f'-DREAL_LIBRARY="{library}"', driver]
    subprocess.run([*build, *provider, "-o", prefix / "lib/libonnxruntime.so"], check=True)
    return prefix


@pytest.fixture
def simulated(runoff, simulated_prefix):
    runoff.variables["LD_LIBRARY_PATH"] = str(simulated_prefix / "lib")
    runoff.variables["SIMULATED_FOLDER"] = str(runoff.folder)
    return f"env={simulated_prefix}"
