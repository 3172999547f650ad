"""All the emissions of a model as one. Given the class they are independent, so their log-likelihoods add.

Statistics have the kernel's table first, and then the rows of each tabulated emission.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy

from latentia.core.arrays import BoolArray, FloatArray, IntArray, offsets_of
from latentia.core.vector import DOUBLE_LANES, aligned_zeros, padded
from latentia.emissions.base import Emission, EmissionParameters, FusedEmission, TabulatedEmission
from latentia.emissions.data import Data, Values
from latentia.emissions.items import Item, short_titles
from latentia.emissions.kernels import FIRST_LEVEL, Observations, score_rows, tally_rows
from latentia.emissions.observed import Observed
from latentia.emissions.registry import DISTRIBUTIONS, GAUSSIAN, emission_type
from latentia.emissions.words import Words

_BLOCK = 8192  # rows that a tabulated emission is given at a time


def wide_zeros(n_rows: int, n_classes: int) -> FloatArray:
    """Return a table of zeros whose rows are whole vectors."""
    width = padded(n_classes, DOUBLE_LANES)
    return aligned_zeros(n_rows * width, float).reshape(n_rows, width)


class Block(NamedTuple):
    """A stretch of rows, as each tabulated emission has prepared it."""

    rows: slice
    prepared: Sequence[object]


class PreparedRows(NamedTuple):
    """Rows that are ready to be scored and tallied."""

    fused: Observations
    blocks: Sequence[Block]  # none, if the kernel covers every emission


class JointEmission:
    """One emission for each distribution that the variables have, and one for any words."""

    def __init__(self, observed: Observed, covariance: str = "diag", n_words: int = 0) -> None:
        self.observed = observed
        self.n_words = n_words
        needed = 1 if covariance == "tied" else 2  # columns, for it to differ from a diagonal one
        self.covariance = covariance if observed.distributions.count(GAUSSIAN) >= needed else "diag"
        self.emissions: list[Emission] = []
        for name in DISTRIBUTIONS:
            if places := [at for at, kind in enumerate(observed.distributions) if kind == name]:
                self.emissions.append(emission_type(name, self.covariance)(observed.of(name), places))
        if n_words:
            self.emissions.append(Words(n_words))
        self.emissions.sort(key=lambda emission: not isinstance(emission, FusedEmission))
        self.fused = [emission for emission in self.emissions if isinstance(emission, FusedEmission)]
        self.tabulated: list[TabulatedEmission[Any]] = [
            emission for emission in self.emissions if isinstance(emission, TabulatedEmission)
        ]

    @classmethod
    def for_data(cls, observed: Observed, data: Data, covariance: str = "diag") -> "JointEmission":
        """Return the emissions of training data."""
        joint = cls(observed, covariance, 0 if data.words is None else data.words.shape[1])
        for emission in joint.emissions:
            emission.learn_constants(data)
        return joint

    @functools.cached_property
    def parts(self) -> list[slice]:
        """Each emission's rows of the statistics."""
        ends = FIRST_LEVEL + offsets_of([len(emission.signed) for emission in self.emissions])
        return list(map(slice, ends[:-1].tolist(), ends[1:].tolist()))

    @property
    def n_statistics(self) -> int:
        """The rows of the statistics."""
        return int(self.parts[-1].stop)

    @property
    def n_terms(self) -> int:
        """The rows of the kernel's table."""
        return int(self.parts[len(self.fused) - 1].stop) if self.fused else FIRST_LEVEL

    @property
    def signed(self) -> BoolArray:
        """Which statistics may be negative."""
        return np.concatenate([np.zeros(FIRST_LEVEL, bool), *(emission.signed for emission in self.emissions)])

    @property
    def heights(self) -> dict[str, int]:
        """The rows of each array of parameters."""
        return {name: height for emission in self.emissions for name, height in emission.heights.items()}

    def count_parameters(self, k: int) -> int:
        """Return the free parameters of k classes. Those that they share count once."""
        return sum(k * emission.n_parameters + emission.n_shared for emission in self.emissions)

    def sound(self, statistics: FloatArray, sizes: FloatArray) -> BoolArray:
        """Say which of (statistics, starts, classes) have no degenerate class. `sizes` are the classes' rows."""
        pairs = zip(self.emissions, self.parts, strict=True)
        return ~np.any([emission.degenerate(statistics[part], sizes) for emission, part in pairs], axis=0)

    def prepare(self, data: Data) -> PreparedRows:
        """Do for these rows whatever need not be done again at each step."""
        fused = Observations.empty(data.n_rows)
        for emission, part in zip(self.fused, self.parts, strict=False):
            fused = emission.observe(fused, data, part.start)
        blocks = []
        for first in range(0, data.n_rows if self.tabulated else 0, _BLOCK):
            rows = slice(first, min(first + _BLOCK, data.n_rows))
            block = data.take(rows)
            blocks.append(Block(rows, [emission.prepare(block) for emission in self.tabulated]))
        return PreparedRows(fused, blocks)

    def imputes(self, rows: PreparedRows) -> bool:
        """Say whether the statistics depend on the parameters, so that even known classes take more than one step."""
        pairs = (pair for block in rows.blocks for pair in zip(self.tabulated, block.prepared, strict=True))
        return any(emission.imputes(prepared) for emission, prepared in pairs)

    def row_constants(self, data: Data) -> FloatArray | None:
        """Return the part of each row's log-likelihood that the kernel leaves out, if there is one."""
        parts = [part for emission in self.fused if (part := emission.row_constants(data)) is not None]
        return sum(parts[1:], parts[0]) if parts else None

    def refit(self, statistics: FloatArray, alpha: float = 0.0) -> EmissionParameters:
        """Return the most probable parameters, with `alpha` added to the count of each level and word.

        `statistics` are one model's (statistics, classes), or (statistics, starts, classes).
        """
        by_start = statistics if statistics.ndim == 3 else statistics[:, None]
        parameters = {}
        for emission, part in zip(self.emissions, self.parts, strict=True):
            parameters.update(emission.refit_starts(by_start[part], alpha))
        return parameters

    def terms(self, parameters: EmissionParameters, n_classes: int, least: float = 0.0) -> FloatArray:
        """Return the table that the kernel reads. No probability or rate counts as less than `least`."""
        table = wide_zeros(self.n_terms, n_classes)
        with np.errstate(divide="ignore"):
            for emission, part in zip(self.fused, self.parts, strict=False):
                emission.fill_terms(parameters, table[part, :n_classes], least)
        return table

    def log_prior(self, terms: FloatArray, alpha: float) -> FloatArray:
        """Return each class's log Dirichlet density, but for a constant: the prior that adds `alpha` to counts."""
        total = np.zeros(terms.shape[1])
        for emission, part in zip(self.fused, self.parts, strict=False):
            if alpha and emission.takes_prior:
                total += terms[part].sum(axis=0)
        return alpha * total

    def add_tabulated(self, block: Block, parameters: EmissionParameters, table: FloatArray) -> None:
        """Add to a block's (rows, classes) table the log-likelihoods that the kernel does not cover."""
        for emission, prepared in zip(self.tabulated, block.prepared, strict=True):
            emission.add_log_likelihoods(prepared, parameters, table)

    def tally_tabulated(self, block: Block, shares: FloatArray, parameters: EmissionParameters | None) -> FloatArray:
        """Return a block's statistics that the kernel does not cover."""
        pairs = zip(self.tabulated, block.prepared, strict=True)
        return np.vstack([emission.statistics(prepared, shares, parameters) for emission, prepared in pairs])

    def log_likelihoods(self, data: Data, parameters: EmissionParameters, terms: FloatArray, k: int) -> FloatArray:
        """Return each row's log-likelihood in each of k classes, less `row_constants`."""
        rows = self.prepare(data)
        table = wide_zeros(data.n_rows, k)
        score_rows(rows.fused, terms, table)
        for block in rows.blocks:
            self.add_tabulated(block, parameters, table[block.rows, :k])
        return table[:, :k]

    def statistics(
        self, rows: PreparedRows, shares: FloatArray, parameters: EmissionParameters | None = None, k: int | None = None
    ) -> FloatArray:
        """Return the statistics of rows that have these weights in each class. Past k columns, `shares` is padding."""
        k = k or shares.shape[1]
        table = wide_zeros(self.n_statistics, shares.shape[1])
        tally_rows(rows.fused, np.ascontiguousarray(shares, float), wide_zeros(DOUBLE_LANES, shares.shape[1]), table)
        for block in rows.blocks:
            table[self.n_terms :, :k] += self.tally_tabulated(block, shares[block.rows, :k], parameters)
        return table[:, :k]

    def draw(
        self, parameters: EmissionParameters, classes: IntArray, generator: np.random.Generator, length: int = 0
    ) -> Data:
        """Return a row from each of these classes, with `length` words in each."""
        words = None
        if self.n_words:
            rows = np.repeat(np.arange(len(classes)), length)
            (tokens,) = self.fused[-1].draw(parameters, classes[rows], generator)
            words = scipy.sparse.csr_array((np.ones(len(rows), int), (rows, tokens)), (len(classes), self.n_words))
        columns: dict[int, Values] = {}
        for emission in self.emissions:
            if emission.places:
                columns.update(zip(emission.places, emission.draw(parameters, classes, generator), strict=True))
        return Data(len(classes), [columns[place] for place in sorted(columns)], words)

    def items(self, parameters: EmissionParameters, weights: FloatArray) -> list[Item]:
        """Describe the variables, in the order of their columns."""
        items: dict[int, Item] = {}
        for emission in self.emissions:
            items.update(zip(emission.places, emission.items(parameters, weights), strict=True))
        variables = self.observed.schema.variables
        titles = short_titles(variables)
        return [items[place]._replace(variable=variables[place], short_title=titles[place]) for place in sorted(items)]

    def locations(self, parameters: EmissionParameters) -> FloatArray | None:
        """Return each class's mean of one column of numbers, if there is any. Measurements go before counts."""
        emissions = sorted(self.emissions, key=lambda emission: emission.whole_numbers)
        return next((parameters[emission.location][0] for emission in emissions if emission.location), None)

    def correlations(self, parameters: EmissionParameters, n: int) -> list[tuple[tuple[str, str], FloatArray]]:
        """Return the n pairs of columns that are most correlated within a class, with each class's correlation."""
        pairs = [pair for emission in self.emissions for pair in emission.correlations(parameters).items()]
        return sorted(pairs, key=lambda pair: -np.abs(pair[1]).max())[:n]

    def warnings(self, parameters: EmissionParameters) -> list[str]:
        """Say what is doubtful about fitted parameters."""
        return [warning for emission in self.emissions for warning in emission.warnings(parameters)]
