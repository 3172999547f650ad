"""Parameters that a command is given: a saved model, or a folder of text files whose symbols are only numbered."""

from collections.abc import Sequence
from pathlib import Path

from latentia.hmm.given.arrays import Given, find_file, names_for, number_symbols, read_folder
from latentia.hmm.reading.files import SYMBOL, Source
from latentia.hmm.reading.sequences import only_column
from latentia.io.archive import model_path
from latentia.io.numbers import GAPS


def is_folder_of_parameters(path: Path) -> bool:
    """Tell such a folder from a model file or a fit's output folder."""
    return path.is_dir() and (find_file(path, "prior", "start", "initial") is not None or not model_path(path).exists())


def parameter_files(folder: Path) -> list[Path]:
    """Return the files that are read from a folder of parameters."""
    stems = ("prior", "start", "initial"), ("transition",), ("emission",)
    return [path for own in stems if (path := find_file(folder, *own))]


def read_parameters(
    folder: Path, source: Source, symbols: Sequence[str] | None, first_token: int | None, encoding: str | None
) -> Given:
    """Read a folder, name its symbols, and settle how the source's tokens number them."""
    given, sheet = read_folder(folder, encoding), source.sheet
    meanings = names_for(symbols, len(given.arrays["probabilities"]), "symbols") or given.meanings
    texts = sheet.coded(only_column(source, SYMBOL)).texts
    tokens = [text for text in texts if text.lower() not in GAPS or text in meanings]
    given, note = number_symbols(given._replace(meanings=meanings), tokens, first_token, sheet.table.source)
    if note:
        sheet.notes.append(note)
    return given
