"""From paths to documents: telling what kind of input each is, and calling its reader."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from latentia.core.arrays import offsets_of
from latentia.core.errors import InputError
from latentia.core.wording import counted, listed
from latentia.io.archive import MODEL_FILE
from latentia.io.formats import JSON_START, TABLE_FORMATS, Reading, Table, read_table, text_table
from latentia.io.source import NotText, PathLike, extension, read_bytes, read_text, split_lines
from latentia.io.table import find_column
from latentia.text import bags
from latentia.text.documents import Documents, blank_metadata, choose_columns, from_table
from latentia.text.tokens import Tokens, new_index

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


def _read_file(path: Path, reading: Reading, usual_column: str | None, alone: bool) -> Documents:
    def of_table(table: Table) -> Documents:
        cells = choose_columns(table.cells, reading.columns, reading.ignore, reading.text_column or usual_column)
        return from_table(cells, table.source, reading.text_column, table.notes, usual_column)

    kind = reading.format_of(path)
    if kind in TABLE_FORMATS:
        return of_table(read_table(path, reading))
    if kind in ("tokens", "fasta"):
        raise InputError(f"--format {kind} is for sequences, and documents are needed here.")
    if kind == "mat":
        return bags.read_mat_corpus(read_bytes(path), path, reading.encoding)
    text, notes = read_text(path, reading.encoding), list[str]()
    kind = kind or _format_of_text(text, reading, usual_column)
    if kind in TABLE_FORMATS:
        return of_table(text_table(text, path, kind, reading))
    if kind in ("uci", "ldac"):
        given = None if reading.vocabulary is None else Path(reading.vocabulary)
        vocabulary = bags.read_vocabulary(path, given, reading.encoding, notes)
        documents = (bags.read_uci if kind == "uci" else bags.read_ldac)(text, path, vocabulary)
        return documents._replace(notes=tuple(notes))
    if not alone and reading.format is None:
        return Documents([text], pd.DataFrame({"id": [path.as_posix()]}, dtype=object))
    lines = split_lines(text)
    return Documents(lines, blank_metadata(len(lines)), ("Each line is a document.",))


def _plain_text(path: Path, encoding: str | None) -> str | None:
    """Return a file's text, or None if its name, or lacking an extension its content, says that it is not text."""
    try:
        return read_text(path, encoding) if _PLAIN.fullmatch(extension(path)) else None
    except NotText:
        if extension(path):
            raise
        return None


def _read_folder(folder: Path, encoding: str | None) -> Documents:
    names = sorted(
        (path.relative_to(folder) for path in folder.rglob("*") if path.is_file()), key=lambda name: name.parts
    )
    names = [name for name in names if not any(part.startswith((".", "~$", "__MACOSX")) for part in name.parts)]
    outputs = {name.parent for name in names if name.name == MODEL_FILE} - {Path()}
    names = [name for name in names if outputs.isdisjoint(name.parents)]
    plain = {name: text for name in names if (text := _plain_text(folder / name, encoding)) is not None}
    others = [name for name in names if name not in plain]
    if not plain:
        remedy = f" To read {listed(others, 3)}, name the files themselves." if others else ""
        raise InputError(f"{folder}: has no text files (.txt, .md, .rst, .eml or no extension).{remedy}")
    metadata = pd.DataFrame({"id": [name.as_posix() for name in plain]}, dtype=object)
    if any(len(name.parts) > 1 for name in plain):
        metadata["folder"] = [name.parent.as_posix() for name in plain]
    notes = ["Each text file is a document."]
    if others:
        notes.append(f"Skipped {counted(len(others), 'file')} of other kinds: {listed(others, 3)}.")
    return Documents(list(plain.values()), metadata, tuple(notes))


def _concatenate(parts: list[Documents], paths: list[Path]) -> Documents:
    bagged = [part.content for part in parts if isinstance(part.content, Tokens)]
    if 0 < len(bagged) < len(parts):
        raise InputError("Some inputs are running text and others are counts or token lists. Pass one kind.")
    metadata = pd.concat([part.metadata.astype(object) for part in parts], ignore_index=True)
    if len(metadata) > len(parts) and "file" not in metadata:
        metadata["file"] = np.repeat([path.as_posix() for path in paths], [len(part.metadata) for part in parts])
    notes = tuple(dict.fromkeys(note for part in parts for note in part.notes))
    if not bagged:
        texts = [text for part in parts if not isinstance(part.content, Tokens) for text in part.content]
        return Documents(texts, metadata, notes, parts[0].text_column)
    index = new_index()
    words = [np.array([index[word] for word in bag.vocabulary], np.int32)[bag.words] for bag in bagged]
    offsets = offsets_of(np.concatenate([np.diff(bag.offsets) for bag in bagged]))
    tokens, ordered = Tokens(np.concatenate(words), offsets, list(index)), all(part.ordered for part in parts)
    return Documents(tokens, metadata, notes, parts[0].text_column, ordered=ordered)


def read_documents(
    sources: Sequence[PathLike], reading: Reading, usual_column: str | None = None, by_line: bool = True
) -> Documents:
    """Read files and folders as one collection.

    `usual_column` is where a model found its text. With `by_line`, a lone text file has a document on each line.
    """
    paths = [Path(source) for source in sources]
    if not paths:
        raise InputError("Name at least one file or folder of documents.")
    parts = [
        _read_folder(path, reading.encoding)
        if path.is_dir()
        else _read_file(path, reading, usual_column, by_line and len(paths) == 1)
        for path in paths
    ]
    if len(parts) > 1:
        return _concatenate(parts, paths)._replace(name=counted(len(paths), "input"))
    return parts[0]._replace(name="standard input" if str(paths[0]) == "-" else paths[0].absolute().name)
