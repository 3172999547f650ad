"""Prepared documents as the models see them, and as a model file stores them."""

import dataclasses
import difflib
import functools
import hashlib
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from latentia.core.arrays import IntArray, offsets_of, ranges
from latentia.core.errors import InputError, one_of, whole_number
from latentia.core.parameters import parameter
from latentia.io.archive import Archive, Mapped, in_pieces
from latentia.io.table import find_column, name_list, require_column
from latentia.text.documents import Documents, holds_labels
from latentia.text.languages import UNKNOWN, language_name, stop_words_of
from latentia.text.preparation import REVISION, RULES, Content, Dropped, Options, Preparation, prepare
from latentia.text.scanning import PLACEHOLDERS
from latentia.text.tokens import Tokens
from latentia.wording import counted, percent


class Passages(NamedTuple):
    """What a model treats as its documents. An input document that is not cut is one passage."""

    offsets: IntArray  # (passages + 1,), in tokens
    of_document: IntArray  # (documents + 1,): document d has passages of_document[d] to of_document[d + 1]

    @property
    def documents(self) -> IntArray:
        """The document of each passage."""
        return np.repeat(np.arange(len(self.of_document) - 1), np.diff(self.of_document))


def cut_passages(offsets: IntArray, chunk: int) -> Passages:
    """Cut each document of at least twice `chunk` tokens into equal parts of about `chunk`."""
    lengths = np.diff(offsets)
    if not chunk:
        return Passages(offsets, np.arange(len(offsets)))
    parts = np.maximum(lengths // chunk, 1)
    starts = np.repeat(offsets[:-1], parts) + ranges(0 * parts, parts) * np.repeat(lengths, parts) // np.repeat(
        parts, parts
    )
    return Passages(np.append(starts, offsets[-1]), offsets_of(parts))


def first_copies(content: Content) -> IntArray:
    """Return for each document the first one identical to it. An empty document is nobody's copy."""
    keys: Iterable[Any]
    if isinstance(content, Tokens):
        keys = (content.words[start:end].data for start, end in itertools.pairwise(content.offsets))
    else:
        keys = (text.strip().encode("utf-8", "surrogatepass") for text in content)
    digests = np.fromiter((hashlib.sha256(key).digest()[:16] if len(key) else b"" for key in keys), "S16")
    _, first, places = np.unique(digests, return_index=True, return_inverse=True)
    return np.where(digests == b"", np.arange(len(digests)), first[places])


def _aligned(spans: IntArray, words: IntArray, stored: IntArray) -> IntArray:
    """Give stored tokens the spans of today's. One that is no longer found gets an empty span after its neighbour."""
    aligned = np.zeros((len(stored), 2), np.int64)
    for old, new, size in difflib.SequenceMatcher(None, stored.tolist(), words.tolist()).get_matching_blocks():
        aligned[old : old + size] = spans[new : new + size]
    return np.maximum.accumulate(aligned.ravel()).reshape(-1, 2)


def with_ids(documents: Documents) -> Documents:
    if find_column(documents.metadata.columns, "id") is not None:
        return documents
    metadata = documents.metadata.copy()
    metadata.insert(0, "id", np.arange(len(metadata)))
    return documents._replace(metadata=metadata)


@dataclasses.dataclass(frozen=True, eq=False)
class Prepared:
    """Tokens, the rules that made them, and what is known about where they came from."""

    tokens: Tokens
    rules: Preparation
    metadata: pd.DataFrame
    source: Documents | None = None  # a model file does not hold the text
    dropped: tuple[Dropped, ...] = ()
    notes: tuple[str, ...] = ()
    text_column: str | None = None
    numbered: bool = False  # the words are only column numbers
    name: str = ""  # of the file or folder
    n_duplicates: int = 0  # among the documents as they were read
    duplicates_dropped: bool = False
    stored: Mapped | None = None  # where the tokens lie, if in a corpus file

    @classmethod
    def learn(cls, documents: Documents, options: Options) -> "Prepared":
        """Prepare training documents."""
        if options.phrases and not documents.ordered:
            raise InputError(
                f"{parameter('phrases')} needs the words in their order, which counts do not have. Leave it out."
            )
        documents = with_ids(documents)
        originals = np.flatnonzero(first_copies(documents.content) == np.arange(len(documents.metadata)))
        n_duplicates = len(documents.metadata) - len(originals)
        if options.drop_duplicates:
            documents = documents.select(originals)
        rules, tokens, dropped = prepare(documents.content, options)
        facts = documents.notes, documents.text_column, documents.numbered, documents.name
        duplicates = n_duplicates, bool(options.drop_duplicates)
        return cls(tokens, rules, documents.metadata, documents, tuple(dropped), *facts, *duplicates)

    def alike(self, documents: Documents) -> "Prepared":
        """Prepare new documents by this corpus's rules."""
        content, size = documents.content, len(self.rules.vocabulary)
        if documents.numbered and isinstance(content, Tokens):
            if len(content.vocabulary) != size:
                raise InputError(
                    f"The counts have {len(content.vocabulary):,} columns, and the model has {size:,} words."
                )
            content = content._replace(vocabulary=self.rules.vocabulary)
        elif self.numbered:
            raise InputError(
                "The model was fitted on a matrix without words, so it takes only such matrices. "
                "Fit it on Corpus.from_counts(matrix, vocabulary) to use it on text."
            )
        return Prepared.by_rules(self.rules, documents._replace(content=content))

    @classmethod
    def by_rules(cls, rules: Preparation, documents: Documents) -> "Prepared":
        """Prepare new documents by saved rules."""
        documents, (tokens, dropped) = with_ids(documents), rules.apply(documents.content)
        rules = dataclasses.replace(rules, chunk=0) if isinstance(documents.content, Tokens) else rules
        return cls(tokens, rules, documents.metadata, documents, tuple(dropped), documents.notes, name=documents.name)

    def select(self, rows: IntArray) -> "Prepared":
        """Return these documents, under the same rules."""
        return dataclasses.replace(
            self,
            tokens=self.tokens.select(rows),
            metadata=self.metadata.iloc[rows].reset_index(drop=True),
            source=self.source and self.source.select(rows),
            stored=None,
        )

    def with_columns(self, columns: Sequence[str] | None, ignore: Sequence[str] | None) -> "Prepared":
        """Return the corpus with only these of its other columns, and without those. It keeps an id."""
        present = self.metadata.columns
        kept = present if columns is None else [find_column(present, name) for name in ["id", *name_list(columns)]]
        gone = [require_column(present, name, parameter("ignore")) for name in name_list(ignore or ())]
        metadata = self.metadata[[name for name in present if name in kept and name not in gone]]
        return dataclasses.replace(self, metadata=with_ids(Documents(self.tokens, metadata)).metadata)

    def noting(self, note: str) -> "Prepared":
        """Return the corpus with one more thing said about it."""
        return dataclasses.replace(self, notes=(*self.notes, note))

    def with_source(self, documents: Documents, wanted: Iterable[str | None] = ()) -> "Prepared":
        """Give a loaded corpus its text back, checking that it is the same text, and any wanted columns."""
        if self.duplicates_dropped and len(documents.metadata) > self.n_documents:
            documents = documents.select(np.unique(first_copies(documents.content)))
        if not self._came_from(self.alike(documents).tokens):
            raise InputError(
                f"These {len(documents.metadata):,} documents are not the {self.n_documents:,} that the model was "
                "fitted on. Pass the same input in the same order, or use `apply` for new documents."
            )
        return self._given(documents, wanted)

    def with_stored(self, stored: "Prepared", wanted: Iterable[str | None] = ()) -> "Prepared":
        """Do the same from a corpus file. If it was prepared alike, its tokens are used where they lie."""
        documents = stored.source or Documents(stored.tokens, stored.metadata)
        if stored.rules != self.rules or not self._has(stored.tokens):
            return self.with_source(documents, wanted)
        return dataclasses.replace(self._given(documents, wanted), tokens=stored.tokens, stored=stored.stored)

    def _has(self, tokens: Tokens) -> bool:
        return np.array_equal(tokens.offsets, self.tokens.offsets) and np.array_equal(tokens.words, self.tokens.words)

    def _came_from(self, tokens: Tokens) -> bool:
        """Say whether these are the same documents, prepared today. An earlier tokeniser found mostly the same."""
        if (
            self.rules.revision == REVISION
            or not self.rules.from_text
            or len(tokens.offsets) != len(self.tokens.offsets)
        ):
            return self._has(tokens)
        shared = tokens.matrix().minimum(self.tokens.matrix()).sum(axis=1)
        today = np.diff(tokens.offsets)
        return bool(2 * shared.sum() >= self.lengths.sum() and (shared >= 0.7 * today).mean() >= 0.98)

    def locate(self, texts: dict[int, str]) -> dict[int, IntArray]:
        """Return where the tokens of some documents start and end in their texts."""
        spans = dict(zip(texts, self.rules.locate(list(texts.values())), strict=True))
        if self.rules.revision != REVISION:
            today, _ = self.rules.apply(list(texts.values()))
            for document, words in zip(texts, np.split(today.words, today.offsets[1:-1]), strict=True):
                stored = self.tokens.select(np.array([document])).words
                spans[document] = _aligned(spans[document], words, stored)
        if any(len(found) != self.lengths[document] for document, found in spans.items()):
            raise InputError("The corpus file's text is not that of its tokens. Build it again.")
        return spans

    def _given(self, documents: Documents, wanted: Iterable[str | None]) -> "Prepared":
        metadata = self.metadata.copy()
        for name in filter(None, (find_column(documents.metadata.columns, name) for name in wanted if name)):
            metadata[name] = documents.metadata[name]
        return dataclasses.replace(self, source=documents, metadata=metadata)

    @property
    def n_documents(self) -> int:
        """The number of documents, empty ones included."""
        return len(self.tokens.offsets) - 1

    @property
    def texts(self) -> Sequence[str]:
        """The running text of the documents, or nothing if it is not at hand."""
        return () if self.source is None or isinstance(self.source.content, Tokens) else self.source.content

    @functools.cached_property
    def lengths(self) -> IntArray:
        """Tokens in each document."""
        return np.diff(self.tokens.offsets)

    @property
    def ids(self) -> pd.Series:
        """Each document's id."""
        return self.metadata[find_column(self.metadata.columns, "id")]

    @functools.cached_property
    def passages(self) -> Passages:
        """The passages that the rules cut the documents into."""
        return cut_passages(self.tokens.offsets, self.rules.chunk)

    @property
    def passage_tokens(self) -> Tokens:
        """The tokens, with each passage as a document."""
        return self.tokens._replace(offsets=self.passages.offsets)

    def describe_losses(self) -> str:
        """Say what share of the tokens each rule dropped."""
        total = len(self.tokens.words) + sum(entry.n_tokens for entry in self.dropped)
        usual = set() < stop_words_of(self.rules.language) <= set(self.rules.stop_words)
        details = {
            "stop words": f"{language_name(self.rules.language) + ' ' if usual else ''}stop words",
            "your stop words": "phrases and forms of your stop words",
            "short words": "very short words",
            "rare words": f"words in fewer than {self.rules.min_df} documents",
            "common words": f"words in more than {self.rules.max_df} documents",
            "unmatched text": "text that the token pattern does not match",
            "unknown words": "words that the model does not know",
        }
        shares = ", ".join(
            f"{details.get(entry.reason, entry.reason)} {percent(entry.n_tokens / total)}" for entry in self.dropped
        )
        return f"Dropped {1 - len(self.tokens.words) / total:.1%} of the tokens: {shares}." if shares else ""

    def _describe_language(self) -> str:
        language = self.rules.language
        if not self.rules.from_text or self.rules.revision != REVISION or stop_words_of(language):
            return ""
        if language == UNKNOWN:
            return f"The language is not known, so none of its stop words were dropped ({parameter('language')})."
        return (
            f"There is no stop list for {language_name(language)}, so its function words stay "
            f"({parameter('extra_stop_words')} takes your own)."
        )

    def describe(self, flags: bool = True) -> list[str]:
        """Say what was read, assumed and dropped, a sentence each; with `flags`, what `topics fit` can do about it."""
        sizes = counted(len(self.tokens.words), "token"), counted(len(self.tokens.vocabulary), "distinct word")
        lines = [f"{counted(self.n_documents, 'document')}, {', '.join(sizes)}.", *self.notes]
        lines += [self._describe_language(), self.describe_losses()]
        if empty := int((self.lengths == 0).sum()):
            lines.append(f"No words left in {counted(empty, 'document')}; each keeps its row.")
        if self.n_duplicates:
            fate = "dropped" if self.duplicates_dropped else "kept"
            if flags and not self.duplicates_dropped:
                fate += f" ({parameter('drop_duplicates', True)} drops them)"
            lines.append(f"Found {counted(self.n_duplicates, 'exact duplicate')}: {fate}.")
        if flags and (cut := int((np.diff(self.passages.of_document) > 1).sum())):
            passages = len(self.passages.offsets) - 1 - (self.n_documents - cut)
            lines.append(
                f"Cut {counted(cut, 'long document')} into {passages:,} passages of about {self.rules.chunk} "
                f"tokens ({parameter('chunk')}); results are per document."
            )
        return [line for line in lines if line]

    def require_tokens(self, remedy: str | None = None) -> None:
        """Raise if nothing is left to model."""
        if not len(self.tokens.words):
            if not remedy and self.text_column and holds_labels(self.texts):
                raise InputError(
                    f"{self.name or 'The corpus'}: no column holds running text. The cells of {self.text_column!r} "
                    f"are labels or numbers. Name the text with {parameter('text_column')}. For a table of "
                    "measurements or categories, fit a mixture or clusters instead."
                )
            remedy = remedy or f"Loosen {parameter('min_df')}, {parameter('min_length')} or the stop words."
            remedy = remedy if self.dropped else "Check the input."
            found = self.describe_losses() or f"There are no words in its {counted(self.n_documents, 'document')}."
            raise InputError(f"{self.name or 'The corpus'}: no usable text. {found} {remedy}")

    def to_archive(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the fields and arrays that a model file keeps."""
        fields = {
            "rules": RULES.write(self.rules),
            "metadata": [
                [str(name), cells.astype(object).where(cells.notna(), None).tolist()]
                for name, cells in self.metadata.items()
            ],
            **{name: getattr(self, name) for name in _PLAIN_FIELDS},
        }
        narrow = np.min_scalar_type(len(self.tokens.vocabulary))
        return fields, {"words": in_pieces(self.tokens.words, narrow), "lengths": self.lengths}

    @classmethod
    def from_archive(cls, archive: Archive) -> "Prepared":
        """Rebuild a corpus from a model file."""
        fields = archive.fields["corpus"]
        rules = RULES.read(fields["rules"])
        words = archive.array("words", "iu", (None,), len(rules.vocabulary)).astype(np.int32, copy=False)
        offsets = offsets_of(archive.array("lengths", "i", (None,), len(words) + 1))
        metadata = pd.DataFrame({name: pd.Series(cells, dtype=object) for name, cells in fields["metadata"]})
        if offsets[-1] != len(words) or len(metadata) != len(offsets) - 1 or find_column(metadata, "id") is None:
            raise ValueError("its documents do not add up")
        plain = {name: read(fields[name]) for name, read in _PLAIN_FIELDS.items()}
        return cls(Tokens(words, offsets, rules.vocabulary), rules, metadata, **plain)


def _read_dropped(reason: str, n_tokens: int, n_words: int, examples: list[str]) -> Dropped:
    return Dropped(
        reason=one_of(reason, "a reason for dropping", [*_REASONS, *PLACEHOLDERS.values()]),
        n_tokens=whole_number(n_tokens, "what was dropped", 1, 2**63),
        n_words=whole_number(n_words, "what was dropped", 0, 2**63),
        examples=list(map(str, examples)),
    )


_REASONS = "stop words", "your stop words", "short words", "rare words", "common words", "unknown words"
_PLAIN_FIELDS: dict[str, Callable[[Any], Any]] = {  # and how each is read from a file
    "dropped": lambda entries: tuple(_read_dropped(*entry) for entry in entries),
    "notes": lambda notes: tuple(map(str, notes)),
    "text_column": lambda name: None if name is None else str(name),
    "numbered": bool,
    "name": str,
    "n_duplicates": lambda number: whole_number(number, "n_duplicates", 0),
    "duplicates_dropped": bool,
}
