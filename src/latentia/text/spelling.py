"""The one spelling under which a word is counted: its case and its optional marks are folded."""

import unicodedata

import regex

_ANY_LANGUAGE = str.maketrans(
    {
        **dict.fromkeys("’‘ʼ׳", "'"),
        **dict.fromkeys("‐‑", "-"),
        **dict.fromkeys("״”", '"'),
        "İ": "i",
        "ٱ": "ا",
        "װ": "וו",
        "ױ": "וי",
        "ײ": "יי",
        "\u00ad": None,
    }
)
_PERSIAN = str.maketrans("يىكۀة", "ییکهه")
_LETTER_VARIANTS = {
    "fa": _PERSIAN,
    "ur": str.maketrans("يىك", "ییک"),
    "ro": str.maketrans("şţŞŢ", "șțȘȚ"),
    "tr": str.maketrans("I", "ı"),
    "az": str.maketrans("I", "ı"),
}
# Hebrew points and accents, Arabic vowel signs and the stretching stroke, a Cyrillic vowel's stress,
# the dot that other programs' lower case leaves of İ, and a half space that ends a Persian word.
_OPTIONAL_MARKS = regex.compile(
    r"[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed]"
    r"|\u0301(?<=\p{Cyrillic}.)|\u0307(?<=i.)|\u200c+$"
)
_FOOTNOTE = regex.compile(r"[⁰¹²³⁴-⁹]++$(?<=\p{L}{3}[⁰¹²³⁴-⁹]+)")  # but not the power of km²
ELIDING = frozenset({"fr", "it", "ca"})
TURKIC = frozenset({"tr", "az"})  # I is the capital of ı, and an apostrophe parts a name from its endings
OWN_SPELLING = ELIDING | _LETTER_VARIANTS.keys()  # the languages whose words are not found as English ones are


def normalize(word: str, language: str = "en") -> str:
    """Return the spelling under which a word is counted."""
    if not word.isascii():
        word = _FOOTNOTE.sub("", word).replace("´", "'")  # which NFKC would make a digit and a space
        word = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKC", word)).translate(_ANY_LANGUAGE)
        word = word.replace("\u0e4d\u0e32", "\u0e33").replace(
            "\u0ecd\u0eb2", "\u0eb3"
        )  # NFKC parts Thai's and Lao's am
    if language in _LETTER_VARIANTS:
        word = word.translate(_LETTER_VARIANTS[language])
    return word.lower().replace("`", "'").removesuffix("'s")
