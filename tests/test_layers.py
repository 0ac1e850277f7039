"""The layering of src/: includes point down, and only os/ speaks to the operating system."""

import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parent.parent / "src"

# From the bottom up. Folders on one line may not include each other.
LINES = [
    "base",
    "os",
    "graph",
    "formats",
    "engine",
    "runtimes",
    "workload",
    "worker",
    "sources",
    "training",
    "result stats",
    "report race",
    "serve suite",
    "api cli",
]
HEIGHT = {folder: height for height, line in enumerate(LINES) for folder in line.split()}
SYSTEMS = ("os/linux/", "os/windows/")

LIBRARY_HEADER = re.compile(
    r"(CLI|boost|fmt|hwy|nlohmann|protozero|runoff|stb|toml\+\+)/.*|(cpuid|jerror|mma|jpeglib|utf8proc|zlib)\.h"
)
STANDARD_HEADER = re.compile(r"(?!csignal$)[a-z_]+")
LOSES_WAKE_UPS = re.compile(r"^\s*#\s*include <(latch|barrier|semaphore)>", re.MULTILINE)
# A standard header often declares the system's functions too, so calls are looked for as well.
SYSTEM_CALL = re.compile(
    r"(?<![\w.>:])(?:std::|::)?(fork|exec[lv]p?e?|popen|system|getenv|setenv|signal|raise|kill"
    r"|mmap|madvise|dlopen|dlsym|isatty|ioctl|syscall|sysconf|getpid|usleep|nanosleep|mkdtemp"
    r"|mkstemp|realpath|clock_gettime|posix_\w+|pthread_\w+|sched_\w+)\s*\("
)
COMMENT_OR_STRING = re.compile(r"""//.*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""")


def faults_in(path, code):
    """`path` is relative to src/."""
    folder = path.split("/")[0]
    may_call_system = path.startswith(SYSTEMS)
    for header in re.findall(r'^\s*#\s*include "(.*)"', code, re.MULTILINE):
        other = header.split("/")[0]
        generated = header.endswith(".inc") and "/" not in header
        below = other in HEIGHT and HEIGHT[other] < HEIGHT[folder]
        if not (generated or below or other == folder):
            yield f"{path} includes {header}, which is not below it"
        if header.startswith(SYSTEMS) and header.split("/")[:2] != path.split("/")[:2]:
            yield f"{path} includes {header}, which belongs to one system"
    if may_call_system:
        return
    for header in re.findall(r"^\s*#\s*include <(.*)>", code, re.MULTILINE):
        if not (STANDARD_HEADER.fullmatch(header) or LIBRARY_HEADER.fullmatch(header)):
            yield f"{path} includes the system's <{header}>"
    for call in SYSTEM_CALL.findall(COMMENT_OR_STRING.sub("", code)):
        yield f"{path} calls {call}()"


def test_every_folder_has_its_line():
    assert {path.name for path in SOURCE.iterdir() if path.is_dir()} == set(HEIGHT)


def test_the_sources_keep_to_their_layers():
    files = [path for path in SOURCE.rglob("*") if path.suffix in (".h", ".cpp")]
    assert files
    assert [
        fault
        for file in files
        for fault in faults_in(file.relative_to(SOURCE).as_posix(), file.read_text("utf-8"))
    ] == []


def test_nothing_waits_in_a_way_that_can_hang_under_mingw():
    files = [
        path
        for folder in (SOURCE, Path(__file__).parent)
        for path in folder.rglob("*")
        if path.suffix in (".h", ".cpp")
    ]
    assert files
    assert [file for file in files if LOSES_WAKE_UPS.search(file.read_text("utf-8"))] == []


@pytest.mark.parametrize(
    "code",
    [
        '#include "cli/options.h"',
        '#include "report/table.h"',
        '#include "../cli/options.h"',
        '#include "os/linux/procfs.h"',
        "#include <unistd.h>",
        "#include <csignal>",
        'auto home = std::getenv("HOME");',
        "if (::fork() == 0) {",
    ],
)
def test_a_breach_is_found(code):
    assert len(list(faults_in("race/race.cpp", code))) == 1
