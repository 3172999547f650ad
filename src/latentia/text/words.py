"""Cutting text into words.

A word starts with a letter and runs over letters, combining marks, digits and inner apostrophes;
"U.S." is one word. Numbers, web addresses and punctuation leave a `BREAK`, which no phrase may
span. Text is first split at white space, which is several times faster than any pattern, and the
pattern then runs once for each distinct piece.
"""

import functools
import itertools
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import regex

from latentia.core.arrays import IntArray, offsets_of, ranges
from latentia.core.errors import InputError
from latentia.text.tokens import Tokens, number_words

BREAK = ""

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_UNSPACED_LETTER = regex.compile(f"[{_UNSPACED}]")
_UNSPACED_RUN = regex.compile(f"[{_UNSPACED}]{{5,}}")
_PIECE = regex.compile(
    r"""
    (?: (?i:https?://|www\.)[!-~]+ | [-+.\w]{1,64}@[-\w]+\.[-.\w]+ | &(?:[a-z]{2,6}|\#\d+); )
    | (?P<word> \p{Lu}(?:\.\p{Lu}(?![\p{L}\p{N}]))+ | \p{Ll}(?:\.\p{Ll}(?![\p{L}\p{N}]))+
              | [\p{L}\p{N}][\p{L}\p{M}\p{N}\u00ad\u200c\u200d]* (?:['’]\p{L}[\p{L}\p{M}]*)* )
    | [^\p{L}\p{N}\-‐‑]
    """,
    regex.VERBOSE,
)
_MARKS = "\"'()[]<>,.;:!?*"
_FIGURES = _MARKS + "0123456789-+/%$"
_ELISION = regex.compile(r"^(?:[cdjlmnst]|\w*qu|un|[a-z]{1,3}ll)'")
ELIDING = {"fr", "it", "ca"}
_SPELLING = str.maketrans({"’": "'", "\u00ad": None, "İ": "i"})


def normalize(word: str) -> str:
    """Return the one spelling under which a word is counted."""
    if word.isascii():
        return word.lower().removesuffix("'s")
    return unicodedata.normalize("NFKC", word).translate(_SPELLING).lower().removesuffix("'s")


def unspaced_language(texts: Sequence[str]) -> str | None:
    """Return "zh", "ja" or "th" if much of the text is written without spaces between its words."""
    sample = " ".join(text[:500] for text in texts[:: max(1, len(texts) // 400)])
    if len(sample.encode("ascii", "ignore")) >= 0.95 * len(sample):
        return None
    runs = "".join(_UNSPACED_RUN.findall(sample))
    if len(runs) <= 0.05 * len(sample):
        return None
    if 2 * len(regex.findall(r"\p{Han}|\p{Hiragana}|\p{Katakana}", runs)) < len(runs):
        return "th"
    return "ja" if 10 * len(regex.findall(r"\p{Hiragana}", runs)) > len(runs) else "zh"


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


def _scan(piece: str, language: str, unspaced: bool) -> Iterator[tuple[str, int, int]]:
    """Yield each word or break of a piece that has no white space, with its start and end."""
    if not piece.strip(_FIGURES):
        yield BREAK, 0, len(piece)
        return
    for match in _PIECE.finditer(piece):
        run, start = match["word"], match.start()
        if run is None:
            yield BREAK, start, match.end()
            continue
        for part in _dictionary_breaker()(run) if unspaced and _UNSPACED_LETTER.search(run) else (run,):
            word = normalize(part) if part[0].isalpha() else BREAK
            if "." in word:
                word += "."
            elif language in ELIDING:
                word = _ELISION.sub("", word)
            yield word, start, start + len(part)
            start += len(part)


def _words_of(piece: str, language: str, unspaced: bool) -> list[str]:
    """Return the words and breaks that `_scan` finds, sparing the pattern quotes, hyphens and possessives."""
    if piece.isascii():
        lower = piece.lower()
        core = lower.strip(_MARKS)
        words = core.removesuffix("'s")
        if words.replace("-", "").isalpha() and not words.endswith("-") and "www." not in lower:
            start = lower.index(core)
            return [BREAK] * start + words.replace("-", " ").split() + [BREAK] * (len(piece) - start - len(core))
    return [word for word, _, _ in _scan(piece, language, unspaced)]


def _spread(pieces: Tokens, starts: IntArray, sizes: IntArray) -> tuple[IntArray, IntArray]:
    """Return the place of each token among the parts of the distinct pieces, and where each piece's tokens start."""
    kind: Any = np.int32 if len(pieces.words) * int(sizes.max(initial=0)) < 2**31 else np.int64  # less to touch
    lengths, offsets = sizes.astype(kind)[pieces.words], np.zeros(len(pieces.words) + 1, kind)
    np.cumsum(lengths, out=offsets[1:])
    shifts = starts.astype(kind)[pieces.words]
    shifts -= offsets[:-1]
    places = np.repeat(shifts, lengths)
    places += np.arange(len(places), dtype=kind)
    return places, offsets


def split_words(texts: Sequence[str], language: str, unspaced: bool) -> Tokens:
    """Return the words and breaks of each text."""
    pieces = number_words(map(str.split, texts))
    # Most pieces are plain letters and then a break for each mark, and those are handled all at once.
    heads = list(map(str.rstrip, pieces.vocabulary, itertools.repeat(_MARKS)))
    plain = np.array([head.isalpha() and head.isascii() and head.lower() != "www" for head in heads], bool)
    others = (
        _words_of(piece, language, unspaced) for piece in itertools.compress(pieces.vocabulary, (~plain).tolist())
    )
    parts = number_words(
        itertools.chain([[BREAK], list(map(str.lower, itertools.compress(heads, plain.tolist())))], others)
    )
    sizes = np.fromiter(map(len, pieces.vocabulary), np.int64) - np.fromiter(map(len, heads), np.int64) + 1
    sizes[~plain] = np.diff(parts.offsets[2:])
    starts = offsets_of(sizes)
    words = np.zeros(starts[-1], np.int32)  # the number of BREAK
    words[starts[:-1][plain]] = parts.words[1 : parts.offsets[2]]
    words[ranges(starts[:-1][~plain], sizes[~plain])] = parts.words[parts.offsets[2] :]
    places, offsets = _spread(pieces, starts, sizes)
    return Tokens(words[places], offsets[pieces.offsets].astype(np.int64), parts.vocabulary)


def _piece_starts(text: str) -> IntArray:
    is_space = np.strings.isspace(np.frombuffer(f" {text}".encode("utf-32-le", "surrogatepass"), "<U1"))
    return np.flatnonzero(is_space[:-1] & ~is_space[1:])


def word_spans(texts: Sequence[str], language: str, unspaced: bool) -> IntArray:
    """Return where in its text each token of `split_words` starts and ends, of shape (tokens, 2)."""
    pieces = number_words(map(str.split, texts))
    scans = [[span for _, *span in _scan(piece, language, unspaced)] for piece in pieces.vocabulary]
    sizes = np.fromiter(map(len, scans), np.int64)
    places, offsets = _spread(pieces, offsets_of(sizes), sizes)
    within = np.array(list(itertools.chain.from_iterable(scans)), np.int64).reshape(-1, 2)
    return np.repeat(np.concatenate(list(map(_piece_starts, texts))), np.diff(offsets))[:, None] + within[places]
