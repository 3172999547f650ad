"""From a topic to its documents and back, in a browser: at two widths, and by keyboard."""

import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from latentia import LDA, Corpus
from latentia.cli.main import main
from latentia.cli.topic_names import topic_names
from tests.samples import themed_table

SEA, FARM, MUSIC = range(3)
NAME = '"Sea", ships & the <crews> that sail them from one harbour to the next, in any storm, at 50% $&'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Document d0 has three passages: on farming, the sea and music."""
    folder, table = tmp_path_factory.mktemp("explorer"), themed_table()
    table.loc[0, "text"] = " ".join(table["text"][[0, 1, 89]])
    table.loc[table["theme"] == "sea", "text"] += " The ships were sailing to New York."
    table.loc[table["theme"] == "music", "text"] += " A café's C++ in the US."
    table["price"] = np.arange(90) % 7
    table.to_csv(folder / "in.csv", index=False)
    flags = (
        "-k 3 --iterations 60 --chunk 30 --stem --keep-words new_york --time year --by theme --covariates price --quiet"
    )
    seeds = [flag for words in ("ship,harbour", "wheat,barn", "violin,melody") for flag in ("--seed-words", words)]
    assert main(["topics", "fit", str(folder / "in.csv"), *flags.split(), *seeds, "-o", str(folder)]) == 0
    return folder


@pytest.fixture(params=[1280, 360], ids=["desktop", "phone"])
def page(browser, folder, request):
    page, problems = browser.new_page(viewport={"width": request.param, "height": 700}), []
    page.on("pageerror", problems.append)
    page.goto((folder / "report.html").as_uri())
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") == request.param
    page.close()
    assert problems == []


def found_topics(page, query):
    page.fill("#search", query)
    return page.locator("#topic-list li:visible").evaluate_all("items => items.map((item) => +item.dataset.topic)")


def listed_ids(page):
    return [line.rpartition("id ")[2] for line in page.locator("#document-list b").all_text_contents()]


def test_documents_are_found_by_id_column_word_and_topic(page, folder):
    shares = pd.read_csv(folder / "document_topics.csv", index_col="id")
    page.fill("#find", "d4")
    assert listed_ids(page) == ["d4", *(f"d{number}" for number in range(40, 50))]
    page.fill("#find", "music 198")
    assert listed_ids(page) == ["d80", "d82", "d83", "d85", "d86", "d88", "d89"]
    page.fill("#find", "“new york” sailed")
    expect(page.locator("#found")).to_contain_text("0 documents")
    page.fill("#find", "“new york” ships")
    expect(page.locator("#found")).to_contain_text("1 to 20 of 30 documents")
    page.click("#later")
    assert len(listed_ids(page)) == 10
    page.fill("#find", "")
    page.select_option("#in-topic", str(MUSIC))
    listed = shares.loc[listed_ids(page), f"topic_{MUSIC}"]
    assert np.allclose(listed, shares[f"topic_{MUSIC}"].nlargest(20), atol=1e-3)


def test_a_document_shows_its_shares_passages_and_neighbours(page, folder):
    shares = pd.read_csv(folder / "document_topics.csv", index_col="id")
    page.click('#document-list a[href="#document-1"]')
    expect(page.locator("#reading h3")).to_be_in_viewport()
    expect(page.locator("#reading .passage b")).to_have_text([str(FARM), str(SEA), str(MUSIC)])
    for topic in SEA, FARM, MUSIC:
        link = page.locator(f'a[href="#topic-{topic}"]')
        row, passage = page.locator(".shares tr", has=link), page.locator(".passage", has=link)
        assert float(row.locator("td").nth(1).inner_text()[:-1]) == pytest.approx(
            100 * shares[f"topic_{topic}"]["d0"], abs=0.06
        )
        expect(passage).to_have_css("border-left-color", row.locator("i").evaluate("bar => bar.style.backgroundColor"))
    page.click('#document-list a[href="#document-2"]')
    expect(page.locator(".alike a")).to_have_text([re.compile("^sea")] * 5)
    page.locator(".shares a").first.click()
    expect(page.locator(f"#topic-{SEA} h3")).to_be_in_viewport()


def test_dots_and_sources_lead_to_documents_and_back_and_reload_keep_the_place(page):
    assert found_topics(page, "violin") == [MUSIC]
    page.locator("#relevance").fill("0.5")
    source = page.locator("article:visible cite a").first
    source.scroll_into_view_if_needed()
    line, scrolled = source.inner_text(), page.evaluate("scrollY")
    source.click()
    expect(page.locator("#reading h3")).to_have_text(f"Document {line.rpartition(' ')[2]}")
    address = page.url
    page.go_back()
    for _ in range(2):
        page.wait_for_function(f"Math.abs(scrollY - {scrolled}) < 3", timeout=10_000)
        expect(page.locator("#search")).to_have_value("violin")
        expect(page.locator("#lambda")).to_have_text("0.50")
        expect(page.locator("article:visible")).to_have_id(f"topic-{MUSIC}")
        page.reload()

    chart = page.locator(f"figure[data-name=topic-{MUSIC}-time] svg")
    x, y = re.match(r"M(\S+) (\S+?)h", chart.locator("path[stroke-linecap]").first.get_attribute("d")).groups()
    scale = chart.bounding_box()["width"] / 440
    chart.click(position={"x": int(x) * scale, "y": int(y) * scale})
    expect(page.locator("#reading h3")).to_have_text("Document d0")

    page.goto("about:blank")
    page.goto(address)
    expect(page.locator("#reading h3")).to_have_text(f"Document {line.rpartition(' ')[2]}")
    expect(page.locator("#reading h3")).to_be_in_viewport()


def test_a_query_is_treated_as_the_text_was(page):
    for query in "“Sailing”", "ships", "New York", "new-york", "the ship's harbour.":
        assert found_topics(page, query) == [SEA], query
    for query in "CAFE\u0301’s", "(C++)", "US":
        assert found_topics(page, query) == [MUSIC], query
    found_topics(page, "sailing")
    expect(page.locator("#matches")).to_contain_text(re.compile("“sail(ing)?” occurs|counted as “sail”"))
    expect(page.locator("#examples mark")).to_have_text([re.compile("^sail")] * 3)
    for query in "harb", "York", "us", "C#", "cafe", "ship zebra":
        assert found_topics(page, query) == [], query
    found_topics(page, "harb")
    expect(page.locator("#examples")).to_be_empty()
    page.get_by_role("button", name="harbour").click()
    expect(page.locator("#topic-list em:visible")).to_have_text("has 100% of “harbour”")

    page.emulate_media(media="print")
    expect(page.locator(".topic-list li:visible")).to_have_count(3)
    expect(page.locator(".topic-list em:visible, #examples:visible")).to_have_count(0)
    expect(page.locator("svg a.faded").first).to_have_css("opacity", "1")
    page.emulate_media(media="screen")


def test_a_name_reaches_every_label_and_comes_back_as_a_file(page, tmp_path):
    page.click(f'#topic-list a[href="#topic-{SEA}"]')
    words = page.locator("#name").get_attribute("placeholder")
    page.fill("#name", NAME)
    for _ in range(2):
        stale = page.locator("main :is(h3, td, dd, text, title, option, .multiples a)", has_text=words)
        expect(stale).to_have_count(0)
        page.reload()
    for figure in f"topic-{SEA}-words", f"topic-{SEA}-time", "effect-0", "tree", "map":
        outside = """(svg) => [...svg.querySelectorAll("text")].filter((text) => {
            const [own, box] = [text.getBBox(), svg.viewBox.baseVal];
            return own.x < box.x - 1 || own.y < box.y - 1 || own.x + own.width > box.x + box.width + 1;
        }).map((text) => text.textContent)"""
        assert page.locator(f"figure[data-name={figure}] svg").evaluate(outside) == []
        with page.expect_download() as download:
            page.locator(f"figure[data-name={figure}]").get_by_text("Save SVG").click()
        assert NAME in " ".join(ElementTree.parse(download.value.path()).getroot().itertext())
    assert found_topics(page, "one harb") == [SEA]
    with page.expect_download() as download:
        page.click("#save-names")
    download.value.save_as(tmp_path / download.value.suggested_filename)
    assert topic_names([str(tmp_path / "topic-names.txt")]) == {SEA: NAME}


def test_the_keyboard_alone_goes_from_a_word_to_a_document_and_back(page):
    def tab_to(selector):
        for _ in range(40):
            page.keyboard.press("Tab")
            if page.evaluate("(selector) => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab does not reach {selector}")

    tab_to('nav a[href="#topics"]')
    page.keyboard.press("Enter")
    tab_to("#search")
    page.keyboard.type("hay")
    tab_to("#topic-list a")
    page.keyboard.press("Enter")
    tab_to("#name")
    page.keyboard.type("Farm")
    expect(page.locator("article:visible h3")).to_have_text(f"Topic {FARM}: Farm")
    tab_to("#save-names")
    with page.expect_download():
        page.keyboard.press("Enter")
    tab_to("#relevance")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("article:visible .words svg")).to_contain_text("0.95")
    tab_to("article .save button")
    with page.expect_download() as download:
        page.keyboard.press("Enter")
    assert download.value.suggested_filename == f"topic-{FARM}-words.svg"
    tab_to("svg[tabindex]")
    for key in "ArrowRight", "ArrowRight", "Enter":
        page.keyboard.press(key)
    expect(page.locator("#reading h3")).to_have_text("Document d1")
    tab_to(".alike a")
    page.go_back()
    expect(page.locator("article:visible svg[tabindex]")).to_be_focused()
    tab_to('a[href^="#documents&"]')
    page.keyboard.press("Enter")
    tab_to("#find")
    page.keyboard.type("d0")
    assert listed_ids(page) == ["d0"]
    tab_to("#document-list a")
    page.keyboard.press("Enter")
    expect(page.locator("#reading .passage small").first).to_contain_text("Farm")


def test_a_dot_of_many_documents_lists_them_even_without_text(browser, tmp_path):
    table = themed_table(450, 10).assign(year=1900 + np.arange(450) // 10)
    corpus = Corpus.from_tokens(table["text"].str.findall(r"\w{4,}"), table[["id", "year"]])
    LDA(3, max_iter=20, random_state=0).fit(corpus).report(tmp_path / "page.html", time="year")
    page = browser.new_page()
    page.goto((tmp_path / "page.html").as_uri())
    for key in "ArrowLeft", "Enter":
        page.locator("article:visible svg[tabindex]").press(key)
    expect(page.locator("#found")).to_contain_text("10 documents on this page, from 1944")
    assert sorted(listed_ids(page)) == [f"d{number}" for number in range(440, 450)]
    page.click('#document-list a[href="#document-450"]')
    assert set(page.inner_text(".passage p").split(", ")) == set(corpus.tokens(449))
    page.close()
