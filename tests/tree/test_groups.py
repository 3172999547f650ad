"""The rules in the reports of clusters and mixtures."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from latentia.data.schema import Variable
from latentia.tree.explaining.groups import contrast_groups
from tests.samples import survey


def section(folder="out"):
    page = Path(folder, "report.html").read_text("utf-8")
    return " ".join(re.sub("<[^>]*>", " ", re.search('<section id="apart">.*?</section>', page, re.DOTALL)[0]).split())


def test_the_figures_are_those_of_the_rules_on_all_rows():
    generator = np.random.default_rng(0)
    x = generator.integers(0, 10, 30_000).astype(float)
    groups, weights = (x > 3) ^ (generator.random(len(x)) < 0.1), generator.integers(1, 4, len(x)).astype(float)
    groups = np.where(np.arange(len(x)) < 5, 2, groups)
    found = contrast_groups([(Variable("noise"), generator.random(len(x))), (Variable("x"), x)], groups, 3, weights)
    [(conditions, covered, right)] = found.rules[1]
    both = weights[(x > 3) & (groups == 1)].sum()
    assert (conditions, found.depth, found.unnamed) == (["x is above 3.5"], 1, [2])
    assert (covered, right) == pytest.approx((both / weights[groups == 1].sum(), both / weights[x > 3].sum()))
    assert found.fidelity == pytest.approx(np.average(groups == (x > 3), weights=weights))
    assert contrast_groups([(Variable("x"), x)], np.zeros(len(x), int), 1) is None


def test_levels_that_go_together_share_a_rule():
    codes = np.tile(np.arange(-1, 8), 20)
    groups = np.array([0, 1, 0, 2, 0, 0, 0, 1, 0])[codes]
    found = contrast_groups([(Variable("party", tuple("abcdefgh")), codes)], groups, 3)
    rules = {group: [" and ".join(rule[0]) for rule in own] for group, own in found.rules.items()}
    assert rules == {0: ["party is neither b, d nor h"], 1: ["party is b or h"], 2: ["party is d"]}
    assert found.undecided == pytest.approx(1 / 9)


def test_clusters_are_told_apart_in_the_original_units(latentia):
    pd.DataFrame({"<i>pay": [1000, 1100, 1200, 1150, 5000, 5200], "age": [30, 31, 32, 30, 31, 30]}).to_csv(
        "in.csv", index=False
    )
    assert latentia("cluster", "fit", "in.csv", "-k", 2, "--standardize", "-o", "out").status == 0
    assert "put 100.0% of the rows" in section()
    assert "0 &lt;i&gt;pay is at most 3100 100.0% 100.0%" in section()


def test_latent_classes_are_told_apart_by_their_answers(latentia):
    survey(300)[0].to_csv("in.csv", index=False)
    assert latentia("mixture", "fit", "in.csv", "-k", 2, "--starts", 4, "-o", "out").status == 0
    assert float(re.search(r"put ([\d.]+)%", section())[1]) > 90


def test_documents_are_told_apart_by_their_words(latentia, themed_csv):
    assert latentia("mixture", "fit", themed_csv, "-k", 3, "--text-column", "text", "-o", "out").status == 0
    assert re.search("with “\\w+”", section())


def test_a_rule_names_the_group_of_the_rows_that_meet_it():
    sizes = 30, 150, 100, 200  # shared out, the rows with a gap give group 2 the lead in the first branch
    answers, groups = np.repeat([0, 1, -1, -1], sizes), np.repeat([0, 1, 1, 2], sizes)
    found = contrast_groups([(Variable("a", ("no", "yes")), answers)], groups, 3)
    assert found.rules == {0: [(["a is no"], 1, 1)], 1: [(["a is yes"], 0.6, 1)]}
