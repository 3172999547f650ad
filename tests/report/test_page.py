import html
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from latentia import LDA, Corpus, InputError, load
from latentia.io.dates import read_times
from latentia.report.charts import number_axis, time_axis
from tests.samples import themed_table


def test_the_command_in_the_methods_reproduces_the_run(latentia, themed_csv):
    latentia(
        "topics", "fit", themed_csv, "-k", 3, "--iterations", 40, "--seed", 5, "--names", "0=It's; $HOME", "-o", "a b"
    )
    first = Path("a b/document_topics.csv").read_bytes()
    Path("a b/document_topics.csv").unlink()
    command = html.unescape(re.search("<pre>(.*)</pre>", Path("a b/report.html").read_text("utf-8"))[1])
    assert latentia(*shlex.split(command)[1:]).status == 0
    assert Path("a b/document_topics.csv").read_bytes() == first
    assert load("a b/model.latentia").topic_names_ == {0: "It's; $HOME"}


def test_a_loaded_model_quotes_passages_only_from_its_own_data(themed_model, themed_csv, tmp_path):
    themed_model.save(tmp_path / "model")
    lda, path = load(tmp_path / "model"), tmp_path / "report.html"
    for data, quotes in (None, False), (themed_csv, True), (themed_table(), True):
        lda.report(path, data)
        assert ("</mark> and <mark>" in path.read_text("utf-8")) == quotes
    with pytest.raises(InputError, match="not the 90"):
        lda.report(path, themed_table(seed=1))


@pytest.mark.parametrize("n_topics", [1, 2, 30])
@pytest.mark.parametrize(
    "columns",
    [
        {"text": ["word", "word"], "when": [1, 2], "group": ["a", "b"]},
        {
            "text": ["old sea", "", "new $barn$", "sea"],
            "when": ["2024-01-01 10:00", "", "2024-01-01 12:00", "2024-01-01 12:00"],
            "group": [1, 2, 2, 1],
        },
    ],
    ids=["one word", "gaps"],
)
def test_the_smallest_studies_have_a_report_with_no_nan(tmp_path, columns, n_topics):
    lda = LDA(n_topics, max_iter=100, n_chains=2, random_state=0).fit(Corpus.from_frame(pd.DataFrame(columns)))
    lda.report(
        tmp_path / "report.html", time="when", by="group", unit="group", figures="png" if n_topics == 1 else None
    )
    assert not re.search(r"\b(nan|inf)\b", (tmp_path / "report.html").read_text("utf-8"), re.IGNORECASE)


def test_axes_have_round_labels():
    assert [text for _, text in number_axis("", [-7.93, -7.61]).ticks] == ["−7.9", "−7.8", "−7.7", "−7.6"]
    times = read_times(pd.Series(["1987-02-26", "1987-10-20"]), "date")
    assert [text for _, text in time_axis(times, times.values).ticks] == [
        "Mar 1987",
        "May 1987",
        "Jul 1987",
        "Sep 1987",
    ]
    assert np.diff([at for at, _ in time_axis(times, times.values).ticks]) == pytest.approx(1 / 6, rel=0.03)


def test_the_page_for_100_topics_of_reuters_is_under_10_mb(data, tmp_path):
    lda = LDA(100, max_iter=30, optimize_priors=False, random_state=0).fit(
        Corpus.read(data / "reuters21578.jsonl.gz", chunk=100)
    )
    lda.report(tmp_path / "report.html", time="date", by="split")
    assert (tmp_path / "report.html").stat().st_size < 10e6
