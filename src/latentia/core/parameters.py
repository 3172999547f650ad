"""Naming a parameter in a message. Python spells it as a keyword; the command line has it spelled as a flag."""

import contextlib
from collections.abc import Callable, Iterator

Spelling = Callable[[str, object], str]


def _as_keyword(name: str, value: object) -> str:
    return f"`{name}`" if value is None else f"`{name}={value!r}`"


_spellings: list[Spelling] = [_as_keyword]  # not a context variable, because the kernels' threads must see it too


def parameter(name: str, value: object = None) -> str:
    """Return the parameter with this keyword, and any value for it, as the user would type them.

    Call it where the message is made. A constant would be spelled before the command line has started.
    """
    return _spellings[-1](name, value)


@contextlib.contextmanager
def spelled_by(spelling: Spelling) -> Iterator[None]:
    """Have parameters spelled in another way within."""
    _spellings.append(spelling)
    try:
        yield
    finally:
        _spellings.pop()
