"""What a paper reports beside the estimates: their errors, how sure the classes are, residuals and outcomes."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.core.parameters import parameter
from latentia.data.design import Design
from latentia.emissions.joint import JointEmission
from latentia.mixture.fitting import MixtureFit, MixtureSettings
from latentia.mixture.outcomes import Outcome, OutcomeColumn, compare_classes
from latentia.mixture.problem import MixtureParameters, Sample
from latentia.mixture.residuals import Residual, bivariate_residuals, why_no_residuals
from latentia.mixture.selection import most_parameters
from latentia.mixture.standard_errors import Information, StandardErrors
from latentia.mixture.term_tests import with_ratio_tests

MOST_PARAMETERS = 1500  # for standard errors, which cost an E step for each, and the cube of their number
MOST_ITEMS = 200


class ClassStudy(NamedTuple):
    """A part is empty where it does not apply, or the model's file is older than it."""

    errors: StandardErrors | None = None
    robust: bool = False  # the errors allow for sampling weights
    classification: FloatArray | None = None  # (most likely class, class): mean posteriors; 0 where it has no row
    residuals: tuple[Residual, ...] = ()
    outcomes: tuple[Outcome, ...] = ()
    notes: tuple[str, ...] = ()  # why a part is empty


class DeferredStudy:
    """A study can take longer than its fit, so it is made when it is first read. It holds the rows until then.

    Pickling makes it, so that no row is stored with a model.
    """

    def __init__(self, study: ClassStudy | Callable[[], ClassStudy]) -> None:
        self._study = study

    def get(self) -> ClassStudy:
        """Return the study."""
        study = self._study
        self._study = study = study() if callable(study) else study
        return study

    def __reduce__(self) -> tuple[Any, ...]:
        return DeferredStudy, (self.get(),)


class StudyRows(NamedTuple):
    """The rows of a fit."""

    collapsed: Sample
    squares: FloatArray | None  # of the sampling weights, summed over the rows that each stands for
    as_read: Sample | None  # with the outcomes, if there are any
    outcomes: Sequence[OutcomeColumn]


def _classification(joint: JointEmission, parameters: MixtureParameters, sample: Sample) -> FloatArray:
    k = len(parameters.weights)
    sums = np.zeros((k, k))
    for part, shares in sample.posteriors(joint, parameters):
        sums += ((shares.argmax(axis=1) == np.arange(k)[:, None]) * part.weights) @ shares
    return sums / np.maximum(sums.sum(axis=1, keepdims=True), 1e-300)


def _why_no_errors(joint: JointEmission, settings: MixtureSettings, n_parameters: int, sample: Sample) -> str:
    if joint.n_words:
        return "the words of one document are far from independent."
    if n_parameters > most_parameters(joint, bool(sample.labels.max() >= 0), sample.covariates is not None):
        return "the items cannot identify so many parameters."
    resample = f"The weights and items get intervals from {parameter('bootstrap')}."
    if settings.assignment == "hard" and sample.labels.min() < 0:
        return f"hard EM does not maximise the likelihood. {resample}"
    if n_parameters > MOST_PARAMETERS:
        return f"the model has {n_parameters:,} parameters, and the limit is {MOST_PARAMETERS:,}. {resample}"
    if len(joint.observed.distributions) > MOST_ITEMS:
        return f"the model has more than {MOST_ITEMS} items. {resample}"
    return ""


def _outcomes(
    joint: JointEmission, parameters: MixtureParameters, rows: StudyRows, information: Information | None
) -> tuple[list[Outcome], list[str]]:
    """Rows are assigned by their items alone, so a covariate may act on an outcome directly, and bias nothing."""
    outcomes: list[Outcome] = []
    notes: list[str] = []
    if rows.as_read is None:
        return outcomes, notes
    shares = rows.as_read._replace(covariates=None).shares(joint, parameters)
    for column in rows.outcomes:
        if outcome := compare_classes(column, rows.as_read, shares, rows.squares is not None, information):
            outcomes.append(outcome)
        else:
            notes.append(
                f"The classes cannot be compared on {column.variable.name!r}: one of them is the most likely class "
                f"of no row that has it. Lower {parameter('n_components')}."
            )
    if outcomes and information is None:
        notes.append("The outcomes' errors take the classes' parameters as known, and so may be too small.")
    return outcomes, notes


def make_study(
    *,
    joint: JointEmission,
    found: MixtureFit,
    design: Design | None,
    settings: MixtureSettings,
    n_parameters: int,
    rows: StudyRows,
    threads: int,
) -> ClassStudy:
    """Work out every part that applies to a fit."""
    sample = rows.collapsed
    parameters = found.parameters
    notes = []
    information = None
    if reason := _why_no_errors(joint, settings, n_parameters, sample):
        if not joint.n_words or design:
            notes.append(f"There are no standard errors: {reason}")
    else:
        problem = settings.problem(joint, sample, threads).at(1.0)
        information = Information(problem, parameters, rows.squares, settings.seed)
    items = joint.items(parameters.emissions, parameters.weights)
    pairs: tuple[Residual, ...] = ()
    if reason := why_no_residuals(items, len(parameters.weights)):
        notes.append(f"There are no bivariate residuals: {reason}")
    elif len(items) > 1 and not joint.n_words:
        design_effect = 1.0 if rows.squares is None else float(rows.squares.sum() / sample.weights.sum())
        pairs = bivariate_residuals(joint, parameters, items, sample, design_effect, information)
    if information:
        information = information.off_the_boundary(found.statistics)
    outcomes, remarks = _outcomes(joint, parameters, rows, information)
    errors = information.standard_errors(design) if information else None
    if errors and design and rows.squares is None and len(parameters.weights) > 1:  # weighted ratios are not χ²
        errors = with_ratio_tests(errors, settings.problem(joint, sample, threads), found, design)
    return ClassStudy(
        errors=errors,
        robust=rows.squares is not None,
        classification=None if sample.labels.min() >= 0 else _classification(joint, parameters, sample),
        residuals=pairs,
        outcomes=tuple(outcomes),
        notes=(*notes, *remarks),
    )
