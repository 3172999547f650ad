"""Stepping through the text of a BIF or Hugin file. Nothing recurses, and no pattern backtracks."""

import itertools
import re
import sys
from collections.abc import Iterable

from latentia.core.errors import InputError
from latentia.network.formats.draft import Draft, words_in
from latentia.network.model import MOST_STATES
from latentia.wording import shorten

STRING = r'"(?:[^"\\]++|\\.)*+"'
_SPACE = re.compile(r"\s*+")
_WORD = re.compile(rf'{STRING}|[^\s"(){{}};,|=]++', re.DOTALL)
_ITEMS = re.compile(rf'{STRING}|[^\s",]++', re.DOTALL)
_ESCAPE = re.compile(r'\\(["\\])')


def unquoted(word: str) -> str:
    """Return a name without its quotes."""
    return _ESCAPE.sub(r"\1", word[1:-1]) if word.startswith('"') else word


def quoted(name: str) -> str:
    """Return a name in quotes."""
    return '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'


def names_in(text: str) -> list[str]:
    """Return the names of a list. Between commas, a name may have spaces without having quotes."""
    found: Iterable[str]
    if '"' in text:
        found = (unquoted(item[0]) for item in _ITEMS.finditer(text))
    else:
        found = map(str.strip, text.split(",", MOST_STATES)) if "," in text else words_in(text)
    if len(names := list(itertools.islice(found, MOST_STATES + 1))) > MOST_STATES:
        raise InputError(f"This list has over {MOST_STATES:,} names, which is the limit.")
    return list(map(sys.intern, names if '"' in text else filter(None, names)))  # rows repeat their states


class Scanner:
    """A place in a text whose comments are gone. It keeps the draft's line current."""

    def __init__(self, text: str, comment: str, draft: Draft) -> None:
        def blank(found: re.Match[str]) -> str:
            draft.count()
            return found[0] if found[0][0] == '"' else " " + "\n" * found[0].count("\n")

        # A string that never ends is taken to the end of the file, so that it is passed over only once.
        self.text = re.sub(rf"{STRING}?|{comment}", blank, text, flags=re.DOTALL)
        self.draft = draft
        self.at = 0
        self._counted = 0
        self._line = 1

    def more(self) -> bool:
        """Go on to the next word, and say if there is one."""
        self.at = space.end() if (space := _SPACE.match(self.text, self.at)) else self.at
        if self.at < len(self.text):
            self._line += self.text.count("\n", self._counted, self.at)
            self._counted = self.at
        self.draft.line = self._line
        return self.at < len(self.text)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Pass over a pattern, if it comes next."""
        self.more()
        if found := pattern.match(self.text, self.at):
            self.draft.count()
            self.at = found.end()
        return found

    def skip(self, sign: str) -> bool:
        """Pass over a sign, if it comes next."""
        found = self.more() and self.text.startswith(sign, self.at)
        self.at += len(sign) * found
        return found

    def unexpected(self, wanted: str) -> InputError:
        """Return a syntax error."""
        rest = self.text[self.at : self.at + 60].partition("\n")[0] if self.more() else ""
        return InputError(f"Expected {wanted}, and found {repr(shorten(rest, 40)) if rest else 'the end of the file'}.")

    def need(self, pattern: re.Pattern[str], wanted: str) -> re.Match[str]:
        """Pass over a pattern that must come next."""
        if found := self.take(pattern):
            return found
        raise self.unexpected(wanted)

    def sign(self, sign: str) -> None:
        """Pass over a sign that must come next."""
        if not self.skip(sign):
            raise self.unexpected(repr(sign))

    def word(self, wanted: str = "a name") -> str:
        """Return the next name."""
        return unquoted(self.need(_WORD, wanted)[0])
