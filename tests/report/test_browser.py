"""The HTML report in headless Chromium."""

import shutil
from xml.etree import ElementTree

import pytest
from results import HOSTILE, fleet, hostile_result, save
from scenes import DIGIT_IMAGES, DIGITS, QUICK

pytestmark = pytest.mark.heavy

# Labels that leave their chart or cover each other.
UNREADABLE = """() => [...document.querySelectorAll("svg")].flatMap(svg => {
  const frame = svg.getBoundingClientRect();
  const labels = [...svg.querySelectorAll("text")].map(t => [t, t.getBoundingClientRect()]);
  const meet = (a, b) =>
    a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 3 && b.top < a.bottom - 3;
  return labels.filter(([text, box], index) =>
    box.height < 9 || box.left < frame.left - 1 || box.right > frame.right + 1 ||
    labels.slice(index + 1).some(([, other]) => meet(box, other))).map(([t]) => t.textContent);
})"""


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(params=["race", "hostile", "fleet"])
def report(request, runoff, tmp_path):
    results = tmp_path / "results"
    if request.param == "race":
        results.mkdir()
        for command in ("bench", "profile", "capacity"):
            real = ("-i", DIGIT_IMAGES, "--task", "classify", "-rnative", "-ronnxruntime")
            runoff(command, DIGITS, *real, *QUICK, "--json", results / f"{command}.json")
    elif request.param == "hostile":
        save(results / "r.json", hostile_result())
    else:
        fleet(results)
    assert runoff("report", results, "-o", tmp_path / "r.html").returncode == 0
    return tmp_path / "r.html"


def test_the_page_is_whole_offline_and_readable_at_any_width(browser, report):
    backgrounds = set()
    for width, scheme in ((1280, "light"), (375, "dark")):
        page = browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme)
        complaints, requests = [], []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what, seen=complaints: seen.append(what))
        page.on("request", lambda request, seen=requests: seen.append(request.url))
        page.goto(report.as_uri(), wait_until="networkidle")
        assert (complaints, requests) == ([], [report.as_uri()])
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator("svg").count() >= 3
        assert page.evaluate(UNREADABLE) == []
        assert page.locator("p.strong").first.bounding_box()["y"] < 300
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 720, "height": 1000})
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"
    assert page.evaluate("document.documentElement.scrollWidth") <= 720


def test_a_chart_is_saved_from_the_page(browser, runoff, tmp_path):
    runoff("report", save(tmp_path / "r.json", hostile_result()), "-o", tmp_path / "r.html")
    page = browser.new_page()
    page.goto((tmp_path / "r.html").as_uri())
    with page.expect_download() as download:
        page.get_by_text("Save SVG").first.click()
    assert set(HOSTILE) <= set(ElementTree.parse(download.value.path()).getroot().itertext())
