"""The estimator's questions about covariates, time and groups, and the report that gathers their answers."""

from typing import Any

import pandas as pd

from latentia.core.errors import InputError, warn_caller
from latentia.data.dataset import Dataset
from latentia.io.source import PathLike
from latentia.report.result import FitResult
from latentia.text.bags import from_counts
from latentia.text.corpus import as_documents
from latentia.text.documents import Documents
from latentia.topics.analysis.cooccurrence import find_cooccurrence
from latentia.topics.analysis.study import Study
from latentia.topics.columns import with_data
from latentia.topics.covariates import Names
from latentia.topics.face import FittedTopics
from latentia.topics.merging import Merges
from latentia.topics.model import Questions


def documents_in(data: Any, usual_column: str | None, paths: bool = False) -> Documents | None:
    """Return what is given as documents, or None if it may be a matrix of counts."""
    if isinstance(data, Dataset):
        raise InputError("A topic model takes a Corpus, not a Dataset. Use Corpus.read or Corpus.from_frame.")
    return as_documents(data, usual_column, paths)


def _questions(**asked: Names) -> Questions:
    """Return the questions as a model stores them, with each list of names as a tuple."""
    stored: dict[str, Any] = {
        keyword: names if names is None or isinstance(names, str) else tuple(names) for keyword, names in asked.items()
    }
    return Questions(**stored)


class StudiedTopics(FittedTopics):
    """The part of `LDA` that relates topics to the documents' other columns."""

    decimal: str | None
    missing: Names

    def _with_marks(self, questions: Questions) -> Questions:
        """Add the decimal sign and the marks of a gap, as they are set or else as the model has them."""
        marks = _questions(decimal=self.decimal, missing=self.missing).after(self._fitted.questions)
        return questions._replace(decimal=marks.decimal, missing=marks.missing)

    def _study(self, questions: Questions, data: Any = None) -> Study:
        model = self._fitted
        questions = self._with_marks(questions)
        if data is not None:
            documents = documents_in(data, model.outline.text_column, paths=True) or from_counts(data)
            model = with_data(model, documents, questions.columns)
        study = Study.of(model, questions, self._threads)
        warn_caller(study.warnings())
        return study

    def _effects(self, asked: Questions, data: Any) -> Study:
        self._fitted.require_chain()
        questions = asked.after(self._fitted.questions)._replace(time=None, by=None)
        if not questions.covariates:
            raise InputError("The model was fitted without covariates. Name some, as in effects(['treatment']).")
        return self._study(questions, data)

    def effects(
        self,
        covariates: Names = None,
        *,
        unit: str | None = None,
        numeric: Names = None,
        categorical: Names = None,
        date_order: str | None = None,
        data: Any = None,
    ) -> pd.DataFrame:
        """Return each term's effect on each topic's expected share, its 95% interval and its false discovery rate `q`.

        An effect is the change from the first level, or for one unit, averaged over the documents. `covariates` other
        than the model's own are estimated with the topics held fixed. `unit` names a column whose documents share a
        source. `data` is as in `trends`.
        """
        asked = _questions(
            unit=unit, date_order=date_order, covariates=covariates, categorical=categorical, numeric=numeric
        )
        return self._effects(asked, data).effect_table()

    def curves(
        self,
        covariates: Names = None,
        *,
        unit: str | None = None,
        numeric: Names = None,
        categorical: Names = None,
        date_order: str | None = None,
        data: Any = None,
    ) -> pd.DataFrame:
        """Return each topic's expected share along each covariate that is a number. The arguments are `effects`'."""
        asked = _questions(
            unit=unit, date_order=date_order, covariates=covariates, categorical=categorical, numeric=numeric
        )
        if (table := self._effects(asked, data).curve_table()) is None:
            raise InputError("No covariate is a number with three values or more, so there is no curve.")
        return table

    def trends(
        self, time: str, *, unit: str | None = None, date_order: str | None = None, data: Any = None
    ) -> pd.DataFrame:
        """Return each topic's smoothed share over a metadata column, with 95% bounds and a verdict.

        After `load`, pass the training documents or their path as `data`, if the column was not saved.
        """
        found = self._study(Questions(time, None, unit, date_order), data).prevalence
        return pd.merge(found.trend_table(), found.change_table(), on="topic")

    def compare_groups(
        self,
        by: str,
        *,
        time: str | None = None,
        unit: str | None = None,
        date_order: str | None = None,
        data: Any = None,
    ) -> pd.DataFrame:
        """Return each topic's share in each group, and whether the groups differ once time is allowed for.

        `data` is as in `trends`.
        """
        return self._study(Questions(time, by, unit, date_order, categorical=(by,)), data).prevalence.group_table()

    def wording(
        self,
        by: str,
        *,
        time: str | None = None,
        unit: str | None = None,
        date_order: str | None = None,
        data: Any = None,
    ) -> pd.DataFrame:
        """Return the words that lean towards each group within each topic, and whether it clearly `favoured` them.

        The values of `by` are taken as groups, even if they are numbers. `data` is as in `trends`.
        """
        self._fitted.require_chain()
        return self._study(Questions(time, by, unit, date_order, categorical=(by,)), data).wording[0].table

    def cooccurrence(self, *, unit: str | None = None, data: Any = None) -> pd.DataFrame:
        """Return a row for each pair of topics: the correlation of their shares, and whether they occur `together`."""
        self._fitted.require_chain()
        units = self._study(Questions(unit=unit), data).design.unit_codes if unit else None
        return find_cooccurrence(self._fitted, list(range(self.n_components_)), units).table()

    def topic_table(self) -> pd.DataFrame:
        """Return a row for each topic: words, share with its interval, coherence, exclusivity and flag."""
        return self._study(Questions()).topics

    def report(
        self,
        path: PathLike,
        data: Any = None,
        *,
        time: str | None = None,
        by: str | None = None,
        unit: str | None = None,
        date_order: str | None = None,
        covariates: Names = None,
        numeric: Names = None,
        categorical: Names = None,
        figures: str | None = None,
        merge: Merges | None = None,
    ) -> None:
        """Write the report as one HTML file; with `figures="svg"` or `"png"`, also a folder `figures` beside it.

        After `load`, pass the training documents or their path as `data`, to have passages quoted and to ask
        about columns that were not saved. Without its chain, a model gives a report of its words alone.
        `merge` reports on the model that `merge_topics` would return.
        """
        result = self._result(
            data,
            merge,
            time=time,
            by=by,
            unit=unit,
            date_order=date_order,
            covariates=covariates,
            categorical=categorical,
            numeric=numeric,
        )
        self._write_report(result, path, figures)

    def _result(self, data: Any = None, merge: Merges | None = None, **questions: Names) -> FitResult:
        from latentia.topics.result import TopicResult

        asked = _questions(**questions)
        lda = self if merge is None else self.merge_topics(merge)
        return TopicResult(lda._study(asked.after(self._fitted.questions), data))
