"""The prior that a sentence vector gives its passage:

    α_dk = A × ((1 − ε) softmax_k(e_d · w_k + log π_k) + ε π_k)

e_d is the vector, centred and at length 1, and π_k is the topic's share. Both e and w lie on a grid of binary
fractions, so their products add up exactly, and a passage's prior is the same in any batch and on any threads.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from latentia.core.arrays import BoolArray, FloatArray, IntArray
from latentia.io.archive import Archive
from latentia.io.fields import Record, optional
from latentia.topics.sampler.priors import check_prior
from latentia.topics.vectors.encoder import unit_rows
from latentia.topics.vectors.files import ENCODER_NAME, EncoderName

CONCENTRATION = 5.0  # A: the vector counts for about as much as the words of a headline
_DOUBT = 0.05  # ε: with none, the words could not move a passage out of its vector's topic, or give it a second one
_WITHOUT_VECTOR = 1.0  # the sum of α for a passage that has none
_GRID = 2.0**14
_LARGEST_WEIGHT = 1e9
_ROWS_AT_ONCE = 2048


def on_grid(values: FloatArray) -> FloatArray:
    """Round to binary fractions that are short enough for exact sums of products in double precision."""
    return np.rint(values * _GRID) / _GRID


def centred(rows: FloatArray, centre: FloatArray) -> FloatArray:
    """Return e for these vectors. A row of zeros stays."""
    return on_grid(unit_rows((rows.astype(float) - centre) * rows.any(axis=1, keepdims=True)))


def row_batches(n_rows: int) -> Iterator[slice]:
    """Cut rows into runs that can be held in double precision."""
    return (slice(first, first + _ROWS_AT_ONCE) for first in range(0, n_rows, _ROWS_AT_ONCE))


class VectorGuide(NamedTuple):
    """What a model has learned of sentence vectors."""

    centre: FloatArray  # (dimensions,)
    weights: FloatArray  # (dimensions, fitted topics): w
    shares: FloatArray  # (fitted topics,): π
    topics: IntArray  # (fitted topics,): the number that each has now, which changes when topics are merged
    concentration: float
    encoder: EncoderName | None  # None if the user made the vectors

    def centred_priors(self, rows: FloatArray) -> FloatArray:
        """Return α for vectors that are centred already."""
        means = softmax(rows @ self.weights + np.log(self.shares), axis=1)
        return self.concentration * ((1 - _DOUBT) * means + _DOUBT * self.shares)

    def priors(self, rows: FloatArray) -> FloatArray:
        """Return α for each vector, in single precision."""
        alpha = np.empty((len(rows), len(self.shares)), np.float32)
        for some in row_batches(len(rows)):
            alpha[some] = self.centred_priors(centred(rows[some], self.centre))
        alpha[~rows.any(axis=1)] = _WITHOUT_VECTOR * self.shares
        if self.topics.max() + 1 == len(self.topics):
            return alpha
        return np.stack([alpha[:, self.topics == topic].sum(axis=1) for topic in np.unique(self.topics)], axis=1)

    def merged(self, into: IntArray) -> "VectorGuide":
        """Return the guide of a model whose topic `into[k]` holds topic k."""
        return self._replace(topics=into[self.topics])

    def had_vectors(self, alpha: FloatArray) -> BoolArray:
        """Tell the rows of `priors` that came from a vector."""
        return np.asarray(~np.isclose(alpha, self.priors(np.zeros((1, len(self.centre))))).all(axis=1))

    def describe(self) -> str:
        """Say where the vectors came from."""
        if self.encoder is None:
            return f"given sentence vectors of {len(self.centre):,} dimensions"
        revision = f" (revision {self.encoder.revision[:7]})" if self.encoder.revision else ""
        return f"sentence vectors from the encoder {self.encoder.name}{revision}"

    def as_json(self) -> dict[str, Any]:
        """Say the same for programs."""
        name, revision, _ = self.encoder or (None, None, None)
        return {"encoder": name, "revision": revision, "n_dimensions": len(self.centre)}


_GUIDE = Record(
    VectorGuide, concentration=lambda stored: check_prior(stored, "concentration"), encoder=optional(ENCODER_NAME)
)


def write_guide(guide: VectorGuide | None, archive: Archive) -> Archive:
    """Add a model's guide, if it has one, to its file."""
    if guide:
        archive.fields["vectors"] = _GUIDE.write(guide)
        archive.arrays.update(vector_centre=guide.centre, vector_weights=guide.weights, vector_shares=guide.shares)
        archive.arrays.update(vector_topics=guide.topics)
    return archive


def read_guide(archive: Archive, n_topics: int) -> VectorGuide | None:
    """Return the guide in a model's file, if it has one."""
    if "vectors" not in archive.fields:
        return None
    centre = archive.array("vector_centre", "f", (None,), 2, -2)
    topics = archive.array("vector_topics", "i", (None,), n_topics)
    if len(np.unique(topics)) != n_topics:
        raise ValueError("its guide lacks a topic")
    return _GUIDE.read(
        archive.fields["vectors"],
        centre=centre,
        weights=archive.array("vector_weights", "f", (len(centre), len(topics)), _LARGEST_WEIGHT, -_LARGEST_WEIGHT),
        shares=archive.array("vector_shares", "f", (len(topics),), 2, 1e-300),
        topics=topics,
    )
