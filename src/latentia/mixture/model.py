"""A fitted mixture: its parameters, and what it says of new rows."""

import dataclasses
import functools
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.errors import whole_number
from latentia.core.memory import require_memory
from latentia.core.parameters import parameter
from latentia.data.known import Known
from latentia.data.levels import level_text
from latentia.emissions.data import Data
from latentia.emissions.items import Item
from latentia.emissions.joint import JointEmission
from latentia.emissions.labels import class_labels
from latentia.inference.comparison import Comparison
from latentia.inference.em import Search
from latentia.mixture.features import Features, InputRows
from latentia.mixture.fitting import MixtureSettings
from latentia.mixture.problem import LEAST, MixtureParameters, posteriors
from latentia.mixture.selection import MixtureTrial, most_parameters, recommend
from latentia.mixture.study import ClassStudy, DeferredStudy
from latentia.report.fits import search_warnings
from latentia.wording import counted, listed


class Extras(NamedTuple):
    """How many resamples the slow extras may use; none by default."""

    bootstrap: int = 0
    lr_test: int = 0


class Placed(NamedTuple):
    """Rows in a model's classes."""

    rows: InputRows
    shares: FloatArray  # (rows, classes): p(class | row)
    log_likelihoods: FloatArray


@dataclasses.dataclass(frozen=True, eq=False)
class Mixture:
    """Parameters, with what is known about how they were fitted."""

    features: Features
    joint: JointEmission
    settings: MixtureSettings
    parameters: MixtureParameters
    labels: Any  # of the first classes
    chosen: MixtureTrial
    search: Search
    n_rows: int
    n_labelled: int
    size: float  # the weight of the rows that say anything
    deferred: DeferredStudy
    length: int = 0  # of an average document
    trials: tuple[MixtureTrial, ...] = ()
    extras: Extras = dataclasses.field(default_factory=Extras)
    bounds: tuple[MixtureParameters, MixtureParameters] | None = None
    target: str = ""
    notes: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()  # what the fit decided for itself
    name: str = ""
    command: str = ""

    @property
    def k(self) -> int:
        """The number of classes."""
        return len(self.parameters.weights)

    @property
    def study(self) -> ClassStudy:
        """Standard errors, average posteriors, residuals and outcomes."""
        return self.deferred.get()

    @functools.cached_property
    def classes(self) -> Any:
        """The labels, and then numbers or names for the classes that have none."""
        return class_labels(self.labels if len(self.labels) else np.zeros(0, int), self.k, "class")

    @functools.cached_property
    def items(self) -> list[Item]:
        """The emissions' parameters under their names."""
        return self.joint.items(self.parameters.emissions, self.parameters.weights)

    @property
    def names(self) -> list[str]:
        """The classes as text."""
        return list(map(level_text, self.classes.tolist()))

    @property
    def comparison(self) -> Comparison | None:
        """How each number of classes did, if several were tried."""
        return recommend(self.trials) if self.trials else None

    @property
    def unidentified(self) -> str:
        """Say if the table has fewer free cells than the model has parameters."""
        most = most_parameters(self.joint, self.n_labelled > 0, self.features.design is not None)
        if self.chosen.n_parameters <= most:
            return ""
        return (
            f"The model has {self.chosen.n_parameters:,} parameters, and these items can identify {most:,.0f} at "
            f"most. Other parameters fit equally well, so do not interpret these. "
            f"Lower {parameter('n_components')}, or add items."
        )

    @property
    def warnings(self) -> list[str]:
        """What a reader must be told."""
        n_parameters = self.chosen.n_parameters
        lower = f"Lower {parameter('n_components')}."
        found = [self.unidentified] if self.unidentified else []
        if not self.features.words and not self.n_labelled and self.k > 1 and n_parameters > self.size:
            found.append(
                f"The model has {n_parameters:,} parameters, more than the {self.size:,.0f} rows can identify. {lower}"
            )
        found += self.joint.warnings(self.parameters.emissions)
        if empty := [name for name, weight in zip(self.names, self.parameters.weights, strict=True) if weight < 1e-9]:
            found.append(f"No row belongs to class {listed(empty)}. {lower}")
        return [*found, *search_warnings(self.search, not self.features.words and self.settings.assignment == "soft")]

    def places_of(self, known: Known) -> IntArray:
        """Return each row's known class as the model numbers it, or −1 if it has none that the model knows."""
        places = {name: place for place, name in enumerate(self.names)}
        return np.array([*(places.get(level_text(label), -1) for label in known.classes.tolist()), -1])[known.labels]

    def place(self, rows: InputRows) -> Placed:
        """Give each row its posterior, from its features alone."""
        n_rows = rows.data.n_rows
        require_memory(8 * n_rows * self.k, f"The posteriors of {n_rows:,} rows", "Pass fewer rows at a time.")
        shares = np.empty((n_rows, self.k))
        totals = np.empty(n_rows)
        for part, posterior, total in posteriors(self.joint, self.parameters, rows.data, self.features.matrix(rows)):
            shares[part] = posterior
            totals[part] = total
        impossible = self._count_impossible(rows.data, shares.argmax(axis=1)) if self.features.sizes else 0
        if impossible:
            warning = (
                f"{counted(impossible, 'row')} could not come from any class, and got the least contradicted one. "
                f"Fit with {parameter('alpha')} to allow for answers that a class has not shown."
            )
            rows = rows._replace(warnings=[*rows.warnings, warning])
        return Placed(rows, shares, totals)

    def _count_impossible(self, data: Data, classes: IntArray) -> int:
        found = np.zeros(data.n_rows, bool)
        for item, codes in zip(self.items, data.columns, strict=True):
            if not item.numeric and (never := item.values <= LEAST).any():
                found |= never[codes, classes] & (codes >= 0)
        return int(found.sum())

    def sample(self, n_rows: int, seed: int) -> tuple[Any, Any]:
        """Return rows drawn from the model, as a table or as counts of words, and their classes."""
        n_rows = whole_number(n_rows, "The number of rows", 1)
        generator = np.random.default_rng(seed)
        job = f"{n_rows:,} rows"
        require_memory(n_rows * 24.0 * (len(self.features.distributions) + self.length), job, "Ask for fewer.")
        classes = generator.choice(self.k, n_rows, p=self.parameters.weights / self.parameters.weights.sum())
        data = self.joint.draw(self.parameters.emissions, classes, generator, self.length)
        features = self.features
        if features.words and not features.rules:
            return data.words, self.classes[classes]
        columns = features.cells(data)
        if features.rules:
            words = np.array(features.words, object)[np.repeat(data.words.indices, data.words.data)]
            columns[features.text_column or "text"] = list(map(" ".join, words.reshape(n_rows, -1).tolist()))
        for covariate in features.design.covariates if features.design else ():  # the model does not say what they are
            columns[covariate.name] = np.full(n_rows, None)
        table = pd.DataFrame(columns)
        if features.schema.numbered:
            return table.reindex(columns=features.schema.columns).to_numpy(), self.classes[classes]
        return table, self.classes[classes]
