"""Workers that misbehave, signals, and a disk that fills."""

import json
import resource
import signal

import pytest
from scenes import DIGITS, QUICK, processes_of, wait_until, worker

FAULTS = {
    "illegal": ("def time(self, r): os.kill(os.getpid(), signal.SIGILL)", "SIGILL"),
    "killed": ("def infer(self, r): os.kill(os.getpid(), signal.SIGKILL)", "memory"),
    "exits": ("def load(self, r): sys.exit('no licence')", "no licence"),
    "raises": ("def bind(self, r): raise MemoryError('out of memory')", "out of memory"),
    "hangs": ("def infer(self, r): time.sleep(1000)", "hung"),
    "floods": ("def load(self, r):\n    while True: print('x' * 100000)", "hung"),
    "babbles": ("def load(self, r): os.write(4, b'hello\\n'); time.sleep(1000)", "worker"),
    "endless": ("def load(self, r):\n    while True: os.write(4, b'x' * 65536)", "worker"),
    "strays": (
        """
        def infer(self, r):
            reply = super().infer(r)
            reply['outputs'][0]['offset'] = 1 << 40
            return reply
        """,
        "",
    ),
    "boasts": (
        """
        def time_calls(self, first, count):
            time.sleep(0.02 * count)
            return 2_000_000 * count
        """,
        "do not add up",
    ),
    "shaves": (
        """
        def time_calls(self, first, count):
            time.sleep(0.012 if count else 0)
            return super().time_calls(first, count)
        """,
        "do not add up",
    ),
    "negative": ("def time_calls(self, first, count): return -5", "impossible"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_worker_costs_only_its_row(runoff, tmp_path, fault):
    methods, words = FAULTS[fault]
    specs = ("-r", worker(tmp_path, "bad", methods), "-r", "native")
    patience_s = 4 if words == "hung" else 60
    result = runoff.result("bench", DIGITS, *QUICK, *specs, "--timeout", patience_s, status=1)
    row = result["rows"]["bad"]
    assert (row["status"], row["latency_ms"]) == ("failed", None)
    assert words in row["reason"]
    assert len(row["reason"]) < 1000
    assert result["rows"]["native"]["latency_ms"]["count"] == 30
    assert result["verdict"]["winner"] == "native"
    wait_until(lambda: not processes_of(runoff))


def test_slow_messages_are_not_taken_for_hidden_work(runoff, tmp_path):
    method = "def time(self, r): time.sleep(0.02); return super().time(r)"
    result = runoff.result("bench", DIGITS, *QUICK, "-r", worker(tmp_path, "far", method))
    assert result["rows"]["far"]["latency_ms"]["count"] == 30


def test_a_runtimes_own_printing_does_no_harm(runoff, tmp_path):
    method = "def call(self, feed): print('{}' * 50000, flush=True); return super().call(feed)"
    done = runoff("bench", DIGITS, *QUICK, "-r", worker(tmp_path, "loud", method))
    assert done.returncode == 0
    assert "{}" not in done.stdout + done.stderr


def test_a_cpu_time_is_never_labelled_as_a_gpus(runoff, tmp_path):
    spec = worker(tmp_path, "fallback", "pass") + ",device=cuda"
    result = runoff.result("bench", DIGITS, *QUICK, "-r", spec, status=1)
    assert result["rows"]["fallback"]["status"] == "unavailable"
    assert result["verdict"]["winner"] is None


def test_the_other_workers_are_suspended_during_a_slice(runoff, tmp_path):
    watcher = f"""
        def load(self, request):
            Path({str(tmp_path)!r}, 'pid' + str(os.getpid())).touch()
            return super().load(request)
        def time(self, request):
            for file in Path({str(tmp_path)!r}).glob('pid*'):
                stat = Path('/proc', file.name[3:], 'stat')
                if int(file.name[3:]) != os.getpid() and stat.exists():
                    with open({str(tmp_path / "seen")!r}, 'a') as seen:
                        seen.write(stat.read_text().rpartition(') ')[2][0])
            return super().time(request)
    """
    specs = ("-r", worker(tmp_path, "a", watcher), "-r", worker(tmp_path, "b", watcher))
    runoff.result("bench", DIGITS, *QUICK, *specs)
    assert set((tmp_path / "seen").read_text()) == {"T"}


def start_long_race(runoff, tmp_path):
    """Returns in the second heat, when a worker with a child of its own is suspended."""
    method = f"""
        def load(self, request):
            subprocess.Popen(['sleep', '1000'])
            with open({str(tmp_path / "loads")!r}, 'a') as file: file.write('x')
            return super().load(request)
    """
    (tmp_path / "loads").touch()
    specs = ("-r", worker(tmp_path, "parent", method), "-r", "native")
    process = runoff.start("bench", DIGITS, *specs, "--time", 600, "--json", tmp_path / "r.json")
    wait_until(lambda: len((tmp_path / "loads").read_text()) >= 2)
    wait_until(lambda: "T" in processes_of(runoff).values())
    return process


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_writes_a_partial_result_and_leaves_nothing(runoff, tmp_path, number):
    process = start_long_race(runoff, tmp_path)
    process.send_signal(number)
    assert "partial" in process.communicate()[0]
    assert process.returncode == -number
    result = json.loads((tmp_path / "r.json").read_text())
    assert result["partial"] is True
    assert all(row["latency_ms"]["count"] > 0 for row in result["contestants"])
    wait_until(lambda: not processes_of(runoff))
    assert list(runoff.temporary.iterdir()) == []


def test_no_process_survives_sigkill(runoff, tmp_path):
    process = start_long_race(runoff, tmp_path)
    process.kill()
    process.communicate()
    wait_until(lambda: not processes_of(runoff))


def test_a_full_disk_leaves_the_earlier_result_intact(runoff, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))

    target = tmp_path / "r.json"
    target.write_text("earlier")
    race = ("bench", DIGITS, "-r", "native", "--runs", 2000, "--json", target)
    done = runoff(*race, preexec_fn=limit_files)
    assert done.returncode == 1
    assert str(target) in done.stderr
    assert "Use native" in done.stdout
    assert target.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [target]
