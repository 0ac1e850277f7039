"""`runoff suite --host`, against a real sshd on loopback."""

import contextlib
import getpass
import json
import os
import shutil
import signal
import socket
import subprocess
import threading

import numpy as np
import onnx
import pytest
from scenes import DIGIT_IMAGES, DIGITS, held_worker, processes_of, wait_until
from servers import free_port

pytestmark = pytest.mark.heavy


class Cable:
    """Carries connections to a port, counts what goes there, and can be cut."""

    def __init__(self, port):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.ends, self.sent = [], 0
        threading.Thread(target=self.accept, args=(port,), daemon=True).start()

    def accept(self, port):
        with contextlib.suppress(OSError):
            while True:
                pair = [self.listener.accept()[0], socket.create_connection(("127.0.0.1", port))]
                self.ends += pair
                for ends in (pair, pair[::-1]):
                    threading.Thread(target=self.carry, args=ends, daemon=True).start()

    def carry(self, source, target):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                self.sent += len(data)
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    def cut(self):
        for end in list(self.ends):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def network(runoff, tmp_path_factory):
    """The cable to the hosts `box` and `twin`, and the options to reach them and `dead`."""
    folder = tmp_path_factory.mktemp("ssh")
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-qted25519", "-N", "", "-f", folder / key], check=True)
    port = free_port()
    variables = {**runoff.variables, "RUNOFF_CACHE": runoff.folder / "host's cache"}
    settings = " ".join(f'"{name}={value}"' for name, value in variables.items() if value)
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nPidFile none\nStrictModes no\n"
        f"AuthorizedKeysFile {folder}/user.pub\nUsePAM yes\nPasswordAuthentication no\n"
        f"KbdInteractiveAuthentication no\nSetEnv {settings}\n"
    )
    cable = Cable(port)
    (folder / "known").write_text("box " + (folder / "host.pub").read_text())
    (folder / "config").write_text(
        f"Host dead\nPort {free_port()}\nHost *\nHostName 127.0.0.1\nHostKeyAlias box\n"
        f"Port {cable.listener.getsockname()[1]}\nIdentityFile {folder}/user\nIdentitiesOnly yes\n"
        f"UserKnownHostsFile {folder}/known\n"
    )
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    sshd = shutil.which("sshd") or "/usr/sbin/sshd"
    with subprocess.Popen([sshd, "-Def", folder / "sshd_config"]) as server:
        wait_until(lambda: answers(port))
        yield cable, ("--ssh-config", folder / "config", "--host-runoff", runoff.binary)
        server.terminate()
    cable.listener.close()


def write_suite(folder, *models):
    """Its model has 3 MB of external data, in another folder than the suite."""
    (folder / "it's").mkdir()
    net = onnx.load(DIGITS)
    ballast = np.random.default_rng(0).integers(0, 256, 3_000_000, np.uint8)
    net.graph.initializer.append(onnx.numpy_helper.from_array(ballast, "ballast"))
    onnx.save(net, folder / "net $(x).onnx", save_as_external_data=True, location="net.data")
    shutil.copytree(DIGIT_IMAGES, folder / "it's" / "digits")
    text = "runtimes = 'native'\nruns = 12\nwarmup = 1\ninputs = 'digits'\n"
    for name, more in zip("abc", models, strict=False):
        text += f"[[model]]\nname = '{name}'\nsource = '../net $(x).onnx'\n{more}\n"
    (folder / "it's" / "s.toml").write_text(text)
    return folder / "it's" / "s.toml"


def results(runoff):
    files = runoff.folder.glob("s-results/*/*.json")
    return {f"{file.parent.name}/{file.stem}": json.loads(file.read_text()) for file in files}


def test_hosts_get_what_they_lack_and_a_dead_one_spoils_nothing(runoff, network, tmp_path):
    cable, ssh = network
    suite = write_suite(tmp_path, "", "")
    box = f"{getpass.getuser()}@box"
    done = runoff("suite", suite, *ssh, "--host", box, "--host", "dead", "--host", "twin")
    assert done.returncode == 1
    assert "dead could not be used, with 2 races left" in done.stdout
    found = results(runoff)
    assert sorted(found) == sorted(f"{host}/{name}" for host in (box, "twin") for name in "ab")
    for name, result in found.items():
        assert result["machine"]["label"] == name.split("/")[0]
        assert "host's cache" in result["workload"]["file"]
        assert (result["workload"]["samples"], result["verdict"]["winner"]) == (10, "native")
    sent = cable.sent
    assert sent > 3_000_000
    (suite.parent / "digits" / "9.npy").unlink()
    assert runoff("suite", suite, *ssh, "--host", "twin").returncode == 0
    assert cable.sent - sent < 500_000
    assert results(runoff)["twin/a"]["workload"]["samples"] == 9


def test_a_race_outlives_a_cut_connection(runoff, network, tmp_path):
    cable, ssh = network
    row, started, release = held_worker(tmp_path)
    suite = write_suite(tmp_path, "", f"runtimes = '{row}'", "")
    with runoff.start("suite", suite, *ssh, "--host", "box") as process:
        wait_until(started.exists)
        assert [*results(runoff)] == ["box/a"]
        cable.cut()
        wait_until(lambda: len(cable.ends) > 2)
        release.touch()
        errors = process.communicate(timeout=120)[1]
    assert process.returncode == 0, errors
    assert "the connection was cut" in errors
    assert "went on after the connection was cut" in " ".join(errors.split())
    assert sorted(results(runoff)) == ["box/a", "box/b", "box/c"]
    assert not list(runoff.folder.glob("host's cache/suites/*.json"))
    wait_until(lambda: not processes_of(runoff))


def test_an_interrupt_stops_the_race_on_the_host(runoff, network, tmp_path):
    row, started, _ = held_worker(tmp_path)
    suite = write_suite(tmp_path, "", f"runtimes = '{row}'")
    with runoff.start("suite", suite, *network[1], "--host", "box") as process:
        wait_until(started.exists)
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    wait_until(lambda: not processes_of(runoff))
    assert [*results(runoff)] == ["box/a"]


def test_a_host_without_runoff_is_told_apart(runoff, network, tmp_path):
    more = ("--host", "box", "--host-runoff", "/absent/runoff")
    done = runoff("suite", write_suite(tmp_path, ""), *network[1], *more)
    assert done.returncode == 1
    assert "install runoff there" in done.stderr
