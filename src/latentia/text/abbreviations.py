"""Abbreviations that are spelled like stop words, and that only their capitals tell apart."""

import re

import numpy as np

from latentia.core.arrays import BoolArray, IntArray, ranges
from latentia.text.tokens import Tokens

ENGLISH = "IT", "US", "WHO"
_NEIGHBOURS = -2, -1, 1, 2


def _is_shouted(pieces: Tokens, places: IntArray) -> BoolArray:
    """Say of each of these pieces whether more of its neighbours are in capitals than are not, as in a headline."""
    documents = np.searchsorted(pieces.offsets, places, "right") - 1
    around = places[:, None] + _NEIGHBOURS
    is_inside = (around >= pieces.offsets[documents, None]) & (around < pieces.offsets[documents + 1, None])
    distinct, which = np.unique(pieces.words[around[is_inside]], return_inverse=True)
    spellings = [pieces.vocabulary[piece] for piece in distinct.tolist()]
    cases = np.array([int(piece.isupper()) - int(piece != piece.upper()) for piece in spellings], np.int64)
    votes = np.zeros(around.shape, np.int64)
    votes[is_inside] = cases[which]
    return votes.sum(axis=1) > 0


def restore_capitals(
    tokens: Tokens, pieces: Tokens, parts: Tokens, first_tokens: IntArray, abbreviations: tuple[str, ...]
) -> Tokens:
    """Return the tokens with each abbreviation as a word of its own, in capitals. Their array is changed in place.

    `pieces` is the text cut at white space, `parts` has the words of each distinct piece, and `first_tokens` says
    where the tokens of each piece of the text start.
    """
    vocabulary = list(tokens.vocabulary)
    for abbreviation in abbreviations:
        if abbreviation.lower() not in vocabulary:
            continue
        word = vocabulary.index(abbreviation.lower())
        holders = np.searchsorted(parts.offsets, np.flatnonzero(parts.words == word), "right") - 1
        pattern = re.compile(rf"(?<![A-Za-z]){re.escape(abbreviation)}(?![A-Za-z]|['’]S)")
        is_written = np.zeros(len(pieces.vocabulary), bool)
        is_written[[piece for piece in holders.tolist() if pattern.search(pieces.vocabulary[piece])]] = True
        if not is_written.any():
            continue
        places = np.flatnonzero(is_written[pieces.words])
        places = places[~_is_shouted(pieces, places)]
        within = ranges(first_tokens[places], first_tokens[places + 1] - first_tokens[places])
        if len(within):
            tokens.words[within[tokens.words[within] == word]] = len(vocabulary)
            vocabulary.append(abbreviation)
    return tokens._replace(vocabulary=vocabulary)
