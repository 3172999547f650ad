"""What to learn from a table, and how."""

import dataclasses
from collections.abc import Mapping

from numpy.typing import ArrayLike

from latentia.core.errors import InputError, amount, one_of, whole_number
from latentia.core.parameters import parameter
from latentia.network.formats.notation import Edges

STRUCTURES = "hill-climb", "chow-liu"


@dataclasses.dataclass(frozen=True)
class LearningSettings:
    """The options of a fit, checked."""

    structure: str | None = None  # None keeps a given graph, and else climbs
    score: str = "bic"
    required: Edges = ()
    forbidden: Edges = ()
    max_parents: int | None = None
    prior: float = 1.0  # imagined rows, spread evenly over each table
    smoothing: float | None = None  # instead, added to every cell
    hidden: Mapping[str, int] = dataclasses.field(default_factory=dict)
    sample_weight: ArrayLike | None = None  # unless the table has a column of weights
    n_starts: int | None = None  # of the search, or with a given graph of EM
    bootstrap: int = 0  # resamples
    max_iter: int = 1000
    seed: int = 0
    search_seed: int = 0
    threads: int = 1

    def __post_init__(self) -> None:
        one_of(self.structure or STRUCTURES[0], "structure", STRUCTURES)
        one_of(self.score, "score", ("bic", "bdeu"))
        amount(self.smoothing or 0, parameter("alpha"))
        if amount(self.prior, parameter("prior")) < 1e-100 and self.score == "bdeu":
            raise InputError("BDeu needs a prior above 0.")
        for name, value in ("max_parents", self.max_parents), ("n_init", self.n_starts):
            if value is not None:
                whole_number(value, parameter(name), 1, 10_000)
        whole_number(self.bootstrap, parameter("bootstrap"), 0, 100_000)
        if not isinstance(self.hidden, Mapping):
            raise InputError("hidden gives each hidden variable its number of states, as {'H': 2}.")
