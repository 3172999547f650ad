"""The corpus file: prepared tokens that are used where they lie, and the text that they came from."""

import dataclasses
import io
import zipfile
from pathlib import Path

import numpy as np

from latentia.core.arrays import offsets_of
from latentia.io.archive import CORPUS, Archive, Mapped, Pieces, check_sums, open_archive, unpacked_end, write_archive
from latentia.io.source import PathLike
from latentia.text.documents import Documents
from latentia.text.prepared import Prepared
from latentia.text.texts import Spool, Texts

_TEXT = "text_lengths"


def save_corpus(corpus: Prepared, path: PathLike) -> None:
    """Write a corpus file."""
    (fields, arrays), texts = corpus.to_archive(), corpus.texts
    texts = texts if isinstance(texts, Texts) else Texts.of(texts)
    arrays = {_TEXT: np.diff(texts.spans)[:, 0], **arrays, "words": corpus.tokens.words}
    arrays["text"] = Pieces(np.uint8, arrays[_TEXT].sum(), (np.frombuffer(text, np.uint8) for text in texts.encoded()))
    fields = {"corpus": fields, "ordered": corpus.source is None or corpus.source.ordered}
    write_archive(path, Archive(CORPUS, fields, arrays), mappable=True)


def is_corpus_file(path: Path) -> bool:
    """Tell a corpus file by its content, as it may have any name: by the name of the zip's first member."""
    try:
        with path.open("rb") if path.is_file() else io.BytesIO() as file:
            return file.read(64).startswith(f"{_TEXT}.npy".encode(), 30)
    except OSError:
        return False


def load_corpus(path: Path) -> Prepared:
    """Open a corpus file. Of the text, only what is asked for is ever read."""
    with open_archive(path, is_model=False) as archive:
        corpus, size = Prepared.from_archive(archive), len(archive.arrays["text"])
        offsets = offsets_of(archive.array(_TEXT, "i", (None,), size + 1))
        if offsets[-1] != size or len(offsets) - 1 not in (0, corpus.n_documents):
            raise ValueError("its text does not add up")
        spool = Spool(file := path.open("rb"))
        check_sums(bundle := zipfile.ZipFile(file), archive.arrays.keys() - {"text"})
        offsets = offsets + unpacked_end(file, bundle.getinfo("text.npy")) - size
        content = Texts(spool, np.c_[offsets[:-1], offsets[1:]]) or corpus.tokens
        facts = corpus.text_column, corpus.numbered, corpus.name, bool(archive.fields["ordered"])
        return dataclasses.replace(
            corpus, source=Documents(content, corpus.metadata, (), *facts), stored=Mapped.of(path, "words")
        )
