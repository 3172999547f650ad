"""The words of a document: multinomial counts, with a probability for each word. They are no column of a table."""

import numpy as np
import scipy

from latentia.core.arrays import BoolArray, FloatArray, IntArray
from latentia.emissions.base import TRACE, EmissionParameters, FusedEmission
from latentia.emissions.categorical import draw_levels
from latentia.emissions.data import Data, Values
from latentia.emissions.items import Item
from latentia.emissions.kernels import Observations

_SMOOTHINGS = 1e-3, 10.0  # the least and the most that may be learned
_NO_COUNT = 1e-6


def likeliest_smoothing(counts: FloatArray) -> float:
    """Return the symmetric Dirichlet prior under which (words, classes) counts are likeliest, to two digits.

    That is empirical Bayes: the classes' probabilities are integrated out. A word with no count adds nothing.
    """
    gammaln = scipy.special.gammaln
    filled = counts[counts > _NO_COUNT]
    totals = counts.sum(axis=0)

    def surprise(log_alpha: float) -> float:
        alpha = np.exp(log_alpha)
        mass = alpha * len(counts)
        return float((gammaln(totals + mass) - gammaln(mass)).sum() - (gammaln(filled + alpha) - gammaln(alpha)).sum())

    best = scipy.optimize.minimize_scalar(surprise, bounds=np.log(_SMOOTHINGS), options={"xatol": 0.005})
    return float(f"{np.exp(best.x):.2g}")


class Words(FusedEmission):
    """The statistics are the words' weighted counts."""

    title = "multinomial"
    ranges = {"words": (0, 1.001)}
    takes_prior = True

    def __init__(self, n_words: int) -> None:
        super().__init__((), ())
        self.n_words = n_words

    def check_parameters(self, parameters: EmissionParameters) -> None:
        if not parameters["words"].any(axis=0).all():
            raise ValueError("its probabilities do not add up")

    @property
    def heights(self) -> dict[str, int]:
        return {"words": self.n_words}

    @property
    def n_parameters(self) -> int:
        return self.n_words - 1

    @property
    def signed(self) -> BoolArray:
        return np.zeros(self.n_words, bool)

    def observe(self, rows: Observations, data: Data, first: int) -> Observations:
        return rows._replace(
            offsets=data.words.indptr.astype(np.int64),
            words=(data.words.indices + first).astype(np.uint32),
            repeats=data.words.data.astype(float),
        )

    def fill_terms(self, parameters: EmissionParameters, terms: FloatArray, least: float) -> None:
        np.log(np.maximum(parameters["words"], least), out=terms)

    def refit(self, statistics: FloatArray, alpha: float) -> EmissionParameters:
        counts = statistics + (alpha + TRACE)
        counts /= counts.sum(axis=0)
        return {"words": counts}

    def draw(self, parameters: EmissionParameters, classes: IntArray, generator: np.random.Generator) -> list[Values]:
        """Return one word from each of these classes."""
        return [draw_levels(parameters["words"], classes, generator)]

    def items(self, parameters: EmissionParameters, weights: FloatArray) -> list[Item]:
        return []
