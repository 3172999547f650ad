"""What a model keeps of its table: the variables, and the columns that play another role."""

from typing import Any, NamedTuple

from latentia.core.errors import one_of
from latentia.io.fields import TEXTS, Positional, added, count, many, optional

COUNTS, SAMPLING = WEIGHT_KINDS = "counts", "sampling"


class Variable(NamedTuple):
    """A column that a model uses."""

    name: str
    levels: tuple[str, ...] | None = None  # None for a number
    decimal: str = "."
    label: str = ""  # the wording of its question, or its name with its unit
    n_ordered: int = 0  # so many of the first levels run from one end of a scale to the other
    codes: tuple[str, ...] = ()  # of the levels, where those are a file's value labels

    @property
    def title(self) -> str:
        """What a reader is shown: the name, and any label."""
        if (
            not self.label
            or self.label.startswith((f"{self.name} (", f"{self.name}:"))
            or self.label.endswith(f"[{self.name}]")
        ):
            return self.label or self.name
        return f"{self.name}: {self.label}"


class Boxes(NamedTuple):
    """A column of tick boxes, in which an empty cell means no."""

    column: str
    marks: tuple[str, ...]  # the one mark, or the choices that its cells list
    separator: str = ""  # between the choices

    def names(self) -> list[str]:
        """Return the variable of each mark."""
        return [f"{self.column} [{mark}]" if self.separator else self.column for mark in self.marks]


class Weighting(NamedTuple):
    """How a column of weights was used."""

    column: str
    kind: str

    def describe(self) -> str:
        """Return the sentence for a Methods section."""
        if self.kind == COUNTS:
            return f"Each row was counted as many times as the column “{self.column}” says."
        return (
            f"Rows were weighted by the sampling weights in the column “{self.column}”, rescaled to a mean of 1, "
            "so that the sample size is the number of rows."
        )


class Schema(NamedTuple):
    """The variables of a table, each with a `name` and, if it is a category, its `levels`.

    It is saved with a model, and finds the same variables in new data.
    """

    variables: tuple[Variable, ...] = ()
    columns: tuple[str, ...] = ()  # those that could have been variables: an array's columns stand for them
    numbered: bool = False  # the names are only positions
    missing: tuple[str, ...] = ()  # cells that stand for a gap
    boxes: tuple[Boxes, ...] = ()
    weighting: Weighting | None = None

    @property
    def labels(self) -> dict[str, str]:
        """The label of each variable that has one."""
        return {variable.name: variable.label for variable in self.variables if variable.label}


class Roles(NamedTuple):
    """The columns that are not variables, by the keywords that name them."""

    sequence: str | None = None
    time: str | None = None
    target: str | None = None
    weights: str | None = None
    date_order: str | None = None  # of the time


def _checked_schema(**fields: Any) -> Schema:
    schema = Schema(**fields)
    names = {variable.name for variable in schema.variables}
    names -= {name for boxes in schema.boxes if boxes.column in schema.columns for name in boxes.names()}
    are_levels_fine = all(
        own.levels != () and own.n_ordered <= len(own.levels or ()) and len(own.codes) in (0, len(own.levels or ()))
        for own in schema.variables
    )
    if not names <= set(schema.columns) or not are_levels_fine:
        raise ValueError("its columns do not add up")
    return schema


VARIABLE = Positional(
    Variable,
    name=str,
    levels=optional(TEXTS),
    decimal=str,
    label=added(str, ""),
    n_ordered=added(count, 0),
    codes=added(TEXTS, []),
)
_BOXES = Positional(Boxes, column=str, marks=TEXTS, separator=str)
_WEIGHTING = Positional(Weighting, column=str, kind=lambda kind: one_of(kind, "a kind of weights", WEIGHT_KINDS))
SCHEMA = Positional(
    _checked_schema,
    variables=many(VARIABLE),
    columns=TEXTS,
    numbered=bool,
    missing=TEXTS,
    boxes=added(many(_BOXES), []),
    weighting=added(optional(_WEIGHTING), None),
)
