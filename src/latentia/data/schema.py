"""What a model keeps of its table: the variables, and the columns that play another role."""

from typing import Any, NamedTuple

from latentia.io.fields import TEXTS, Positional, many, optional


class Variable(NamedTuple):
    """A column that a model uses."""

    name: str
    levels: tuple[str, ...] | None = None  # None for a number
    decimal: str = "."


class Schema(NamedTuple):
    """The variables of a table, each with a `name` and, if it is a category, its `levels`.

    It is saved with a model, and finds the same variables in new data.
    """

    variables: tuple[Variable, ...] = ()
    columns: tuple[str, ...] = ()  # those that could have been variables: an array's columns stand for them
    numbered: bool = False  # the names are only positions
    missing: tuple[str, ...] = ()  # cells that stand for a gap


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
    if not names <= set(schema.columns) or any(variable.levels == () for variable in schema.variables):
        raise ValueError("its columns do not add up")
    return schema


_VARIABLE = Positional(Variable, name=str, levels=optional(TEXTS), decimal=str)
SCHEMA = Positional(_checked_schema, variables=many(_VARIABLE), columns=TEXTS, numbered=bool, missing=TEXTS)
