"""An HMM's page as a reader meets it: choosing a sequence, zooming in time, and at its limits."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from latentia import HMM, Dataset
from latentia.cli.main import main
from latentia.hmm.inference.checks import MOST_STATES
from latentia.hmm.report import explorer
from latentia.report.charts import PALETTE

HOSTILE = '</script><img src=x onerror="window.hacked=1">'
HOURS = pd.date_range("2023-01-01", periods=4000, freq="h")
ALARMS = {"East": range(100, 4000, 160), "West": range(1000, 4000, 1000), HOSTILE: [5]}  # each lasts two hours


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pumps")
    generator = np.random.default_rng(0)
    parts = []
    for site, starts in ALARMS.items():
        level = generator.normal(2, 0.5, len(HOURS))
        level[np.add.outer(starts, [0, 1])] += 7
        parts.append(pd.DataFrame({"site": site, "time": HOURS, "level": level.round(2)}))
    pd.concat(parts).to_csv(folder / "in.csv", index=False)
    flags = ["-k", "2", "--sequence", "site", "--starts", "8", "--quiet", "-o", str(folder)]
    assert main(["hmm", "fit", str(folder / "in.csv"), *flags]) == 0
    return folder


@pytest.fixture
def visit(browser):
    """Open a page. It may cause no error on the console, no request, and no scrolling to the side."""
    page, problems = browser.new_page(), []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on(
        "request", lambda request: request.url.startswith(("file:", "data:", "blob:")) or problems.append(request.url)
    )

    def go(path, width=1200):
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(Path(path).resolve().as_uri())
        return page

    yield go
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth && !window.hacked")
    page.close()
    assert problems == []


def alarms_drawn(page):
    outline = page.locator(f"#charts figure:last-child path[fill='{PALETTE[1]}']").get_attribute("d")
    return outline.count("M")


def test_every_short_run_is_drawn_and_listed_with_its_times(visit, folder):
    page = visit(folder / "report.html")
    page.get_by_label("Sequence", exact=True).select_option(label="East")
    assert alarms_drawn(page) == 25
    overview = (folder / "viterbi.svg").read_text("utf-8")
    outlines = re.findall(f'<path d="([^"]*)" fill="{PALETTE[1]}"', overview)
    assert sorted(outline.count("M") for outline in outlines) == [1, 3, 25] and ">West<" in overview
    runs = pd.read_csv(folder / "runs.csv", parse_dates=["first_time", "last_time"]).query(
        "sequence == 'West' and state == 1"
    )
    assert runs["first_time"].tolist() == HOURS[[1000, 2000, 3000]].tolist()
    assert runs["last_time"].tolist() == HOURS[[1001, 2001, 3001]].tolist()


@pytest.mark.parametrize("width", [1200, 380])
def test_the_keyboard_chooses_a_sequence_and_zooms(visit, folder, width):
    page = visit(folder / "report.html", width)
    stretch = page.locator("#stretch")
    expect(stretch).to_have_text("From 2023-01-01 00:00 to 2023-06-16 15:00: 4,000 of 4,000 steps.")
    assert alarms_drawn(page) == 1
    page.locator("#sequence").press("End")
    expect(page.locator("#charts svg").first).to_contain_text("West: level")
    assert alarms_drawn(page) == 3
    for key in "Tab", "Enter", "Enter":
        page.keyboard.press(key)
    expect(stretch).to_have_text(
        f"From {HOURS[1500]:%Y-%m-%d %H:%M} to {HOURS[2499]:%Y-%m-%d %H:%M}: 1,000 of 4,000 steps."
    )
    assert alarms_drawn(page) == 1
    for _ in range(4):
        page.get_by_role("button", name="Earlier").press("Enter")
    expect(stretch).to_contain_text("From 2023-01-01 00:00")
    assert alarms_drawn(page) == 0
    page.get_by_role("button", name="Show all").press("Enter")
    assert alarms_drawn(page) == 3


def test_dragging_zooms_and_a_saved_chart_follows(visit, folder):
    page = visit(folder / "report.html")
    page.locator("#sequence").select_option(label="West")
    chart = page.locator("#charts figure").last
    chart.scroll_into_view_if_needed()
    bar = chart.locator(f"path[fill='{PALETTE[1]}']").bounding_box()
    page.mouse.move(bar["x"] - 5, bar["y"])
    page.mouse.down()
    page.mouse.move(bar["x"] + 5, bar["y"])
    page.mouse.up()
    first, last = map(pd.Timestamp, re.findall(r"\d{4}-[-\d]+ \d\d:\d\d", page.locator("#stretch").inner_text()))
    assert HOURS[960] < first < HOURS[1000] < last < HOURS[1040]
    with page.expect_download() as download:
        chart.get_by_role("button", name="Save SVG").click()
    saved = Path(download.value.path()).read_text("utf-8")
    assert "West: Most probable path" in saved and f"{HOURS[1000]:%Y-%m-%d}" in saved


def test_people_are_not_named_on_the_page(tmp_path):
    table = pd.DataFrame({"patient": np.repeat(["Ada Example", "Bo Sample"], 30), "x": np.arange(60.0) % 7.5})
    data = Dataset.from_frame(table, sequence="patient")
    HMM(2, n_init=2, random_state=0).fit(data).report(tmp_path / "page.html", data)
    text = (tmp_path / "page.html").read_text("utf-8")
    assert "Example" not in text and "Sequence 1" in text


def random_model(k, **emissions):
    return HMM.from_parameters(np.full(k, 1 / k), (np.eye(k) + 1 / k) / 2, **emissions)


@pytest.mark.parametrize(
    ("make", "lengths", "said"),
    [
        (lambda: random_model(MOST_STATES, rates=np.arange(1, MOST_STATES + 1)), [30, 30], "24 commonest states"),
        (lambda: random_model(2, means=[0, 3], covariances=[1, 1]), [400_000], "pools every 2 steps"),
        (
            lambda: random_model(2, means=np.eye(2, 70), covariances=np.ones((2, 70))),
            [1] * 2500 + [9],
            "first 2,000 of",
        ),
        (lambda: random_model(3, emission_probabilities=(np.eye(3) + 1) / 4), [4000, 1], "Drag"),
    ],
)
def test_the_page_at_its_limits(visit, tmp_path, make, lengths, said):
    hmm = make()
    hmm.report(tmp_path / "page.html", hmm.sample(sum(lengths), 0)[0], lengths=lengths)
    assert (tmp_path / "page.html").stat().st_size < 2 * explorer.MOST_BYTES
    page = visit(tmp_path / "page.html", 380)
    expect(page.locator("main")).to_contain_text(said)
    page.get_by_role("button", name="Zoom in").press("Enter")
    expect(page.locator("#stretch")).to_contain_text(f"{max(lengths[0] // 2, 1):,} of {lengths[0]:,} steps")
    if len(lengths) > 1:
        page.locator("#sequence").press("End")
        expect(page.locator("#charts svg").last).to_contain_text(f"Sequence {min(len(lengths), 2000) - 1}:")
