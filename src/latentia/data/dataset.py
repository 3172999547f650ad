"""`Dataset`: a table with what the user says about it. Every table family, on both faces, starts from one."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from latentia.core.arrays import FloatArray, sample_weights
from latentia.core.errors import InputError, nearest
from latentia.data.choosing import Needs, choose_variables, describe_choice
from latentia.data.columns import Typing
from latentia.data.frames import as_table
from latentia.data.known import known_of
from latentia.data.schema import Roles, Schema
from latentia.data.sheet import Sheet
from latentia.data.weights import weights_of
from latentia.io.foreign import as_pandas
from latentia.io.formats import TABLE_FORMATS, Reading, parse_table
from latentia.io.packed import unpacked
from latentia.io.source import PathLike, read_bytes
from latentia.io.table import Table
from latentia.wording import counted

if TYPE_CHECKING:
    from latentia.text.documents import Documents

_READING = [field.name for field in dataclasses.fields(Reading) if field.name != "expected"]
_TYPING = "columns", "ignore", "numeric", "categorical", "decimal", "missing", "order", "weights_are"


def _text_options(given: dict[str, Any]) -> dict[str, Any]:
    """Return the keywords that are left, all of which must be for preparing text."""
    known = [*_READING, *_TYPING, *Roles._fields]
    rest = {name: value for name, value in given.items() if name not in known}
    if rest:
        from latentia.text.preparation import Options  # slow to import, and most tables have no text

        known += [field.name for field in dataclasses.fields(Options)]
    for name in rest:
        if name not in known:
            raise TypeError(f"Dataset has no option {name!r}.{nearest(name, known)}")
    return rest


class Dataset:
    """A table, read and prepared as the command line would. Make one with `read` or `from_frame`.

    Their keywords are the command line's flags. A list of columns may also be typed as "a,b".

    - `target`, `weights`: the columns of known classes, and of the rows' weights. `weights_are` "counts" or
      "sampling".
    - `order`: the levels of some columns from low to high, as {"size": ["S", "M", "L"]}.
    - `sequence`, `time`, `date_order`: for an `HMM`, which rows make a sequence, and in which order.
    - `columns`, `ignore`: the columns to use, or to leave out.
    - `numeric`, `categorical`, `decimal`, `missing`: the columns' types, and the cells that stand for a gap.
    - `text_column`: a column of documents. `Corpus`'s keywords, such as `language`, say how to prepare them.
    - `encoding`, `format`, `separator`, `header_row`, `sheet`: what the file leaves open.
    """

    def __init__(self, source: Path | pd.DataFrame, options: dict[str, Any]) -> None:
        self.reading = Reading.of(options)
        self.typing = Typing(**{name: options[name] for name in _TYPING if name in options})
        self.roles = Roles(**{name: options.get(name) for name in Roles._fields})
        self.text_options = _text_options(options)
        self.path = source if isinstance(source, Path) else None
        self._content: bytes | None = None
        self._table: Table | None = None if isinstance(source, Path) else as_table(source.copy())
        self._documents: dict[str | None, Documents] = {}  # by the column in which a model found its text

    @classmethod
    def read(cls, path: PathLike, **options: Any) -> "Dataset":
        """Read a table, a file of sequences, or documents. Types and roles are worked out as for a command."""
        dataset = cls(Path(path), options)
        kind = dataset.reading.format_of(Path(path))
        if Path(path).is_dir() or (kind in TABLE_FORMATS and not _may_be_tokens(dataset, kind)):
            sheet_of(dataset, with_text=True).check_names()
        elif kind in (None, "tokens", "fasta"):
            content_of(dataset)  # how its lines are parted depends on the model
        return dataset

    @classmethod
    def from_frame(cls, frame: Any, **options: Any) -> "Dataset":
        """Give the columns of a pandas, polars or Arrow table their roles. Its types and spellings are kept."""
        dataset = cls(pd.DataFrame(as_pandas(frame)), options)
        sheet_of(dataset).check_names()
        return dataset

    @property
    def schema(self) -> Schema:
        """The variables that a model of numbers and categories would use."""
        return choose_variables(sheet_of(self, with_text=True), Needs()).schema

    def to_frame(self) -> pd.DataFrame:
        """Return the cells as they were read, without titles, totals and empty rows."""
        return sheet_of(self, with_text=True).table.cells.pipe(unpacked).copy()

    def summary(self) -> str:
        """Say what was read, and what was assumed."""
        sheet = sheet_of(self, with_text=True)
        known_of(sheet)
        describe_choice(sheet, choose_variables(sheet, Needs(), required=False), warn=False)
        return "\n".join([f"{counted(sheet.n_rows, 'row')}.", *sheet.notes, *sheet.warnings])

    def __len__(self) -> int:
        return sheet_of(self, with_text=True).n_rows

    def __repr__(self) -> str:
        if self._table is None:
            return f"<Dataset: {self.path.name if self.path else ''}>"
        n_rows, n_columns = self._table.cells.shape
        return f"<Dataset: {counted(n_rows, 'row')}, {counted(n_columns, 'column')}>"


def _may_be_tokens(dataset: Dataset, kind: str | None) -> bool:
    """Say whether a delimited file could be tokens, which an HMM reads in its own way."""
    if kind != "csv":
        return False
    content_of(dataset)  # a file that cannot be opened is an error for every model
    try:
        table = table_of(dataset)
    except InputError:  # which a model of tables raises again
        return True
    return table.cells.empty or table.cells.shape[1] <= 2 or not table.headed


def one_dataset(paths: Sequence[Path], options: dict[str, Any]) -> Dataset:
    """Return the new data for a saved model. It is read once the model has said which columns it expects."""
    if len(paths) > 1:
        raise InputError("This model is applied to one table or folder at a time.")
    return Dataset(paths[0], options)


def as_dataset(data: Any) -> Any:
    """Return a path as a `Dataset`, and anything else as it is."""
    return Dataset(Path(data), {}) if isinstance(data, str | os.PathLike) else data


def content_of(dataset: Dataset) -> bytes:
    """Return the bytes of a dataset's file, which is read once."""
    assert dataset.path is not None
    if dataset._content is None:
        dataset._content = read_bytes(dataset.path)
    return dataset._content


def table_of(dataset: Dataset, expected: Sequence[str] = ()) -> Table:
    """Return a dataset's cells. A model's `expected` columns settle whether a doubtful first row is a header."""
    if dataset._table and (dataset.path is None or not expected):
        return dataset._table
    if dataset._table and len(dataset._table.cells) and set(expected) <= set(dataset._table.cells.columns):
        return dataset._table
    assert dataset.path is not None
    kind = dataset.reading.format_of(dataset.path)
    table = parse_table(content_of(dataset), dataset.path, kind, dataset.reading.like(expected))
    if not expected:
        dataset._table = table
    return table


def documents_of(dataset: Dataset, usual_column: str | None = None) -> "Documents":
    """Return a dataset as documents. `usual_column` is where a model found its text."""
    from latentia.text.documents import from_table
    from latentia.text.readers import read_documents

    if dataset.path is None or dataset._table is not None:
        table = table_of(dataset)
        documents = from_table(table.cells, table.source, dataset.reading.text_column, table.notes, usual_column)
        return documents._replace(name="" if dataset.path is None else table.name)
    if usual_column not in dataset._documents:
        n_jobs = dataset.text_options.get("n_jobs", -1)
        dataset._documents[usual_column] = read_documents([dataset.path], dataset.reading, usual_column, n_jobs=n_jobs)
    return dataset._documents[usual_column]


def sheet_beside(documents: "Documents", typing: Typing, exact: bool) -> Sheet:
    """Return the other columns of some documents."""
    sheet = Sheet(Table(documents.metadata, documents.name or "The documents", []), typing, exact)
    sheet.documents = documents
    return sheet


def _holds_documents(dataset: Dataset, prefer_text: bool) -> bool:
    if dataset.path is None:
        return False
    if dataset.path.is_dir():
        return True
    kind = dataset.reading.format_of(dataset.path)
    return prefer_text if kind is None else kind not in TABLE_FORMATS


def sheet_of(
    data: Any, expected: Sequence[str] = (), *, with_text: bool = False, prefer_text: bool = False, **types: Any
) -> Sheet:
    """Return a `Dataset`, a frame or an array, to be read as one model's variables. A dataset is not changed by it.

    A model `with_text` takes a folder or file of documents too. To `prefer_text` is to take a file whose name does
    not tell its format as documents. `types` are an estimator's `numeric` and `categorical`.
    """
    given = {name: columns for name, columns in types.items() if columns is not None}
    if not isinstance(data, Dataset):
        return Sheet(as_table(data), Typing(**given), exact=True)
    typing = dataclasses.replace(data.typing, **given)
    if with_text and _holds_documents(data, prefer_text):
        sheet = sheet_beside(documents_of(data), dataclasses.replace(typing, ignore=None), exact=False)
    else:
        sheet = Sheet(table_of(data, expected), typing, exact=data.path is None)
        sheet.text_column = data.reading.text_column
    sheet.roles = data.roles
    sheet.text_options = data.text_options
    return sheet


def row_weights(data: Any, sample_weight: Any, n_rows: int) -> FloatArray:
    """Return the weights of rows that a model is judged on: a dataset's own, or those that are given."""
    if isinstance(data, Dataset) and (data.roles.weights or (data._table and data._table.weights)):
        return weights_of(sheet_of(data, with_text=True), sample_weight)
    return sample_weights(sample_weight, n_rows)
