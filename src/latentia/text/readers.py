"""From paths to documents: telling what kind of input each is, and calling its reader."""

import dataclasses
import itertools
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.io.archive import is_archive
from latentia.io.arff import ARFF_START
from latentia.io.delimited import read_delimited
from latentia.io.formats import (
    BINARY_TABLES,
    JSON_START,
    TABLE_FORMATS,
    Reading,
    parquet_tables,
    read_table,
    text_table,
)
from latentia.io.headers import name_columns
from latentia.io.ledger import LEDGER, MODEL_FILE, SINGLE_FILES, written_files
from latentia.io.records import has_many_records, record_tables
from latentia.io.source import (
    BLOCK,
    MOST_BYTES,
    NotText,
    PathLike,
    byte_blocks,
    decode,
    decode_blocks,
    every_line,
    extension,
    find_encoding,
    opened,
    read_bytes,
    read_text,
    split_lines,
    telling_lines,
    too_large,
    whole_lines,
)
from latentia.io.table import Table, find_column
from latentia.text import bags
from latentia.text.documents import Documents, blank_metadata, choose_columns, from_table
from latentia.text.file_names import without_absolute_paths
from latentia.text.preparation import Options
from latentia.text.prepared import Prepared
from latentia.text.stored import is_corpus_file, load_corpus
from latentia.text.streaming import Cloakroom
from latentia.text.texts import Spool, Texts
from latentia.text.tokens import Tokens
from latentia.wording import counted, listed

_MOST_BLOCKS = 8  # of a file that is read whole
_PARQUET_ROWS = 2048  # that are read at once
_HIDDEN = ".", "~$", "__MACOSX", "Icon\r"
_PLAIN = re.compile(r"|\.(txt|text|md|markdown|rst|eml|\d+)")  # extensions of the files read in a folder


def _format_of_text(text: str, reading: Reading, usual_column: str | None) -> str:
    """Tell the format of a file whose name does not give it."""
    if bags.UCI.match(text):
        return "uci"
    if bags.LDAC.match(text):
        return "ldac"
    if JSON_START.match(text):
        return "json"
    lines = [line for line in split_lines(text[:100_000]) if line.strip()][:50] or [""]
    names = [name.strip(' "') for name in re.split(r"[,;\t|]", lines[0])]
    named = len(names) > 1 and find_column(names, usual_column or "text") is not None
    tabs = {line.strip().count("\t") for line in lines[:-1]}
    has_header = (named and all(len(name.split()) < 4 for name in names)) or (len(tabs) == 1 and tabs != {0})
    is_table = has_header or reading.text_column or reading.separator or reading.header_row is not None
    return "csv" if is_table else "lines"


def _split_table(table: Table, reading: Reading, usual_column: str | None, room: Cloakroom | None = None) -> Documents:
    def split(cells: pd.DataFrame) -> Documents:
        cells = choose_columns(cells, reading.columns, reading.ignore, reading.text_column or usual_column)
        return from_table(cells, table.source, reading.text_column, table.notes, usual_column)

    return room.documents(table.cells, split) if room else split(table.cells)


def _whole_text(blocks: Iterable[str], path: Path) -> str:
    parts, size = [], 0
    for block in blocks:
        parts.append(block)
        if (size := size + len(block)) > MOST_BYTES:
            raise too_large(path)
    return "".join(parts)


def _lines(blocks: Iterable[str]) -> Sequence[str]:
    texts = Texts.of(itertools.chain.from_iterable(map(every_line, blocks)))
    return texts[: next((end for end in range(len(texts), 0, -1) if texts[end - 1].strip()), 0)]


def _read_text(file: IO[bytes], path: Path, reading: Reading, usual_column: str | None, alone: bool) -> Documents:
    """Read a file of text. A large one is read a block at a time, where its format allows."""
    head = list(itertools.islice(byte_blocks(file, path), _MOST_BLOCKS + 1))
    is_large = len(head) > _MOST_BLOCKS
    sample = telling_lines(byte_blocks(file, path)) if is_large and not reading.encoding else b"".join(head)
    encoding = reading.encoding or find_encoding(sample, path)

    def read() -> Iterator[str]:
        return decode_blocks(byte_blocks(file, path), path, encoding)

    text = next(read()) if is_large else decode(sample, path, encoding)
    del head, sample

    def blocks() -> Iterator[str]:
        return whole_lines(read(), path) if is_large else iter([text])

    kind = reading.format_of(path) or _format_of_text(text, reading, usual_column)
    room, notes = Cloakroom(), list[str]()
    if kind == "json" and is_large and has_many_records(text):
        return _split_table(
            Table(room.frames(record_tables(read(), path)), str(path), notes), reading, usual_column, room
        )
    if kind == "csv" and is_large and not ARFF_START.match(text):
        rows, _ = read_delimited(next(blocks()), path, reading.separator, lambda: itertools.islice(blocks(), 1, None))
        cells = name_columns(room.rows(rows), path, reading.header_row, notes)
        return _split_table(Table(cells, str(path), notes), reading, usual_column, room)
    if kind in TABLE_FORMATS:
        return _split_table(text_table(_whole_text(blocks(), path), path, kind, reading), reading, usual_column)
    if kind in ("uci", "ldac"):
        given = None if reading.vocabulary is None else Path(reading.vocabulary)
        vocabulary = bags.read_vocabulary(path, given, reading.encoding, notes)
        return (bags.read_uci if kind == "uci" else bags.read_ldac)(blocks, path, vocabulary)._replace(
            notes=tuple(notes)
        )
    if not alone and reading.format is None:
        return Documents([_whole_text(blocks(), path)], pd.DataFrame({"id": [path.as_posix()]}, dtype=object))
    lines = _lines(blocks()) if is_large else split_lines(text)
    return Documents(lines, blank_metadata(len(lines)), ("Each line is a document.",))


def _open_corpus(path: Path, reading: Reading) -> Prepared:
    corpus = load_corpus(path)
    if reading.text_column and find_column([corpus.text_column or ""], reading.text_column) is None:
        raise InputError(
            f"{path}: is a corpus file, whose text is settled. For another {parameter('text_column')}, build it again."
        )
    corpus = corpus.with_columns(reading.columns, reading.ignore)
    return dataclasses.replace(corpus, source=corpus.source and corpus.source._replace(metadata=corpus.metadata))


def _is_model(path: Path) -> InputError:
    return InputError(
        f"{path}: is a model, and documents are needed here. To use it on some: latentia apply {path} DOCUMENTS"
    )


def _read_file(path: Path, reading: Reading, usual_column: str | None, alone: bool) -> Documents:
    if is_corpus_file(path) and (source := _open_corpus(path, reading).source):
        return source
    if is_archive(path):
        raise _is_model(path)
    kind = reading.format_of(path)
    if kind in ("tokens", "fasta"):
        raise InputError(f"{parameter('format', kind)} is for sequences, and documents are needed here.")
    if kind == "mat":
        return bags.read_mat_corpus(read_bytes(path), path, reading.encoding)
    if kind in BINARY_TABLES and not (kind == "parquet" and path.is_file() and path.stat().st_size > BLOCK):
        return _split_table(read_table(path, reading), reading, usual_column)
    with opened(path) as file:
        if kind != "parquet":
            return _read_text(file, path, reading, usual_column, alone)
        room = Cloakroom()
        return _split_table(
            Table(room.frames(parquet_tables(file, path, _PARQUET_ROWS)), str(path), []), reading, usual_column, room
        )


def _plain_text(path: Path, encoding: str | None) -> str | None:
    """Return a file's text, or None if its name, or lacking an extension its content, says that it is not text."""
    try:
        return read_text(path, encoding) if _PLAIN.fullmatch(extension(path)) else None
    except NotText:
        if extension(path):
            raise
        return None


def _users_files(folder: Path) -> list[Path]:
    """Return the names of the files in a folder and below, but for hidden ones and latentia's own output."""
    paths = [path for path in folder.rglob("*") if path.is_file()]
    recorded = {path.parent for path in paths if path.name in (LEDGER, SINGLE_FILES)}
    written = {path for output in recorded for path in written_files(output)}
    # An output folder of format 1 has no ledger, so all of it is left out.
    unrecorded = {path.parent for path in paths if path.name == MODEL_FILE and path not in written} - {folder}
    names = (path.relative_to(folder) for path in paths if path not in written and unrecorded.isdisjoint(path.parents))
    shown = (name for name in names if not any(part.startswith(_HIDDEN) for part in name.parts))
    return sorted(shown, key=lambda name: name.parts)


def _read_folder(folder: Path, encoding: str | None) -> Documents:
    names = _users_files(folder)
    spool = Spool()
    plain = {name: spool.add(text) for name in names if (text := _plain_text(folder / name, encoding)) is not None}
    others = [name for name in names if name not in plain]
    if not plain and (folder / MODEL_FILE).is_file():
        raise _is_model(folder)
    if not plain:
        remedy = f" To read {listed(others, 3)}, name the files themselves." if others else ""
        raise InputError(f"{folder}: has no text files (.txt, .md, .rst, .eml or no extension).{remedy}")
    metadata = pd.DataFrame({"id": [name.as_posix() for name in plain]}, dtype=object)
    if any(len(name.parts) > 1 for name in plain):
        metadata["folder"] = [name.parent.as_posix() for name in plain]
    notes = ["Each text file is a document."]
    if others:
        notes.append(f"Skipped {counted(len(others), 'file')} of other kinds: {listed(others, 3)}.")
    return Documents(spool.texts(plain.values()), metadata, tuple(notes))


def _concatenate(inputs: Iterable[Documents], paths: list[Path]) -> Documents:
    spool, numbers, parts = Spool(), array("q"), list[Documents]()
    for part in inputs:  # the text of each is put away before the next is read
        if not isinstance(part.content, Tokens):
            numbers.extend(map(spool.add, part.content))
        parts.append(part if isinstance(part.content, Tokens) else part._replace(content=()))
    bagged = [part.content for part in parts if isinstance(part.content, Tokens)]
    if 0 < len(bagged) < len(parts):
        raise InputError("Some inputs are running text and others are counts or token lists. Pass one kind.")
    metadata = pd.concat([part.metadata.astype(object) for part in parts], ignore_index=True)
    if len(metadata) > len(parts) and "file" not in metadata:
        metadata["file"] = np.repeat([path.as_posix() for path in paths], [len(part.metadata) for part in parts])
    notes = tuple(dict.fromkeys(note for part in parts for note in part.notes))
    content = Tokens.merge(bagged) if bagged else spool.texts(numbers)
    return Documents(content, metadata, notes, parts[0].text_column, ordered=all(part.ordered for part in parts))


def read_documents(
    sources: Sequence[PathLike], reading: Reading, usual_column: str | None = None, by_line: bool = True
) -> Documents:
    """Read files and folders as one collection.

    `usual_column` is where a model found its text. With `by_line`, a lone text file has a document on each line.
    """
    paths = [Path(source) for source in sources]
    if not paths:
        raise InputError("Name at least one file or folder of documents.")
    parts = (
        _read_folder(path, reading.encoding)
        if path.is_dir()
        else _read_file(path, reading, usual_column, by_line and len(paths) == 1)
        for path in paths
    )
    if len(paths) > 1:
        return without_absolute_paths(_concatenate(parts, paths), paths)._replace(name=counted(len(paths), "input"))
    documents = without_absolute_paths(next(parts), paths)
    return documents._replace(name="standard input" if str(paths[0]) == "-" else paths[0].absolute().name)


def read_corpus(sources: Sequence[PathLike], reading: Reading, options: Options) -> Prepared:
    """Read and prepare documents, or open a corpus file, which takes no options but the usual ones."""
    if len(sources) != 1 or not is_corpus_file(path := Path(sources[0])):
        return Prepared.learn(read_documents(sources, reading), options)
    if dataclasses.replace(options, n_jobs=Options.n_jobs) != Options():
        raise InputError(
            f"{path}: is prepared already, so the options for preparing text cannot be used. "
            "Give them to `latentia corpus build`, which also takes this file as its input."
        )
    return _open_corpus(path, reading)
