"""A table as variables: categories and numbers with gaps, for every model that takes mixed columns."""

import dataclasses
import functools
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.data import columns as kinds
from latentia.data.columns import Column, Typing, type_columns
from latentia.data.levels import Coded, distinct_cells, learn_levels, match_levels, with_gaps
from latentia.data.schema import Roles, Schema, Variable
from latentia.io.formats import Table
from latentia.io.headers import are_numbered
from latentia.io.table import find_column, name_list, require_column
from latentia.wording import counted, listed, shorten

if TYPE_CHECKING:
    from latentia.text.documents import Documents

_SURE_GAPS = {"?", "#n/a", "<na>", "nan", "null", "."}
LARGEST = 1e100  # its square, summed, is still a number
_MOST_CODES = 10
_HEAD = 1000


class Sheet:
    """A table while it is read as one model's variables. What is assumed goes into `notes`, and what is lost into
    `warnings`.

    A file's cells are as people typed them. A table from Python is `exact`: its types and spellings are meant.
    """

    def __init__(self, table: Table, typing: Typing, exact: bool = False) -> None:
        if not len(table.cells):
            raise InputError(f"{table.source}: has no rows of data.")
        self.table = table
        self.typing = typing
        self.exact = exact
        self.roles = Roles()
        self.taken: list[Any] = []  # columns that were given a role by a guess
        self.text_column: Any = None
        self.text_options: dict[str, Any] = {}
        self.documents: Documents | None = None  # if the table holds only the other columns of some
        self.missing = typing.marks
        self.largest = LARGEST
        self.notes = list(table.notes)
        self.warnings: list[str] = []
        self._coded: dict[Any, Coded] = {}
        self._typed: dict[Any, list[Column]] = {}
        self._with_commas: dict[Any, FloatArray] = {}

    @property
    def name(self) -> str:
        """What to call the input in a title."""
        return "" if self.exact else self.table.name

    @property
    def n_rows(self) -> int:
        """The number of rows of data."""
        return len(self.table.cells)

    @property
    def numbered(self) -> bool:
        """Whether the columns' names are only positions."""
        return self.table.numbered

    def named(self, names: Any, keyword: str) -> list[Any]:
        """Return the columns that a parameter names, or gives by their places."""
        if names is None:
            return []
        known = self.table.cells.columns
        places = (
            known[name] if isinstance(name, int | np.integer) and 0 <= name < len(known) else name
            for name in name_list(names, known)
        )
        return [require_column(known, str(name), parameter(keyword)) for name in places]

    def listed_in(self, keyword: str) -> list[Any]:
        """Return the columns of `columns`, `ignore`, `numeric` or `categorical`."""
        return self.named(getattr(self.typing, keyword), keyword)

    @property
    def typed_by_user(self) -> list[Any]:
        """The columns that the user has made numbers or categories."""
        return [*self.listed_in("numeric"), *self.listed_in("categorical")]

    def role(self, keyword: str) -> Any:
        """Return the column that the user has made the `sequence`, `time`, `target` or `weights`, or None."""
        name = getattr(self.roles, keyword)
        return None if name in (None, "") else self.named([name], keyword)[0]

    @property
    def _own_weights(self) -> Any:
        name = self.table.weights
        return name if name and name not in (*self.listed_in("ignore"), *self.listed_in("columns")) else None

    @property
    def weights_column(self) -> Any:
        """The column of the rows' weights, which the user names or the file has, or None."""
        return self.role("weights") or self._own_weights

    @property
    def reserved(self) -> list[Any]:
        """The columns that have a role, and so are no variables."""
        roles = (self.role(keyword) for keyword in ("sequence", "time", "target", "weights"))
        return [name for name in (*roles, self._own_weights, *self.taken) if name is not None]

    def check_names(self) -> None:
        """Raise if a parameter names a column that is not there."""
        for keyword in "sequence", "time", "target", "weights":
            self.role(keyword)
        for keyword in "columns", "ignore", "numeric", "categorical":
            self.listed_in(keyword)
        if self.text_column is not None:
            self.named([self.text_column], "text_column")

    def cells(self, name: Any) -> pd.Series:
        """Return a column, with a gap for each cell that stands for one."""
        return with_gaps(self.table.cells[name], self.missing)

    def with_points(self) -> pd.DataFrame:
        """Return the table, with plain numbers in the columns that were read as having decimal commas."""
        cells = self.table.cells.copy(deep=False)
        for name, numbers in self._with_commas.items():
            cells[name] = numbers
        return cells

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
        self,
        names: Iterable[Any],
        numeric: Sequence[Any] = (),
        usual_decimal: str | None = None,
        want_numbers: bool = False,
    ) -> list[Column]:
        """Give these columns their types. To `want_numbers` is to read a frame's truths, and its numerals, as such."""
        cells, found = {name: self.cells(name) for name in names}, {}
        numeric = [name for name in [*numeric, *self.listed_in("numeric")] if name in cells]
        categorical = self.listed_in("categorical")
        if both := set(numeric) & set(categorical):
            raise InputError(f"{listed(both)} cannot be both a number and a category. Choose one.")
        for name, own in cells.items():
            own = own.infer_objects() if self.exact and own.dtype == object else own
            if name in categorical:
                found[name] = Column(name, kinds.CATEGORY)
            elif self.exact and own.dtype.kind not in ("iufMb" if want_numbers else "iufM") and name not in numeric:
                if not want_numbers and self._is_plain_category(own):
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

    def candidates(self, reserved: Sequence[Any], numeric: Sequence[Any], want_numbers: bool) -> list[Column]:
        """Return, with their types, the columns that are not reserved for a role and not left out by the user."""
        frame, chosen = self.table.cells, self.listed_in("columns")
        if not frame.columns.is_unique:
            raise InputError(
                f"{self.table.source}: two columns are called {frame.columns[frame.columns.duplicated()][0]!r}."
            )
        named = {*chosen, *numeric, *self.listed_in("numeric")}
        named |= set(self.listed_in("categorical"))
        gone = {*reserved, *self.listed_in("ignore")}
        names = tuple(name for name in frame if name not in gone and (name in named or not chosen))
        key = names, tuple(numeric), want_numbers, bool(chosen)  # typing is slow, and the look for text does it first
        if key not in self._typed:
            self._typed[key] = self.typed(names, numeric, want_numbers=want_numbers)

        def checked(column: Column) -> Column:
            if column.name in named:
                if column.kind == kinds.NUMBER and np.isnan(self.numbers(column)).all():
                    raise InputError(f"{self.table.source}: column {column.name!r} holds no numbers. Is it a category?")
                is_level = column.kind in (kinds.ID, kinds.DATE) and column.numbers is None
                return column._replace(kind=kinds.CATEGORY) if is_level else column
            if column.kind == kinds.CATEGORY and len(self.coded(column.name).texts) > max(100, len(frame) / 2):
                return column._replace(kind=kinds.ID, remark="nearly every row has a level of its own")
            return column

        return list(map(checked, self._typed[key]))

    def coded(self, name: Any) -> Coded:
        """Return a column's distinct cells."""
        if name not in self._coded:
            codes, texts = distinct_cells(self.cells(name))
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
        merge = typed and name not in self.listed_in("categorical")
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
        if max(np.fmax.reduce(column.numbers), -np.fmin.reduce(column.numbers)) > self.largest:
            row = int(np.nanargmax(np.abs(column.numbers)))
            raise InputError(f"{place} has {column.numbers[row]:g} in data row {row + 1:,}. Mend it, or make it a gap.")
        if column.decimal == ",":
            self._with_commas[column.name] = column.numbers
        return column.numbers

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
        typed, values = (
            {column.name: column for column in self.typed(numeric, (), decimal, want_numbers=True)},
            list[Any](),
        )
        for name, variable in zip(names, schema.variables, strict=True):
            if variable.levels is None:
                if typed[name].kind == kinds.NUMBER and typed[name].remark:
                    self.notes.append(f"{name!r}: {typed[name].remark}.")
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
