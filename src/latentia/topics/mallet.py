"""MALLET's files: its sampling state in both directions, and the tables that it prints.

The state has a line for each token, `doc source pos typeindex type topic`, under a header that
gives α for each topic and β. MALLET's documents are this model's passages.
"""

import gzip
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from latentia.core.arrays import IntArray, offsets_of
from latentia.core.errors import InputError
from latentia.io.ledger import MALLET_FILES
from latentia.io.output import replacing, write_text
from latentia.io.source import read_text, split_lines, unreadable
from latentia.io.tidy import cell_text
from latentia.text.documents import Documents
from latentia.text.preparation import Options
from latentia.text.prepared import Prepared
from latentia.text.tokens import Tokens
from latentia.topics.analysis.rankings import spell, top_words
from latentia.topics.model import TopicModel
from latentia.topics.sampler.layout import topic_type
from latentia.topics.sampler.plan import State
from latentia.topics.sampler.priors import check_alpha, check_prior
from latentia.topics.training.fitting import FitSettings, plan_chain
from latentia.topics.training.running import Schedule, model_at

HEADER = "#doc source pos typeindex type topic"
FILES = MALLET_FILES
_NUMBER = "([0-9]{1,9})"
_TOKEN = re.compile(f"{_NUMBER} (.*?) {_NUMBER} {_NUMBER} (.+) {_NUMBER} *")
_PLAIN_TOKEN = re.compile(rf"{_NUMBER} (.*) {_NUMBER} {_NUMBER} (\S+) {_NUMBER} *")  # a source may end in numbers
_EMPTY_DOCUMENTS = 1_000_000  # the most that a state may skip


def is_state(path: Path) -> bool:
    """Tell a state file, packed or not, from a model file."""
    try:
        with path.open("rb") as file:
            return file.read(8).removeprefix(b"\xef\xbb\xbf").startswith((b"\x1f\x8b", b"#doc"))
    except OSError as error:
        raise unreadable(path, error) from None


def _priors(lines: list[str], path: Path) -> tuple[list[float], float]:
    header = {name.strip(): values.split() for name, _, values in (line.partition(":") for line in lines)}
    try:
        alpha, (beta,) = [float(value) for value in header["#alpha"]], map(float, header["#beta"])
    except (KeyError, ValueError):
        raise InputError(
            f"{path}: a MALLET state starts with the lines '{HEADER}', '#alpha : …' and '#beta : …'. "
            "Have MALLET write one, with its option output-state."
        ) from None
    return check_alpha(alpha, len(alpha), f"{path}: #alpha").tolist(), check_prior(beta, f"{path}: #beta")


def read_state(path: Path, seed: int, learn_priors: bool | None = None, encoding: str | None = None) -> TopicModel:
    """Return the model that stands where a MALLET run stopped, with that one state as its only sample.

    Unless told otherwise, priors go on being learned if MALLET learned them, which leaves α asymmetric.
    """
    notes: list[str] = []
    lines = split_lines(read_text(path, encoding, notes))
    alpha, beta = _priors(lines[:3], path)
    words: dict[str, str] = {}
    sources: dict[int, str] = {}
    rows, previous = np.zeros((len(lines) - 3, 3), np.int32), (-1, 0)
    for row, line in enumerate(lines[3:]):
        token = _PLAIN_TOKEN.fullmatch(line) or _TOKEN.fullmatch(line)
        if token is None or int(token[6]) >= len(alpha) or words.setdefault(token[4], token[5]) != token[5]:
            raise InputError(
                f"{path}, line {row + 4}: should be '{HEADER[1:]}', with one type for each typeindex and a topic "
                f"below {len(alpha)}. Check that the file is whole."
            )
        place = int(token[1]), int(token[3])
        if place != (previous[0], previous[1] + 1) and not (
            previous[0] < place[0] <= row + _EMPTY_DOCUMENTS and place[1] == 0
        ):
            raise InputError(
                f"{path}, line {row + 4}: the tokens are out of order, or some are missing before this one."
            )
        sources[place[0]], rows[row], previous = token[2], (place[0], int(token[4]), int(token[6])), place
    if not len(rows):
        raise InputError(f"{path}: has no tokens.")
    documents, types, topics = rows.T
    indices, ids = np.unique(types, return_inverse=True)
    by_index = {int(index): word for index, word in words.items()}
    tokens = Tokens(ids.astype(np.int32), offsets_of(np.bincount(documents)), [by_index[i] for i in indices.tolist()])
    tokens = tokens.alphabetical()
    metadata = pd.DataFrame({"id": np.arange(previous[0] + 1)})
    if set(sources.values()) - {"NA", "null"}:
        metadata["source"] = [sources.get(document, "") for document in range(len(metadata))]
    settings = FitSettings(seed=seed, learn_priors=len(set(alpha)) > 1 if learn_priors is None else learn_priors)
    priors = "go on being learned" if settings.learn_priors else "stay fixed"
    notes.append(f"The tokens and their topics come from MALLET. Its priors {priors}.")
    corpus = Prepared.learn(Documents(tokens, metadata, tuple(notes), name=path.name), Options())
    state = State(topics.astype(topic_type(len(alpha))), np.array(alpha), beta)
    return model_at(corpus, plan_chain(corpus, len(alpha), settings), Schedule(state, range(0)))


def _field(text: str) -> str:
    return "_".join(text.split()) or "NA"


def _type_indices(tokens: Tokens) -> IntArray:
    """Number the words as MALLET does on reading the same tokens: in the order in which they first occur."""
    indices = np.zeros(len(tokens.vocabulary), np.int64)
    met = pd.unique(tokens.words)
    indices[met] = np.arange(len(met))
    return indices


def _passages(model: TopicModel) -> Iterator[tuple[str, list[int], list[int]]]:
    corpus, ids = model.corpus, [_field(cell_text(value)) for value in model.corpus.ids]
    offsets = corpus.passages.offsets.tolist()
    for document, start, end in zip(corpus.passages.documents.tolist(), offsets, offsets[1:], strict=False):
        yield ids[document], corpus.tokens.words[start:end].tolist(), model.state.assignments[start:end].tolist()


def write_mallet(model: TopicModel, folder: Path) -> None:
    """Write the state, the tokens that it belongs to, doc-topics and topic-keys."""
    paths = [folder / name for name in FILES]
    words, alpha = list(map(_field, model.estimates.vocabulary)), model.estimates.alpha.tolist()
    types = [f"{index} {word}" for index, word in zip(_type_indices(model.corpus.tokens).tolist(), words, strict=True)]
    with replacing(paths[0]) as file, gzip.GzipFile("", "wb", 3, file, mtime=0) as packed:
        packed.write(f"{HEADER}\n#alpha : {' '.join(map(repr, alpha))} \n#beta : {model.estimates.beta!r}\n".encode())
        for number, (source, ids, topics) in enumerate(_passages(model)):
            lines = (f"{number} {source} {place} {types[ids[place]]} {topic}\n" for place, topic in enumerate(topics))
            packed.write("".join(lines).encode("utf-8", "replace"))
    texts = (f"{source}\tNA\t{' '.join(words[word] for word in ids)}\n" for source, ids, _ in _passages(model))
    write_text(paths[1], "".join(texts))
    shares = (
        f"{number}\t{_field(cell_text(name))}\t" + "\t".join(f"{share:.6g}" for share in row.tolist()) + "\n"
        for number, (name, row) in enumerate(zip(model.corpus.ids, model.documents.theta, strict=True))
    )
    write_text(paths[2], "".join(shares))
    keys = enumerate(spell(model.estimates, top_words(model.estimates, 20)))
    write_text(
        paths[3], "".join(f"{topic}\t{alpha[topic]:.5f}\t{' '.join(map(_field, top))} \n" for topic, top in keys)
    )
