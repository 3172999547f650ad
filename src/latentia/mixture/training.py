"""From rows to a fitted mixture: each number of classes in each kind of covariance, and the best of them."""

import dataclasses
import functools

import numpy as np

from latentia.core.errors import InputError, whole_number
from latentia.core.parameters import parameter
from latentia.core.progress import Watcher
from latentia.data.covariates import is_complete
from latentia.data.known import Known
from latentia.data.schema import SAMPLING
from latentia.emissions.forms import Candidate, FormSearch, forms_to_try
from latentia.emissions.joint import JointEmission
from latentia.inference.comparison import Sizes, sizes_to_try, try_sizes
from latentia.mixture.bootstrap import intervals
from latentia.mixture.features import Features
from latentia.mixture.fitting import MOST_CLASSES, MixtureFit, MixtureSettings, check_classes, fit, require_rows
from latentia.mixture.model import Extras, Mixture
from latentia.mixture.outcomes import MOST_COMPARED
from latentia.mixture.problem import MixtureProblem, Sample
from latentia.mixture.ratio_test import ratio_test
from latentia.mixture.selection import MixtureTrial, measure, recommend
from latentia.mixture.sources import TrainingRows
from latentia.mixture.study import DeferredStudy, StudyRows, make_study
from latentia.wording import counted


class _Fits:
    """Each kind of covariance and number of classes is fitted once, when it is first needed."""

    def __init__(self, features: Features, sample: Sample, settings: MixtureSettings, threads: int) -> None:
        self._features = features
        self._sample = sample
        self._settings = settings
        self._threads = threads
        self._problems: dict[str, MixtureProblem] = {}
        self._fits: dict[tuple[str, int], MixtureFit] = {}

    def problem(self, form: str) -> MixtureProblem:
        if form not in self._problems:
            joint = JointEmission.for_data(self._features, self._sample.data, form)
            self._problems[form] = self._settings.problem(joint, self._sample, self._threads)
        return self._problems[form]

    def fit(self, form: str, k: int, watch: Watcher | None = None) -> MixtureFit:
        if (form, k) not in self._fits:
            self._fits[form, k] = fit(self.problem(form), k, self._settings, watch)
        return self._fits[form, k]

    def candidate(self, form: str, k: int, watch: Watcher | None) -> Candidate[MixtureTrial]:
        problem = self.problem(form)
        found = self.fit(form, k, watch)
        trial = measure(problem, found)
        return Candidate(trial, trial.bic, bool(problem.sound(found.statistics[:, None])[0]))


def _weighed_labels(known: Known) -> Known:
    """Forget the labels that only rows of no weight have."""
    seen = np.unique(known.labels[(known.labels >= 0) & (known.weights > 0)])
    places = np.full(len(known.classes) + 1, -1, np.int32)
    places[seen] = np.arange(len(seen))
    return known._replace(classes=known.classes[seen], labels=places[known.labels])


def _sizes(data: TrainingRows, n_components: Sizes, n_labels: int) -> list[int]:
    if n_labels > MOST_CLASSES:
        raise InputError(f"The target has {n_labels:,} labels; the limit is {MOST_CLASSES:,}. Is it a class?")
    usual = [2] if n_labels else range(1, min(6, data.rows.data.n_rows) + 1)
    sizes = sizes_to_try(n_components, usual, lambda k: max(check_classes(k), n_labels), "n_components")
    if data.outcomes and sizes[-1] > MOST_COMPARED:
        raise InputError(
            f"{parameter('outcomes')} compares up to {MOST_COMPARED} classes. Lower {parameter('n_components')}."
        )
    return sizes


def _are_sampling_weights(features: Features, known: Known) -> bool:
    """Weights that come with no column to say what they are can only be counts if they are whole."""
    weighting = features.schema.weighting
    return weighting.kind == SAMPLING if weighting else bool((known.weights % 1).any())


def _study_rows(data: TrainingRows, as_read: Sample, sample: Sample, sampled: bool) -> StudyRows:
    """Numbers and weights are copied: they may be the caller's arrays, which can change before the study is made."""
    squares = None
    if sampled:
        places = as_read.collapsed_places()
        squares = np.bincount(places[places >= 0], as_read.weights[places >= 0] ** 2).astype(float)

    def copied(rows: Sample) -> Sample:
        columns = [column.copy() if column.dtype.kind == "f" else column for column in rows.data.columns]
        return rows._replace(data=rows.data._replace(columns=columns), weights=rows.weights.copy())

    return StudyRows(copied(sample), squares, copied(as_read) if data.outcomes else None, data.outcomes)


def fit_mixture(
    data: TrainingRows,
    n_components: Sizes,
    settings: MixtureSettings,
    extras: Extras,
    threads: int,
    watch: Watcher | None,
) -> Mixture:
    """Fit the number of classes and the kind of covariance that were given, or those that have the lowest BIC."""
    features = data.features
    rows = data.rows
    known = _weighed_labels(data.known)
    for keyword, count in ("bootstrap", extras.bootstrap), ("lr_test", extras.lr_test):
        whole_number(count, f"The number of resamples in {parameter(keyword)}", 19 if count else 0, 100_000)
    sizes = _sizes(data, n_components, len(known.classes))
    as_read = Sample(rows.data, known.weights, known.labels, features.matrix(rows))
    sample = as_read.collapsed()
    weighting = features.schema.weighting
    respondents = as_read if weighting and weighting.kind == SAMPLING else None
    require_rows(sample, sizes[-1])

    choices: list[str] = []
    forms = FormSearch(forms_to_try(features, sample.data, settings.covariance, sample.labels.min() >= 0, choices))
    fits = _Fits(features, sample, settings, threads)

    def best_form(k: int, watch: Watcher | None) -> MixtureTrial:
        return forms.best(k, lambda form: fits.candidate(form, k, watch))

    trials = dict(zip(sizes, try_sizes(sizes, best_form, "classes", watch), strict=True))
    for k in sizes:
        if extras.lr_test and k > 1:  # both in one kind of covariance, so that the smaller model lies in the larger
            form = forms.chosen[k]
            fewer, more = fits.fit(form, k - 1), fits.fit(form, k)
            p_value = ratio_test(fits.problem(form), fewer, more, settings, extras.lr_test, respondents, watch)
            trials[k] = trials[k]._replace(p_value=p_value)
    k = recommend(list(trials.values())).k
    problem = fits.problem(forms.chosen[k])
    found = fits.fit(forms.chosen[k], k)
    choices += forms.explain(k, "class")
    if settings.learns_alpha(problem.joint, sample):
        choices.append(f"A smoothing of {found.alpha:g} was learned from the words. Set it with {parameter('alpha')}.")
    settings = dataclasses.replace(settings, alpha=found.alpha, covariance=problem.joint.covariance)

    notes = list(rows.notes)
    if n_blank := int(rows.data.blank().sum()):
        notes.append(f"Nothing is known of {counted(n_blank, 'row')}; the posterior there is the classes' weights.")
    used = np.ones(rows.data.n_rows, bool) if rows.covariates is None else is_complete(rows.covariates)
    study = functools.partial(
        make_study,
        joint=problem.joint,
        found=found,
        design=features.design,
        settings=settings,
        n_parameters=trials[k].n_parameters,
        rows=_study_rows(data, as_read, sample, _are_sampling_weights(features, known)),
        threads=threads,
    )
    bounds = intervals(problem, found, settings, extras.bootstrap, watch, respondents) if extras.bootstrap else None
    return Mixture(
        features=features,
        joint=problem.joint,
        settings=settings,
        parameters=found.parameters,
        labels=known.classes,
        chosen=trials[k],
        search=found.search,
        n_rows=int(used.sum()),
        n_labelled=int((known.labels[used] >= 0).sum()),
        size=problem.size,
        deferred=DeferredStudy(study),
        length=max(round(problem.length), 1) if problem.joint.n_words else 0,
        trials=tuple(trials.values()) if len(trials) > 1 else (),
        extras=extras,
        bounds=bounds,
        target=known.target,
        notes=tuple(notes),
        choices=tuple(choices),
        name=rows.name,
    )
