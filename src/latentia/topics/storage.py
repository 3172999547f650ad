"""A topic model in its files. docs/model-files.md lists what is kept.

A *model file* has no document, and can be shared. A *whole file* has the chain as well, and needs no other: that is
the form of the chain beside a model file, of a checkpoint, and of any topic model of format 1.
"""

import contextlib
import dataclasses
import shutil
import warnings
from pathlib import Path

import numpy as np

from latentia.core.errors import InputError
from latentia.core.memory import TooLarge
from latentia.io.archive import open_archive, pack_archive, write_archive
from latentia.io.ledger import MODEL_FILE, digest_of
from latentia.io.manifest import Label, read_label
from latentia.io.output import replacing
from latentia.io.source import PathLike
from latentia.text.prepared import Prepared
from latentia.topics.archives import (
    KIND,
    chain_digest,
    chain_path,
    from_archive,
    is_corpus_of,
    model_archive,
    read_chain,
    whole_archive,
)
from latentia.topics.columns import used_columns
from latentia.topics.model import (
    KeptChain,
    TopicModel,
)
from latentia.wording import listed


def _stored_digest(path: Path) -> str | None:
    """Return the digest of the chain that a file holds or asks for, if it can be read."""
    with contextlib.suppress(InputError), open_archive(path) as archive:
        return archive.fields.get("chain_digest")
    return None


def keep_earlier_columns(model: TopicModel, path: Path) -> None:
    """Before a file of format 1 gives way to this model, copy it if it has columns that would not be saved."""
    if not model.has_chain or read_label(path) != Label(1, KIND):
        return
    try:
        earlier = load_model(path).corpus
    except InputError:  # it is damaged, so its columns are lost already
        return
    lost = [name for name in earlier.metadata.columns if name not in used_columns(model)]
    if not lost or not np.array_equal(earlier.tokens.words, model.corpus.tokens.words):
        return
    copy = path.with_name(f"{path.stem}-format-1-{digest_of(path)[:8]}{path.suffix}")
    with path.open("rb") as source, replacing(copy) as target:
        shutil.copyfileobj(source, target)
    warnings.warn(
        f"A model no longer keeps columns that its study does not use ({listed(lost, 5)}), so the earlier file is "
        f"kept as {copy}. Delete it if you still have the input.",
        stacklevel=2,
    )


def save_checkpoint(model: TopicModel, path: PathLike) -> None:
    """Write one whole file, which takes the earlier one's place in one step."""
    keep_earlier_columns(model, Path(path))
    write_archive(path, whole_archive(model))


def save_model(model: TopicModel, target: PathLike) -> None:
    """Write a model file and its chain.

    Both are complete before either takes its place. The chain goes first, so that a kill between the two leaves
    the earlier model file, and a new chain that opens by itself.
    """
    path = Path(target)
    digest = chain_digest(model)
    if path.is_dir():
        raise InputError(f"{path}: is a folder. Give the model file's own name, such as {path / MODEL_FILE}.")
    if not model.has_chain:
        replaced = _stored_digest(path)
        write_archive(path, model_archive(model, digest))
        if replaced not in (None, digest) and replaced == _stored_digest(chain_path(path)):
            chain_path(path).unlink()  # it goes with the model that it belonged to
        return
    keep_earlier_columns(model, path)
    with replacing(path) as model_file:
        pack_archive(model_file, model_archive(model, digest))
        model_file.flush()
        write_archive(chain_path(path), whole_archive(model, digest))


def with_chain(model: TopicModel) -> TopicModel:
    """Return a model with the chain that lies beside its file, or else with the reason that it has none."""
    if isinstance(missing := model.chain, KeptChain):
        return model
    fault = "is not there"
    try:
        if missing.path.is_file():
            with open_archive(missing.path) as archive:
                if archive.fields.get("chain_digest") == missing.digest:
                    corpus = Prepared.from_archive(archive)
                    if not is_corpus_of(model, corpus):
                        raise ValueError("its documents are not the model's")
                    return read_chain(archive, model, corpus)
            fault = "belongs to another model, which opens if you name that file itself"
    except InputError as error:
        fault = (
            "cannot be read, as it is too large for this machine" if isinstance(error, TooLarge) else "cannot be read"
        )
    return dataclasses.replace(model, chain=missing._replace(fault=fault))


def load_model(path: PathLike) -> TopicModel:
    """Read a model file, and its chain if that is there."""
    with open_archive(path) as archive:
        model = from_archive(archive) if archive.kind == KIND else None
    if model is None:
        raise InputError(f"{path}: holds a model of the kind {archive.kind!r}, not topics. `latentia apply` takes it.")
    return with_chain(model)
