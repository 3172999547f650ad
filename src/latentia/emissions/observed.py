"""A table's variables with a distribution each, and how the user chooses them."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from latentia.core.errors import InputError, one_of
from latentia.core.parameters import parameter
from latentia.data.choosing import Needs, choose_variables, describe_choice, without_constants
from latentia.data.columns import Column
from latentia.data.levels import typed_levels
from latentia.data.schema import SCHEMA, Schema, Variable
from latentia.data.sheet import Sheet
from latentia.emissions.data import Data, Values
from latentia.emissions.registry import CATEGORICAL, DISTRIBUTIONS, GAUSSIAN, distribution_name, emission_type

EmissionChoice = str | Mapping[Any, str] | None  # one distribution for all columns, or some columns' by name or place


@dataclasses.dataclass(frozen=True)
class Observed:
    """The variables that a model's classes or states emit."""

    schema: Schema = dataclasses.field(default_factory=Schema)
    distributions: tuple[str, ...] = ()  # of the variables

    @staticmethod
    def from_fields(fields: Mapping[str, Any]) -> "Observed":
        """Rebuild it from a model file."""
        schema = SCHEMA.read(fields["schema"])
        distributions = tuple(one_of(kind, "a distribution", DISTRIBUTIONS) for kind in fields["distributions"])
        pairs = zip(schema.variables, distributions, strict=True)
        if any((variable.levels is None) == (kind == CATEGORICAL) for variable, kind in pairs):
            raise ValueError("its features do not add up")
        return Observed(schema, distributions)

    def of(self, distribution: str) -> list[Variable]:
        """Return the variables that have one distribution."""
        pairs = zip(self.schema.variables, self.distributions, strict=True)
        return [variable for variable, kind in pairs if kind == distribution]

    @property
    def by_name(self) -> dict[str, str]:
        """Each variable's distribution."""
        return dict(zip((variable.name for variable in self.schema.variables), self.distributions, strict=True))

    @property
    def sizes(self) -> list[int]:
        """The number of levels of each category."""
        return [len(variable.levels or ()) for variable in self.of(CATEGORICAL)]

    def data(self, n_rows: int, columns: Sequence[Values], words: Any = None) -> Data:
        """Return the variables' values, if their distributions can give them."""
        for variable, kind, values in zip(self.schema.variables, self.distributions, columns, strict=True):
            emission_type(kind).check_values(values, variable.name)
        return Data(n_rows, columns, words)

    def cells(self, data: Data) -> dict[str, Any]:
        """Return rows that have no gaps as the columns of a table."""
        cells = {}
        for variable, kind, values in zip(self.schema.variables, self.distributions, data.columns, strict=True):
            typed = values.astype(np.int64) if emission_type(kind).whole_numbers else values
            cells[variable.name] = typed_levels(variable.levels)[typed] if variable.levels else typed
        return cells


@dataclasses.dataclass(frozen=True)
class Choices:
    """The distributions that the user has chosen."""

    for_all: str | None = None
    by_column: dict[str, str] = dataclasses.field(default_factory=dict)
    if_used: set[str] = dataclasses.field(default_factory=set)  # those of them that may yet be left out

    @property
    def numeric(self) -> list[str]:
        """The columns that are numbers by the choice of their distribution."""
        return [name for name, kind in self.by_column.items() if kind != CATEGORICAL]


def apply_choices(sheet: Sheet, emission: EmissionChoice) -> Choices:
    """Find the columns that `emission` names, and have the sheet read those that it makes categorical as such."""
    if not isinstance(emission, Mapping):
        return Choices(None if emission is None else distribution_name(emission))
    by_column = {sheet.named([column], "emission")[0]: distribution_name(kind) for column, kind in emission.items()}
    for name, kind in by_column.items():
        contrary = "numeric" if kind == CATEGORICAL else "categorical"
        if name in sheet.listed_in(contrary):
            raise InputError(f"{parameter('emission')} makes {name!r} {kind}, so take it out of {parameter(contrary)}.")
    if categories := [name for name, kind in by_column.items() if kind == CATEGORICAL]:
        sheet.typing = dataclasses.replace(sheet.typing, categorical=[*sheet.listed_in("categorical"), *categories])
    return Choices(None, by_column)


def learn_variables(
    sheet: Sheet, needs: Needs, columns: list[Column], choices: Choices, required: bool = True
) -> tuple[Observed, list[Values]]:
    """Give each usable column its distribution, and return their values."""
    if choices.for_all:  # even a column of few whole numbers then has that distribution
        needs = needs._replace(codes=False, only_levels=choices.for_all == CATEGORICAL)
    chosen = without_constants(sheet, choose_variables(sheet, needs, columns, required), choices.by_column)
    distributions = tuple(
        CATEGORICAL if variable.levels else choices.by_column.get(variable.name, choices.for_all or GAUSSIAN)
        for variable in chosen.schema.variables
    )
    observed = Observed(chosen.schema, distributions)
    for name, kind in choices.by_column.items():
        if name not in observed.by_name and name not in choices.if_used:
            raise InputError(
                f"{sheet.table.source}: column {name!r} is to be {kind}, but it is empty, has another role, or is "
                f"left out by {parameter('columns')} or {parameter('ignore')}."
            )
    describe_choice(sheet, chosen, distributions)
    return observed, chosen.values
