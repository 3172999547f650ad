import io

import pytest
from matplotlib.figure import Figure

from latentia import HMM, LDA, BayesianNetwork, DecisionTree, KMeans, NaiveBayesMixture, load
from latentia.report.charts import Axis, Chart, Dots
from latentia.report.notebook import Figures
from latentia.report.result import Page
from tests.samples import customers, survey, weather

MARKUP = "<img src=x>$\\frac"


def fitted(family, themed_model):
    """Return a model and its data."""
    answers = survey(150)[0]
    answers = answers.rename(columns={answers.columns[0]: MARKUP})
    numbers = customers().select_dtypes("number")
    days = weather().select_dtypes("number")
    return {
        "topics": lambda: (themed_model, None),
        "mixture": lambda: (NaiveBayesMixture(2, random_state=0).fit(answers), answers),
        "hmm": lambda: (HMM(2, random_state=0).fit(days), days),
        "cluster": lambda: (KMeans(3, random_state=0).fit(numbers), numbers),
        "tree": lambda: (DecisionTree().fit(answers.iloc[:, :-1], answers.iloc[:, -1].astype(str)), None),
        "network": lambda: (BayesianNetwork().fit(answers, structure="chow-liu"), None),
    }[family]()


FAMILIES = "topics", "mixture", "hmm", "cluster", "tree", "network"


@pytest.mark.parametrize("family", FAMILIES)
def test_a_fitted_model_shows_its_summary_as_text(family, themed_model, tmp_path):
    model, _ = fitted(family, themed_model)
    model.save(tmp_path / "model.latentia")
    for shown in model, load(tmp_path / "model.latentia"):
        bundle = shown._repr_mimebundle_(include=None, exclude=None)
        assert type(model).__name__ in bundle["text/plain"]
        assert 3 < len(bundle["text/plain"].splitlines()) < 50
        assert bundle["text/html"].count("<") == 2


def test_the_summary_has_the_topics_words_and_an_unfitted_model_has_none(themed_model):
    assert themed_model.top_words(1)[0][0] in themed_model._repr_html_()
    assert LDA(3)._repr_mimebundle_()["text/plain"] == repr(LDA(3))


@pytest.mark.parametrize("family", FAMILIES)
def test_the_figures_are_those_that_a_report_saves(family, themed_model, tmp_path, monkeypatch):
    model, data = fitted(family, themed_model)
    monkeypatch.chdir(tmp_path)
    figures = model.figures(data)
    first = figures[next(iter(figures))]
    assert isinstance(first, Figure) and first._repr_png_().startswith(b"\x89PNG")
    first.savefig(io.BytesIO(), format="pdf")
    assert not list(tmp_path.iterdir())
    model.report("report.html", data, figures="svg")
    assert set(figures) >= {path.stem for path in tmp_path.glob("figures/*.svg")} > set()
    with pytest.raises(KeyError, match=next(iter(figures))):
        figures["absent"]


def test_a_figure_fills_its_width_and_its_legend_reads_along_the_rows():
    marks = [Dots([], [], label=letter) for letter in "abcde"]
    figure = Figures(Page("", "", {}, [Chart("dots", "Dots", Axis("", 0, 1), Axis("", 0, 1), marks)]))["dots"]
    figure.draw_without_rendering()
    assert figure.axes[0].get_position().x0 < 0.05
    texts = sorted(
        figure.legends[0].texts, key=lambda text: (-round(text.get_window_extent().y0 / 8), text.get_window_extent().x0)
    )
    assert [text.get_text() for text in texts] == list("abcde")
