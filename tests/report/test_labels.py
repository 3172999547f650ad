"""Long names keep what tells them apart, and only ordered levels get an ordered scale of colours."""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from latentia.report.charts import level_colours
from latentia.wording import abridged

SUBJECTS = "price", "speed", "staff", "website"
QUESTIONS = [f"Thinking of the last twelve months, how satisfied were you with our {each}?" for each in SUBJECTS]
SCALE = ["Very dissatisfied", "Dissatisfied", "Neutral", "Satisfied", "Very satisfied"]


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (["age", "a name that is too long to fit"], ["age", "a name that is too…"]),
        (["orders_last_year_online", "orders_last_year_in_store"], ["orders_last…online", "orders_last…in_store"]),
        (
            [f"How do you rate {shop} for {what}" for shop in ("Aldo", "Bico") for what in ("price", "range")],
            ["How…Aldo for price", "How…Aldo for range", "How…Bico for price", "How…Bico for range"],
        ),
    ],
)
def test_what_names_have_in_common_is_cut(names, labels):
    assert [label.replace(" do…", "…") for label in abridged(names, 20)] == labels


@given(st.lists(st.text("ab _中\n", max_size=60), max_size=8), st.text("ab ", max_size=40), st.integers(10, 40))
def test_different_names_get_different_labels_that_fit(ends, start, length):
    names = [start + end for end in ends]
    labels = abridged(names, length)
    assert len(set(labels)) == len(set(names)) == len(set(zip(names, labels, strict=True)))
    assert all(len(label) <= length for label in labels)
    assert all(label == name for name, label in zip(names, labels, strict=True) if len(name) <= length)


def texts_of(path):
    return [text.text or "" for text in ElementTree.parse(path).iterfind(".//{*}text")]


@pytest.mark.parametrize(
    ("command", "figure"),
    [("mixture -k 2", "means"), ("cluster -k 2", "cluster-0"), ("tree --target kind", "importance")],
)
def test_each_question_is_named_in_a_chart(latentia, command, figure):
    values = np.random.default_rng(0).normal(size=(300, 4)) + np.arange(300)[:, None] % 2
    table = pd.DataFrame(values, columns=QUESTIONS).assign(kind=np.where(values.min(axis=1) > 0, "glad", "cross"))
    table.to_csv("in.csv", index=False)
    family, *flags = command.split()
    assert latentia(family, "fit", "in.csv", *flags, "-o", "out", "--figures", "svg").status == 0
    drawn = " ".join(texts_of(f"out/figures/{figure}.svg"))
    assert all(f"{subject}?" in drawn for subject in SUBJECTS)


def test_only_a_scale_is_coloured_in_order(latentia):
    generator = np.random.default_rng(0)
    answers = {"mood": generator.choice([*SCALE, "Don't know"], 200), "shop": generator.choice(list("abcde"), 200)}
    pd.DataFrame(answers).to_csv("in.csv", index=False)
    latentia("mixture", "fit", "in.csv", "-k", 2, "-o", "out", "--figures", "svg")
    legends = "".join(path.read_text("utf-8") for path in Path("out/figures").glob("item-*.svg"))
    colours = {level: colour for colour, level in re.findall(r'fill="(#\w+)"/><text[^>]*>([^<]*)', legends)}
    shades = level_colours(5, 5)
    assert [colours[level] for level in SCALE] == shades
    assert not {colours[level] for level in ["Don&#39;t know", *"abcde"]} & set(shades)
    warmth = [int(shade[1:3], 16) - int(shade[5:], 16) for shade in shades]
    assert warmth[0] < warmth[2] < warmth[4] and abs(warmth[2]) < 16
