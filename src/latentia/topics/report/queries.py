"""What the page's script needs in order to treat a query as the text was treated."""

import unicodedata
from collections.abc import Sequence
from typing import Any

from latentia.text.korean import noun_of
from latentia.text.preparation import Preparation
from latentia.text.spelling import ELIDING, TURKIC, normalize
from latentia.text.terms import JOINER
from latentia.text.texts import sizes_of
from latentia.text.words import split_words

_SAMPLE_BYTES = 20_000_000  # of text, in which the forms of words are looked for
_CHARACTERS = [chr(code) for code in (*range(0x41, 0x700), *range(0x2010, 0x2020))]


def _letters(language: str) -> dict[str, str]:
    """Return the characters that are spelled otherwise than by NFKC and lower case, which a browser has too."""
    spelled = {character: normalize(f"a{character}a", language) for character in _CHARACTERS}
    return {
        character: word[1:-1]
        for character, word in spelled.items()
        if word != unicodedata.normalize("NFKC", f"a{character}a").lower()
    }


def _forms(rules: Preparation, words: list[str], texts: Sequence[str]) -> list[list[str]]:
    """Return the forms that are counted together, as far as the text has them. A browser has no stemmer."""
    if not (rules.stem or rules.nouns):
        return []
    pieces: set[str] = set()
    for text in texts[:: int(sizes_of(texts).sum()) // _SAMPLE_BYTES + 1]:
        pieces.update(text.split())
    found = split_words([" ".join(sorted(pieces))], rules.tokenizer).vocabulary
    found = [form for form, reason in zip(found, rules.reasons(found), strict=True) if form and not reason]
    parts = list(dict.fromkeys(part for word in words for part in word.split(JOINER)))
    forms: dict[str, dict[str, None]] = {}
    for part, key in zip(parts, rules.keys(parts), strict=True):
        forms.setdefault(key, {})[part] = None
    nouns = set(rules.nouns)
    for form, key in zip(found, rules.keys(noun_of(form, nouns) if nouns else form for form in found), strict=True):
        if key in forms:
            forms[key][form] = None
    return [list(group) for group in forms.values() if len(group) > 1]


def query_rules(rules: Preparation, words: list[str], texts: Sequence[str]) -> dict[str, Any]:
    """Return the rules for finding these words."""
    return {
        "letters": _letters(rules.language),
        "stopWords": sorted(set(rules.stop_words) - set(rules.keep_words)),
        "forms": _forms(rules, words, texts),
        "lacksForms": bool(rules.stem or rules.nouns) and not texts,
        "elides": rules.language in ELIDING,
        "endsAtApostrophe": rules.language in TURKIC,
        "unspaced": rules.unspaced,
    }
