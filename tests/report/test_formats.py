"""`runoff report` and -o: each format, read back by an independent parser where there is one."""

import csv
import io
import json
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from results import HOSTILE, contestant, fleet, hostile_result, result, save
from scenes import DIGIT_IMAGES, DIGITS, QUICK


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.texts, self.tables, self.bold = [], [], [], []
        self.in_cell = False
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        if tag == "table":
            self.tables.append([])
        elif tag == "tr":
            self.tables[-1].append([])
        elif tag in ("td", "th"):
            self.tables[-1][-1].append("")
            self.in_cell = True

    def handle_endtag(self, tag):
        self.in_cell &= tag not in ("td", "th")

    def handle_data(self, data):
        if data.strip() and self.lasttag not in ("style", "script"):
            self.texts.append(data)
        if self.in_cell:
            self.tables[-1][-1][-1] += data
            self.bold += [data] if self.lasttag in ("b", "strong") else []


def report(runoff, form, *arguments):
    done = runoff("report", *arguments, "--format", form)
    assert done.returncode == 0, done.stderr
    return done.stdout


def page_of(runoff, form, *arguments):
    markup = report(runoff, form, *arguments)
    return Page(MarkdownIt().enable("table").render(markup) if form == "md" else markup)


@pytest.fixture(params=[1, 2], ids=["one machine", "two"])
def hostile(request, tmp_path):
    return [save(tmp_path / f"{n}.json", hostile_result(HOSTILE[n])) for n in range(request.param)]


@pytest.mark.parametrize("form", ["html", "md"])
def test_names_stay_text_in_pages(runoff, hostile, form):
    page = page_of(runoff, form, *hostile)
    assert set(HOSTILE) <= {cell.removesuffix(" 1.0") for row in page.tables[0] for cell in row}
    assert len({len(row) for row in page.tables[0]}) == 1
    assert page.tags.count("script") == (form == "html")
    assert "em" not in page.tags


def test_names_stay_text_in_csv(runoff, hostile):
    rows = list(csv.DictReader(io.StringIO(report(runoff, "csv", *hostile).removeprefix("\ufeff"))))
    assert [row["name"] for row in rows[:6]] == [name.replace("=", "'=") for name in HOSTILE]
    assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row.values())
    assert float(rows[0]["p50_ms"]) == hostile_result()["contestants"][0]["latency_ms"]["p50"]


def test_names_stay_text_in_latex(runoff, hostile):
    source = report(runoff, "tex", *hostile).split("\n", 2)[2]
    for name in (r"\textless{}script", r"a\textbar{}b", r"snake\_case", r"100\%", "模型", "=1+1"):
        assert name in source
    assert not re.search(r"(?<!\\)[%_#<>|]", source)


def test_names_stay_text_in_svg(runoff, hostile, tmp_path):
    assert runoff("report", *hostile, "--charts", tmp_path / "charts").returncode == 0
    charts = [ElementTree.parse(file).getroot() for file in sorted(tmp_path.glob("charts/*.svg"))]
    for chart in (charts[0], ElementTree.fromstring(report(runoff, "svg", *hostile))):
        assert set(HOSTILE) <= set(chart.itertext())


def test_a_race_its_profile_and_its_capacity_share_a_page(runoff, tmp_path):
    common = (DIGITS, "-rnative", "-ronnxruntime", "-i", DIGIT_IMAGES, "--task", "classify", *QUICK)
    for command, *more in (["bench"], ["profile"], ["capacity", "--batch", 1], ["check"]):
        arguments = common[:-4] if command == "check" else common
        files = ("--json", f"{command}.json", "-o", f"{command}.html", "-o", f"{command}.csv")
        done = runoff(command, *arguments, *more, *files)
        assert done.returncode == 0, done.stderr
        direct = (runoff.folder / f"{command}.html").read_text()
        assert direct == report(runoff, "html", f"{command}.json")
        if command != "profile":
            assert runoff("report", f"{command}.json").stdout == done.stdout
    page = page_of(runoff, "html", "profile.json", "capacity.json", "bench.json")
    verdict = json.loads((runoff.folder / "bench.json").read_text())["verdict"]["text"]
    wanted = [verdict, "Latency", "Time against the fastest", "Through the race", "Warm-up"]
    wanted += ["Distribution, end to end", "The parts of a request", "Peak memory", "Size on disk"]
    wanted += ["Throughput against p99 latency", "Parity", "top-1 agreement", "Placement"]
    wanted += ["Profile", "Environment", "To repeat it"]
    places = [page.texts.index(words) for words in wanted]
    assert places == sorted(places)
    assert places[0] == 3
    assert page.texts[-3].startswith(f"runoff bench {DIGITS} -rnative")
    assert page.texts[-3].endswith("--warmup 2")


@pytest.mark.parametrize("form", ["html", "md"])
def test_many_machines_get_a_table_for_each_model(runoff, tmp_path, form):
    page = page_of(runoff, form, fleet(tmp_path))
    large, _, small, machines = page.tables
    assert small[0] == ["device", "torch", "onnxruntime", "openvino", "tensorrt", "verdict"]
    assert [row[0] for row in small[1:]] == [f"device-{n}" for n in range(9)]
    assert (small[1][4], large[9][3]) == ("1.50 ± 0.03 ms", "100 ± 2 s")
    assert page.bold == [row[4] for table in page.tables[:3] for row in table[1:]]
    assert "openvino 1.0" in machines[1][3]
    [change] = {text for text in page.texts if text.startswith("The ranking changes: onnx")}
    assert "ahead of openvino on device-6 (4.00x), device-7 (4.00x) and device-8" in change
    assert not any("workloads differ" in text for text in page.texts)
    percentiles = page_of(runoff, form, tmp_path, "--statistic", "percentiles")
    assert percentiles.tables[2][1][4].count(" / ") == 2


def test_a_runtime_keeps_its_colour(runoff, tmp_path):
    def colour(*names):
        file = save(tmp_path / "r.json", result({name: 1 + n for n, name in enumerate(names)}))
        return set(re.findall(r'fill="(#\w+)"><title>openvino', report(runoff, "svg", file)))

    assert colour("openvino", "torch") == colour("native", "torch", "openvino") == {"#009e73"}


def test_races_are_never_pooled_and_differences_are_named(runoff, tmp_path):
    save(tmp_path / "a.json", result({"native": 10}))
    save(tmp_path / "b.json", result({"native": 30}, sha256="b" * 64))
    save(tmp_path / "c.json", result({"native": 50}, "other", shape=(1, 3, 64, 64)))
    page = page_of(runoff, "md", tmp_path, tmp_path / "a.json", "--statistic", "p50")
    assert [row[:2] for row in page.tables[0][1:]] == [["box #1", "9.99 ms"], ["box #2", "30.0 ms"]]
    words = " ".join(page.texts)
    assert "differ in the model's file: aaaaaaaaaaaa on box #1; bbbbbbbbbbbb on box #2" in words
    assert "ran at 1x3x224x224 here and at 1x3x64x64" in words


def test_devices_are_rows_and_what_may_not_win_is_not_bold(runoff, tmp_path):
    absent = {"status": "unavailable", "latency_ms": None, "device": "cuda"}
    low = contestant("openvino", 1, precision="bf16", precision_allowed=False)
    gpu = contestant("torch-cuda", 2, runtime="torch", device="cuda")
    save(tmp_path / "a.json", result([contestant("torch", 9), gpu], "big"))
    save(tmp_path / "b.json", result([contestant("torch", 8), low, gpu | absent], "small"))
    page = page_of(runoff, "html", tmp_path, "--statistic", "p50")
    assert [row[0] for row in page.tables[0]] == ["device", "big (cpu)", "big (cuda)", "small"]
    assert page.bold == [row[1] for row in page.tables[0][1:]]
    assert any("Absent: cuda on small" in text for text in page.texts)


def test_a_report_does_not_grow_with_its_samples(runoff, tmp_path):
    file = save(tmp_path / "r.json", result([contestant(n, 5, 504_000) for n in ("a", "b")]))
    assert len(report(runoff, "html", file)) < 200_000


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "not a result"),
        ('{"schema": 1, "contestants": [', "cut off"),
        ('{"schema": 2, "contestants": []}', "version of runoff"),
        ("[" * 100, "nested"),
        ('{"schema": 1, "contestants": [{"name": 3}]}', "contestants[0].name"),
        (json.dumps(result({"a": 1})).replace('"p50": ', '"p50": -'), "latency_ms.p50"),
    ],
)
def test_a_bad_result_is_named_and_nothing_is_overwritten(runoff, tmp_path, content, words):
    (tmp_path / "r.json").write_text(content)
    (tmp_path / "r.html").write_text("earlier")
    done = runoff("report", tmp_path / "r.json", "-o", tmp_path / "r.html")
    assert done.returncode == 2
    assert words in done.stderr
    assert "r.json" in done.stderr
    assert (tmp_path / "r.html").read_text() == "earlier"


@pytest.mark.parametrize("target", ["r.pdf", "absent/r.html", "r.json"])
def test_a_bad_target_is_refused_before_the_race(runoff, target):
    done = runoff("bench", DIGITS, "-o", target)
    assert (done.returncode, done.stdout) == (2, "")
    assert target in done.stderr
