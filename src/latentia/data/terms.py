"""Reading a list of covariates such as `treatment,rating:day,smooth(day)`. Nothing in it is ever evaluated."""

import itertools
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.io.table import find_column, name_list, require_column

_SMOOTH = re.compile(r"(?:smooth|s)\s*\((.+)\)", re.IGNORECASE)
_MOST_FACTORS = 3


class Factor(NamedTuple):
    """A column as a term uses it."""

    column: str
    smooth: bool = False

    def __str__(self) -> str:
        return f"smooth({self.column})" if self.smooth else self.column


Term = tuple[Factor, ...]  # several factors make an interaction


def term_name(term: Term) -> str:
    """Return a term as it is typed."""
    return ":".join(map(str, term))


def _read_factor(text: str, columns: list[Any]) -> Factor:
    smooth = _SMOOTH.fullmatch(text.strip())
    if smooth and find_column(columns, text) is None:
        return Factor(str(require_column(columns, smooth[1].strip(), parameter("covariates"))), smooth=True)
    return Factor(str(require_column(columns, text.strip(), parameter("covariates"))))


def _read_term(text: str, columns: list[Any]) -> Term:
    """A column's own name may hold a colon or brackets, so the whole text is tried as a name first."""
    smooth = _SMOOTH.fullmatch(text.strip())
    is_one_column = any(find_column(columns, name) is not None for name in (text, smooth[1] if smooth else text))
    term = tuple(_read_factor(part, columns) for part in ([text] if is_one_column else re.split("[:*]", text)))
    if len({factor.column for factor in term}) < len(term) or len(term) > _MOST_FACTORS:
        raise InputError(
            f"{parameter('covariates')}: an interaction joins two or three different columns, and {text!r} does not."
        )
    return term


def _covers(term: Term, other: Term) -> bool:
    """Say whether `term` can express all that `other` does: the same columns, and a curve wherever it has one."""
    smooth = {factor.column: factor.smooth for factor in term}
    return len(term) == len(other) and all(smooth.get(factor.column, -1) >= factor.smooth for factor in other)


def read_terms(covariates: str | Sequence[str], columns: Iterable[Any]) -> tuple[Term, ...]:
    """Return the terms, single columns first. An interaction brings its parts, and a curve includes its line."""
    columns = list(columns)
    terms: list[Term] = []
    for text in name_list(covariates, columns):
        named = _read_term(str(text), columns)
        for size in range(1, len(named) + 1):
            for term in itertools.combinations(named, size):
                if not any(_covers(earlier, term) for earlier in terms):
                    terms = [earlier for earlier in terms if not _covers(term, earlier)] + [term]
    if not terms:
        raise InputError(f"{parameter('covariates')} names no column.")
    return tuple(sorted(terms, key=len))


def possible_columns(covariates: str | Sequence[str]) -> list[str]:
    """Return every name that a list of covariates could mean, for when the table is not at hand."""
    texts = [covariates, *name_list(covariates)] if isinstance(covariates, str) else list(map(str, covariates))
    parts = [part.strip() for text in texts for part in (text, *re.split("[:*]", text))]
    return list(dict.fromkeys([*parts, *(smooth[1].strip() for smooth in map(_SMOOTH.fullmatch, parts) if smooth)]))


def columns_of(terms: Iterable[Term]) -> list[str]:
    """Return the columns that the terms use, each once."""
    return list(dict.fromkeys(factor.column for term in terms for factor in term))
