"""The reports of the models of tables, as a reader meets them."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

HOSTILE = '</script><img src=x onerror="window.hacked=1"><!--'
TUMORS = Path(__file__).parents[2] / "examples" / "tumors.csv"
FLAGS = {
    "tree": ["--target", HOSTILE],
    "mixture": ["-k", "2,3", "--target", HOSTILE, "--starts", 2],
    "hmm": ["-k", "2,3", "--target", HOSTILE, "--starts", 2],
    "cluster": ["-k", "2,3"],
}
WIDEST = "Math.max(...[...document.querySelectorAll('table, figure')].map(e => e.getBoundingClientRect().right))"


@pytest.fixture
def opened(browser, latentia):
    """Run a command and open its report on a phone. There may be no error on the console, and no request."""
    page, problems = browser.new_page(viewport={"width": 360, "height": 700}), []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on("request", lambda request: request.url.endswith("report.html") or problems.append(request.url))

    def run(*arguments):
        outcome = latentia(*arguments, "-o", "out", "--figures", "svg")
        assert outcome.status == 0, outcome.err
        page.goto(Path("out/report.html").absolute().as_uri())
        return page

    yield run
    page.close()
    assert problems == []


@pytest.mark.parametrize("family", FLAGS)
def test_names_stay_text_and_the_page_fits_a_phone_and_paper(opened, family):
    generator, group, name = np.random.default_rng(0), np.arange(90) // 15 % 2, "<img src=x>" + "W" * 60 + ".csv"
    columns = {f"<img src=x onerror=hacked={at}>" + "W" * 80: generator.normal(3 * group) for at in range(2)}
    columns |= {"<i>kind": np.where(group ^ (generator.random(90) < 0.1), HOSTILE, "W" * 90)}
    pd.DataFrame(columns | {HOSTILE: np.where(group, HOSTILE, "W" * 90)}).to_csv(name, index=False)
    page = opened(family, "fit", name, *FLAGS[family])
    expect(page.locator("#findings ~ section table").filter(has_text="<img").first).to_be_attached()
    assert page.locator("img, i").count() == 0 and page.evaluate("window.hacked") is None
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert all(page.locator(link.get_attribute("href")).count() == 1 for link in page.locator("nav a").all())
    figures = [ElementTree.parse(path) for path in Path("out").rglob("*.svg")]
    assert any("<img" in (text.text or "") for figure in figures for text in figure.iterfind(".//{*}text"))
    page.set_viewport_size({"width": 688, "height": 1000})  # A4 within its margins
    page.emulate_media(media="print")
    page.wait_for_function(f"{WIDEST} <= 689", timeout=5000)


def test_the_tree_folds(opened):
    page = opened("tree", "fit", TUMORS, "--algorithm", "id3")
    leaf = page.locator(".leaf", has_text="Marrow")
    expect(leaf).to_be_visible()
    page.get_by_text("Close all").click()
    expect(leaf).to_be_hidden()
    page.get_by_text("Open all").click()
    page.get_by_text("Gains at node 1").click()
    expect(page.get_by_role("cell", name="0.2917")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_charts_over_time_line_up(opened):
    page = opened("hmm", "decode", TUMORS.with_name("hmm-paras"), "--states", "Politics,Sports,Economics")
    ticks = page.locator("#time svg text", has_text="120").all()
    assert len(ticks) == 3 and len({tick.get_attribute("x") for tick in ticks}) == 1
