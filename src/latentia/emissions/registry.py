"""The distributions by name. Nothing of one is imported until it is used, so a command's help can list them."""

import functools
import importlib
import re
from typing import TYPE_CHECKING, NamedTuple

from latentia.core.errors import InputError, nearest
from latentia.core.parameters import parameter

if TYPE_CHECKING:
    from latentia.emissions.base import Emission


class Distribution(NamedTuple):
    """Where a distribution is, as module.Class in this package, and what else users call it."""

    place: str
    aliases: str = ""


# Those of the fused kernel come first, in the order of its table.
DISTRIBUTIONS = {
    "categorical": Distribution("categorical.Categorical"),
    "gaussian": Distribution("gaussian.Gaussian", "normal"),
    "poisson": Distribution("poisson.Poisson"),
    "negative-binomial": Distribution("negative_binomial.NegativeBinomial", "negbin negbinom negbinomial nbinom nb"),
}
# Of the Gaussian columns together, the simplest first.
COVARIANCES = {"diag": "gaussian.Gaussian", "tied": "full_gaussian.TiedGaussian", "full": "full_gaussian.FullGaussian"}
AUTO = "auto"  # whichever of them has the lowest BIC
COVARIANCE_CHOICES = (AUTO, *COVARIANCES)
CATEGORICAL = "categorical"  # the default for levels
GAUSSIAN = "gaussian"  # the default for numbers
FOR_COUNTS = "poisson"  # what is suggested for counts


def _squeezed(name: str) -> str:
    return re.sub(r"[-_. ]", "", name.lower())


def distribution_name(spelled: object) -> str:
    """Return the name of the distribution that a user means. Letter case, dashes and underscores do not matter."""
    for name, distribution in DISTRIBUTIONS.items():
        if isinstance(spelled, str) and _squeezed(spelled) in (_squeezed(name), *distribution.aliases.split()):
            return name
    raise InputError(
        f"{parameter('emission')} must be one of {', '.join(map(repr, DISTRIBUTIONS))}, not {spelled!r}."
        f"{nearest(str(spelled), DISTRIBUTIONS)}"
    )


@functools.cache
def emission_type(name: str, covariance: str = "diag") -> "type[Emission]":
    """Import a distribution's class."""
    place = COVARIANCES[covariance] if name == GAUSSIAN else DISTRIBUTIONS[name].place
    module, _, attribute = place.partition(".")
    return getattr(importlib.import_module(f"latentia.emissions.{module}"), attribute)
