"""The error for bad input, and checks of single arguments."""

import difflib
import math
import numbers
import os
import sys
import warnings
from collections.abc import Iterable
from pathlib import Path


class InputError(ValueError):
    """The data or an argument is unusable. The message says where, why and what to do."""


def whole_number(value: object, name: str, least: int, most: int | None = None) -> int:
    """Return `value` if it is an integer within the bounds."""
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        number = int(value)
        if number >= least and (most is None or number <= most):
            return number
    bounds = f"of at least {least}" if most is None else f"from {least} to {most:,}"
    raise InputError(f"{name} must be a whole number {bounds}, not {value!r}.")


def fraction(value: object, name: str) -> float:
    """Return `value` if it is a number from 0 to 1."""
    if isinstance(value, numbers.Real) and math.isfinite(value) and 0 <= float(value) <= 1:
        return float(value)
    raise InputError(f"{name} must be a number from 0 to 1, not {value!r}.")


def amount(value: object, name: str) -> float:
    """Return `value` if it is a finite number of at least 0."""
    if isinstance(value, numbers.Real) and 0 <= float(value) <= 1e100:
        return float(value)
    raise InputError(f"{name} must be a number of at least 0, not {value!r}.")


def nearest(name: str, known: Iterable[str]) -> str:
    """Return " Did you mean …?" for the closest known name, or nothing if none is close."""
    close = difflib.get_close_matches(name, list(known), n=1)
    return f" Did you mean {close[0]!r}?" if close else ""


def one_of(value: object, name: str, choices: Iterable[str]) -> str:
    """Return `value` if it is one of the choices."""
    if isinstance(value, str) and value in choices:
        return value
    raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def warn_caller(messages: Iterable[str]) -> None:
    """Give each message as a warning about the line that called into this package."""
    package = f"{Path(__file__).parents[1]}{os.sep}"
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    for message in messages:
        warnings.warn(message, stacklevel=level)
