"""Documents as the user gave them, with their other columns, and finding them in a table."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.io.packed import unpacked
from latentia.io.table import find_column, index_as_columns, name_list, require_column
from latentia.io.tidy import cell_text
from latentia.text.preparation import Content
from latentia.text.texts import Texts
from latentia.text.tokens import Tokens, number_words
from latentia.wording import listed

_BY_FAR = 3  # times as many words as the next column
_WORDS_IN_A_LABEL = 2


class Documents(NamedTuple):
    """Unprepared documents."""

    content: Content
    metadata: pd.DataFrame  # a row for each document
    notes: tuple[str, ...] = ()  # what was assumed in reading them
    text_column: str | None = None
    numbered: bool = False  # counts whose columns have no names
    name: str = ""  # of the file or folder
    ordered: bool = True  # False for counts

    def select(self, rows: Any) -> "Documents":
        """Return the documents at these positions."""
        content = self.content
        if isinstance(content, Tokens | Texts):
            content = content.select(rows) if isinstance(content, Tokens) else content[np.asarray(rows, np.int64)]
        else:
            content = [content[row] for row in rows]
        return self._replace(content=content, metadata=self.metadata.iloc[rows].reset_index(drop=True))


def is_word_list(value: object) -> bool:
    """Say whether a value is a sequence of strings, as opposed to one string."""
    return isinstance(value, list | tuple | np.ndarray) and all(isinstance(word, str) for word in value)


def as_texts(texts: Iterable[Any]) -> list[str]:
    """Check that each item is a string; a gap is an empty document."""
    if isinstance(texts, str | bytes):
        raise InputError("Expected a list of texts, not one string. Use [text], or Corpus.read(path) for a file.")
    texts = list(texts)
    for number, text in enumerate(texts):
        if not isinstance(text, str) and pd.isna(text) is not True:
            raise InputError(f"Document {number} is of type {type(text).__name__}, not a string.")
    return [cell_text(text) for text in texts]


def as_tokens(lists: Iterable[Any]) -> Tokens:
    """Check that each item is a list of words, and number them; a gap is an empty document."""
    lists = [() if pd.isna(words) is True else words for words in lists]
    for number, words in enumerate(lists):
        if not is_word_list(words):
            raise InputError(f"Document {number} is not a list of strings. For whole texts, use Corpus.from_texts.")
    tokens = number_words(lists)
    return tokens._replace(vocabulary=list(map(str, tokens.vocabulary))).alphabetical()


def _count_words(cells: pd.Series) -> float:
    """Count the words with letters in a sample of a column, allowing for scripts without spaces."""
    total = 0.0
    for cell in cells.iloc[:: max(1, len(cells) // 1000)]:
        words = cell.split() if isinstance(cell, str) else cell if is_word_list(cell) else ()
        total += sum(1 if word.isascii() else max(1, len(word) / 8) for word in words if any(map(str.isalpha, word)))
    return total


def holds_labels(cells: Sequence[Any]) -> bool:
    """Say whether cells have hardly more than a word or a name each, judging by a sample."""
    sample = pd.Series(list(cells[:: max(1, len(cells) // 1000)]), dtype=object)
    n_filled = sum(bool(cell_text(cell).strip()) for cell in sample)
    return n_filled > 0 and _count_words(sample) <= _WORDS_IN_A_LABEL * n_filled


def _choose_text_column(table: pd.DataFrame, source: str, notes: list[str]) -> Any:
    if (name := find_column(table.columns, "text")) is not None:
        return name
    words = {name: _count_words(cells) for name, cells in table.items()}
    ranked = sorted((name for name in words if words[name]), key=lambda name: -words[name])
    if not ranked:
        raise InputError(f"{source}: no column holds text. Its columns are {listed(table.columns) or 'none'}.")
    rivals = [name for name in ranked if words[name] * _BY_FAR > words[ranked[0]]]
    if len(rivals) > 1 and all(holds_labels(table[name].tolist()) for name in rivals):
        raise InputError(
            f"{source}: no column holds running text. The cells of {listed(rivals)} have a word or two each. "
            f"If one of them is meant, name it with {parameter('text_column')}."
        )
    if len(rivals) > 1:
        raise InputError(
            f"{source}: the text could be in any of the columns {listed(rivals)}. "
            f"Name one with {parameter('text_column')}."
        )
    notes.append(f"The text is column {ranked[0]!r}, which has by far the most words ({parameter('text_column')}).")
    return ranked[0]


def choose_columns(
    table: pd.DataFrame, columns: Sequence[str] | None, ignore: Sequence[str] | None, text_column: str | None
) -> pd.DataFrame:
    """Keep `columns` and leave out `ignore`. The text and the ids stay, unless they are ignored by name."""
    kept = set(table.columns)
    if columns is not None:
        kept = {require_column(table.columns, name, parameter("columns")) for name in name_list(columns)}
        text = find_column(table.columns, text_column or "text")
        if text is None:  # unless it is among those named, the text is the column with the most words
            words = {name: _count_words(cells) for name, cells in table.items()}
            most = max(words, key=words.__getitem__)
            text = most if words[most] > _BY_FAR * max((words[name] for name in kept), default=0) else None
        kept |= {text, find_column(table.columns, "id")}
    kept -= {require_column(table.columns, name, parameter("ignore")) for name in name_list(ignore or ())}
    return table[[name for name in table.columns if name in kept]]


def _content(cells: list[Any], notes: list[str]) -> Content:
    if not any(isinstance(cell, list | tuple | np.ndarray) for cell in cells):
        return [cell_text(cell) for cell in cells]
    tokens = as_tokens(cells)
    if sum(word.count(" ") for word in tokens.vocabulary) < 2 * max(len(tokens.vocabulary), 1):
        return tokens
    notes.append("Each document is a list of sentences or paragraphs, which were joined.")
    return ["\n".join(cell) if is_word_list(cell) else "" for cell in cells]


def from_table(
    table: pd.DataFrame, source: str, text_column: str | None, notes: Sequence[str] = (), usual: str | None = None
) -> Documents:
    """Split a table into its text and its other columns. `usual` is where a model found its text."""
    notes = list(notes)
    if not len(table):
        raise InputError(f"{source}: has no rows of data.")
    if not table.columns.is_unique:
        raise InputError(f"{source}: two columns are called {table.columns[table.columns.duplicated()][0]!r}.")
    if text_column is not None:
        name = require_column(table.columns, text_column, f"{source}: {parameter('text_column')}")
    elif not usual or (name := find_column(table.columns, usual)) is None:
        name = _choose_text_column(table, source, notes)
    content = _content(table[name].tolist(), notes)
    return Documents(content, index_as_columns(unpacked(table.drop(columns=name))), tuple(notes), str(name))


def blank_metadata(n_documents: int) -> pd.DataFrame:
    """Return the metadata of documents that have none."""
    return pd.DataFrame(index=pd.RangeIndex(n_documents))
