"""Columns that identify rows or people. None is modelled, and no page or model file shows a name or an address."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from latentia.core.arrays import FloatArray
from latentia.io.tidy import cell_text

ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid)|id[\W_].*)|.*[a-z]I[Dd]")
_KEY_NAME = re.compile(
    r"(user|cust|customer|client|patient|student|person|order|item|product|case|row|record|resp|respondent|response"
    r"|participant|subject|sample)id|(.*[\W_])?(index|idx|row|no\.?|nr\.?|number|key|#)|unnamed: 0",
    re.IGNORECASE,
)
_PERSONAL_NAME = re.compile(
    r"((first|last|full|given|family|sur|user|nick|your|recipient|respondent|customer|client|patient|student|person"
    r"|contact|employee|participant|vor|nach)[\W_]?)*names?|nom|pr[ée]nom|nombre"
    r"|(.*[\W_])?(e-?mail|(tele)?phone|mobile|ssn|passport|iban|address|adresse)"
    r"([\W_]?(address|no\.?|number))?",
    re.IGNORECASE,
)
_ADDRESS = re.compile(
    r"(.*[\s<])?[^\s@]+@[^\s@]+\.\w+>?"  # e-mail
    r"|((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)\.){3}(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)|([0-9a-f]{0,4}:){4,7}[0-9a-f]{0,4}"
    r"|\+\d{1,3}[ -]\(?\d[\d ()-]{6,}|\(\d{3}\) ?\d{3}-\d{4}|\d{3}-\d{3}-\d{4}"  # telephone
    r"|\d+\w?,? (\w+ ){1,3}(street|st|road|rd|avenue|ave|lane|ln|drive|dr|boulevard|blvd|way|court|close)\b.*"
    r"|\d+,? (rue|avenue|boulevard) .*|[\w .-]+(straße|strasse|str\.|weg|gasse|straat) \d+\b.*",
    re.IGNORECASE,
)
_PERSON = re.compile(r"[^\W\d_]+\.?(,? [^\W\d_][\w'’-]*\.?){1,3}")
_SAMPLE = 500
_LONGEST_ADDRESS = 200
_NEARLY_ALL = 0.9
_MANY = 20  # cells, below which it may be chance that all differ


def are_addresses(texts: Sequence[str]) -> bool:
    """Say whether these filled cells are mostly e-mail, IP or street addresses, or telephone numbers."""
    sample = texts[:: len(texts) // _SAMPLE + 1]
    return sum(len(text) < _LONGEST_ADDRESS and bool(_ADDRESS.fullmatch(text)) for text in sample) > 0.8 * len(sample)


def words_are_ids(name: Any, n_distinct: int, n_filled: int, n_rows: int) -> bool:
    """Tell labels that name the rows from levels. A respondent may have answered twice, and few may have at all."""
    if ID_NAME.fullmatch(str(name)) and n_distinct >= _NEARLY_ALL * n_filled:
        return True
    if _PERSONAL_NAME.fullmatch(str(name)) and (n_distinct >= _MANY or n_distinct >= max(8, _NEARLY_ALL * n_filled)):
        return True
    return n_rows >= _MANY and n_distinct > 0.75 * n_filled


def numbers_are_ids(name: Any, numbers: FloatArray, headed: bool) -> bool:
    """Tell an id by its name, or by its numbering the rows."""
    head = numbers[:_SAMPLE][~np.isnan(numbers[:_SAMPLE])]
    is_named = bool(ID_NAME.fullmatch(str(name)))
    if (head % 1).any() or not (is_named or len(np.unique(head)) >= len(head) / 2):
        return False
    present = numbers[~np.isnan(numbers)]
    if (present != np.floor(present)).any():
        return False
    if is_named or len(present) < 3:
        return is_named
    span = np.ptp(present) + 1
    is_key = bool(_KEY_NAME.fullmatch(str(name)))
    is_personal = bool(_PERSONAL_NAME.fullmatch(str(name))) and present.min() >= 1e6
    if not (is_key or is_personal or name == "column_0" or _NEARLY_ALL * len(present) <= span <= len(present)):
        return False
    n_distinct = len(pd.unique(present))
    all_differ = n_distinct == len(present)
    nearly_all_differ = all_differ or n_distinct >= max(_MANY, _NEARLY_ALL * len(present))
    is_run = nearly_all_differ and span <= len(present) and len(present) >= (8 if present.min() in (0, 1) else _MANY)
    is_index = name == "column_0" and (  # pandas and R leave it unnamed
        nearly_all_differ if headed else len(present) >= 8 and (np.diff(present) > 0).all()
    )
    return bool(is_run or is_index or is_personal or (nearly_all_differ and is_key))


def _sample(cells: pd.Series) -> list[str]:
    return [text for cell in cells.iloc[:: len(cells) // _SAMPLE + 1] if (text := cell_text(cell).strip())]


def looks_personal(text: str) -> bool:
    """Say whether one cell may be a person's name or address."""
    if not text or text.isdigit():
        return False
    return "@" in text or are_addresses([text]) or (text[0].isupper() and bool(_PERSON.fullmatch(text)))


def is_personal(name: Any, cells: pd.Series) -> bool:
    """Say whether a column may hold people's names or addresses, by what it is called or by how its cells look."""
    texts = _sample(cells)
    if _PERSONAL_NAME.fullmatch(str(name)) or any("@" in text for text in texts) or are_addresses(texts):
        return True
    return sum(text[0].isupper() and bool(_PERSON.fullmatch(text)) for text in texts) > len(texts) / 2


def public_id(table: pd.DataFrame, ids: Sequence[Any] = ()) -> Any:
    """Return the one column by which a page or a model file may name the rows, or None.

    It is called like an id, or is one of the columns typed as `ids` and holds numbers or codes. Bare words might be
    surnames.
    """
    named = [name for name in table if ID_NAME.fullmatch(str(name)) or _KEY_NAME.fullmatch(str(name))]
    named.sort(key=lambda name: str(name).lower() != "id")
    for name in [*named, *(name for name in ids if name in table)]:
        texts = _sample(table[name])
        are_codes = all(" " not in text and any(map(str.isdigit, text)) for text in texts)
        is_key = name in ids or ID_NAME.fullmatch(str(name))
        is_filled = 2 * len(texts) > min(len(table), _SAMPLE / 2)  # what few rows have was typed in by someone
        if is_filled and is_key and (are_codes or name in named) and not is_personal(name, table[name]):
            return name
    return None
