"""Telling a page's running lines, which recur with other numbers in them."""

import re

_DIGITS = re.compile(r"\d+")
_PAGE_NUMBER = re.compile(
    r"\W*(?:(?:page|p\.|seite|página|pagina|strona|стр\.) ?)?(?:0|(?=[ivx])x{0,3}(?:i[xv]|v?i{0,3}))"
    r"(?: ?(?:/|of|von|de|di|sur|van|z|из) ?0)?\W*"
)


def line_key(line: str) -> str:
    """Return what stays the same in a running line from page to page."""
    return " ".join(_DIGITS.sub("0", line).lower().split())


def is_page_number(key: str) -> bool:
    """Say whether a line's key is that of "7", "- vii -" or "Page 7 of 9"."""
    return bool(_PAGE_NUMBER.fullmatch(key))
