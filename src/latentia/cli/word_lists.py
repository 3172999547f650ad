"""Stop words, words to keep and seed words, typed after a flag or kept in a file."""

import dataclasses
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from latentia.cli.options import Text, Words
from latentia.io.source import read_text, split_lines

_COMMENT = re.compile(r"\s*#")
_FILE_NAME = re.compile(r"[^,=]*\.(txt|csv|tsv|list|xlsx)|[.~]*/[^,=]*", re.IGNORECASE)
_SPACED_COMMENT = re.compile(r"\s*#(\s|$)")  # where #metoo is a word


def is_file(value: str) -> bool:
    """Take what looks like a file's name for one, so that a mistyped name is an error and not a word."""
    return os.path.isfile(value) or bool(_FILE_NAME.fullmatch(value))  # noqa: PTH113  # Path.is_file raises on a long value


def lines_of(values: Sequence[str], comment: re.Pattern[str] = _COMMENT) -> Iterator[str]:
    """Yield the lines of the values, or of the files that they name, without comments."""
    for value in values:
        lines = split_lines(read_text(Path(value))) if is_file(value) else [value]
        yield from (line for line in lines if line.strip() and not comment.match(line))


def _words(line: str) -> list[str]:
    """Split at commas and the like; only if there are none, at spaces."""
    words = re.split(r"[,;\t，、]" if re.search(r"[,;\t，、]", line) else r"\s+", line)
    return [word for word in (word.strip(" \"'") for word in words) if word]


def stop_words(values: Sequence[str]) -> list[str]:
    """Return the words of `--stop-words`."""
    return [part for line in lines_of(values) for word in _words(line) for part in word.split()]


def keep_words(values: Sequence[str]) -> list[str]:
    """Return the terms of `--keep-words`. Only commas and lines part them, since a space may be inside one."""
    terms = (term.strip(' "') for line in lines_of(values, _SPACED_COMMENT) for term in re.split(r"[,;\t，、]", line))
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
    lines = [re.split(r"[:=]", line, maxsplit=1) for line in lines_of(values)]
    return [_words(parts[-1]) for parts in lines], {
        at: parts[0].strip(' "') for at, parts in enumerate(lines) if parts[1:]
    }
