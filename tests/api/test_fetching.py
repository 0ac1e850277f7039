"""A library that the system lacks, fetched from a local mirror."""

import hashlib
import subprocess
import tarfile
from pathlib import Path

import pytest

FETCHING = Path(__file__).resolve().parents[2] / "cmake" / "Fetching.cmake"
PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(trial CXX)
include({fetching})
runoff_pin(rare librare-dev {sha256} file://{folder}/upstream/1.0.tar.gz)
runoff_c_library(rare runoff_rare.h runoff_rare rare.c)
add_executable(trial main.cpp)
target_link_libraries(trial dependency::rare)
"""


@pytest.fixture
def configure(tmp_path):
    release = tmp_path / "rare-1.0"
    release.mkdir()
    (release / "runoff_rare.h").write_text('extern "C" int rare();\n')
    (release / "rare.c").write_text("int rare(void) { return 42; }\n")
    (tmp_path / "main.cpp").write_text("#include <runoff_rare.h>\nint main() { return rare(); }\n")
    with tarfile.open(tmp_path / "rare-1.0.tar.gz", "w:gz") as archive:
        archive.add(release, release.name)
    sha256 = hashlib.sha256((tmp_path / "rare-1.0.tar.gz").read_bytes()).hexdigest()
    project = PROJECT.format(fetching=FETCHING, sha256=sha256, folder=tmp_path)
    (tmp_path / "CMakeLists.txt").write_text(project)

    def run(*settings):
        command = ["cmake", "-Bout", "-GNinja", *settings]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        return done.returncode, " ".join(done.stderr.split())

    return run


def test_it_is_fetched_once_and_built(configure, tmp_path):
    assert configure(f"-DRUNOFF_MIRROR=file://{tmp_path}") == (0, "")
    (tmp_path / "rare-1.0.tar.gz").unlink()
    assert configure() == (0, "")
    subprocess.run(["cmake", "--build", "out"], cwd=tmp_path, capture_output=True, check=True)
    assert subprocess.run([tmp_path / "out" / "trial"], check=False).returncode == 42


@pytest.mark.parametrize("mode", ["MISSING", "NONE"])
def test_offline_it_names_the_package(configure, mode):
    status, message = configure(f"-DRUNOFF_FETCH={mode}")
    assert (status, "the package is librare-dev" in message) == (1, True)


def test_another_archive_is_refused(configure, tmp_path):
    (tmp_path / "rare-1.0.tar.gz").write_bytes(b"something else")
    status, message = configure(f"-DRUNOFF_MIRROR=file://{tmp_path}")
    assert (status, "its hash differs" in message) == (1, True)
