"""From a source to a fitted model: given values and labels, and the choice among numbers of states."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.core.progress import Watcher
from latentia.data.levels import level_text
from latentia.emissions.forms import Candidate, FormSearch, forms_to_try
from latentia.emissions.joint import JointEmission
from latentia.emissions.observed import EmissionChoice, Observed
from latentia.emissions.registry import (
    AUTO,
    CATEGORICAL,
    GAUSSIAN,
    distribution_name,
)
from latentia.hmm.given.arrays import Given, covariance_of, distributions_of
from latentia.hmm.inference.checks import check_states
from latentia.hmm.learning.errors import standard_errors
from latentia.hmm.learning.fitting import HMMFit, HMMSettings, count_parameters, fit
from latentia.hmm.learning.guessing import Guesser
from latentia.hmm.learning.problem import Constraints, SequenceProblem
from latentia.hmm.model import HiddenMarkovModel, HMMTrial, Training
from latentia.hmm.reading.covariates import CovariateChoice
from latentia.hmm.reading.files import Source
from latentia.hmm.reading.sequences import Labels, Sequences, learn_sequences, match_sequences, refuse_unknown_symbols
from latentia.hmm.reading.steps import Steps
from latentia.inference.comparison import Sizes, by_bic, criteria, sizes_to_try, try_sizes
from latentia.wording import counted, listed

_WORDS_FROM = 50  # fewer symbols are an alphabet, and one more is likely a mistake


class TrainingSequences(NamedTuple):
    """Training data, and what is known beforehand."""

    observed: Observed
    sequences: Sequences
    given: Given | None = None


def _in_given_states(labels: Labels, given: Given) -> Labels:
    """Number labels as the given states are numbered."""
    states = given.states or tuple(range(given.k))
    places = {level_text(state): at for at, state in enumerate(states)}
    names = list(map(level_text, labels.classes.tolist()))
    if set(names) <= places.keys():
        return Labels(np.array(states, object), np.array([*map(places.__getitem__, names), -1])[labels.codes])
    if given.states:
        raise InputError(
            f"The labels {listed(set(names) - places.keys())} are none of the given states, {listed(states)}."
        )
    return labels


def training_data(
    source: Source,
    emission: EmissionChoice,
    given: Given | None,
    labels: Labels | None = None,
    covariates: CovariateChoice = None,
) -> TrainingSequences:
    """Read training data. Given parameters settle the kind of emission, and the symbols."""
    implied = distributions_of(given.arrays) if given else []
    if implied and isinstance(emission, str) and implied != [distribution_name(emission)]:
        raise InputError(f"The starting values are not those of {emission} emissions.")
    if len(implied) == 1 and not emission:
        emission = implied[0]
    observed, sequences = learn_sequences(source, emission, labels, covariates)
    if given is None:
        return TrainingSequences(observed, sequences)
    moves = sequences.steps.covariates
    labels = sequences.labels and _in_given_states(sequences.labels, given)
    levels = observed.schema.variables[0].levels or ()
    by_place = given.symbols[:1] == ("0",) and len(levels) == len(given.symbols) and not any(map(str.isdigit, levels))
    if given.symbols and observed.distributions == (CATEGORICAL,) and not by_place:
        variables = (observed.schema.variables[0]._replace(levels=given.symbols),)
        observed = Observed(observed.schema._replace(variables=variables), observed.distributions)
        said = len(source.sheet.notes)
        sequences = match_sequences(observed, given.meanings, source, design=moves and moves.design)
        del source.sheet.notes[said:]
        refuse_unknown_symbols(sequences, given.symbols)
    if labels is None:
        return TrainingSequences(observed, sequences, given)
    by_step = sequences.steps.data.take(sequences.steps.rows)
    offsets = sequences.order.offsets
    steps = Steps.of(by_step, offsets, labels.codes)._replace(covariates=moves)
    return TrainingSequences(observed, sequences._replace(steps=steps, labels=labels), given)


def _starting_values(given: Given | None, joint: JointEmission) -> dict[str, FloatArray]:
    """Return the given arrays in the shapes that these emissions have."""
    arrays = dict(given.arrays if given else {})
    for emission in joint.emissions:
        arrays |= emission.starting_values(arrays)
    for name in sorted(arrays.keys() - {"start", "transition"}):
        if len(arrays[name]) != (height := joint.heights.get(name, 0)):
            raise InputError(
                f"The starting {name} have {len(arrays[name]):,} numbers a state, and this model of the data needs "
                f"{height:,}. Check the columns, {parameter('emission')} and {parameter('covariance')}."
            )
    return arrays


def _guesser(data: TrainingSequences, k: int) -> Guesser | None:
    steps = data.sequences.steps
    words = data.observed.schema.variables[0].levels or ()
    if steps.labels is None or len(data.observed.distributions) > 1 or len(words) < _WORDS_FROM:
        return None
    counts = np.zeros((len(words) + 1, k + 1))
    np.add.at(counts, (steps.data.columns[0], steps.labels), np.bincount(steps.rows))
    return Guesser.learn(words, counts[:-1, :-1])


def _usual_sizes(data: TrainingSequences) -> Sequence[int]:
    if data.given:
        return [data.given.k]
    return [1] if data.sequences.labels else range(1, min(4, len(data.sequences.steps.rows)) + 1)


def _forms(data: TrainingSequences, covariance: str, labelled: bool, notes: list[str]) -> list[str]:
    """Return the kinds of covariance to compare. Given covariances settle it."""
    given = data.given
    if covariance == AUTO and given and "variances" in given.arrays:
        n_columns = data.observed.distributions.count(GAUSSIAN)
        return [given.covariance or covariance_of(given.arrays["variances"], n_columns)]
    return forms_to_try(data.observed, data.sequences.steps.data, covariance, labelled, notes)


class _Attempt(NamedTuple):
    """The fit of one number of states and one kind of covariance."""

    joint: JointEmission
    constraints: Constraints
    fit: HMMFit
    trial: HMMTrial


def fit_hmm(
    data: TrainingSequences, n_components: Sizes, settings: HMMSettings, threads: int, watch: Watcher | None
) -> HiddenMarkovModel:
    """Fit the number of states and the kind of covariance that are given, or those that have the lowest BIC."""
    observed, sequences, given = data
    steps, labels = sequences.steps, sequences.labels
    classes = labels.classes.tolist() if labels else []
    usual = _usual_sizes(data)
    sizes = sizes_to_try(
        n_components, usual, lambda k: check_states(max(check_states(k), len(classes))), "n_components"
    )
    if given and sizes != [given.k]:
        raise InputError(
            f"The starting values have {counted(given.k, 'state')}, so the model must have as many. "
            f"Leave {parameter('n_components')} out, or make it {given.k}."
        )
    size = steps.n_observed
    if not size or (sizes[-1] > size and not given):
        raise InputError(
            f"There are {counted(size, 'observed step')}, too few for {counted(sizes[-1], 'state')}. "
            f"Lower {parameter('n_components')}."
        )
    n_labelled = int((labels.codes >= 0).sum()) if labels else 0
    counting = n_labelled == len(steps.rows)
    if steps.covariates and "transition" in settings.fixed:
        raise InputError(
            f"Transitions that depend on {parameter('covariates')} cannot be fixed. "
            f"Leave them out of {parameter('fixed')}."
        )
    n_columns = steps.covariates.matrix.shape[1] if steps.covariates else 1
    remarks: list[str] = []
    search = FormSearch(_forms(data, settings.covariance, counting, remarks))
    joints = {form: JointEmission.for_data(observed, steps.data, form) for form in search.forms}

    def problem_of(joint: JointEmission, constraints: Constraints) -> SequenceProblem:
        return SequenceProblem(joint, steps, constraints, settings.algorithm == "viterbi", threads)

    def candidate(k: int, joint: JointEmission, watch: Watcher | None) -> Candidate[_Attempt]:
        constraints = settings.constraints(k, _starting_values(given, joint), counting, bool(observed.sizes))
        found = fit(problem_of(joint, constraints), settings, watch)
        n_parameters = count_parameters(joint, constraints, n_columns)
        aic, bic = criteria(found.log_likelihood, n_parameters, size)
        trial = HMMTrial(k, found.log_likelihood, n_parameters, aic, bic, found.search.n_agreed, joint.covariance)
        return Candidate(_Attempt(joint, constraints, found, trial), bic, found.sound)

    def attempt(k: int, watch: Watcher | None) -> _Attempt:
        return search.best(k, lambda form: candidate(k, joints[form], watch))

    attempts = try_sizes(sizes, attempt, "states", watch)
    trials = tuple(own.trial for own in attempts)
    joint, constraints, best, chosen = attempts[sizes.index(by_bic(trials, "state").k)]
    remarks += search.explain(chosen.k, "state")
    errors = standard_errors(problem_of(joint, constraints), best, chosen.n_parameters, settings, remarks)
    return HiddenMarkovModel(
        observed=observed,
        joint=joint,
        parameters=best.parameters,
        occupancy=best.occupancy,
        n_parameters=chosen.n_parameters,
        settings=dataclasses.replace(settings, covariance=joint.covariance),
        training=Training(
            chosen=chosen,
            search=best.search,
            trials=trials if len(trials) > 1 else (),
            n_steps=len(steps.rows),
            n_sequences=len(steps.offsets) - 1,
            n_labelled=n_labelled,
            without_covariates=best.without_covariates,
        ),
        labels=classes or (given.states if given else ()),
        meanings=given.meanings if given else (),
        guesser=_guesser(data, chosen.k),
        roles=sequences.order.roles,
        spacing=sequences.order.spacing,
        design=steps.covariates and steps.covariates.design,
        errors=errors,
        notes=tuple(sequences.source.sheet.notes),
        remarks=tuple(remarks),
        name=sequences.source.name,
    )
