"""Naming a parameter in a message. Python spells it as a keyword; the command line has it spelled as a flag."""

import contextlib
from collections.abc import Callable, Iterator

Spelling = Callable[[str, object, bool], str]


def _as_keyword(name: str, value: object, bare: bool) -> str:
    return f"`{name}`" if value is None else f"`{name}={value!r}`"


_spellings: list[Spelling] = [_as_keyword]  # not a context variable, because the kernels' threads must see it too


def parameter(name: str, value: object = None, *, bare: bool = False) -> str:
    """Return the parameter with this keyword, and any value for it, as the user would type them.

    Call it where the message is made. A constant would be spelled before the command line has started.
    A flag that the running command lacks comes with the command that has it, unless it is asked for `bare`.
    """
    return _spellings[-1](name, value, bare)


@contextlib.contextmanager
def spelled_by(spelling: Spelling) -> Iterator[None]:
    """Have parameters spelled in another way within."""
    _spellings.append(spelling)
    try:
        yield
    finally:
        _spellings.pop()
