"""The rules that turn words into a model's vocabulary: learned once, saved, and applied to new text."""

import dataclasses
import functools
import operator
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import regex

from latentia.core.arrays import BoolArray, IntArray, tally
from latentia.core.errors import InputError, whole_number
from latentia.core.parameters import parameter
from latentia.io.fields import Record, many
from latentia.text.languages import guess_language, resolve_language, stemmer_of, stop_words_of
from latentia.text.phrases import JOINER, Pairs, find_pairs, join_pairs
from latentia.text.splitting import split_texts
from latentia.text.tokens import Tokens, number_words
from latentia.text.words import BREAK, ELIDING, normalize, unspaced_language, word_spans
from latentia.wording import listed

Content = Sequence[str] | Tokens  # running text, or words that the user has already split

_PHRASE_PASSES = 2  # the second joins a phrase to a word or to another phrase
_TYPED = 20  # so few stop words were chosen for this text, and one that it lacks is likely a mistake
_KANJI, _HIRAGANA = regex.compile(r"\p{Han}"), regex.compile(r"\p{Hiragana}{1,3}")


@dataclasses.dataclass(frozen=True)
class Options:
    """What the user asks for. None leaves a choice to the kind and size of the input."""

    language: str | None = None
    stop_words: Iterable[str] | None = None
    extra_stop_words: Iterable[str] = ()
    min_df: int | None = None
    min_length: int | None = None
    stem: bool = False
    phrases: bool = False
    chunk: int | None = 100  # only running text is cut
    drop_duplicates: bool = False
    n_jobs: int | None = -1


class Dropped(NamedTuple):
    """What one rule took out."""

    reason: str
    n_tokens: int
    n_words: int
    examples: list[str]  # the most frequent


@dataclasses.dataclass(frozen=True)
class Preparation:
    """Everything needed to treat new documents as the training documents were treated."""

    vocabulary: list[str]
    from_text: bool = False
    language: str = "en"
    unspaced: bool = False
    stop_words: list[str] = dataclasses.field(default_factory=list)
    min_length: int = 0
    min_df: int = 0
    stem: bool = False
    phrases: list[Pairs] = dataclasses.field(default_factory=list)
    chunk: int = 0  # the length of a passage in tokens; 0 leaves documents whole

    def keys(self, words: Iterable[str]) -> list[str]:
        """Return what each word is counted under: itself, or its stem."""
        if not self.stem:
            return list(words)
        stem = stemmer_of(self.language)
        return [JOINER.join(map(stem, word.split(JOINER))) for word in words]

    @functools.cached_property
    def _index(self) -> dict[str, int]:
        index = {key: number for number, key in enumerate(self.keys(self.vocabulary))}
        return {normalize(key): number for key, number in index.items()} | index

    def lookup(self, words: Sequence[str]) -> IntArray:
        """Return each word's id in the vocabulary, or -1."""
        keys = self.keys(map(normalize, words) if self.from_text else words)
        return np.array([self._index.get(key, -1) for key in keys], np.int32)

    def reasons(self, words: Sequence[str]) -> list[str | None]:
        """Return for each word why it is dropped whatever its frequency, or None."""
        stop_words, least = set(self.stop_words), self.min_length
        short = [len(word) < least for word in words]
        if self.unspaced and self.language == "ja" and least > 1:  # a kanji is often a noun, a few kana an ending
            short = [
                bool(_HIRAGANA.fullmatch(word) or (len(word) < least and not _KANJI.match(word))) for word in words
            ]
        spellings = words if self.from_text else map(normalize, words)
        return [
            "stop words" if word in stop_words else "short words" if is_short else None
            for word, is_short in zip(spellings, short, strict=True)
        ]

    def _split(self, content: Content) -> Tokens:
        if not isinstance(content, Tokens):
            return split_texts(content, self.language, self.unspaced)
        if not self.from_text:
            return content
        words = number_words([[normalize(word) for word in content.vocabulary]])
        return content.rename(words.words, words.vocabulary)

    def _trace(self, content: Content, breaks: bool) -> tuple[Tokens, Tokens, list[BoolArray]]:
        """Return the prepared tokens, those before unknown words went, and which were left by each joining."""
        tokens = self._split(content)
        tokens = _blank(tokens, self.reasons(tokens.vocabulary), breaks)
        left = []
        for pairs in self.phrases:
            tokens, starts = join_pairs(tokens, pairs)
            left.append(starts)
        return tokens.rename(self.lookup(tokens.vocabulary), self.vocabulary), tokens, left

    def apply(self, content: Content) -> tuple[Tokens, list[Dropped]]:
        """Prepare new documents, each without regard to the others."""
        if isinstance(content, Tokens) and content.vocabulary == self.vocabulary:
            return content, []
        prepared, tokens, _ = self._trace(content, breaks=bool(self.phrases))
        counts = tally(tokens.words, len(tokens.vocabulary))
        return prepared, _dropped("unknown words", tokens.vocabulary, counts * (self.lookup(tokens.vocabulary) < 0))

    def locate(self, texts: Sequence[str]) -> list[IntArray]:
        """Return for each text where each of its prepared tokens starts and ends."""
        prepared, tokens, left = self._trace(texts, breaks=True)
        spans = word_spans(texts, self.language, self.unspaced)
        origins = functools.reduce(operator.getitem, left, np.arange(len(spans)))
        ends = np.append(origins[1:], len(spans)) - 1
        known = self.lookup(tokens.vocabulary)[tokens.words] >= 0
        return np.split(np.c_[spans[origins[known], 0], spans[ends[known], 1]], prepared.offsets[1:-1])


def _size(stored: Any) -> int:
    return whole_number(stored, "a rule's size", 0, 2**62)


def _pairs(stored: Any) -> Pairs:
    return [(str(first), str(second)) for first, second in stored]


RULES = Record(
    Preparation,
    vocabulary=many(str, list),
    from_text=bool,
    language=resolve_language,
    unspaced=bool,
    stop_words=many(str, list),
    min_length=_size,
    min_df=_size,
    stem=bool,
    phrases=many(_pairs, list),
    chunk=_size,
)


def _blank(tokens: Tokens, reasons: Sequence[str | None], breaks: bool) -> Tokens:
    """Return the tokens with a break in place of each word that there is a reason to drop, or with no breaks at all."""
    words = number_words([[BREAK if reason else word for word, reason in zip(tokens.vocabulary, reasons, strict=True)]])
    gone = np.array([word == BREAK and not breaks for word in words.vocabulary], bool)[words.words]
    return tokens.rename(np.where(gone, -1, words.words), words.vocabulary)


def _dropped(reason: str, words: list[str], counts: IntArray) -> list[Dropped]:
    ranked = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist()
    order = [word for word in ranked if words[word] != BREAK]
    return (
        [Dropped(reason, int(counts[order].sum()), len(order), [words[word] for word in order[:30]])] if order else []
    )


def _word_list(words: Iterable[str], name: str) -> set[str]:
    if isinstance(words, str):
        raise InputError(f"{name} must be a list of words, not the string {words!r}. For a language, use language=.")
    return {normalize(str(word).strip()) for word in words}


def _default_min_df(n_documents: int) -> int:
    return 1 if n_documents < 30 else 2 if n_documents < 1000 else 3 if n_documents < 10_000 else 5


def _first_rules(content: Content, options: Options, own: set[str]) -> tuple[Preparation, Tokens]:
    """Settle the rules that do not depend on words' frequencies, and split the text by them."""
    language = resolve_language(options.language) if options.language else None
    from_text, unspaced = not isinstance(content, Tokens), False
    if isinstance(content, Tokens):
        tokens = content
    else:
        script = unspaced_language(content)
        language, unspaced = language or script, script is not None
        tokens = split_texts(content, language or "en", unspaced, options.n_jobs)
        if language is None:
            language = guess_language(tokens)
            if language in ELIDING:
                del tokens
                tokens = split_texts(content, language, unspaced, options.n_jobs)
    usual = stop_words_of(language) if language else ()
    stop_words = _word_list(usual if options.stop_words is None else options.stop_words, "stop_words")
    n_documents = int(np.count_nonzero(np.diff(tokens.offsets)))

    def setting(value: int | None, name: str, for_text: int) -> int:
        return (
            min(whole_number(value, parameter(name), 0), 2**62) if value is not None else for_text if from_text else 0
        )

    rules = Preparation(
        vocabulary=[],
        from_text=from_text,
        language=language or "en",
        unspaced=unspaced,
        stop_words=sorted(stop_words | own),
        min_length=setting(options.min_length, "min_length", 2),
        min_df=setting(options.min_df, "min_df", _default_min_df(n_documents)),
        stem=bool(options.stem),
        chunk=setting(options.chunk, "chunk", 0) if from_text else 0,
    )
    return rules, tokens


def _merge_stems(rules: Preparation, tokens: Tokens) -> Tokens:
    """Count the words of one stem together, under the most frequent of them."""
    stems = number_words([rules.keys(tokens.vocabulary)])
    counts = tally(tokens.words, len(tokens.vocabulary))
    shown: dict[int, str] = {}
    for _, word, stem in sorted(zip((-counts).tolist(), tokens.vocabulary, stems.words.tolist(), strict=True)):
        shown.setdefault(stem, word)
    return tokens.rename(stems.words, [shown[stem] for stem in range(len(shown))])


def prepare(content: Content, options: Options) -> tuple[Preparation, Tokens, list[Dropped]]:
    """Learn the rules from training documents; return them, the tokens and what was dropped."""
    own = _word_list(options.extra_stop_words, "extra_stop_words")
    rules, tokens = _first_rules(content, options, own)
    met = set(map(normalize, tokens.vocabulary)) if 0 < len(own) <= _TYPED else own
    if not (rules.stop_words or rules.min_length or rules.min_df or rules.stem or options.phrases or rules.from_text):
        return dataclasses.replace(rules, vocabulary=tokens.vocabulary), tokens, []

    counts, reasons = tally(tokens.words, len(tokens.vocabulary)), rules.reasons(tokens.vocabulary)
    dropped = [
        entry
        for reason in ("stop words", "short words")
        for entry in _dropped(reason, tokens.vocabulary, counts * (np.array(reasons, object) == reason))
    ]
    tokens = _blank(tokens, reasons, breaks=bool(options.phrases))
    phrases = []
    for _ in range(_PHRASE_PASSES if options.phrases else 0):
        phrases.append(find_pairs(tokens))
        tokens, _ = join_pairs(tokens, phrases[-1])
    if rules.stem:
        tokens = _merge_stems(rules, tokens)

    words, own_keys = tokens.vocabulary, set(rules.keys(own))
    keys = rules.keys(words) if own else words
    unwanted = np.array([key in own_keys for key in keys], bool)  # the user's stop words as phrases and stems
    if unwanted.any():
        dropped += _dropped("your stop words", words, tally(tokens.words, len(words)) * unwanted)
    if unmet := sorted(word for word in own - met if word and rules.keys([word])[0] not in keys):
        advice = f"A hyphen splits words, and a phrase needs {parameter('phrases', True)}."
        warnings.warn(f"These stop words are not among the text's words: {listed(unmet)}. {advice}", stacklevel=2)
    is_word = np.array([word != BREAK for word in words], bool) & ~unwanted
    n_documents = sum(tally(batch.matrix().indices, len(words)) for batch in tokens.batches())
    common = is_word & (n_documents >= max(rules.min_df, rules.from_text))
    dropped += _dropped("rare words", words, tally(tokens.words, len(words)) * (is_word & ~common))
    kept = np.flatnonzero(common).tolist()
    if rules.from_text:
        kept.sort(key=words.__getitem__)
    new_ids = np.full(len(words), -1)
    new_ids[kept] = np.arange(len(kept))
    tokens = tokens.rename(new_ids, [words[word] for word in kept])
    return dataclasses.replace(rules, vocabulary=tokens.vocabulary, phrases=phrases), tokens, dropped
