"""The user's own say in what a word is: terms that must stay whole, and a pattern for tokens."""

import functools
import math
import unicodedata
from collections.abc import Iterator

import regex

from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.text.markup import FILLER
from latentia.text.scanning import BREAK, UNMATCHED, UNSPACED, Found, scan
from latentia.text.spelling import normalize

JOINER = "_"  # between the words of a phrase

_LONGEST_PATTERN, _MOST_REPEATS = 2000, 10_000
_SECONDS = 10  # that a pattern may take over a text, and as much again for each million characters
_SPACED = rf"[[\w]--[{UNSPACED}]]"
_BETWEEN = rf"[-\s_{FILLER}]+"
_VARIANTS = {"'": "['’]", "i": "[iİ]", "ı": "[ıI]", "ی": "[یيى]", "ک": "[کك]", "ș": "[șş]", "ț": "[țţ]"}
_FOLDED = rf"[{FILLER}\u0591-\u05bd\u05bf\u05c1\u05c2\u0640\u064b-\u065f\u0670]*+"  # what may follow any letter unseen


def term_of(typed: str, language: str) -> str:
    """Return the word under which a term or a phrase is counted."""
    return normalize(JOINER.join(typed.split()), language)


def _term_pattern(term: str) -> str:
    def letter(character: str) -> str:
        if character == JOINER:
            return _BETWEEN
        pattern = _VARIANTS.get(character, regex.escape(character))
        if (parted := unicodedata.normalize("NFD", character)) != character:
            pattern = f"(?:{pattern}|{regex.escape(parted)})"
        return pattern + _FOLDED

    is_spaced = regex.compile(_SPACED, regex.VERSION1).match
    before = rf"(?<!{_SPACED})" if is_spaced(term[0]) else ""
    after = rf"(?:['’]s)?(?![{_SPACED}--\p{{Hangul}}]|[+#]|-\d)" if is_spaced(term[-1]) else ""  # a particle may follow
    return before + "".join(map(letter, term)) + after


def _squashed(term: str) -> str:
    return regex.sub(_BETWEEN, "", term).replace("ı", "i")


@functools.lru_cache(8)
def _term_finder(
    terms: tuple[str, ...], language: str, always: bool
) -> tuple[regex.Pattern[str], dict[str, str]] | None:
    """Return a pattern for the terms that the tokeniser might not leave whole, and what each match is counted as."""
    sought = [
        term
        for term in terms
        if always or JOINER in term or [word for word, _, _ in scan(term, language, False)] != [term]
    ]
    if not sought:
        return None
    pattern = "|".join(map(_term_pattern, sorted(sought, key=len, reverse=True)))
    return regex.compile(pattern, regex.IGNORECASE | regex.VERSION1), {_squashed(term): term for term in sought}


def find_terms(text: str, terms: tuple[str, ...], language: str, always: bool) -> Iterator[Found]:
    """Yield the places of terms. Unless `always`, those that are plain words anyway are not looked for."""
    if finder := _term_finder(terms, language, always):
        pattern, counted_as = finder
        for match in pattern.finditer(text):
            if term := counted_as.get(_squashed(normalize(match[0], language))):
                yield term, match.start(), match.end()


def check_pattern(pattern: object) -> str:
    """Return a pattern for tokens if it is one. As in scikit-learn, a group in it is the token."""
    name = parameter("token_pattern")
    if not isinstance(pattern, str) or not 0 < len(pattern) <= _LONGEST_PATTERN:
        raise InputError(f"{name} must be a regular expression of up to {_LONGEST_PATTERN:,} characters.")
    # Compiling writes each repeat out, and a pattern may come from someone else's model file.
    counts = regex.findall(r"\{(\d+)", regex.sub(r"\s", "", pattern))
    if math.prod(max(int(count), 1) for count in counts) > _MOST_REPEATS:
        raise InputError(f"{name} repeats too much: its counts in braces may multiply to {_MOST_REPEATS:,}.")
    try:
        n_groups = regex.compile(pattern).groups
    except (regex.error, RecursionError) as error:
        raise InputError(f"{name} {pattern!r} is not a regular expression: {error}.") from None
    if n_groups > 1:
        raise InputError(f"{name} has {n_groups} groups, and only one can be the token. Write the others as (?:...).")
    return pattern


def match_tokens(text: str, pattern: str, language: str) -> Iterator[Found]:
    """Yield the pattern's matches as words, and placeholders for what lies between them."""
    compiled, done = regex.compile(pattern), 0
    places = [place for place, character in enumerate(text) if character != FILLER] if FILLER in text else None
    text = text.replace(FILLER, "")

    def placed(word: str, start: int, end: int) -> Found:
        return (word, start, end) if places is None else (word, places[start], places[end - 1] + 1)

    def between(start: int, end: int) -> Iterator[Found]:
        for piece in text[start:end].split():
            yield placed(UNMATCHED if any(map(str.isalnum, piece)) else BREAK, start, end)

    try:
        for match in compiled.finditer(text, timeout=_SECONDS * (1 + len(text) / 1e6)):
            start, end = match.span(compiled.groups)
            if start < end and start >= done:
                yield from between(done, start)
                yield placed(term_of(text[start:end], language), start, end)
                done = end
    except TimeoutError:
        raise InputError(
            f"{parameter('token_pattern')} {pattern!r} takes too long. Avoid a repeat inside a repeat."
        ) from None
    yield from between(done, len(text))
