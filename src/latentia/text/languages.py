"""Stop words and stemmers by language, and telling which language a text is in."""

import functools
import importlib.resources
import tomllib
from collections.abc import Callable, Sequence

import numpy as np
import regex
import Stemmer

from latentia.core.arrays import tally
from latentia.core.errors import InputError, nearest
from latentia.core.parameters import parameter
from latentia.text.scanning import BREAK, PLACEHOLDERS, UNSPACED
from latentia.text.spelling import normalize
from latentia.text.tokens import Tokens

UNKNOWN = "und"  # ISO 639's code for a language that is not determined

_NAMES = dict(
    pair.split(":")
    for pair in """
    af:Afrikaans am:Amharic ar:Arabic az:Azerbaijani be:Belarusian bg:Bulgarian bn:Bengali br:Breton bs:Bosnian
    ca:Catalan cs:Czech cy:Welsh da:Danish de:German el:Greek en:English eo:Esperanto es:Spanish et:Estonian
    eu:Basque fa:Persian fi:Finnish fo:Faroese fr:French ga:Irish gl:Galician gu:Gujarati ha:Hausa he:Hebrew hi:Hindi
    hr:Croatian hu:Hungarian hy:Armenian id:Indonesian ig:Igbo is:Icelandic it:Italian ja:Japanese jv:Javanese
    ka:Georgian kk:Kazakh km:Khmer kn:Kannada ko:Korean ku:Kurdish ky:Kyrgyz la:Latin lb:Luxembourgish lo:Lao
    lt:Lithuanian lv:Latvian mi:Maori mk:Macedonian ml:Malayalam mn:Mongolian mr:Marathi ms:Malay mt:Maltese
    my:Burmese ne:Nepali nl:Dutch no:Norwegian pa:Punjabi pl:Polish ps:Pashto pt:Portuguese ro:Romanian ru:Russian
    si:Sinhala sk:Slovak sl:Slovenian so:Somali sq:Albanian sr:Serbian st:Sesotho sv:Swedish sw:Swahili ta:Tamil
    te:Telugu tg:Tajik th:Thai tl:Tagalog tr:Turkish uk:Ukrainian ur:Urdu uz:Uzbek vi:Vietnamese xh:Xhosa yi:Yiddish
    yo:Yoruba zh:Chinese zu:Zulu
    """.split()  # noqa: SIM905
)
_OTHER_CODES = {"nb": "no", "nn": "no", "farsi": "fa", "filipino": "tl", UNKNOWN: UNKNOWN}
_BY_SCRIPT = {"Hangul": "ko", "Greek": "el", "Armenian": "hy", "Tamil": "ta", "Thai": "th", "Han": "zh"}
_UNSPACED_SCRIPTS = {"Thai": "th", "Lao": "lo", "Khmer": "km", "Myanmar": "my"}
_UNSPACED_RUN = regex.compile(f"[{UNSPACED}]{{5,}}")
_N_COMMON = 300  # words by which a language is told
_LEAST_STOP_WORDS = 8  # different ones; "word" and "die" alone do not make a text Dutch
_LEAST_SHARE = 0.07  # of the tokens, and of the common words, that a language's function words make up
_LEAST_TOKENS = 200  # to tell that a text is not English


def language_name(code: str) -> str:
    """Return a language's English name, or its code."""
    return "an unknown language" if code == UNKNOWN else _NAMES.get(code, code)


def resolve_language(language: str) -> str:
    """Return the ISO 639-1 code for "de", "de-DE" or "German"."""
    codes = {name.lower(): code for code, name in _NAMES.items()} | {code: code for code in _NAMES} | _OTHER_CODES
    wanted = str(language).strip().lower().replace("_", "-").partition("-")[0]
    if wanted not in codes:
        raise InputError(
            f"{parameter('language')} {language!r} is unknown.{nearest(wanted, codes)} "
            f"The languages with stop words are {', '.join(sorted(stop_lists()))}. "
            f"For any other, pass {parameter('language', UNKNOWN)}."
        )
    return codes[wanted]


@functools.cache
def stop_lists() -> dict[str, str]:
    """Return the function words of each language that has a list, as they are written down."""
    return tomllib.loads(importlib.resources.files(__package__).joinpath("stop_words.toml").read_text("utf-8"))


@functools.cache
def stop_words_of(language: str) -> frozenset[str]:
    """Return the function words of a language, or none if it has no list."""
    return frozenset(normalize(word, language) for word in stop_lists().get(language, "").split())


def _n_letters(script: str, text: str) -> int:
    return len(regex.findall(rf"\p{{{script}}}", text))


def unspaced_language(texts: Sequence[str]) -> str | None:
    """Return the language if much of the text has no spaces between its words, or `UNKNOWN` if only some has none."""
    sample = " ".join(text[:500] for text in texts[:: max(1, len(texts) // 400)])
    if len(sample.encode("ascii", "ignore")) >= 0.95 * len(sample):
        return None
    runs = "".join(_UNSPACED_RUN.findall(sample))
    if len(runs) <= 0.05 * len(sample):
        return None
    if 4 * len(regex.findall(f"[{UNSPACED}]", sample)) < len(sample):  # a character says as much as three letters
        return UNKNOWN
    if 2 * sum(_n_letters(script, runs) for script in ("Han", "Hiragana", "Katakana")) < len(runs):
        return _UNSPACED_SCRIPTS[max(_UNSPACED_SCRIPTS, key=lambda script: _n_letters(script, runs))]
    return "ja" if 10 * _n_letters("Hiragana", runs) > len(runs) else "zh"


def guess_language(tokens: Tokens) -> str:
    """Return the language whose function words make up most of the text. In doubt, a short text is English."""
    counts = tally(tokens.words, len(tokens.vocabulary))
    common = {tokens.vocabulary[word]: int(counts[word]) for word in np.argsort(-counts, kind="stable")[:_N_COMMON]}
    total = int(counts.sum()) - sum(common.pop(other, 0) for other in (BREAK, *PLACEHOLDERS))

    def coverage(language: str) -> int:
        stop_words = stop_words_of(language)
        # Single Latin letters are in most lists, and in text that is in no language at all.
        found = [
            count
            for word, count in common.items()
            if (len(word) > 1 or not word.isascii()) and normalize(word, language) in stop_words
        ]
        is_varied = len(found) >= max(_LEAST_STOP_WORDS, _LEAST_SHARE * len(common))
        return sum(found) if is_varied or language == "en" else 0

    english = coverage("en")
    if english >= 0.25 * total:
        return "en"
    best = max(stop_lists(), key=coverage)
    if coverage(best) > max(_LEAST_SHARE * total, 2 * english):
        return best
    letters = "".join(common)
    for script, language in _BY_SCRIPT.items():
        if 2 * _n_letters(script, letters) > len(letters):
            return language
    n_english = len(stop_words_of("en") & common.keys())
    is_foreign = total >= _LEAST_TOKENS and english < _LEAST_SHARE * total and n_english < _LEAST_SHARE * len(common)
    return UNKNOWN if is_foreign else "en"


def stemmer_of(language: str) -> Callable[[str], str]:
    """Return the Snowball stemmer of a language. Text without function words is most often English keywords."""
    try:
        return Stemmer.Stemmer("en" if language == UNKNOWN else language).stemWord
    except KeyError:
        raise InputError(f"There is no stemmer for {language_name(language)}. Leave out {parameter('stem')}.") from None
