"""Joining a table of metadata to documents by their files' names."""

import collections
import re
from pathlib import Path

import pandas as pd

from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.io.formats import Reading, read_table
from latentia.io.source import PathLike
from latentia.io.table import find_column, index_as_columns, loose, typed_cell
from latentia.text.documents import Documents
from latentia.wording import counted, listed

_EXTENSION = re.compile(r"\.\w+(?:\.gz)?$")


def _key(cell: object) -> str:
    return "" if pd.isna(cell) is True else loose(typed_cell(cell)).replace("\\", "/").removeprefix("./")


def _spellings(ids: list[str]) -> list[list[str]]:
    """Return for each document the ways to name it, the fullest first. A short one must be its file's alone."""
    files = [_key(re.sub(r"#\d+$", "", name)) for name in ids]  # a mailbox's row is for all its messages
    shorter = {
        file: dict.fromkeys([_EXTENSION.sub("", file), last := file.rpartition("/")[2], _EXTENSION.sub("", last)])
        for file in files
    }
    uses = collections.Counter(name for names in shorter.values() for name in names)
    return [
        [_key(name), file, *(own for own in shorter[file] if uses[own] == 1)]
        for name, file in zip(ids, files, strict=True)
    ]


def _matches(cells: pd.Series, spellings: list[list[str]]) -> list[list[int]]:
    """Return for each document the rows that name it. A cell may start with folders above the one that was read."""
    wanted = {name for names in spellings for name in names}
    rows = collections.defaultdict(list)
    for row, key in enumerate(map(_key, cells)):
        while key not in wanted and "/" in key:
            key = key.partition("/")[2]
        rows[key].append(row)
    return [next((rows[name] for name in names if name in rows), []) for names in spellings]


def join_metadata(documents: Documents, given: PathLike | pd.DataFrame) -> Documents:
    """Add the columns of a table. Its key is the column that names the most files."""
    if isinstance(given, pd.DataFrame):
        table, source, notes = index_as_columns(given), parameter("metadata"), []
    else:
        read = read_table(Path(given), Reading())
        table, source, notes = read.cells.reset_index(drop=True), read.name, read.notes
    ids = documents.metadata["id"].tolist()
    spellings = _spellings(ids)
    found = {name: _matches(cells, spellings) for name, cells in table.items()}
    n_found = {name: sum(map(bool, rows)) for name, rows in found.items()}
    best = [name for name in found if n_found[name] == max(n_found.values()) > 0]
    if not best:
        raise InputError(
            f"{source}: no column holds the files' names, such as {listed(ids, 2)}. "
            f"Its columns are {listed(table.columns) or 'none'}."
        )
    best = [name for name in best if all(len(rows) < 2 for rows in found[name])] or best[:1]
    key = best[0]
    if any(found[name] != found[key] for name in best):
        raise InputError(f"{source}: the files' names could be in any of the columns {listed(best)}. Keep only one.")
    if repeated := [name for name, rows in zip(ids, found[key], strict=True) if len(rows) > 1]:
        raise InputError(
            f"{source}: column {key!r} has more than one row for {listed(repeated, 3)}. Keep one for each."
        )

    rows = [own[0] if own else -1 for own in found[key]]
    metadata = documents.metadata.copy()
    for name, cells in table.drop(columns=key).astype(object).reindex(rows).items():
        is_taken = find_column(metadata.columns, str(name)) is not None
        metadata[f"metadata_{name}" if is_taken else name] = pd.Series(
            cells.where(cells.notna(), None).to_numpy(), metadata.index, object
        )
        if is_taken:
            notes.append(f"Column {name!r} of {source} is called 'metadata_{name}', since the files have their own.")
    notes.append(f"Joined {source} by its column {key!r}.")
    if missing := [name for name, row in zip(ids, rows, strict=True) if row < 0]:
        notes.append(f"It has no row for {counted(len(missing), 'document')}: {listed(missing, 3)}.")
    if n_unused := len(table) - len(set(rows) - {-1}):
        notes.append(f"No document was found for {counted(n_unused, 'row')} of it.")
    return documents._replace(metadata=metadata, notes=(*documents.notes, *notes))
