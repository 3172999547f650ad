"""Blanking what is in a text but is not prose: tags, entities, and the breaks in words at the ends of lines.

The text keeps its length, so a word's place in the result is its place in the user's own text. What goes
from inside a word is replaced by `FILLER`, which the tokeniser passes over.
"""

import functools
import html
import html.entities
import re

FILLER = "\u00ad"  # the soft hyphen

INLINE_TAGS = frozenset(
    "a abbr b bdi bdo big cite code del dfn em font i ins kbd mark q s samp small span strike strong sub sup time "  # noqa: SIM905
    "tt u var wbr".split()
)
NOTE_NUMBERS = re.compile(r"\d++(?:[-–,] ?\d++)*+,?")  # if raised, they cite a note, and are no part of the word before
_OTHER_TAGS = (
    "article aside blockquote body br button caption center col dd div dl dt figcaption figure footer form h[1-6] "
    "head header hr html iframe img input label li link main meta nav ol p pre section table tbody td tfoot th "
    "thead title tr ul"
)
_KNOWN = "|".join([*sorted(INLINE_TAGS), *_OTHER_TAGS.split()])
_ATTRIBUTES = r"""(?:\s++[\w:-]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s<>]++)(?:\s++[\w:-]++(?!\s*+=))*+)++"""
# A name in angle brackets, such as <IBM> or vector<int>, is prose unless HTML has such a tag. A comment or a
# script that never ends is given up at the next one's start, which keeps the search linear.
_TAG = re.compile(
    rf"""<(?: !--(?:[^<-]++|<(?!!--)|-(?!->))*+--
            | (?P<code>script|style)\b[^<>]*+>(?:[^<]++|<(?!/?(?P=code)\b))*+</(?P=code)\s*+
            | (?:!doctype|\?xml)[^<>]*+
            | /(?P<closing>[a-z][\w:-]*+)\s*+
            | (?P<bare>{_KNOWN}|o:p)\s*+/?
            | (?P<opening>[a-z][\w:-]*+){_ATTRIBUTES}\s*+/?
         )>""",
    re.VERBOSE | re.IGNORECASE,
)
_ENTITY = re.compile(r"&(?:amp;)*+(#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|[A-Za-z][A-Za-z0-9]{1,31};)?")
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")  # of a terminal
_LINE_BREAK = r"[ \t]*+(?:\r\n?|\n)[ \t]*+"
_SOFT_BREAK = re.compile(FILLER + _LINE_BREAK)
_HYPHEN_AT_END = re.compile(rf"-(?<=[^\W\d_]-){_LINE_BREAK}(?=([^\W_]+))")
_LAST_WORD = re.compile(r"[^\W_]*")  # of the text reversed
_WORD = re.compile(r"(?<![\w-])[^\W_]++(?:-[^\W_]++)*+(?!-)")
_CONJUNCTIONS = {"and", "or", "to", "und", "oder", "bzw", "og", "och", "eller"}  # as in "pre- and post-war"


def _blank_tag(tag: re.Match[str]) -> str:
    name = tag["closing"] or tag["bare"] or tag["opening"] or ""
    is_inline = name.lower() in INLINE_TAGS and name.lower() != "a"  # links are often set side by side
    if name.lower() == "sup" and (numbers := NOTE_NUMBERS.match(tag.string, tag.end())):
        is_inline = not tag.string.startswith("<", numbers.end())
    return (FILLER if is_inline else " ") * len(tag[0])


def _decode_entity(entity: re.Match[str]) -> str:
    """Exports often escape twice, as in &amp;eacute;."""
    name = entity[1] or ""
    is_known = name.startswith("#") or name in html.entities.html5
    decoded = html.unescape("&" + name) if is_known else "&" + name
    return decoded.ljust(len(entity[0]), " " if decoded.isspace() else FILLER)


def _rejoin(text: str) -> str:
    """Close each break. Its hyphen stays where the rest of the text shows that it belongs to a compound."""

    @functools.cache
    def whole_words() -> set[str]:
        return set(_WORD.findall(_HYPHEN_AT_END.sub("--", text).lower()))  # which leaves out the broken ones

    def start_of(end: int) -> str:
        return _LAST_WORD.findall(text[max(end - 40, 0) : end][::-1])[0][::-1]

    def close(found: re.Match[str]) -> str:
        first, second = start_of(found.start()), found[1]
        if second in _CONJUNCTIONS and (first + second).lower() not in whole_words():
            return found[0]
        is_compound = len(first) == 1 or second[0].isdigit() or (second[0].isupper() and not first.isupper())
        first, second = first.lower(), second.lower()
        if not is_compound and first + second not in whole_words():
            are_words = min(len(first), len(second)) > 3 and {first, second} <= whole_words()
            is_compound = are_words or f"{first}-{second}" in whole_words()
        return ("-" if is_compound else "").ljust(len(found[0]), FILLER)

    return _HYPHEN_AT_END.sub(close, text)


def blank_markup(text: str) -> str:
    """Return a text of the same length that holds only the prose."""
    if "\n" in text or "\r" in text:
        if FILLER in text:
            text = _SOFT_BREAK.sub(lambda found: FILLER * len(found[0]), text)
        text = text.replace("\u2010", "-")  # the hyphen with which browsers and groff break a word
        if _HYPHEN_AT_END.search(text):
            text = _rejoin(text)
    if "<" in text:
        text = _TAG.sub(_blank_tag, text)
    if "\x1b" in text:
        text = _COLOUR_CODE.sub(lambda code: FILLER * len(code[0]), text)
    if "_" in text:  # a workbook's escape for a carriage return, which exports carry along
        text = text.replace("_x000D_", " " * 7)
    if "&" in text:
        text = _ENTITY.sub(_decode_entity, text)
    return text


def readable(text: str) -> str:
    """Return a text as it is quoted to a reader."""
    return blank_markup(text).replace(FILLER, "")
