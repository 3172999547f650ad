"""How a tree is to be grown, pruned and shrunk."""

import dataclasses

import numpy as np

from latentia.core.errors import InputError, amount, fraction, one_of, whole_number
from latentia.core.parameters import parameter

ID3, C45 = ALGORITHMS = "id3", "c4.5"  # for classes
LEAST_SQUARES = "least squares"  # for a number
J48_CONFIDENCE = 0.25
_USUAL_LEAF = {ID3: 0, C45: 2, LEAST_SQUARES: 2}


@dataclasses.dataclass(frozen=True)
class TreeSettings:
    """None leaves a choice to the algorithm, or to the data."""

    algorithm: str = C45
    max_depth: int | None = None
    min_samples_leaf: float | None = None
    reuse_numbers: bool | None = None
    prune: bool | None = None
    confidence: float | None = None
    min_weight_fraction_leaf: float = 0.0
    shrinkage: float | None = None

    def __post_init__(self) -> None:
        if self.algorithm != LEAST_SQUARES:
            one_of(self.algorithm, "algorithm", ALGORITHMS)
        if self.max_depth is not None:
            whole_number(self.max_depth, parameter("max_depth"), 0)
        if self.min_samples_leaf is not None and not amount(self.min_samples_leaf, parameter("min_samples_leaf")):
            raise InputError(f"{parameter('min_samples_leaf')} must be above 0.")
        fraction(self.min_weight_fraction_leaf, "min_weight_fraction_leaf")
        if self.confidence is not None and not 1e-12 <= amount(self.confidence, parameter("confidence")) <= 0.5:
            raise InputError(
                f"{parameter('confidence')} must be above 0 and at most 0.5, not {self.confidence!r}. "
                f"Lower prunes more."
            )
        if self.shrinkage is not None:
            amount(self.shrinkage, parameter("shrinkage"))
        for name in "reuse_numbers", "prune":
            if not isinstance(getattr(self, name), bool | np.bool_ | None):
                raise InputError(f"{name} must be True, False or None, not {getattr(self, name)!r}.")

    @property
    def by_ratio(self) -> bool:
        """Whether tests are chosen as C4.5 chooses them."""
        return self.algorithm == C45

    @property
    def least_leaf(self) -> float:
        """The weight that two branches of a test must have; 0 where any row will do."""
        return self.min_samples_leaf or _USUAL_LEAF[self.algorithm]

    @property
    def reuses(self) -> bool:
        """Whether a number may be tested again below its first test."""
        return self.algorithm != ID3 if self.reuse_numbers is None else bool(self.reuse_numbers)

    @property
    def prunes(self) -> bool:
        """Whether the tree is pruned at all."""
        return self.algorithm != ID3 if self.prune is None else bool(self.prune)

    @property
    def prunes_by_loss(self) -> bool:
        """Whether cross-validation chooses the size, and not C4.5's estimate of the errors."""
        return self.prunes and self.confidence is None and self.algorithm != ID3

    @property
    def fixed_shrinkage(self) -> float | None:
        """The shrinkage, unless it is to be learned. ID3 answers with its counts."""
        return 0.0 if self.shrinkage is None and self.algorithm == ID3 else self.shrinkage
