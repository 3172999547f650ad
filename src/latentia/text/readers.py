"""From paths to documents: telling what kind of input each is, and calling its reader."""

import collections
import dataclasses
import itertools
import os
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
    DOCUMENTS,
    JSON_START,
    TABLE_FORMATS,
    Reading,
    parquet_tables,
    read_table,
    text_table,
)
from latentia.io.headers import name_columns
from latentia.io.ledger import MODEL_FILE
from latentia.io.records import has_many_records, record_tables
from latentia.io.signatures import refuse_unread
from latentia.io.source import (
    BLOCK,
    MOST_BYTES,
    Blocks,
    PathLike,
    announce_encoding,
    byte_blocks,
    decode_blocks,
    every_line,
    extension,
    find_encoding,
    opened,
    read_bytes,
    split_lines,
    too_large,
    whole_lines,
)
from latentia.io.table import Table, find_column, name_list, require_column
from latentia.text import bags, matrices
from latentia.text.documents import Documents, blank_metadata, choose_columns, from_table
from latentia.text.file_names import short_names, without_absolute_paths
from latentia.text.files import Collection
from latentia.text.formats import kinds
from latentia.text.joining import join_metadata
from latentia.text.listing import Source, file_source, list_folder, list_zip
from latentia.text.preparation import Options
from latentia.text.prepared import Prepared
from latentia.text.stored import is_corpus_file, load_corpus
from latentia.text.streaming import Cloakroom
from latentia.text.texts import Spool, Texts
from latentia.text.tokens import Tokens
from latentia.wording import counted

_MOST_BLOCKS = 8  # of a file that is read whole
_SAMPLE_ROWS = 200  # by which a table of counts is told
_PARQUET_ROWS = 2048  # that are read at once
_MARKDOWN_TABLE = re.compile(rb"(?i)\W*\|(?:.*\|)? *text *\|")


def _format_of_text(text: str, reading: Reading, usual_column: str | None) -> str:
    """Tell the format of a file whose name does not give it."""
    if text.lstrip()[:20].lower().startswith(matrices.MATRIX_MARKET):
        return "mm"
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


def _named(table: pd.DataFrame, names: Sequence[str] | None, keyword: str) -> list[str]:
    return [require_column(table.columns, name, parameter(keyword)) for name in name_list(names or ())]


def _with_columns(documents: Documents, columns: Sequence[str] | None, ignore: Sequence[str] | None) -> Documents:
    """Keep the chosen columns of metadata, and the id."""
    metadata = documents.metadata
    kept = set(metadata.columns) if columns is None else {"id", *_named(metadata, columns, "columns")}
    kept -= set(_named(metadata, ignore, "ignore"))
    return documents._replace(metadata=metadata[[name for name in metadata.columns if name in kept]])


def _split_table(table: Table, reading: Reading, usual_column: str | None, room: Cloakroom | None = None) -> Documents:
    has_text = reading.text_column or (usual_column and find_column(table.cells.columns, usual_column) is not None)
    sample = table.cells.iloc[:: len(table.cells) // _SAMPLE_ROWS + 1]
    if reading.format == "dtm" or (not has_text and matrices.is_count_table(room.restored(sample) if room else sample)):
        cells = table.cells.drop(columns=_named(table.cells, reading.ignore, "ignore"))
        cells = room.restored(cells) if room else cells
        return _with_columns(matrices.read_count_table(cells, table.source, table.notes), reading.columns, None)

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
    refuse_unread(head[0] if head else b"", path)
    encoding = reading.encoding or find_encoding(lambda: byte_blocks(file, path) if is_large else head, path)

    def read() -> Iterator[str]:
        return decode_blocks(byte_blocks(file, path), path, encoding)

    text = next(read()) if is_large else "".join(decode_blocks([b"".join(head)], path, encoding))
    head.clear()

    def blocks() -> Iterator[str]:
        return whole_lines(read(), path) if is_large else iter([text])

    kind = reading.format_of(path) or _format_of_text(text, reading, usual_column)
    room, notes = Cloakroom(), list[str]()
    announce_encoding(encoding, blocks(), path, notes)
    if kind == "json" and is_large and has_many_records(text):
        return _split_table(
            Table(room.frames(record_tables(read(), path)), str(path), notes), reading, usual_column, room
        )
    if kind == "csv" and is_large and not ARFF_START.match(text):
        rows, _ = read_delimited(next(blocks()), path, reading.separator, lambda: itertools.islice(blocks(), 1, None))
        cells = name_columns(room.rows(rows), path, reading.header_row, notes)
        return _split_table(Table(cells, str(path), notes), reading, usual_column, room)
    if kind in TABLE_FORMATS:
        table = text_table(_whole_text(blocks(), path), path, kind, reading)
        return _split_table(table._replace(notes=notes + table.notes), reading, usual_column)
    if kind in ("uci", "ldac", "mm"):
        return _read_bag(blocks, path, kind, reading, notes)
    if not alone and reading.format is None:
        metadata = pd.DataFrame({"id": [path.as_posix()]}, dtype=object)
        return Documents([_whole_text(blocks(), path)], metadata, tuple(notes))
    lines = _lines(blocks()) if is_large else split_lines(text)
    return Documents(lines, blank_metadata(len(lines)), ("Each line is a document.", *notes))


def _read_bag(blocks: Blocks, path: Path, kind: str, reading: Reading, notes: list[str]) -> Documents:
    given = None if reading.vocabulary is None else Path(reading.vocabulary)
    if kind == "mm":
        has_words = given or bags.vocabulary_beside(path)
        words = bags.read_vocabulary(path, given, reading.encoding, notes) if has_words else None
        return matrices.read_matrix_market(_whole_text(blocks(), path), path, words, notes)
    vocabulary = bags.read_vocabulary(path, given, reading.encoding, notes)
    read = bags.read_uci if kind == "uci" else bags.read_ldac
    return read(blocks, path, vocabulary)._replace(notes=tuple(notes))


def _open_corpus(path: Path, reading: Reading) -> Prepared:
    corpus = load_corpus(path)
    if reading.text_column and find_column([corpus.text_column or ""], reading.text_column) is None:
        raise InputError(
            f"{path}: is a corpus file, whose text is settled. For another {parameter('text_column')}, build it again."
        )
    if reading.metadata is not None:
        raise InputError(f"{path}: is a corpus file. Give {parameter('metadata')} when it is built.")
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
    if kind == DOCUMENTS:  # `_is_document` found no file
        read_bytes(path)
        raise InputError(f"{path}: is not a regular file. Save it as one.")
    if kind == "dtm":
        return _split_table(read_table(path, dataclasses.replace(reading, format=None)), reading, usual_column)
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


def _is_document(path: Path, reading: Reading) -> bool:
    """Say whether a named file is one for the readers of prose, as opposed to a table, counts or lines of text."""
    if reading.format is not None or not path.is_file() or is_archive(path):
        return False
    kind = kinds.kind_by_name(path)
    if kind not in (kinds.PLAIN, kinds.MARKDOWN):
        return kind is not None
    if reading.text_column or reading.separator or reading.header_row is not None:
        return False
    with opened(path) as file:
        start = next(byte_blocks(file, path), b"")[: kinds.START]
    if kind == kinds.MARKDOWN:  # unless it is nothing but a table with a column of text
        return not _MARKDOWN_TABLE.match(start)
    return kinds.kind_by_content(start, path) != kinds.PLAIN


def _collected(sources: list[Source], path: Path, reading: Reading, n_jobs: int | None) -> Documents:
    """Read the files of a folder or a zip."""
    if isinstance(reading.metadata, str | os.PathLike):  # which often lies among the files
        table = Path(reading.metadata)
        sources = [own for own in sources if own.path.name != table.name or own.path.resolve() != table.resolve()]
    collection = Collection(sources, reading.encoding, n_jobs)
    if not collection.origins:
        if (path / MODEL_FILE).is_file():
            raise _is_model(path)
        found = " ".join([f"{path}: has no documents that can be read.", *collection.losses()])
        raise InputError(f"{found} It may hold {kinds.NAMES}. A table is read if it is named itself, and not zipped.")
    documents = collection.documents()
    if any("/" in name for name in collection.origins):
        documents.metadata.insert(1, "folder", [name.rpartition("/")[0] or "." for name in collection.origins])
    return documents


def _read_inputs(
    paths: list[Path], reading: Reading, usual_column: str | None, by_line: bool, n_jobs: int | None
) -> Iterator[Documents]:
    """Yield the documents of each path. Those that need a parser are read together, to share its processes."""
    names = short_names(paths)
    named = {
        path: file_source(path, names.get(path.as_posix(), path.as_posix()))
        for path in paths
        if _is_document(path, reading)
    }
    if named:
        collection = Collection(list(named.values()), reading.encoding, n_jobs)
        if not collection.origins and named.keys() == set(paths):
            raise InputError(" ".join(["No document could be read.", *collection.losses()]))
        parsed, rows = collection.documents(), collections.defaultdict(list)
        for row, name in enumerate(collection.origins):
            rows[name].append(row)
    for path in paths:
        if path in named:
            yield parsed.select(rows[named[path].name])
        elif path.is_dir():
            yield _collected(list_folder(path), path, reading, n_jobs)
        elif extension(path) == ".zip" and reading.format is None and not is_archive(path):
            with list_zip(path) as sources:
                yield _collected(sources, path, reading, n_jobs)
        else:
            yield _read_file(path, reading, usual_column, by_line and len(paths) == 1)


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
    sources: Sequence[PathLike],
    reading: Reading,
    usual_column: str | None = None,
    by_line: bool = True,
    n_jobs: int | None = -1,
) -> Documents:
    """Read files and folders as one collection.

    `usual_column` is where a model found its text. With `by_line`, a lone text file has a document on each line.
    """
    paths = [Path(source) for source in sources]
    if not paths:
        raise InputError("Name at least one file or folder of documents.")
    parts = _read_inputs(paths, reading, usual_column, by_line, n_jobs)
    if len(paths) > 1:
        documents = _concatenate(parts, paths)._replace(name=counted(len(paths), "input"))
    else:
        (documents,) = parts
        documents = documents._replace(name="standard input" if str(paths[0]) == "-" else paths[0].absolute().name)
    documents = without_absolute_paths(documents, paths)
    ids = documents.metadata.get("id", [None])
    are_files = documents.text_column is None and all(isinstance(name, str) for name in ids)
    if reading.metadata is not None:
        if not are_files:
            raise InputError(f"{parameter('metadata')} is joined by file name, so each document must be a file.")
        documents = join_metadata(documents, reading.metadata)
    if are_files and documents.ordered and not any(map(is_corpus_file, paths)):
        documents = _with_columns(documents, reading.columns, reading.ignore)
    return documents


def read_corpus(sources: Sequence[PathLike], reading: Reading, options: Options) -> Prepared:
    """Read and prepare documents, or open a corpus file, which takes no options but the usual ones."""
    if len(sources) != 1 or not is_corpus_file(path := Path(sources[0])):
        return Prepared.learn(read_documents(sources, reading, n_jobs=options.n_jobs), options)
    if dataclasses.replace(options, n_jobs=Options.n_jobs) != Options():
        raise InputError(
            f"{path}: is prepared already, so the options for preparing text cannot be used. "
            "Give them to `latentia corpus build`, which also takes this file as its input."
        )
    return _open_corpus(path, reading)
