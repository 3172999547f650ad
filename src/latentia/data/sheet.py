"""A table as variables: categories and numbers with gaps, for every model that takes mixed columns."""

import dataclasses
import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.data import columns as kinds
from latentia.data.boxes import NO_YES, has_empty_cells, listed_choices, single_boxes, ticks, unreached
from latentia.data.columns import Column, Typing, type_columns
from latentia.data.levels import Coded, distinct_cells, learn_levels, match_levels, spelling, with_gaps
from latentia.data.scales import given_orders, in_given_order, n_on_scale, scale_order
from latentia.data.schema import Boxes, Roles, Schema, Variable, Weighting
from latentia.io.exports import QUALTRICS, is_write_in, platform_columns, platform_of
from latentia.io.headers import are_numbered
from latentia.io.table import Table, find_column, name_list, require_column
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
        self.boxes: dict[Any, tuple[Boxes, str]] = {}  # the column and the mark of each variable that is a tick box
        self.usual_weighting: Weighting | None = None  # that of a model's training data
        self.weights_read: tuple[FloatArray, Weighting] | None = None  # kept by `data.weights`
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

    @property
    def names(self) -> list[Any]:
        """The table's columns, and then the choices that any of them list."""
        return list(dict.fromkeys([*self.table.cells.columns, *self.boxes]))

    def note(self, text: str) -> None:
        """Say what was assumed, once."""
        if text not in self.notes:
            self.notes.append(text)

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

    def roles_of(self, keyword: str) -> list[Any]:
        """Return the columns that the user has made the `sequence` or the `time`, which may be several."""
        names = getattr(self.roles, keyword)
        return [] if names in (None, "") else self.named(names if isinstance(names, str | list) else [names], keyword)

    def role(self, keyword: str) -> Any:
        """Return the column that the user has made the `target` or the `weights`, or None."""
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
        roles = [*self.roles_of("sequence"), *self.roles_of("time"), self.role("target"), self.role("weights")]
        return [name for name in (*roles, self._own_weights, *self.taken) if name is not None]

    def check_names(self) -> None:
        """Raise if a parameter names a column that is not there."""
        for keyword in "sequence", "time":
            self.roles_of(keyword)
        for keyword in "target", "weights":
            self.role(keyword)
        given_orders(self.typing.order, self.names)
        for keyword in "columns", "ignore", "numeric", "categorical":
            self.listed_in(keyword)
        if self.text_column is not None:
            self.named([self.text_column], "text_column")

    def cells(self, name: Any) -> pd.Series:
        """Return a column, with a gap for each cell that stands for one."""
        if name in self.boxes:
            return pd.Series(pd.Categorical.from_codes(self.coded(name).codes, NO_YES))
        return self._own_cells(name)

    def _own_cells(self, name: Any) -> pd.Series:
        codes = self.table.codes.get(name, {})
        return with_gaps(self.table.cells[name], [*self.missing, *(own for own in codes if codes[own] in self.missing)])

    def _ticks(self, boxes: Boxes, mark: str) -> Coded:
        """A cell that the user has called a gap stays one."""
        places, strangers = ticks(distinct_cells(self.table.cells[boxes.column]), boxes, mark)
        places[unreached(self.table.cells, boxes.column)] = -1
        if self.missing:
            is_gap = self._own_cells(boxes.column).isna() & self.table.cells[boxes.column].notna()
            places[is_gap.to_numpy()] = -1
        if strangers := [text for text in strangers if spelling(text) not in map(spelling, self.missing)]:
            self.warnings.append(f"Column {boxes.column!r} is a tick box, and {listed(strangers, 4)} taken as gaps.")
        return Coded(places, list(NO_YES))

    def add_boxes(self, boxes: Boxes) -> None:
        """Read a column as tick boxes from now on."""
        for name, mark in zip(boxes.names(), boxes.marks, strict=True):
            if not (boxes.separator and name in self.table.cells):
                self.boxes[name] = boxes, mark
                self._coded.pop(name, None)

    def find_boxes(self, names: Iterable[Any], lists: bool = True) -> None:
        """Look for tick boxes among some of a file's columns, and unless told not to for `lists` of choices."""
        kept = {*self.typed_by_user, self.text_column, "text", *(boxes.column for boxes, _ in self.boxes.values())}
        columns = {name: self._own_cells(name) for name in names if name not in kept and not self.exact}
        for boxes in single_boxes(columns, self.coded):
            if has_empty_cells(self.table.cells[boxes.column], self.missing):
                self.add_boxes(boxes)
        for name, cells in columns.items() if lists else ():
            if name not in self.boxes and (choices := listed_choices(name, cells, self.platform == QUALTRICS)):
                self.add_boxes(choices)

    @functools.cached_property
    def platform(self) -> str:
        """The survey platform that the file comes from, if any."""
        return "" if self.exact else self.table.platform or platform_of(self.table.cells.columns)

    def _is_write_in(self, name: Any) -> bool:
        return bool(self.platform) and is_write_in(name)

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
            if name in self.boxes:
                found[name] = self._box_column(name, want_numbers)
            elif name in categorical:
                found[name] = Column(name, kinds.CATEGORY)
            elif name in self.table.codes and (name in numeric or usual_decimal):
                cells[name] = own.astype(object).map(self.table.codes[name])
                numeric.append(name)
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

    def _box_column(self, name: Any, want_numbers: bool) -> Column:
        boxes, mark = self.boxes[name]
        remark = "it is one of a cell's choices" if boxes.separator else "it is a tick box, and an empty cell is no"
        if want_numbers and mark.isdigit() and not boxes.separator:
            codes = self.coded(name).codes
            return Column(name, kinds.NUMBER, np.where(codes < 0, np.nan, codes), remark)
        return Column(
            name,
            kinds.CATEGORY,
            remark=f"{remark} ({parameter('categorical', boxes.column)} undoes that)" if boxes.separator else remark,
        )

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
            given_orders(self.typing.order, frame.columns)
            logged = [name for name in platform_columns(names, self.platform) if name not in named]
            self.find_boxes(name for name in names if name not in (*logged, *numeric) and not self._is_write_in(name))
            choices = {boxes.column: boxes.names() for boxes, _ in self.boxes.values()}
            wanted = dict.fromkeys(own for name in names if name not in logged for own in choices.get(name, [name]))
            self._typed[key] = self.typed(wanted, numeric, want_numbers=want_numbers)
            self._typed[key] += [Column(name, kinds.PLATFORM) for name in logged]

        def checked(column: Column) -> Column:
            if column.name in named and column.name not in self.boxes:
                if column.kind == kinds.NUMBER and np.isnan(self.numbers(column)).all():
                    raise InputError(f"{self.table.source}: column {column.name!r} holds no numbers. Is it a category?")
                is_level = column.kind in (kinds.ID, kinds.DATE) and column.numbers is None
                return column._replace(kind=kinds.CATEGORY) if is_level else column
            if column.kind == kinds.CATEGORY and column.name not in self.boxes and self._is_write_in(column.name):
                return column._replace(kind=kinds.WRITE_IN)
            if column.kind == kinds.CATEGORY and len(self.coded(column.name).texts) > max(100, len(frame) / 2):
                return column._replace(kind=kinds.ID, remark="nearly every row has a level of its own")
            return column

        return list(map(checked, self._typed[key]))

    def coded(self, name: Any) -> Coded:
        """Return a column's distinct cells."""
        if name not in self._coded and name in self.boxes:
            self._coded[name] = self._ticks(*self.boxes[name])
        if name not in self._coded:
            codes, texts = distinct_cells(self.cells(name))
            self._coded[name] = Coded(codes.astype(np.min_scalar_type(-2 - len(texts)), copy=False), texts)
        return self._coded[name]

    @functools.cached_property
    def _gaps(self) -> set[str]:
        """NA is a gap, as R writes it, if it stands in several columns or among numbers. Else it may be Namibia."""
        if self.exact or self.typing.missing is not None:
            return set()
        holders = list(itertools.islice((cells for _, cells in self.table.cells.items() if (cells == "NA").any()), 2))
        is_gap = len(holders) > 1 or any(
            all(text == "NA" or text[-1:].isdigit() for text in distinct_cells(cells).texts) for cells in holders
        )
        return _SURE_GAPS | ({"na"} if is_gap else set())

    def category(self, column: Column) -> tuple[Variable, IntArray]:
        """Return a column as a category, and each row's level."""
        name = column.name
        if name in self.boxes:
            return Variable(str(name), NO_YES, label=self.label(name)), self.coded(name).codes
        dtype = self.table.cells[name].dtype
        by_value = column.kind == kinds.NUMBER and column.numbers is not None and dtype.kind not in "iu"
        coded = distinct_cells(column.numbers) if by_value else self.coded(name)
        doubtful = [text for text in coded.texts if text.lower() in _SURE_GAPS or text == "NA"]
        doubtful = [] if name in self.table.categories else doubtful
        gaps, typed = self._gaps if doubtful else set(), not self.exact and name not in self.table.categories
        merge = typed and name not in self.listed_in("categorical")
        levels, codes, merged = learn_levels(coded, gaps, merge, as_found=isinstance(dtype, pd.CategoricalDtype))
        if merged:
            self.notes.append(
                f"{name!r}: {listed(merged, 4)} taken as other spellings ({parameter('categorical')} keeps them apart)."
            )
        for text in doubtful if not self.exact and self.typing.missing is None else ():
            self.note(
                f"The cell {text!r} is taken as {'a gap' if text.lower() in gaps else 'a level'} "
                f"({parameter('missing')})."
            )
        ordered, n_ordered = self._in_order(name, levels)
        places = {level: at for at, level in enumerate(ordered)}
        codes = Coded(codes, list(levels)).renamed([places[level] for level in levels])
        own_codes = (
            () if by_value or name not in self.table.codes else tuple(map(self.table.codes[name].__getitem__, ordered))
        )
        return Variable(str(name), ordered, label=self.label(name), n_ordered=n_ordered, codes=own_codes), codes

    def _in_order(self, name: Any, levels: tuple[str, ...]) -> tuple[tuple[str, ...], int]:
        """Return levels in the user's order, the file's, or that of a known scale; and how many have an order."""
        if (given := given_orders(self.typing.order, self.table.cells.columns).get(name)) is not None:
            return in_given_order(levels, given, name)
        dtype = self.table.cells[name].dtype
        if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
            return levels, len(levels)
        if self.exact:
            return levels, 0
        is_alphabetical = list(levels) in (sorted(levels), sorted(levels, key=str.lower))  # R's default says nothing
        if not isinstance(dtype, pd.CategoricalDtype) or (is_alphabetical and name not in self.table.codes):
            return scale_order(levels)
        return levels, n_on_scale(levels)

    def label(self, name: Any) -> str:
        """Return the wording of a column's question, if the file has it."""
        if name in self.boxes and (boxes := self.boxes[name][0]).separator:
            label = self.table.labels.get(boxes.column)
            return f"{label} [{self.boxes[name][1]}]" if label else ""
        label = self.table.labels.get(name, "")
        return "" if label == name else label

    def aliases(self, name: Any, variable: Variable) -> dict[str, str]:
        """Return the levels that a column's codes stand for, or the codes that its labels do."""
        return {**self.table.codes.get(name, {}), **dict(zip(variable.codes, variable.levels or (), strict=False))}

    def read_like(self, schema: Schema) -> None:
        """Read gaps, tick boxes and weights as in a model's training data."""
        self.usual_weighting = schema.weighting
        self.missing = tuple(dict.fromkeys((*self.missing, *schema.missing)))
        columns = list(self.table.cells.columns)
        by_place = dict(zip(schema.columns, columns, strict=False)) if self.numbered else {}
        for boxes in schema.boxes:
            if (column := by_place.get(boxes.column) or find_column(columns, boxes.column)) is not None:
                self.add_boxes(boxes._replace(column=column))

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
        self.read_like(schema)
        columns = list(self.table.cells.columns)
        if schema.numbered or self.numbered:
            if len(columns) != len(schema.columns):
                raise InputError(
                    f"X has {len(columns)} features, but {owner} is expecting {len(schema.columns)} features as "
                    "input. Without names, columns are matched by their places."
                )
            places = dict(zip(schema.columns, columns, strict=True))
            for boxes in schema.boxes:
                places |= dict(zip(boxes.names(), boxes._replace(column=places[boxes.column]).names(), strict=True))
            return [places[variable.name] for variable in schema.variables]
        present = set(columns)
        if not self.table.headed and not present.issuperset(schema.columns):
            way = "They must stand in the places of" if are_numbered(schema.columns) else "Add a header that names"
            raise InputError(
                f"{self.table.source}: has no header, and {counted(len(columns), 'column')}. "
                f"{way} {listed(schema.columns, 20)}."
            )
        names = [own.name if own.name in present else find_column(self.names, own.name) for own in schema.variables]
        if lacking := [own.name for own, name in zip(schema.variables, names, strict=True) if name is None]:
            raise InputError(f"{self.table.source}: lacks the model's {listed(lacking)}. It has {listed(columns, 20)}.")
        if len(set(names)) < len(names) or len(present) < len(columns):
            raise InputError(f"{self.table.source}: two of its columns, or of the model's, have one name.")
        return names

    def match(
        self, schema: Schema, fate: str, owner: str = "the model", unknown: int = -1, names: Any = None
    ) -> list[Any]:
        """Return the levels or numbers of a model's variables. `fate` says what becomes of an unseen level."""
        self.read_like(schema)
        names = names or self.places(schema, owner)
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
            codes, unseen = match_levels(self.coded(name), variable.levels, unknown, self.aliases(name, variable))
            if unseen and fate:
                self.warnings.append(
                    f"Column {shorten(str(name), 60)!r} has {counted(len(unseen), 'level')} unseen in training "
                    f"({listed(unseen, 4)}), {fate}."
                )
            values.append(codes)
        return values
