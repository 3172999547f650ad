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
from latentia.emissions.joint import JointEmission
from latentia.emissions.observed import EmissionChoice, Observed
from latentia.emissions.registry import (
    CATEGORICAL,
    distribution_name,
)
from latentia.hmm.given.arrays import Given, distributions_of
from latentia.hmm.inference.checks import check_states
from latentia.hmm.learning.fitting import HMMFit, HMMSettings, count_parameters, fit
from latentia.hmm.learning.guessing import Guesser
from latentia.hmm.learning.problem import SequenceProblem
from latentia.hmm.model import HiddenMarkovModel, HMMTrial, Training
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
    source: Source, emission: EmissionChoice, given: Given | None, labels: Labels | None = None
) -> TrainingSequences:
    """Read training data. Given parameters settle the kind of emission, and the symbols."""
    implied = distributions_of(given.arrays) if given else []
    if implied and isinstance(emission, str) and implied != [distribution_name(emission)]:
        raise InputError(f"The starting values are not those of {emission} emissions.")
    if len(implied) == 1 and not emission:
        emission = implied[0]
    observed, sequences = learn_sequences(source, emission, labels)
    if given is None:
        return TrainingSequences(observed, sequences)
    labels = sequences.labels and _in_given_states(sequences.labels, given)
    levels = observed.schema.variables[0].levels or ()
    by_place = given.symbols[:1] == ("0",) and len(levels) == len(given.symbols) and not any(map(str.isdigit, levels))
    if given.symbols and observed.distributions == (CATEGORICAL,) and not by_place:
        variables = (observed.schema.variables[0]._replace(levels=given.symbols),)
        observed = Observed(observed.schema._replace(variables=variables), observed.distributions)
        said = len(source.sheet.notes)
        sequences = match_sequences(observed, given.meanings, source)
        del source.sheet.notes[said:]
        refuse_unknown_symbols(sequences, given.symbols)
    if labels is None:
        return TrainingSequences(observed, sequences, given)
    by_step = sequences.steps.data.take(sequences.steps.rows)
    offsets = sequences.order.offsets
    return TrainingSequences(
        observed, sequences._replace(steps=Steps.of(by_step, offsets, labels and labels.codes), labels=labels), given
    )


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


def fit_hmm(
    data: TrainingSequences, n_components: Sizes, settings: HMMSettings, threads: int, watch: Watcher | None
) -> HiddenMarkovModel:
    """Fit the one number of states given, or the one of several that has the lowest BIC."""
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
    joint = JointEmission.for_data(observed, steps.data, settings.covariance)
    arrays = _starting_values(given, joint)

    def attempt(k: int, watch: Watcher | None) -> tuple[HMMFit, HMMTrial]:
        constraints = settings.constraints(k, arrays, n_labelled == len(steps.rows), bool(observed.sizes))
        problem = SequenceProblem(joint, steps, constraints, settings.algorithm == "viterbi", threads)
        found = fit(problem, settings, watch)
        n_parameters = count_parameters(joint, constraints)
        aic, bic = criteria(found.log_likelihood, n_parameters, size)
        return found, HMMTrial(k, found.log_likelihood, n_parameters, aic, bic, found.search.n_agreed)

    fits, trials = zip(*try_sizes(sizes, attempt, "states", watch), strict=True)
    place = sizes.index(by_bic(trials, "state").k)
    best = fits[place]
    chosen = trials[place]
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
        ),
        labels=classes or (given.states if given else ()),
        meanings=given.meanings if given else (),
        guesser=_guesser(data, chosen.k),
        roles=sequences.order.roles,
        spacing=sequences.order.spacing,
        notes=tuple(sequences.source.sheet.notes),
        name=sequences.source.name,
    )
