"""What is installed, used outside the checkout and with nothing else in the environment."""

import os
import re
import shutil
import socket
import subprocess
import sys
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from json import dumps, load
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from scenes import DIGITS

ROOT = Path(__file__).resolve().parents[2]
BARE = {"PATH": "/usr/bin:/bin"}
RUNTIMES = re.compile(r"lib(c|m|dl|pthread|stdc\+\+|gcc_s)\.so|ld-linux")
ORACLE = onnxruntime.InferenceSession(DIGITS)


def logits(grey):
    return ORACLE.run(None, {"image": np.full((1, 1, 8, 8), grey, np.float32)})[0][0]


PRINTED = pytest.approx(logits(0.5)[0], abs=1e-4)


def output_of(*command, **options):
    done = subprocess.run(
        [*map(str, command)], capture_output=True, text=True, check=False, **options
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def assert_needs_only_the_runtimes(file):
    needed = re.findall(r"NEEDED.*\[(.*)\]", output_of("readelf", "-d", file))
    assert needed
    assert [name for name in needed if not RUNTIMES.match(name)] == []


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """The tarball, unpacked."""
    folder = tmp_path_factory.mktemp("tarball")
    output_of("cpack", "-G", "TGZ", "-B", folder, "--config", ROOT / "build" / "CPackConfig.cmake")
    (tarball,) = folder.glob("*.tar.gz")
    output_of("tar", "xf", tarball, cwd=folder)
    return folder / tarball.name.removesuffix(".tar.gz")


@pytest.fixture
def place(prefix, tmp_path):
    """A folder in which the tarball's program has raced the example."""
    (tmp_path / "examples").mkdir()
    shutil.copy(DIGITS, tmp_path / "examples")
    race = ["bench", "examples/digits.onnx", "-rnative", "--runs=5", "--json=result.json"]
    output_of(prefix / "bin" / "runoff", *race, cwd=tmp_path, env=BARE)
    return tmp_path


def library_of(prefix):
    return next(prefix.rglob("librunoff.so"))


def test_the_tarball_needs_only_the_c_and_cpp_runtimes_and_exports_only_its_interface(prefix):
    assert_needs_only_the_runtimes(prefix / "bin" / "runoff")
    assert_needs_only_the_runtimes(library_of(prefix))
    exported = output_of("nm", "-D", "--defined-only", "-j", library_of(prefix)).split()
    header = (prefix / "include" / "runoff" / "runoff.h").read_text()
    assert set(exported) == set(re.findall(r"RUNOFF_API .*?(runoff_\w+)\(", header))


@pytest.mark.parametrize(
    ("page", "printed"), [("library", PRINTED), ("training", pytest.approx(550, abs=10))]
)
def test_the_cpp_example_builds_with_find_package(prefix, place, example, page, printed):
    assert len(example("cpp", page).splitlines()) <= 10
    shutil.copy(ROOT / "tests/training/stored/shop.csv", place)
    (place / "example.cpp").write_text(example("cpp", page))
    (place / "CMakeLists.txt").write_text(example("cmake"))
    strict = "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Wpedantic -Werror"
    output_of("cmake", "-Bout", "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}", strict, cwd=place)
    output_of("cmake", "--build", "out", cwd=place)
    assert float(output_of(place / "out" / "example", cwd=place, env=BARE)) == printed


@pytest.mark.parametrize("package", ["runoff", "runoff-engine"])
def test_the_c_example_builds_with_pkg_config(prefix, place, example, package):
    alone = package == "runoff-engine"
    opened = "examples/digits.onnx" if alone else "result.json"
    (place / "example.c").write_text(example("c").replace("result.json", opened))
    folder = library_of(prefix).parent
    found = {**BARE, "PKG_CONFIG_PATH": str(folder / "pkgconfig")}
    flags = output_of("pkg-config", "--cflags", "--libs", package, env=found).split()
    output_of(
        "cc", "-std=c99", "-Wall", "-Wpedantic", "-Werror", "-s", "example.c", *flags, cwd=place
    )
    variables = BARE if alone else {**BARE, "LD_LIBRARY_PATH": str(folder)}
    assert float(output_of(place / "a.out", cwd=place, env=variables)) == PRINTED
    if alone:
        assert_needs_only_the_runtimes(place / "a.out")
        assert (place / "a.out").stat().st_size <= 3_000_000


def test_a_project_in_c_alone_embeds_the_engine_with_find_package(prefix, place, example):
    (place / "example.c").write_text(example("c").replace("result.json", "examples/digits.onnx"))
    project = example("cmake").replace("example CXX", "example C").replace(".cpp", ".c")
    (place / "CMakeLists.txt").write_text(project.replace("runoff::runoff", "runoff::engine"))
    output_of("cmake", "-Bout", "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=place)
    output_of("cmake", "--build", "out", cwd=place)
    assert float(output_of(place / "out" / "example", cwd=place, env=BARE)) == PRINTED


def test_bash_completes_commands_options_and_runtimes(prefix):
    script = prefix / "share" / "bash-completion" / "completions" / "runoff"
    asks = 'source $0; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _runoff; echo "${COMPREPLY[@]}"'
    for typed, offered in [("ben", "bench"), ("run --tru", "--trust"), ("run -r ope", "openvino")]:
        assert output_of("bash", "-c", asks, script, "runoff", *typed.split()).strip() == offered


@pytest.mark.heavy
def test_the_man_page_and_the_other_completions_are_sound(prefix):
    share = prefix / "share"
    page = subprocess.run(
        ["man", "--warnings", "-l", share / "man/man1/runoff.1"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert (page.stderr, "--runtime SPEC" in page.stdout) == ("", True)
    output_of("zsh", "-n", share / "zsh/site-functions/_runoff")
    asks = f"source {share}/fish/vendor_completions.d/runoff.fish; complete -C 'runoff run --tru'"
    assert output_of("fish", "--no-config", "-c", asks).startswith("--trust\t")


@pytest.mark.heavy
def test_the_deb_depends_on_the_runtimes_alone(tmp_path):
    output_of(
        "cpack", "-G", "DEB", "-B", tmp_path, "--config", ROOT / "build" / "CPackConfig.cmake"
    )
    (package,) = tmp_path.glob("*.deb")
    depends = output_of("dpkg-deb", "--field", package, "Depends").split(",")
    assert {each.split()[0] for each in depends} <= {"libc6", "libgcc-s1", "libstdc++6"}
    output_of("dpkg-deb", "--extract", package, tmp_path / "root")
    assert "native" in output_of(tmp_path / "root/usr/bin/runoff", "inspect", DIGITS, env=BARE)


@pytest.mark.heavy
def test_the_wheel_runs_the_main_job_and_the_python_example(place, example):
    # Beside the tests' build and with its settings, so that ccache has its objects.
    cache = (ROOT / "build" / "CMakeCache.txt").read_text()
    werror = re.search(r"RUNOFF_WERROR:BOOL=(\w+)", cache)[1]
    compiler = re.search(r"CMAKE_CXX_COMPILER:\w+=(.*)", cache)[1]
    settings = [f"-Cbuild-dir={ROOT}/build-wheel", f"-Ccmake.define.RUNOFF_WERROR={werror}"]
    settings.append(f"-Ccmake.define.CMAKE_CXX_COMPILER={compiler}")
    output_of(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", place, *settings, ROOT)
    (wheel,) = place.glob("runoff-*-py3-none-linux_*.whl")
    output_of(sys.executable, "-m", "venv", place / "env")
    programs = place / "env" / "bin"
    output_of(programs / "pip", "install", "-q", f"{wheel}[onnxruntime]")
    clean = {"cwd": place, "env": {**BARE, "HOME": str(place)}}
    race = output_of(programs / "runoff", "bench", "examples/digits.onnx", "--time=2", **clean)
    assert re.search(r"^  onnxruntime \S+ +(ok|reference)", race, re.MULTILINE)
    assert float(output_of(programs / "python", "-c", example("python"), **clean)) == PRINTED
    assert (place / "mine.json").exists()


@pytest.fixture
def dotnet(tmp_path):
    if not shutil.which("dotnet") and not shutil.which("micromamba"):
        pytest.skip("needs the .NET SDK, or micromamba to install it")
    quiet = dict.fromkeys(
        ("DOTNET_CLI_TELEMETRY_OPTOUT", "DOTNET_NOLOGO", "MSBUILDDISABLENODEREUSE"), "1"
    )
    own = {"DOTNET_CLI_HOME": str(tmp_path), "NUGET_PACKAGES": str(tmp_path / "packages")}
    variables = {
        **os.environ,
        **quiet,
        **own,
        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
        "UseSharedCompilation": "false",
    }
    shutil.copytree(
        ROOT / "bindings" / "dotnet",
        tmp_path / "dotnet",
        ignore=shutil.ignore_patterns("bin", "obj"),
    )
    (tmp_path / "feed").mkdir()
    sources = f'<packageSources><clear/><add key="own" value="{tmp_path}/feed"/></packageSources>'
    (tmp_path / "nuget.config").write_text(f"<configuration>{sources}</configuration>")
    return {
        "cwd": tmp_path,
        "env": {**variables, "RunoffLibrary": str(ROOT / "build" / "librunoff.so")},
    }


@pytest.mark.heavy
def test_the_csharp_example_builds_from_the_nuget_package(place, dotnet, example, module):
    module.train(ROOT / "tests/training/stored/shop.csv", place / "shop.onnx", target="price")
    output_of("dotnet", "pack", "dotnet/Runoff", "-o", "feed", "-warnaserror", **dotnet)
    output_of("dotnet", "new", "console", "-o", "app", "--no-restore", **dotnet)
    output_of("dotnet", "add", "app", "package", "Runoff", "-n", **dotnet)
    more = """
        using var named = session.Run(Input.Of("image", image, 1, 1, 8, 8));
        Console.WriteLine(named.Values<float>()[0]);
        try { session.Run<float>(image, [64]); }
        catch (RunoffException error) { Console.WriteLine(error.Status); }
        using var task = new Session("result.json", new() { Processing = "task = 'classify'" });
        using var predicted = task.Predict(new byte[64], 8, 8, 1);
        Console.WriteLine(predicted.Prediction.Contains("classes"));
        using var shop = new Session("shop.onnx");
        using var priced = shop.PredictRow(new Dictionary<string, object?>
            { ["line"] = "north", ["pressure"] = null, ["Größe"] = 5.5 });
        Console.WriteLine(Math.Abs(priced.Values<float>()[0] - 555) < 15);"""
    (place / "app" / "Program.cs").write_text(example("csharp") + more, encoding="utf-8")
    first, second, *rest = output_of("dotnet", "run", "--project", "app", **dotnet).split()
    assert (float(first), float(second), *rest) == (PRINTED, PRINTED, "BadInput", "True", "True")


@pytest.mark.heavy
def test_the_dotnet_sample_serves_concurrent_requests(place, dotnet):
    output_of("dotnet", "build", "dotnet/Server", "-o", "server", "-warnaserror", **dotnet)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(grey):
        body = dumps({"shape": [1, 1, 8, 8], "values": [grey] * 64}).encode()
        with direct.open(f"http://127.0.0.1:{port}/", body, timeout=60) as answer:
            np.testing.assert_allclose(load(answer)["values"], logits(grey), atol=1e-4)

    command = ["dotnet", "server/Server.dll", "result.json", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **dotnet) as server:
        try:
            assert server.stdout.readline().startswith("Serving on native")
            with ThreadPoolExecutor(8) as pool:
                list(pool.map(ask, np.linspace(0, 1, 64).tolist()))
        finally:
            server.kill()
