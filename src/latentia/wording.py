"""Small pieces of the sentences that users read."""

import re
from collections.abc import Iterable

_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)")
_SIGNS = {chr(code): chr(0x2400 + code) for code in range(32)} | {"\x7f": "␡", "\x0b": " ", "\x0c": " ", "\r": " "}


def counted(number: int, noun: str) -> str:
    """Return "1 row" or "1,200 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"


def shorten(text: str, length: int) -> str:
    """Cut text to a length, with an ellipsis."""
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def listed(items: Iterable[object], most: int = 8) -> str:
    """Return the first few items, quoted, shortened and joined by commas."""
    names = [str(item) for item in items]
    shown = ", ".join(repr(shorten(name, 40)) for name in names[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")


def percent(share: float) -> str:
    """Return "12.3%", and never "0.0%" for something that is there."""
    return f"{share:.1%}" if share >= 0.00095 or share == 0 else "<0.1%"


def points(difference: float, sign: str = "") -> str:
    """Return a difference of shares in percentage points, to two digits. With `sign="+"` a gain has its sign too."""
    return f"{float(f'{100 * difference:.2g}') + 0:{sign},g}".replace("-", "−")


def figure(value: float, digits: int = 4) -> str:
    """Return a number with at least so many significant digits, and an exponent only if it is huge or tiny."""
    if 10.0 ** (digits - 1) <= abs(value) < 1e8:
        return f"{value:,.0f}"
    return f"{value + 0:,.{digits}g}"


def printable(text: str) -> str:
    """Put a visible sign for each control character but tabs and line ends, so that none steers a terminal."""
    return _CONTROL.sub(lambda found: _SIGNS.get(found[0], "\ufffd"), text)
