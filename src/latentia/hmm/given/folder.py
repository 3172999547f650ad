"""Parameters that a user gives as a folder of text files, whose symbols may be only numbered."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.hmm.given.arrays import Given, names_for
from latentia.hmm.inference.checks import check_states, probabilities
from latentia.hmm.reading.files import COMMENT, DRESSING, NUMERAL, SYMBOL, Source
from latentia.hmm.reading.sequences import only_column
from latentia.io.archive import model_path
from latentia.io.delimited import unfenced
from latentia.io.numbers import GAPS
from latentia.io.source import read_text, split_lines
from latentia.wording import counted, listed

_TYPED_SLACK = 1.5e-3  # 0.333 three times is a third each
_STEMS = {"prior": ("prior", "start", "initial"), "transition": ("transition",), "emission": ("emission",)}


class _Matrix(NamedTuple):
    values: FloatArray
    rows: tuple[str, ...]  # names, where the file has them
    columns: tuple[str, ...]


def _number(field: str) -> float | None:
    parts = field.removesuffix("‰").split("/")
    if len(parts) > 2 or not all(map(NUMERAL.fullmatch, parts)) or (len(parts) > 1 and not float(parts[1])):
        return None
    return float(parts[0]) / float([*parts, "1"][1]) / (100 if field.endswith("‰") else 1)


def _rows(text: str) -> list[tuple[int, list[str]]]:
    """Return each row's fields, with the line on which it starts."""
    text = DRESSING.sub("", COMMENT.sub("", re.sub(r"(?<=[0-9])%(?![A-Za-z])", "‰", text)))
    if (
        "." not in text
        and re.search(r"(?<![0-9,])0,[0-9]*[1-9](?![0-9]*,[0-9])", text)
        and not re.fullmatch(r"[][01,;\s]*", text)
    ):
        text = re.sub(r"(?<=[0-9]),(?=[0-9])", ".", text)  # decimal commas
    ends = (
        r"\]"
        if re.search(r"\[\s*\[", text)
        else r"[;\n]"
        if "[" in text or re.search(r"\d[ ,]+[\d.].*;", text)
        else r"\n"
    )
    rows = []
    line = 1
    for part in re.split(f"({ends})", re.sub(r" */ *", "/", text)):
        if fields := re.sub(r"[][,;|:]", " ", part).split():
            rows.append((line + part[: len(part) - len(part.lstrip(",\n "))].count("\n"), fields))
        line += part.count("\n")
    return rows


def read_matrix(path: Path, encoding: str | None) -> _Matrix:
    """Read numbers as Octave, NumPy, a spreadsheet or a person writes them, with any names of rows and columns."""
    text = re.sub(r'^"?sep=.*', "", unfenced(read_text(path, encoding)))
    rows = _rows("\n".join(split_lines(text)))
    header: list[str] = []
    names: list[str] = []
    while rows and _number(rows[0][1][-1]) is None:
        header = rows.pop(0)[1]
    if not rows:
        raise InputError(f"{path}: holds no numbers.")
    if all(_number(fields[0]) is None for _, fields in rows):
        names = [fields.pop(0) for _, fields in rows]
    for line, fields in rows:
        if stray := next((field for field in fields if _number(field) is None), None):
            raise InputError(f"{path}, line {line}: {stray!r} is not a number. Start a comment with #.")
        if len(fields) != len(rows[0][1]):
            raise InputError(
                f"{path}, line {line}: has {counted(len(fields), 'number')}, and the first row has {len(rows[0][1])}."
            )
    values = np.array([list(map(_number, fields)) for _, fields in rows], float)
    labelled = names and len(header) - values.shape[1] in (0, 1)  # without names of rows, words above may be a title
    return _Matrix(values, tuple(names), tuple(header[-values.shape[1] :]) if labelled else ())


def find_file(folder: Path, *stems: str) -> Path | None:
    """Return the folder's text file of one of these names, in any letter case."""
    found = {path.name.lower().removesuffix(".gz"): path for path in sorted(folder.iterdir())}
    names = (
        stem + plural + end for stem in stems for plural in ("", "s") for end in (".txt", ".csv", ".tsv", ".dat", "")
    )
    return next((found[name] for name in names if name in found), None)


def read_folder(folder: Path, encoding: str | None = None) -> Given:
    """Read prior.txt, transition.txt and emission.txt."""
    paths = {name: find_file(folder, *stems) for name, stems in _STEMS.items()}
    if lacking := [f"{name}.txt" for name, path in paths.items() if path is None]:
        raise InputError(f"{folder}: lacks {listed(lacking)}. Name a folder of parameters, or a saved model.")
    prior, moves, emitted = (read_matrix(Path(str(path)), encoding) for path in paths.values())
    start = probabilities(
        prior.values.ravel() if 1 in prior.values.shape else prior.values, str(paths["prior"]), (None,), _TYPED_SLACK
    )
    k = check_states(len(start))
    transition = probabilities(moves.values, str(paths["transition"]), (k, k), _TYPED_SLACK)
    chances = probabilities(emitted.values, str(paths["emission"]), (k, None), _TYPED_SLACK)
    named = [names for names in (prior.rows, moves.rows, moves.columns, emitted.rows) if len(names) == k]
    if len({tuple(map(str.lower, names)) for names in named}) > 1:
        raise InputError(f"{folder}: its files name the states differently, or in different orders. Make them agree.")
    arrays = {"start": start, "transition": transition, "probabilities": chances.T}
    return Given(k, arrays, names_for(named[0] if named else None, k, "states"), (), emitted.columns)


def number_symbols(given: Given, tokens: Sequence[str], first: int | None, source: str) -> tuple[Given, str]:
    """Settle whether the tokens of a folder's model count from 0 or from 1, and say which was taken."""
    size = len(given.arrays["probabilities"])
    found = set(tokens)
    if given.meanings and first is None and not all(map(str.isdigit, found)):
        return given._replace(symbols=given.meanings, meanings=()), ""
    reason = f"as {parameter('first_token')} says"
    if first is None:
        if not all(map(NUMERAL.fullmatch, found)):
            words = sorted(token for token in found if not NUMERAL.fullmatch(token))
            raise InputError(
                f"{source}: has the tokens {listed(words, 4)}. Name the emissions' columns with {parameter('symbols')}."
            )
        if ("0" in found) == (str(size) in found):
            cause = f"has both 0 and {size}, and there are only {size} symbols. Mend the tokens"
            ask = (
                f"has neither 0 nor {size}, so its tokens may count from 0 or from 1. "
                f"Say which with {parameter('first_token')}"
            )
            raise InputError(f"{source}: {cause if '0' in found else ask}.")
        first = int("0" not in found)
        reason = "since 0 is among them" if "0" in found else f"since the last of {size} symbols is written {size}"
    symbols = tuple(map(str, range(first, first + size)))
    return given._replace(symbols=symbols), f"The tokens count from {first}, {reason}."


def is_folder_of_parameters(path: Path) -> bool:
    """Tell such a folder from a model file or a fit's output folder."""
    return path.is_dir() and (find_file(path, *_STEMS["prior"]) is not None or not model_path(path).exists())


def parameter_files(folder: Path) -> list[Path]:
    """Return the files that are read from a folder of parameters."""
    return [path for stems in _STEMS.values() if (path := find_file(folder, *stems))]


def read_parameters(
    folder: Path, source: Source, symbols: Sequence[str] | None, first_token: int | None, encoding: str | None
) -> Given:
    """Read a folder, name its symbols, and settle how the source's tokens number them."""
    given = read_folder(folder, encoding)
    sheet = source.sheet
    meanings = names_for(symbols, len(given.arrays["probabilities"]), "symbols") or given.meanings
    texts = sheet.coded(only_column(source, SYMBOL)).texts
    tokens = [text for text in texts if text.lower() not in GAPS or text in meanings]
    given, note = number_symbols(given._replace(meanings=meanings), tokens, first_token, sheet.table.source)
    if note:
        sheet.notes.append(note)
    return given
