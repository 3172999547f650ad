"""A table as variables: categories and numbers with gaps, for every model that takes mixed columns."""

import dataclasses
import functools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.data import columns as kinds
from latentia.data.columns import Column, Typing, type_columns
from latentia.data.levels import Coded, distinct_cells, learn_levels, match_levels, with_gaps
from latentia.io.fields import TEXTS, Positional, many, optional
from latentia.io.formats import Table
from latentia.io.headers import are_numbered
from latentia.io.table import find_column, name_list, require_column
from latentia.wording import counted, listed, shorten

_SURE_GAPS = {"?", "#n/a", "<na>", "nan", "null", "."}
LARGEST = 1e100  # its square, summed, is still a number
_MOST_CODES = 10
_LISTED, _HEAD = 30, 1000


class Variable(NamedTuple):
    """A column that a model uses."""

    name: str
    levels: tuple[str, ...] | None = None  # None for a number
    decimal: str = "."


class Schema(NamedTuple):
    """What a model knows of its table, and needs to read another like it."""

    variables: tuple[Variable, ...] = ()
    columns: tuple[str, ...] = ()  # those that could have been variables: an array's columns stand for them
    numbered: bool = False  # the names are only positions
    missing: tuple[str, ...] = ()


def _checked_schema(**fields: Any) -> Schema:
    schema = Schema(**fields)
    names = {variable.name for variable in schema.variables}
    if not names <= set(schema.columns) or any(variable.levels == () for variable in schema.variables):
        raise ValueError("its columns do not add up")
    return schema


_VARIABLE = Positional(Variable, name=str, levels=optional(TEXTS), decimal=str)
SCHEMA = Positional(_checked_schema, variables=many(_VARIABLE), columns=TEXTS, numbered=bool, missing=TEXTS)


class Sheet:
    """A table that is being read as variables. What is assumed goes into `notes`, and what is lost into `warnings`.

    A file's cells are as people typed them. A table from Python is `exact`: its types and spellings are meant.
    """

    def __init__(self, table: Table, typing: Typing, exact: bool = False, numbered: bool = False) -> None:
        self.table, self.typing, self.exact, self.numbered = table, typing, exact, numbered
        self.notes, self.warnings = list(table.notes), list[str]()
        self.missing = typing.marks
        self._coded: dict[Any, Coded] = {}
        if not len(table.cells):
            raise InputError(f"{table.source}: has no rows of data.")

    @property
    def name(self) -> str:
        """What to call the input in a title."""
        return "" if self.exact else self.table.name

    def named(self, names: Any, flag: str) -> list[Any]:
        """Return the columns that a flag or a parameter names."""
        known = self.table.cells.columns
        names = name_list(() if names is None else names, known)
        places = (
            known[name] if isinstance(name, int | np.integer) and 0 <= name < len(known) else name for name in names
        )
        return [require_column(known, str(name), flag) for name in places]

    def _cells(self, name: Any) -> pd.Series:
        return with_gaps(self.table.cells[name], self.missing)

    def has_codes(self, column: Column) -> bool:
        """Say whether a column of numbers holds a few whole ones, as the codes of a category do."""
        assert column.numbers is not None
        if len(pd.unique(column.numbers[:200])) > _MOST_CODES + 1:
            return False
        if self.table.cells[column.name].dtype.kind in "iu":
            return len(self.coded(column.name).texts) <= _MOST_CODES
        values = pd.unique(column.numbers)
        return len(values := values[~np.isnan(values)]) <= _MOST_CODES and not (values % 1).any()

    def _is_plain_category(self, cells: pd.Series) -> bool:
        if cells.dtype.kind == "b" or isinstance(cells.dtype, pd.CategoricalDtype):
            return True
        texts = distinct_cells(cells.iloc[:: len(cells) // _HEAD + 1]).texts
        numerals = sum(text[-1:].isdigit() and text.lstrip("-+")[:1].isdigit() for text in texts)
        return 0 < len(texts) < 20 or (2 * numerals < len(texts) < min(len(cells), _HEAD) / 5)

    def typed(
        self, names: Iterable[Any], numeric: Sequence[Any] = (), usual_decimal: str | None = None
    ) -> list[Column]:
        """Give these columns their types."""
        cells, found = {name: self._cells(name) for name in names}, {}
        numeric = [name for name in [*numeric, *self.named(self.typing.numeric, parameter("numeric"))] if name in cells]
        categorical = self.named(self.typing.categorical, parameter("categorical"))
        if both := set(numeric) & set(categorical):
            raise InputError(f"{listed(both)} cannot be both a number and a category. Choose one.")
        for name, own in cells.items():
            own = own.infer_objects() if self.exact and own.dtype == object else own
            if name in categorical or (self.exact and own.dtype.kind not in "iufM" and name not in numeric):
                if name in categorical or (usual_decimal is None and self._is_plain_category(own)):
                    found[name] = Column(name, kinds.CATEGORY)
            elif self.exact and own.dtype.kind in "iufb":
                numbers = own.to_numpy(float, na_value=np.nan)
                found[name] = Column(name, kinds.EMPTY if np.isnan(numbers).all() else kinds.NUMBER, numbers)
        if rest := [name for name in cells if name not in found]:
            chosen = self.typing.columns is not None or usual_decimal is not None
            forced = [name for name in numeric if name in rest]
            typing = Typing(rest if chosen else None, None, forced, None, self.typing.decimal, usual_decimal)
            table = self.table._replace(cells=pd.DataFrame({name: cells[name] for name in rest}, copy=False))
            found |= {column.name: column for column in type_columns(table, typing)}
        return [found[name] for name in cells]

    def candidates(self, reserved: Sequence[Any] = (), numeric: Sequence[Any] = ()) -> list[Column]:
        """Return, with their types, the columns that are not reserved for a role and not left out by the user."""
        frame, chosen = self.table.cells, self.named(self.typing.columns, parameter("columns"))
        if not frame.columns.is_unique:
            raise InputError(
                f"{self.table.source}: two columns are called {frame.columns[frame.columns.duplicated()][0]!r}."
            )
        named = {*chosen, *numeric, *self.named(self.typing.numeric, parameter("numeric"))}
        named |= set(self.named(self.typing.categorical, parameter("categorical")))
        gone = {*reserved, *self.named(self.typing.ignore, parameter("ignore"))}
        columns = self.typed([name for name in frame if name not in gone and (name in named or not chosen)], numeric)

        def checked(column: Column) -> Column:
            if column.name in named:
                if column.kind == kinds.NUMBER and np.isnan(self.numbers(column)).all():
                    raise InputError(f"{self.table.source}: column {column.name!r} holds no numbers. Is it a category?")
                is_level = column.kind in (kinds.ID, kinds.DATE) and column.numbers is None
                return column._replace(kind=kinds.CATEGORY) if is_level else column
            if column.kind == kinds.CATEGORY and len(self.coded(column.name).texts) > max(100, len(frame) / 2):
                return column._replace(kind=kinds.ID, remark="nearly every row has a level of its own")
            return column

        return list(map(checked, columns))

    def coded(self, name: Any) -> Coded:
        """Return a column's distinct cells."""
        if name not in self._coded:
            codes, texts = distinct_cells(self._cells(name))
            self._coded[name] = Coded(codes.astype(np.min_scalar_type(-2 - len(texts)), copy=False), texts)
        return self._coded[name]

    @functools.cached_property
    def _gaps(self) -> set[str]:
        """NA is a gap, as R writes it, if it stands in several columns or among numbers. Else it may be Namibia."""
        if self.exact or self.typing.missing is not None:
            return set()
        holders = [texts for name in self.table.cells if "NA" in (texts := self.coded(name).texts)]
        among_numbers = any(all(text == "NA" or text[-1:].isdigit() for text in texts) for texts in holders)
        return _SURE_GAPS | ({"na"} if len(holders) > 1 or among_numbers else set())

    def category(self, column: Column) -> tuple[Variable, IntArray]:
        """Return a column as a category, and each row's level."""
        name, by_value = column.name, column.kind == kinds.NUMBER and column.numbers is not None
        coded = (
            distinct_cells(column.numbers)
            if by_value and self.table.cells[name].dtype.kind not in "iu"
            else self.coded(name)
        )
        doubtful = [text for text in coded.texts if text.lower() in _SURE_GAPS or text == "NA"]
        doubtful = [] if name in self.table.categories else doubtful
        gaps, typed = self._gaps if doubtful else set(), not self.exact and name not in self.table.categories
        merge = typed and name not in self.named(self.typing.categorical, parameter("categorical"))
        ordered = isinstance(self.table.cells[name].dtype, pd.CategoricalDtype)
        levels, codes, merged = learn_levels(coded, gaps, merge, ordered)
        if merged:
            self.notes.append(
                f"{name!r}: {listed(merged, 4)} taken as other spellings ({parameter('categorical')} keeps them apart)."
            )
        for text in doubtful if not self.exact and self.typing.missing is None else ():
            note = (
                f"The cell {text!r} is taken as {'a gap' if text.lower() in gaps else 'a level'} "
                f"({parameter('missing')})."
            )
            self.notes += [note] * (note not in self.notes)
        return Variable(str(name), levels), codes

    def numbers(self, column: Column) -> FloatArray:
        """Return a column that must hold numbers."""
        place = f"{self.table.source}: column {column.name!r}"
        if column.kind == kinds.EMPTY:
            return np.full(len(self.table.cells), np.nan)
        if column.kind != kinds.NUMBER or column.numbers is None:
            why = column.remark or f"it is {column.kind}"
            raise InputError(
                f"{place} should hold numbers, but {why}. {parameter('numeric')} takes the other cells as gaps."
            )
        if max(np.fmax.reduce(column.numbers), -np.fmin.reduce(column.numbers)) > LARGEST:
            row = int(np.nanargmax(np.abs(column.numbers)))
            raise InputError(f"{place} has {column.numbers[row]:g} in data row {row + 1:,}. Mend it, or make it a gap.")
        return column.numbers

    def weights(self, name: Any) -> FloatArray:
        """Return the rows' weights from a column."""
        weights = self.numbers(self.typed([name], usual_decimal=".")[0])
        if not (fine := (weights >= 0) & (weights <= 1e18)).all():
            raise InputError(
                f"{self.table.source}: the weight in data row {fine.argmin() + 1:,} is empty, negative or huge. "
                f"Column {name!r} needs a number of at least 0 in every row."
            )
        return weights

    def schema(self, variables: Iterable[Variable], reserved: Sequence[Any] = ()) -> Schema:
        """Return what a model must keep of this table."""
        columns = tuple(str(name) for name in self.table.cells if name not in reserved)
        return Schema(tuple(variables), columns, self.numbered, self.missing)

    def describe(self, columns: Sequence[Column], used: dict[Any, str]) -> None:
        """Note which columns are used as what, and why the others are not."""
        roles = {column.name: used.get(column.name) or f"{column.kind}, left out" for column in columns}
        for role in sorted(dict.fromkeys(roles.values()), key=lambda role: role.endswith("left out")):
            names = [name for name in roles if roles[name] == role]
            self.notes.append(f"{role[0].upper()}{role[1:]}: {listed(names, _LISTED)}.")
            if self.exact and role.endswith("left out"):
                self.warnings.append(self.notes[-1])
        for remark in dict.fromkeys(column.remark for column in columns if column.remark):
            own = [column.name for column in columns if column.remark == remark]
            hint = "" if own[0] in used else f" ({parameter('columns')} uses it)"
            self.notes.append(f"{listed(own, 4)}: {remark}{hint}.")

    def places(self, schema: Schema, owner: str) -> list[Any]:
        """Return the column of each of a model's variables."""
        columns = list(self.table.cells.columns)
        if schema.numbered or self.numbered:
            if len(columns) != len(schema.columns):
                raise InputError(
                    f"X has {len(columns)} features, but {owner} is expecting {len(schema.columns)} features as "
                    "input. Without names, columns are matched by their places."
                )
            places = dict(zip(schema.columns, columns, strict=True))
            return [places[variable.name] for variable in schema.variables]
        present = set(columns)
        if not self.table.headed and not present.issuperset(schema.columns):
            way = "They must stand in the places of" if are_numbered(schema.columns) else "Add a header that names"
            raise InputError(
                f"{self.table.source}: has no header, and {counted(len(columns), 'column')}. "
                f"{way} {listed(schema.columns, 20)}."
            )
        names = [own.name if own.name in present else find_column(columns, own.name) for own in schema.variables]
        if lacking := [own.name for own, name in zip(schema.variables, names, strict=True) if name is None]:
            raise InputError(f"{self.table.source}: lacks the model's {listed(lacking)}. It has {listed(columns, 20)}.")
        if len(set(names)) < len(names) or len(present) < len(columns):
            raise InputError(f"{self.table.source}: two of its columns, or of the model's, have one name.")
        return names

    def match(
        self, schema: Schema, fate: str, owner: str = "the model", unknown: int = -1, names: Any = None
    ) -> list[Any]:
        """Return the levels or numbers of a model's variables. `fate` says what becomes of an unseen level."""
        self.missing, names = (*self.missing, *schema.missing), names or self.places(schema, owner)
        self.typing = dataclasses.replace(self.typing, categorical=None)
        numeric = [name for name, own in zip(names, schema.variables, strict=True) if own.levels is None]
        decimal = min((own.decimal for own in schema.variables), default=".")
        typed, values = {column.name: column for column in self.typed(numeric, usual_decimal=decimal)}, list[Any]()
        for name, variable in zip(names, schema.variables, strict=True):
            if variable.levels is None:
                values.append(self.numbers(typed[name]))
                continue
            codes, unseen = match_levels(self.coded(name), variable.levels, unknown)
            if unseen and fate:
                self.warnings.append(
                    f"Column {shorten(str(name), 60)!r} has {counted(len(unseen), 'level')} unseen in training "
                    f"({listed(unseen, 4)}), {fate}."
                )
            values.append(codes)
        return values
