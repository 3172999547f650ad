"""The methods paragraph: every setting and count, in words that can go into a paper."""

from latentia.hmm.learning.fitting import COUNTING_PRIOR
from latentia.hmm.model import HiddenMarkovModel
from latentia.report.fits import describe_search
from latentia.wording import counted


def objective(model: HiddenMarkovModel) -> str:
    """Name what EM raised."""
    settings = model.settings
    name = "log-likelihood" if settings.algorithm == "baum-welch" else "log-probability of the best path"
    return name + " + log prior" * bool(settings.transition_prior is not None or settings.emission_prior)


def describe(model: HiddenMarkovModel) -> str:
    """Return the paragraph."""
    settings, training = model.settings, model.training
    kinds = " and ".join(
        kind if kind == "categorical" else kind.title() for kind in dict.fromkeys(model.observed.distributions)
    )
    what = f"A hidden Markov model with {counted(model.k, 'state')} and {kinds} emissions"
    what += " (full covariance)" * (settings.covariance == "full")
    decoding = (
        "Posteriors are from the forward-backward algorithm, and the path is Viterbi's. The expected stay in a state "
        "is 1 / (1 − its probability of staying)."
    )
    if training is None:
        return f"{what} was given, not fitted. {decoding}"
    trainer = "the Baum-Welch algorithm" if settings.algorithm == "baum-welch" else "Viterbi training"
    usual = COUNTING_PRIOR * (training.n_labelled == training.n_steps)
    priors = {"transition": settings.transition_prior, "emission": settings.emission_prior}
    priors = {
        name: usual * (name == "transition" or bool(model.observed.sizes)) if own is None else own
        for name, own in priors.items()
    }
    sentences = [
        f"{what} was fitted to {counted(training.n_steps, 'step')} in {counted(training.n_sequences, 'sequence')} by "
        f"{f'{trainer} (seed {settings.seed})' if training.search.n_starts else 'counting'}.",
        f"The {counted(training.n_labelled, 'labelled step')} were held in their states, and the log-likelihood "
        "includes their labels." * bool(training.n_labelled),
        *(f"The {name} prior was a count of {own}." for name, own in priors.items() if str(own) not in ("0", "0.0")),
        f"Held fixed: {', '.join(settings.fixed)}." * bool(settings.fixed),
        describe_search(training.search),
        f"The log-likelihood is {training.chosen.log_likelihood:,.4f}, with "
        f"{counted(model.n_parameters, 'parameter')}.",
        f"BIC chose the number of states among {', '.join(str(own.k) for own in training.trials)}."
        * bool(training.trials),
        decoding,
    ]
    return " ".join(filter(None, sentences))
