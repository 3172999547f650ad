"""The methods paragraph: every setting and count, in words that can go into a paper."""

from latentia.data.spacing import IRREGULAR
from latentia.data.terms import term_name
from latentia.hmm.learning.fitting import COUNTING_PRIOR
from latentia.hmm.model import HiddenMarkovModel
from latentia.report.fits import describe_search
from latentia.wording import counted


def objective(model: HiddenMarkovModel) -> str:
    """Name what EM raised."""
    settings = model.settings
    name = "log-likelihood" if settings.algorithm == "baum-welch" else "log-probability of the best path"
    return f"{name} + log prior" if settings.transition_prior is not None or settings.emission_prior else name


def describe(model: HiddenMarkovModel) -> str:
    """Return the paragraph."""
    settings, training = model.settings, model.training
    kinds = " and ".join(emission.title for emission in model.joint.emissions)
    what = f"A hidden Markov model with {counted(model.k, 'state')} and {kinds} emissions"
    if settings.covariance != "diag":
        what += f" ({settings.covariance} covariance)"
    decoding = (
        "Posteriors are from the forward-backward algorithm, and the path is Viterbi's. The expected stay in a state "
        "is 1 / (1 − its probability of staying)."
    )
    if training is None:
        return f"{what} was given, not fitted. {decoding}"
    trainer = "the Baum-Welch algorithm" if settings.algorithm == "baum-welch" else "Viterbi training"
    method = f"{trainer} (seed {settings.seed})" if training.search.n_starts else "counting"
    sentences = [
        f"{what} was fitted to {counted(training.n_steps, 'step')} in {counted(training.n_sequences, 'sequence')} by "
        f"{method}."
    ]
    if model.spacing:
        gaps = "each row was one step" if model.spacing.unit == IRREGULAR else "an absent one was a missing step"
        grid = "no regular grid" if model.spacing.unit == IRREGULAR else "a regular grid"
        sentences.append(f"The rows were ordered by “{model.roles.time}”. The times lie on {grid}, so {gaps}.")
    if model.design:
        terms = ", ".join(f"“{term_name(term)}”" for term in model.design.terms)
        sentences.append(
            f"The moves out of each state followed a multinomial logistic regression on {terms}, at the step that "
            "they leave. One start was the best model with constant transitions."
        )
    if training.n_labelled:
        sentences.append(
            f"The {counted(training.n_labelled, 'labelled step')} were held in their states, and the log-likelihood "
            "includes their labels."
        )
    usual = COUNTING_PRIOR if training.n_labelled == training.n_steps else 0
    for name, given, default in (
        ("transition", settings.transition_prior, usual),
        ("emission", settings.emission_prior, usual if model.observed.sizes else 0),
    ):
        prior = default if given is None else given
        if str(prior) not in ("0", "0.0"):
            sentences.append(f"The {name} prior was a count of {prior}.")
    if settings.fixed:
        sentences.append(f"Held fixed: {', '.join(settings.fixed)}.")
    sentences.append(describe_search(training.search))
    sentences.append(
        f"The log-likelihood is {training.chosen.log_likelihood:,.4f}, with {counted(model.n_parameters, 'parameter')}."
    )
    if model.errors:
        sentences.append(
            "Standard errors are from the observed information, and a probability at 0 or 1 was held there. "
            "The intervals of probabilities are Wilson's."
        )
    if training.trials:
        sizes = ", ".join(str(trial.k) for trial in training.trials)
        sentences.append(f"BIC chose the number of states among {sizes}.")
    return " ".join(filter(None, [*sentences, *model.remarks, decoding]))
