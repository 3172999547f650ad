"""Stop words, words to keep, seed words and topics' names, typed after a flag or kept in a file."""

import dataclasses
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from latentia.cli.options import Text, Words
from latentia.core.errors import InputError
from latentia.io.delimited import read_delimited
from latentia.io.headers import name_columns
from latentia.io.source import read_text, split_lines
from latentia.io.table import find_column

_COMMENT = re.compile(r"\s*#")
_SPACED_COMMENT = re.compile(r"\s*#(\s|$)")  # where #metoo is a word
_NAMED = re.compile(r"\s*(?:topic[ _]?)?([0-9]{1,9})\s*[=:,;\t]\s*(.*)", re.IGNORECASE)


def _is_file(value: str) -> bool:
    """Take what looks like a file's name for one, so that a mistyped name is an error and not a word."""
    return os.path.isfile(value) or bool(re.fullmatch(r"[^,=]*\.(txt|csv|tsv|list)|[.~]*/[^,=]*", value, re.IGNORECASE))  # noqa: PTH113  # Path.is_file raises on a long value


def _lines(values: Sequence[str], comment: re.Pattern[str] = _COMMENT) -> Iterator[str]:
    for value in values:
        lines = split_lines(read_text(Path(value))) if _is_file(value) else [value]
        yield from (line for line in lines if line.strip() and not comment.match(line))


def _words(line: str) -> list[str]:
    """Split at commas and the like; only if there are none, at spaces."""
    words = re.split(r"[,;\t，、]" if re.search(r"[,;\t，、]", line) else r"\s+", line)
    return [word for word in (word.strip(" \"'") for word in words) if word]


def stop_words(values: Sequence[str]) -> list[str]:
    """Return the words of `--stop-words`."""
    return [part for line in _lines(values) for word in _words(line) for part in word.split()]


def keep_words(values: Sequence[str]) -> list[str]:
    """Return the terms of `--keep-words`. Only commas and lines part them, since a space may be inside one."""
    terms = (term.strip(' "') for line in _lines(values, _SPACED_COMMENT) for term in re.split(r"[,;\t，、]", line))
    return list(filter(None, terms))


def text_keywords(flags: Words | Text, threads: int) -> dict[str, Any]:
    """Return the flags for preparing text as the keywords of `Corpus.read`."""
    options = dataclasses.asdict(flags) | {"n_jobs": threads}
    options["extra_stop_words"] = tuple(stop_words(flags.stop_words))
    options["keep_words"] = tuple(keep_words(flags.keep_words))
    options["stop_words"] = () if options.pop("keep_stop_words", False) else None
    return options


def seed_words(values: Sequence[str]) -> tuple[list[list[str]], dict[int, str]]:
    """Return the lists of `--seed-words`, for topics 0, 1 and so on, and the names given with them."""
    lines = [re.split(r"[:=]", line, maxsplit=1) for line in _lines(values)]
    return [_words(parts[-1]) for parts in lines], {
        at: parts[0].strip(' "') for at, parts in enumerate(lines) if parts[1:]
    }


def _names_in_table(path: Path) -> dict[int, str] | None:
    text = read_text(path)
    if not re.search(r"(?im)^\W*topic\W+name\b", text):
        return None
    table = name_columns(read_delimited(text, path)[0], path, None, [])
    topics, names = (find_column(table.columns, name) for name in ("topic", "name"))
    if topics is None or names is None or not table[topics].str.fullmatch("[0-9]{1,9}").all():
        raise InputError(f"{path}: needs a column 'topic' of numbers, and a column 'name'.")
    return dict(zip(map(int, table[topics]), table[names], strict=True))


def _unquoted(name: str) -> str:
    """Take off one pair of quotes around the whole name. Any others are part of it."""
    name = name.strip()
    return name[1:-1] if len(name) > 1 and name[0] == name[-1] == '"' else name


def topic_names(values: Sequence[str]) -> dict[int, str]:
    """Return the names of `--names`. A plain list names topics 0, 1 and so on."""
    names: dict[int, str] = {}
    for value in values:
        if _is_file(value) and (found := _names_in_table(Path(value))) is not None:
            names |= found
            continue
        between = r",(?=\s*[0-9]+\s*[=:])" if re.match(r"\s*[0-9]+\s*[=:]", value) else ","
        entries = list(_lines([value])) if _is_file(value) else re.split(between, value)
        numbered = [match for entry in entries if (match := _NAMED.fullmatch(entry))]
        if 0 < len(numbered) < len(entries):
            raise InputError(f"--names {value!r}: give every name its topic's number, as 3=Tax, or none.")
        names |= {int(match[1]): _unquoted(match[2]) for match in numbered} or dict(enumerate(entries, len(names)))
    return names
