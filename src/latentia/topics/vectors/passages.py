"""A vector for each passage of a corpus, from an encoder or from the user's own array."""

import contextlib
import functools
import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from latentia.core.arrays import BoolArray, FloatArray, batches, offsets_of
from latentia.core.errors import InputError, warn_caller
from latentia.core.memory import require_memory
from latentia.core.parameters import parameter
from latentia.core.progress import Progress, Watcher
from latentia.text.markup import FILLER, blank_markup
from latentia.text.prepared import Prepared
from latentia.text.texts import sizes_of
from latentia.topics.vectors.cache import VectorCache, remember_folder
from latentia.topics.vectors.encoder import Encoder, unit_rows
from latentia.topics.vectors.files import (
    DEFAULT_ENCODER,
    EncoderFiles,
    EncoderName,
    find_encoder,
)
from latentia.topics.vectors.suitability import language_cautions, order_cautions
from latentia.wording import counted

MOST_DIMENSIONS = 4096  # the discriminant costs the cube of it
_BYTES_AT_ONCE = 150_000  # of text for each thread, between two writes to the cache: some seconds of work
_ROWS_AT_ONCE = 4096
_LEAST_NUMBERED = 5  # rows: fewer could count up by chance


class PassageVectors(NamedTuple):
    """Unit vectors, and zeros for a passage without one."""

    rows: FloatArray  # (passages, dimensions), in half precision
    encoder: EncoderName | None  # None if the user made them

    def of_documents(self, corpus: Prepared, chosen: BoolArray) -> "PassageVectors":
        """Return the vectors of the documents under a mask."""
        return self._replace(rows=self.rows[chosen[corpus.passages.documents]])


class Work(NamedTuple):
    """How the vectors are made, which never changes them."""

    threads: int = 1
    watch: Watcher | None = None


def _prose(text: str) -> str:
    """Return a text without what markup left, on one line, and with no half of a surrogate pair."""
    return " ".join(text.replace(FILLER, "").split()).encode("utf-8", "ignore").decode()


def passage_texts(corpus: Prepared, first: int, end: int) -> Iterator[str]:
    """Yield the running text of some documents' passages. Each ends where the next one's first token starts."""
    offsets, of_document = corpus.passages
    texts = dict(enumerate(corpus.texts[first:end], first))
    cut = {document: text for document, text in texts.items() if of_document[document + 1] - of_document[document] > 1}
    spans = corpus.locate(cut) if cut else {}
    for document, text in texts.items():
        tokens = offsets[of_document[document] + 1 : of_document[document + 1]] - corpus.tokens.offsets[document]
        starts = spans[document][tokens, 0].tolist() if document in cut else []
        blanked = blank_markup(text)
        yield from (_prose(blanked[start:stop]) for start, stop in itertools.pairwise([0, *starts, len(text)]))


def encoded_vectors(corpus: Prepared, encoder: Encoder, work: Work) -> FloatArray:
    """Return each passage's vector, from the cache or else from the encoder."""
    of_document, threads = corpus.passages.of_document, work.threads
    n_passages = int(of_document[-1])
    n_cached = 0
    job = f"The sentence vectors of {counted(n_passages, 'passage')}"
    require_memory(3 * n_passages * encoder.n_dimensions, job, "Model fewer documents.")
    rows = np.zeros((n_passages, encoder.n_dimensions), np.float16)

    def report(done: float, status: str = "") -> None:
        if work.watch:
            work.watch(Progress("Making sentence vectors", done, n_passages, status, unit="texts"))

    def report_part(start: int, size: int, part: float) -> None:
        report(start + int(part * size))

    with contextlib.closing(VectorCache(encoder.name.digest, encoder.n_dimensions)) as cache:
        for first, end in batches(offsets_of(sizes_of(corpus.texts)), _BYTES_AT_ONCE * threads):
            texts = list(passage_texts(corpus, first, end))
            start = int(of_document[first])
            report(start)
            known = cache.find(texts)
            n_cached += sum(text in known for text in texts)
            if new := list(dict.fromkeys(text for text in texts if text not in known)):
                made = encoder.encode(new, threads, functools.partial(report_part, start, len(texts)))
                cache.add(new, made)
                known.update(zip(new, made, strict=True))
            rows[start : start + len(texts)] = [known[text] for text in texts]
    report(n_passages, f"{n_cached:,} came from the cache." if n_cached else "")
    return rows


def _load_array(path: Path) -> Any:
    try:
        return np.load(path, mmap_mode="r", allow_pickle=False)
    except (OSError, ValueError, EOFError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not an array of numbers"
        raise InputError(f"{path}: cannot be read ({cause}). Save the vectors with numpy.save.") from None


def given_vectors(corpus: Prepared, given: Any) -> FloatArray:
    """Check the user's array, or the one in a file, and return a unit vector for each document."""
    given = _load_array(Path(given)) if isinstance(given, str | os.PathLike) else given
    name = parameter("embeddings")
    try:
        array = np.asarray(given.toarray() if hasattr(given, "toarray") else given)
        array = array.astype(float) if array.dtype == object else array
    except (TypeError, ValueError):
        array = np.zeros(0)
    if array.dtype.kind not in "biuf" or array.ndim != 2 or not 2 <= array.shape[1] <= MOST_DIMENSIONS:
        raise InputError(
            f"{name} must be an encoder's name or folder, or a table of numbers with a row for each document and "
            f"2 to {MOST_DIMENSIONS:,} columns."
        )
    if len(array) != corpus.n_documents:
        advice = "Give a row for each, in their order."
        if corpus.duplicates_dropped and corpus.n_duplicates:
            advice = f"Leave out the rows of the {counted(corpus.n_duplicates, 'dropped duplicate')}."
        raise InputError(
            f"{name} has {counted(len(array), 'row')} for {counted(corpus.n_documents, 'document')}. {advice}"
        )
    if len(array) >= _LEAST_NUMBERED and (np.diff(array[:, 0].astype(float)) == 1).all():
        raise InputError(f"The first column of {name} numbers the rows, and would outweigh the others. Leave it out.")
    rows = np.empty(array.shape, np.float16)
    for first in range(0, len(array), _ROWS_AT_ONCE):
        part = array[first : first + _ROWS_AT_ONCE].astype(float)
        if len(bad := np.flatnonzero(~np.isfinite(part).all(axis=1))):
            raise InputError(
                f"Row {first + bad[0]:,} of {name} has a gap or an infinite number. "
                "Give a document without a vector a row of zeros."
            )
        largest = np.abs(part).max(axis=1, keepdims=True)  # its square could overflow
        rows[first : first + _ROWS_AT_ONCE] = unit_rows(part / np.where(largest > 0, largest, 1))
    return rows


def of_passages(rows: FloatArray, corpus: Prepared) -> FloatArray:
    """Give all passages of a document its vector."""
    return rows[corpus.passages.documents] if corpus.passages.of_document[-1] > corpus.n_documents else rows


def named_encoder(corpus: Prepared, source: Any, revision: str | None, work: Work) -> EncoderFiles:
    """Return the encoder that the user names for this corpus, downloading it if need be."""
    if not len(corpus.texts):
        raise InputError(
            "An encoder reads running text, and these documents are only tokens or counts. "
            f"Use their text, or give {parameter('embeddings')} vectors of your own."
        )
    files = find_encoder(source, revision, work.watch)
    if files.name.revision is None:
        remember_folder(files.name.digest, files.folder)
    return files


def names_encoder(source: Any) -> bool:
    """Tell an encoder from ready vectors."""
    return source is True or (isinstance(source, str | os.PathLike) and Path(source).suffix.lower() != ".npy")


def is_asked(source: Any) -> bool:
    """Say whether the user wants vectors."""
    return source is not None and source is not False


def training_vectors(corpus: Prepared, source: Any, work: Work) -> tuple[PassageVectors, list[str]]:
    """Return the vectors that `source` stands for: True, an encoder's name or folder, an array, or its file.

    The cautions that come with them have been given as warnings, before any long work.
    """
    corpus.require_tokens()
    if not names_encoder(source):
        rows = given_vectors(corpus, source)
        warn_caller(cautions := list(order_cautions(corpus, rows)))
        return PassageVectors(of_passages(rows, corpus), None), cautions
    encoder = Encoder(named_encoder(corpus, DEFAULT_ENCODER if source is True else source, None, work))
    warn_caller(cautions := list(language_cautions(corpus, encoder)))
    return PassageVectors(encoded_vectors(corpus, encoder, work), encoder.name), cautions
