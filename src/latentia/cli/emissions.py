"""The flags that mixtures and HMMs share: what a class or a state emits."""

import re
from typing import Annotated

from cyclopts import Parameter

from latentia.core.errors import InputError
from latentia.emissions.registry import DISTRIBUTIONS

EmissionFlag = Annotated[
    list[str] | None,
    Parameter(
        help=f"The distribution of all columns of numbers, or of some as A=NAME,B=NAME: {', '.join(DISTRIBUTIONS)}. "
        "By default words, and whole numbers with at most 10 values, are categorical, and other numbers Gaussian."
    ),
]
CovarianceFlag = Annotated[
    str,
    Parameter(
        help="How Gaussian columns vary within a class or state: diag (independently), tied (correlated, with one "
        "matrix for all) or full (a matrix for each). The default, auto, chooses by BIC unless every row has a label."
    ),
]
_PAIR = re.compile(r"(.+?)=([^=,]+)(?:,|$)")  # a column's name may hold a comma


def parse_emission(flags: list[str] | None) -> str | dict[str, str] | None:
    """Read NAME, or COLUMN=NAME pairs, which may be parted by commas or given in several flags."""
    if not flags:
        return None
    if len(flags) == 1 and "=" not in flags[0]:
        return flags[0]
    choices: dict[str, str] = {}
    for flag in flags:
        if not flag or _PAIR.sub("", flag):
            raise InputError(f"--emission takes one name for all columns, or pairs as A=NAME,B=NAME, not {flag!r}.")
        for column, name in _PAIR.findall(flag):
            if choices.setdefault(column.strip(), name.strip()) != name.strip():
                raise InputError(f"--emission gives {column.strip()!r} two distributions.")
    return choices
