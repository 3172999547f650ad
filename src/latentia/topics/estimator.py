"""`LDA`, the scikit-learn face of the topic model: fitting, and new documents. Its bases show what was found."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_non_negative, validate_data

from latentia.core.arrays import FloatArray
from latentia.core.errors import InputError, warn_caller
from latentia.core.random import Seed, resolve_seed
from latentia.data.terms import term_name
from latentia.inference.loop import Interrupted
from latentia.io.output import prepare_folder
from latentia.io.source import PathLike
from latentia.text.bags import from_counts
from latentia.text.corpus import Corpus, unwrap
from latentia.text.documents import Documents
from latentia.text.preparation import Options
from latentia.text.prepared import Prepared
from latentia.topics import mallet
from latentia.topics.analysis import evaluation, rankings
from latentia.topics.analysis.coherence import coherence
from latentia.topics.analysis.segmentation import segment
from latentia.topics.applying import new_shares
from latentia.topics.covariates import ColumnTypes, CovariateRequest
from latentia.topics.model import Questions, TopicModel
from latentia.topics.storage import save_checkpoint, with_chain
from latentia.topics.study_face import StudiedTopics, documents_in
from latentia.topics.training import fitting
from latentia.topics.training.running import Execution
from latentia.topics.training.seeds import SeedWords
from latentia.topics.training.selection import USUAL_TOPICS, fit_best
from latentia.topics.vectors.passages import Work, is_asked


def _embeddings_argument(source: Any) -> str:
    """Spell the argument for a model's history, in which a path is only a name."""
    if not is_asked(source):
        return ""
    if isinstance(source, str | Path):
        return f", embeddings={Path(source).name if Path(source).is_absolute() else str(source)!r}"
    return ", embeddings=True" if source is True else ", embeddings=vectors"


class LDA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, StudiedTopics):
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
    - `decimal`, `missing`: in those columns, the decimal sign where 1,234 leaves it open, and the marks of a gap.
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
        decimal: str | None = None,
        missing: str | Sequence[str] | None = None,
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
        self.decimal = decimal
        self.missing = missing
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
                self.covariates,
                ColumnTypes(self.numeric, self.categorical, self.date_order, self.decimal, self.missing),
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

    def _documents(self, X: Any, reset: bool) -> Documents:
        if (documents := documents_in(X, None if reset else self._fitted.outline.text_column)) is not None:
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

    # New documents, and evaluation

    def transform(self, X: Any, *, embeddings: Any = None) -> FloatArray:
        """Return the topic shares of any documents. Each one's result is the same in any batch.

        After a fit with an array of `embeddings`, give these documents' rows. A model's encoder is used if this
        machine has it; `embeddings=True` allows its download. Without vectors, such a model refuses.
        """
        corpus = self._prepare(X)
        asked = self._with_marks(Questions(date_order=self.date_order))
        with self._progress() as watch:
            found = new_shares(self._fitted, corpus, asked, embeddings, Work(self._threads, watch))
        warn_caller(found.cautions)
        return found.shares

    def fit_transform(self, X: Any, y: object = None, *, embeddings: Any = None, **options: Any) -> FloatArray:
        """Fit, and return what `transform` gives the same documents. It takes the keywords of `fit`."""
        return self.fit(X, y, embeddings=embeddings, **options).transform(X, embeddings=embeddings)

    def perplexity(self, X: Any) -> float:
        """Return the perplexity of half of each document, given the other half. Lower is better."""
        estimates, seed = self._fitted.estimates, self._fitted.plan.seed
        tokens = self._prepare(X).passage_tokens
        return evaluation.complete_documents(estimates.phi, estimates.alpha, tokens, seed, self._threads).perplexity

    def score(self, X: Any, y: object = None, *, n_particles: int = evaluation.PARTICLES) -> float:
        """Return the log-likelihood of the documents in all, by the left-to-right estimator."""
        estimates, seed = self._fitted.estimates, self._fitted.plan.seed
        tokens = self._prepare(X).passage_tokens
        found = evaluation.left_to_right(estimates.phi, estimates.alpha, tokens, seed, self._threads, n_particles)
        return float(found.log_likelihoods.sum())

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
        documents = documents_in([text] if isinstance(text, str) else text, model.outline.text_column)
        return segment(model, (documents or from_counts(text)).content, method, penalty, self._threads).table

    # Exchange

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
