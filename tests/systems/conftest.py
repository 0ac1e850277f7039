import pytest
from systems import DOWNLOADS, System, output_of


@pytest.fixture(scope="session")
def windows(tmp_path_factory):
    folder = tmp_path_factory.mktemp("windows")
    variables = {"WINEPREFIX": folder / "wine", "WINEDEBUG": "-all"}
    system = System("windows-x86_64.zip", folder, ["wine"], variables)
    (folder / "wine").mkdir()
    # Its services would otherwise start again with each command.
    for command in (["wineserver", "--persistent"], ["wineboot", "--init"]):
        output_of(*command, env=system.variables)
    yield system
    output_of("wineserver", "--kill", env=system.variables)


@pytest.fixture(scope="session")
def arm(tmp_path_factory):
    """On glibc 2.31, and the oldest core of a Raspberry Pi with 64 bits."""
    variables = {
        "QEMU_LD_PREFIX": DOWNLOADS / "glibc-arm64",
        "QEMU_CPU": "cortex-a53",
        "RUNOFF_EMULATOR": "qemu-aarch64",
    }
    return System(
        "linux-aarch64.tar.gz", tmp_path_factory.mktemp("arm"), ["qemu-aarch64"], variables
    )


@pytest.fixture(scope="session")
def linux(tmp_path_factory):
    return System("linux-x86_64.tar.gz", tmp_path_factory.mktemp("linux"), [], {})
