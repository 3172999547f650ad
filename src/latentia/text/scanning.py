"""What a word is: the pattern that finds the words in a piece of text without white space.

A word has a letter, and runs over letters, marks, digits, and inner apostrophes and underscores. A hyphen parts
words, except in names such as IL-6 and x-ray. What is no word leaves a placeholder, so that it can be counted
and no phrase spans it.
"""

import functools
import re
from collections.abc import Callable, Iterable, Iterator

import regex

from latentia.core.errors import InputError
from latentia.text.spelling import ELIDING, TURKIC, normalize

BREAK = ""  # punctuation
NUMBER, ADDRESS, EMOJI, UNMATCHED = "\0number", "\0address", "\0emoji", "\0unmatched"
PLACEHOLDERS = {NUMBER: "numbers", ADDRESS: "addresses", EMOJI: "emoji", UNMATCHED: "unmatched text"}

Found = tuple[str, int, int]  # a word or placeholder, its start and its end

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\uff70\uff9e\uff9f\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
MARKS = "\"'()[]<>,.;:!?*"
_INVISIBLE = regex.compile(r"[\u00ad\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_LETTER = rf"[\p{{L}}--[{UNSPACED}]]"
_INNER = rf"[[\p{{L}}\p{{M}}\p{{N}}\u200c\u200d]--[{UNSPACED}]]"
_HYPHEN = "[-‐‑]"
_LABEL = r"[-a-zA-Z0-9]{1,63}+\."
_DOMAINS = "com|org|edu|gov|mil|info|biz|uk|de|fr|ru|nl|cn|jp|kr|eu|ch|au|br|pl|cz|dk|nz|ly"  # none is a usual word
# Numerals, a counter and the syllables of particles, as in 100만원을. Anything else makes a word, such as 2차전지.
_KOREAN_UNIT = (
    "[십백천만억조여]*+(?:개월|년대|년도|시간|분기|달러|가지|[년월일시분초주명인원개건회차번위세살대배곳점호층권장])?"
    "[은는이가을를의에로으도만과와간째씩당서부터까지보다였었]*+"
)
_UNITS = rf"st|nd|rd|th|s|er|e|ème|[ºª]|m|bn|mln|pct|[ap]m|[kcm]m|[km]g|ml|mph|ft|lbs?|p(?<!\d{{3}}p)|{_KOREAN_UNIT}"
_PREFIXES = "anti|pre|post|non|pro|ex|mid|early|late|under|over|for|to|by|in|of"
_PATTERN = rf"""
      (?= [^.:]{{0,140}}+ [.:] . ) # which spares most pieces the search for an address
      (?P<address> (?i:(?:https?|ftp|file):///?|www\.|mailto:|doi:) [a-zA-Z0-9] [!-~]*
                 | (?:{_INNER}|[-+._]){{1,64}}+ @ [-a-zA-Z0-9]++ (?:\.[-a-zA-Z0-9]++)++
                 | (?:{_LABEL}){{1,5}} (?!js/) (?:[a-z]{{2}}|app|dev|gle|xyz|{_DOMAINS}) / [!-~]*
                 | (?:{_LABEL}){{1,5}} (?:{_DOMAINS}|net(?=/\w++[/.?])) (?!{_INNER}) (?:[/:?]\w[!-~]*)?
                 | (?:{_LABEL}){{2,5}} (?:net|io) (?!{_INNER}) (?:/[!-~]*)? )
    | (?P<clitic> CLITIC
                | (?<!\w) (?: [ובכלמשה]{{1,3}} - (?=[\d\p{{Latin}}]) | [ובכלמשה] -
                           | (?:و?(?:[بلك]|ال|لل|بال)|و) \u0640* (?=[\d\p{{Latin}}]) ) )
    | (?P<initials> \p{{Lu}} (?:\.\p{{Lu}}(?!{_INNER}))+ | \p{{Ll}} (?:\.\p{{Ll}}(?!{_INNER}))+ )
    | (?P<word> \d{{3}} \([a-z]\)                                                          # 401(k)
              | \d{{1,3}} {_HYPHEN} \p{{Lu}}{{1,3}} (?:\d\p{{Lu}}?)? (?!{_INNER}) )        # 5-HT2A, 10-K
    | (?P<number> \p{{Sc}} \d++ (?:[.,]\d++)*+ (?:[a-zA-Z]{{1,3}}(?!{_INNER}))?
                | \p{{N}}++ (?:[-–.,:/_]\p{{N}}++(?=(?:{_UNITS})?(?!{_INNER})))*+ (?:{_UNITS})? (?!{_INNER}|\.\d) )
    | (?P<word> (?: (?!(?i:{_PREFIXES}){_HYPHEN}) {_LETTER}{_INNER}*+ (?:{_HYPHEN}{_LETTER}{_INNER}*+){{0,2}}?
                    {_HYPHEN} \d{_INNER}*+ (?:\.\d++)*+ (?!%)                              # IL-6, SARS-CoV-2
                  | [A-Za-z]++ {_HYPHEN} \p{{Greek}} [A-Z\d]{{0,2}} (?!{_INNER})           # TNF-α, NF-κB
                  | (?!\p{{L}}\p{{Ll}}++&\p{{L}}\p{{Ll}})                                  # but not mom&dad
                    {_LETTER}{{1,3}} & {_LETTER}{{1,3}} \d*+ (?!{_INNER})                  # R&D
                  | {_LETTER} \# (?!{_INNER})                                              # C#
                  | (?:{_LETTER}{_INNER}*+|(?<![\w.])) \. (?:js|JS|net|NET|Net(?!\w)|io|py) (?!{_INNER})  # node.js
                  | (?i:ph\.d) (?!{_INNER})
                  | (?:LETTER_PREFIX)? [[\p{{L}}\p{{N}}]--[{UNSPACED}]] {_INNER}*+
                    (?: _++ {_INNER}++                                                     # học_sinh
                      | (?<=\d) \. \d{_INNER}*+                                            # 802.11n
                      | (?<=[lL]) · [lL]{_INNER}*+                                         # col·legi
                      | (?<=\p{{Hebrew}}) ["״”] \p{{Hebrew}} (?:ים|ית|ות|י)? (?!{_INNER})  # an abbreviation
                    )*+
                    (?: \+\+ \d{{0,2}} (?!{_INNER}) | \+ (?!{_INNER}|\+) )?                # C++, CD4+
                ) (?: ['’‘´`׳] {_LETTER}{_INNER}*+ )*+ )
    | (?P<run> [[{UNSPACED}]&&\p{{L}}] [[{UNSPACED}\p{{M}}]&&[\p{{L}}\p{{M}}]]*+ )
    | (?P<emoji> (?=\p{{Emoji_Presentation}}|\p{{Extended_Pictographic}}\ufe0f) \X )
    | [^-‐‑]
"""
# A figure with its signs and marks, which is most of what is not plain letters, and needs no closer look.
_SIGNS = re.escape(MARKS + "-+/%$£€")
_FIGURE = re.compile(rf"[{_SIGNS}]*+[0-9][0-9{_SIGNS}]*+(?:(?<=[0-9])(?:m|bn|s|th)[{_SIGNS}]*+)?")
_PLACEHOLDER_OF = {"address": ADDRESS, "number": NUMBER, "emoji": EMOJI, None: BREAK}
_HYPHENED_CLITICS = ELIDING | {"ro"}  # in a-t-il and s-a, the single letter is a word of its own
_ELISION = r"(?<!\w)(?i:[cdjlmnst]|\w*qu|[a-z]{1,3}ll|un|anch|com|cos|dov|quest|senz|tutt|nessun)['’´`](?=\w)"
_TURKIC_ENDING = r"(?<=[\w.])['’´`]\p{L}++"  # of a number or of initials. That of a word comes off with its spelling


@functools.cache
def _pattern(language: str) -> regex.Pattern[str]:
    prefix = rf"(?<!\w{_HYPHEN}){_LETTER}{_HYPHEN}(?={_LETTER}{{2}})"  # x-ray
    clitic = _ELISION if language in ELIDING else _TURKIC_ENDING if language in TURKIC else "(?!)"
    pattern = _PATTERN.replace("LETTER_PREFIX", "(?!)" if language in _HYPHENED_CLITICS else prefix)
    return regex.compile(pattern.replace("CLITIC", clitic), regex.VERBOSE | regex.VERSION1)


@functools.cache
def _dictionary_breaker() -> Callable[[str], Iterable[str]]:
    try:
        from icu4py.breakers import WordBreaker
    except ImportError:
        raise InputError(
            "The text is in a script without spaces between words, such as Chinese or Japanese, and finding "
            'its words needs the "cjk" extra: run `pip install icu4py`. Or pass text that is already split.'
        ) from None
    return lambda run: WordBreaker(run, "")


def _scan_visible(piece: str, language: str, unspaced: bool) -> Iterator[Found]:
    for match in _pattern(language).finditer(piece):
        kind = match.lastgroup
        start, end = match.span()
        if kind in _PLACEHOLDER_OF:
            yield _PLACEHOLDER_OF[kind], start, end
        elif kind == "initials":
            yield normalize(match[0], language) + ".", start, end
        elif kind == "word":
            word = normalize(match[0], language)
            if language in TURKIC:
                word = word.partition("'")[0]
            yield word if not word or any(map(str.isalpha, word)) else NUMBER, start, end
        elif kind == "run":
            for part in _dictionary_breaker()(match[0]) if unspaced else (match[0],):
                yield normalize(part), start, start + len(part)
                start += len(part)


def scan(piece: str, language: str, unspaced: bool) -> Iterable[Found]:
    """Return the words and placeholders of a piece of text that has no white space."""
    if _FIGURE.fullmatch(piece):
        return [(NUMBER, 0, len(piece))]
    if not piece.strip(MARKS + "-"):
        return [(BREAK, 0, len(piece))]
    if piece.isascii() or not _INVISIBLE.search(piece):
        return _scan_visible(piece, language, unspaced)
    hidden = {match.start() for match in _INVISIBLE.finditer(piece)}
    places = [place for place in range(len(piece)) if place not in hidden]
    found = _scan_visible(_INVISIBLE.sub("", piece), language, unspaced)
    return [(word, places[start], places[end - 1] + 1) for word, start, end in found]
