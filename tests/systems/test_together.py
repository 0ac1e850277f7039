"""What holds for the packages together."""

import re
import zipfile

import pytest
from systems import DOWNLOADS, ROOT, output_of

pytestmark = pytest.mark.heavy


@pytest.mark.parametrize("name", ["linux", "arm"])
def test_a_tarball_needs_only_glibc_2_31(name, request):
    system = request.getfixturevalue(name)
    for file in (system.program, next(system.prefix.rglob("librunoff.so"))):
        facts = output_of("readelf", "--dynamic", "--version-info", file)
        needed = re.findall(r"NEEDED.*\[(.*)\]", facts)
        assert [each for each in needed if not re.match(r"lib(c|m|dl|pthread)\.|ld-", each)] == []
        versions = re.findall(r"Name: (\w+?)_(\d+)\.(\d+)", facts)
        assert {family for family, _, _ in versions} == {"GLIBC"}
        assert max((int(major), int(minor)) for _, major, minor in versions) <= (2, 31)


def test_the_x86_tarball_runs_and_fails_cleanly_on_that_glibc(linux):
    folder = DOWNLOADS / "glibc-amd64/lib/x86_64-linux-gnu"
    old = (folder / "ld-linux-x86-64.so.2", "--library-path", folder, linux.program)
    table = ROOT / "tests/training/stored/shop.csv"
    assert "R²" in linux.run(*old, "train", table, "--target=price", "--threads=2", "-o", "m.onnx")
    assert "there is no file" in linux.run(*old, "inspect", "absent.onnx", status=2)


def test_results_of_all_three_make_one_report(linux, arm, windows):
    for name, system in [("linux", linux), ("arm", arm), ("windows", windows)]:
        system("bench", "größe 1.onnx", "-r", "native", "--runs", 10, "--json", "r.json")
        (system.folder / "r.json").rename(windows.folder / f"of {name}.json")
    files = [windows.folder / f"of {name}.json" for name in ("linux", "arm", "windows")]
    linux("report", *files, "-o", "all.md")
    windows("report", "of *.json", "-o", "all.md")
    for system in (linux, windows):
        page = (system.folder / "all.md").read_text()
        assert [word for word in ("Wine", "aarch64 emulated", "Debian") if word not in page] == []


def test_the_dotnet_package_has_each_library():
    (package,) = (ROOT / "dist").glob("*.nupkg")
    with zipfile.ZipFile(package) as archive:
        assert {name for name in archive.namelist() if name.startswith("runtimes/")} == {
            "runtimes/linux-x64/native/librunoff.so",
            "runtimes/linux-arm64/native/librunoff.so",
            "runtimes/win-x64/native/runoff.dll",
        }
