"""Cutting text into words.

Text is first split at white space, which is several times faster than any pattern. The pattern of `scanning`
then runs once for each distinct piece, and not at all for a piece of plain letters.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from latentia.core.arrays import IntArray, offsets_of, ranges
from latentia.text.abbreviations import restore_capitals
from latentia.text.markup import blank_markup
from latentia.text.scanning import BREAK, MARKS, Found, scan
from latentia.text.spelling import TURKIC
from latentia.text.terms import find_terms, match_tokens
from latentia.text.tokens import Tokens, number_words

_OPENING_MARKS = MARKS.replace(".", "")  # which starts .NET
_SETTLED = " "  # starts a piece that is a word already, which no piece of the text can do


class Tokenizer(NamedTuple):
    """What decides where the words of a text are."""

    language: str = "en"
    unspaced: bool = False  # dictionaries find the words of scripts without spaces
    keep_words: tuple[str, ...] = ()
    pattern: str | None = None
    abbreviations: tuple[str, ...] = ()  # these keep their capitals


def _settled(text: str, tokenizer: Tokenizer) -> Iterator[Found]:
    """Yield the words that the user's terms and pattern decide."""
    language, pattern = tokenizer.language, tokenizer.pattern
    terms = find_terms(text, tokenizer.keep_words, language, always=tokenizer.unspaced or pattern is not None)
    if pattern is None:
        yield from terms
        return
    done = 0
    for term, start, end in [*terms, (None, len(text), len(text))]:
        for word, first, last in match_tokens(text[done:start], pattern, language):
            yield word, done + first, done + last
        if term is not None:
            yield term, start, end
        done = end


def _pieces(text: str, tokenizer: Tokenizer) -> list[str]:
    text, pieces, done = blank_markup(text), list[str](), 0
    for word, start, end in _settled(text, tokenizer):
        if tokenizer.pattern is None:
            pieces += text[done:start].split()
        pieces.append(_SETTLED + word)
        done = end
    return pieces + text[done:].split() if tokenizer.pattern is None else pieces


def _number_pieces(texts: Sequence[str], tokenizer: Tokenizer) -> Tokens:
    if tokenizer.keep_words or tokenizer.pattern:
        return number_words(_pieces(text, tokenizer) for text in texts)
    return number_words(map(str.split, map(blank_markup, texts)))


def _words_of(piece: str, tokenizer: Tokenizer) -> list[str]:
    """Return what `scan` finds, sparing the pattern quotes, plain compounds and possessives."""
    if piece.startswith(_SETTLED):
        return [piece[1:]]
    if piece.isascii() and tokenizer.language not in TURKIC:
        tail = piece.lstrip(_OPENING_MARKS)
        core = tail.rstrip(MARKS)
        letters = core.lower().removesuffix("'s")
        if letters.replace("-", "").isalpha() and all(words := letters.split("-")) and len(words[0]) > 1:
            return [BREAK] * (len(piece) - len(tail)) + words + [BREAK] * (len(tail) - len(core))
    return [word for word, _, _ in scan(piece, tokenizer.language, tokenizer.unspaced)]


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


def _lengths(pieces: list[str]) -> IntArray:
    return np.fromiter(map(len, pieces), np.int64, len(pieces))


def split_words(texts: Sequence[str], tokenizer: Tokenizer) -> Tokens:
    """Return the words and placeholders of each text."""
    pieces = _number_pieces(texts, tokenizer)
    # Most pieces are plain letters with a break for each mark around them, and those are handled all at once.
    tails = list(map(str.lstrip, pieces.vocabulary, itertools.repeat(_OPENING_MARKS)))
    cores = list(map(str.rstrip, tails, itertools.repeat(MARKS)))
    plain = np.fromiter(map(str.isalpha, cores), bool, len(cores)) & np.fromiter(
        map(str.isascii, cores), bool, len(cores)
    )
    if tokenizer.language in TURKIC:
        plain &= np.array(["I" not in core for core in cores], bool)
    others = (_words_of(piece, tokenizer) for piece in itertools.compress(pieces.vocabulary, (~plain).tolist()))
    lowered = list(map(str.lower, itertools.compress(cores, plain.tolist())))
    parts = number_words(itertools.chain([[BREAK], lowered], others))
    lengths = _lengths(pieces.vocabulary)
    sizes = lengths - _lengths(cores) + 1
    sizes[~plain] = np.diff(parts.offsets[2:])
    starts = offsets_of(sizes)
    words = np.zeros(starts[-1], np.int32)  # the number of BREAK
    words[(starts[:-1] + lengths - _lengths(tails))[plain]] = parts.words[1 : parts.offsets[2]]
    words[ranges(starts[:-1][~plain], sizes[~plain])] = parts.words[parts.offsets[2] :]
    places, offsets = _spread(pieces, starts, sizes)
    tokens = Tokens(words[places], offsets[pieces.offsets].astype(np.int64), parts.vocabulary)
    return restore_capitals(tokens, pieces, Tokens(words, starts, parts.vocabulary), offsets, tokenizer.abbreviations)


def _piece_starts(text: str) -> IntArray:
    is_space = np.strings.isspace(np.frombuffer(f" {text}".encode("utf-32-le", "surrogatepass"), "<U1"))
    return np.flatnonzero(is_space[:-1] & ~is_space[1:])


def _piece_spans(text: str, tokenizer: Tokenizer) -> IntArray:
    """Return where each piece starts and, if it is a word already, its length."""
    text, parts, done = blank_markup(text), [np.zeros((0, 2), np.int64)], 0
    for word, start, end in [*_settled(text, tokenizer), (None, len(text), len(text))]:
        if tokenizer.pattern is None:
            starts = done + _piece_starts(text[done:start])
            parts.append(np.c_[starts, np.zeros_like(starts)])
        if word is not None:
            parts.append(np.array([[start, end - start]]))
        done = end
    return np.concatenate(parts)


def word_spans(texts: Sequence[str], tokenizer: Tokenizer) -> IntArray:
    """Return where in its text each token of `split_words` starts and ends, of shape (tokens, 2)."""

    def spans_within(piece: str) -> list[tuple[int, int]]:
        if piece.startswith(_SETTLED):
            return [(0, 0)]
        if piece.isascii() and piece.isalpha():
            return [(0, len(piece))]
        if piece.isascii() and piece[-1] in ",.;:" and piece[:-1].isalpha():
            return [(0, len(piece) - 1), (len(piece) - 1, len(piece))]
        return [(start, end) for _, start, end in scan(piece, tokenizer.language, tokenizer.unspaced)]

    pieces = _number_pieces(texts, tokenizer)
    scans = list(map(spans_within, pieces.vocabulary))
    sizes = np.fromiter(map(len, scans), np.int64)
    places, offsets = _spread(pieces, offsets_of(sizes), sizes)
    within = np.array(list(itertools.chain.from_iterable(scans)), np.int64).reshape(-1, 2)[places]
    starts, lengths = np.repeat(
        np.concatenate([_piece_spans(text, tokenizer) for text in texts]), np.diff(offsets), 0
    ).T
    return within + np.c_[starts, starts + lengths]
