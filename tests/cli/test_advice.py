"""What a message advises can be typed."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from latentia import LDA, Corpus, InputError, load
from latentia.cli.main import app
from latentia.cli.spelling import CommandSpelling
from tests.samples import survey, themed_table


@pytest.mark.parametrize(
    ("command", "family", "name", "value", "spelled"),
    [
        ("hmm decode", "hmm", "unknown", "missing", "--unknown missing"),
        ("apply", "hmm", "unknown", "missing", "`hmm decode --unknown missing`"),
        ("apply", "mixture", "alpha", None, "`mixture fit --smoothing`"),
        ("topics fit", "topics", "merge", "3+7", "`topics report --merge 3+7`"),
        ("topics report", "topics", "extra_stop_words", ["a", "b"], "`topics fit --stop-words a,b`"),
        ("network explain", "network", "method", "gibbs", "`network query --method gibbs`"),
        ("mixture fit", "mixture", "drop_duplicates", True, "`corpus build --drop-duplicates`"),
    ],
)
def test_a_flag_that_the_command_lacks_comes_with_its_command(command, family, name, value, spelled):
    spelling = CommandSpelling(app, command.split())
    spelling.family = family
    assert spelling(name, value, False) == spelled


def test_apply_names_the_command_of_the_models_family(latentia):
    pd.DataFrame({"sky": list("aabbab" * 5)}).to_csv("old.csv", index=False)
    pd.DataFrame({"sky": list("abc")}).to_csv("new.csv", index=False)
    assert latentia("hmm", "fit", "old.csv", "-k", 2, "--starts", 1, "-o", "out").status == 0
    assert "`hmm decode --unknown missing`" in latentia("apply", "out", "new.csv").err


def with_prices():
    table = themed_table()[["text"]]
    return table.assign(price=[f"1,{100 + 7 * row % 800}" for row in range(len(table) - 1)] + ["-99"])


@pytest.mark.parametrize(("sign", "unit"), [(",", 1), (".", 1000)])
def test_a_topic_covariate_takes_the_decimal_sign_and_the_marks_of_a_gap(latentia, sign, unit):
    with_prices().to_csv("a.csv", index=False, sep=";")
    fit = "topics", "fit", "a.csv", "-k", 3, "--iterations", 20, "--covariates", "price"
    assert "Pass --decimal . or --decimal ," in latentia(*fit).err
    assert "Left 1 document with no 'price'" in latentia(*fit, "--decimal", sign, "--missing", "-99", "-o", "out").out
    values = pd.read_csv("out/curves.csv")["value"]
    assert 1.1 * unit <= values.min() < values.max() < 1.9 * unit
    assert latentia("apply", "out", "a.csv").status == 0  # the model remembers both
    np.testing.assert_allclose(load("out").curves()["value"], values, rtol=1e-4)


def test_python_takes_them_too():
    corpus = Corpus.from_frame(with_prices())
    lda = LDA(3, max_iter=20, random_state=0).fit(corpus)
    with pytest.raises(InputError, match="decimal=','"):
        lda.curves(["price"])
    assert lda.set_params(decimal=",", missing=["-99"]).curves(["price"])["value"].between(1.1, 1.9).all()


def test_a_mixture_takes_the_order_of_dates(latentia):
    table = survey(150)[0][["trust", "vote", "read"]]
    table.assign(asked=[f"0{1 + row % 7}/0{1 + row % 9}/2024" for row in range(150)]).to_csv("a.csv", index=False)
    fit = "mixture", "fit", "a.csv", "-k", 2, "--starts", 2, "--covariates", "asked"
    assert "--date-order dmy" in latentia(*fit).err
    assert latentia(*fit, "--date-order", "dmy", "-o", "out").status == 0
    assert latentia("apply", "out", "a.csv", "--date-order", "dmy").status == 0


@pytest.mark.parametrize("family", ["mixture", "cluster"])
def test_a_column_that_may_be_weights_is_pointed_out(latentia, family):
    survey(150)[0].rename(columns={"age": "weight"}).dropna().to_csv("a.csv", index=False)
    fit = family, "fit", "a.csv", "-k", 2, "--starts", 1, "--bootstrap", 0
    assert "If it holds the rows' weights, pass --weights weight" in latentia(*fit).out
    assert "If it holds the rows' weights" not in latentia(*fit, "--weights", "weight").out


def test_an_outcome_of_a_few_codes_gets_no_mean_unless_asked(latentia):
    table = survey(150)[0][["trust", "vote", "read", "mood"]]
    table.assign(choice=1 + np.arange(150) % 3).to_csv("a.csv", index=False)
    fit = "mixture", "fit", "a.csv", "-k", 2, "--starts", 2, "--outcomes", "choice"
    assert "'choice' (categories)" in latentia(*fit).out
    assert "choice: mean" in latentia(*fit, "--numeric", "choice").out


def test_segmenting_text_of_another_kind_draws_a_warning(latentia, themed_model, themed_csv):
    themed_model.save("a.latentia")
    word = themed_model.vocabulary_[0]
    Path("other.txt").write_text(f"Die Schiffe segeln morgen. Alle Bauern pflügen {word}.", "utf-8")
    assert "The model knows only 1 of" in latentia("topics", "segment", "a.latentia", "other.txt").err
    assert "The model knows only" not in latentia("topics", "segment", "a.latentia", themed_csv).err
