"""The methods paragraph: every setting and count, in words that can go into a paper."""

from latentia.emissions.observed import CATEGORICAL, GAUSSIAN, POISSON
from latentia.mixture.model import Mixture
from latentia.report.fits import describe_search
from latentia.wording import counted


def objective(model: Mixture) -> str:
    """Name what EM raised."""
    name = "log-likelihood" if model.settings.assignment == "soft" else "lower bound"
    return name + " + log prior" * bool(model.settings.alpha)


def describe(model: Mixture) -> str:
    """Return the paragraph."""
    settings, features, search, extras = model.settings, model.features, model.search, model.extras
    kinds = (CATEGORICAL, "categorical"), (GAUSSIAN, "Gaussian"), (POISSON, "Poisson")
    parts = [counted(len(features.of(kind)), f"{name} column") for kind, name in kinds if features.of(kind)]
    parts += [f"multinomial counts of {counted(len(features.words), 'word')}"] * bool(features.words)
    method = f"{settings.assignment} EM (seed {settings.seed})" if search.n_starts else "counting"
    estimate = f"with {settings.alpha:g} added to every count" if settings.alpha else "without smoothing"
    sentences = [
        f"A mixture of {counted(model.k, 'class')}, within which the features are independent, was fitted to "
        f"{counted(model.n_rows, 'row')} ({', '.join(parts)}) by {method}, {estimate}.",
        f"The {counted(model.n_labelled, 'labelled row')} were held in their classes, and the log-likelihood "
        "includes their labels." * bool(model.n_labelled),
        "Gaps were left out of the likelihood, which takes them to be missing at random."
        * bool(features.distributions),
        "Each start was annealed." * bool(features.words and search.n_starts),
        describe_search(search),
        f"The log-likelihood is {model.chosen.log_likelihood:,.4f}, with "
        f"{counted(model.chosen.n_parameters, 'parameter')}.",
        f"BIC chose the number of classes among {', '.join(str(trial.k) for trial in model.trials)}."
        * bool(model.trials),
        f"The likelihood-ratio test used {extras.lr_test:,} tables drawn from the smaller model."
        * bool(extras.lr_test),
        f"Intervals are 95% percentile intervals from {extras.bootstrap:,} resamples of the rows, with classes matched "
        "by the rows that they share." * bool(extras.bootstrap),
    ]
    return " ".join(filter(None, sentences))
