"""The command that a model or a page records, without the layout of the user's disk."""

import re
import shlex
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

_ATTACHED = re.compile(r"(--[\w-]+=|-[a-z](?=/))?(.*)", re.DOTALL)  # a flag in one word with its value


def _without_folders(word: str) -> str:
    flag, value = _ATTACHED.findall(word)[0]
    if not (value.startswith("/") or PureWindowsPath(value).is_absolute()):
        return word
    if Path(value).is_relative_to(Path.cwd()) and Path.cwd() != Path.cwd().parent:
        return f"{flag}{Path(value).relative_to(Path.cwd()).as_posix()}"
    return f"{flag}{PureWindowsPath(value).name or value}"


def recorded_command(words: Iterable[str]) -> str:
    """Return a command line in which an absolute path is relative to the working folder, or else only a name."""
    return shlex.join(map(_without_folders, words))


def stored_command(stored: object) -> str:
    """Return a command from a model file. Format 1 kept it as it was typed, with any absolute paths."""
    command, mark, remark = str(stored).partition("  # ")
    try:
        words = shlex.split(command)
    except ValueError:
        words = command.split()
    if words[:1] != ["latentia"] or words == list(map(_without_folders, words)):
        return str(stored)
    return recorded_command(words) + mark + remark
