"""Files of sequences: tokens, FASTA, or a table."""

import collections
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from latentia.core.arrays import IntArray, offsets_of
from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.data.columns import Typing
from latentia.data.dataset import Dataset, content_of, sheet_of
from latentia.data.levels import level_text, spelling
from latentia.data.sheet import Sheet
from latentia.io.delimited import is_spaced_table, unfenced
from latentia.io.formats import JSON_START, Reading, text_table
from latentia.io.headers import are_numbered
from latentia.io.numbers import GAPS
from latentia.io.records import array_rows, flat_arrays, read_records
from latentia.io.signatures import binary_format, refuse_unread
from latentia.io.source import decode, extension, split_lines
from latentia.io.table import Table, input_name
from latentia.wording import counted, listed

SYMBOL, STATE = "symbol", "state"  # the columns of a file that has no header
NUMERAL = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
COMMENT = re.compile(r"[#%].*")
DRESSING = re.compile(r"^\s*[\w.]+\s*=|(?:\w+\.)?(?:array|matrix|c)\(|,?\s*dtype=[\w.']+|\.\.\.|[()'\"]", re.MULTILINE)
_FASTA = {".fa", ".fasta", ".fna", ".faa", ".fas", ".ffn"}
_HEADER = re.compile(r"(word|token|symbol|form|obs|observation)s?(\s+(tag|state|label|u?pos)s?)?", re.IGNORECASE)
_CONLL_COMMENT = re.compile(r"^# (?:new(?:doc|par)\b|[\w.]+ = )[^\t\n]*\n", re.MULTILINE)
_SAMPLE = 200  # lines
_ALPHABET = 20  # among fewer symbols, two that differ only in letter case are likely one


class Source(NamedTuple):
    """Steps as they were given."""

    sheet: Sheet
    offsets: IntArray | None = None  # where the file or the caller has cut them into sequences
    names: Sequence[str] = ()  # of those sequences
    name: str = ""
    tokens: bool = False  # the columns are SYMBOL and perhaps STATE


def _source(columns: dict[str, Any], lengths: Any, path: Path, typing: Typing, notes: list[str]) -> Source:
    if not sum(lengths):
        raise InputError(f"{path}: holds no steps.")
    sheet = Sheet(Table(pd.DataFrame(columns, copy=False), str(path), notes), typing, exact=True)
    return Source(sheet, offsets_of([length for length in lengths if length]), tokens=True)


def _read_fasta(text: str, path: Path, typing: Typing) -> Source:
    """Letter case is dropped, since it marks repeats and not other letters."""
    before, *records = re.split(r"(?m)^[ \t]*>", re.sub(r"(?m)^;.*", "", "\n".join(split_lines(text))))
    parts = [record.partition("\n")[::2] for record in records if not before.strip() or re.search(r"\n\s*\S", record)]
    if before.strip() and not parts:
        parts = [("", before)]
    bodies = {at: body for at, (_, lines) in enumerate(parts) if (body := re.sub(r"[\s0-9]+", "", lines).upper())}
    if stray := re.search(r"[^-A-Z*.?]", letters := "".join(bodies.values())):
        raise InputError(
            f"{path}: has {stray[0]!r} in a sequence, where FASTA has letters. Mend it, or pass {parameter('format')}."
        )
    codes = np.frombuffer(letters.encode(), np.uint8)
    counts = dict(zip(map(chr, range(128)), np.bincount(codes, minlength=128).tolist(), strict=True))
    bases = sum(counts[base] for base in "ACGTUN-") > 0.9 * len(codes)
    known = [letter for letter in ("ACGTU" if bases else "ABCDEFGHIJKLMNOPQRSTUVWYZ") if counts[letter]]
    places = np.full(128, -1, np.int8)
    places[list(map(ord, known))] = range(len(known))
    gaps = [letter for letter, count in counts.items() if count and letter not in known]
    notes = [f"{listed(gaps)} taken as missing steps."] if gaps else []
    source = _source(
        {SYMBOL: pd.Categorical.from_codes(places[codes], known)}, list(map(len, bodies.values())), path, typing, notes
    )
    return source._replace(names=[(parts[at][0].split() or [str(at)])[0] for at in bodies])


def _column(tokens: list[str]) -> Any:
    """Return numbers if all tokens are numbers or gaps. Among words, every token is a symbol: "." and "NA" too."""
    codes, distinct = pd.factorize(np.array(tokens, object))
    numerals = [bool(NUMERAL.fullmatch(token)) for token in distinct]
    if any(numerals) and all(
        numeral or token.lower() in GAPS for numeral, token in zip(numerals, distinct, strict=True)
    ):
        return np.where(numerals, distinct, "nan").astype(float)[codes]
    return np.array([level_text(token) for token in distinct], object)[codes]


def _bare_numbers(text: str) -> str | None:
    """Return the numbers of a list as Octave, NumPy or R writes one, or None if that is not what the text is."""
    bare = re.sub(r"[][,;]", " ", DRESSING.sub("", COMMENT.sub("", re.sub(r"(?m)^\s*?[#%].*\n", "", text))))
    words = set(bare.split())
    return bare if words and all(NUMERAL.fullmatch(word) or word.lower() in GAPS for word in words) else None


def _fields(line: str) -> list[str]:
    return [field.strip() for field in line.strip(" ").rstrip().split("\t")] if "\t" in line.strip() else line.split()


def _alike(names: Sequence[str]) -> list[str]:
    counts = collections.Counter(map(spelling, names))
    return sorted((name for name in names if counts[spelling(name)] > 1), key=spelling)


def _read_tokens(text: str, path: Path, typing: Typing, by_line: bool, states: bool) -> Source:
    lines = split_lines(unicodedata.normalize("NFC", text))
    filled = [at for at, line in enumerate(lines) if line.strip()]
    notes = list[str]()
    tabbed = ["\t" in lines[at].strip() for at in filled[:_SAMPLE]]
    if len(tabbed) > 9 and not tabbed[0] and all(tabbed[1:]) and not lines[filled[0] + 1].strip():
        notes.append(f"Skipped line {filled[0] + 1}, which looks like a title.")
        lines[filled.pop(0)] = ""
    if filled and _HEADER.fullmatch(lines[filled[0]].strip()):
        lines = lines[filled.pop(0) + 1 :]
    if (bare := _bare_numbers("\n".join(lines))) is not None:
        lines = bare.split("\n")
    elif len(filled) == 1 and "," in text and " " not in re.sub(r",\s*", "", text.strip()):
        lines = [text.replace(",", " ")]
    rows = [line.split() for line in lines] if by_line or bare is not None else list(map(_fields, lines))
    widths = np.fromiter(map(len, rows), np.int64, len(rows))
    paired = states and not by_line and (widths > 0).sum() > 1 and (widths == 2).sum() >= 0.9 * (widths > 0).sum()
    if paired and (odd := np.flatnonzero((widths != 2) & (widths > 0) & ((widths > 2) | (bare is not None)))).size:
        raise InputError(
            f"{path}, line {odd[0] + 1}: has {counted(int(widths[odd[0]]), 'field')}, where other lines have a token "
            f"and its state."
        )
    sizes = (widths > 0) if paired else widths
    lengths = widths if by_line else np.bincount(np.cumsum(widths == 0), sizes).astype(np.int64)
    columns = {SYMBOL: _column([token for row in rows for token in (row[:1] if paired else row) or ()])}
    if paired:
        columns[STATE] = _column([row[1] if len(row) > 1 else "" for row in rows if row])
    if paired:
        notes.append("Each line is a token and its state.")
    elif not by_line and (widths > 1).sum() > 1:
        notes.append(f"Lines run on; {parameter('format', 'lines')} makes each a sequence.")
    source = _source(columns, lengths.tolist(), path, typing, notes)
    for name in (name for name, cells in columns.items() if cells.dtype == object):
        texts = source.sheet.coded(name).texts
        if (name == STATE or len(texts) < _ALPHABET) and (alike := _alike(texts)):
            source.sheet.warnings.append(f"The {name}s {listed(alike)} differ only in spelling, and are kept apart.")
    return source


def _is_table(text: str, path: Path, reading: Reading) -> bool:
    """Tell a table from tokens, where the file's name does not."""
    head = split_lines(text[:200_000].lstrip("\r\n"))[:_SAMPLE]
    lines = [line for line in head if line.strip() and not line.startswith(("# ", "% "))]
    if reading.separator or reading.header_row is not None or re.match(r'\s*(\[\s*)?\{\s*"|"?sep=', text):
        return True
    if not lines or re.match(r"[^\n]*[\[(]\s*[-\d[]", lines[0]):
        return False
    if reading.expected and len(reading.expected) > 1 and are_numbered(reading.expected):
        return True
    if len(lines) == 1:  # a header with nothing under it has no name twice
        cells = list(filter(None, re.split("[,;\t]", lines[0]))) or [""]
        return extension(path) in (".csv", ".tsv") and len({*cells}) == len(cells) and not NUMERAL.match(cells[-1])
    if re.fullmatch(r"[- :]*\|[-| :]+", lines[1]):  # Markdown's rule under a header
        return True
    if re.fullmatch(r'"[^"]*"( "[^"]*")*', lines[0]) and re.match(r'"[0-9]+" |[-0-9]', lines[1]):
        return True  # R's write.table
    if extension(path) == ".csv" or any(
        sum(mark in line for line in lines)
        >= 0.8 * len(lines)
        > sum(f"{mark} " in line or line.rstrip().endswith(mark) for line in lines)
        for mark in ",;|"
    ):
        return True
    first, *rest = map(_fields, lines)
    if len(first) > 2 and is_spaced_table(lines[:-1]):
        return True
    width = max({len(row) for row in rest}, key=[len(row) for row in rest].count)
    cells = [cell for row in rest[2:] or rest for cell in row if cell.lower() not in GAPS]
    numeric = all(NUMERAL.fullmatch(cell.replace(",", ".")) for cell in cells)
    if numeric and not all(NUMERAL.fullmatch(cell) or cell.lower() in GAPS for cell in first):
        return not _HEADER.fullmatch(lines[0].strip())
    if width == 2:
        blocks = any(not line.strip() for line in head)
        states = [row[-1] for row in rest[2:] or rest]
        if all(NUMERAL.fullmatch(state.replace(",", ".")) for state in states):
            return not (blocks and all(map(str.isdigit, states)) and first[-1].isdigit())
        return not (blocks or _HEADER.fullmatch(lines[0].strip()) or first[-1] in [row[-1] for row in rest])
    if numeric:
        return width > 2 and len(first) == width and not all(map(str.isdigit, cells))
    return width > 2 and width - len(first) in (0, 1) and "\t" in lines[-1]


def _read_table(text: str, path: Path, reading: Reading) -> Table:
    """In a table of one column, pandas writes a gap as a line of two quotes, and a spreadsheet as an empty line."""
    kind = "json" if JSON_START.match(text) and not reading.format else "csv"
    table = text_table(text, path, kind, reading)
    if kind == "csv" and table.cells.shape[1] == 1:
        if (marked := re.sub(r'(?m)^""(?=\r?$)', "NaN", text)) != text:
            table = text_table(marked, path, kind, reading)
        if empty := sum(not line.strip() for line in split_lines(text.strip())):
            table.notes.append(f"Skipped {counted(empty, 'empty line')}. For a missing step, write NaN.")
    return table


def _parted(sheet: Sheet, text: str) -> IntArray | None:
    """Return where empty lines part a table of words into sequences, as they do tokens. Elsewhere they are skipped."""
    filled = np.array([bool(line.strip(" \t,;")) for line in split_lines(text)])
    cells = sheet.table.cells
    ends = np.unique(np.cumsum(filled)[~filled] - (filled.sum() - len(cells)))
    ends = ends[(ends > 0) & (ends < len(cells))]
    if cells.shape[1] < 2 or not 1 < len(ends) < 0.9 * (len(cells) - 1):
        return None
    if all(NUMERAL.fullmatch(cell) or cell.lower() in GAPS for cell in cells.iloc[:_SAMPLE, -1]):
        sheet.notes.append(
            f"Skipped {len(ends):,} empty lines. To part sequences, name them in a column ({parameter('sequence')})."
        )
        return None
    sheet.notes.append(f"Empty lines part the sequences. A column of known states is named with {parameter('target')}.")
    return np.concatenate([[0], ends, [len(cells)]])


def _read_json(text: str, path: Path, reading: Reading, typing: Typing) -> Source:
    """Inner arrays are sequences, as in Python, unless they make a table that is longer than it is wide."""
    arrays = flat_arrays(read_records(text, path)) if re.match(r"\s*\[(?!\s*\{)", text) else []
    if not arrays or (len(arrays) > len(arrays[0]) and array_rows(arrays)):
        return Source(Sheet(text_table(text, path, "json", reading), typing))
    steps = _column([level_text(cell) for array in arrays for cell in array])
    return _source({SYMBOL: steps}, list(map(len, arrays)), path, typing, ["Each inner array is taken as a sequence."])


def _read_file(dataset: Dataset, path: Path, expected: Sequence[str], states: bool) -> Source:
    reading = dataset.reading.like(expected)
    typing = dataset.typing
    kind = reading.format_of(path)
    name = input_name(path)
    if kind not in (None, "csv", "json", "lines", "tokens", "fasta") or binary_format(content_of(dataset)):
        return Source(sheet_of(dataset, expected), name=name)
    refuse_unread(content_of(dataset), path)
    notes: list[str] = []
    text = unfenced(decode(content_of(dataset), path, reading.encoding, notes))
    source = _read_text(text, path, reading, typing, states)
    source.sheet.notes[:0] = notes
    return source


def _read_text(text: str, path: Path, reading: Reading, typing: Typing, states: bool) -> Source:
    kind, name = reading.format_of(path), input_name(path)
    if kind == "json" or (not kind and re.match(r'\s*\[\s*\[\s*"', text)):
        return _read_json(text, path, reading, typing)._replace(name=name)
    text = _CONLL_COMMENT.sub("", text) if "\t" in text else text
    if kind == "fasta" or (
        not reading.format and (extension(path) in _FASTA or re.match(r"\s*>.+[\r\n]+\s*[A-Za-z]", text))
    ):
        return _read_fasta(text, path, typing)._replace(name=name)
    if reading.format == "csv" or (not reading.format and _is_table(text, path, reading)):
        sheet = Sheet(_read_table(text, path, reading), typing)
        return Source(sheet, _parted(sheet, text) if sheet.table.separator else None, name=name)
    return _read_tokens(text, path, typing, kind == "lines", states)._replace(name=name)


def read_source(dataset: Dataset, expected: Sequence[str] = (), states: bool = True) -> Source:
    """Return a dataset's steps, for a model that has the `expected` columns or for a new one.

    Without `states`, two tokens on a line are two steps.
    """
    if dataset.path is None:
        return Source(sheet_of(dataset))
    source = _read_file(dataset, dataset.path, expected, states)
    source.sheet.roles = dataset.roles
    return source
