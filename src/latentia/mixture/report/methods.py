"""The methods paragraph: every setting and count, in words that can go into a paper."""

from latentia.data.schema import SAMPLING
from latentia.data.terms import term_name
from latentia.mixture.model import Mixture
from latentia.report.fits import describe_search
from latentia.wording import counted


def objective(model: Mixture) -> str:
    """Name what EM raised."""
    name = "log-likelihood" if model.settings.assignment == "soft" else "lower bound"
    return f"{name} + log prior" if model.settings.alpha else name


def describe(model: Mixture) -> str:
    """Return the paragraph."""
    settings = model.settings
    features = model.features
    search = model.search
    extras = model.extras
    parts = [counted(len(part.places), f"{part.title} column") for part in model.joint.emissions if part.places]
    if features.words:
        parts.append(f"multinomial counts of {counted(len(features.words), 'word')}")
    within = "the features are independent"
    if settings.covariance != "diag":
        within = f"the Gaussian columns have a {settings.covariance} covariance matrix"
        if len(model.joint.emissions) > 1:
            within += " and the other features are independent"
    method = f"{settings.assignment} EM (seed {settings.seed})" if search.n_starts else "counting"
    estimate = f"with {settings.alpha:g} added to every count" if settings.alpha else "without smoothing"
    sentences = [
        f"A mixture of {counted(model.k, 'class')}, within which {within}, was fitted to "
        f"{counted(model.n_rows, 'row')} ({', '.join(parts)}) by {method}, {estimate}."
    ]
    if weighting := features.schema.weighting:
        sentences.append(weighting.describe())
    if features.design:
        terms = ", ".join(map(term_name, features.design.terms))
        sentences.append(
            f"The classes' weights depend on {terms} through a multinomial logistic regression, which was estimated "
            "with the classes, on the rows that have all covariates."
        )
    if model.n_labelled:
        sentences.append(
            f"The {counted(model.n_labelled, 'labelled row')} were held in their classes, and the log-likelihood "
            "includes their labels."
        )
    if features.distributions:
        sentences.append("Gaps were left out of the likelihood, which takes them to be missing at random.")
    if features.words and search.n_starts:
        sentences.append("Each start was annealed.")
    sentences.append(describe_search(search))
    sentences.append(
        f"The log-likelihood is {model.chosen.log_likelihood:,.4f}, with "
        f"{counted(model.chosen.n_parameters, 'parameter')}."
    )
    if model.trials:
        sentences.append(f"BIC chose the number of classes among {', '.join(str(trial.k) for trial in model.trials)}.")
    sentences += [choice.partition(". ")[0] + "." for choice in model.choices]  # without the advice that follows
    if extras.lr_test:
        sentences.append(
            f"The likelihood-ratio test used {extras.lr_test:,} tables drawn from the smaller model, each searched "
            "as the data was."
        )
    if model.study.errors:
        kind = "sandwich estimates, robust to the weights" if model.study.robust else "from the observed information"
        sentences.append(f"Standard errors are {kind}; a probability's interval is Wilson's for its error.")
    if model.study.outcomes:
        sentences.append(
            "Outcomes were compared by the three-step method with the correction of Bolck, Croon and Hagenaars, "
            "after assigning each row to its most likely class by its items."
        )
    if extras.bootstrap:
        each = ", each with its weight" if weighting and weighting.kind == SAMPLING else ""
        sentences.append(
            f"The intervals of weights and items are 95% percentile intervals from {extras.bootstrap:,} resamples of "
            f"the rows{each}, with classes matched by the rows that they share."
        )
    return " ".join(filter(None, sentences))
