"""The report as a reader meets it."""

import html
from xml.etree import ElementTree

import pandas as pd
import pytest
from playwright.sync_api import expect

from latentia.cli.main import main
from tests.samples import THEMES, theme_of, themed_table

HOSTILE = '</script><img src=x onerror="window.hacked=1"><!--'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("report"), themed_table()
    table["text"] = table["text"].str.replace(".", f" {html.escape(HOSTILE)} common common.", n=3) + " common" * 6
    table["theme"] = table["theme"].replace("farm", HOSTILE)
    table["title"] = "=SUM(A1:A9) " + HOSTILE
    table.to_csv(folder / "in.csv", index=False)
    flags = ["-k", "2,3", "--chains", "2", "--time", "year", "--by", "theme", "--names", f"0={HOSTILE}", "--quiet"]
    flags += ["--stop-words", "script,img,src,onerror,window,hacked", "--figures", "svg"]
    assert main(["topics", "fit", str(folder / "in.csv"), *flags, "-o", str(folder)]) == 0
    return folder


@pytest.fixture
def page(browser, folder):
    """The open report. No test may cause an error on the console, or a request."""
    page, problems, address = browser.new_page(), [], (folder / "report.html").as_uri()
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on(
        "request", lambda request: request.url.startswith((address, "data:", "blob:")) or problems.append(request.url)
    )
    page.goto(address)
    yield page
    page.close()
    assert problems == []


def shown_words(page):
    return page.locator("article:visible .word").all_text_contents()


def test_choosing_a_topic_shows_the_words_that_the_table_gives_it(page, folder):
    table = pd.read_csv(folder / "top_words.csv")
    for topic, place in enumerate(["#topic-list", "figure[data-name=map]", "#diagnostics"]):
        page.locator(f'{place} a[href="#topic-{topic}"]').click()
        expect(page.locator("article:visible h3")).to_contain_text(f"Topic {topic}:")
        assert shown_words(page)[:5] == table[table["topic"] == topic]["word"].tolist()[:5]
        assert theme_of(set(page.locator("article:visible mark").all_text_contents()) - {"common"})


def test_the_slider_brings_up_distinctive_words(page):
    assert shown_words(page)[0] == "common"
    page.locator("#relevance").fill("0")
    assert theme_of(shown_words(page)[:10])
    expect(page.locator("#lambda")).to_have_text("0.00")


def test_search_finds_a_words_topic(page):
    for theme, words in THEMES.items():
        page.fill("#search", words[-1].upper())
        expect(page.locator("#topic-list li:visible")).to_have_count(1)
        assert theme_of(shown_words(page)[1:6]) == theme
    page.fill("#search", HOSTILE)
    expect(page.locator("#matches")).to_contain_text("No topic has")
    page.fill("#search", "")
    expect(page.locator("#topic-list li:visible")).to_have_count(3)


def test_users_text_stays_text(page, folder):
    expect(page.locator("article:visible blockquote p").first).to_contain_text(HOSTILE)
    page.locator("article:visible cite a").first.click()
    expect(page.locator("#reading .passage p").first).to_contain_text(HOSTILE)
    page.fill("#name", HOSTILE)
    for field in "#find", "#search":
        page.fill(field, HOSTILE)
    page.reload()
    assert page.locator("img").count() == 0
    assert page.evaluate("window.hacked") is None
    assert pd.read_csv(folder / "document_topics.csv")["title"].str.startswith("'=SUM(").all()


@pytest.mark.parametrize("figure", ["figure[data-name=map]", "article:visible figure"])
def test_figures_can_be_saved_from_the_page(page, figure):
    saved = {}
    for kind in "SVG", "PNG":
        with page.expect_download() as download:
            page.locator(figure).first.get_by_text(f"Save {kind}").click()
        saved[kind] = download.value.path().read_bytes()
    assert len(ElementTree.fromstring(saved["SVG"]).findall(".//{*}text")) > 3
    assert saved["PNG"].startswith(b"\x89PNG")


def test_figures_are_saved_as_files(folder):
    paths = list((folder / "figures").iterdir())
    assert len(paths) == 6 + 3 * 4
    assert all(ElementTree.parse(path).getroot().tag.endswith("svg") for path in paths)


def test_it_fits_a_phone_and_prints_every_topic(page):
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.pdf()
    page.emulate_media(media="print")
    expect(page.locator("article:visible .words svg[viewBox]")).to_have_count(3)
