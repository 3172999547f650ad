"""Bags of words: the UCI and LDA-C formats, `.mat` arrays and count matrices."""

import io
import itertools
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from latentia.core.arrays import IntArray, offsets_of
from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.io.matfile import read_mat
from latentia.io.source import Blocks, every_line, read_text, split_lines
from latentia.text.documents import Documents, blank_metadata
from latentia.text.tokens import Tokens, expand_counts, require_tokens_fit
from latentia.wording import listed

UCI = re.compile(r"\s*(\d{1,18})\s+(\d{1,18})\s+(\d{1,18})[ \t]*[\r\n]\s*(?=\d+[ \t]+\d+[ \t]+\d+\s*(?:[\r\n]|$))")
LDAC = re.compile(r"\s*(?:0\s+)*\d+(?:[ \t]+\d+:\d+)+[ \t]*(?:[\r\n]|$)")
_LDAC_LINE = re.compile(r"\d{1,18}(?:[ \t]+\d{1,18}:\d{1,18})*+")
_UCI_LINE = re.compile(r"\s*(\d{1,18}(\s+\d{1,18}){2}\s*)?")
SLACK = 1_000_000  # documents that a file may declare beyond those that it has tokens for


def _usual_names(path: Path) -> list[str]:
    parts = [part for part in path.name.lower().split(".") if part not in ("docword", "txt", "gz")]
    name = ".".join(parts[:-1] if parts[-1:] in (["ldac"], ["dat"], ["lda-c"], ["mm"], ["mtx"]) else parts)
    return [f"vocab.{name}.txt", f"{name}.vocab.txt", f"{name}.vocab", f"{name}.tokens", "vocab.txt"]


def vocabulary_beside(path: Path) -> Path | None:
    """Return the file of words that is named after a bag-of-words file, if there is one."""
    beside = {item.name.lower().removesuffix(".gz"): item for item in path.parent.glob("*")}
    return next((beside[name] for name in _usual_names(path) if name in beside), None)


def _gensim_words(lines: list[str]) -> list[str] | None:
    """Read what gensim's `Dictionary.save_as_text` writes: a count, then "id, word, documents" in any order."""
    rows = [line.split("\t") for line in lines[1:]]
    words = {row[0]: row[1] for row in rows if len(row) == 3}
    if rows and lines[0].isdigit() and words.keys() == set(map(str, range(len(rows)))):
        return [words[str(number)] for number in range(len(rows))]
    return None


def read_vocabulary(path: Path, given: Path | None, encoding: str | None, notes: list[str]) -> list[str]:
    """Return the words for a bag-of-words file: those given, or those of the file named after it."""
    if given is None:
        if (given := vocabulary_beside(path)) is None:
            raise InputError(
                f"{path}: holds word numbers, and no vocabulary lies beside it (looked for "
                f"{listed(_usual_names(path))}). Name the file with a word a line with {parameter('vocabulary')}."
            )
        notes.append(f"The vocabulary is {given.name} ({parameter('vocabulary')}).")
    words = [line.strip() for line in split_lines(read_text(given, encoding, notes))]
    words = _gensim_words(words) or words
    if not words:
        raise InputError(f"{given}: is empty. A vocabulary has a word on each line.")
    if "" in words:
        raise InputError(f"{given}, line {words.index('') + 1}: is blank, which would shift the words after it.")
    return words


def _check_ids(ids: Any, first: int, size: int, what: str, path: Path) -> None:
    wrong = (ids < first) | (ids >= first + size)
    if wrong.any():
        raise InputError(
            f"{path}: has the {what} number {ids[wrong][0]:.0f}, outside {first} to {first + size - 1}. "
            "Check that the file is whole and that the vocabulary belongs to it."
        )


def _bag(rows: Any, words: Any, counts: Any, n_documents: int, vocabulary: list[str], path: Path) -> Tokens:
    matrix = scipy.sparse.coo_array((counts, (rows, words)), (n_documents, len(vocabulary)))
    return expand_counts(matrix, vocabulary, str(path))


def _joined(parts: Iterable[Tokens], vocabulary: list[str], path: Path) -> Tokens:
    def counted() -> Iterator[Tokens]:
        total = 0
        for part in parts:
            require_tokens_fit(total := total + len(part.words), str(path))
            yield part

    return Tokens.join(counted(), vocabulary)


class _Unordered(Exception):
    """A UCI file's lines do not go by document."""


def _uci_entries(blocks: Iterator[str], header: re.Match[str], path: Path) -> Iterator[IntArray]:
    """Yield the lines after the header, some at a time, as checked rows of document, word and count."""
    (n_documents, n_words, n_entries), found = map(int, header.groups()), 0
    line = len(every_line(header[0] + "x"))
    for block in itertools.chain([next(blocks)[header.end() :]], blocks):
        if block.strip():
            try:
                entries = np.loadtxt(io.StringIO(block, newline=None), np.int64, comments=None, ndmin=2)
                documents, words, counts = entries.T
            except ValueError:
                wrong = (at for at, own in enumerate(every_line(block), line) if not _UCI_LINE.fullmatch(own))
                place = f"{path}, line {next(wrong, '?')}"
                raise InputError(f"{place}: should be three whole numbers: document, word, count.") from None
            found += len(entries)
            _check_ids(documents, 1, n_documents, "document", path)
            _check_ids(words, 1, n_words, "word", path)
            if counts.min() < 0:
                raise InputError(f"{path}: has the negative count {counts.min()}.")
            yield entries
        line += block.count("\n") or block.count("\r")
    if found != n_entries or n_documents > n_entries + SLACK:
        raise InputError(
            f"{path}: its header declares {n_documents:,} documents and {n_entries:,} lines of counts, "
            f"and it has {found:,} lines. Check that the file is whole."
        )


def _uci_bags(parts: Iterable[IntArray], n_documents: int, vocabulary: list[str], path: Path) -> Iterator[Tokens]:
    def bag(entries: IntArray, size: int) -> Tokens:
        return _bag(entries[:, 0] - first, entries[:, 1] - 1, entries[:, 2], size, vocabulary, path)

    first, waiting, n_entries = 1, np.zeros((0, 3), np.int64), 0  # a part's last document may go on in the next
    for part in parts:
        entries, last, n_entries = np.concatenate([waiting, part]), int(part[:, 0].max()), n_entries + len(part)
        if part[:, 0].min() < first or last > n_entries + SLACK:
            raise _Unordered
        if last > first:
            yield bag(entries[entries[:, 0] < last], last - first)
        first, waiting = last, entries[entries[:, 0] == last]
    yield bag(waiting, n_documents + 1 - first)


def read_uci(blocks: Blocks, path: Path, vocabulary: list[str]) -> Documents:
    """Read three header numbers and then "document word count" lines, with ids from 1."""
    header = UCI.match(next(blocks(), ""))
    if header is None:
        raise InputError(f"{path}: a UCI file starts with three numbers, then has 'document word count' lines.")
    n_documents, n_words = int(header[1]), int(header[2])
    if n_words != len(vocabulary):
        raise InputError(f"{path}: declares {n_words:,} words, and the vocabulary has {len(vocabulary):,}.")
    try:
        tokens = _joined(
            _uci_bags(_uci_entries(blocks(), header, path), n_documents, vocabulary, path), vocabulary, path
        )
    except _Unordered:
        documents, words, counts = np.concatenate(list(_uci_entries(blocks(), header, path))).T
        tokens = _bag(documents - 1, words - 1, counts, n_documents, vocabulary, path)
    return Documents(tokens, pd.DataFrame({"id": np.arange(1, n_documents + 1)}), ordered=False)


def _ldac_bags(blocks: Iterable[str], path: Path, vocabulary: list[str]) -> Iterator[Tokens]:
    numbers = itertools.count(1)
    for block in blocks:
        rows = []
        for line, number in zip(map(str.strip, every_line(block)), numbers, strict=False):
            if not line:
                continue
            if not _LDAC_LINE.fullmatch(line) or int(line.split(None, 1)[0]) != line.count(":"):
                raise InputError(f"{path}, line {number}: should be a number, then that many word:count pairs.")
            rows.append(np.array(line.replace(":", " ").split()[1:], np.int64))
        words, counts = np.concatenate([np.zeros(0, np.int64), *rows]).reshape(-1, 2).T
        _check_ids(words, 0, len(vocabulary), "word", path)
        documents = np.repeat(np.arange(len(rows)), [len(row) // 2 for row in rows])
        yield _bag(documents, words, counts, len(rows), vocabulary, path)


def read_ldac(blocks: Blocks, path: Path, vocabulary: list[str]) -> Documents:
    """Read a document a line: the number of distinct words, then "word:count" pairs, with ids from 0."""
    tokens = _joined(_ldac_bags(blocks(), path, vocabulary), vocabulary, path)
    return Documents(tokens, blank_metadata(len(tokens.offsets) - 1), ordered=False)


def _whole(values: Any, name: str, path: Path) -> IntArray:
    if isinstance(values, list) or not len(values) or not np.all((values == np.floor(values)) & (abs(values) < 2**31)):
        raise InputError(f"{path}: {name!r} should hold a whole number for each token.")
    return values.astype(np.int64)


def read_mat_corpus(data: bytes, path: Path, encoding: str | None) -> Documents:
    """Read `w` (each token's word), `d` (its document), `vocab` and, if it is there, `titles`."""
    notes: list[str] = []
    found = read_mat(data, path, ("w", "d", "vocab", "titles"), encoding, notes)
    if missing := [name for name in ("w", "d", "vocab") if name not in found]:
        raise InputError(f"{path}: lacks {listed(missing)}. It needs w (word ids), d (document ids) and vocab.")
    words, documents, vocabulary = _whole(found["w"], "w", path), _whole(found["d"], "d", path), found["vocab"]
    if len(words) != len(documents) or not isinstance(vocabulary, list):
        raise InputError(f"{path}: w and d must have the same length, and vocab must hold strings.")
    first = 0 if 0 in words or 0 in documents else 1  # MATLAB counts from 1, files made in Python from 0
    titles = found["titles"] if isinstance(found.get("titles"), list) else []
    n_documents = max(len(titles), min(int(documents.max()) + 1 - first, len(documents) + SLACK))
    _check_ids(words, first, len(vocabulary), "word", path)
    _check_ids(documents, first, n_documents, "document", path)
    lengths = np.bincount(documents - first, minlength=n_documents)
    tokens = Tokens(
        (words - first)[np.argsort(documents, kind="stable")].astype(np.int32), offsets_of(lengths), vocabulary
    )
    metadata = pd.DataFrame({"id": np.arange(n_documents) + first})
    if len(titles) == n_documents:
        metadata["title"] = titles
    return Documents(tokens, metadata, (*notes, f"Words and documents are numbered from {first}."))


def from_counts(counts: Any, vocabulary: Sequence[Any] | None = None) -> Documents:
    """Take a dense or sparse document-term matrix. A DataFrame's column names are the words."""
    metadata = None
    if isinstance(counts, pd.DataFrame):
        vocabulary = list(counts.columns) if vocabulary is None else vocabulary
        metadata = pd.DataFrame({"id": counts.index.to_numpy()})
    try:
        matrix = scipy.sparse.csr_array(
            counts if scipy.sparse.issparse(counts) else np.asarray(counts, float), dtype=float
        )
    except (ValueError, TypeError) as error:
        raise InputError(f"The counts must be a matrix of numbers, a row for each document ({error}).") from None
    if matrix.ndim != 2 or (vocabulary is not None and len(vocabulary) != matrix.shape[1]):
        raise InputError(f"The counts have the shape {matrix.shape}; they need a column for each word.")
    if not np.all(np.isfinite(matrix.data) & (matrix.data >= 0)):
        raise InputError("The counts must not be negative, NaN or infinite.")
    rounded = np.rint(matrix.data)
    if (rounded != matrix.data).any():
        warnings.warn("Fractional counts were rounded. Topic models need counts of words, not tf-idf.", stacklevel=3)
    matrix = scipy.sparse.csr_array((rounded, matrix.indices, matrix.indptr), matrix.shape)
    words = [str(word) for word in (range(matrix.shape[1]) if vocabulary is None else vocabulary)]
    metadata = blank_metadata(matrix.shape[0]) if metadata is None else metadata
    return Documents(expand_counts(matrix, words, "The matrix"), metadata, numbered=vocabulary is None, ordered=False)
