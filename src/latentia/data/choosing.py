"""Which of a table's columns a model uses, and whether the table is really about its text."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.data import columns as kinds
from latentia.data.columns import Column
from latentia.data.panels import find_panel
from latentia.data.schema import Schema, Variable
from latentia.data.sheet import Sheet
from latentia.data.weights import weighting_of
from latentia.wording import listed, shorten

_ANSWER = re.compile(r"(true[ _]?)?(labels?|class|cluster|target|truth)", re.IGNORECASE)
_TOPIC_SHARE = re.compile(r"topic_\d+")
_WEIGHTS = re.compile(r"(sampl(e|ing)|survey|final|p|f)?[ _]?(weights?|wt|wgt)", re.IGNORECASE)
_LISTED = 30


class Needs(NamedTuple):
    """What a family can model."""

    numbers: bool = True
    categories: bool = True
    codes: bool = False  # a column of a few whole numbers is a category
    only_levels: bool = False  # so is any other column of numbers
    answers: bool = True  # False for a model that looks for groups, and must not be shown known ones
    numeric: Sequence[Any] = ()  # columns that a parameter of the model makes numbers


class Chosen(NamedTuple):
    """A model's variables in a table."""

    schema: Schema
    values: list[Any]  # of each variable: numbers with NaN for a gap, or levels with −1
    columns: list[Column]  # all that were considered, with their types


def _is_topic_shares(sheet: Sheet) -> bool:
    return {"top_topic", "topic_0"} <= set(sheet.table.cells.columns)


def _without_answers(sheet: Sheet, columns: list[Column], named: set[Any]) -> list[Column]:
    """Set aside what an earlier model, or whoever labelled the rows, has added to the table."""
    is_clustered = list(sheet.table.cells.columns[-2:]) == ["cluster", "distance"]
    is_shares = _is_topic_shares(sheet)
    n_usable = sum(column.kind in (kinds.NUMBER, kinds.CATEGORY) for column in columns)

    def judged(column: Column) -> Column:
        if column.name in named or column.kind not in (kinds.NUMBER, kinds.CATEGORY):
            return column
        if is_shares and not _TOPIC_SHARE.fullmatch(column.name):
            return column._replace(kind=kinds.IGNORED, remark="it is not a topic's share")
        if is_clustered and column.name in ("distance", "wild"):
            return column._replace(kind=kinds.IGNORED, remark="it comes from an earlier clustering")
        if n_usable > 1 and _ANSWER.fullmatch(column.name):
            is_measured = column.numbers is not None and np.nansum(column.numbers % 1) > 0
            return (
                column if is_measured else column._replace(kind=kinds.ANSWER, remark="it looks like a known grouping")
            )
        return column

    return list(map(judged, columns))


def _without_panel(sheet: Sheet, columns: list[Column], named: set[Any]) -> list[Column]:
    """Set aside the columns that say who was observed, and when."""
    if (panel := find_panel(sheet)) is None:
        return columns

    def judged(column: Column) -> Column:
        if column.name in named or column.kind not in (kinds.NUMBER, kinds.CATEGORY):
            return column
        if column.name in panel.subjects:
            return column._replace(kind=kinds.ID, remark="it tells a panel's subjects apart")
        if column.name == panel.time:
            return column._replace(kind=kinds.TIME, remark="it is a panel's time")
        return column

    return list(map(judged, columns))


def usable_columns(sheet: Sheet, needs: Needs, reserved: Sequence[Any] = ()) -> list[Column]:
    """Return, with their types, the columns that have no role and that the user has not left out."""
    columns = sheet.candidates([*sheet.reserved, *reserved], needs.numeric, want_numbers=not needs.categories)
    if sheet.table.cells.shape[1] == 1 and columns and columns[0].numbers is not None:
        is_number = columns[0].kind == kinds.NUMBER  # the only column is no id, whatever it looks like
        return columns if is_number else [columns[0]._replace(kind=kinds.NUMBER, remark="")]
    if sheet.exact or sheet.typing.columns is not None:
        return columns
    named = {*sheet.typed_by_user, *needs.numeric}
    columns = _without_panel(sheet, columns, named)
    return columns if needs.answers else _without_answers(sheet, columns, named)


def prose_column(sheet: Sheet, needs: Needs, preferred: bool = False) -> Any:
    """Return the column of text if that is what the table is about, or else None. A survey's comments are not.

    It is about its text if it has little else, or if its prose is called "text", or if text is `preferred`.
    """
    if sheet.text_column is not None:
        return sheet.named([sheet.text_column], "text_column")[0]
    columns = usable_columns(sheet, needs)
    prose = [column.name for column in columns if column.kind == kinds.TEXT]
    n_numbers = sum(column.kind == kinds.NUMBER for column in columns)
    n_others = n_numbers + sum(column.kind == kinds.CATEGORY for column in columns)
    if _is_topic_shares(sheet) or (not needs.categories and n_numbers and (sheet.exact or sheet.typing.numeric)):
        return None
    has_little_else = (n_others <= 2 and n_numbers <= 1) or not (needs.categories or n_numbers)
    for column in columns:
        if column.name.lower() == "text" and column.kind != kinds.NUMBER and (column.name in prose or has_little_else):
            return column.name
    if not prose or not (preferred or has_little_else):
        return None
    from latentia.text.documents import from_table

    return from_table(sheet.table.cells[prose], sheet.table.source, None).text_column


def _variable(sheet: Sheet, column: Column, needs: Needs, numeric: set[Any]) -> tuple[Variable, Any] | None:
    """Return a column as a variable with its values, or None if the model has no use for it."""
    is_category = column.kind == kinds.CATEGORY
    if column.kind == kinds.NUMBER:
        numbers = sheet.numbers(column)
        may_be_codes = needs.codes and (column.name not in numeric or not needs.numbers)
        is_category = needs.only_levels or (may_be_codes and sheet.has_codes(column))
        if needs.numbers and not is_category and not np.isnan(numbers).all():
            return Variable(column.name, None, column.decimal, sheet.label(column.name)), numbers
    if is_category and needs.categories:
        variable, codes = sheet.category(column)
        return (variable, codes) if variable.levels else None
    return None


def _nothing_to_model(sheet: Sheet, columns: list[Column], needs: Needs) -> InputError:
    found = ", ".join(f"{shorten(column.name, 30)!r} is {column.kind}" for column in columns[:8])
    wanted = {"numeric": needs.numbers, "categorical": needs.categories}
    lacking = "can be modelled" if all(wanted.values()) else "holds numbers" if needs.numbers else "holds categories"
    remedy = " or ".join(parameter(keyword) for keyword in wanted if wanted[keyword])
    if not needs.answers and any(column.kind == kinds.TEXT for column in columns):
        remedy += f", or one of text with {parameter('text_column')}"
    advice = "" if needs.numbers else " Numbers must be cut into bins first."
    return InputError(
        f"{sheet.table.source}: no column {lacking} ({found or 'none is left'}). Name some with {remedy}.{advice}"
    )


def schema_of(sheet: Sheet, variables: Sequence[Variable]) -> Schema:
    """Return what finds these variables again, and reads a new table as this one was read."""
    reserved = set(sheet.reserved)
    names = [*(variable.name for variable in variables), sheet.role("target")]
    return Schema(
        variables=tuple(variables),
        columns=tuple(name for name in sheet.table.cells if name not in reserved),
        numbered=sheet.numbered,
        missing=sheet.missing,
        boxes=tuple(dict.fromkeys(sheet.boxes[name][0] for name in names if name in sheet.boxes)),
        weighting=weighting_of(sheet),
    )


def choose_variables(sheet: Sheet, needs: Needs, columns: list[Column] | None = None, required: bool = True) -> Chosen:
    """Return the variables that a model can use, among these columns or all usable ones."""
    columns = usable_columns(sheet, needs) if columns is None else columns
    numeric = {*sheet.listed_in("numeric"), *needs.numeric}
    for column in columns if not needs.categories else ():
        if column.kind != kinds.NUMBER and column.name in sheet.listed_in("columns"):
            why = f" ({column.remark})" if column.remark else ""
            raise InputError(
                f"{parameter('columns')}: {column.name!r} does not hold numbers{why}. "
                f"{parameter('numeric')} reads it as such."
            )
    found = [pair for column in columns if (pair := _variable(sheet, column, needs, numeric))]
    if required and not found:
        raise _nothing_to_model(sheet, columns, needs)
    schema = schema_of(sheet, [variable for variable, _ in found])
    return Chosen(schema, [values for _, values in found], columns)


def _is_constant(variable: Variable, values: Any) -> bool:
    known = values[values >= 0] if variable.levels else values[~np.isnan(values)]
    return bool((known == known[:1]).all())


def without_constants(sheet: Sheet, chosen: Chosen, named: Iterable[Any]) -> Chosen:
    """Leave out a file's columns that have one value, unless the user names them or there are no others.

    They tell no rows apart, but they would count as parameters, and make any other value in new data impossible.
    """
    if sheet.exact:
        return chosen
    wanted = {*named, *sheet.listed_in("columns"), *sheet.typed_by_user}
    variables = []
    kept = []
    constants = set()
    for variable, values in zip(chosen.schema.variables, chosen.values, strict=True):
        if variable.name in wanted or not _is_constant(variable, values):
            variables.append(variable)
            kept.append(values)
        else:
            constants.add(variable.name)
    if not (variables and constants):
        return chosen
    columns = [
        column._replace(kind=kinds.CONSTANT, remark="it has one value") if column.name in constants else column
        for column in chosen.columns
    ]
    return Chosen(schema_of(sheet, variables), kept, columns)


def note_unused_weights(sheet: Sheet, schema: Schema) -> None:
    """Point out a variable that may be a survey's weights. Its name cannot tell those from a body's weight."""
    for variable in schema.variables if not sheet.exact and sheet.weights_column is None else ():
        if not variable.levels and _WEIGHTS.fullmatch(str(variable.name)):
            remedy = parameter("weights", variable.name)
            sheet.note(f"{variable.name!r} is modelled. If it holds the rows' weights, pass {remedy}.")


def describe_choice(sheet: Sheet, chosen: Chosen, uses: Sequence[str] | None = None, warn: bool = True) -> None:
    """Note what each variable is used as, and why the other columns are not. A frame's are a warning."""
    variables = chosen.schema.variables
    uses = uses or ["categories" if variable.levels else "numbers" for variable in variables]
    used = {variable.name: use for variable, use in zip(variables, uses, strict=True)}
    by_use: dict[str, list[str]] = {}
    by_remark: dict[str, list[str]] = {}
    for column in sorted(chosen.columns, key=lambda column: column.name not in used):
        by_use.setdefault(used.get(column.name) or f"{column.kind}, left out", []).append(column.name)
        if column.remark:
            by_remark.setdefault(column.remark, []).append(column.name)
    for use, names in by_use.items():
        sheet.notes.append(f"{use[0].upper()}{use[1:]}: {listed(names, _LISTED)}.")
        if warn and sheet.exact and names[0] not in used:
            sheet.warnings.append(sheet.notes[-1])
    for remark, names in by_remark.items():
        hint = "" if names[0] in used else f" ({parameter('numeric')} or {parameter('columns')} uses it)"
        sheet.notes.append(f"{listed(names, 4)}: {remark}{hint}.")
