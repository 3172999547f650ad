"""`Corpus`, the public face of prepared documents."""

import dataclasses
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from latentia.core.errors import InputError, nearest
from latentia.io.foreign import as_pandas
from latentia.io.formats import Reading
from latentia.io.source import PathLike
from latentia.text.bags import from_counts
from latentia.text.documents import Documents, as_texts, as_tokens, blank_metadata, from_table, is_word_list
from latentia.text.preparation import Options
from latentia.text.prepared import Prepared
from latentia.text.readers import read_corpus, read_documents
from latentia.text.stored import save_corpus
from latentia.wording import counted


def _options(given: dict[str, Any]) -> Options:
    known = [field.name for field in dataclasses.fields(Options)]
    for name in given.keys() - known:
        raise TypeError(f"Corpus has no option {name!r}.{nearest(name, known)}")
    return Options(**given)


class Corpus:
    """Documents as word ids, ready for a model. Make one with `read` or a `from_` method.

    Those methods share these keywords. Text gets the defaults shown; token lists and counts are
    taken as they are unless a keyword says otherwise.

    - `language`: a name or code, for stop words and stemming. English, unless the text is clearly not.
    - `stop_words`: replaces the language's list. `extra_stop_words` adds to it.
    - `keep_words`: terms and phrases that stay whole, and that no rule drops.
    - `token_pattern`: a regular expression whose matches are the words.
    - `min_df`: drop words found in fewer documents. From 1 to 5, by the size of the corpus.
    - `max_df`: drop words found in more documents: a share such as 0.5, or their number.
    - `min_length`: drop shorter words. 2, but for Chinese characters and Korean syllables.
    - `stem`: count a stem's forms together, under the most frequent one.
    - `phrases`: join words that belong together, as in `new_york`.
    - `chunk`: model long texts as passages of about this many tokens, 100; 0 never cuts. Results stay per document.
    - `drop_duplicates`: keep only the first of identical documents.
    - `n_jobs`: how many processes read documents and split a large text into words. All cores.
    """

    def __init__(self, prepared: Prepared) -> None:
        self._prepared = prepared

    @classmethod
    def read(cls, path: PathLike | Sequence[PathLike], **options: Any) -> "Corpus":
        """Read a folder or zip of documents, a document, a table, counts or a corpus file, or a list of them.

        Further keywords settle what the file leaves open: `text_column`, `encoding`, `format`,
        `separator`, `header_row`, `sheet`, `vocabulary`, `columns` and `ignore`.
        `metadata` is a table or a DataFrame, which is joined to the documents by their files' names.
        """
        reading = {field.name: options.pop(field.name, None) for field in dataclasses.fields(Reading)}
        paths = [path] if isinstance(path, str | os.PathLike) else path
        return cls(read_corpus(paths, Reading(**reading), _options(options)))

    @classmethod
    def from_texts(cls, texts: Iterable[str | None], metadata: Any = None, **options: Any) -> "Corpus":
        """Make a corpus of strings. `metadata` is a DataFrame, or a dictionary of columns."""
        content = as_texts(texts)
        return cls._make(Documents(content, blank_metadata(len(content))), metadata, options)

    @classmethod
    def from_tokens(cls, documents: Iterable[Sequence[str]], metadata: Any = None, **options: Any) -> "Corpus":
        """Make a corpus of lists of words."""
        content = as_tokens(documents)
        return cls._make(Documents(content, blank_metadata(len(content.offsets) - 1)), metadata, options)

    @classmethod
    def from_counts(
        cls, counts: Any, vocabulary: Sequence[str] | None = None, metadata: Any = None, **options: Any
    ) -> "Corpus":
        """Make a corpus of a document-term matrix, dense or sparse."""
        return cls._make(from_counts(counts, vocabulary), metadata, options)

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, text_column: str | None = None, **options: Any) -> "Corpus":
        """Make a corpus of a DataFrame's text column; the other columns become its metadata."""
        return cls._make(from_table(as_pandas(frame), "The DataFrame", text_column), None, options)

    @classmethod
    def _make(cls, documents: Documents, metadata: Any, options: dict[str, Any]) -> "Corpus":
        if metadata is not None:
            table = pd.DataFrame(metadata).reset_index(drop=True)
            if len(table) != len(documents.metadata):
                raise InputError(f"The metadata has {len(table):,} rows for {len(documents.metadata):,} documents.")
            documents = documents._replace(metadata=table)
        return cls(Prepared.learn(documents, _options(options)))

    def save(self, path: PathLike) -> None:
        """Write a corpus file, with the text. `Corpus.read` opens it memory-mapped, with no more preparing."""
        save_corpus(self._prepared, path)

    @property
    def vocabulary(self) -> list[str]:
        """The words, in the order of their ids."""
        return list(self._prepared.tokens.vocabulary)

    @property
    def metadata(self) -> pd.DataFrame:
        """The input's other columns, a row for each document. There is always an id column."""
        return self._prepared.metadata

    @property
    def n_documents(self) -> int:
        """The number of documents, empty ones included."""
        return self._prepared.n_documents

    @property
    def n_tokens(self) -> int:
        """The number of tokens that were kept."""
        return len(self._prepared.tokens.words)

    @property
    def n_words(self) -> int:
        """The size of the vocabulary."""
        return len(self._prepared.tokens.vocabulary)

    def tokens(self, document: int) -> list[str]:
        """Return one document's words."""
        one = self._prepared.tokens.select(np.array([range(len(self))[document]]))
        return [one.vocabulary[word] for word in one.words]

    def to_matrix(self) -> Any:
        """Return the document-term counts as a sparse array."""
        return self._prepared.tokens.matrix()

    def summary(self) -> str:
        """Say what was read, what was assumed and what was dropped."""
        return "\n".join(self._prepared.describe())

    @property
    def shape(self) -> tuple[int, int]:
        """Documents by words. With it, scikit-learn's searches can split a corpus as they would a matrix."""
        return self.n_documents, self.n_words

    def __len__(self) -> int:
        return self.n_documents

    def __getitem__(self, rows: Any) -> "Corpus":
        """Return the documents of a slice, a mask or a list of positions, under the same vocabulary."""
        return Corpus(self._prepared.select(np.atleast_1d(np.arange(len(self))[rows])))

    def __repr__(self) -> str:
        sizes = counted(self.n_documents, "document"), counted(self.n_tokens, "token"), counted(self.n_words, "word")
        return f"<Corpus: {', '.join(sizes)}>"


def as_documents(data: Any, usual_column: str | None, paths: bool = False) -> Documents | None:
    """Return the documents in whatever an estimator was given, or None if it should be a matrix of counts."""
    if isinstance(data, Corpus):
        prepared = data._prepared
        return prepared.source or Documents(prepared.tokens, prepared.metadata, numbered=prepared.numbered)
    if isinstance(data, str | os.PathLike):
        if not paths:
            raise InputError("Expected documents, not one string or path. Use [text], or Corpus.read(path) for a file.")
        return read_documents([data], Reading(), usual_column)
    data = as_pandas(data)
    if isinstance(data, pd.DataFrame):
        cells = data.select_dtypes(exclude="number").head(1000).to_numpy().ravel()
        has_text = any(isinstance(cell, str) or is_word_list(cell) for cell in cells)
        return from_table(data, "The DataFrame", None, usual=usual_column) if has_text else None
    is_column = isinstance(data, pd.Series | np.ndarray) and data.ndim == 1
    if not (is_column or isinstance(data, list | tuple | Iterator)):
        return None
    if not (items := list(data)):
        raise InputError("There are no documents.")
    if any(isinstance(item, str) for item in items):
        return Documents(as_texts(items), blank_metadata(len(items)))
    if all(item is None or is_word_list(item) for item in items):
        return Documents(as_tokens(items), blank_metadata(len(items)))
    return None


def unwrap(corpus: Corpus) -> Prepared:
    """Return what a corpus holds, for the model families."""
    return corpus._prepared
