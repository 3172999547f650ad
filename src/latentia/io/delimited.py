"""Delimited text to rows of cells.

Tables of prose are full of commas, quotes and line breaks that mean nothing, and general sniffers
answer a title row or one ragged line by reading them as a single column. So the separator is the
one under which the rows agree on their width, and a quote that does not close is an error.
"""

import collections
import csv
import functools
import io
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.io.packed import PackedTexts, pack_columns

Row = tuple[int, list[Any]]  # the line on which a row starts, from 1, and its cells

_SEPARATORS = "\t;|,"  # of two that fit equally, the first: commas may be decimal ones
_NONE = "\x1f"  # stands for the separator of a file with one column
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t ]*(?:\r\n|\r|\n)', re.IGNORECASE)
_NUMERAL = re.compile(r"[-+]?[0-9.]+(?:[eE][-+]?[0-9]+)?")
_COMMENTED_HEADER = re.compile(r"# (?!of )(?=\S.*\n *[-+.0-9])")  # as NumPy writes one
_QUOTED_NAMES = re.compile(r'"[^"]*"(?:([ \t,;])"[^"]*"(?:\1"[^"]*")*)?')
_FENCED = re.compile(r"(\s*)```\w*[ \t]*(?=[\r\n])")
_ROW_NAMES = "row_id"
_SAMPLE = 300
_BLOCK = 2 << 20
LARGE = 2 << 20  # characters, from which the compiled reader repays loading it


def unfenced(text: str) -> str:
    """Return text without the Markdown fence that it was copied with. Its lines keep their numbers."""
    fence = _FENCED.match(text)
    return fence[1] + text[fence.end() :].rstrip().removesuffix("```") if fence else text


def _lines(text: str) -> Iterable[str]:
    data = io.BytesIO(text.encode("utf-8", "surrogatepass"))  # a quarter of what StringIO would hold
    return io.TextIOWrapper(data, "utf-8", "surrogatepass", newline="")


def _pieces(text: str) -> Iterator[str]:
    """Cut a text after line feeds, so that reading its first rows does not copy it all."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + _BLOCK) + 1 or len(text)
        yield text[start:end]
        start = end


def _reader(text: str, separator: str, more: Iterable[str] = (), **dialect: Any) -> Any:
    csv.field_size_limit(2**31 - 1)  # a cell may hold a book
    lines = itertools.chain.from_iterable(map(_lines, itertools.chain(_pieces(text), more)))
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, **dialect)


def _agreement(text: str, separator: str) -> tuple[float, int]:
    """Return the share of the first rows that have the usual width under `separator`, and that width."""
    sample = text[: 1 << 22]
    rows = list(itertools.islice((row for row in _reader(sample, separator) if any(row)), _SAMPLE))
    widths = collections.Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0.0, 1
    width, agreeing = widths.most_common(1)[0]
    if len(rows[0]) == 1:  # a title, or the name of the only column: commas in prose have spaces after them
        below_title = list(itertools.dropwhile(lambda row: len(row) != width, rows))
        if agreeing < 0.8 * len(below_title) or sample.count(separator + " ") > 0.98 * sample.count(separator):
            return 0.0, 1
    return agreeing / len(rows), width


def is_headed_table(rows: Sequence[Sequence[Any]]) -> bool:
    """Tell rows of words under a header from running text: the first's words do not recur, and a column's do."""
    if len(rows) < 4 or len(set(map(len, rows))) > 1 or len(set(rows[0])) < max(len(rows[0]), 2):
        return False
    below = [set(column[1:]) for column in zip(*rows, strict=True)]
    return not any(map(set.__contains__, below, rows[0])) and 2 * min(map(len, below)) < len(rows)


def is_spaced_table(lines: Sequence[str]) -> bool:
    """Say whether spaces part these lines into a header and rows, which may start with their numbers."""
    header, *rows = map(str.split, lines)
    numbered = all(len(row) == len(header) + 1 > 2 and row[0].isdigit() for row in rows)
    return len(rows) > 2 if numbered else len(rows) > 8 and is_headed_table([header, *rows])


def _choose_separator(text: str) -> str:
    first, *rest = [line for line in text[:20_000].splitlines()[:_SAMPLE] if line.strip()] or [""]
    if rest and not re.search(r"[,;\t|]", first) and all(re.fullmatch(r"-?\d+(,\d+)?", line) for line in rest[:100]):
        return _NONE  # a name above numbers with decimal commas
    if (names := _QUOTED_NAMES.fullmatch(first)) and names[1] == " ":  # R's write.table
        return " "
    if names and not names[1] and rest and all(re.match(r'"[0-9]+" [^ ]', line) for line in rest):
        return " "
    scores = {separator: _agreement(text, separator) for separator in _SEPARATORS}
    best = max(scores, key=lambda separator: scores[separator][0])
    if scores[best][0]:
        return best
    rows = [line.split() for line in rest[:20]]
    spaced = len(set(map(len, rows))) == 1 and all(
        2 * sum(map(bool, map(_NUMERAL.fullmatch, r))) >= len(r) for r in rows
    )
    is_one_name = len(first.split()) == 1 and not _NUMERAL.fullmatch(first.strip())  # spaces below it mark thousands
    words = is_spaced_table([first, *rest[:-1]])  # the last may be cut short
    return " " if (spaced and len(rows[0]) > 1 and not is_one_name) or words else _NONE


def _lacks_corner(text: str, separator: str) -> bool:
    """Say whether the header is a cell short because the rows start with their names, as R writes them.

    With commas or semicolons the names must be quoted, or it could be a stray separator in each row.
    """
    header, *rows = [*itertools.islice(filter(None, _reader(text[: 1 << 22], separator)), _SAMPLE)] or [[]]
    if not rows or any(len(row) != len(header) + 1 for row in rows) or not any(row[-1] for row in rows):
        return False
    if len({row[0] for row in rows}) < len(rows) or not all(header) or all(map(_NUMERAL.fullmatch, header)):
        return False
    if re.match(r'"[^\r\n]*"[\r\n]+"', text):
        return len(header) > 1 or rows[0][0].isdigit()
    return separator in " \t" and len(header) > 1


class QuotedRows:
    """The rows of delimited text in which a cell may be quoted. `more` reads the blocks of lines after `text`."""

    def __init__(self, text: str, separator: str, path: Path, more: Callable[[], Iterable[str]]) -> None:
        self._text = text
        self._separator = separator
        self._path = path
        self._more = more

    def __iter__(self) -> Iterator[Row]:
        reader, line = _reader(self._text, self._separator, self._more(), strict=True), 1
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
        except csv.Error:
            raise InputError(
                f"{self._path}, line {line}: a cell opens with a quote (\") that does not close at the cell's end. "
                'Close it, and double the quotes inside a quoted cell ("").'
            ) from None

    def columns(self, first_line: int, width: int) -> list[PackedTexts] | None:
        """Return the stripped cells from a line on, by column, or None where the rows must be read one by one.

        This is for large texts. A faulty one is left to the rows, which name its line.
        """
        text, separator = self._text, self._separator
        if len(text) < LARGE or separator == " " or not separator.isascii() or "\0" in text or any(self._more()):
            return None
        ends = itertools.islice(re.finditer(r"\r\n|\r|\n", text), first_line - 1)
        return pack_columns(
            _blocks(text, max((end.end() for end in ends), default=0)), len(text), ord(separator), width
        )


def _blocks(text: str, start: int) -> Iterator[bytes]:
    """Yield whole lines, so few at a time that they stay in the cache. A block ends after an even number of quotes."""
    while start < len(text):
        end, n_quotes = start, 0
        while end < len(text) and (end == start or n_quotes % 2):
            last, end = end, text.find("\n", end + (_BLOCK if end == start else 0)) + 1 or len(text)
            n_quotes += text.count('"', last, end) if text.find('"', last, end) >= 0 else 0
        block = text[start:end].encode("utf-8", "surrogatepass")
        yield block if block.endswith(b"\n") else block + b"\n"
        start = end


def _is_unquoted(rows: Iterable[list[str]]) -> bool:
    """Many programs write TSV with no quoting. If every line is a whole row, that is what this is."""
    widths, has_stray = set(), False
    for cells in filter(None, rows):
        widths.add(len(cells))
        has_stray = has_stray or any(cell[:1] == '"' and not re.fullmatch(r'("[^"]*")+', cell) for cell in cells)
    return has_stray and len(widths) == 1 and widths != {1}


def read_delimited(
    text: str, path: Path, separator: str | None = None, more: Callable[[], Iterable[str]] = tuple
) -> tuple[Iterable[Row], str]:
    """Return every row of a CSV or TSV file, and its separator. `more` reads the blocks of lines after `text`."""
    text = unfenced(text)
    text = text[comment.end() :] if (comment := _COMMENTED_HEADER.match(text)) else text
    if hint := _EXCEL_HINT.match(text):
        separator, text = separator or hint[1], "\n" + text[hint.end() :]
    separator = {"\\t": "\t", "tab": "\t"}.get(separator or "", separator) or _choose_separator(text)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"{parameter('separator')} must be one character, or the word tab, not {separator!r}.")
    if _lacks_corner(text, separator):
        text = _ROW_NAMES + separator + text
    if separator == "\t" and any('"' in block for block in itertools.chain([text], more())):
        plain = functools.partial(_reader, text, separator, quoting=csv.QUOTE_NONE)
        if _is_unquoted(plain(more())):
            return enumerate(plain(more()), 1), separator
    return QuotedRows(text, separator, path, more), separator
