"""What the topic page says, without a browser."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from latentia import LDA, Corpus, load
from latentia.report.charts import Axis, Band, Chart, Line
from latentia.report.overflow import with_overflow_marked
from latentia.topics.analysis.rankings import spell, top_words
from latentia.topics.analysis.segmentation import labels as labels_of
from latentia.topics.analysis.segmentation import segment
from latentia.topics.report import documents
from latentia.topics.report.explorer import BARS, explorer_data
from latentia.topics.report.passages import TokenSpans, typical_passages
from latentia.topics.report.segments import passages_page
from latentia.wording import percent
from tests.samples import generated_counts, themed_table

TEXTS = themed_table()["text"].tolist()
FARM, SEA, MUSIC = TEXTS[0], TEXTS[1], TEXTS[-1]


@pytest.fixture(scope="module")
def mixed():
    """A model of long documents. The first has one pure passage on the sea, and the second has half of its words."""
    half = " ".join(word for pair in zip(SEA.split(), FARM.split(), strict=True) for word in pair)
    texts = [" ".join([SEA, *TEXTS[3:30:3]]), half, *(" ".join(TEXTS[at : at + 3]) for at in range(45, 87, 3))]
    lda = LDA(3, seed_words=[["ship", "harbour", "sail"], ["wheat"], ["violin"]], max_iter=100, random_state=0)
    return lda.fit(Corpus.from_texts(texts, chunk=30))


def test_a_quotation_tells_its_passages_share_from_its_documents(mixed, tmp_path):
    first = typical_passages(mixed._fitted, [0], TokenSpans(mixed._fitted.corpus))[0][0]
    assert (first.document, first.passage) == (0, 0)
    assert first.passage_share > 0.9 and first.document_share == pytest.approx(0.1, abs=0.03)
    mixed.report(tmp_path / "page.html")
    said = f"{percent(first.passage_share)} of the passage and {percent(mixed.doc_topic_[0, 0])} of the document"
    assert said in (tmp_path / "page.html").read_text("utf-8")


def test_without_text_whole_documents_are_ranked(mixed, tmp_path):
    mixed.save(tmp_path / "model")
    model = load(tmp_path / "model")._fitted
    first = typical_passages(model, [0], TokenSpans(model.corpus))[0][0]
    assert (first.document, first.passage_share, first.document_share) == (1, None, mixed.doc_topic_[1, 0])


def test_a_topic_has_one_label_and_a_move_shows_its_figures(themed_model, tmp_path):
    themed_model.report(tmp_path / "page.html", time="year")
    page = (tmp_path / "page.html").read_text("utf-8")
    for topic, words in enumerate(themed_model.top_words(3)):
        labels = re.findall(rf'data-label="{topic}">([^<]*)', page) + re.findall(rf'"Topic {topic} \(([^)]*)', page)
        assert len(labels) > 4 and set(labels) == {", ".join(words)}
    assert labels_of(themed_model._fitted) == [", ".join(words) for words in themed_model.top_words(3)]
    early, *_, late = re.findall(r"([\d.]+)%", re.search(r"<dt>Rose</dt>\s*<dd>(.*)", page)[1])
    assert float(late) - float(early) > 50


def test_an_interval_that_is_cut_off_gets_an_arrowhead():
    axis = Axis("", 0, 1)
    whole = Chart("", "", axis, axis, [Band([0, 0.5, 1], [0, 0, 0], [0.5, 1, 0.5])])
    assert with_overflow_marked(whole) is whole
    arrowhead = with_overflow_marked(whole._replace(marks=[Band([0, 0.5, 1], [0, 0, 0], [0.5, 2, 0.5])])).marks[-1]
    assert (len(arrowhead.x), arrowhead.x[1], arrowhead.y[1]) == (4, 0.5, 1)
    arrowhead = with_overflow_marked(whole._replace(marks=[Line([0, 3], [0.2, 0.2])]), sideways=True).marks[-1]
    assert (arrowhead.x[1], arrowhead.y[1]) == (1, 0.2)


@pytest.mark.parametrize("penalty", [1, 1000])
def test_a_passages_tallest_bar_has_its_colour(themed_model, penalty):
    model = themed_model._fitted
    found = segment(model, [f"{SEA} {MUSIC} {MUSIC} {FARM}"], "cohesion", penalty, 1)
    (shown,) = passages_page(model, found, ["a"], "").context["shown"]
    bands = [mark for mark in shown.chart.marks if isinstance(mark, Band)]
    tallest = np.argmax([band.low - band.high for band in bands], axis=0)[::2]
    topics = found.table["top_topic"].repeat(found.table["n_sentences"])
    assert [bands[row].color for row in tallest] == [shown.colours[topic] for topic in topics]


def listed(path):
    return json.loads(re.search('id="documents-data">(.*?)</script>', path.read_text("utf-8"))[1])["rows"]


def test_passages_add_up_to_their_text_and_have_their_topics(mixed, tmp_path):
    mixed.report(tmp_path / "page.html")
    passages = listed(tmp_path / "page.html")[0]["passages"]
    assert " ".join(text for *_, text in passages) == " ".join([SEA, *TEXTS[3:30:3]])
    assert [topic for topic, *_ in passages] == [0] + [1] * 9


def test_a_large_corpus_gets_a_stated_selection_with_all_that_is_quoted(mixed, tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "MOST_DOCUMENTS", 12)
    monkeypatch.setattr(documents, "TEXT_BYTES", 1000)
    mixed.report(tmp_path / "page.html")
    page, rows = (tmp_path / "page.html").read_text("utf-8"), listed(tmp_path / "page.html")
    assert len(rows) == 12 and "lists 12 of the 16 documents" in page and "whole text of 1 document," in page
    by_number = {row["number"]: row for row in rows}
    quoted = re.findall(r'<cite><a href="#document-(\d+)&amp;passage=(\d+)', page)
    assert quoted and all(by_number[int(number)]["passages"][int(at) - 1][2] for number, at in quoted)
    assert [len(passage) for passage in by_number[1]["passages"]].count(2) >= 8


def test_every_position_of_the_slider_has_its_words():
    estimates = LDA(5, max_iter=20, random_state=0).fit(generated_counts(5, 100)[0])._fitted.estimates
    data = explorer_data(estimates, list(range(5)))
    for weight in np.linspace(0, 1, 21).tolist():
        for topic, words in enumerate(spell(estimates, top_words(estimates, BARS, "relevance", weight))):
            assert set(words) <= {data["words"][at] for at in data["topics"][topic]["words"]}


def test_names_reach_every_table_and_figure_uncut(latentia, themed_csv, tmp_path):
    name = "Ships and the crews that sail them, from the harbour to the end of the voyage"
    flags = "--time", "year", "--by", "theme", "--figures", "svg", "--iterations", 20, "--token-topics"
    latentia("topics", "fit", themed_csv, "-k", 3, *flags, "--names", f"0={name}", "-o", tmp_path)
    tables = {path.name: pd.read_csv(path) for path in tmp_path.glob("*.csv") if path != themed_csv}
    assert len(tables) > 8 and (tables.pop("topics.csv")["name"] == name).tolist() == [True, False, False]
    for table in tables.values():
        for column in {"topic", "other", "top_topic"} & set(table):
            assert ((table[column] == 0) == (table[f"{column}_name"] == name)).all()
    for figure in "map", "tree", "topic-0-words", "topic-0-time", "topic-0-groups", "topic-0-group-time":
        assert name in " ".join(
            re.findall("<text[^>]*>([^<]*)", (tmp_path / f"figures/{figure}.svg").read_text("utf-8"))
        )


def test_an_effect_that_cannot_be_tested_is_named_and_not_drawn(tmp_path):
    table = themed_table()
    table["site"] = ["rare", *np.resize(["east", "west"], len(table) - 1)]
    corpus = Corpus.from_tokens(table["text"].str.findall(r"\w{4,}"), table[["site"]])
    LDA(3, covariates=["site"], max_iter=20, random_state=0).fit(corpus).report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert ["west" in title for title in re.findall('aria-label="Effect of ([^"]*)', page)] == [True]
    assert re.search("too few documents to tell the effect of [^.]*rare", page)


def test_a_group_that_is_too_small_has_no_interval_and_is_no_part_of_what_cannot_be_ruled_out(tmp_path):
    table = themed_table()
    table["writer"] = np.random.default_rng(0).permutation(len(table)) % 30
    table["party"] = np.where(table["writer"] == 0, "alone", np.where(table["writer"] % 2, "left", "right"))
    corpus = Corpus.from_tokens(table["text"].str.findall(r"\w{4,}"), table[["writer", "party", "year"]])
    lda = LDA(3, max_iter=20, random_state=0).fit(corpus)
    page = lda._result(None, time="year", by="party", unit="writer").page()
    bands = [mark for mark in page.context["effects"].group_trends[0].large.marks if isinstance(mark, Band)]
    assert [np.nanmax(band.high - band.low) > 0 for band in bands] == [True, True, False]
    assert float(re.search(r"up to (\S+) points", page.context["prevalence"].describe_groups())[1]) < 60


def test_a_merged_topic_names_its_parts(latentia, themed_csv, tmp_path):
    latentia("topics", "fit", themed_csv, "-k", 4, "--iterations", 20, "-o", tmp_path / "out")
    latentia("topics", "report", tmp_path / "out", "--merge", "1+3", "-o", tmp_path / "merged")
    page = (tmp_path / "merged" / "report.html").read_text("utf-8")
    assert re.search(r'Merged</dt><dd><a href="#topic-1">.*</a> is made of the fitted topics 1\+3\.', page)
