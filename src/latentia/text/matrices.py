"""Count matrices in files: Matrix Market, and a document-term table."""

import io
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse

from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.io.table import find_column, loose
from latentia.io.tidy import cell_text
from latentia.text.bags import SLACK
from latentia.text.documents import Documents
from latentia.text.tokens import expand_counts
from latentia.wording import counted, listed

MATRIX_MARKET = "%%matrixmarket"
_NOT_NUMBERS = re.compile(rb"[^-+.0-9eE\s]")  # SciPy would read 1,5 as 1
_LEAST_WORDS = 4  # columns of counts, in a table that is taken for a matrix unasked
_WORDS_BESIDE_PROSE = 50  # where it also has a column such as a title
_LEAST_ZEROS = 0.2  # of its counts; ratings and measurements have few
_TERM_NAMES = "term", "terms", "word", "words", "token", "feature"
_DOCUMENT_NAME = re.compile(r"(?i)(?:d|doc|document|text|file)?[ _.-]?\d+|.+\.(?:txt|pdf|docx?|html?|md|eml)")
_CLASS_NAMES = {"label", "class", "target"}
_ID_NAMES = "id", "doc_id", "doc", "docs", "document", "row_id", "column_0", "unnamed: 0", "index", "file", "filename"


def _require_counts(values: np.ndarray, source: object) -> None:
    if (wrong := ~np.isfinite(values) | (values < 0) | (values != np.floor(values))).any():
        example = values[wrong][0]
        raise InputError(f"{source}: holds {example:g}, which is not a count. Save the counts of words, not tf-idf.")


def read_matrix_market(text: str, path: Path, vocabulary: list[str] | None, notes: list[str]) -> Documents:
    """Read a row for each document, or a column if only that fits the vocabulary."""
    data = ("\n".join(filter(None, map(str.strip, text.splitlines()))) + "\n").encode()
    try:
        n_rows, n_columns, n_entries, _, field, _ = scipy.io.mminfo(io.BytesIO(data))
        if n_entries > len(data) or max(n_rows, n_columns) > n_entries + SLACK:
            raise ValueError(f"it declares {n_rows:,} rows, {n_columns:,} columns and {n_entries:,} entries")
        if field == "integer":  # whose reader would stop at the point of 1.5
            data = data.replace(b"integer", b"real", 1)
        if _NOT_NUMBERS.search(data.rpartition(b"%")[2].partition(b"\n")[2]) or field == "complex" or not n_entries:
            raise ValueError("its entries are not plain numbers")
        counts = scipy.sparse.csr_array(scipy.io.mmread(io.BytesIO(data)))
    except (ValueError, OverflowError, RuntimeError) as error:
        raise InputError(f"{path}: is not a whole Matrix Market file ({error}). Write it again.") from None
    _require_counts(counts.data, path)
    if vocabulary is None:
        notes.append(f"Rows are documents. The words are known only by number ({parameter('vocabulary')} names them).")
    elif len(vocabulary) == n_rows != n_columns:
        counts = counts.T
        notes.append("Columns are documents, since the vocabulary has a word for each row.")
    elif len(vocabulary) != n_columns:
        raise InputError(f"{path}: has {n_rows:,} rows and {n_columns:,} columns, for {len(vocabulary):,} words.")
    tokens = expand_counts(counts, vocabulary or list(map(str, range(n_columns))), str(path))
    metadata = pd.DataFrame({"id": np.arange(1, counts.shape[0] + 1)})
    return Documents(tokens, metadata, tuple(notes), numbered=vocabulary is None, ordered=False)


def _numbers(cells: pd.Series) -> np.ndarray | None:
    """Return a column as numbers if it has nothing else. An empty cell is a count of 0."""
    try:
        codes, distinct = pd.factorize(cells)
        numbers = [float(text) if (text := cell_text(cell).strip()) else 0.0 for cell in distinct]
    except (ValueError, TypeError):
        return None
    return np.array([*numbers, 0.0])[codes]


def _is_label(name: object, place: int, numbers: np.ndarray) -> bool:
    """Tell numbers that name the rows, or date them, from a word's counts."""
    is_distinct = len(np.unique(numbers)) == len(numbers)
    counts_up = len(numbers) > 3 and bool((np.diff(numbers) == 1).all())
    return (is_distinct and (loose(str(name)) in _ID_NAMES or (place == 0 and counts_up))) or numbers.min() >= 1000


def _count_columns(table: pd.DataFrame) -> dict[object, np.ndarray]:
    columns = ((place, name, _numbers(cells)) for place, (name, cells) in enumerate(table.items()))
    edges = [*table.columns[:2], table.columns[-1]]  # among the other words, "label" is one too
    classes = {name for name in edges if loose(str(name)) in _CLASS_NAMES}
    return {
        name: numbers
        for place, name, numbers in columns
        if numbers is not None and name not in classes and not _is_label(name, place, numbers)
    }


def _is_prose(cells: pd.Series) -> bool:
    lengths = [len(words) for cell in cells if (words := cell_text(cell).split())]
    return 3 * sum(length > 1 for length in lengths) > len(lengths) or any(len(cell_text(cell)) > 60 for cell in cells)


def is_count_table(sample: pd.DataFrame) -> bool:
    """Say whether some rows of a table have a column for each word, rather than a column of text."""
    if len(sample.columns) < _LEAST_WORDS or not len(sample) or not sample.columns.is_unique:
        return False
    counts = _count_columns(sample)
    others = sample.drop(columns=list(counts))
    if len(counts) < max(_LEAST_WORDS, 2 * len(others.columns)) or find_column(others.columns, "text") is not None:
        return False
    has_prose = any(_is_prose(cells) for name, cells in others.items() if loose(str(name)) not in _ID_NAMES)
    has_zeros = (np.array(list(counts.values())) == 0).mean() >= _LEAST_ZEROS
    return bool(has_zeros) and (not has_prose or len(counts) >= _WORDS_BESIDE_PROSE)


def _rows_are_words(labels: pd.Series, headings: list[str]) -> bool:
    """R and pandas leave the corner empty, and then only the documents' names, such as doc1 or a.txt, tell."""
    if loose(str(labels.name)) in _TERM_NAMES:
        return True
    is_unnamed = loose(str(labels.name)) in ("column_0", "unnamed: 0")
    n_like_documents = sum(bool(_DOCUMENT_NAME.fullmatch(cell_text(label))) for label in labels)
    return all(map(_DOCUMENT_NAME.fullmatch, headings)) and 2 * n_like_documents < len(labels) and is_unnamed


def read_count_table(table: pd.DataFrame, source: str, notes: Sequence[str]) -> Documents:
    """Read a column for each word, or a row if the labels show that. Other columns are metadata."""
    columns = _count_columns(table) if len(table) else {}
    if not columns:
        raise InputError(f"{source}: has no column of counts.")
    others = table.drop(columns=list(columns)).reset_index(drop=True)
    for name, cells in others.items():
        is_number = pd.to_numeric(cells.map(cell_text), errors="coerce").notna()
        if 0.5 < is_number.mean() < 1 and (cells == "0").any():
            row = int(is_number.to_numpy().argmin())
            raise InputError(f"{source}: column {name!r} has {cells[row]!r} in row {row + 1:,}, which is not a count.")
    counts, words = np.array(list(columns.values())).T, list(map(str, columns))
    _require_counts(counts, source)
    if len(others.columns) == 1 and _rows_are_words(others.iloc[:, 0], words):
        counts, words, others = counts.T, list(map(cell_text, others.iloc[:, 0])), pd.DataFrame({"id": words})
        note = f"The table holds counts, with a row for each of {counted(len(words), 'word')}."
    else:
        beside = f", beside {listed(others.columns, 5)}" if len(others.columns) else ""
        note = (
            f"The table holds counts, with a column for each of {counted(len(words), 'word')}{beside} "
            f"({parameter('text_column')} names a column of text instead)."
        )
    return Documents(expand_counts(counts, words, source), others, (*notes, note), ordered=False)
