"""The priors that sentence vectors give to new documents."""

import contextlib
from pathlib import Path
from typing import Any

from latentia.core.arrays import FloatArray
from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.text.prepared import Prepared
from latentia.topics.vectors.cache import remembered_folder
from latentia.topics.vectors.encoder import Encoder
from latentia.topics.vectors.files import EncoderFiles, EncoderName, downloaded
from latentia.topics.vectors.guide import VectorGuide
from latentia.topics.vectors.passages import (
    Work,
    encoded_vectors,
    given_vectors,
    is_asked,
    named_encoder,
    names_encoder,
    of_passages,
)


def _encoder_at_hand(name: EncoderName) -> EncoderFiles | None:
    """Return a model's encoder if this user has it already. Nothing is asked of the network."""
    with contextlib.suppress(InputError, OSError):
        for folder in remembered_folder(name.digest), name.revision and downloaded(name.name, name.revision):
            if isinstance(folder, Path) and folder.is_dir():
                files = EncoderFiles.in_folder(folder)
                if files.name.digest == name.digest:
                    return EncoderFiles(files.folder, files.graph, name)
    return None


def _how_to_give(name: EncoderName | None) -> str:
    if name is None:
        return f"Give {parameter('embeddings')} vectors that were made as those of the fit were."
    if name.revision is None:
        return f"Give {parameter('embeddings')} the folder of the encoder {name.name!r}."
    return f"Pass {parameter('embeddings', True)} to download the encoder {name.name}."


def _encoder(corpus: Prepared, source: Any, name: EncoderName | None, work: Work) -> EncoderFiles:
    """Return the model's encoder. Only a `source` downloads it, and True stands for the model's own."""
    is_named = is_asked(source) and source is not True
    if name and len(corpus.texts) and not is_named and (files := _encoder_at_hand(name)):
        return files
    if not is_asked(source):
        raise InputError(
            "The model was fitted with sentence vectors, and new documents need theirs: by their words alone they "
            f"would get other shares. {_how_to_give(name if len(corpus.texts) else None)}"
        )
    if not is_named:
        if name is None or name.revision is None:
            raise InputError(f"The model's sentence vectors cannot be made here. {_how_to_give(name)}")
        source = name.name
    files = named_encoder(corpus, source, name.revision if name and source == name.name else None, work)
    if name and files.name.digest != name.digest:
        raise InputError(
            f"{source}: is not the encoder that the model was fitted with, which is {name.name}, or its files "
            "have changed. Another's vectors would mean something else: name that one, or fit again."
        )
    return files


def guided_priors(guide: VectorGuide | None, corpus: Prepared, source: Any, work: Work) -> FloatArray | None:
    """Return α for each new passage, or None if the model was fitted without vectors."""
    if guide is None:
        if is_asked(source):
            raise InputError(f"The model was fitted without sentence vectors. Leave out {parameter('embeddings')}.")
        return None
    if is_asked(source) and not names_encoder(source):
        rows = of_passages(given_vectors(corpus, source), corpus)
    else:
        rows = encoded_vectors(corpus, Encoder(_encoder(corpus, source, guide.encoder, work)), work)
    if rows.shape[1] != len(guide.centre):
        raise InputError(
            f"These vectors have {rows.shape[1]:,} dimensions, and the model's have {len(guide.centre):,}. "
            f"{_how_to_give(guide.encoder)}"
        )
    return guide.priors(rows)
