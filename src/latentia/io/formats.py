"""The one reader of tables: from a file of any usual kind to named columns of untyped cells."""

import contextlib
import dataclasses
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import pandas as pd

from latentia.core.errors import InputError, whole_number
from latentia.core.parameters import parameter
from latentia.io.archive import is_archive
from latentia.io.arff import ARFF_START, read_arff
from latentia.io.delimited import Row, read_delimited, unfenced
from latentia.io.exports import without_previews
from latentia.io.headers import find_table
from latentia.io.records import array_rows, flat_arrays, read_records
from latentia.io.signatures import HEAD, binary_format, refuse_unread
from latentia.io.source import PathLike, decode, extension, read_bytes
from latentia.io.statistical import PROGRAMS, read_statistical
from latentia.io.table import Table, index_as_columns
from latentia.io.workbook import read_workbook

BINARY_TABLES = "workbook", "parquet", *PROGRAMS
TABLE_FORMATS = "csv", "json", "arff", *BINARY_TABLES
FORMATS = "lines", *TABLE_FORMATS, "uci", "ldac", "mat", "mm", "dtm", "tokens", "fasta"
JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"|\s*\[\s*"|\s*\[\s*\[\s*(?:"|[-0-9.eE+]+\s*,)')
DOCUMENTS = "documents"  # the format of a file of prose, or of a zip of them
_BY_EXTENSION = {
    **dict.fromkeys((".csv", ".tsv", ".tab"), "csv"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "workbook"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".ldac", ".lda-c"), "ldac"),
    **dict.fromkeys((".sav", ".zsav", ".por"), "spss"),
    **dict.fromkeys((".sas7bdat", ".xpt"), "sas"),
    **dict.fromkeys((".rds", ".rda", ".rdata"), "r"),
    ".dta": "stata",
    **dict.fromkeys((".mm", ".mtx"), "mm"),
    **dict.fromkeys((".pdf", ".docx", ".html", ".htm", ".xhtml", ".eml", ".mbox", ".mbx", ".zip"), DOCUMENTS),
    ".mat": "mat",
    ".arff": "arff",
}
_NOT_READ = {".doc", ".odt", ".rtf", ".msg", ".xml", ".latentia"}


def _first_bytes(path: Path) -> bytes:
    """Look into a file, but not into a pipe, which can be read only once."""
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(HEAD)
    return b""


@dataclasses.dataclass(frozen=True)
class Reading:
    """What the user says about the input. None leaves it to be worked out."""

    text_column: str | None = None
    encoding: str | None = None
    format: str | None = None
    separator: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    vocabulary: PathLike | None = None
    metadata: PathLike | pd.DataFrame | None = None
    columns: Sequence[str] | None = None
    ignore: Sequence[str] | None = None
    expected: Sequence[str] | None = None  # a model's columns, which settle whether a doubtful first row is a header

    def __post_init__(self) -> None:
        if self.format not in (None, *FORMATS):
            raise InputError(f"{parameter('format')} must be one of {', '.join(FORMATS)}, not {self.format!r}.")
        if self.header_row is not None:
            whole_number(self.header_row, parameter("header_row"), 0)

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Reading":
        """Take those of some keywords that are about reading."""
        return cls(**{field.name: options[field.name] for field in dataclasses.fields(cls) if field.name in options})

    def like(self, columns: Sequence[str]) -> "Reading":
        """Return the way to read a table for a model that had these columns."""
        return dataclasses.replace(self, expected=columns)

    def format_of(self, path: Path) -> str | None:
        """Return the format that the user or the file's name gives, if either does."""
        if is_archive(path):  # a corpus file or a model, under any name
            return "latentia"
        if self.format is None and extension(path) in _NOT_READ:
            raise InputError(
                f"{path}: {extension(path)} files are not read. Save it as .txt, .docx, CSV or JSON Lines."
            )
        named = _BY_EXTENSION.get(extension(path))
        if self.format or named == DOCUMENTS:  # a zip of documents may start with a workbook
            return self.format or named
        return binary_format(_first_bytes(path)) or named


def _under_header(rows: Iterable[Row], path: Path, reading: Reading, notes: list[str], separator: str = "") -> Table:
    return find_table(rows, path, reading.header_row, notes, reading.expected or ())._replace(separator=separator)


def parquet_tables(file: IO[bytes], path: Path, n_rows: int = 1 << 30) -> Iterator[pd.DataFrame]:
    """Yield a Parquet file's rows, so many at a time."""
    try:
        import pyarrow.parquet
    except ImportError:
        raise InputError(f"{path}: reading Parquet needs pyarrow. Run `pip install pyarrow`, or save as CSV.") from None
    try:
        source = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        parts = [source.read()] if source.metadata.num_rows <= n_rows else source.iter_batches(n_rows)
        yield from (index_as_columns(part.to_pandas()) for part in parts)
    except (ValueError, OSError, NotImplementedError, KeyError, TypeError) as error:
        raise InputError(f"{path}: is damaged, or is not a Parquet file ({error}).") from None


def text_table(text: str, path: Path, kind: str, reading: Reading) -> Table:
    """Read "json", "arff" or "csv" text."""
    if kind == "arff" or (reading.format is None and ARFF_START.match(text)):
        cells, categories, weights = read_arff(text, path)
        notes = [f"The rows' weights are in the column {weights!r}."] if weights else []
        return Table(cells, str(path), notes, ",", categories, weights)
    if kind == "json":
        records = read_records(unfenced(text), path)
        if arrays := array_rows(flat_arrays(records)):
            return _under_header(arrays, path, reading, ["Each inner array is taken as a row."])
        return Table(records, str(path), [])
    rows, separator = read_delimited(text, path, reading.separator)
    table = _under_header(rows, path, reading, [], separator)
    if not (table.headed or reading.separator) and re.fullmatch(r"(?:\s*+-?[0-9]++,[0-9]++)++\s*", text):
        table.notes.append(
            f"Commas are taken to part two columns. If they are decimal commas, pass {parameter('separator', ';')}."
        )
    return table


def read_table(path: Path, reading: Reading) -> Table:
    """Read a table."""
    kind = reading.format_of(path)
    return parse_table(read_bytes(path), path, kind, reading)


def parse_table(data: bytes, path: Path, kind: str | None, reading: Reading) -> Table:
    """Find the table in a file's content. Where its name does not tell the `kind`, it is JSON, ARFF or delimited."""
    notes: list[str] = []
    if reading.metadata is not None:
        raise InputError(f"{path}: {parameter('metadata')} is for files of documents. Add its columns to this table.")
    if kind == DOCUMENTS:
        raise InputError(f"{path}: is read as documents, and a table is needed here. Save the table as CSV.")
    kind = reading.format or binary_format(data) or kind
    if kind in PROGRAMS:
        return without_previews(read_statistical(data, path, kind, reading.sheet, reading.encoding))
    if kind == "parquet":
        return Table(next(parquet_tables(io.BytesIO(data), path)), str(path), notes)
    if kind == "workbook":
        return _under_header(read_workbook(data, path, reading.sheet, notes), path, reading, notes)
    if kind not in (None, *TABLE_FORMATS):
        raise InputError(f"{path}: the format {kind} is not that of a table, which is needed here.")
    refuse_unread(data, path)
    text = unfenced(decode(data, path, reading.encoding, notes))
    table = text_table(text, path, kind or ("json" if JSON_START.match(text) else "csv"), reading)
    return table._replace(notes=notes + table.notes)
