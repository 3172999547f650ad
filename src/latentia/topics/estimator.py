"""`LDA`, the scikit-learn face of the topic model."""

import contextlib
import copy
import functools
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_non_negative, validate_data

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.errors import InputError
from latentia.core.random import Seed, resolve_seed
from latentia.data.dataset import Dataset
from latentia.data.terms import term_name
from latentia.estimator import Estimator
from latentia.inference.loop import Interrupted
from latentia.io.output import prepare_folder
from latentia.io.source import PathLike
from latentia.report.result import FitResult
from latentia.text.bags import from_counts
from latentia.text.corpus import Corpus, as_documents, unwrap
from latentia.text.documents import Documents
from latentia.text.preparation import Options
from latentia.text.prepared import Prepared
from latentia.topics import mallet
from latentia.topics.analysis import diagnostics, evaluation, noise, rankings, tables
from latentia.topics.analysis.coherence import coherence
from latentia.topics.analysis.comparison import recommend
from latentia.topics.analysis.cooccurrence import find_cooccurrence
from latentia.topics.analysis.likeness import grow_tree, tree_table
from latentia.topics.analysis.segmentation import segment
from latentia.topics.analysis.stability import judge_stability, mean_overlaps
from latentia.topics.analysis.study import Study
from latentia.topics.applying import new_shares
from latentia.topics.columns import with_data
from latentia.topics.covariates import ColumnTypes, CovariateRequest
from latentia.topics.merging import Merges, merge_topics, new_numbers
from latentia.topics.model import Questions, TopicModel
from latentia.topics.storage import save_checkpoint, save_model, with_chain
from latentia.topics.training import fitting
from latentia.topics.training.running import Execution
from latentia.topics.training.seeds import SeedWords
from latentia.topics.training.selection import USUAL_TOPICS, fit_best
from latentia.topics.vectors.passages import Work, is_asked


def _documents_in(data: Any, usual_column: str | None, paths: bool = False) -> Documents | None:
    if isinstance(data, Dataset):
        raise InputError("A topic model takes a Corpus, not a Dataset. Use Corpus.read or Corpus.from_frame.")
    return as_documents(data, usual_column, paths)


def _embeddings_argument(source: Any) -> str:
    """Spell the argument for a model's history, in which a path is only a name."""
    if not is_asked(source):
        return ""
    if isinstance(source, str | Path):
        return f", embeddings={Path(source).name if Path(source).is_absolute() else str(source)!r}"
    return ", embeddings=True" if source is True else ", embeddings=vectors"


def _as_stored(names: str | Sequence[str] | None) -> str | tuple[str, ...] | None:
    return names if names is None or isinstance(names, str) else tuple(names)


class LDA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator[TopicModel]):
    """Latent Dirichlet allocation by collapsed Gibbs sampling.

    Wherever documents are taken, they may be a `Corpus`, a document-term matrix, strings, token
    lists, or a DataFrame with a text column.

    - `n_components`: the number of topics, or a list of numbers to compare on held-out documents (see
      `comparison_` and `recommendation_`).
    - `doc_topic_prior`: α for each topic (not their sum), one number or one for each.
    - `topic_word_prior`: β.
    - `max_iter`: sweeps over the corpus, all of which are made. None samples until the chain has converged.
    - `optimize_priors`: learn α and β, starting from the values above, or from ones that suit the corpus's size.
      If they are not learned, they are 0.1 and 0.01 unless given.
    - `n_blocks`: the side of the grid. 1 is the exact serial chain; None chooses by the corpus's size.
    - `n_chains`: further chains, run to measure each topic's `stability_`.
    - `seed_words`: word lists that anchor the first topics, or a dictionary from a topic's number or name.
    - `covariates`: columns beside the text on which each document's prior is regressed, as in
      ["treatment", "rating:day", "smooth(day)"]. See `effects`.
    - `numeric`, `categorical`: those of them whose stray words are gaps, and those whose numbers are codes.
    - `date_order`: "dmy" or "mdy", for dates like 01/02/2024.
    - `random_state`: one seed gives one result, whatever `n_jobs` is.
    - `quiet`: show no progress bar.
    """

    def __init__(
        self,
        n_components: int | Sequence[int] = USUAL_TOPICS,
        *,
        doc_topic_prior: float | Sequence[float] | None = None,
        topic_word_prior: float | None = None,
        max_iter: int | None = None,
        optimize_priors: bool = True,
        n_blocks: int | None = None,
        n_chains: int = 1,
        seed_words: SeedWords | None = None,
        covariates: str | Sequence[str] | None = None,
        numeric: str | Sequence[str] | None = None,
        categorical: str | Sequence[str] | None = None,
        date_order: str | None = None,
        random_state: Seed = None,
        n_jobs: int | None = -1,
        quiet: bool = False,
    ) -> None:
        self.n_components = n_components
        self.doc_topic_prior = doc_topic_prior
        self.topic_word_prior = topic_word_prior
        self.max_iter = max_iter
        self.optimize_priors = optimize_priors
        self.n_blocks = n_blocks
        self.n_chains = n_chains
        self.seed_words = seed_words
        self.covariates = covariates
        self.numeric = numeric
        self.categorical = categorical
        self.date_order = date_order
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.quiet = quiet

    # Fitting

    def fit(
        self,
        X: Any,
        y: object = None,
        *,
        embeddings: Any = None,
        client: Any = None,
        checkpoint: PathLike | None = None,
        checkpoint_every: float | None = None,
    ) -> "LDA":
        """Sample from a random start. After Ctrl-C the model holds what was sampled, and can be resumed.

        `embeddings` guides the topics by sentence vectors. It is an array with a row for each document, or an
        encoder's name on Hugging Face, or its folder, or True for the default encoder.

        A dask `client` runs the fit on its workers, with the same result. `checkpoint` names a file, with the
        tokens, that is rewritten once a minute or after so many seconds; `load(checkpoint).resume()` finishes the fit.
        """
        settings = fitting.FitSettings(
            self.doc_topic_prior,
            self.topic_word_prior,
            self.max_iter,
            self.optimize_priors,
            self.n_blocks,
            self._seed(),
            self.seed_words,
            covariates=CovariateRequest.of(
                self.covariates, ColumnTypes(self.numeric, self.categorical, self.date_order)
            ),
        )
        self.__dict__.pop("feature_names_in_", None)
        corpus = unwrap(X) if isinstance(X, Corpus) else Prepared.learn(self._documents(X, reset=True), Options())
        arguments = self.get_params() | {"random_state": settings.seed}
        call = ", ".join(
            f"{name}={value!r}"
            for name, value in arguments.items()
            if value is not None and name not in ("n_jobs", "quiet")
        )
        command = f"lda = LDA({call}).fit(corpus{_embeddings_argument(embeddings)})"
        with self._long_run(command, client, checkpoint, checkpoint_every) as run:
            model = fit_best(corpus, self.n_components, self.n_chains, settings, run, embeddings)
            return self._adopt(model.made_by(command))

    def resume(
        self,
        n_iter: int | None = None,
        *,
        client: Any = None,
        checkpoint: PathLike | None = None,
        checkpoint_every: float | None = None,
    ) -> "LDA":
        """Continue the same chain in place, for `n_iter` more sweeps, or to the end of a fit that was stopped."""
        sweeps = fitting.sweeps_left(self._fitted, 0) if n_iter is None else n_iter
        command = "lda.resume()" if sweeps is None else f"lda.resume({sweeps})"
        with self._long_run(command, client, checkpoint, checkpoint_every) as run:
            return self._adopt(fitting.resume(self._fitted, sweeps, run).made_by(command))

    @contextlib.contextmanager
    def _long_run(
        self, command: str, client: Any, checkpoint: PathLike | None, every: float | None
    ) -> Iterator[Execution]:
        """Sample within. After Ctrl-C, the estimator holds what was sampled."""
        if checkpoint is not None:
            prepare_folder(Path(checkpoint).parent)
        save = None if checkpoint is None else functools.partial(save_checkpoint, path=checkpoint)
        try:
            with self._progress() as watch:
                run = Execution(self._threads, watch, client, save=save, every=every)
                yield run.saving(lambda model: model.made_by(f"{command}  # checkpoint at sweep {model.sweeps}"))
        except Interrupted as stop:
            self._adopt(stop.partial)
            raise KeyboardInterrupt from None

    def _adopt(self, model: TopicModel) -> Self:
        """The other fitted attributes are properties, and `feature_names_in_` belongs to the input."""
        self._model = model
        self.n_features_in_ = len(model.estimates.vocabulary)
        self._describe_comparison(recommend(model.trials, model.beats_noise) if model.trials else None)
        return self

    def _documents(self, X: Any, reset: bool) -> Documents:
        if (documents := _documents_in(X, None if reset else self._fitted.outline.text_column)) is not None:
            return documents
        if isinstance(X, pd.DataFrame) and all(isinstance(name, str) for name in X.columns):
            if reset:
                self.feature_names_in_ = np.array(X.columns, object)
            if reset or not self._fitted.outline.numbered:
                return from_counts(X)  # columns are matched by name
        try:
            X = validate_data(self, X, reset=reset, accept_sparse="csr", dtype=np.float64)
            check_non_negative(X, "LDA")
        except ValueError as error:
            raise InputError(str(error)) from None
        return from_counts(X)

    def _prepare(self, X: Any) -> Prepared:
        outline = self._fitted.outline
        if isinstance(X, Corpus) and unwrap(X).rules == outline.rules:
            return unwrap(X)
        return outline.prepare(self._documents(X, reset=False))

    # What was found

    @property
    def components_(self) -> FloatArray:
        """p(word | topic), of shape (topics, words). Rows sum to 1."""
        return self._fitted.estimates.phi

    @property
    def doc_topic_(self) -> FloatArray:
        """p(topic | document) for the training documents, averaged over the samples."""
        return self._fitted.documents.theta

    @property
    def topic_shares_(self) -> FloatArray:
        """Each topic's share of the training tokens."""
        return self._fitted.estimates.shares

    @property
    def assignments_(self) -> IntArray:
        """The chain's last topic for each token, in the input's order. A matrix row's tokens go by column."""
        return self._fitted.state.assignments.astype(np.int32)

    @property
    def log_likelihood_(self) -> float:
        """log p(w, z) of the chain's last state."""
        return self._fitted.log_likelihood

    @property
    def doc_topic_prior_(self) -> FloatArray:
        """α for each topic, as learned or given."""
        return self._fitted.estimates.alpha.copy()

    @property
    def topic_word_prior_(self) -> float:
        """β, as learned or given."""
        return self._fitted.estimates.beta

    @property
    def n_components_(self) -> int:
        """The number of topics: the recommended one, if several were compared."""
        return self._fitted.n_topics

    @property
    def n_iter_(self) -> int:
        """The sweeps that the chain has made in all."""
        return self._fitted.sweeps

    @property
    def vocabulary_(self) -> list[str]:
        """The word of each column of `components_`. A plain matrix's words are its column numbers."""
        return list(self._fitted.estimates.vocabulary)

    @property
    def topic_names_(self) -> dict[int, str]:
        """The names of the topics that have one."""
        return dict(self._fitted.names)

    @property
    def trace_(self) -> pd.Series:
        """log p(w, z) at every tenth sweep."""
        sweeps, values = self._fitted.trace.T
        return pd.Series(values, pd.Index(sweeps.astype(int), name="sweep"), name="log_likelihood")

    @property
    def convergence_(self) -> diagnostics.Verdict:
        """Whether the trace has settled (`.converged`), and that in a sentence (`.text`)."""
        return diagnostics.convergence(self._fitted)

    @property
    def stability_(self) -> FloatArray | None:
        """The probability mass that each topic shares with its match in the other chains, if any were run."""
        return mean_overlaps(self._fitted)

    @property
    def n_stable_(self) -> int | None:
        """How many topics the other chains found again, better than noise would explain, if any were run."""
        stability = judge_stability(self._fitted, self.has_topics_)
        return stability.n_stable if stability else None

    @property
    def has_topics_(self) -> bool | None:
        """Whether the corpus's words go together more than shuffled ones. Without the chain it may be unknown."""
        return noise.has_topics(self._fitted)

    def top_words(
        self, n: int = 10, ranking: str = "probability", weight: float | None = None, *, vocabulary: Any = None
    ) -> list[list[str]]:
        """Return each topic's best words by "probability", "relevance" or "frex".

        `weight` is relevance's λ (0.6) or FREX's weight on exclusivity (0.5). After a fit on a plain
        matrix, pass its `vocabulary`, such as a vectorizer's `get_feature_names_out()`.
        """
        words = self.vocabulary_ if vocabulary is None else list(map(str, vocabulary))
        if len(words) != self.n_features_in_:
            raise InputError(f"The vocabulary has {len(words):,} words, and the model {self.n_features_in_:,}.")
        return [[words[word] for word in row] for row in rankings.top_words(self._fitted.estimates, n, ranking, weight)]

    def name_topics(self, names: Mapping[int, str] | Sequence[str]) -> "LDA":
        """Name topics, in place. The names are saved with the model and shown in its report."""
        return self._adopt(self._fitted.named(names))

    def merge_topics(self, topics: Merges) -> "LDA":
        """Return a new model in which these topics are one: `[3, 7]`, `[[3, 7], [1, 2]]` or `"3+7,1+2"`.

        Their counts are added. A merged topic takes the place of its first part, and later topics move down.
        """
        return copy.copy(self)._adopt(
            merge_topics(self._fitted, new_numbers(topics, self.n_components_)).made_by(
                f"lda = lda.merge_topics({topics!r})"
            )
        )

    def topic_tree(self) -> pd.DataFrame:
        """Return the tree of topics by likeness: a row for each join, written as `merge_topics` takes it."""
        return tree_table(grow_tree(self.components_, self._fitted.estimates.by_size))

    def topic_table(self) -> pd.DataFrame:
        """Return a row for each topic: words, share with its interval, coherence, exclusivity and flag."""
        return self._study(Questions()).topics

    def word_table(self, n: int = 10, level: float = 0.95) -> pd.DataFrame:
        """Return each topic's top words, with their probabilities and credible intervals."""
        return tables.word_table(self._fitted.estimates, rankings.top_words(self._fitted.estimates, n), level)

    def doc_topic_interval(self, level: float = 0.95) -> tuple[FloatArray, FloatArray]:
        """Return the lower and upper credible bounds of `doc_topic_`."""
        return self._fitted.documents.interval(level)

    def token_topics(self, documents: int | Sequence[int] | None = None, n_samples: int = 20) -> Any:
        """Return each token's distribution over topics, as a sparse (tokens, topics) array.

        It covers the training documents at these positions, or all. A copy of the chain is run on
        for ten sweeps a sample.
        """
        rows = np.arange(self._fitted.corpus.n_documents)
        try:
            rows = rows if documents is None else np.atleast_1d(rows[np.asarray(documents, int)])
        except IndexError:
            raise InputError(f"The training documents are numbered 0 to {len(rows) - 1}, not {documents!r}.") from None
        return fitting.token_topics(self._fitted, rows, n_samples, Execution(self._threads))

    # New documents, and evaluation

    def transform(self, X: Any, *, embeddings: Any = None) -> FloatArray:
        """Return the topic shares of any documents. Each one's result is the same in any batch.

        After a fit with an array of `embeddings`, give these documents' rows. A model's encoder is used if this
        machine has it; `embeddings=True` allows its download.
        """
        corpus = self._prepare(X)
        with self._progress() as watch:
            found = new_shares(self._fitted, corpus, self.date_order, embeddings, Work(self._threads, watch))
        for caution in found.cautions:
            warnings.warn(caution, stacklevel=3)
        return found.shares

    def fit_transform(self, X: Any, y: object = None, *, embeddings: Any = None, **options: Any) -> FloatArray:
        """Fit, and return what `transform` gives the same documents. It takes the keywords of `fit`."""
        return self.fit(X, y, embeddings=embeddings, **options).transform(X, embeddings=embeddings)

    def _problem(self, X: Any) -> tuple[Any, ...]:
        model = self._fitted
        return (
            model.estimates.phi,
            model.estimates.alpha,
            self._prepare(X).passage_tokens,
            model.plan.seed,
            self._threads,
        )

    def perplexity(self, X: Any) -> float:
        """Return the perplexity of half of each document, given the other half. Lower is better."""
        return evaluation.complete_documents(*self._problem(X)).perplexity

    def score(self, X: Any, y: object = None, *, n_particles: int = evaluation.PARTICLES) -> float:
        """Return the log-likelihood of the documents in all, by the left-to-right estimator."""
        return float(evaluation.left_to_right(*self._problem(X), n_particles).log_likelihoods.sum())  # type: ignore[call-arg]

    def coherence(self, X: Any = None, measure: str = "npmi", n_words: int = rankings.TOP) -> FloatArray:
        """Return each topic's "npmi" or "umass" coherence in these documents, or in the training corpus."""
        corpus = self._fitted.corpus if X is None else self._prepare(X)
        return coherence(rankings.top_words(self._fitted.estimates, n_words), corpus.passage_tokens, measure)

    def exclusivity(self, n_words: int = rankings.TOP) -> FloatArray:
        """Return how much each topic has its top words to itself, from 0 to 1."""
        return rankings.exclusivity(self._fitted.estimates, n_words)

    def segment(self, text: Any, *, method: str = "cohesion", penalty: float = 1) -> pd.DataFrame:
        """Cut one text, or several, where the subject changes. Return a row for each passage.

        The passage is `text[start:end]` of its `document`, and has topic shares. `method="hmm"` cuts only
        where the topic changes. A `penalty` above 1 gives fewer passages, and below 1 more.
        """
        model = self._fitted
        documents = _documents_in([text] if isinstance(text, str) else text, model.outline.text_column)
        return segment(model, (documents or from_counts(text)).content, method, penalty, self._threads).table

    # Covariates, time and groups

    def _study(self, questions: Questions, data: Any = None) -> Study:
        model = self._fitted
        if data is not None:
            documents = _documents_in(data, model.outline.text_column, paths=True) or from_counts(data)
            model = with_data(model, documents, questions.columns)
        study = Study.of(model, questions, self._threads)
        for warning in study.warnings():
            warnings.warn(warning, stacklevel=3)
        return study

    def _effects(self, asked: Questions, data: Any) -> Study:
        self._fitted.require_chain()
        questions = asked.after(self._fitted.questions)._replace(time=None, by=None)
        if not questions.covariates:
            raise InputError("The model was fitted without covariates. Name some, as in effects(['treatment']).")
        return self._study(questions, data)

    def effects(
        self,
        covariates: str | Sequence[str] | None = None,
        *,
        unit: str | None = None,
        numeric: str | Sequence[str] | None = None,
        categorical: str | Sequence[str] | None = None,
        date_order: str | None = None,
        data: Any = None,
    ) -> pd.DataFrame:
        """Return each term's effect on each topic's expected share, its 95% interval and its false discovery rate `q`.

        An effect is the change from the first level, or for one unit, averaged over the documents. `covariates` other
        than the model's own are estimated with the topics held fixed. `unit` names a column whose documents share a
        source. `data` is as in `trends`.
        """
        asked = Questions(None, None, unit, date_order, *map(_as_stored, (covariates, categorical, numeric)))
        return self._effects(asked, data).effect_table()

    def curves(
        self,
        covariates: str | Sequence[str] | None = None,
        *,
        unit: str | None = None,
        numeric: str | Sequence[str] | None = None,
        categorical: str | Sequence[str] | None = None,
        date_order: str | None = None,
        data: Any = None,
    ) -> pd.DataFrame:
        """Return each topic's expected share along each covariate that is a number. The arguments are `effects`'."""
        asked = Questions(None, None, unit, date_order, *map(_as_stored, (covariates, categorical, numeric)))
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

    # Saving and exchange

    def _save(self, model: TopicModel, path: PathLike) -> None:
        save_model(model, path)

    def report(
        self,
        path: PathLike,
        data: Any = None,
        *,
        time: str | None = None,
        by: str | None = None,
        unit: str | None = None,
        date_order: str | None = None,
        covariates: str | Sequence[str] | None = None,
        numeric: str | Sequence[str] | None = None,
        categorical: str | Sequence[str] | None = None,
        figures: str | None = None,
        merge: Merges | None = None,
    ) -> None:
        """Write the report as one HTML file; with `figures="svg"` or `"png"`, also a folder `figures` beside it.

        After `load`, pass the training documents or their path as `data`, to have passages quoted and to ask
        about columns that were not saved. Without its chain, a model gives a report of its words alone.
        `merge` reports on the model that `merge_topics` would return.
        """
        columns = {"time": time, "by": by, "unit": unit, "date_order": date_order}
        terms = {"covariates": covariates, "categorical": categorical, "numeric": numeric}
        self._write_report(self._result(data, merge, **columns, **terms), path, figures)

    def _result(self, data: Any = None, merge: Merges | None = None, **questions: Any) -> FitResult:
        from latentia.topics.result import TopicResult

        stored: dict[str, Any] = {name: _as_stored(value) for name, value in questions.items()}
        asked = Questions(**stored)
        lda = self if merge is None else self.merge_topics(merge)
        return TopicResult(lda._study(asked.after(self._fitted.questions), data))

    def to_pyldavis(self) -> dict[str, Any]:
        """Return the arguments of `pyLDAvis.prepare`, set so that it keeps the topics' numbers."""
        model = self._fitted
        return {
            "topic_term_dists": model.estimates.phi,
            "doc_topic_dists": model.documents.theta,
            "doc_lengths": model.corpus.lengths,
            "vocab": self.vocabulary_,
            "term_frequency": model.estimates.word_counts,
            "sort_topics": False,
            "start_index": 0,
        }

    def to_mallet(self, folder: PathLike) -> None:
        """Write MALLET's state, doc-topics and topic-keys files into a folder, with the tokens."""
        mallet.write_mallet(self._fitted, Path(folder))

    @classmethod
    def from_mallet(cls, path: PathLike, *, optimize_priors: bool | None = None, random_state: Seed = None) -> "LDA":
        """Read MALLET's state file. By default priors are learned if MALLET learned them."""
        return wrap(mallet.read_state(Path(path), resolve_seed(random_state), optimize_priors))

    # scikit-learn's hooks

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.input_tags.sparse = True
        return tags


def wrap(model: TopicModel) -> LDA:
    """Return a fitted estimator whose parameters would fit this model again. A model file's chain is read now."""
    plan, (alpha, beta) = model.plan, model.first_priors
    estimator = LDA(
        [trial.k for trial in model.trials] or plan.n_topics,
        doc_topic_prior=alpha[0] if len(set(alpha)) == 1 else alpha,
        topic_word_prior=beta,
        max_iter=max(model.sweeps, 1),
        optimize_priors=plan.learn_priors,
        n_blocks=plan.n_blocks,
        n_chains=len(model.other_chains) + 1,
        seed_words=model.estimates.seed_words or None,
        covariates=list(map(term_name, plan.design.terms)) if plan.design else None,
        random_state=plan.seed,
    )
    return estimator._adopt(with_chain(model))
